"""What `plan` settled about the cluster, kept in the run's slurm/ folder."""

import shlex
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tomphi.errors import InputError
from tomphi.runs import lock
from tomphi.runs.manifest import Run
from tomphi.runs.stored import digest, read_json

AGGREGATE = "aggregate"  # the last job of every run; to Slurm it is one more stage


@dataclass(frozen=True)
class Request:
    """What the tasks of one stage ask for, and what they run in."""

    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    cpus: int = 1
    gpus: int = 0
    gpu_type: str | None = None
    mem_gb: float = 4  # 0 leaves --mem out
    time_min: int = 60
    throttle: int | None = None
    max_tasks: int = 1000
    retries: int = 3
    sbatch: list[str] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    setup: list[str] = field(default_factory=list)
    image: str | None = None
    binds: list[str] = field(default_factory=list)
    apptainer: str = "apptainer"
    python: str | None = None
    cluster: str | None = None

    @property
    def warning_s(self) -> int:
        """How long before its time limit a task is told to stop."""
        return min(60, 10 * self.time_min)

    def options(self) -> dict[str, str | bool]:
        """The long options of sbatch; True marks one that takes no value."""
        gres = ":".join(filter(None, ["gpu", self.gpu_type, str(self.gpus)]))
        mem = f"{self.mem_gb:.0f}G" if self.mem_gb % 1 == 0 else f"{self.mem_gb * 1024:.0f}M"
        found: dict[str, Any] = {
            "clusters": self.cluster,
            "partition": self.partition,
            "account": self.account,
            "qos": self.qos,
            "cpus-per-task": str(self.cpus),
            "gres": gres if self.gpus else None,
            "mem": mem if self.mem_gb else None,
            "time": str(self.time_min),
            "requeue": True,
            "kill-on-invalid-dep": "yes",
        }
        for option in self.sbatch:
            key, equals, value = option.removeprefix("--").partition("=")
            found["clusters" if key == "cluster" else key] = value if equals else True
            if key.startswith("mem-per-"):
                found["mem"] = None
            if key.startswith("gpus"):
                found["gres"] = None
            if key == "no-requeue":
                found["requeue"] = None
        return {key: value for key, value in found.items() if value is not None}


@dataclass(frozen=True)
class Site:
    folder: str  # the scripts hold this path, so a run that moves is planned again
    fingerprint: str
    profile: str | None
    profile_digest: str | None
    hub_cache: str
    max_array_size: int | None
    requests: dict[str, Request]
    scripts: dict[str, str]  # a digest of each script as tomphi wrote it, to tell edits by


def profile_digest(profile: Path | None) -> str | None:
    return digest(profile.read_bytes().hex()) if profile and profile.is_file() else None


def read_stored(path: Path) -> dict[str, Any]:
    return read_json(path, if_unreadable="", if_damaged="; delete it and run `tomphi plan` again")


def site_path(run: Run) -> Path:
    return run.folder / "slurm" / "site.json"


def read_site(run: Run) -> Site | None:
    if not site_path(run).exists():
        return None
    content = read_stored(site_path(run))
    try:
        content["requests"] = {name: Request(**one) for name, one in content["requests"].items()}
        return Site(**content)
    except (TypeError, KeyError, AttributeError) as error:
        raise InputError(
            f"{site_path(run)} is damaged; delete it and run `tomphi plan` again"
        ) from error


def require_site(run: Run) -> Site:
    """The site, if it was planned for this folder and this form of the study."""
    fingerprint = run.manifest.fingerprint
    site = read_site(run)
    if site is None:
        cause = "is not planned for a cluster"
    elif site.folder != str(run.folder):
        cause = f"was planned as {site.folder}"
    elif site.fingerprint != fingerprint:
        cause = "has changed since it was planned for the cluster"
    else:
        return site
    again = f"tomphi plan {shlex.quote(str(run.folder))}"
    raise InputError(f"{run.folder} {cause}; run `{again}` (finished shards are kept)")


def locked(run: Run) -> AbstractContextManager[None]:
    """Let one process at a time write a run's scripts, or change its jobs."""
    return lock.locked(run.folder / "slurm", wait=True)
