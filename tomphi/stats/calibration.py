"""A permutation test of the whole pipeline, for each case and over the grid.

Every step treats the observed scores as one more permutation. That symmetry is what makes
the test exact, whatever bias the search and unequal groups give to Φ.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from tomphi.stats import power
from tomphi.stats.criteria import seed_means
from tomphi.stats.limits import ALPHA, LEAST_PERMUTATIONS


class Verdict(StrEnum):
    """What a permutation test concludes of a case. Tables hold the values."""

    SIGNIFICANT = "difference"
    UNCORRECTED = "uncorrected only"
    NO_EVIDENCE = "no evidence"
    TOO_FEW_PERMUTATIONS = "too few permutations"
    TOO_FEW_LABELLINGS = "too few distinct shuffles"
    NOT_TESTABLE = "not testable"


# The verdicts of a test that could have found a difference.
TESTED = [Verdict.SIGNIFICANT, Verdict.UNCORRECTED, Verdict.NO_EVIDENCE]


@dataclass(frozen=True)
class Anywhere:
    """The test of a difference in any direction, stimulus by stimulus."""

    size: np.ndarray  # for each labelling, on the scale of a standardized effect without its sign
    differing: int  # the stimuli that differ on their own, corrected for their number
    rising: int  # those whose own effect is above 0
    least: float  # of their effects, each as a share of its stimulus's mean
    greatest: float


@dataclass(frozen=True)
class Effect:
    """The rise of Φ for one step of score, averaged over stimuli."""

    difference: float  # as observed
    net: np.ndarray  # less each stimulus's mean over permutations; the observed scores first
    low: float  # a 95% t interval for net[0], over stimuli
    high: float
    stimuli: int
    one_sided: bool = False  # it is a spread, of which only a large one counts
    anywhere: Anywhere | None = None  # a second test, which shares the first one's correction

    @property
    def size(self) -> np.ndarray:
        """For each labelling, how strongly the stronger of its tests speaks against chance."""
        common = sizes(self.net[None], self.one_sided)[0]
        return common if self.anywhere is None else np.fmax(common, self.anywhere.size)


def effect(phi: np.ndarray) -> Effect:
    """`phi` is (1 + permutations, stimuli, scores, seeds), the observed scores first."""
    return effect_of(rises(seed_means(phi)))


def rises(means: np.ndarray) -> np.ndarray:
    """The slope over the scores, which are on axis 2."""
    steps = np.arange(means.shape[2]) - (means.shape[2] - 1) / 2
    return np.asarray((np.moveaxis(means, 2, -1) * steps).sum(axis=-1) / (steps**2).sum())


def effect_of(slopes: np.ndarray) -> Effect:
    """The same from each stimulus's slope, (1 + permutations, stimuli)."""
    net = slopes - seed_means(slopes.T)
    net[np.abs(net) <= 1e-12 * np.abs(slopes)] = 0.0  # rounding is no effect
    observed = net[0][~np.isnan(net[0])]
    means, count = seed_means(net), len(observed)
    margin = np.nan
    if count > 1:
        margin = stdtrit(count - 1, 0.975) * observed.std(ddof=1) / np.sqrt(count)
    return Effect(float(seed_means(slopes[0])), means, means[0] - margin, means[0] + margin, count)


def standardized(net: np.ndarray) -> np.ndarray:
    """Effects (cases, 1 + permutations) in units of each case's own spread."""
    centred = net - seed_means(net)[:, None]
    spread = np.sqrt(seed_means(centred**2))[:, None]
    return centred / np.where(spread > 0, spread, 1.0)


def p_values(net: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two-sided p of each case alone, and against the largest statistic of all cases.

    A permutation that leaves a case with no valid stimulus does not count in that case's p.
    """
    return upper_tail(np.abs(standardized(net)))


def sizes(net: np.ndarray, one_sided: ArrayLike) -> np.ndarray:
    """Standardized effects, without their signs but in the `one_sided` cases."""
    z = standardized(net)
    return np.where(np.reshape(one_sided, (-1, 1)), z, np.abs(z))


def upper_tail(size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for standardized statistics that only a large value speaks against."""
    counted = ~np.isnan(size)
    reach = size[:, :1] - 1e-9
    p = (size >= reach).sum(axis=1) / np.maximum(counted.sum(axis=1), 1)
    largest = np.where(counted, size, -np.inf).max(axis=0)
    familywise = np.maximum((largest >= reach).mean(axis=1), p)
    return np.where(counted[:, 0], p, np.nan), np.where(counted[:, 0], familywise, np.nan)


def conclusion(
    p: float, p_familywise: float, permutations: int, labellings: float = np.inf
) -> Verdict:
    """`permutations` counts those in which the case had a valid stimulus.

    `labellings` counts the distinct ways to deal the scores of its valid stimuli.
    """
    if np.isnan(p):
        return Verdict.NOT_TESTABLE
    if labellings <= LEAST_PERMUTATIONS:
        return Verdict.TOO_FEW_LABELLINGS
    if permutations < LEAST_PERMUTATIONS:
        return Verdict.TOO_FEW_PERMUTATIONS
    if p_familywise <= ALPHA:
        return Verdict.SIGNIFICANT
    return Verdict.UNCORRECTED if p <= ALPHA else Verdict.NO_EVIDENCE


def table(
    cases: pd.DataFrame, effects: list[Effect], labellings: ArrayLike = np.inf
) -> pd.DataFrame:
    """`cases`, which has a row for each of the `effects`, with their tests as one family."""
    net = np.array([one.net for one in effects])
    one_sided = np.array([one.one_sided for one in effects])
    p, familywise = upper_tail(size := np.array([effect.size for effect in effects]))
    permutations = (~np.isnan(net[:, 1:])).sum(axis=1)
    labellings = np.broadcast_to(np.asarray(labellings, float), p.shape)
    twice = [effect.anywhere for effect in effects if effect.anywhere]
    detectable = np.where(one_sided, np.nan, power.detectable(net, size.clip(min=0), bool(twice)))
    tests = cases.assign(
        verdict=list(map(conclusion, p, familywise, permutations, labellings)),
        p=p,
        p_familywise=familywise,
        effect=net[:, 0],
        effect_low=[one.low for one in effects],
        effect_high=[one.high for one in effects],
        difference=[one.difference for one in effects],
        z=standardized(net)[:, 0],
        stimuli=[one.stimuli for one in effects],
        permutations=permutations,
        labellings=labellings,
        detectable=detectable[0],
        detectable_familywise=detectable[1],
    )
    if not twice:
        return tests
    return tests.assign(
        p_direction=upper_tail(sizes(net, one_sided))[0],
        p_any=upper_tail(np.array([test.size for test in twice]))[0],
        stimuli_differing=[test.differing for test in twice],
        stimuli_rising=[test.rising for test in twice],
        least_share=[test.least for test in twice],
        greatest_share=[test.greatest for test in twice],
    )
