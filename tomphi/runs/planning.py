"""From a study file to a run folder with a manifest."""

import hashlib
import logging
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from tomphi.errors import InputError
from tomphi.models.catalog import describe
from tomphi.registry import load_study
from tomphi.runs import shardfile
from tomphi.runs.manifest import Manifest, Run, Shard, digest, package_versions
from tomphi.runs.pipeline import pipeline

MAX_SHARDS = 200_000
log = logging.getLogger("tomphi")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _finished(run: Run, previous: Manifest | None) -> dict[str, list[Shard]]:
    return {
        stage.name: [
            shard
            for shard in stage.shards + stage.spare
            if shardfile.state(run, stage.name, shard) == "done"
        ]
        for stage in (previous.stages if previous else [])
    }


def _previous(run: Run, kind: str) -> Manifest | None:
    if run.folder.exists() and not run.folder.is_dir():
        raise InputError(f"{run.folder} is a file; a run needs a folder")
    if not run.manifest_path.exists():
        for name in ("samples.csv", "criteria.csv", "scores.csv", "results.h5", "report.html"):
            if (run.folder / name).exists():
                raise InputError(
                    f"{run.folder} is not a run, and a run would replace its {name}; "
                    "choose another folder"
                )
        return None
    if run.manifest.kind != kind:
        raise InputError(f"{run.folder} holds a {run.manifest.kind} study; choose another folder")
    return run.manifest


def plan_run(
    study_path: str | PathLike[str],
    out: str | PathLike[str],
    shard_seconds: float,
    before_change: Callable[[Run], None] | None = None,
) -> Run:
    """Validate a study and write its manifest. An unchanged plan is left as it is.

    `before_change` is called, and may refuse, before an existing manifest is replaced.
    """
    if not 0 < shard_seconds < float("inf"):
        raise InputError(f"a shard must last more than 0 seconds, not {shard_seconds}")
    study_path = Path(study_path)
    study = load_study(study_path)
    run = Run(out)
    previous = _previous(run, study.kind)
    pinned = previous.models if previous else {}
    specs = [*study.models, *getattr(study, "other_models", [])]
    models = {spec.label: describe(spec, pinned.get(spec.label)) for spec in specs}
    kind = pipeline(study.kind)
    inputs = kind.prepare(study, models)
    for warning in inputs.warnings:
        log.warning(warning)
    settings = study.model_dump(mode="json")
    fingerprint = digest([settings, inputs.data, [model.identity for model in models.values()]])
    same = previous is not None and previous.fingerprint == fingerprint
    if previous is None or not same or previous.shard_seconds != shard_seconds:
        if previous and before_change:
            before_change(run)
        for key, value in settings.items():
            if previous and previous.study.get(key) != value:
                log.info(f"{key} changed: {previous.study.get(key)} -> {value}")
        stages = kind.stages(study, models, inputs, _finished(run, previous), shard_seconds)
        if (count := sum(len(stage.shards) for stage in stages)) > MAX_SHARDS:
            raise InputError(
                f"{study_path}: {count:,} shards, and a run holds {MAX_SHARDS:,} at most; "
                "make the shards longer or the grid smaller"
            )
    else:
        stages = previous.stages
    for part in inputs.parts:
        run.store_input(part)
    manifest = Manifest(
        kind=study.kind,
        fingerprint=fingerprint,
        study_path=str(study_path.resolve()),
        study=settings,
        input_hashes={str(path): _sha256(path) for path in [study_path.resolve(), *inputs.files]},
        models=models,
        data=run.store_input(inputs.data),
        shard_seconds=shard_seconds,
        stages=stages,
        packages=package_versions(),
    )
    if manifest != previous:
        run.save(manifest)
    return run
