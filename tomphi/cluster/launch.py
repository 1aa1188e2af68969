"""The command that starts tomphi for a stage, in its image or not."""

import csv
import io
import os
import shlex
import site as python_site
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from tomphi.cluster.site import AGGREGATE, Request
from tomphi.models.hub import repository_folder
from tomphi.resources import resource
from tomphi.runs.manifest import Run

MAX_LINKS = 40
# --cleanenv drops the variable by which Slurm hands out GPUs, even with --nv.
# Apptainer passes it in under the first name, and SingularityCE under the second.
FORWARD_GPUS = """\
if [[ -n ${CUDA_VISIBLE_DEVICES+set} ]]; then
  export APPTAINERENV_CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES
  export SINGULARITYENV_CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES
fi"""


def uses_model(run: Run, stage: str) -> bool:
    return stage != AGGREGATE and run.manifest.stage(stage).uses_model


def _link_targets(paths: Iterable[Path]) -> Iterator[Path]:
    """The folders that links lead to or through, which would dangle inside an image."""
    for path in paths:
        for _ in range(MAX_LINKS):
            if not (path.is_symlink() and path.exists()):
                break
            path = Path(os.path.normpath(path.parent.resolve() / path.readlink()))
            yield path if path.is_dir() else path.parent


def _outermost(folders: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for folder in sorted(set(folders)):
        if not any(map(folder.is_relative_to, kept)):
            kept.append(folder)
    return kept


def _mount(folder: Path, *flags: str) -> list[str]:
    """--mount takes a row of CSV, and so any path; --bind splits at commas and colons."""
    row = io.StringIO()
    fields = ["type=bind", f"src={folder.resolve()}", f"dst={folder}", *flags]
    csv.writer(row, lineterminator="").writerow(fields)
    return ["--mount", row.getvalue()]


def _mounts(folder: Path, models: list[Path]) -> list[list[str]]:
    """A run's folder, to write, and the folders of its models, to read."""
    parts = [*folder.iterdir(), *folder.glob("shards/*")]
    written = _outermost([folder, *_link_targets(parts)])
    read = [one for one in _outermost(models) if not any(map(one.is_relative_to, written))]
    return [_mount(one, "ro") for one in read] + [_mount(one) for one in written]


def _model_folders(run: Run, hub_cache: str) -> Iterator[Path]:
    for model in run.manifest.models.values():
        folder = Path(model.name if model.is_folder else hub_cache)
        files = folder.glob("*") if model.is_folder else [repository_folder(model.name, folder)]
        yield from [folder, *_link_targets(files)]


def host_python() -> list[str]:
    """This Python, deaf to ~/.local unless that is where tomphi itself is installed."""
    at_home = Path(__file__).is_relative_to(python_site.getusersitepackages())
    return [sys.executable] if at_home else [sys.executable, "-s"]


def _python(request: Request) -> list[str]:
    if request.image:
        return ["python", "-I"]
    return [request.python, "-s"] if request.python else host_python()


def command(run: Run, stage: str, request: Request, hub_cache: str) -> list[list[str]]:
    """The words that stand for `tomphi` in a task, grouped as a script shows them."""
    models = [*_model_folders(run, hub_cache)] if uses_model(run, stage) else None
    return command_in(run.folder, models, stage, request, hub_cache)


def command_in(
    folder: Path, models: list[Path] | None, stage: str, request: Request, hub_cache: str
) -> list[list[str]]:
    """The same for any folder. `models` are those that a stage with a model reads."""
    lines = []
    if request.image:
        lines.append([request.apptainer, "exec", "--cleanenv", "--no-home"])
        lines[0] += ["--nv"] if request.gpus else []
        lines += _mounts(folder, models or [])
        lines += [["--bind", bind] for bind in request.binds]
        lines.append([request.image])
    if models is not None:
        lines.append(["env", "HF_HUB_OFFLINE=1", f"HF_HUB_CACHE={hub_cache}"])
    elif stage == AGGREGATE and request.image:  # which has no home folder
        lines.append(["env", f"MPLCONFIGDIR={folder / 'slurm' / '.matplotlib'}"])
    return [*lines, [*_python(request), "-m", "tomphi"]]


def arguments(run: Run, stage: str, request: Request) -> list[str]:
    """What follows `tomphi`, up to the task's own number and batch."""
    if stage == AGGREGATE:
        return [AGGREGATE, str(run.folder)]
    options = []
    if uses_model(run, stage):
        options = ["--device", "cuda" if request.gpus else "cpu", "--threads", str(request.cpus)]
    return ["shard", *options, str(run.folder), stage]


def setup(request: Request) -> list[str]:
    """Shell lines that come before the command."""
    lines = []
    if request.modules:
        lines.append("type module &>/dev/null || source /etc/profile || true")
        lines.append(shlex.join(["module", "load", *request.modules]))
    return [*lines, *request.setup, *([FORWARD_GPUS] if request.image else [])]


def when_preempted() -> str:
    """Shell lines that requeue a preempted job, for its batch script.

    The script must `wait` for its work: bash runs no trap until a foreground command ends.
    """
    return resource("slurm/preempted.sh").read_text(encoding="utf-8")


def shell_line(request: Request, words: list[str]) -> str:
    """A whole task, for `bash -c`."""
    return "\n".join(["set -e", *setup(request), f"exec {shlex.join(words)}"])
