"""Queue what a run lacks, stage after stage. sbatch and submitit differ only in how they send."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tomphi.cluster import clusters, cost, launch, ledger, scheduler
from tomphi.cluster.dry_run import Trial
from tomphi.cluster.progress import Progress, progress
from tomphi.cluster.scheduler import Cluster
from tomphi.cluster.site import AGGREGATE, Site, locked, profile_digest, require_site
from tomphi.errors import InputError, RunError
from tomphi.models.catalog import require_cached
from tomphi.models.loading import require_libraries
from tomphi.runs import sources, versions
from tomphi.runs.manifest import Run, Shard

log = logging.getLogger("tomphi")
Work = dict[str, list[list[Shard]]]  # by stage, the shards of each task
Jobs = set[tuple[int, Cluster]]


@dataclass(frozen=True)
class Sent:
    stage: str
    job: int
    tasks: int
    shards: int
    cluster: Cluster = None


@dataclass(frozen=True)
class Submission:
    sent: list[Sent]
    held_back: list[str]  # stages that cannot be queued yet
    before: Progress
    elsewhere: bool = False  # they wait for jobs on another cluster, not for room under a limit

    @property
    def delay(self) -> str:
        stages = ", ".join(self.held_back)
        if self.elsewhere:
            return f"Slurm cannot queue {stages} behind jobs on another cluster"
        return f"The submit limit leaves no room for {stages}"


class Sender(Protocol):
    def trial(self, run: Run, site: Site, stage: str) -> Trial:
        """How sbatch can test a job like the stage's, and the cluster that it goes to."""

    def send(
        self, run: Run, site: Site, trial: Trial, batch: str, after: set[int]
    ) -> tuple[int, Cluster]:
        """Submit a batch, to start after some jobs. Returns its job id, and where it went."""


def _work(found: Progress, site: Site) -> Work:
    """What is neither finished nor in the queue."""
    manifest = found.run.manifest
    work = {}
    for stage in manifest.stages:
        holders = found.unfinished(stage.name)
        shards = [stage.shards[i] for i, task in holders.items() if not (task and task.live)]
        if shards:
            work[stage.name] = cost.fill(manifest, stage, shards, site.requests[stage.name])
    merging = {attempt.state for attempt in found.live if attempt.stage == AGGREGATE}
    # An aggregation that has begun cannot wait for shards that are sent only now.
    if not found.finished and "PENDING" not in merging and (work or not merging):
        work[AGGREGATE] = [[]]
    return work


def _warn_of_changes(run: Run, site: Site) -> None:
    sources.compare(run).warn()
    if site.profile and profile_digest(Path(site.profile)) not in (None, site.profile_digest):
        log.warning(f"Warning: {site.profile} has changed, which takes effect after `tomphi plan`")


def _check(run: Run, site: Site, work: Work) -> None:
    """Refuse now what would fail after hours in the queue."""
    for stage, tasks in work.items():
        request = site.requests[stage]
        if request.image and not Path(request.image).exists():
            raise InputError(f"there is no image {request.image}; `tomphi image` builds one")
        if not launch.uses_model(run, stage):
            continue
        labels = {one.get("model") for task in tasks for shard in task for one in shard.tasks}
        for label, model in run.manifest.models.items():
            if label in labels:
                require_cached(model, Path(site.hub_cache))
                if not (request.image or request.python or request.modules or request.setup):
                    require_libraries(model)


def share(wanted: list[int], room: int) -> int:
    """The tasks of the first stage, out of `room` for all: the later ones keep a fair part."""
    first, *later = wanted
    single = later.count(1)
    fair = max(1, (room - single) // (len(wanted) - single))
    return min(first, room, max(1, room - sum(min(count, fair) for count in later)))


def _postpone(found: Progress, stage: str, after: Jobs) -> None:
    """Make a stage's pending jobs wait for the earlier stages' new jobs too."""
    pending = [one for one in found.live if one.stage == stage and one.state == "PENDING"]
    for job, cluster in {(one.job, one.cluster) for one in pending}:
        if earlier := {other for other, where in after if where == cluster}:
            change = [f"JobId={job}", f"Dependency={scheduler.after(earlier)}"]
            # scontrol complains of the tasks that have begun, and changes the others.
            with suppress(RunError):
                scheduler.call("scontrol", *scheduler.on(cluster), "update", *change)


def _allowed(site: Site, trial: Trial, wanted: list[int]) -> int:
    """The tasks that the first of the stages that are still to be sent may have now."""
    largest = site.max_array_size or scheduler.max_array_size(trial.cluster)
    free = trial.room(min(sum(wanted), largest or sum(wanted)))
    # An array of the largest size shows no sign of a limit that stages must share.
    return min(wanted[0], free) if free == largest else share(wanted, free)


def submit_missing(run: Run, sender: Sender) -> Submission:
    site = require_site(run)
    versions.require_current(run)
    _warn_of_changes(run, site)
    with locked(run):
        found = progress(run)
        work = _work(found, site)
        _check(run, site, work)
        trials = {stage: sender.trial(run, site, stage) for stage in work}
        for stage in list(work)[1:]:
            trials[stage].room(1)  # refuses a wrong partition, say, before anything is queued
        wanted = {stage: min(len(work[stage]), site.requests[stage].max_tasks) for stage in work}
        sent: list[Sent] = []
        after: Jobs = set()
        elsewhere = False
        for stage in [*(stage.name for stage in run.manifest.stages), AGGREGATE]:
            if sent:
                _postpone(found, stage, after)
            queued = {(one.job, one.cluster) for one in found.live if one.stage == stage}
            if stage == next(iter(wanted), None):  # no stage overtakes one that is held back
                trial, waits_for = trials[stage], after | queued if stage == AGGREGATE else after
                elsewhere = any(cluster != trial.cluster for _, cluster in waits_for)
                if not elsewhere and (count := _allowed(site, trial, [*wanted.values()])):
                    tasks = cost.fold(work[stage], count)
                    batch = ledger.record(run, stage, tasks)
                    clusters.remember(run, trial.cluster)
                    job, cluster = sender.send(run, site, trial, batch, {j for j, _ in waits_for})
                    clusters.remember(run, cluster)  # a site's wrapper may have chosen another
                    sent.append(Sent(stage, job, len(tasks), sum(map(len, tasks)), cluster))
                    queued.add((job, cluster))
                    del wanted[stage]
            after |= queued
    if work and not sent and not found.live:
        reason = trials[next(iter(work))].refusal() or "a moment ago"
        raise RunError(
            f"Slurm's submit limit leaves room for no job ({reason}); submit again when it does"
        )
    return Submission(sent, list(wanted), found, elsewhere)
