"""What a kind of study supplies, so that one runner serves them all."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from tomphi.models.catalog import ModelInfo
from tomphi.runs.manifest import Run, Shard, Stage

if TYPE_CHECKING:
    import h5py

KINDS = {"phi": "tomphi.studies.phi", "mindreading": "tomphi.studies.mindreading"}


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


class Pipeline(Protocol):
    """A module that offers these functions."""

    def prepare(self, study: Any, models: dict[str, ModelInfo]) -> Inputs:
        """Read the study's files and refuse all that is wrong with them."""

    def stages(
        self,
        study: Any,
        models: dict[str, ModelInfo],
        inputs: Inputs,
        finished: dict[str, list[Shard]],
        shard_seconds: float,
    ) -> list[Stage]:
        """Arrange the work in shards, reusing the `finished` ones of each stage."""

    def compute(
        self, run: Run, stage: str, shard: Shard, out: "h5py.File", resources: Resources
    ) -> None:
        """Do one shard's work."""

    def aggregate(self, run: Run, missing: dict[str, list[int]]) -> list[str]:
        """Merge the shards, marking the result partial if any are missing. Returns findings."""

    def report(self, run: Run) -> Path:
        """Write report.html from the merged results."""


def pipeline(kind: str) -> Pipeline:
    return cast(Pipeline, import_module(KINDS[kind]))
