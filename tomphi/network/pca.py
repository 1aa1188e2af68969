"""Principal components of the growing prefixes of one series, as scikit-learn would give them.

A component's sign only renames states, so it is fixed last, for the prefix that is chosen.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas, svd

from tomphi.network.eigen import leading

# A series has collapsed when its last node's singular value is below this share of its norm:
# some ten times the rounding error of float32 states.
COLLAPSE = 1e-6
# Below this share of the trace, an eigenvalue has lost half its digits: use the SVD.
CONDITION = 1e-8


def _by_svd(series: np.ndarray, nodes: int) -> np.ndarray:
    centred = series - series.mean(axis=0)
    vectors, values, _ = svd(centred, full_matrices=False, lapack_driver="gesvd")
    return vectors[:, :nodes] * values[:nodes]


def by_scatter(series: np.ndarray, ends: list[int], nodes: int) -> Iterator[np.ndarray | None]:
    """Components of each prefix of a narrow series, or None where it has collapsed.

    The scatter matrix of one prefix is that of the last, plus the new rows'.
    """
    width = series.shape[1]
    shifted = series - series[: ends[0]].mean(axis=0)  # so that centring cancels few digits
    energy = np.cumsum(np.einsum("ij,ij->i", series, series))
    moments, total, start = np.zeros((width, width), order="F"), np.zeros(width), 0
    for end in ends:
        if end > start:
            moments = blas.dsyrk(1.0, shifted[start:end].T, 1.0, moments, overwrite_c=True)
            total += shifted[start:end].sum(axis=0)
        start = end
        scatter = blas.dsyr(-1 / end, total, a=moments).T
        floor = COLLAPSE**2 * energy[end - 1]
        if min(width, end - 1) < nodes or scatter.trace() <= floor:
            yield None
            continue
        ((values, vectors),) = leading(scatter, [width], nodes)
        if values[-1] <= floor:
            yield None
        elif values[-1] < CONDITION * moments.trace():
            yield _by_svd(series[:end], nodes)
        else:
            yield shifted[:end] @ vectors - total @ vectors / end


def collapsed(series: np.ndarray, ends: list[int], nodes: int) -> list[bool]:
    """Which prefixes have collapsed. New rows never lower a singular value, so few are solved."""
    floor = COLLAPSE * np.linalg.norm(series[: ends[-1]])
    found: list[bool] = []
    for components in by_scatter(series, ends, nodes):
        found.append(components is None)
        if components is not None and np.linalg.norm(components[:, -1]) > floor:
            break
    return found + [False] * (len(ends) - len(found))


def by_gram(series: np.ndarray, ends: list[int], nodes: int) -> Iterator[np.ndarray]:
    """Components of each prefix of a wide series, from corners of one Gram matrix."""
    gram = blas.dsyrk(1.0, series[: ends[-1]].T, trans=True).T
    energy = np.cumsum(gram.diagonal())
    for end, (values, vectors) in zip(ends, leading(gram, ends, nodes, centred=True), strict=True):
        if values[-1] < CONDITION * energy[end - 1]:
            yield _by_svd(series[:end], nodes)
        else:
            yield vectors * np.sqrt(values)


def signed(components: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """scikit-learn's convention: each component's largest loading is positive."""
    largest = np.abs(loadings).argmax(axis=1)
    return components * np.sign(loadings[np.arange(len(loadings)), largest])


def principal_components(series: np.ndarray, nodes: int) -> np.ndarray | None:
    """The signed components of any series, (time, nodes), or None if it has collapsed."""
    series = np.asarray(series, dtype=np.float64)
    if min(series.shape[1], len(series) - 1) < nodes:
        return None
    components = _by_svd(series, nodes)
    if np.linalg.norm(components[:, -1]) <= COLLAPSE * np.linalg.norm(series):
        return None
    return signed(components, components.T @ (series - series.mean(axis=0)))
