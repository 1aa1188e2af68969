"""The manifest: every shard of a run, and the inputs that they were planned from."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any, Generic, NotRequired, TypedDict, TypeVar

from tomphi import atomic
from tomphi.errors import InputError
from tomphi.models.catalog import ModelInfo
from tomphi.runs.stored import FORMAT_VERSION, Damaged, digest, encoded, read_json

PACKAGES = ["tomphi", "numpy", "scipy", "numba", "h5py", "torch", "transformers", "bitsandbytes"]
log = logging.getLogger("tomphi")


def package_versions() -> dict[str, str]:
    found = {}
    for name in [*PACKAGES, "glmm", "pyphi"]:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Task(TypedDict):
    """The least piece of a stage's work. Each stage adds the fields that it needs."""

    key: str  # a digest of all that decides its result
    model: NotRequired[str]  # the label of the model that it concerns
    seconds: float  # estimated, on one core
    bytes: float
    flops: NotRequired[float]  # of a stage that runs a model


AnyTask = TypeVar("AnyTask", bound=Task)


@dataclass(frozen=True)
class Shard(Generic[AnyTask]):
    """Tasks that one process does and one file holds. Its `id` is a digest of their keys."""

    id: str
    tasks: list[AnyTask]

    @property
    def seconds(self) -> float:
        return float(sum(task["seconds"] for task in self.tasks))

    @property
    def bytes(self) -> int:
        return int(sum(task["bytes"] for task in self.tasks))


@dataclass(frozen=True)
class Stage:
    """Shards that can all run once the stage before has finished.

    `spare` remembers finished shards that the study no longer needs, in case it does again.
    """

    name: str
    uses_model: bool
    shards: list[Shard[Any]]
    spare: list[Shard[Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Versions:
    """The versions of the stages' code that a run was planned for. What is not listed is 1."""

    code: dict[str, int] = field(default_factory=dict)  # by stage
    # By stage and label: the last version that changed this model's results. Keys hold it.
    models: dict[str, dict[str, int]] = field(default_factory=dict)

    def of(self, stage: str, label: str = "") -> int:
        """With no label, for work that concerns no model."""
        return self.models.get(stage, {}).get(label, 1) if label else self.code.get(stage, 1)


@dataclass(frozen=True)
class Manifest:
    kind: str
    fingerprint: str  # of all that decides the results, which repeat it
    study_path: str  # empty for a study that was given in Python
    study: dict[str, Any]  # the settings as JSON; `Study.settings_of` gives them their type
    input_hashes: dict[str, str]  # of files; a DataFrame cannot be looked at again
    models: dict[str, ModelInfo]
    data: str  # the stored input that describes the study's texts
    shard_seconds: float
    stages: list[Stage]
    packages: dict[str, str]
    versions: Versions = field(default_factory=Versions)
    input_stamps: dict[str, list[int]] = field(default_factory=dict)  # to spare hashing them again
    read_in_format: int = FORMAT_VERSION  # that of the tomphi which read the study's files

    @property
    def loadable(self) -> dict[str, ModelInfo]:
        """The models, without those that only stand for the user's arrays."""
        return {label: model for label, model in self.models.items() if not model.is_arrays}

    def stage(self, name: str) -> Stage:
        for stage in self.stages:
            if stage.name == name:
                return stage
        names = ", ".join(stage.name for stage in self.stages)
        raise InputError(f"this run has no stage {name!r}; its stages are {names}")


def provenance_of(manifest: Manifest, fingerprint: str) -> dict[str, Any]:
    """For results that were merged under this fingerprint."""
    return {
        "study": manifest.study,
        "fingerprint": fingerprint,
        "input_hashes": manifest.input_hashes,
        "models": {label: vars(model) for label, model in manifest.models.items()},
        "packages": [f"{name} {version}" for name, version in manifest.packages.items()],
    }


def _read(path: Path) -> Manifest:
    advice = "; run or plan its study file into the folder again, which keeps the finished shards"
    fields = read_json(path, advice, advice)
    try:
        fields["models"] = {key: ModelInfo(**one) for key, one in fields["models"].items()}
        for stage in fields["stages"]:
            for part in ("shards", "spare"):
                stage[part] = [Shard(**shard) for shard in stage[part]]
        fields["stages"] = [Stage(**stage) for stage in fields["stages"]]
        fields.setdefault("read_in_format", 2 if "versions" in fields else 1)
        fields["versions"] = Versions(**fields.get("versions", {}))
        return Manifest(**fields)
    except (KeyError, TypeError, AttributeError) as error:
        raise Damaged(f"{path} is damaged{advice}") from error


class Run:
    """A run folder. It holds all that shards need, so the user's files may move."""

    def __init__(self, folder: "str | PathLike[str] | Run") -> None:
        self.folder: Path = folder.folder if isinstance(folder, Run) else Path(folder).resolve()
        self.manifest_path = self.folder / "manifest.json"
        self.copy_path = self.folder / "manifest.copy.json"

    @property
    def exists(self) -> bool:
        return self.manifest_path.is_file() or self.copy_path.is_file()

    @classmethod
    def existing(cls, folder: "str | PathLike[str] | Run") -> "Run":
        """Refuse a folder that is no run. Its manifest is read later, under the lock."""
        if not (run := cls(folder)).exists:
            raise InputError(
                f"{run.folder} is not a run: it has no manifest.json; "
                "`tomphi run` or `tomphi plan` makes one"
            )
        return run

    @cached_property
    def manifest(self) -> Manifest:
        self.existing(self)
        try:
            return _read(self.manifest_path)
        except InputError as error:
            try:
                manifest = _read(self.copy_path)
            except InputError:
                raise error from None
        log.warning(f"Warning: {self.manifest_path} is missing or damaged; its copy is used")
        return manifest

    def save(self, manifest: Manifest) -> None:
        content = encoded(manifest)
        for path in (self.copy_path, self.manifest_path):
            atomic.update(path, content)
        self.manifest = manifest

    def shard_path(self, stage: str, shard: Shard[Any]) -> Path:
        return self.folder / "shards" / stage / f"{shard.id}.h5"

    def input_path(self, key: str) -> Path:
        return self.folder / "inputs" / f"{key}.json"

    def arrays_path(self, key: str) -> Path:
        """Of an input that is an HDF5 file."""
        return self.input_path(key).with_suffix(".h5")

    def store_input(self, content: Any) -> str:
        """Keep JSON content in the run under its own digest, which is returned."""
        key = digest(content)
        atomic.update(self.input_path(key), encoded({"content": content}))
        return key

    def input(self, key: str) -> Any:
        advice = "; run or plan the study file into the folder again"
        content = read_json(self.input_path(key), advice, advice).get("content")
        if digest(content) != key:
            raise Damaged(f"{self.input_path(key)} was edited or damaged{advice}")
        return content
