"""From a battery to a Φ study, and back to Φ and accuracy by depth. Neither paper has this."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.iit.limits import TAGS
from tomphi.settings.models import ModelSpec
from tomphi.studies.bridge.writing import transitions, write_study
from tomphi.studies.mindreading.columns import TYPES
from tomphi.studies.mindreading.folders import START_MODEL
from tomphi.studies.mindreading.items.battery import Battery

TASK = re.compile(rf"^(?P<question_type>{'|'.join(TYPES)}) level (?P<question_level>\d+)$")
SETTING = ["model", "layer", "span", "attention", "control"]
DEPTH = ["question_type", "question_level"]
MEASURES = [*(name + tag for name in ("phi", "excess") for tag in TAGS.values()), "tokens"]
MIN_TRANSITIONS = 10
SETTINGS = f"""\
# A mindreading battery as a Φ study. A task is a question type and level, a stimulus is a story
# in one format, and its responses are the options: 1 if consistent with the story, 0 if not.
layers = ["two-thirds"]
versions = ["4.0"]
# A cell holds one option in each question format, so series are far shorter than Li's (2025),
# and there is too little to shuffle. `tomphi depth` describes Φ, and tests nothing.
min_tokens = {MIN_TRANSITIONS}
permutations = 0
baselines = []
# Deeper options are longer, and Φ depends on length. Surrogates allow for that.
surrogates = 10
"""


def phi_tables(battery: Battery) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The stimuli and the responses of the Φ study."""
    rows = battery.conditions()
    rows = rows.assign(
        task=rows["question_type"] + " level " + rows["question_level"].astype(str),
        stimulus=rows["story_id"] + " " + rows["story_format"],
        text=rows["story_text"],
    )
    sides = [
        rows.assign(response=rows[f"option_{side}"], score=(rows["correct_option"] == side) * 1)
        for side in battery.letters
    ]
    order = [*DEPTH, "stimulus", "score", "question_format"]
    responses = pd.concat(sides).query("response != ''").sort_values(order)
    responses = responses.assign(source="battery option")
    return (
        responses[["task", "stimulus", "text"]].drop_duplicates(),
        responses[["task", "stimulus", "response", "score", "source"]],
    )


def write_phi_study(battery: Battery, models: list[ModelSpec], folder: Path) -> Path:
    stimuli, responses = phi_tables(battery)
    if transitions(responses).max() < MIN_TRANSITIONS:
        raise InputError(
            f"the options are too short for Φ: no story's right and wrong ones each run to over "
            f"{MIN_TRANSITIONS} words. To compare the passages that a model gets right and wrong, "
            "run the study, and then `tomphi bridge RUN --passages`"
        )
    models = models or [ModelSpec.model_validate(START_MODEL)]
    return write_study(folder, SETTINGS, stimuli, responses, models)


def refuse_other_battery(stimuli: dict[tuple[str, str], str], battery: Battery) -> None:
    """Refuse a Φ study, given by its texts, that was not made from this battery."""
    own = phi_tables(battery)[0].set_index(["task", "stimulus"])["text"].to_dict()
    for (task, stimulus), text in stimuli.items():
        if own.get((task, stimulus), "").split() != text.split():
            raise InputError(
                f"the Φ run's stimulus {stimulus!r} of task {task!r} is not in the mindreading "
                "run's battery; make the Φ study with `tomphi bridge` from the same items"
            )


def by_depth(
    samples: pd.DataFrame, scores: pd.DataFrame, over_layers: bool = False
) -> pd.DataFrame:
    """Mean Φ for each setting, type, level and score, beside the model's accuracy.

    Seeds are averaged first, so a standard error is over stimuli.
    """
    setting = [name for name in SETTING if not (over_layers and name == "layer")]
    measures = [name for name in MEASURES if name in samples and samples[name].notna().any()]
    rows = samples.astype(dict.fromkeys(["model", "span", "attention", "control", "task"], str))
    rows = rows.join(rows["task"].str.extract(TASK).astype({"question_level": int}))
    rows["consistent"] = rows["score"] == 1
    rows[measures] = rows[measures].astype(float).where(rows["valid"], np.nan)
    cell = [*setting, *DEPTH, "consistent"]
    table = rows.groupby(cell)["valid"].agg(samples="size", valid="sum")
    stimuli = rows.groupby([*cell, "stimulus"], observed=True)[measures].mean().groupby(cell)
    table = table.join(stimuli.mean()).join(stimuli.sem().add_suffix("_se")).reset_index()
    accuracy = scores.groupby(["model", *DEPTH], as_index=False).agg(accuracy=("correct", "mean"))
    return table.merge(accuracy, how="left")
