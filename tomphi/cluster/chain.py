"""Queue what a run lacks, stage after stage. sbatch and submitit differ only in how they send."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tomphi.cluster import cost, launch, ledger, scheduler
from tomphi.cluster.progress import Progress, progress
from tomphi.cluster.site import AGGREGATE, Site, locked, require_site
from tomphi.errors import InputError, RunError
from tomphi.models.catalog import require_cached
from tomphi.models.loading import require_libraries
from tomphi.runs.manifest import Run, Shard, digest

log = logging.getLogger("tomphi")
Work = dict[str, list[list[Shard]]]  # by stage, the shards of each task


@dataclass(frozen=True)
class Sent:
    stage: str
    job: int
    tasks: int
    shards: int


@dataclass(frozen=True)
class Submission:
    sent: list[Sent]
    held_back: list[str]  # stages for which the submit limit left no room
    before: Progress


class Sender(Protocol):
    def trial(self, run: Run, site: Site, stage: str) -> list[str]:
        """Arguments with which sbatch can test a job like the stage's."""

    def send(self, run: Run, site: Site, stage: str, batch: str, after: set[int]) -> int:
        """Submit a batch, to start after some jobs. Returns its job id."""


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
    changed = []
    for path, planned in run.manifest.input_hashes.items():
        with suppress(OSError):
            if hashlib.sha256(Path(path).read_bytes()).hexdigest() != planned:
                changed.append(path)
    with suppress(OSError):
        if site.profile and digest(Path(site.profile).read_bytes().hex()) != site.profile_digest:
            changed.append(site.profile)
    for path in changed:
        log.warning(f"Warning: {path} has changed, which takes effect after `tomphi plan`")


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


def _postpone(found: Progress, stage: str, after: set[int]) -> None:
    """Make a stage's pending jobs wait for the earlier stages' new jobs too."""
    for job in {a.job for a in found.live if a.stage == stage and a.state == "PENDING"}:
        # scontrol complains of the tasks that have begun, and changes the others.
        with suppress(RunError):
            scheduler.call(
                "scontrol", "update", f"JobId={job}", f"Dependency={scheduler.after(after)}"
            )


def submit_missing(run: Run, sender: Sender) -> Submission:
    site = require_site(run)
    _warn_of_changes(run, site)

    def room(stage: str, tasks: int) -> int:
        environment = scheduler.environment(site.requests[stage].options())
        return scheduler.room(stage, tasks, sender.trial(run, site, stage), environment)

    with locked(run):
        found = progress(run)
        work = _work(found, site)
        _check(run, site, work)
        for stage in list(work)[1:]:
            room(stage, 1)  # refuses a wrong partition, say, before anything is queued
        largest = site.max_array_size or scheduler.max_array_size()
        wanted = {stage: min(len(work[stage]), site.requests[stage].max_tasks) for stage in work}
        sent: list[Sent] = []
        after: set[int] = set()
        for stage in [*(stage.name for stage in run.manifest.stages), AGGREGATE]:
            if sent:
                _postpone(found, stage, after)
            queued = {attempt.job for attempt in found.live if attempt.stage == stage}
            if stage == next(iter(wanted), None):  # no stage overtakes one that is held back
                total = sum(wanted.values())
                free = room(stage, min(total, largest or total))
                # An array of the largest size shows no sign of a limit that stages must share.
                count = (
                    min(wanted[stage], free) if free == largest else share([*wanted.values()], free)
                )
                if count:
                    tasks = cost.fold(work[stage], count)
                    waits_for = after | queued if stage == AGGREGATE else after
                    job = sender.send(run, site, stage, ledger.record(run, stage, tasks), waits_for)
                    sent.append(Sent(stage, job, len(tasks), sum(map(len, tasks))))
                    queued.add(job)
                    del wanted[stage]
            after |= queued
    if work and not sent and not found.live:
        raise RunError("Slurm's submit limit leaves room for no job; submit again when it does")
    return Submission(sent, list(wanted), found)
