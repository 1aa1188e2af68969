"""Submit a run through submitit, which runs on the host with Apptainer as its subprocess."""

import logging
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any
from unittest.mock import patch

import submitit
from submitit.core.core import InfoWatcher
from submitit.helpers import DelayedSubmission

from tomphi.cluster import clusters, launch, ledger, scheduler
from tomphi.cluster.chain import submit_missing
from tomphi.cluster.dry_run import Trial
from tomphi.cluster.progress import tail
from tomphi.cluster.scheduler import Cluster
from tomphi.cluster.site import AGGREGATE, Site
from tomphi.errors import InputError, RunError
from tomphi.runs import shardfile
from tomphi.runs.manifest import Run, Shard

SIGNAL_GRACE_S = 5
MAX_SILENCES = 10
# submitit's script ends with an srun. An alias leaves a site's own function of that name in use.
AWAITED_SRUN = """\
awaited() { "$@" & wait $!; }
shopt -s expand_aliases
alias srun='awaited srun'"""
log = logging.getLogger("tomphi")


class QueueWatcher(InfoWatcher):
    """Follows jobs with squeue. With submitit's own, and no sacct, a killed job never ends."""

    silences = 0
    cluster: Cluster = None

    def update(self) -> None:
        self._last_status_check = time.time()
        try:
            queue = scheduler.queue(cluster=self.cluster)
        except RunError:
            self.silences += 1
            if self.silences >= MAX_SILENCES:
                raise
            return
        self.silences = 0
        entries = {f"{entry.job}_{entry.task}": entry for entry in queue}
        for job_id in self._registered - self._finished:
            entry = entries.get(job_id if "_" in job_id else f"{job_id}_0")
            self._info_dict[job_id] = {"State": entry.state if entry else ledger.FORGOTTEN}
            if not (entry and entry.live):
                self._finished.add(job_id)

    def get_state(self, job_id: str, mode: str = "standard") -> str:
        return self.get_info(job_id, mode).get("State", "UNKNOWN")

    def is_done(self, job_id: str, mode: str = "standard") -> bool:
        self.get_info(job_id, mode)
        return job_id in self._finished


class Job(submitit.SlurmJob[Any]):
    """A submitit job that needs no sacct. `result()` raises if any of its shards failed."""

    watcher: Any = QueueWatcher(delay_s=30)

    def __init__(
        self,
        folder: Path | str,
        job_id: str,
        tasks: Sequence[int] = (0,),
        watcher: QueueWatcher | None = None,
    ) -> None:
        if watcher and watcher.cluster:
            self.watcher = watcher
        super().__init__(folder, job_id, tasks)

    @property
    def _results_timeout_s(self) -> int:  # type: ignore[override]
        """How long `result()` looks for the file of a job that has ended."""
        return scheduler.FILE_DELAY_S if self.state in ("COMPLETED", ledger.FORGOTTEN) else 15

    def cancel(self, check: bool = True) -> None:
        subprocess.run(["scancel", *scheduler.on(self.watcher.cluster), self.job_id], check=check)

    def done(self, force_check: bool = False) -> bool:
        """Whether the job has left the queue, so that `submit` would send its shards again."""
        if self.watcher.is_done(self.job_id, "cache"):
            return True
        ending = force_check or self.paths.result_pickle.exists()
        return bool(self.watcher.is_done(self.job_id, "force" if ending else "standard"))


