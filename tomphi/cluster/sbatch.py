"""Submit a run's own scripts with sbatch, and wait for its jobs."""

import logging
import time
from os import PathLike

from tomphi.cluster import ledger, scheduler, scripts
from tomphi.cluster.chain import Submission, submit_missing
from tomphi.cluster.progress import Progress, describe, progress, tail
from tomphi.cluster.site import AGGREGATE, Site
from tomphi.errors import RunError
from tomphi.runs.manifest import Run

MAX_PAUSE_S = 30
MAX_SILENCES = 10  # of the scheduler, in a row
log = logging.getLogger("tomphi")


class ScriptSender:
    def trial(self, run: Run, site: Site, stage: str) -> list[str]:
        scripts.script_throttle(run, stage)  # refuses a script that is gone
        return [str(scripts.script_path(run, stage))]

    def send(self, run: Run, site: Site, stage: str, batch: str, after: set[int]) -> int:
        tasks = len(ledger.read_batch(run, batch).tasks)
        options = [
            f"--job-name={batch}",
            f"--array={scripts.array(tasks, scripts.script_throttle(run, stage))}",
            f"--output={scripts.log_pattern(run, batch)}",
            *([f"--dependency={scheduler.after(after)}"] if after else []),
        ]
        answer = scheduler.call(
            *("sbatch", "--parsable", *options, str(scripts.script_path(run, stage)), batch),
            env=scheduler.environment(site.requests[stage].options()),
        )
        return int(answer.split()[-1].split(";")[0])


def sbatch(run: str | PathLike[str] | Run) -> Submission:
    """Queue the shards that are neither finished nor queued, and then the aggregation."""
    return submit_missing(Run(run), ScriptSender())


def _headline(found: Progress) -> str:
    shards = found.files.shards.items()
    counts = [f"{stage} {states.count('done')}/{len(states)}" for stage, states in shards]
    pending = [attempt for attempt in found.live if attempt.state == "PENDING"]
    reasons = sorted({attempt.reason for attempt in pending} - {"None", "Dependency"})
    tasks = f"tasks: {len(found.live) - len(pending)} running, {len(pending)} pending"
    return "; ".join([*counts, tasks]) + (f" ({', '.join(reasons)})" if reasons else "")


def _until_idle(folder: Run) -> Progress:
    start, silences, said = time.monotonic(), 0, ""
    while True:
        try:
            found, silences = progress(Run(folder)), 0
        except RunError as error:
            if (silences := silences + 1) >= MAX_SILENCES or not scheduler.installed():
                raise RunError(
                    f"gave up waiting, and left the jobs as they are: {error}"
                ) from error
        else:
            if not found.live:
                return found
            if said != (said := _headline(found)):
                log.info(said)
        time.sleep(min(MAX_PAUSE_S, 1 + (time.monotonic() - start) / 30))


def wait(run: str | PathLike[str] | Run) -> list[str]:
    """Wait until the run has no job in the queue. Returns what the aggregation printed.

    Raises `RunError`, naming each failed task and its log, if the run is then unfinished.
    """
    found = _until_idle(Run(run))
    if not found.finished:
        raise RunError(f"the run is not finished\n{describe(found)}")
    logs = [attempt.log for attempt in found.attempts if attempt.stage == AGGREGATE]
    lines = tail(logs[-1], 40) if logs and logs[-1] else []
    return [line for line in lines if not line.startswith(("attempt on ", "Report: "))]


def send_held_back(run: Run, submission: Submission) -> None:
    """Under a submit limit lower than the number of stages, send each as the last one ends."""
    while submission.held_back:
        found = _until_idle(run)
        if any(found.unfinished(sent.stage) for sent in submission.sent):
            return
        submission = sbatch(run)
