"""What `tomphi check` says of a mindreading study."""

from typing import Any

import numpy as np

from tomphi.studies.mindreading.attempts import dropout
from tomphi.studies.mindreading.items.battery import Battery
from tomphi.studies.mindreading.materials import load_materials
from tomphi.studies.mindreading.settings import MindreadingStudy
from tomphi.studies.mindreading.trials import exclusions, retained


def _battery(battery: Battery) -> dict[str, Any]:
    questions = battery.questions
    lengths = questions[battery.options].map(len).to_numpy()
    right = questions["correct_option"].to_numpy()[:, None] == battery.letters
    surplus = lengths[right] - np.mean(lengths, axis=1, where=~right & (lengths > 0))
    return {
        "stories": int(battery.stories["story_id"].nunique()),
        "story_formats": sorted(set(battery.stories["story_format"])),
        "questions": len(questions),
        "levels": sorted(set(questions["question_level"].tolist())),
        "conditions": len(battery.conditions()),
        "key": dict(zip(battery.letters, right.sum(axis=0).tolist(), strict=True)),
        "right_option": {"longer": int((surplus > 0).sum()), "shorter": int((surplus < 0).sum())},
        "sources": battery.sources,
    }


def summary(study: MindreadingStudy) -> dict[str, Any]:
    """Read and validate the study's files, with no model."""
    materials = load_materials(study)
    found: dict[str, Any] = {"kind": "mindreading", "models": [one.label for one in study.models]}
    if materials.battery:
        found["battery"] = _battery(materials.battery)
    if materials.imported is not None:
        found["imported"] = {
            model: {"scores": len(rows), "correct": int(rows["correct"].sum())}
            for model, rows in materials.imported.groupby("model", sort=False)
        }
    if materials.trials is not None:
        people = exclusions(materials.trials)
        kept, trials = people[~people["excluded"]], retained(materials.trials)
        found["people"] = {
            "participants": len(people),
            "excluded": people["reason"][people["excluded"]].value_counts().to_dict(),
            "kept": kept["response_type"].value_counts().to_dict(),
            "trials": len(trials),
            "correct": int(trials["accuracy"].sum()),
        }
    if materials.starts is not None:
        finished = found.get("people", {}).get("participants", 0)
        found["dropout"] = dropout(materials.starts, finished)
    return {**found, "warnings": materials.warnings()}


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"


def describe(found: dict[str, Any]) -> str:
    lines = []
    if battery := found.get("battery"):
        lines += [
            f"{battery['stories']} stories ({', '.join(battery['story_formats'])}) and "
            f"{battery['questions']} questions at levels {battery['levels'][0]} to "
            f"{battery['levels'][-1]}: {battery['conditions']} scores a model",
            f"Key: {_counts(battery['key'])}. Right option: {_counts(battery['right_option'])}",
            f"Source of the items: {', '.join(battery['sources']) or 'not stated'}",
        ]
    if found["models"]:
        lines.append(f"Models: {', '.join(found['models'])}")
    for model, counts in found.get("imported", {}).items():
        lines.append(f"Imported for {model}: {_counts(counts)}")
    if "dropout" in found:
        lines.append(found["dropout"])
    if people := found.get("people"):
        lines.append(
            f"{people['participants']} participants. Excluded: {_counts(people['excluded'])}. "
            f"Kept: {_counts(people['kept'])}, with {people['trials']} trials"
        )
    return "\n".join([*lines, *(f"warning: {warning}" for warning in found["warnings"])])