@dataclass(frozen=True)
class Task:
    """What submitit calls on the node."""

    line: str
    folder: str
    stage: str
    shards: list[str]
    retries: int

    def _check_retries(self, interrupted: int) -> None:
        """Each finished shard earns one more, so that a long task gets through."""
        run = Run(self.folder)
        states = [shardfile.state(run, self.stage, Shard(one, [])) for one in self.shards]
        if interrupted > self.retries + states.count("done"):
            raise RunError(f"gave up after {interrupted} interrupted attempts")

    def __call__(self) -> None:
        self._check_retries(_restarts())
        with subprocess.Popen(["bash", "-c", self.line], cwd=self.folder) as child:
            try:
                code = child.wait()
            finally:
                child.terminate()
        if abs(code) % 128 in (signal.SIGTERM, signal.SIGUSR2):
            time.sleep(SIGNAL_GRACE_S)  # submitit's handler requeues the job, if it is called
            sys.exit(128 + signal.SIGTERM)  # with no result, since the script or Slurm may do so
        if code:
            own_log = submitit.JobEnvironment().paths.stdout
            raise RunError("\n".join([f"{self.stage} exited with {code}:", *tail(own_log)]))

    def checkpoint(self) -> DelayedSubmission:
        self._check_retries(_restarts() + 1)
        return DelayedSubmission(self)


def _restarts() -> int:
    return int(os.environ.get("SLURM_RESTART_COUNT", 0))


class SubmititSender:
    def __init__(self) -> None:
        self.jobs: list[Job] = []

    def trial(self, run: Run, site: Site, stage: str) -> Trial:
        return clusters.trial(stage, site.requests[stage])

    def _tasks(self, run: Run, site: Site, stage: str, batch: str) -> Iterator[Task]:
        request = site.requests[stage]
        words = list(chain(*launch.command(run, stage, request, site.hub_cache)))
        words += launch.arguments(run, stage, request)
        for number, shards in enumerate(ledger.read_batch(run, batch).tasks):
            own = [] if stage == AGGREGATE else [str(number), "--batch", batch]
            line = launch.shell_line(request, [*words, *own])
            yield Task(line, str(run.folder), stage, shards, request.retries)

    def send(
        self, run: Run, site: Site, trial: Trial, batch: str, after: set[int]
    ) -> tuple[int, Cluster]:
        stage, request = trial.stage, site.requests[trial.stage]
        tasks = list(self._tasks(run, site, stage, batch))
        folder = ledger.log_folder(run, batch)
        executor = submitit.SlurmExecutor(
            folder,
            max_num_timeout=10**6,  # Task sets the cap
            python=shlex.join(launch.host_python()),
        )
        executor.update_parameters(
            job_name=batch,
            time=request.time_min,
            signal_delay_s=request.warning_s,
            array_parallelism=request.throttle or len(tasks),
            dependency=scheduler.after(after) if after else None,
            stderr_to_stdout=True,
            wckey=None,
            srun_args=[f"--cpus-per-task={request.cpus}"],
            setup=[launch.when_preempted(), AWAITED_SRUN, f"cd {shlex.quote(str(run.folder))}"],
            additional_parameters=trial.options,
        )
        queued: list[tuple[int, Cluster]] = []

        def job_id(answer: str) -> str:  # submitit would take any number after the word "job"
            queued.append(scheduler.queued(answer, batch, trial.cluster))
            return str(queued[-1][0])

        reader = (submitit.SlurmExecutor, "_get_job_id_from_submission_command")
        try:
            with (
                patch.dict(os.environ, scheduler.environment(trial.options), clear=True),
                patch.object(*reader, staticmethod(job_id)),
            ):
                jobs = executor.submit_array(tasks)
        except submitit.core.utils.FailedJobError as error:
            raise RunError(f"sbatch refused the {stage} job: {error}") from error
        watcher = Job.watcher
        if cluster := queued[-1][1]:  # whose job ids are its own
            watcher = QueueWatcher(watcher._delay_s)
            watcher.cluster = cluster
        self.jobs += [Job(folder, job.job_id, watcher=watcher) for job in jobs]
        return queued[-1]


def submit(run: str | PathLike[str] | Run) -> list[Job]:
    """Queue the shards that are neither finished nor queued, and then the aggregation.

    Returns a job for each new array task, in the order of the stages.
    """
    run = Run(run)
    if "%" in str(run.folder):
        raise InputError(f"{run.folder}: submitit cannot use a path with %; `sbatch` can")
    sender = SubmititSender()
    if (submission := submit_missing(run, sender)).held_back:
        log.warning(f"{submission.delay}; submit again later")
    return sender.jobs
