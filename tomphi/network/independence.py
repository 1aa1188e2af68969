"""A test of conditional independence: given a state, do the nodes move on their own?

Each state that is left has a table with an axis for each node's next value. Its Pearson's χ² has an
exact mean and variance over all shuffles of each node's values, and their sums give a gamma law.
"""

import numpy as np
from scipy.special import chdtrc

from tomphi.jit import kernel

ZERO = 1e-6
LARGE = 1e6  # transitions from one state; past it the variance would lose its digits


@kernel
def _falling(count: float, terms: int) -> float:
    product = 1.0
    for term in range(terms):
        product *= count - term
    return product


@kernel
def _pattern(total: float, on: np.ndarray, first: int, second: int, power: int) -> float:
    """A term of a moment: `first` transitions that share a cell, and `second` others that do.

    Each group counts 1 / the cell's expected share, the first to a `power`.
    """
    tuples = _falling(total, first + second)
    if tuples <= 0:
        return 0.0
    product = tuples
    for ones in on:
        ways = 0.0
        for own, other in ((ones, total - ones), (total - ones, ones)):
            weight = (total / own) ** power
            if second:
                ways += weight * _falling(own, first + second) * total / own
                ways += weight * _falling(own, first) * _falling(other, second) * total / other
            else:
                ways += weight * _falling(own, first)
        product *= ways / tuples
    return product


@kernel
def moments(counts: np.ndarray) -> tuple[float, float, float]:
    """χ² over the rows of transition counts, its mean and its variance."""
    size, nodes = len(counts), round(np.log2(len(counts)))
    chi2 = mean = variance = 0.0
    for row in counts:
        total, ones = float(row.sum()), np.zeros(nodes)
        for state in range(size):
            for node in range(nodes):
                ones[node] += row[state] * (state >> node & 1)
        on = ones[(ones > 0) & (ones < total)]
        if len(on) < 2:
            continue
        if total > LARGE:
            own = 2.0 ** len(on) - len(on) - 1
            spread = 2 * own
        else:
            first = _pattern(total, on, 1, 0, 1) + _pattern(total, on, 2, 0, 1)
            second = _pattern(total, on, 1, 0, 2) + 6 * _pattern(total, on, 2, 0, 2)
            second += _pattern(total, on, 1, 1, 1) + 2 * _pattern(total, on, 1, 2, 1)
            second += 4 * _pattern(total, on, 3, 0, 2) + _pattern(total, on, 2, 2, 1)
            own, spread = first / total - total, (second - first**2) / total**2
        if spread > ZERO:
            chi2, mean, variance = chi2 - total, mean + own, variance + spread
            for state in range(size):
                if row[state]:
                    expected = total
                    for node in range(nodes):
                        expected *= (
                            ones[node] if state >> node & 1 else total - ones[node]
                        ) / total
                    chi2 += row[state] ** 2 / expected
    return chi2, mean, variance


def p_value(counts: np.ndarray) -> float:
    """NaN where no shuffle could change χ²."""
    chi2, mean, variance = moments(np.ascontiguousarray(counts, dtype=np.float64))
    if not variance:
        return np.nan
    return float(chdtrc(2 * mean**2 / variance, max(2 * chi2 * mean / variance, 0)))
