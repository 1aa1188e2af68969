"""What a kind of study declares, so that one runner serves them all."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from tomphi.errors import InputError
from tomphi.models.catalog import ModelInfo
from tomphi.runs.answer import Answer
from tomphi.runs.manifest import Run, Shard, Stage, Versions
from tomphi.runs.tables import Tables
from tomphi.settings.base import Settings
from tomphi.settings.models import ModelSpec

if TYPE_CHECKING:
    import h5py

    from tomphi.reporting.page import Drawing

OwnSettings = TypeVar("OwnSettings", bound=Settings)
OwnTables = TypeVar("OwnTables", bound=Tables)
Missing = dict[str, list[int]]  # by stage, the indices of the unfinished shards
Summary = dict[str, Any]  # JSON, as `tomphi check --json` prints it


@dataclass(frozen=True)
class Resources:
    """What a shard may use. None of it changes the shard's identity."""

    device: str = "auto"
    threads: int = 1


@dataclass(frozen=True)
class Inputs:
    """A study's validated texts, before anything is written."""

    files: list[Path]
    data: Any  # JSON; read back with `run.input(run.manifest.data)`
    warnings: list[str]
    parts: tuple[Any, ...] = ()  # more JSON, each read back with `run.input(digest(part))`
    settled: dict[str, Any] = field(default_factory=dict)  # keys that the data have decided
    # By its digest, what writes each input that is too large for JSON: see `Run.arrays_path`.
    arrays: "dict[str, Callable[[h5py.File], None]]" = field(default_factory=dict)
    stand_ins: dict[str, ModelInfo] = field(default_factory=dict)  # for models, where arrays are


@dataclass(frozen=True)
class Draft(Generic[OwnSettings]):
    """All that a stage's plan may depend on. A run stores it, and so outlives the user's files."""

    settings: OwnSettings
    models: dict[str, ModelInfo]
    data: Any  # that of `Inputs`
    versions: Versions
    shard_seconds: float


@dataclass(frozen=True)
class Change:
    """A change to a stage's code that alters what it stores. Earlier shards are then redone.

    `affects` spares the models that it does not concern, and gives None if it cannot tell.
    `spares` says of a run that none of its shards is concerned.
    """

    version: int  # from 2 on
    what: str  # for the owner of an older run
    affects: Callable[[ModelInfo], bool | None] = lambda model: True
    spares: Callable[[Run], bool] = lambda run: False


def copy_by_key(
    source: "h5py.File", shard: Shard[Any], positions: list[int], out: "h5py.File"
) -> None:
    """Copy some of a shard's tasks, where each is stored under its key."""
    for key in (shard.tasks[position]["key"] for position in positions):
        if key in source:
            source.copy(key, out)


@dataclass(frozen=True)
class StageCode(Generic[OwnSettings]):
    """One stage of a study.

    `plan` arranges its work in shards, reusing the finished ones that it is given. A task's key
    must be a `digest` with the stage's version, and must hold the key of whatever it reads from
    an earlier stage: a change then redoes the stages after its own, and none before.
    """

    name: str
    plan: Callable[[Draft[OwnSettings], list[Shard[Any]]], Stage | None]
    compute: Callable[[Run, Shard[Any], "h5py.File", Resources], None]
    changes: Sequence[Change] = ()
    copy: Callable[["h5py.File", Shard[Any], list[int], "h5py.File"], None] = copy_by_key

    @property
    def version(self) -> int:
        return max((change.version for change in self.changes), default=1)


