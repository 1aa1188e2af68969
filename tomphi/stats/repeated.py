"""A permutation test of conditions, for subjects who were measured in one of them or in several.

A *unit* is one value with one condition. A subject with several conditions is a stratum, within
which they are shuffled. All other subjects form one more. docs/concepts/series.md has the formulas.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import factorial, prod

import numpy as np
from scipy.special import stdtrit
from scipy.stats import rankdata

from tomphi.stats.labellings import ways_in_all, ways_to_deal


@dataclass(frozen=True)
class Design:
    condition: np.ndarray  # of each unit, from 0
    stratum: np.ndarray  # the same

    @classmethod
    def of(cls, subject: np.ndarray, condition: np.ndarray) -> "Design":
        """A subject with one condition must have one unit."""
        _, own, units = np.unique(subject, return_inverse=True, return_counts=True)
        strata = np.where(units[own] > 1, own, -1)
        return cls(*(np.unique(one, return_inverse=True)[1] for one in (condition, strata)))

    @cached_property
    def counts(self) -> np.ndarray:
        """(strata, conditions)."""
        found = np.zeros((self.stratum.max() + 1, self.condition.max() + 1), int)
        np.add.at(found, (self.stratum, self.condition), 1)
        return found

    def labellings(self, trend: bool) -> float:
        """The ways to deal the conditions. Those that only swap their names count as one."""
        ways = map(ways_to_deal, self.counts.tolist())
        alike = prod(map(factorial, Counter(map(tuple, self.counts.T)).values()))
        mirrored = 1 + int((self.counts == self.counts[:, ::-1]).all())
        return float(ways_in_all(ways, equivalent=mirrored if trend else alike))

    def orders(self, permutations: int, seed: int) -> Iterator[np.ndarray]:
        """The units stratum by stratum: first as they are, and then shuffled within each."""
        yield np.argsort(self.stratum, kind="stable")
        random = np.random.RandomState(seed)
        for _ in range(permutations):
            yield np.lexsort((random.random_sample(len(self.stratum)), self.stratum))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Of (units, columns), by stratum."""
        found = np.zeros((len(self.counts), values.shape[1]))
        np.add.at(found, self.stratum, values)
        return found

    def centred(self, values: np.ndarray) -> np.ndarray:
        """(units, columns), less the mean of each one's stratum. NaN stays."""
        known = ~np.isnan(values)
        means = self.sums(np.where(known, values, 0)) / np.maximum(self.sums(known), 1)
        found = values - means[self.stratum]
        return np.where(np.abs(found) <= 1e-12 * np.abs(values), 0.0, found)  # only rounding


def statistics(
    values: np.ndarray, design: Design, permutations: int, seed: int, trend: bool = False
) -> np.ndarray:
    """(columns, 1 + permutations), the real conditions first; NaN where nothing can differ.

    `values` is (units, columns), with NaN where there is none. A trend gives a signed z, and
    otherwise it is the root of a χ² over its degrees of freedom. All columns share the shuffles.
    """
    ranks = rankdata(design.centred(values), axis=0, nan_policy="omit")
    scores, counts = np.nan_to_num(design.centred(ranks)), design.counts
    sizes, conditions = counts.sum(axis=1), counts.shape[1]
    spreads = design.sums(scores**2) / np.maximum(sizes - 1, 1)[:, None]
    shapes = counts[:, :, None] * (np.eye(conditions) - counts[:, None] / sizes[:, None, None])
    covariance = np.einsum("sk,sab->kab", spreads, shapes)  # of the conditions' sums

    orders = design.orders(permutations, seed)
    dealt = np.eye(conditions)[design.condition[np.argsort(design.stratum, kind="stable")]]
    sums = np.stack([scores[order].T @ dealt for order in orders], axis=1)
    if trend:
        steps = np.arange(conditions) - (conditions - 1) / 2
        variance = steps @ covariance @ steps
        return np.asarray(
            sums @ steps / np.sqrt(np.where(variance > 1e-9, variance, np.nan))[:, None]
        )
    inverse = np.linalg.pinv(covariance, 1e-10, hermitian=True)
    df = np.linalg.matrix_rank(covariance, 1e-9 * (1 + covariance.max()), hermitian=True)
    squares = ((sums @ inverse) * sums).sum(axis=-1).clip(min=0)
    return np.asarray(np.sqrt(squares / np.where(df > 0, df, np.nan)[:, None]))


def difference(values: np.ndarray, design: Design) -> tuple[float, float, float]:
    """The mean of condition 1 less that of condition 0, and its 95% t interval.

    Pairs give the paired interval, and two groups Welch's. Where there are both, a stratum of
    a and b units weighs ab / (a + b).
    """
    pairs, parts = [], []  # each part: its weight, mean, and terms of its variance with their df
    known = ~np.isnan(values)
    for stratum in range(len(design.counts)):
        own = known & (design.stratum == stratum)
        a, b = (values[own & (design.condition == one)] for one in (0, 1))
        if len(a) == len(b) == 1:
            pairs.append(b[0] - a[0])
        elif len(a) and len(b):
            spread = [one if len(one) > 1 else max(a, b, key=len) for one in (a, b)]
            terms = [_term(s, len(one)) for s, one in zip(spread, (a, b), strict=True)]
            parts.append((len(a) * len(b) / (len(a) + len(b)), b.mean() - a.mean(), terms))
    if pairs:
        parts.append((len(pairs) / 2, np.mean(pairs), [_term(np.array(pairs), len(pairs))]))
    if not parts:
        return np.nan, np.nan, np.nan
    total = sum(weight for weight, *_ in parts)
    mean = float(sum(weight * own for weight, own, _ in parts) / total)
    variance, df = np.array([((w / total) ** 2 * v, n) for w, _, own in parts for v, n in own]).T
    margin = np.nan
    if variance.sum() > 0:  # Satterthwaite's degrees of freedom
        margin = stdtrit(variance.sum() ** 2 / (variance**2 / df).sum(), 0.975)
    return mean, mean - margin * variance.sum() ** 0.5, mean + margin * variance.sum() ** 0.5


def _term(values: np.ndarray, count: int) -> tuple[float, int]:
    """The variance of a mean of so many such values, and its degrees of freedom."""
    return (values.var(ddof=1) / count if len(values) > 1 else np.nan), len(values) - 1
