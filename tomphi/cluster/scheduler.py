"""Slurm's clients. States come from squeue alone, because not every site has sacct."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass

from tomphi.errors import InputError, RunError

TIMEOUT_S = 120
ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT"),
}
# What a parent job, or a user's taste in squeue, would pass on to us...
INHERITED = re.compile(
    r"(SLURM|SLURMD|SRUN|SQUEUE|SUBMITIT|PMIX?)_.*|CUDA_VISIBLE_DEVICES"
    r"|SBATCH_(ARRAY_INX|JOB_NAME|OUTPUT|ERROR|SIGNAL|WAIT)"
)
# ...less what the clients need to find their cluster.
NEEDED = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_SACK_SOCKET"}
TOO_MANY = re.compile(r"job array specification|Max\w*Submit|GrpSubmit|job submit limit")


@dataclass(frozen=True)
class Entry:
    """One array task, as squeue lists it."""

    job: int
    task: int
    state: str
    reason: str
    labels: str  # its name and its comment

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
        raise RunError(f"{command[0]} failed: {'; '.join(done.stderr.strip().splitlines())}")
    return done.stdout


def queue(timeout_s: float = TIMEOUT_S) -> list[Entry]:
    """The user's array tasks, with those that ended in the last few minutes, in one query."""
    listing = call(
        *("squeue", "--noheader", "--all", "--array", "--states=all", f"--user={os.getuid()}"),
        "--format=%F|%K|%T|%r|%j %k",
        timeout_s=timeout_s,
    )
    rows = [line.split("|", 4) for line in listing.splitlines()]
    return [
        Entry(int(row[0]), int(row[1]) if row[1].isdigit() else 0, *row[2:])
        for row in rows
        if len(row) == 5 and row[0].isdigit()
    ]


def max_array_size() -> int | None:
    """None where no cluster answers: a run can be planned anywhere."""
    try:
        found = re.search(
            r"MaxArraySize\s*=\s*(\d+)", call("scontrol", "show", "config", timeout_s=5)
        )
    except RunError:
        return None
    return max(1, int(found[1])) if found else None


def room(stage: str, wanted: int, arguments: list[str], env: dict[str, str]) -> int:
    """The largest array, up to `wanted`, that MaxArraySize and the submit limits allow now."""

    def fits(size: int) -> bool:
        try:
            call("sbatch", "--test-only", f"--array=0-{size - 1}", *arguments, env=env)
        except RunError as error:
            if TOO_MANY.search(str(error)):
                return False
            if re.search("invalid|unrecognized|line breaks", str(error), re.IGNORECASE):
                raise InputError(f"Slurm refuses the {stage} job: {error}") from error
            # Anything else, such as nodes that are down, is for the real sbatch to judge.
        return True

    if fits(wanted):
        return wanted
    low, high = 0, wanted
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low


def after(jobs: set[int]) -> str:
    """Start when these have ended, however they end: one failure then strands nothing."""
    return ":".join(["afterany", *map(str, sorted(jobs))])
