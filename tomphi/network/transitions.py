"""A binary network from a series, and the two assumptions that IIT makes of it (2.2.5, 2.2.6)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from tomphi.jit import kernel
from tomphi.network import markov
from tomphi.network.method import Method
from tomphi.stats.limits import ALPHA

MAX_DISTANCE = 100.0


@kernel
def _above_mean(series: np.ndarray) -> np.ndarray:
    states = np.zeros(len(series), np.int64)
    for node in range(series.shape[1]):
        total = 0.0
        for time in range(len(series)):
            total += series[time, node]
        mean = total / max(len(series), 1)
        for time in range(len(series)):
            states[time] |= (series[time, node] > mean) << node
    return states


def _median_cut(values: np.ndarray) -> float:
    """Between the two distinct values that divide the rest most evenly; of two such, the wider.

    No value lies on it, so equal tokens stay together and a change of sign only renames states.
    """
    ordered = np.sort(values)
    gaps = np.diff(ordered)
    if not (ordered[-1] > ordered[0]):
        return float(ordered[0])
    gaps /= ordered[-1] - ordered[0]
    uneven = np.abs(2 * np.arange(1, len(values)) - len(values))
    at = np.where(gaps > 1e-9, uneven - gaps, np.inf).argmin()
    return float(ordered[at : at + 2].mean())


def binarize(series: np.ndarray, method: Method) -> np.ndarray:
    """The state at each time of (time, nodes): node i adds 2^i when above its threshold."""
    if method.threshold == "median":
        above = series > [_median_cut(values) for values in series.T]
        return np.asarray(above @ (1 << np.arange(series.shape[1])))
    return np.asarray(_above_mean(np.ascontiguousarray(series, dtype=np.float64)))


def count_transitions(
    states: np.ndarray, nodes: int, counted: np.ndarray | None = None, lag: int = 1
) -> np.ndarray:
    """From-state by to-state; only from the times in `counted`, if given."""
    size = 2**nodes
    pairs = states[:-lag] * size + states[lag:]
    pairs = pairs if counted is None else pairs[counted]
    return np.bincount(pairs, minlength=size**2).reshape(size, size)


def with_prior(counts: np.ndarray, prior: float) -> np.ndarray:
    """Counts (..., 2^n, 2^n), and `prior` times as many more, spread evenly."""
    return counts + prior * counts.mean(axis=(-2, -1), keepdims=True) if prior else counts


def state_by_node(counts: np.ndarray) -> np.ndarray:
    """The TPM of counts (..., 2^n, 2^n). A state that is never left gets 0.5 for every node."""
    size = counts.shape[-1]
    on = np.arange(size)[:, None] >> np.arange(size.bit_length() - 1) & 1
    totals = counts.sum(axis=-1, keepdims=True)
    return np.where(totals > 0, (counts @ on) / np.maximum(totals, 1), 0.5)


@kernel
def _independence(states: np.ndarray, nodes: int) -> float:
    """d = 100 ‖T - T'‖ / ‖T‖ over the rows that are left, T' having independent nodes."""
    size = 1 << nodes
    counts, totals = np.zeros((size, size)), np.zeros(size)
    for time in range(len(states) - 1):
        counts[states[time], states[time + 1]] += 1
        totals[states[time]] += 1
    gap = norm = 0.0
    product = np.ones(size)
    for row in range(size):
        if totals[row] == 0:
            continue
        product[0] = 1.0
        for node in range(nodes):
            on = 0.0
            for state in range(size):
                on += counts[row, state] * (state >> node & 1)
            on /= totals[row]
            for state in range(1 << node):
                product[state | 1 << node] = product[state] * on
                product[state] *= 1 - on
        for state in range(size):
            seen = counts[row, state] / totals[row]
            gap += (seen - product[state]) ** 2
            norm += seen**2
    return 100 * np.sqrt(gap / norm) if norm else np.nan


@dataclass(frozen=True)
class Assumptions:
    d: float  # percent distance from conditional independence: it ranks, and tests nothing
    p: float  # of the Markov property; NaN with no degrees of freedom
    chi2: float
    df: float

    @property
    def hold(self) -> bool:
        """Whether the search may take the series. No series has been seen to reach d's limit."""
        return self.p > ALPHA and self.d < MAX_DISTANCE


def markov_statistic(states: np.ndarray, nodes: int, markov_df: str) -> tuple[float, float]:
    """The χ² of the Markov test of an unbroken series, and its degrees of freedom."""
    states = np.ascontiguousarray(states, dtype=np.int64)
    chi2, df = (markov.matched if markov_df == "moments" else markov.pearson)(states, nodes)
    if markov_df == "full":
        df = 2**nodes * (2**nodes - 1) ** 2
    return chi2, df


def markov_p(chi2: float, df: float) -> float:
    """NaN with no degrees of freedom."""
    return float(chdtrc(df, chi2)) if df else np.nan


def assumptions(states: np.ndarray, nodes: int, markov_df: str = "moments") -> Assumptions:
    """What the search judges an unbroken series by."""
    states = np.ascontiguousarray(states, dtype=np.int64)
    chi2, df = markov_statistic(states, nodes, markov_df)
    # Rounded, so that the order of a sum never decides between two equal distances.
    return Assumptions(round(_independence(states, nodes), 9), markov_p(chi2, df), chi2, df)
