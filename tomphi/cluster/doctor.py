"""Try a site profile, with a short job for each stage that starts as its tasks would."""

import logging
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from tomphi import atomic
from tomphi.cluster import clusters, dry_run, launch, probe, scheduler, scripts
from tomphi.cluster.profile import read_profile, stage_requests
from tomphi.cluster.progress import tail
from tomphi.cluster.scheduler import Cluster, Entry, Refusal
from tomphi.cluster.site import Request
from tomphi.errors import InputError
from tomphi.models.catalog import hub_cache
from tomphi.runs.stored import store

JOB_MIN = 10  # the job takes about one; a first start from a network's disk may take several
LINE = re.compile(r"(ok|warning|FAILED): (.*)")
SHARED = "put it on a file system that the nodes share"
log = logging.getLogger("tomphi")


@dataclass(frozen=True)
class Finding:
    stage: str
    verdict: str  # "ok", "warning" or "FAILED"
    text: str


class Fault(Exception):
    """A stage cannot be tried any further."""


def _write_job(folder: Path, stage: str, request: Request) -> Path:
    cache, binds = hub_cache(), [bind.split(":") for bind in request.binds if request.image]
    paths = [(source, "check `binds`") for source, *_ in binds]
    if request.image:
        if not Path(request.image).exists():
            raise Fault(f"there is no image {request.image}; `tomphi image` builds one")
        paths.append((request.image, SHARED))
    elif "/" in (python := request.python or launch.host_python()[0]):
        paths.append((python, f"{SHARED}, or set `python` or `image`"))
    if stage == "extract":
        with suppress(OSError):  # the job will say that it is not there
            cache.mkdir(parents=True, exist_ok=True)
        paths.append((str(cache), "set HF_HOME to a folder that the nodes share"))
    question = folder / f"{stage}.json"
    inside = [(rest or [source])[0] for source, *rest in binds]
    expected = (probe.sources(), bool(request.image), request.gpus, str(cache), inside)
    store(question, probe.Question(stage, *expected))
    models = [cache] if stage == "extract" else None
    words = launch.command_in(folder, models, stage, request, str(cache))
    text = scripts.template("doctor").render(
        setup=launch.setup(request),
        paths=[(shlex.quote(path), shlex.quote(advice)) for path, advice in paths],
        apptainer=shlex.quote(request.apptainer) if request.image else None,
        command=" ".join(map(shlex.join, [*words, ["doctor", "--probe", str(question)]])),
    )
    atomic.write_text(script := folder / f"{stage}.sbatch", text)
    return script


def _follow(job: int, cluster: Cluster, stage: str, minutes: int, wait_min: float) -> Entry | None:
    """The job as it ended, or None if Slurm forgot it first."""
    start, said = time.monotonic(), None
    while True:
        entry = next((one for one in scheduler.queue(cluster=cluster) if one.job == job), None)
        if not (entry and entry.live):
            return entry
        if entry.hopeless:
            advice = dry_run.remedy(entry.reason)
            raise Fault(f"Slurm takes the job and will never start it: {entry.reason}; {advice}")
        if entry.state == "PENDING" and entry.reason not in ("None", said):
            if said is None and minutes > JOB_MIN:  # Slurm has judged the limit; less starts sooner
                change = ["update", f"JobId={job}", f"TimeLimit={JOB_MIN}"]
                with suppress(Refusal):
                    scheduler.call("scontrol", *scheduler.on(cluster), *change)
            log.info(f"{stage}: job {job} is pending ({(said := entry.reason)})")
        if (waited := time.monotonic() - start) > 60 * wait_min:
            raise Fault(
                f"job {job} was still {entry.state.lower()} ({entry.reason}) after {wait_min:g} "
                "minutes, and is cancelled; try another `partition`, or a longer --wait-min"
            )
        time.sleep(min(10, 1 + waited / 30))


def _run_job(script: Path, trial: dry_run.Trial, request: Request, wait_min: float) -> str:
    """Returns the state in which the job ended. It is never left in the queue."""
    name = f"{script.parent.name}-{trial.stage}"
    output = str(script.with_suffix(".log")).replace("%", "%%")
    options = trial.options | {"job-name": name, "chdir": str(script.parent), "output": output}
    answer = scheduler.call(
        *("sbatch", "--parsable", *scheduler.flags(options), str(script)),
        env=scheduler.environment(trial.options),
    )
    job, cluster = scheduler.queued(answer, name, trial.cluster)
    try:
        entry = _follow(job, cluster, trial.stage, request.time_min, wait_min)
    except BaseException:
        scheduler.cancel([job], cluster)
        raise
    return entry.state if entry else "ENDED"


def _read_log(path: Path, state: str) -> list[str]:
    """Its lines, once the last has come over the network."""
    deadline = time.monotonic() + scheduler.FILE_DELAY_S * (state in ("COMPLETED", "FAILED"))
    while "the end" not in (lines := tail(path, 1000)) and time.monotonic() < deadline:
        time.sleep(1)
    if not lines:
        raise Fault(
            f"the job is {state}, and left no log: the node cannot write in {path.parents[1]}; "
            "keep runs on a file system that the nodes share, and name it with --out"
        )
    return [line for line in lines if line != "the end"]


def _try_stage(folder: Path, stage: str, request: Request, wait_min: float) -> Iterator[Finding]:
    script, trial = _write_job(folder, stage, request), clusters.trial(stage, request)
    if reason := trial.refusal():
        full = f"your queue is full ({reason}); try again when it has room"
        raise Fault(full if dry_run.TOO_MANY.search(reason) else trial.explained(reason))
    yield Finding(stage, "ok", f"Slurm takes {' '.join(scheduler.flags(trial.options))}")
    state = _run_job(script, trial, request, wait_min)
    lines = _read_log(script.with_suffix(".log"), state)
    found = [Finding(stage, *one.groups()) for one in map(LINE.fullmatch, lines) if one]
    yield from found
    if probe.ENDED not in lines and not (found and found[-1].verdict == "FAILED"):
        advice = "its log ends"
        if state == "OUT_OF_MEMORY":
            advice = f"raise `mem_gb`; {advice}"
        elif probe.BEGUN not in lines:
            again = "build the image with this tomphi" if request.image else "check `python`"
            advice = f"tomphi did not start: {again}; {advice}"
        rest = [line for line in lines if not LINE.fullmatch(line)][-6:]
        raise Fault("\n    | ".join([f"the job is {state}; {advice}:", *rest]))


def findings(
    profile: str | PathLike[str] | None, out: str | PathLike[str], wait_min: float
) -> Iterator[Finding]:
    asked = stage_requests(read_profile(Path(profile).absolute() if profile else None), model_gb=0)
    scheduler.queue()  # refuses a machine with no Slurm
    wanted = Path(out).resolve()
    parent = next(one for one in [wanted, *wanted.parents] if one.exists())
    try:
        folder = Path(tempfile.mkdtemp(prefix="tomphi-doctor-", dir=parent))
    except OSError as error:
        raise InputError(f"{parent}: cannot write there: {error.strerror}; see --out") from error
    try:
        for stage, request in asked.items():
            try:
                yield from _try_stage(folder, stage, request, wait_min)
            except (Fault, Refusal) as fault:
                yield Finding(stage, "FAILED", str(fault))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def doctor(
    profile: str | PathLike[str] | None = None, out: str | PathLike[str] = ".", wait_min: float = 30
) -> list[Finding]:
    """Try a profile from the folder where runs will be. It is ready if nothing is "FAILED".

    Returns each check's `stage`, `verdict` and `text`.
    """
    return list(findings(profile, out, wait_min))
