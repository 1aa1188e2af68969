"""Which version of each stage a run is planned for, and whether a correction has outdated it."""

import logging
from functools import cache
from typing import Any

from tomphi.errors import RunError
from tomphi.models.catalog import ModelInfo
from tomphi.runs.kinds import study_of
from tomphi.runs.manifest import Manifest, Run, Versions
from tomphi.runs.protocol import Change, Study

log = logging.getLogger("tomphi")


@cache
def _warn_of_doubt(label: str, what: str) -> None:
    log.warning(
        f"Warning: this run is older than a correction ({what}). The files of {label} are not "
        "here, so tomphi cannot tell whether that concerns it, and keeps its shards until they are"
    )


def _concerns(change: Change, model: ModelInfo) -> bool | None:
    if (affected := change.affects(model)) is None:
        _warn_of_doubt(model.label, change.what)
    return affected


def current(study: Study[Any, Any], models: list[ModelInfo], run: Run | None) -> Versions:
    """This code's versions. What a plan has settled for a model is not judged again.

    A stage stays at the version before a change that cannot be judged here, which leaves it open.
    `run` is None where nothing was planned before.
    """
    previous = run.manifest if run else None
    settled = previous.versions if previous else Versions()
    known = {tuple(m.identity): label for label, m in previous.models.items()} if previous else {}
    code = {stage.name: stage.version for stage in study.stages}
    by_stage: dict[str, dict[str, int]] = {}
    for stage in study.stages:
        for model in models:
            label = known.get(tuple(model.identity))
            since = settled.of(stage.name) if label else 1
            last = settled.of(stage.name, label) if label else 1
            for change in (one for one in stage.changes if one.version > max(since, last)):
                if run and label and change.spares(run):
                    continue
                if concerns := _concerns(change, model):
                    last = change.version
                elif concerns is None:
                    code[stage.name] = min(code[stage.name], change.version - 1)
            if last > 1:
                by_stage.setdefault(stage.name, {})[model.label] = last
    return Versions(code, by_stage)


def corrections(run: Run) -> list[str]:
    """The changes that a run's plan is older than, and that concern it."""
    found, manifest = [], run.manifest
    for stage in manifest.stages:
        since = manifest.versions.of(stage.name)
        for change in study_of(manifest.kind).stage(stage.name).changes:
            if change.version > since and stage.shards and not change.spares(run):
                labels = {task.get("model") for shard in stage.shards for task in shard.tasks}
                models = [model for label, model in manifest.models.items() if label in labels]
                older = (
                    m for m in models if manifest.versions.of(stage.name, m.label) < change.version
                )
                wrong = [model.label for model in older if _concerns(change, model)]
                if wrong or not models:
                    whose = f" for {', '.join(wrong)}" if wrong else ""
                    found.append(f"the {stage.name} stage was corrected{whose}: {change.what}")
    return found


def outdated(run: Run) -> list[str]:
    """A sentence for each correction that this run's shards lack."""
    again = "`tomphi run` or `tomphi plan` on the run's folder redoes that work"
    return [f"OUTDATED: {one}. {again}." for one in corrections(run)]


def refuse_later(manifest: Manifest) -> None:
    """An older tomphi, in an image say, would store uncorrected values under the new keys."""
    for code in study_of(manifest.kind).stages:
        by_model = manifest.versions.models.get(code.name, {}).values()
        if (planned := max([manifest.versions.of(code.name), *by_model])) > code.version:
            raise RunError(
                f"the run was planned for version {planned} of the {code.name} stage, and this "
                f"tomphi has version {code.version}; upgrade it, and build the images again"
            )


def require_current(run: Run) -> None:
    refuse_later(run.manifest)
    if notices := outdated(run):
        raise RunError("\n".join(notices))
