"""Simulated (not human) trials of Experiment 1's design, with known effects."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

FORMATS = list(product(["narrative", "dialogue"], repeat=2))
ITEMS = list(product("1234", ["mental", "control"], range(1, 8)))


def simulate(
    seed,
    people=60,
    base=1.6,
    level=-0.2,
    tf=0.0,
    position=0.0,
    mental_level=0.0,
    slope_sd=0.15,
    mirrored=False,
):
    """Log-odds of a right answer: `base` at level 4, plus each effect times its predictor.

    `mirrored` items cancel out at each type and level, so they add no chance trend to an effect.
    """
    rng = np.random.default_rng(seed)
    ease = dict(zip(ITEMS, rng.normal(0, 0.4, len(ITEMS)), strict=True))
    if mirrored:
        ease = {item: ease["1", *item[1:]] * (-1) ** int(item[0]) for item in ITEMS}
    rows = []
    for person in range(people):
        skill = rng.normal(0, 0.6)
        slope = slope_sd * (0.5 * skill / 0.6 + 0.87 * rng.normal())
        for block, form in enumerate(rng.permutation(4)):
            for index, drawn in enumerate(rng.permutation(14) + 14 * block):
                story, kind, depth = ITEMS[drawn]
                eta = base + skill + ease[ITEMS[drawn]] + tf * (person % 2)
                eta += (level + slope + mental_level * (kind == "mental")) * (depth - 4)
                eta += position * (index - 6.5)
                rows.append(
                    {
                        "participant_id": f"simulated-{person}",
                        "response_type": "TF" if person % 2 else "2AFC",
                        "story_id": story,
                        "story_format": FORMATS[form][0],
                        "question_format": FORMATS[form][1],
                        "question_type": kind,
                        "question_level": depth,
                        "block_trial_index": index + 1,
                        "accuracy": int(rng.random() < expit(eta)),
                    }
                )
    return pd.DataFrame(rows)
