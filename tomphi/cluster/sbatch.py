"""Submit a run's own scripts with sbatch, and wait for its jobs."""

import logging
import time
from dataclasses import replace
from os import PathLike

from tomphi.cluster import clusters, ledger, scheduler, scripts
from tomphi.cluster.chain import Submission, submit_missing
from tomphi.cluster.dry_run import Trial
from tomphi.cluster.progress import Progress, describe, progress, tail
from tomphi.cluster.scheduler import Cluster
from tomphi.cluster.site import AGGREGATE, Site
from tomphi.errors import RunError
from tomphi.runs.manifest import Run
from tomphi.runs.status import status

MAX_PAUSE_S = 30
MAX_SILENCES = 10  # of the scheduler, in a row
log = logging.getLogger("tomphi")


class ScriptSender:
    def trial(self, run: Run, site: Site, stage: str) -> Trial:
        scripts.script_throttle(run, stage)  # refuses a script that is gone
        script = scripts.script_path(run, stage)
        cluster = clusters.chosen(scripts.cluster_in(script))
        return Trial(stage, site.requests[stage].options(), [str(script)], cluster)

    def send(
        self, run: Run, site: Site, trial: Trial, batch: str, after: set[int]
    ) -> tuple[int, Cluster]:
        tasks = len(ledger.read_batch(run, batch).tasks)
        options = [
            f"--job-name={batch}",
            f"--array={scripts.array(tasks, scripts.script_throttle(run, trial.stage))}",
            f"--output={scripts.log_pattern(run, batch)}",
            *([f"--dependency={scheduler.after(after)}"] if after else []),
            *scheduler.on(trial.cluster),
        ]
        answer = scheduler.call(
            *("sbatch", "--parsable", *options, *trial.arguments, batch),
            env=scheduler.environment(trial.options),
        )
        return scheduler.queued(answer, batch, trial.cluster)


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
            if found.stuck:
                raise RunError("\n".join([*found.stuck, "The jobs are left in the queue."]))
            if said != (said := _headline(found)):
                log.info(said)
        time.sleep(min(MAX_PAUSE_S, 1 + (time.monotonic() - start) / 30))


def _hidden(found: Progress, stages: list[str]) -> bool:
    """Whether files are missing that tasks should have written, as none is known to have failed."""
    holders = [one for stage in stages for one in found.unfinished(stage).values()]
    if AGGREGATE in stages:  # which ends well only if every shard is there
        shards = [one for stage in found.files.missing for one in found.unfinished(stage).values()]
        holders += [None] * (None in shards)
    return bool(holders) and all(
        one and one.state in ("COMPLETED", ledger.FORGOTTEN) for one in holders
    )


def _until_visible(run: Run, stages: list[str]) -> Progress:
    """Wait for the queue, and then for what a node wrote to show on this machine."""
    found = _until_idle(run)
    if not _hidden(found, stages):
        return found
    log.info("The jobs have ended; waiting for their files to show on this machine")
    deadline = time.monotonic() + scheduler.FILE_DELAY_S
    while _hidden(found, stages) and time.monotonic() < deadline:
        time.sleep(1)
        found = replace(found, files=status(run))
    return _until_idle(run)  # with the logs, which were hidden too


def wait(run: str | PathLike[str] | Run) -> list[str]:
    """Wait until the run has no job in the queue. Returns what the aggregation printed.

    Raises `RunError`, naming each failed task and its log, if the run is then unfinished.
    """
    found = _until_visible(Run(run), [AGGREGATE])
    if not found.finished:
        raise RunError(f"the run is not finished\n{describe(found)}")
    logs = [attempt.log for attempt in found.attempts if attempt.stage == AGGREGATE]
    lines = tail(logs[-1], 40) if logs and logs[-1] else []
    return [line for line in lines if not line.startswith(("attempt on ", "Report: "))]


def send_held_back(run: Run, submission: Submission) -> None:
    """Send the stages that could not be queued at first, each as the last one ends."""
    while submission.held_back:
        stages = [sent.stage for sent in submission.sent]
        found = _until_visible(run, stages)
        if any(map(found.unfinished, stages)):
            return
        submission = sbatch(run)
