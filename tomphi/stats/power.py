"""The power of the permutation test, where an effect shifts noise that is about normal.

Effects are in units of that noise: the standard deviation of the effect over shuffles.
"""

from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from tomphi.stats.limits import ALPHA, LEAST_PERMUTATIONS

WANTED = 0.8
_TRIALS = 4000
_MOST_SHUFFLES = 399  # more change the power by under a point


@cache
def _shuffles(permutations: int) -> np.ndarray:
    """Null effects, a row a trial. The legacy stream never changes."""
    return np.random.RandomState(0).normal(size=(_TRIALS, min(permutations, _MOST_SHUFFLES)))


@cache
def _critical(permutations: int) -> tuple[np.ndarray, np.ndarray]:
    """In each trial, the values below and above which an observed effect has p ≤ 0.05.

    All effects are centred on a mean that includes the observed one, x. So x is further out than
    a shuffle s once it is beyond both s and its mirror image.
    """
    null = _shuffles(permutations)
    count = null.shape[1]
    mirrored = (2 * null.sum(axis=1, keepdims=True) - (count + 1) * null) / (count - 1)
    rank = int(ALPHA * (count + 1) + 1e-9)
    low, high = np.sort(np.minimum(null, mirrored)), np.sort(np.maximum(null, mirrored))
    return low[:, rank - 1], high[:, -rank]


def power(effect: float, permutations: int) -> float:
    """The chance of p ≤ 0.05 for one case."""
    if permutations < LEAST_PERMUTATIONS:
        return 0.0
    low, high = _critical(permutations)
    return float((ndtr(low - effect) + ndtr(effect - high)).mean())


@cache
def least_effect(permutations: int, wanted: float = WANTED) -> float:
    if permutations < LEAST_PERMUTATIONS:
        return np.nan
    return float(brentq(lambda effect: power(effect, permutations) - wanted, 0, 50))


@cache
def least_effect_beyond(z: float, permutations: int) -> float:
    """The effect whose standardized value passes `z` with the wanted power."""
    if permutations < LEAST_PERMUTATIONS or z**2 >= permutations - 1e-6:
        return np.nan  # one value among N + 1 is never further out than √N
    # The same threshold against the shuffles alone, whose spread is itself an estimate.
    count, null = permutations, _shuffles(permutations)
    gap = z * np.sqrt((count + 1) / (count - z**2)) * null.std(axis=1)
    edges = null.mean(axis=1) + gap
    most = float(edges.max() + ndtri(WANTED)) + 1
    return float(brentq(lambda effect: ndtr(effect - edges).mean() - WANTED, -1, most))


def detectable(net: np.ndarray, standardized: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least effect that each case would find four times in five, alone and family-wise.

    Both arrays are (cases, 1 + permutations), the observed scores first.
    """
    total = net.shape[1] - 1
    if total < LEAST_PERMUTATIONS:
        return np.full(len(net), np.nan), np.full(len(net), np.nan)
    counts = (~np.isnan(net[:, 1:])).sum(axis=1) * ~np.isnan(net[:, 0])
    tested = counts >= LEAST_PERMUTATIONS
    noise = np.full(len(net), np.nan)
    noise[tested] = np.nanstd(net[tested, 1:], axis=1, ddof=1)
    noise[noise == 0] = np.nan
    alone = noise * [least_effect(count) for count in counts.tolist()]
    largest = np.sort(np.nan_to_num(np.abs(standardized[:, 1:])).max(axis=0))
    beyond = least_effect_beyond(float(largest[-int(ALPHA * (total + 1) + 1e-9)]), total)
    return alone, np.maximum(alone, noise * beyond)
