"""The Φ study as a pipeline. Each step imports only what it needs: array tasks are short."""

from pathlib import Path
from typing import TYPE_CHECKING

from tomphi.runs.manifest import Run, Shard
from tomphi.runs.pipeline import Resources
from tomphi.studies.phi.inputs import prepare
from tomphi.studies.phi.plan import stages

if TYPE_CHECKING:
    import h5py

__all__ = ["aggregate", "compute", "prepare", "report", "stages"]


def compute(run: Run, stage: str, shard: Shard, out: "h5py.File", resources: Resources) -> None:
    if stage == "extract":
        from tomphi.studies.phi.extract.compute import extract

        extract(run, shard, out, resources)
    else:
        from tomphi.studies.phi.samples.compute import compute_samples

        compute_samples(run, shard, out)


def aggregate(run: Run, missing: dict[str, list[int]]) -> list[str]:
    from tomphi.studies.phi.merge import merge

    return merge(run, missing)


def report(run: Run) -> Path:
    from tomphi.studies.phi.report import write_report
    from tomphi.studies.phi.stored import load_results

    return write_report(load_results(run.folder), run.folder)
