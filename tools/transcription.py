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


def markov_p(states: list[int], nodes: int, markov_df: str) -> float:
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
    markov_df: str = "observed",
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
