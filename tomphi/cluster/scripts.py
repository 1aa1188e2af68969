"""The array scripts that `plan` writes into a run's slurm/ folder."""

import logging
import re
import shlex
from pathlib import Path
from typing import Any

from tomphi import atomic
from tomphi.cluster import cost, launch, ledger
from tomphi.cluster.site import AGGREGATE, Request
from tomphi.errors import InputError
from tomphi.resources import resource
from tomphi.runs.manifest import Run
from tomphi.runs.stored import digest

log = logging.getLogger("tomphi")


def script_path(run: Run, stage: str) -> Path:
    return run.folder / "slurm" / f"{stage}.sbatch"


def log_pattern(run: Run, batch: str) -> str:
    return str(ledger.log_folder(run, batch)).replace("%", "%%") + "/%A_%a.log"


def array(tasks: int, throttle: int | None) -> str:
    return f"0-{tasks - 1}" + (f"%{throttle}" if throttle else "")


def script_throttle(run: Run, stage: str) -> int | None:
    """The throttle that the script holds now, which the user may have changed."""
    try:
        text = script_path(run, stage).read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}; run `tomphi plan` again") from error
    found = re.findall(r"(?m)^#SBATCH\s+(?:--array|-a)[= ]\S*%(\d+)", text)
    return int(found[-1]) if found else None


def cluster_in(script: Path) -> str | None:
    """The cluster that a script names now."""
    text = script.read_text(encoding="utf-8", errors="replace")
    found = re.findall(r"(?m)^#SBATCH\s+(?:--clusters?[= ]|-M ?)\s*[\"']?([^\s\"']+)", text)
    return found[-1] if found else None


def _directive(key: str, value: str | bool) -> str:
    """sbatch, not a shell, reads these: it knows double quotes and the backslash."""
    if not isinstance(value, str):
        return f"--{key}"
    if re.fullmatch(r"[\w%+,./:=@-]+", value):
        return f"--{key}={value}"
    escaped = re.sub(r'(["\\])', r"\\\1", value)
    return f'--{key}="{escaped}"'


def template(name: str) -> Any:
    import jinja2

    return jinja2.Template(
        resource(f"slurm/{name}.sbatch.j2").read_text(encoding="utf-8"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )


def render(run: Run, stage: str, request: Request, hub_cache: str, tasks: list[list[str]]) -> str:
    """A script that runs all of a stage's `tasks`; they skip the shards that are finished."""
    batch = ledger.record(run, stage, tasks)
    options = request.options() | {"chdir": str(run.folder), "output": log_pattern(run, batch)}
    words = [*launch.command(run, stage, request, hub_cache), launch.arguments(run, stage, request)]
    summary = f"Stage {stage}: {cost.extent(sum(map(len, tasks)), len(tasks))}."
    return template("stage").render(
        summary="Merge the shards and write the report." if stage == AGGREGATE else summary,
        batch=batch,
        array=array(len(tasks), request.throttle),
        directives=[_directive(key, value) for key, value in options.items()],
        warning_s=request.warning_s,
        retries=request.retries,
        sharded=stage != AGGREGATE,
        when_preempted=launch.when_preempted(),
        setup=launch.setup(request),
        command=[shlex.join(line) for line in words],
    )


def write(run: Run, stage: str, text: str, written_before: str | None) -> str:
    """Write a script, but beside one that the user has edited. Returns the text's digest."""
    path = script_path(run, stage)
    beside = path.with_name(path.name + ".new")
    present = path.read_bytes().decode(errors="replace") if path.exists() else None
    if present is None or digest(present) in (written_before, digest(text)):
        atomic.write_text(path, text)
        beside.unlink(missing_ok=True)
    elif digest(text) != written_before or beside.exists():
        atomic.write_text(beside, text)
        log.warning(
            f"Warning: {path} has your edits and is kept, but the plan has changed. "
            f"Carry your edits over to {beside.name} and rename it."
        )
    return digest(text)
