"""A study as the first release's runner saw it. The runner itself uses `protocol.Study`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tomphi.models.catalog import ModelInfo
from tomphi.registry import KINDS, study_of
from tomphi.runs import finish, versions
from tomphi.runs.manifest import Run, Shard, Stage
from tomphi.runs.protocol import Draft, Inputs, Missing, Resources

if TYPE_CHECKING:
    import h5py

__all__ = ["KINDS", "Inputs", "Pipeline", "Resources", "pipeline"]


@dataclass(frozen=True)
class Pipeline:
    kind: str

    def prepare(self, study: Any, models: dict[str, ModelInfo]) -> Inputs:
        return study_of(self.kind).prepare(study, models)

    def stages(
        self,
        study: Any,
        models: dict[str, ModelInfo],
        inputs: Inputs,
        finished: dict[str, list[Shard[Any]]],
        shard_seconds: float,
    ) -> list[Stage]:
        own = study_of(self.kind)
        planned = versions.current(own, [models[spec.label] for spec in own.models(study)], None)
        return own.arrange(Draft(study, models, inputs.data, planned, shard_seconds), finished)

    def compute(
        self, run: Run, stage: str, shard: Shard[Any], out: "h5py.File", resources: Resources
    ) -> None:
        versions.require_current(run)
        study_of(self.kind).stage(stage).compute(run, shard, out, resources)

    def aggregate(self, run: Run, missing: Missing) -> list[str]:
        return finish.merge(run, partial=bool(missing), with_report=False).sentences()

    def report(self, run: Run) -> Path:
        return finish.report(run)


def pipeline(kind: str) -> Pipeline:
    return Pipeline(kind)
