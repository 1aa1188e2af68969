"""Which cluster a stage goes to, and on which a run may have jobs. Most sites have one."""

import os
from dataclasses import dataclass
from pathlib import Path

from tomphi.cluster import ledger, scheduler, scripts
from tomphi.cluster.dry_run import Trial
from tomphi.cluster.scheduler import Cluster, Entry
from tomphi.cluster.site import Request, read_stored
from tomphi.errors import InputError
from tomphi.runs.manifest import Run
from tomphi.runs.stored import store


@dataclass(frozen=True)
class Used:
    clusters: list[str]


def _from_environment() -> Cluster:
    return os.environ.get("SBATCH_CLUSTERS") or os.environ.get("SLURM_CLUSTERS") or None


def chosen(named: object) -> Cluster:
    """The cluster that a profile or a script names, else the environment's."""
    cluster = str(named) if named else _from_environment()
    if cluster and (cluster == "all" or "," in cluster):
        raise InputError(
            f"jobs cannot wait for each other across the clusters {cluster!r}; "
            "give each stage one, with `cluster` in the profile"
        )
    return cluster


def trial(stage: str, request: Request) -> Trial:
    """A job as the profile has it, on the cluster that it would go to."""
    options = request.options()
    cluster = chosen(options.get("clusters"))
    return Trial.of(stage, options | {"clusters": cluster} if cluster else options, cluster)


def _path(run: Run) -> Path:
    return run.folder / "slurm" / "clusters.json"


def _used(run: Run) -> list[str]:
    return list(read_stored(_path(run)).get("clusters", [])) if _path(run).exists() else []


def remember(run: Run, cluster: Cluster) -> None:
    """So that a later command finds the jobs, whatever its environment."""
    used = _used(run)
    if cluster and cluster not in used:
        store(_path(run), Used([*used, cluster]))
    elif not _path(run).exists():
        store(_path(run), Used([]))


def was_submitted(run: Run) -> bool:
    """A script that was given to sbatch by hand shows once a task of it has begun its log."""
    return _path(run).exists() or any(run.folder.glob("logs/*/*"))


def attempts(run: Run, timeout_s: float = scheduler.TIMEOUT_S) -> list[ledger.Attempt]:
    """The run's tasks, with one query for each cluster that may hold any."""
    named = [_from_environment(), *map(scripts.cluster_in, run.folder.glob("slurm/*.sbatch"))]
    others = {one for names in named if names for one in names.split(",")} - {"all"}
    queue: list[Entry] = []
    for cluster in [None, *sorted(others.union(_used(run)))]:
        queue += scheduler.queue(timeout_s, cluster)
    return ledger.attempts(run, queue)