class Study(ABC, Generic[OwnSettings, OwnTables]):
    """A kind of study. Its methods import what they need, since every array task loads it."""

    settings: type[OwnSettings]
    stages: Sequence[StageCode[OwnSettings]]
    results_file: str  # what `load` reads
    later_tables: Sequence[str] = ()  # format 1 wrote none of these, so there they are the user's
    later_keys: Sequence[str] = ()  # a run that lacks one goes on as it was, until a study sets it

    @abstractmethod
    def check(self, settings: OwnSettings) -> Summary:
        """Read and validate the study's files, with no model. The summary names its `kind`."""

    @abstractmethod
    def describe(self, summary: Summary) -> str:
        """What `tomphi check` prints."""

    @abstractmethod
    def prepare(self, settings: OwnSettings, models: dict[str, ModelInfo]) -> Inputs:
        """Read the study's files and refuse all that is wrong with them."""

    @abstractmethod
    def tables(self, settings: OwnSettings) -> list[str]:
        """The CSV files that `aggregate` may write, so that a user's own are refused early."""

    @abstractmethod
    def aggregate(self, run: Run, missing: Missing, into: Path) -> None:
        """Merge the shards into an empty folder, marking the result partial if any are missing."""

    @abstractmethod
    def load(self, run: Run) -> OwnTables:
        """Read the merged tables."""

    @abstractmethod
    def findings(self, tables: OwnTables) -> list[str]:
        """All that the tables say, a sentence each."""

    def answer(self, tables: OwnTables) -> Answer:
        """What the study found, in short. By default it is the first findings, with no test."""
        return Answer.of(self.findings(tables), found=None)

    @abstractmethod
    def report(self, tables: OwnTables, into: Path) -> None:
        """Write report.html and its figures into an empty folder."""

    def methods(self, tables: OwnTables) -> str:
        """A methods paragraph, and after an empty line its references."""
        return ""

    def figures(self, tables: OwnTables) -> "dict[str, Drawing]":
        """The report's figures by name, each as a function that draws it."""
        return {}

    def case_figures(self, tables: OwnTables, case: int) -> "dict[str, Drawing]":
        """The same for one numbered case."""
        raise InputError("this kind of study numbers no cases; name the figure alone")

    def sample(self, tables: OwnTables, row: int | None, columns: dict[str, object]) -> Any:
        """One sample whole: see `Results.sample`."""
        raise InputError(f"{tables.folder} is no Φ study: its samples have no networks")

    def states(self, tables: OwnTables, rows: list[Any], layer: Any, model: Any) -> list[Any]:
        """Some responses' states: see `Results.states`."""
        raise InputError(f"{tables.folder} is no Φ study: it holds no states")

    def models(self, settings: OwnSettings) -> list[ModelSpec]:
        """The models under study."""
        return []

    def other_models(self, settings: OwnSettings) -> list[ModelSpec]:
        """Those that a run pins and fetches too."""
        return []

    def require(self, settings: OwnSettings) -> None:
        """Refuse now, if this machine lacks a library that a later stage needs."""
        return

    def preload(self) -> None:
        """Import what the stages without a model and the report need, as a test of an image."""
        return

    def warmups(self, settings: OwnSettings) -> list[Callable[[], None]]:
        """Parts of what later work compiles, the longest first. Local workers share them out."""
        return []

    def settings_of(self, run: Run) -> OwnSettings:
        return self.settings.from_stored(run.manifest.study, run.manifest_path)

    def continuing(self, settings: OwnSettings, run: Run) -> OwnSettings:
        """A study's settings in a run that exists, whose own may stand in for a default."""
        return settings

    def files_in_folders(self, settings: OwnSettings) -> list[Path]:
        """The files that it would now read from the folders that it names."""
        return []

    def reads_alike(self, settings: OwnSettings, run: Run) -> bool:
        """Whether its files still give what an earlier tomphi read from them, for this run."""
        return True

    def may_be_misread(self, settings: OwnSettings, format_version: int) -> bool:
        """Whether to distrust a run of this format while its files cannot be read again."""
        return False

    def corrected_keys(self, run: Run) -> tuple[dict[str, Any], tuple[Any, ...]]:
        """For a run planned from itself: keys that hold a default which has since been corrected.

        It gives their new values, and the `Inputs.parts` that those need.
        """
        return {}, ()

    def arrange(
        self, draft: Draft[OwnSettings], finished: dict[str, list[Shard[Any]]]
    ) -> list[Stage]:
        stages = (code.plan(draft, finished.get(code.name, [])) for code in self.stages)
        return [stage for stage in stages if stage]

    def stage(self, name: str) -> StageCode[OwnSettings]:
        return next(code for code in self.stages if code.name == name)
