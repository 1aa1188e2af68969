"""Principal components of the growing prefixes of one series, as scikit-learn would give them.

A component's sign only renames states, so it is fixed last, for the prefix that is chosen.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas, eigh, svd
from scipy.sparse.linalg import eigsh

from tomphi.network import lanczos, scatter
from tomphi.network.eigen import Solver, leading

# A series has collapsed when its last node's singular value is below this share of its norm:
# some ten times the rounding error of float32 states.
COLLAPSE = 1e-6
# Below this share of the trace, an eigenvalue has lost half its digits: use the SVD.
CONDITION = 1e-8
SMALL_VALUES = 2**17  # of a series whose whole SVD takes no time
BLOCK_VALUES = 2**22
DENSE = 500  # the size of matrix from which an iteration finds a few eigenvectors sooner


def _by_svd(series: np.ndarray, nodes: int) -> np.ndarray:
    centred = series - series.mean(axis=0)
    vectors, values, _ = svd(centred, full_matrices=False, lapack_driver="gesvd")
    return vectors[:, :nodes] * values[:nodes]


def by_scatter(series: np.ndarray, ends: list[int], nodes: int) -> Iterator[np.ndarray | None]:
    """Components of each prefix of a narrow series, or None where it has collapsed.

    The scatter matrix of one prefix is that of the last, plus the new rows'.
    """
    series = np.ascontiguousarray(series[: ends[-1]], np.float64)
    width, size = series.shape[1], lanczos.padded(series.shape[1])
    shifted, energy = lanczos.aligned(len(series) + 1, size), np.empty(len(series))
    scatter.shift(series, ends[0], shifted, energy)  # so that centring cancels few digits
    solver, moments, total = Solver(width, nodes), lanczos.aligned(size, size), np.zeros(size)
    moments[:], start = 0, 0
    for end in ends:
        spread, trace = scatter.extend(shifted, start, end, moments, total, solver.half)
        start, floor = end, COLLAPSE**2 * energy[end - 1]
        if min(width, end - 1) < nodes or spread <= floor or (least := solver.solve()) <= floor:
            yield None
        elif least < CONDITION * trace:
            yield _by_svd(series[:end], nodes)
        else:
            scatter.project(shifted, total, solver.vectors, components := np.empty((end, nodes)))
            yield components


def collapsed(series: np.ndarray, ends: list[int], nodes: int) -> list[bool]:
    """Which prefixes have collapsed. New rows never lower a singular value, so few are solved."""
    floor = COLLAPSE * np.linalg.norm(series[: ends[-1]])
    found: list[bool] = []
    for components in by_scatter(series, ends, nodes):
        found.append(components is None)
        if components is not None and np.linalg.norm(components[:, -1]) > floor:
            break
    return found + [False] * (len(ends) - len(found))


def gram_of(series: np.ndarray) -> np.ndarray:
    """The lower triangle of the products of its rows."""
    return np.asarray(blas.dsyrk(1.0, series.T, trans=True).T)


def by_gram(
    series: np.ndarray,
    ends: list[int],
    nodes: int,
    gram: np.ndarray | None = None,
    rows: np.ndarray | None = None,
) -> Iterator[np.ndarray]:
    """Components of each prefix of a wide series, from corners of one Gram matrix.

    With `gram`, which is that of all of `series`, they are prefixes of `series[rows]`.
    """
    if gram is None or rows is None:
        gram, rows = gram_of(series[: ends[-1]]), np.arange(ends[-1])
    energy = np.cumsum(gram.diagonal()[rows])
    pairs = leading(gram, ends, nodes, centred=True, rows=rows)
    for end, (values, vectors) in zip(ends, pairs, strict=True):
        if values[-1] < CONDITION * energy[end - 1]:
            yield _by_svd(series[rows[:end]], nodes)
        else:
            yield np.multiply(vectors, np.sqrt(values), order="C")


def combined(weights: np.ndarray, series: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """weightsᵀ series[rows], for a few columns of weights."""
    out = np.zeros((weights.shape[1], series.shape[1]))
    rows = np.arange(len(weights)) if rows is None else rows
    scatter.combine(np.ascontiguousarray(weights), np.ascontiguousarray(series), rows, out)
    return out


def signed(components: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """scikit-learn's convention: each component's largest loading is positive."""
    largest = np.abs(loadings).argmax(axis=1)
    return components * np.sign(loadings[np.arange(len(loadings)), largest])


def _centred_blocks(series: np.ndarray) -> Iterator[np.ndarray]:
    mean, step = series.mean(axis=0), max(BLOCK_VALUES // series.shape[1], 256)
    return (series[start : start + step] - mean for start in range(0, len(series), step))


def _leading_pairs(products: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues, descending, and their vectors."""
    size = len(products)
    if size <= DENSE or not products.any():
        values, vectors = eigh(products, subset_by_index=(size - count, size - 1))
    else:
        values, vectors = eigsh(products, count, v0=np.random.RandomState(0).normal(size=size))
    return values[::-1], vectors[:, ::-1]


def _by_products(series: np.ndarray, nodes: int) -> np.ndarray:
    """From the products of the columns or of the rows, whichever are fewer."""
    narrow = series.shape[1] <= len(series)
    if narrow:
        products = sum(block.T @ block for block in _centred_blocks(series))
    else:
        centred = series - series.mean(axis=0)
        products = centred @ centred.T
    values, vectors = _leading_pairs(np.asarray(products), nodes)
    if 0.1 * COLLAPSE**2 < values[-1] / (np.trace(products) or 1.0) < CONDITION:
        return _by_svd(series, nodes)
    if narrow:
        return np.concatenate([block @ vectors for block in _centred_blocks(series)])
    return np.asarray(vectors * np.sqrt(values.clip(min=0)))


def principal_components(series: np.ndarray, nodes: int) -> np.ndarray | None:
    """The signed components of any series, (time, nodes), or None if it has collapsed."""
    series = np.asarray(series, dtype=np.float64)
    if min(series.shape[1], len(series) - 1) < nodes:
        return None
    components = (_by_svd if series.size <= SMALL_VALUES else _by_products)(series, nodes)
    if np.linalg.norm(components[:, -1]) <= COLLAPSE * np.linalg.norm(series):
        return None
    loadings, start = np.zeros((nodes, series.shape[1])), 0
    for block in _centred_blocks(series):
        loadings += components[start : (start := start + len(block))].T @ block
    return signed(components, loadings)
