"""The manifest: every shard of a run, and the inputs that they were planned from."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any

from tomphi import atomic
from tomphi.errors import InputError
from tomphi.models.catalog import ModelInfo

FORMAT_VERSION = 1
PACKAGES = ["tomphi", "numpy", "scipy", "numba", "h5py", "torch", "transformers", "bitsandbytes"]


def digest(content: Any) -> str:
    """A name for JSON content that changes whenever the content does."""
    text = json.dumps([FORMAT_VERSION, content], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def package_versions() -> dict[str, str]:
    found = {}
    for name in [*PACKAGES, "pyphi"]:
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return found


def check_format(path: Path, version: object) -> None:
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this tomphi reads version "
            f"{FORMAT_VERSION}; upgrade tomphi"
        )


def read_json(
    path: Path,
    if_unreadable: str = "; plan the run again",
    if_damaged: str = ", or tomphi did not write it",
) -> dict[str, Any]:
    """A stored JSON file, less its format version. The arguments end the two error messages."""
    try:
        content = dict(json.loads(path.read_bytes()))
        version = content.pop("format_version")
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}{if_unreadable}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged{if_damaged}") from error
    check_format(path, version)
    return content


def store(path: Path, content: object) -> None:
    """Write a dataclass as JSON, with the format version."""
    fields = {"format_version": FORMAT_VERSION, **vars(content)}
    atomic.write_text(path, json.dumps(fields, default=vars))


@dataclass(frozen=True)
class Shard:
    """Work that one process does and one file holds.

    A task is a JSON table whose "key" is a digest of all that decides its result, with its
    estimated "seconds" and "bytes". The shard's `id` is a digest of its tasks' keys.
    """

    id: str
    tasks: list[dict[str, Any]]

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
    shards: list[Shard]
    spare: list[Shard] = field(default_factory=list)


@dataclass(frozen=True)
class Manifest:
    kind: str
    fingerprint: str  # of all that decides the results; results.h5 repeats it
    study_path: str
    study: dict[str, Any]
    input_hashes: dict[str, str]
    models: dict[str, ModelInfo]
    data: str  # the stored input that describes the study's texts
    shard_seconds: float
    stages: list[Stage]
    packages: dict[str, str]

    def stage(self, name: str) -> Stage:
        for stage in self.stages:
            if stage.name == name:
                return stage
        names = ", ".join(stage.name for stage in self.stages)
        raise InputError(f"this run has no stage {name!r}; its stages are {names}")


class Run:
    """A run folder. It holds all that shards need, so the user's files may move."""

    def __init__(self, folder: "str | PathLike[str] | Run") -> None:
        self.folder: Path = folder.folder if isinstance(folder, Run) else Path(folder).resolve()
        self.manifest_path = self.folder / "manifest.json"

    @cached_property
    def manifest(self) -> Manifest:
        if not self.manifest_path.is_file():
            raise InputError(
                f"{self.folder} is not a run: it has no manifest.json; "
                "`tomphi run` or `tomphi plan` makes one"
            )
        fields = read_json(self.manifest_path)
        try:
            fields["models"] = {key: ModelInfo(**one) for key, one in fields["models"].items()}
            for stage in fields["stages"]:
                for part in ("shards", "spare"):
                    stage[part] = [Shard(**shard) for shard in stage[part]]
            fields["stages"] = [Stage(**stage) for stage in fields["stages"]]
            return Manifest(**fields)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{self.manifest_path} is damaged: {error}") from error

    def save(self, manifest: Manifest) -> None:
        store(self.manifest_path, manifest)
        self.manifest = manifest

    def shard_path(self, stage: str, shard: Shard) -> Path:
        return self.folder / "shards" / stage / f"{shard.id}.h5"

    def store_input(self, content: Any) -> str:
        """Keep JSON content in the run under its own digest, which is returned."""
        key = digest(content)
        path = self.folder / "inputs" / f"{key}.json"
        text = json.dumps({"format_version": FORMAT_VERSION, "content": content})
        if not path.is_file() or path.read_bytes() != text.encode():
            atomic.write_text(path, text)
        return key

    def input(self, key: str) -> Any:
        path = self.folder / "inputs" / f"{key}.json"
        content = read_json(path).get("content")
        if digest(content) != key:
            raise InputError(f"{path} was edited or damaged; plan the run again")
        return content
