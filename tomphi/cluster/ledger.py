"""Which job holds which shards.

A batch lists the shards of each task of an array, by id, so no later plan can change its
meaning. It is written before the array is submitted, and the job and its log folder bear its
name. Nothing is recorded after sbatch: a submission that is cut short, or made by hand, is known
all the same.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from tomphi.cluster.scheduler import Cluster, Entry
from tomphi.cluster.site import read_stored
from tomphi.errors import InputError, RunError
from tomphi.runs.manifest import Run
from tomphi.runs.stored import digest, store

NAME = re.compile(r"\w+-[0-9a-f]{10}")
LOG = re.compile(r"(\d+)(?:_(\d+))?(?:\.log|_0_log\.out)")  # as sbatch and submitit name them
FORGOTTEN = "ENDED"  # the state of a task that has a log, and that squeue lists no longer


@dataclass(frozen=True)
class Batch:
    folder: str
    stage: str
    tasks: list[list[str]]

    @property
    def name(self) -> str:
        return f"{self.stage}-{digest([self.folder, self.tasks])[:10]}"


@dataclass(frozen=True)
class Attempt:
    """An array task that was given some shards."""

    stage: str
    shards: list[str]
    job: int
    task: int
    state: str
    reason: str
    live: bool
    log: Path | None
    cluster: Cluster = None
    hopeless: bool = False


def log_folder(run: Run, name: str) -> Path:
    return run.folder / "logs" / name


def _path(run: Run, name: str) -> Path:
    return run.folder / "slurm" / "batches" / f"{name}.json"


def record(run: Run, stage: str, tasks: list[list[str]]) -> str:
    """Store a batch and make its log folder, without which Slurm fails a job silently."""
    batch = Batch(str(run.folder), stage, tasks)
    name = batch.name
    store(_path(run, name), batch)
    try:
        log_folder(run, name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RunError(f"{error.filename}: cannot make it: {error.strerror}") from error
    return name


def read_batch(run: Run, name: str) -> Batch:
    if not NAME.fullmatch(name):
        raise InputError(f"{name!r} is not the name of a batch")
    try:
        return Batch(**read_stored(_path(run, name)))
    except TypeError as error:
        raise InputError(f"{_path(run, name)} is damaged; delete it") from error


def batch_names(run: Run) -> set[str]:
    return {path.stem for path in (run.folder / "slurm" / "batches").glob("[!.]*.json")}


def _logs(run: Run, name: str) -> dict[tuple[int, int], Path]:
    folder = log_folder(run, name)
    files = map(LOG.fullmatch, os.listdir(folder) if folder.is_dir() else [])
    return {(int(file[1]), int(file[2] or 0)): folder / file[0] for file in files if file}


def attempts(run: Run, queue: list[Entry]) -> list[Attempt]:
    """Every task of the run that is in `queue` or left a log: ended ones first, oldest first."""
    listed: dict[str, dict[tuple[int, int], Entry]] = {name: {} for name in batch_names(run)}
    for entry in queue:
        if name := next((name for name in NAME.findall(entry.labels) if name in listed), None):
            listed[name][entry.job, entry.task] = entry
    found = []
    for name, entries in listed.items():
        logs = _logs(run, name)
        if not (entries or logs):
            continue
        batch = read_batch(run, name)
        if batch.folder != str(run.folder):  # this run is a copy, and the jobs are the original's
            continue
        for job, task in entries.keys() | logs.keys():
            if task < len(batch.tasks):
                seen = entries.get((job, task))
                state = (seen.state, seen.reason, seen.live) if seen else (FORGOTTEN, "", False)
                log, more = logs.get((job, task)), (seen.cluster, seen.hopeless) if seen else ()
                found.append(Attempt(batch.stage, batch.tasks[task], job, task, *state, log, *more))
    return sorted(found, key=lambda attempt: (attempt.live, attempt.job, attempt.task))
