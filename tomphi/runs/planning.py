"""From a study to a run folder with a manifest. A run can also be planned from itself."""

import logging
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from tomphi.errors import InputError
from tomphi.models.catalog import ModelInfo, describe, sizes_for_a_trend
from tomphi.runs import hdf5, shardfile, sources, versions
from tomphi.runs.finish import output_names, outputs_of
from tomphi.runs.kinds import StudySource, load_study, path_of, study_of
from tomphi.runs.lock import locked
from tomphi.runs.manifest import Manifest, Run, Stage, package_versions, sha256
from tomphi.runs.protocol import Draft, Inputs
from tomphi.runs.stored import DIGEST, Damaged, digest, stamp_of
from tomphi.tables.frames import ArraysPath, FramePath

MAX_SHARDS = 200_000
log = logging.getLogger("tomphi")


@dataclass(frozen=True)
class _Source:
    """A study that has been read and checked. Its manifest has no shards yet."""

    manifest: Manifest
    settings: Any
    inputs: Inputs


def _previous(run: Run) -> Manifest | None:
    """None for a new folder, and for a run whose manifest and its copy are both lost."""
    if run.folder.exists() and not run.folder.is_dir():
        raise InputError(f"{run.folder} is a file; a run needs a folder")
    if not run.exists:
        return None
    try:
        return run.manifest
    except Damaged as error:
        if not any(re.fullmatch(DIGEST, path.stem) for path in run.folder.glob("inputs/*.json")):
            raise InputError(
                f"{run.folder} is not a run, and a run would replace its manifest.json; "
                "choose another folder"
            ) from error
    return None


def _from_study(given: StudySource, run: Run, previous: Manifest | None) -> _Source:
    settings, path = load_study(given), path_of(given)
    if previous and previous.kind != settings.kind:
        raise InputError(f"{run.folder} holds a {previous.kind} study; choose another folder")
    study, pinned = study_of(settings.kind), previous.models if previous else {}
    if previous:
        settings = study.continuing(settings, run)
    specs = [*study.models(settings), *study.other_models(settings)]
    models: dict[str, ModelInfo] = {}
    for spec in specs:  # a second form of a model, such as its baseline, shares its revision
        source = spec.name, spec.revision
        alike = (one for one in models.values() if (one.name, one.requested_revision) == source)
        models[spec.label] = describe(spec, pinned.get(spec.label) or next(alike, None))
    inputs = study.prepare(settings, models)
    settings = settings.model_copy(update=inputs.settled)
    for warning in inputs.warnings:
        log.warning(warning)
    files = [path.resolve()] if path else []
    files += [file for file in inputs.files if not isinstance(file, FramePath | ArraysPath)]
    keys = settings.model_dump(mode="json")
    if previous and (unset := {*study.later_keys} - {*previous.study, *settings.model_fields_set}):
        keys = {key: value for key, value in keys.items() if key not in unset}
        settings = study.settings.from_stored(keys, run.manifest_path)
    manifest = Manifest(
        kind=settings.kind,
        fingerprint="",
        study_path=str(path.resolve()) if path else "",
        study=keys,
        input_stamps={str(file): stamp_of(file) for file in files},
        input_hashes={str(file): sha256(file) for file in files},
        models=models | inputs.stand_ins,
        data=digest(inputs.data),
        shard_seconds=0,
        stages=[],
        packages=package_versions(),
    )
    return _Source(manifest, settings, inputs)


def _source(given: StudySource, run: Run, previous: Manifest | None) -> _Source:
    path = path_of(given)
    if not (path and path.is_dir()):
        try:
            return _from_study(given, run, previous)
        except InputError as error:
            if previous and not all(map(Path.exists, map(Path, previous.input_hashes))):
                raise InputError(
                    f"{error}\nTo go on without the study's files, name the run in place of the "
                    f"study: {shlex.quote(str(run.folder))}"
                ) from error
            raise
    if Run.existing(path).folder != run.folder:
        raise InputError(f"{path} is a run, which goes on in its own folder; leave out --out")
    sources.compare(run).warn()
    study, manifest = study_of(run.manifest.kind), run.manifest
    keys, parts = study.corrected_keys(run)
    return _Source(
        replace(manifest, study=manifest.study | keys),
        study.settings_of(run).model_copy(update=keys),
        Inputs([], run.input(manifest.data), [], parts),
    )


def _seconds_before(run: Run, previous: Manifest | None) -> float | None:
    """A lost plan's shards are found again, by their ids, only if they are cut as before."""
    if previous:
        return previous.shard_seconds
    with suppress(OSError):
        found = re.search(rb'"shard_seconds": (\d+\.?\d*(e-\d+)?),', run.manifest_path.read_bytes())
        return float(found[1]) if found else None
    return None


def _changes(run: Run, old: Manifest, new: Manifest) -> list[str]:
    """How the settings differ. A key that tomphi has gained since counts as its default."""
    before = study_of(old.kind).settings_of(run).model_dump(mode="json") | old.study
    return [
        f"{key} changed: {before.get(key)} -> {value}"
        for key, value in new.study.items()
        if before.get(key) != value
    ]


