"""The files of a Φ study, and whether its responses are long enough for one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi import atomic
from tomphi.settings.models import ModelSpec
from tomphi.studies.mindreading.folders import refuse_existing
from tomphi.studies.phi.corpus.text import count_words
from tomphi.tables.write import mark_guards, write_csv

FILES = """\
responses = "responses.csv"
stimuli = "stimuli.csv"
sources = "all"
min_words = 1
"""


def _matched(responses: pd.DataFrame) -> int:
    steps = responses["response"].map(count_words) - 1
    cells = [np.sort(own)[::-1] for _, own in steps.groupby(responses["score"])]
    return int(sum(map(min, zip(*cells, strict=False)))) if len(cells) > 1 else 0


def transitions(responses: pd.DataFrame) -> pd.Series:
    """For each task and stimulus, how many the ensemble counts in each score, at the least.

    It takes equally many from each score at each position, and a word is one token or more.
    """
    return responses.groupby(["task", "stimulus"])[["response", "score"]].apply(_matched)


def _model_line(spec: ModelSpec) -> str:
    fields = spec.model_dump(exclude_defaults=True)
    if spec.label == spec.name:
        del fields["label"]
    spelt = {key: json.dumps(value, ensure_ascii=False) for key, value in fields.items()}
    table = "{ " + ", ".join(f"{key} = {value}" for key, value in spelt.items()) + " }"
    return f"    {spelt['name'] if len(spelt) == 1 else table},\n"


def write_study(
    folder: Path,
    settings: str,
    stimuli: pd.DataFrame,
    responses: pd.DataFrame,
    models: list[ModelSpec],
) -> Path:
    """`settings` are the first lines of the study file."""
    refuse_existing(folder, ["stimuli.csv", "responses.csv", "study.toml"])
    write_csv(mark_guards(stimuli), folder / "stimuli.csv")
    write_csv(mark_guards(responses), folder / "responses.csv")
    lines = "".join(map(_model_line, models))
    atomic.write_text(folder / "study.toml", f"{settings}\n{FILES}models = [\n{lines}]\n")
    return folder / "study.toml"
