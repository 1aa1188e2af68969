"""A benchmark's answer, with its parts, on simulated answers to a false-belief task."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.studies.mindreading.analysis import analyse
from tomphi.studies.mindreading.answer import answer
from tomphi.studies.mindreading.columns import CONDITION
from tomphi.studies.mindreading.materials import Materials
from tomphi.studies.mindreading.scores import in_order
from tomphi.studies.mindreading.tables import Tables
from tools.calibration.trial import rate

STORIES, FACTORS = 12, ["cue", "first", "recent"]  # as in Trott et al. (2023)
# Accuracy under a false and a true belief, and how far each story leans to one of its places.
MODELS = [(0.5, 0.5, 0.0), (0.5, 0.5, 0.4), (0.85, 0.1, 0.0), (0.7, 0.3, 0.0), (0.65, 0.65, 0.0)]


def _items() -> pd.DataFrame:
    cells = product(range(STORIES), ["false", "true"], *[["x", "y"]] * len(FACTORS))
    items = pd.DataFrame(cells, columns=["group", "story_format", *FACTORS])
    return items.assign(
        story_id=items.index.astype(str),
        question_format="blank",
        question_type="mental",
        question_level=1,
        correct_option=np.where(items["story_format"] == "false", "a", "b"),
    )


def _draw(
    random: np.random.Generator, items: pd.DataFrame, model: tuple[float, float, float]
) -> tuple[bool, bool]:
    """Whether the answer finds a difference, and whether any split is called uneven."""
    false, true, lean = model
    leaning = random.choice([-lean, lean], STORIES)[items["group"]]
    of_a = np.where(items["correct_option"] == "a", false, 1 - true) + leaning
    chosen = np.where(random.random(len(items)) < of_a, "a", "b")
    answers = items.assign(model="m", chosen=chosen, correct=chosen == items["correct_option"])
    scores = in_order(answers.assign(tie=False))
    scores = scores.assign(group=items["group"], options=2, options_in_story=2)
    frames = analyse(scores, None, items[[*CONDITION, *FACTORS]])
    tables = Tables(frames, Materials(None, None, None), folder=Path(), provenance={})
    return bool(answer(tables).found), bool(frames["splits"]["uneven"].any())


def rates(draws: int) -> Iterator[str]:
    yield "| false belief | true belief | each story's lean | found | uneven |"
    items = _items()
    for model in MODELS:
        random = np.random.default_rng(0)
        found, uneven = zip(*(_draw(random, items, model) for _ in range(draws)), strict=True)
        yield f"| {' | '.join(map(str, model))} | {rate(found)} | {rate(uneven)} |"
