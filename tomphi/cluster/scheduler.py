"""Slurm's clients. States come from squeue alone, because not every site has sacct."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass

from tomphi.errors import RunError

TIMEOUT_S = 120
FILE_DELAY_S = 90  # NFS may hide what another machine wrote for 60 s
ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT"),
}
# What a parent job, or a user's taste in squeue, would pass on to us...
INHERITED = re.compile(
    r"(SLURM|SLURMD|SRUN|SQUEUE|SCANCEL|SUBMITIT|PMIX?)_.*|CUDA_VISIBLE_DEVICES"
    r"|SBATCH_(ARRAY_INX|JOB_NAME|OUTPUT|ERROR|SIGNAL|WAIT|CLUSTERS)"
)
# ...less what the clients need to find their cluster.
NEEDED = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_SACK_SOCKET"}
# Unless a site denies them at once, jobs that are over a limit wait for ever, for these reasons.
HOPELESS = re.compile(r"Partition(TimeLimit|Config)|Per(Job|Node)|QOSMin|MaxMemPerLimit|NotAllowed")
QUEUED = re.compile(r"(?m)^\s*(?:Submitted batch job )?(\d+)(?:(?:;| on cluster )(\S+))?\s*$")
Cluster = str | None  # None is the one that this machine belongs to


class Refusal(RunError):
    """One of Slurm's clients ran, and said no."""


@dataclass(frozen=True)
class Entry:
    """One array task, as squeue lists it."""

    job: int
    task: int
    state: str
    reason: str
    labels: str  # its name and its comment
    cluster: Cluster = None
    partition: str = ""

    @property
    def hopeless(self) -> bool:
        """A job that may go to several partitions shows its reason in just one of them."""
        waits = self.state == "PENDING" and "," not in self.partition
        return waits and HOPELESS.search(self.reason) is not None

    @property
    def live(self) -> bool:
        return self.state not in ENDED and self.reason != "DependencyNeverSatisfied"


def installed() -> bool:
    return shutil.which("squeue") is not None


def environment(options: dict[str, str | bool] | None = None) -> dict[str, str]:
    """Our environment, without what would override `options` or leak into a job."""
    overriding = {
        f"SBATCH_{ {'time': 'TIMELIMIT', 'mem': 'MEM_PER_NODE'}.get(key, key.upper()) }"
        for key in options or {}
    }
    return {
        name: value
        for name, value in os.environ.items()
        if name in NEEDED or not (INHERITED.fullmatch(name) or name in overriding)
    }


def call(*command: str, env: dict[str, str] | None = None, timeout_s: float = TIMEOUT_S) -> str:
    try:
        done = subprocess.run(
            command,
            env=env or environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout_s,
        )
    except FileNotFoundError as error:
        raise RunError(
            f"there is no {command[0]} here; use a login node of a Slurm cluster, "
            "or `tomphi run` on this machine"
        ) from error
    except subprocess.TimeoutExpired as error:
        raise RunError(f"{command[0]} gave no answer in {timeout_s:.0f} s") from error
    if done.returncode:
        said = done.stderr.strip() or done.stdout.strip()
        raise Refusal(f"{command[0]} failed: {'; '.join(said.splitlines())}")
    return done.stdout


def on(cluster: Cluster) -> list[str]:
    """The option that points any client at a cluster."""
    return [f"--clusters={cluster}"] if cluster else []


def flags(options: dict[str, str | bool]) -> list[str]:
    return [f"--{key}" if value is True else f"--{key}={value}" for key, value in options.items()]


def queue(timeout_s: float = TIMEOUT_S, cluster: Cluster = None) -> list[Entry]:
    """The user's array tasks, with those that ended in the last few minutes, in one query."""
    listing = call(
        *("squeue", "--noheader", "--all", "--array", "--states=all", f"--user={os.getuid()}"),
        "--format=%F|%K|%T|%r|%P|%j %k",
        *on(cluster),
        timeout_s=timeout_s,
    )
    rows = [line.split("|", 5) for line in listing.splitlines()]
    return [
        Entry(int(job), int(task) if task.isdigit() else 0, state, reason, labels, cluster, where)
        for job, task, state, reason, where, labels in (row for row in rows if len(row) == 6)
        if job.isdigit()
    ]


def max_array_size(cluster: Cluster = None) -> int | None:
    """None where no cluster answers: a run can be planned anywhere."""
    try:
        found = re.search(
            r"MaxArraySize\s*=\s*(\d+)",
            call("scontrol", *on(cluster), "show", "config", timeout_s=5),
        )
    except RunError:
        return None
    return max(1, int(found[1])) if found else None


def queued(answer: str, name: str, cluster: Cluster) -> tuple[int, Cluster]:
    """The job that sbatch has just queued under `name`. A site's wrapper may add to its answer."""
    if len(found := set(QUEUED.findall(answer))) == 1:
        job, named = found.pop()
        return int(job), named or cluster
    if jobs := [entry.job for entry in queue(cluster=cluster) if name in entry.labels.split()]:
        return max(jobs), cluster
    raise RunError(f"sbatch gave no job id, and no job {name} is in the queue: {answer.strip()!r}")


def cancel(jobs: Iterable[int], cluster: Cluster) -> None:
    """The newest first, or it would start when the job that it waits for is gone."""
    call("scancel", *on(cluster), *map(str, sorted(set(jobs), reverse=True)))


def after(jobs: set[int]) -> str:
    """Start when these have ended, however they end: one failure then strands nothing."""
    return ":".join(["afterany", *map(str, sorted(jobs))])
