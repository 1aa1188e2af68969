"""The commands, from Python. Bad input raises `InputError`; other failures, `RunError`."""

from os import PathLike
from typing import Any

from tomphi.registry import load_study
from tomphi.runs.execute import run_shard as shard
from tomphi.runs.finish import aggregate, report
from tomphi.runs.manifest import Run
from tomphi.runs.planning import plan_run
from tomphi.runs.status import status
from tomphi.studies.phi.verify import verify

__all__ = ["aggregate", "check", "report", "run", "shard", "status", "verify"]

LOCAL_SHARD_SECONDS = 10.0


def check(study: str | PathLike[str]) -> dict[str, Any]:
    """Read and validate a study's files with no model, and describe what was kept."""
    settings = load_study(study)
    if settings.kind == "mindreading":
        from tomphi.studies.mindreading.check import summary

        return summary(settings)
    from tomphi.studies.phi.corpus.load import load_corpus
    from tomphi.studies.phi.inputs import span_kinds

    corpus = load_corpus(settings)
    span_kinds(settings, corpus)
    return corpus.summary()


def run(
    study: str | PathLike[str],
    out: str | PathLike[str],
    workers: int | None = None,
    device: str = "auto",
    shard_seconds: float | None = None,
    progress: bool = True,
) -> list[str]:
    """Run or resume a whole study on this machine. Returns the findings, a sentence each."""
    from tomphi.runs.local import run_locally

    if shard_seconds is None:
        planned = Run(out).manifest_path.exists()
        shard_seconds = Run(out).manifest.shard_seconds if planned else LOCAL_SHARD_SECONDS
    folder = plan_run(study, out, shard_seconds)
    run_locally(folder, workers, device, progress)
    return aggregate(folder)
