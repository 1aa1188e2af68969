"""The power of the permutation test, where an effect shifts the noise that shuffles show.

Effects are in units of that noise: the standard deviation of the effect over shuffles.
"""

from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, stdtrit

from tomphi.stats.limits import ALPHA, LEAST_PERMUTATIONS

WANTED = 0.8
_TRIALS = 4000
_MOST_SHUFFLES = 399  # more change the power by under a point
_MOST_STIMULI = 40  # a mean over more keeps the shape that it has here


@cache
def _shuffles(permutations: int) -> np.ndarray:
    """Null effects, a row a trial. The legacy stream never changes."""
    return np.random.RandomState(0).normal(size=(_TRIALS, min(permutations, _MOST_SHUFFLES)))


def _critical(null: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In each trial, the values below and above which an observed effect has p ≤ 0.05.

    All effects are centred on a mean that includes the observed one, x. So x is further out than
    a shuffle s once it is beyond both s and its mirror image.
    """
    count = null.shape[1]
    mirrored = (2 * null.sum(axis=1, keepdims=True) - (count + 1) * null) / (count - 1)
    rank = int(ALPHA * (count + 1) + 1e-9)
    low, high = np.sort(np.minimum(null, mirrored)), np.sort(np.maximum(null, mirrored))
    return low[:, rank - 1], high[:, -rank]


def _normal_power(effect: float, low: np.ndarray, high: np.ndarray) -> float:
    return float((ndtr(low - effect) + ndtr(effect - high)).mean())


def power(effect: float, permutations: int) -> float:
    """The chance of p ≤ 0.05 for one case, if its noise is normal."""
    if permutations < LEAST_PERMUTATIONS:
        return 0.0
    return _normal_power(effect, *_critical(_shuffles(permutations)))


@cache
def least_effect(permutations: int) -> float:
    if permutations < LEAST_PERMUTATIONS:
        return np.nan
    edges = _critical(_shuffles(permutations))
    return float(brentq(lambda effect: _normal_power(effect, *edges) - WANTED, 0, 50))


def least_variance(responses: float, used: float, seeds: int) -> float:
    """Of a mean over seeds that each take at most `used` of a cell's responses, at random.

    The unit is one response's variance. More responses help only as far as some seed takes them.
    """
    return 1 / responses + (1 / min(responses, used) - 1 / responses) / seeds


class Resampled:
    """The same for a mean over stimuli whose noise is drawn from what was measured.

    Φ has long tails, and a shuffle that lands far out in one can hide a real effect. A `size` is
    an effect in units of one stimulus's noise, and `responses` are one stimulus's, of all scores.
    """

    def __init__(self, deviations: np.ndarray, permutations: int, tests: int = 1) -> None:
        """`tests` share one correction, of which this allows for the strictest, Bonferroni's."""
        self._alpha = ALPHA / tests
        random, own = np.random.RandomState(0), np.r_[deviations, -deviations]
        sums, self._trials = np.zeros((_TRIALS, 1 + min(permutations, _MOST_SHUFFLES))), []
        for count in range(1, _MOST_STIMULI + 1):
            sums += random.choice(own, sums.shape) / own.std()
            self._trials.append(np.array([*_critical(sums[:, 1:]), sums[:, 0]]) / np.sqrt(count))

    def _margins(self, stimuli: float, responses: float) -> np.ndarray:
        """In each trial, the effects below and above which p ≤ 0.05, in standard errors.

        Shuffles of few responses keep some of a real effect. That costs what Student's t does.
        """
        count = min(max(round(stimuli), 1), _MOST_STIMULI)
        freedom = count * max(responses - 2, 1)
        widening = stdtrit(freedom, 1 - self._alpha / 2) / ndtri(1 - ALPHA / 2)
        return np.asarray(self._trials[count - 1][:2] * widening - self._trials[count - 1][2])

    def power(self, size: float, stimuli: float, responses: float = np.inf) -> float:
        (low, high), effect = self._margins(stimuli, responses), size * np.sqrt(stimuli)
        return float(((effect > high) | (effect < low)).mean())

    def least_size(self, stimuli: float, wanted: float, responses: float = np.inf) -> float:
        return float(np.quantile(self._margins(stimuli, responses)[1], wanted) / np.sqrt(stimuli))

    def stimuli(self, size: float, wanted: float, responses: float = np.inf) -> float:
        least = [self.least_size(n, wanted, responses) for n in range(1, _MOST_STIMULI + 1)]
        beyond = np.ceil(_MOST_STIMULI * (least[-1] / size) ** 2)
        return float(next((n for n, own in enumerate(least, 1) if size >= own), beyond))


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


def detectable(
    net: np.ndarray, standardized: np.ndarray, two_tests: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The least effect that each case would find four times in five, alone and family-wise.

    Both arrays are (cases, 1 + permutations), the observed scores first. With `two_tests`,
    `standardized` is the greater of two, and a case alone must pass the threshold that they share.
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
    sizes, rank = np.nan_to_num(np.abs(standardized[:, 1:])), int(ALPHA * (total + 1) + 1e-9)
    if two_tests:
        thresholds = np.sort(sizes, axis=1)[:, -rank].round(2).tolist()
        alone = np.maximum(alone, noise * [least_effect_beyond(z, total) for z in thresholds])
    beyond = least_effect_beyond(float(np.sort(sizes.max(axis=0))[-rank]), total)
    return alone, np.maximum(alone, noise * beyond)
