"""The method's formulas, written plainly with scikit-learn: what the fast search is held to."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import softmax
from scipy.stats import chi2
from sklearn.decomposition import PCA


def attended(
    stimulus: np.ndarray, response: np.ndarray, mode: str, mask: np.ndarray | float = 1.0
) -> np.ndarray:
    """ARR, from states that begin with the start token's."""
    r, q = stimulus.astype(float), response.astype(float)
    if mode == "standardized":
        r, q = r[1:], q[1:]
        r, q = (r - r.mean(0)) / r.std(0), (q - r.mean(0)) / r.std(0)
    return np.asarray(softmax(q @ r.T / np.sqrt(r.shape[1]) * mask, axis=1) @ r)


def counts_of(states: list[int], nodes: int) -> np.ndarray:
    counts = np.zeros((2**nodes, 2**nodes), int)
    for before, after in pairwise(states):
        counts[before, after] += 1
    return counts


def distance(states: list[int], nodes: int) -> float:
    counts = counts_of(states, nodes)
    left = counts[counts.sum(1) > 0]
    tpm = left / left.sum(1, keepdims=True)
    bits = np.array([[state >> node & 1 for node in range(nodes)] for state in range(2**nodes)])
    rebuilt = np.array([np.where(bits, on, 1 - on).prod(1) for on in tpm @ bits])
    return float(100 * np.linalg.norm(tpm - rebuilt) / np.linalg.norm(tpm))


def _table_moments(
    b: int, seen: np.ndarray, green: np.ndarray, nodes: int
) -> tuple[float, float, float, float, float]:
    """Of one state's table, (before, after): see `tomphi.network.markov.moments`."""
    a, c = np.flatnonzero(seen.sum(1)), np.flatnonzero(seen.sum(0))
    seen, total = seen[np.ix_(a, c)], seen.sum()
    rows, columns = seen.sum(1, keepdims=True), seen.sum(0, keepdims=True)
    tilt = green[b, a][:, None] - green[b, b] - green[np.ix_(c, a)].T + green[c, b]
    exits = columns - np.outer(a == b, c == b)
    once = rows * exits * (1 + tilt) / (total - 1)
    before, after = (one[:, None] >> np.arange(nodes) & 1 for one in (a, c))
    agree = (before - rows.T @ before / total) @ (after - columns @ after / total).T
    centred = agree - (once * agree).sum(1, keepdims=True) / rows
    residual = (once * centred**2).sum() - ((once * centred).sum(0) ** 2 / columns).sum()
    by_node = ((seen - once) * agree).sum(), residual * total / (total - 1)
    if total < 4:
        return 0, 0, 0, *by_node
    n1, n2 = ((len(one) - 1) * (total - len(one)) / (total - 1) for one in (a, c))
    u1, u2 = ((total * (1 / one).sum() - one.size**2) / (total - 2) for one in (rows, columns))
    free = 2 * total / (total - 3) * (n1 - u1) * (n2 - u2) + total**2 / (total - 1) * u1 * u2
    if free <= 1e-9:
        return 0, 0, 0, *by_node
    twice = rows * (rows - 1) * exits * (exits - 1) * (1 + 2 * tilt) / (total - 1) / (total - 2)
    statistic, mean, shift = (
        total * ((one / rows / columns).sum() - 1) for one in (seen**2, once + twice, once**2)
    )
    plain = (len(a) - 1) * (len(c) - 1) * total / (total - 1)
    return statistic, mean, free * (mean**2 - shift**2) / plain**2, *by_node


def _moments_p(states: list[int], nodes: int) -> float:
    closed = np.zeros((2**nodes,) * 3)
    for time, state in enumerate(states):
        closed[state, states[time - 1], states[(time + 1) % len(states)]] += 1
    counts, sums = closed.sum(1), np.zeros(5)
    green = np.linalg.pinv(np.diag(counts.sum(1)) - counts)
    for b in np.flatnonzero(counts.sum(1) - counts.diagonal() > 1).tolist():
        sums += _table_moments(b, closed[b], green, nodes)
    statistic, mean, variance, agreement, spread = sums
    parts = [(2 * statistic * mean / variance, 2 * mean**2 / variance)] if variance > 1e-9 else []
    parts += [(agreement**2 / spread, np.float64(1))] if spread > 1e-9 else []
    return float(chi2.sf(*np.sum(parts, axis=0))) if parts else np.nan


def markov_p(states: list[int], nodes: int, markov_df: str) -> float:
    if markov_df == "moments":
        return _moments_p(states, nodes)
    triples = Counter(zip(states, states[1:], states[2:], strict=False))
    statistic, df = 0.0, 0
    for middle in {b for _, b, _ in triples}:
        rows = sorted({a for a, b, _ in triples if b == middle})
        columns = sorted({c for _, b, c in triples if b == middle})
        seen = np.array([[triples[a, middle, c] for c in columns] for a in rows])
        expected = np.outer(seen.sum(1), seen.sum(0)) / seen.sum()
        statistic += ((seen - expected) ** 2 / expected).sum()
        df += (len(rows) - 1) * (len(columns) - 1)
    df = df if markov_df == "observed" else 2**nodes * (2**nodes - 1) ** 2
    return float(chi2.sf(statistic, df)) if df else np.nan


@dataclass(frozen=True)
class Chosen:
    budget: int
    components: np.ndarray
    states: list[int]
    d: float
    p: float


def search(
    responses: list[np.ndarray],
    budgets: tuple[int, ...],
    nodes: int = 4,
    markov_df: str = "moments",
    permutations: list[np.ndarray] | None = None,
) -> Chosen | None:
    """`responses` are ARRs in the order drawn; `permutations`, of each one's dimensions."""
    passed = []
    for budget in budgets:
        count = int(np.searchsorted(np.cumsum([len(one) for one in responses]), budget)) + 1
        if count > len(responses):
            continue
        series = np.concatenate(responses[:count])
        values = np.linalg.svd(series - series.mean(0), compute_uv=False)
        if values[nodes - 1] <= 1e-6 * np.linalg.norm(series):
            continue
        if permutations:
            pairs = zip(responses[:count], permutations, strict=False)
            series = np.concatenate([one[:, order] for one, order in pairs])
        components = PCA(nodes, svd_solver="full").fit_transform(series)
        z = (components - components.mean(0)) / components.std(0)
        states = [sum(2**node for node in range(nodes) if row[node] > 0) for row in z]
        d, p = distance(states, nodes), markov_p(states, nodes, markov_df)
        if p > 0.05 and d < 100:
            passed.append(Chosen(budget, components, states, d, p))
    return min(passed, key=lambda one: round(one.d, 9), default=None)
