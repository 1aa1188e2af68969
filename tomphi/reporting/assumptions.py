"""IIT's two assumptions, and whether a study's networks meet them."""

from dataclasses import dataclass

import pandas as pd
from scipy.stats import binom

from tomphi.stats.limits import ALPHA

MEANINGS = {
    "markov": ("The Markov property", "The next state depends on the present one alone."),
    "independence": (
        "Conditional independence",
        "Given the present state, the nodes change independently.",
    ),
}


@dataclass(frozen=True)
class Assumption:
    name: str
    meaning: str
    rejected: float  # the share of the networks that could be tested
    fails: bool


def fails(rejected: pd.Series) -> bool:
    """Whether more samples reject it than tests at 0.05 would by chance."""
    known = rejected.dropna()
    return bool(known.sum() > binom.isf(ALPHA, len(known), ALPHA))


def rejections(samples: pd.DataFrame, key: str) -> pd.Series:
    """For each sample, the share of its networks that reject an assumption; NaN if untested."""
    if f"{key}_rejected" in samples:
        return samples[f"{key}_rejected"]
    p = samples.get(f"{key}_p", pd.Series(dtype=float))
    return (p <= ALPHA).astype(float).where(p.notna())


def tested(samples: pd.DataFrame, searched: bool = False) -> list[Assumption]:
    """Networks that were `searched` for pass the Markov test by construction, so it is left out."""
    keys = ["independence"] if searched else list(MEANINGS)
    return [
        Assumption(*MEANINGS[key], rejected.mean(), fails(rejected))
        for key in keys
        if (rejected := rejections(samples, key)).notna().any()
    ]
