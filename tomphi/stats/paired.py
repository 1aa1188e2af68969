"""Tests between models, with the stimulus as the unit: every model reads the same ones."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from tomphi.stats.criteria import holm

LEAST_STIMULI = 3


@dataclass(frozen=True)
class Paired:
    difference: float
    low: float  # a 95% t interval
    high: float
    p: float  # two-sided
    stimuli: int


def trend(values: np.ndarray, places: np.ndarray) -> Paired:
    """Student's t on each stimulus's slope. `values` is (models, stimuli), at these `places`.

    For two models at 0 and 1, that is the paired t test. A stimulus counts if all have a value.
    """
    whole, steps = values[:, ~np.isnan(values).any(axis=0)], places - places.mean()
    slopes, count = steps @ (whole - whole[:1]) / (steps**2).sum(), whole.shape[1]
    mean = float(slopes.mean()) if count else np.nan
    if count < LEAST_STIMULI:
        return Paired(mean, np.nan, np.nan, np.nan, count)
    error = slopes.std(ddof=1) / np.sqrt(count)
    if error <= 1e-12 * np.abs(whole).max():  # no spread to judge by
        return Paired(mean, np.nan, np.nan, np.nan, count)
    margin, p = stdtrit(count - 1, 0.975) * error, 2 * stdtr(count - 1, -abs(mean) / error)
    return Paired(mean, mean - margin, mean + margin, float(p), count)


def corrected(p: np.ndarray) -> np.ndarray:
    """Holm's correction over those that were tested."""
    found, tested = np.full(len(p), np.nan), ~np.isnan(p)
    found[tested] = holm(p[tested].tolist()) if tested.any() else []
    return found
