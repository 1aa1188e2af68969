"""A benchmark's passages as a Φ study, scored by whether a model got them right.

A model is often right in one condition and wrong in another, so a stimulus never mixes conditions,
orders or formats. It is one story's variants where there are enough of those. Otherwise it pools
stories, with one passage of each: the shuffles take a stimulus's responses as independent.
"""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from tomphi.errors import InputError
from tomphi.network.limits import TRANSITIONS_A_STATE
from tomphi.runs.finish import load_results
from tomphi.runs.manifest import Run
from tomphi.settings.models import ModelSpec
from tomphi.studies.bridge.writing import transitions, write_study
from tomphi.studies.mindreading.columns import CONDITION, PAIR
from tomphi.studies.mindreading.items.prompts import asked
from tomphi.studies.mindreading.labels import EMPTY, is_condition
from tomphi.studies.mindreading.materials import Materials
from tomphi.studies.mindreading.settings import MindreadingStudy
from tomphi.tables.text import listing, quantity

TASK = "passages"
MIN_TRANSITIONS = TRANSITIONS_A_STATE * 2**4  # the ensemble's floor, with its four nodes
MIN_STIMULI = 5  # of single stories; with fewer, stories are pooled
SETTINGS = """\
# A benchmark's passages as a Φ study. A response is a passage as the model read it, and its score
# is whether the model got it right. A stimulus is a set of passages of one condition.
about = "The responses are a benchmark's passages, scored by whether the model got them right."
levels = ["wrong", "right"]
# The series is the model's own states on a passage, up to the end, where it answers.
prompt = "{response}"
window = "last 100"
"""


def passages_of(
    study: MindreadingStudy, materials: Materials, scores: pd.DataFrame, uneven: Collection[str]
) -> pd.DataFrame:
    """Each passage that has one question: its `response`, `score`, `story` and `kind`.

    A kind has one format, level and `condition`, and one value of each `uneven` column.
    """
    assert materials.battery
    rows = pd.DataFrame(
        {name: one.condition[name] for name in CONDITION}
        | {"response": one.context, "story": one.condition.get("group", one.condition["story_id"])}
        for one in asked(study, materials.battery)
    ).drop_duplicates("response", keep=False)
    if rows.empty:
        raise InputError(
            "each passage is asked several questions, so none is simply right or wrong; "
            "leave out --passages, and name the study file"
        )
    rows = rows.merge(scores[[*CONDITION, "correct"]])
    kinds = [
        rows["story_format"],
        rows["question_type"] + " level " + rows["question_level"].astype(str),
    ]
    if materials.labels is not None:
        labels = rows[CONDITION].merge(materials.labels, how="left")
        further = labels.columns.drop(CONDITION)
        kinds += [labels[name] for name in further if is_condition(name) or name in uneven]
        if PAIR in labels and not materials.battery.carried:
            rows["story"] = labels[PAIR].where(labels[PAIR] != EMPTY, "id " + rows["story"])
    return rows.assign(
        task=TASK,
        kind=[", ".join(dict.fromkeys(names)) for names in zip(*kinds, strict=True)],
        score=rows["correct"].map({True: "right", False: "wrong"}),
        source="benchmark passage",
    )


def _long_enough(responses: pd.DataFrame) -> pd.DataFrame:
    counts = transitions(responses).droplevel("task")
    return responses[responses["stimulus"].map(counts) >= MIN_TRANSITIONS]


def in_stimuli(passages: pd.DataFrame) -> pd.DataFrame:
    """The passages of those stimuli that have enough of both scores."""
    stories = "story " + passages["story"].astype(str) + ", " + passages["kind"]
    by_story = _long_enough(passages.assign(stimulus=stories))
    if by_story["stimulus"].nunique() >= MIN_STIMULI:
        return by_story
    pooled = passages.drop_duplicates(["kind", "story"])
    pooled = _long_enough(pooled.assign(stimulus=pooled["kind"]))
    return pooled if len(pooled) > len(by_story) else by_story


def _model(run: Run, study: MindreadingStudy, label: str | None) -> ModelSpec:
    models = {spec.label: spec for spec in study.models}
    if not models:
        raise InputError(
            f"{run.folder} scored no model itself. Φ needs the states of the model that answered, "
            "so name it under `models`, and run the study again"
        )
    if label is None and len(models) == 1:
        return study.models[0]
    if label not in models:
        raise InputError(f"name one model of {run.folder} with --model: {listing(models)}")
    return models[label]


def write_passages(folder: Path, label: str | None, out: Path) -> str:
    """Write the Φ study of a finished mindreading run's passages, and say what it holds."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; --passages takes the folder of a finished run")
    run = Run.existing(folder)
    if run.manifest.kind != "mindreading":
        raise InputError(f"{folder} holds a {run.manifest.kind} study, and not a mindreading one")
    results = load_results(run)
    model = _model(run, results.study, label)
    if results.missing:
        raise InputError(f"{folder} holds a partial result; finish the run first")
    scores = results.scores[results.scores["model"] == model.label]
    splits = results.tables.get("splits", pd.DataFrame(columns=["respondent", "column", "uneven"]))
    uneven = splits.loc[(splits["respondent"] == model.label) & splits["uneven"], "column"]
    passages = passages_of(results.study, results.materials, scores, set(uneven))
    responses = in_stimuli(passages).sort_values(["stimulus", "score"], kind="stable")
    if responses.empty:
        raise InputError(
            f"{model.label} gets {passages['correct'].sum():,} of {len(passages):,} passages "
            "right, and in no condition do both its right and its wrong ones run to over "
            f"{MIN_TRANSITIONS} words. Φ would compare nothing; try more passages, or another model"
        )
    texts = responses[["task", "stimulus"]].drop_duplicates()  # the prompt has no story
    table = responses[["task", "stimulus", "response", "score", "source", "story_id"]]
    study = write_study(out, SETTINGS, texts.assign(text=texts["stimulus"]), table, [model])
    return (
        f"{len(responses):,} of {len(passages):,} passages, {responses['correct'].sum():,} of them "
        f"right, form {quantity(len(texts), 'stimulus', 'stimuli')}. In the median one, each score "
        f"has {transitions(responses).median():,.0f} transitions or more.\nΦ study: {study}"
    )
