"""Plan a run for a cluster: its manifest, its scripts and its cost."""

import logging
import re
import shlex
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from tomphi.cluster import clusters, cost, scheduler, scripts
from tomphi.cluster.profile import read_profile, requests
from tomphi.cluster.site import (
    AGGREGATE,
    Request,
    Site,
    locked,
    profile_digest,
    read_site,
    site_path,
)
from tomphi.errors import InputError, RunError
from tomphi.models.catalog import hub_cache
from tomphi.runs.kinds import StudySource
from tomphi.runs.manifest import Run
from tomphi.runs.planning import planned, run_for
from tomphi.runs.status import status
from tomphi.runs.stored import store

SHARD_SECONDS = 300.0
log = logging.getLogger("tomphi")


@dataclass(frozen=True)
class Plan:
    """What `plan` returns."""

    run: Run
    scripts: list[Path]  # in the order in which they run
    estimate: list[str]


def refuse_while_queued(run: Run) -> None:
    """For whatever would change a run's plan."""
    if not (clusters.was_submitted(run) and scheduler.installed()):
        return
    try:
        attempts = clusters.attempts(run, timeout_s=10)
    except RunError as error:  # tasks find their shards by id, so going on loses only time
        log.warning(f"Warning: cannot tell whether the run has jobs in the queue: {error}")
        return
    if any(attempt.live for attempt in attempts):
        raise RunError(
            f"{run.folder} has jobs in the queue, and a new plan would waste their work; "
            f"wait for them, or run `tomphi cancel {shlex.quote(str(run.folder))}`"
        )


def _all_tasks(
    run: Run, asked: dict[str, Request], limit: int | None
) -> dict[str, list[list[str]]]:
    tasks = {}
    for stage in run.manifest.stages:
        request = asked[stage.name]
        filled = cost.fill(run.manifest, stage, stage.shards, request)
        tasks[stage.name] = cost.fold(filled, min(request.max_tasks, limit or request.max_tasks))
    return tasks | {AGGREGATE: [[]]}


def plan(
    study: StudySource,
    out: str | PathLike[str] | None = None,
    profile: str | PathLike[str] | None = None,
    shard_seconds: float | None = None,
) -> Plan:
    """Write a run's manifest and scripts. Planned again, it keeps its profile and shard length.

    Args:
        study: A study file, a dictionary of its keys, or what `load_study` returns; see `run`. To
            plan a run without its study's tables, give the run folder.
        out: The run folder. Leave it out if `study` is the run.
        profile: A site profile: the TOML file that says what each stage asks Slurm for.
        shard_seconds: The estimated work in one shard; by default 300, or as planned before.

    Returns:
        A `Plan`: its `run`, its `scripts` in the order in which they run, and the lines of its
        `estimate`. Nothing is submitted.
    """
    run = run_for(study, out)
    if re.search(r"[\\\x00-\x1f]", str(run.folder)):
        raise InputError(
            f"{str(run.folder)!r}: Slurm cannot write logs to a path with a backslash or a "
            "control character; choose another folder"
        )
    before = read_site(run)
    profile = profile or (before.profile if before else None)
    profile_path = Path(profile).absolute() if profile else None
    kept: dict[str, Request] = {}
    if before and str(profile) == before.profile and not Path(before.profile).exists():
        log.warning(f"Warning: {profile} is gone; the stages ask for what they asked before")
        kept = before.requests
    settings = read_profile(None if kept else profile_path)
    if shard_seconds is None and before is None:  # it is new, or was cut for one machine
        shard_seconds = SHARD_SECONDS
    with planned(study, out, shard_seconds, SHARD_SECONDS, refuse_while_queued) as run:
        asked = {
            stage: kept.get(stage, one) for stage, one in requests(settings, run.manifest).items()
        }
        return _write_scripts(run, asked, profile_path, before)


def _write_scripts(
    run: Run, asked: dict[str, Request], profile_path: Path | None, before: Site | None
) -> Plan:
    targets = {clusters.chosen(request.options().get("clusters")) for request in asked.values()}
    limit = min(filter(None, map(scheduler.max_array_size, targets)), default=None)
    tasks = _all_tasks(run, asked, limit)
    cache = str(hub_cache())
    with locked(run):
        written = dict(before.scripts) if before else {}
        for stage in filter(tasks.get, tasks):
            text = scripts.render(run, stage, asked[stage], cache, tasks[stage])
            written[stage] = scripts.write(run, stage, text, written.get(stage))
        site = Site(
            folder=str(run.folder),
            fingerprint=run.manifest.fingerprint,
            profile=str(profile_path) if profile_path else None,
            profile_digest=profile_digest(profile_path),
            hub_cache=cache,
            max_array_size=limit,
            requests=asked,
            scripts=written,
        )
        store(site_path(run), site)
    for image in {request.image for request in asked.values()}:
        if image and not Path(image).exists():
            log.warning(f"Warning: there is no image {image} yet; `tomphi image` builds one")
    counts = {stage: len(found) for stage, found in tasks.items()}
    return Plan(
        run,
        [scripts.script_path(run, stage) for stage in tasks if tasks[stage]],
        cost.estimate(run.manifest, status(run), asked, counts),
    )