def _decides(manifest: Manifest) -> list[Any]:
    """All but the settings that decides a run's results."""
    models = [model.identity for model in manifest.models.values()]
    if sizes := sizes_for_a_trend(manifest.models.values()):
        models.append(sizes)
    return [manifest.data, models, manifest.versions.models, not models and manifest.versions.code]


def _stages(source: _Source, manifest: Manifest, run: Run, old: Manifest | None) -> list[Stage]:
    draft = Draft(
        source.settings,
        manifest.models,
        source.inputs.data,
        manifest.versions,
        manifest.shard_seconds,
    )
    stages = study_of(manifest.kind).arrange(draft, shardfile.finished(run, old))
    if (count := sum(len(stage.shards) for stage in stages)) > MAX_SHARDS:
        raise InputError(
            f"{manifest.study_path or 'study'}: {count:,} shards, and a run holds {MAX_SHARDS:,} "
            "at most; make the shards longer or the grid smaller"
        )
    return stages


def _refuse_collisions(run: Run, source: _Source, old: Manifest | None) -> None:
    study = study_of(source.manifest.kind)
    names = output_names(study, source.settings)
    for path in (run.folder / name for name in names):
        if str(path) in source.manifest.input_hashes:
            raise InputError(f"{path} is an input of the study, and a result's name; move it")
    outputs_of(run, study, study.settings_of(run) if old else source.settings).refuse_others(names)


def _draft(
    given: StudySource,
    run: Run,
    seconds: float | None,
    default_seconds: float,
    before_change: Callable[[Run], None] | None,
) -> tuple[_Source, Manifest | None]:
    """The study with its whole manifest, and the one before. Nothing is written."""
    old = _previous(run)
    if old:
        versions.refuse_later(old)
    source = _source(given, run, old)
    _refuse_collisions(run, source, old)
    study, models = study_of(source.manifest.kind), source.manifest.models
    studied = [models[spec.label] for spec in study.models(source.settings)]
    studied += [model for model in models.values() if model.is_arrays]
    new = replace(
        source.manifest,
        versions=versions.current(study, studied, run if old else None),
        shard_seconds=seconds or _seconds_before(run, old) or default_seconds,
    )
    changes = _changes(run, old, new) + versions.corrections(run) if old else []
    same = old if old and not changes and _decides(old) == _decides(new) else None
    new = replace(new, fingerprint=same.fingerprint if same else digest([new.study, _decides(new)]))
    if same and same.shard_seconds == new.shard_seconds:
        return replace(source, manifest=replace(new, stages=same.stages)), old
    if run.exists and before_change:
        before_change(run)
    for change in changes:
        log.info(change)
    return replace(source, manifest=replace(new, stages=_stages(source, new, run, old))), old


def _write(run: Run, source: _Source, old: Manifest | None) -> None:
    study = study_of(source.manifest.kind)
    outputs = outputs_of(run, study, study.settings_of(run) if old else source.settings)
    if not outputs.listed:  # while the old plan can still tell which files are the run's
        outputs.save()
    if run.manifest_path.exists() and not old:
        log.warning(f"Warning: {run.manifest_path} was damaged; the run is planned afresh")
    for part in (*source.inputs.parts, source.inputs.data):
        run.store_input(part)
    for key, write in source.inputs.arrays.items():
        if not ((path := run.arrays_path(key)).exists() and hdf5.intact(path)):
            with hdf5.streaming(path, key) as file:
                write(file)
    run.save(source.manifest)


def run_for(study: StudySource, out: str | PathLike[str] | None) -> Run:
    """The folder `out`, which may be left out if `study` is a run itself."""
    path = path_of(study)
    if out is not None:
        return Run(out)
    if path is None:
        raise InputError('out: name the folder for the run, as in out="run"')
    if not path.is_dir():
        raise InputError(f"{study} is not a run folder; for a study file, name one with --out")
    return Run(path)


@contextmanager
def planned(
    study: StudySource,
    out: str | PathLike[str] | None,
    shard_seconds: float | None,
    default_seconds: float,
    before_change: Callable[[Run], None] | None = None,
) -> Iterator[Run]:
    """Validate a study and write its manifest; the folder is locked until the block ends.

    `study` may be the run itself. An unchanged plan is left as it is. `before_change`
    is called, and may refuse, before an existing one is replaced.
    """
    if shard_seconds is not None and not 0 < shard_seconds < float("inf"):
        raise InputError(f"a shard must last more than 0 seconds, not {shard_seconds}")
    run = run_for(study, out)
    how = (shard_seconds, default_seconds, before_change)
    with ExitStack() as held:
        # No lock is put in a folder before it is known to be a run, or fit to become one.
        if is_run := (run.folder / "inputs").is_dir() and run.exists:
            held.enter_context(locked(run.folder))
        source, old = _draft(study, run, *how)
        if not is_run:
            held.enter_context(locked(run.folder))
            if (run := Run(run)).exists:  # another command was first
                source, old = _draft(study, run, *how)
        _write(run, source, old)
        yield run


def plan_run(
    study: StudySource,
    out: str | PathLike[str],
    shard_seconds: float,
    before_change: Callable[[Run], None] | None = None,
) -> Run:
    """Plan a run, and release its folder."""
    with planned(study, out, shard_seconds, shard_seconds, before_change) as run:
        return run
