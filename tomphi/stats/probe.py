"""A linear probe: can a response's score be read from its features?

Ridge regression predicts each response from all the others through one matrix that the labels
do not enter, so a shuffle of them costs a product. docs/concepts/tests.md has the formulas.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth, solve

RIDGE = 0.1  # the penalty, as a share of a response's mean squared distance from the mean
RESPONSES_A_TERM = 10  # of the polynomial in length
MOST_TERMS = 4
LEAST_RESPONSES = 6
ALIKE = 1.25  # the most by which two lengths that count as alike differ, as a ratio
TIED = 1e-9  # predictions that are nearer than this, where the two scores are 1 apart or less


def constant(count: int) -> np.ndarray:
    return np.full((count, 1), count**-0.5)


def length_terms(lengths: np.ndarray) -> np.ndarray:
    """An orthonormal basis of a polynomial in log length, of a degree that the data can carry."""
    degree = min(MOST_TERMS, max(1, len(lengths) // RESPONSES_A_TERM))
    logs = np.log(lengths / np.median(lengths))
    return np.asarray(orth(np.vander(logs, degree + 1), rcond=1e-9))


def contrasts(labels: np.ndarray, low: float, high: float) -> np.ndarray:
    """For labellings in columns: `high` against `low`, with any other score at zero."""
    above, below = labels == high, labels == low
    sizes = above.sum(axis=0), below.sum(axis=0)
    return np.asarray((above * sizes[1] - below * sizes[0]) / len(labels))  # 0 if either is absent


def trend(labels: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For labellings in columns: each score's place among the `levels`, less their mean."""
    places = np.searchsorted(levels, labels)
    return np.asarray((places - places.mean(axis=0)) / (len(levels) - 1))


@dataclass(frozen=True)
class Probe:
    hat: np.ndarray  # with a diagonal of zero: no response predicts itself
    leverage: np.ndarray  # the diagonal that it had
    removed: np.ndarray  # an orthonormal basis of what is taken out of features and labels

    @classmethod
    def of(cls, features: np.ndarray, removed: np.ndarray) -> "Probe":
        centred = features - features.mean(axis=0)
        left = centred - removed @ (removed.T @ centred)
        count, spread = len(left), (left**2).sum()
        if spread <= 1e-18 * (centred**2).sum() + 1e-26 * (features**2).sum():  # only rounding
            return cls(np.zeros((count, count)), np.zeros(count), removed)
        narrow = left.shape[1] < count
        products = left.T @ left if narrow else left @ left.T
        ridged = products + RIDGE * spread / count * np.eye(len(products))
        solved = solve(ridged, left.T if narrow else products, assume_a="pos", check_finite=False)
        hat = left @ solved if narrow else solved
        leverage = hat.diagonal().copy()
        np.fill_diagonal(hat, 0)
        return cls(hat, leverage, removed)

    def _left(self, targets: np.ndarray) -> np.ndarray:
        left = targets - self.removed @ (self.removed.T @ targets)
        return np.asarray(left * ((left**2).sum(axis=0) > 1e-18 * (targets**2).sum(axis=0)))

    def gaps(self, target: np.ndarray) -> np.ndarray:
        """For each high and each low response, how much higher the features put the first.

        Both are left out of the regression, which so cannot know which is which. What `removed`
        alone would predict is taken off. NaN where the rest cannot fit `removed`.
        """
        high, low, basis = np.flatnonzero(target > 0), np.flatnonzero(target < 0), self.removed
        left, own = self._left(target), (basis**2).sum(axis=1)
        across = basis[high] @ basis[low].T

        def errors(
            residual: np.ndarray, diagonal: np.ndarray, off: np.ndarray
        ) -> tuple[np.ndarray, np.ndarray]:
            """A pair's held-out errors are (I - its block of the hat)⁻¹ times its residuals."""
            first, second = 1 - diagonal[high, None], 1 - diagonal[low]
            apart = (second - off) * residual[high, None] - (first - off) * residual[low]
            return apart, first * second - off**2

        without, room = errors(left, own, across)
        residual = left - self.hat @ left - self.leverage * left
        whole, scale = errors(residual, own + self.leverage, across + self.hat[np.ix_(high, low)])
        fitted = np.where(room > 1e-9, 1.0, np.nan)
        return np.asarray(without / (room * fitted) - whole / (scale * fitted))

    def auc(self, target: np.ndarray, lengths: np.ndarray | None = None) -> float:
        """The share of pairs put in the right order; with `lengths`, of pairs alike in it."""
        high, low = target > 0, target < 0
        if min(high.sum(), low.sum()) < 2:  # none would be left to learn from
            return np.nan
        counted = ~np.isnan(gaps := self.gaps(target))
        if lengths is not None:
            counted &= np.abs(np.log(lengths[high, None] / lengths[low])) <= np.log(ALIKE) + 1e-9
        signs = np.sign(gaps[counted]) * (np.abs(gaps[counted]) > TIED)
        return float((1 + signs.mean()) / 2) if counted.any() else np.nan

    def statistics(self, targets: np.ndarray) -> np.ndarray:
        """For each column, how well responses predict each other, in its own standard errors.

        The error is summed pair by pair, so it holds where short responses are the noisier.
        """
        left = self._left(targets)
        agreement = (left * (self.hat @ left)).sum(axis=0)
        variance = 2 * (left**2 * (self.hat**2 @ left**2)).sum(axis=0)
        return np.asarray(agreement / np.sqrt(np.where(variance > 0, variance, np.inf)))
