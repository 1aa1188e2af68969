"""What `tomphi doctor` tries on a node, in the stage's image or Python."""

import hashlib
import importlib.util
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tomphi import atomic
from tomphi.cluster.site import AGGREGATE
from tomphi.errors import RunError
from tomphi.registry import KINDS
from tomphi.runs.kinds import study_of
from tomphi.runs.stored import read_json

SCRATCH_BYTES = 80 * 2**20  # more than the folder that Apptainer makes when /tmp is not bound
FEW_GB = 5
BEGUN, ENDED = "ok: tomphi starts", "all tried"
Lines = Iterator[str]


@dataclass(frozen=True)
class Question:
    """What the login node expects."""

    stage: str
    sources: str
    in_image: bool
    gpus: int
    hub_cache: str
    binds: list[str]  # as the image sees them


def sources() -> str:
    """A digest of this tomphi's code."""
    package = Path(__file__).parents[1]
    files = sorted(path.relative_to(package) for path in package.rglob("[!.]*.py"))
    own = [(package / path).read_bytes() for path in files if path.parts[0] != "_files"]
    return hashlib.sha256(b"".join(own)).hexdigest()


def _line(holds: bool, claim: str, fault: str) -> str:
    return f"ok: {claim}" if holds else f"FAILED: {fault}"


def _space(folder: Path, what: str, remedy: str) -> str:
    trial = folder / f"tomphi-doctor-{os.getpid()}"
    try:
        with atomic.replacing(trial) as temporary:
            temporary.write_bytes(bytes(SCRATCH_BYTES))
        trial.unlink()
    except RunError as error:
        return f"FAILED: {what}: {error}; {remedy}"
    free = shutil.disk_usage(folder).free / 1e9
    if free < FEW_GB:
        return f"warning: {what} has only {free:.1f} GB free; {remedy}"
    return f"ok: {what} can be written, with {free:,.0f} GB free"


def _place(asked: Question, folder: Path) -> Lines:
    again = "build it again with `tomphi image`" if asked.in_image else "install this one there"
    other = f"the stage's {'image' if asked.in_image else 'Python'} has another tomphi; {again}"
    yield _line(sources() == asked.sources, "it is the same tomphi as on the login node", other)
    yield _space(folder, "the folder for runs", "choose another for --out")
    scratch = Path(os.environ.get("TMPDIR") or "/tmp")
    remedy = 'add binds = ["FOLDER:/tmp"]' if asked.in_image else "export TMPDIR in `setup`"
    yield _space(scratch, f"the scratch folder {scratch}", remedy)
    for bind in asked.binds:
        yield _line(os.path.exists(bind), f"{bind} is bound", f"{bind} is absent; check `binds`")


def _models(asked: Question, folder: Path) -> Lines:
    cache = f"the model cache {asked.hub_cache}"
    unread = f"{cache} cannot be read; set HF_HOME to a folder that the nodes share"
    yield _line(os.access(asked.hub_cache, os.R_OK | os.X_OK), f"{cache} can be read", unread)
    if not all(map(importlib.util.find_spec, ["torch", "transformers", "accelerate"])):
        remedy = "give it the extract image" if asked.in_image else "install the [models] extra"
        yield f"FAILED: the stage has no torch and transformers; {remedy}"
        return
    if not importlib.util.find_spec("bitsandbytes"):
        yield "warning: 4 and 8 bits need the [quantize] extra"
    from tomphi.models import devices, selftest

    if asked.gpus and (seen := devices.gpu_count()):
        yield _line(
            seen == asked.gpus,
            f"the job sees its {seen} GPUs and no others",
            f"the job asked for {asked.gpus} GPUs and sees {seen}, and a model is spread over all "
            "that it sees; check `gpus`, and that CUDA_VISIBLE_DEVICES reaches the task",
        )
    elif not asked.gpus:
        yield "warning: models will run on CPUs; for GPUs, set `gpus` under [extract]"
    for holds, claim in selftest.checks("cuda" if asked.gpus else "cpu"):
        yield _line(holds, f"offline, {claim}", claim)


def _preload() -> None:
    for kind in KINDS:
        study_of(kind).preload()


def _engine(asked: Question, folder: Path) -> Lines:
    from tomphi import iit

    _preload()
    if not os.environ.get("NUMBA_CPU_NAME"):  # which the phi image sets; compiling takes minutes
        yield "ok: the engine loads; the first tasks on each type of CPU will compile its kernels"
        return
    found = iit.phi([[0, 0], [0, 1], [1, 0], [1, 1]], version="3.0").phi
    yield _line(
        bool(abs(found - 1).max() < 1e-6),
        "the compiled kernels run on this CPU",
        f"Φ of two nodes that copy each other is {found}, and not 1; build the image again",
    )


def _report(asked: Question, folder: Path) -> Lines:
    from matplotlib.figure import Figure

    _preload()
    figure = Figure()
    figure.text(0, 0, "Φ")
    with tempfile.TemporaryFile() as file:
        figure.savefig(file, format="svg")
    yield "ok: a figure can be drawn"


STAGES: dict[str, Callable[[Question, Path], Lines]] = {
    "extract": _models,
    "phi": _engine,
    AGGREGATE: _report,
}


def examine(question: Path) -> None:
    """Print a line for each check: "ok", "warning" or "FAILED", a colon and a sentence."""
    print(BEGUN, flush=True)
    asked = Question(**read_json(question))
    for checks in (_place, STAGES[asked.stage]):
        for line in checks(asked, question.parent):
            print(line, flush=True)
    print(ENDED)
