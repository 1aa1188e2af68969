"""The mindreading study as a pipeline of the one runner."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from tomphi.mindreading.materials import Materials, load_materials, study_files
from tomphi.models.catalog import ModelInfo
from tomphi.runs.manifest import Run, Shard, Stage
from tomphi.runs.mindreading import scoring
from tomphi.runs.packing import arrange
from tomphi.runs.pipeline import Inputs, Resources
from tomphi.study.mindreading import MindreadingStudy

if TYPE_CHECKING:
    import h5py


def _passages(study: MindreadingStudy, materials: Materials) -> list[scoring.Passage]:
    if not (study.models and materials.battery):
        return []
    return list(scoring.passages(materials.battery, study.premise, study.separator))


def prepare(study: MindreadingStudy, models: dict[str, ModelInfo]) -> Inputs:
    materials = load_materials(study)
    passages = _passages(study, materials)
    for spec in study.models:
        scoring.token_counts(models[spec.label], passages)
    parts = tuple(passage.texts for passage in passages)
    return Inputs(study_files(study), materials.to_json(), materials.warnings(), parts)


def stages(
    study: MindreadingStudy,
    models: dict[str, ModelInfo],
    inputs: Inputs,
    finished: dict[str, list[Shard]],
    shard_seconds: float,
) -> list[Stage]:
    passages = _passages(study, Materials.from_json(inputs.data))
    work: dict[str, list[dict[str, Any]]] = {scoring.STAGE: []}
    for model in (models[spec.label] for spec in study.models):
        work[scoring.STAGE] += scoring.tasks(model, passages)
    return [
        arrange(name, True, tasks, finished.get(name, []), shard_seconds)
        for name, tasks in work.items()
        if tasks or finished.get(name)
    ]


def compute(run: Run, stage: str, shard: Shard, out: "h5py.File", resources: Resources) -> None:
    scoring.compute(run, shard, out, resources)


def aggregate(run: Run, missing: dict[str, list[int]]) -> list[str]:
    from tomphi.tables import write_csv

    materials = Materials.from_json(run.input(run.manifest.data))
    scores = scoring.merge(run, materials.battery, missing.get(scoring.STAGE, []))
    write_csv(scores, run.folder / "scores.csv")
    return [f"{model}: {rows.correct.mean():.0%}" for model, rows in scores.groupby("model")]


def report(run: Run) -> Path:
    return run.folder / "report.html"
