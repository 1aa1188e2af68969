"""Take a run's jobs out of the queue, however they were submitted."""

import time
from contextlib import suppress
from os import PathLike

from tomphi.cluster import ledger, scheduler
from tomphi.cluster.ledger import Attempt
from tomphi.cluster.progress import job_names, progress
from tomphi.cluster.scheduler import Refusal
from tomphi.cluster.site import locked
from tomphi.errors import RunError
from tomphi.runs.manifest import Run

MAX_CANCEL_S = 60


def cancel(run: str | PathLike[str] | Run) -> list[Attempt]:
    """Cancel the run's jobs, and wait until they are gone. Returns their tasks."""
    run = Run(run)
    if not (run.manifest and ledger.batch_names(run)):
        return []
    with locked(run):
        cancelled = live = progress(run).live
        deadline = time.monotonic() + MAX_CANCEL_S
        while live:
            if time.monotonic() > deadline:
                raise RunError(f"cancelled, but still in the queue: {job_names(live)}")
            going = [one for one in live if one.state != "COMPLETING"]  # a task may requeue itself
            for cluster in {one.cluster for one in going}:
                with suppress(Refusal):  # a job has just ended; the queue will tell
                    scheduler.cancel((one.job for one in going if one.cluster == cluster), cluster)
            time.sleep(1)
            live = progress(run).live
    return cancelled
