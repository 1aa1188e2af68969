"""A cluster from Python: `plan`, `prefetch`, `submit` (submitit) or `sbatch`, then `wait`."""

from os import PathLike

from tomphi.cluster.cancelling import cancel
from tomphi.cluster.doctor import doctor
from tomphi.cluster.jobs import Job, submit
from tomphi.cluster.planning import Plan, plan
from tomphi.cluster.prefetch import prefetch
from tomphi.cluster.progress import describe, progress
from tomphi.cluster.sbatch import sbatch, wait
from tomphi.runs.manifest import Run

__all__ = [
    "Job",
    "Plan",
    "cancel",
    "doctor",
    "plan",
    "prefetch",
    "sbatch",
    "status",
    "submit",
    "wait",
]


def status(run: str | PathLike[str] | Run, logs: int = 3) -> str:
    """What `tomphi status` prints."""
    return describe(progress(Run(run), strict=False), logs)
