"""The mindreading study as a pipeline of the one runner."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tomphi.models.catalog import ModelInfo
from tomphi.runs.manifest import Run, Shard, Stage
from tomphi.runs.packing import arrange
from tomphi.runs.pipeline import Inputs, Resources
from tomphi.studies.mindreading import completing, scoring
from tomphi.studies.mindreading.materials import Materials, load_materials, study_files
from tomphi.studies.mindreading.settings import MindreadingStudy

if TYPE_CHECKING:
    import h5py

STAGES = [scoring.STAGE, completing.COMPLETE, completing.COMPARE]


def _texts(
    study: MindreadingStudy, materials: Materials
) -> tuple[list[scoring.Passage], list[completing.Probe]]:
    battery, check = materials.battery, study.contamination
    if not (study.models and battery):
        return [], []
    return (
        list(scoring.passages(battery, study.premise, study.separator)),
        list(completing.probes(battery, check.guide, check.words)) if check else [],
    )


def _tasks(
    study: MindreadingStudy, models: dict[str, ModelInfo], materials: Materials
) -> Iterator[tuple[str, dict[str, Any]]]:
    passages, probes = _texts(study, materials)
    for model in (models[spec.label] for spec in study.models):
        yield from ((scoring.STAGE, task) for task in scoring.tasks(model, passages))
        if study.contamination:
            yield from completing.tasks(model, models[study.contamination.similarity.label], probes)


def prepare(study: MindreadingStudy, models: dict[str, ModelInfo]) -> Inputs:
    materials = load_materials(study)
    list(_tasks(study, models, materials))  # refuses text past a model's context
    passages, probes = _texts(study, materials)
    parts = (*(one.texts for one in passages), *(one.texts for one in probes))
    return Inputs(study_files(study), materials.to_json(), materials.warnings(), parts)


def stages(
    study: MindreadingStudy,
    models: dict[str, ModelInfo],
    inputs: Inputs,
    finished: dict[str, list[Shard]],
    shard_seconds: float,
) -> list[Stage]:
    work: dict[str, list[dict[str, Any]]] = {name: [] for name in STAGES}
    for name, task in _tasks(study, models, Materials.from_json(inputs.data)):
        work[name].append(task)
    return [
        arrange(name, True, tasks, finished.get(name, []), shard_seconds)
        for name, tasks in work.items()
        if tasks or finished.get(name)
    ]


def compute(run: Run, stage: str, shard: Shard, out: "h5py.File", resources: Resources) -> None:
    if stage == scoring.STAGE:
        scoring.compute(run, shard, out, resources)
    elif stage == completing.COMPLETE:
        completing.complete(run, shard, out, resources)
    else:
        completing.compare(run, shard, out)


def aggregate(run: Run, missing: dict[str, list[int]]) -> list[str]:
    from tomphi.studies.mindreading.findings import findings
    from tomphi.studies.mindreading.results import merge

    return findings(merge(run, missing))


def report(run: Run) -> Path:
    from tomphi.studies.mindreading.report import write_report
    from tomphi.studies.mindreading.results import load_results

    return write_report(load_results(run), run.folder)
