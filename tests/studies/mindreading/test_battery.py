"""The battery that ships gives nothing away in its options."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from tomphi.resources import resource

LINK = re.compile(
    r"\b(doesn't \w+|knows|realizes|(?:un)?aware"
    r"|above|below|before|after|north|south|newer|older)\b"
)


def repeats(option):
    return sum(a == b for a, b in pairwise(LINK.findall(option)))


@pytest.mark.parametrize("cue", [len, repeats])
@pytest.mark.parametrize("kind", ["mental", "control"])
def test_choosing_by_a_surface_cue_scores_at_chance(kind, cue):
    questions = pd.read_csv(resource("manifests/mindreading/questions.csv"))
    own = questions[questions["question_type"] == kind]
    prefers_a = np.sign(own["option_a"].map(cue) - own["option_b"].map(cue))
    accuracy = 0.5 + (prefers_a * np.where(own["correct_option"] == "a", 1, -1)).mean() / 2
    assert accuracy == pytest.approx(0.5, abs=0.04)


def test_no_word_is_the_right_one_much_more_often_than_its_opposite():
    questions = pd.read_csv(resource("manifests/mindreading/questions.csv"))
    lead = Counter()
    for row in questions[questions["question_format"] == "narrative"].itertuples():
        right, wrong = [row.option_a, row.option_b][:: 1 if row.correct_option == "a" else -1]
        lead.update(LINK.findall(right))
        lead.subtract(LINK.findall(wrong))
    assert len(lead) == 14
    assert max(map(abs, lead.values())) <= 1
