"""The battery that ships gives nothing away in its options."""

import re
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
