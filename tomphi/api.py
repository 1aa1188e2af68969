"""The first release's Python interface, whose `run` and `aggregate` return sentences.

`tomphi.run` and `tomphi.aggregate` return the results themselves.
"""

from os import PathLike

from tomphi import commands
from tomphi.commands import check
from tomphi.runs.execute import run_shard as shard
from tomphi.runs.finish import aggregate, report
from tomphi.runs.pipeline import Pipeline
from tomphi.runs.status import status
from tomphi.studies.phi.verify import verify

__all__ = ["aggregate", "check", "report", "run", "shard", "status", "verify"]

# Their methods were the functions of tomphi.runs.phi and tomphi.runs.mindreading.
PHI, MINDREADING = Pipeline("phi"), Pipeline("mindreading")


def run(
    study: str | PathLike[str],
    out: str | PathLike[str],
    workers: int | None = None,
    device: str = "auto",
    shard_seconds: float | None = None,
    progress: bool = True,
) -> list[str]:
    """Run or resume a whole study on this machine. Returns the findings, a sentence each."""
    return commands.run(study, out, workers, device, shard_seconds, progress).findings
