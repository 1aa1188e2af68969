"""Delete all that a run holds and its study no longer needs."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from tomphi import atomic
from tomphi.errors import InputError, RunError
from tomphi.runs import shardfile, sources, versions
from tomphi.runs.finish import outputs_of
from tomphi.runs.kinds import study_of
from tomphi.runs.lock import locked
from tomphi.runs.manifest import Manifest, Run, Shard
from tomphi.runs.outputs import SET_ASIDE
from tomphi.runs.packing import shard_of
from tomphi.runs.protocol import Draft, Study
from tomphi.runs.status import REPORT, TABLES, merged_under
from tomphi.runs.stored import DIGEST


@dataclass(frozen=True)
class Pruned:
    files: list[Path]  # deleted; a shard that was needed in part is kept under a new name
    bytes: int


@dataclass(frozen=True)
class _Part:
    """The tasks of a finished shard that are still needed."""

    stage: str
    whole: Shard[Any]
    positions: list[int]
    shard: Shard[Any]


def _needed(run: Run, study: Study[Any, Any], draft: Draft[Any]) -> Iterator[_Part]:
    """A plan that is offered each finished task on its own takes just those that it needs."""
    finished = shardfile.finished(run, run.manifest)
    singly = {
        stage: [Shard(f"{s.id} {at}", [task]) for s in shards for at, task in enumerate(s.tasks)]
        for stage, shards in finished.items()
    }
    for stage in study.arrange(draft, singly):
        taken = {shard.id: shard.tasks[0] for shard in stage.shards}
        for whole in finished.get(stage.name, []):
            if positions := [at for at in range(len(whole.tasks)) if f"{whole.id} {at}" in taken]:
                tasks = [taken[f"{whole.id} {at}"] for at in positions]
                yield _Part(stage.name, whole, positions, shard_of(tasks))


def _copy(run: Run, study: Study[Any, Any], part: _Part) -> None:
    with (
        shardfile.reading(run, part.stage, part.whole) as source,
        shardfile.writing(run, part.stage, part.shard) as out,
    ):
        out.attrs.update({**source.attrs} | {"format_version": out.attrs["format_version"]})
        study.stage(part.stage).copy(source, part.whole, part.positions, out)


def _unneeded(run: Run, manifest: Manifest) -> list[Path]:
    """Inputs and shards are known by their names, which are digests."""
    shards = [(stage.name, shard) for stage in manifest.stages for shard in stage.shards]
    named = json.dumps([manifest.data, run.input(manifest.data), [s.tasks for _, s in shards]])
    keys = set(re.findall(DIGEST, named))
    kept = {*map(run.input_path, keys), *map(run.arrays_path, keys)}
    kept |= {run.shard_path(*pair) for pair in shards}
    held = [*run.folder.glob("inputs/*"), *run.folder.glob("shards/*/*")]
    own = re.compile(rf"{DIGEST}\.(json|h5|damaged)")
    return sorted(path for path in held if own.fullmatch(path.name) and path not in kept)


def prune(
    run: str | PathLike[str] | Run,
    dry_run: bool = False,
    before_change: Callable[[Run], None] | None = None,
) -> Pruned:
    """`before_change` is called, and may refuse, before anything is deleted."""
    run = Run.existing(run)
    with locked(run.folder):
        versions.require_current(run)
        old, study = run.manifest, study_of(run.manifest.kind)
        inputs = sources.compare(run)
        for source in [*inputs.changed, *inputs.gone]:
            what = "has changed" if inputs.changed else "has gone"
            raise InputError(
                f"{source} {what} since the run was planned, so what you took out would be kept; "
                "first run or plan the study file again"
            )
        settings = study.settings_of(run)
        draft = Draft(settings, old.models, run.input(old.data), old.versions, old.shard_seconds)
        parts = list(_needed(run, study, draft))
        kept = {s.name: [part.shard for part in parts if part.stage == s.name] for s in old.stages}
        new = replace(old, stages=study.arrange(draft, kept))
        outputs = outputs_of(run, study, settings)
        stale = [] if merged_under(run) == old.fingerprint else [TABLES, REPORT]
        names = [name for group in stale for name in outputs.groups.get(group, {})]
        unneeded = _unneeded(run, new)
        files = [*unneeded, *filter(Path.is_file, (run.folder / name for name in names))]
        pruned = Pruned(files, sum(path.stat().st_size for path in files))
        if dry_run:
            return pruned
        if before_change:
            before_change(run)
        for part in parts:
            if part.shard.id != part.whole.id:
                _copy(run, study, part)
        outputs.withdraw(*stale)
        run.save(new)
        for path in unneeded:
            path.unlink(missing_ok=True)
        atomic.sweep(run.folder, everyones=True)
    if edited := [*run.folder.glob(f"*{SET_ASIDE}*"), *run.folder.glob(f"figures/*{SET_ASIDE}*")]:
        raise RunError(
            f"the rest is pruned, but these may hold withdrawn data, and are kept since you edited "
            f"them: {', '.join(map(str, edited))}. Delete them, or move them out of the run"
        )
    return pruned
