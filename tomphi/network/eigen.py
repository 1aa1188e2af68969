"""The few leading eigenvectors of the corners of a symmetric matrix, by the Lanczos iteration.

The search needs 4 of up to 1,000, twenty times a sample. LAPACK's dense solver takes over
wherever the iteration breaks down or is slow to converge.
"""

from itertools import accumulate

import numpy as np
from scipy.linalg import eigh, lapack

from tomphi.jit import kernel
from tomphi.network.streams import number

DENSE_SIZE = 32
MAX_STEPS = 200
RESIDUAL = 1e-11  # as a share of the least eigenvalue asked for
Pairs = tuple[np.ndarray, np.ndarray]


@kernel(fastmath=True)
def _four_rows(lower: np.ndarray, i: int, vector: np.ndarray, out: np.ndarray) -> None:
    """What rows i to i + 3, left of column i, and their mirror image add to M vector."""
    a, b, c, d = lower[i], lower[i + 1], lower[i + 2], lower[i + 3]
    xa, xb, xc, xd = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
    sa = sb = sc = sd = 0.0
    for j in range(i):
        ma, mb, mc, md, x = a[j], b[j], c[j], d[j], vector[j]
        sa += ma * x
        sb += mb * x
        sc += mc * x
        sd += md * x
        out[j] += ma * xa + mb * xb + mc * xc + md * xd
    out[i], out[i + 1], out[i + 2], out[i + 3] = sa, sb, sc, sd


@kernel(fastmath=True)
def _multiply(lower: np.ndarray, places: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    """Each corner times its own vector. Rows are fetched from memory once, for all corners."""
    for i in range(0, len(lower) - 3, 4):
        for corner in range(len(places)):
            start, stop = places[corner, 0], places[corner, 1]
            if i + 4 <= stop - start:
                _four_rows(lower, i, vectors[start:stop], out[start:stop])
    for corner in range(len(places)):  # what blocks of four leave: their diagonal, the last rows
        start, stop = places[corner, 0], places[corner, 1]
        vector, own, whole = vectors[start:stop], out[start:stop], (stop - start) // 4 * 4
        for i in range(stop - start):
            total = lower[i, i] * vector[i]
            for j in range(i - i % 4 if i < whole else 0, i):
                total += lower[i, j] * vector[j]
                own[j] += lower[i, j] * vector[i]
            own[i] = total + own[i] if i < whole else total


@kernel(fastmath=True)
def _remove(vector: np.ndarray, unit: np.ndarray) -> float:
    along = 0.0
    for i in range(len(vector)):
        along += vector[i] * unit[i]
    for i in range(len(vector)):
        vector[i] -= along * unit[i]
    return along


@kernel(fastmath=True)
def _normalise(vector: np.ndarray, centred: bool) -> float:
    mean = square = 0.0
    if centred:
        for i in range(len(vector)):
            mean += vector[i] / len(vector)
    for i in range(len(vector)):
        vector[i] -= mean
        square += vector[i] * vector[i]
    norm = np.sqrt(square)
    if norm > 0:
        for i in range(len(vector)):
            vector[i] *= 1 / norm
    return norm


@kernel
def _extend(
    lower: np.ndarray,
    centred: bool,
    places: np.ndarray,
    basis: np.ndarray,
    bands: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Lanczos steps from `first` to `last`, fully reorthogonalised, for every corner in step.

    A corner's columns of `basis` run from `places[corner, 0]` to `places[corner, 1]`, and its
    tridiagonal matrix goes to `bands[places[corner, 2]]`.
    """
    for corner in range(len(places) if first == 0 else 0):
        vector = basis[0, places[corner, 0] : places[corner, 1]]
        for i in range(len(vector)):
            vector[i] = number(np.uint64(0), i) / 2.0**64 - 0.5
        _normalise(vector, centred)
    for step in range(first, last):
        _multiply(lower, places, basis[step], basis[step + 1])
        for corner in range(len(places)):
            start, stop, own = places[corner, 0], places[corner, 1], places[corner, 2]
            new = basis[step + 1, start:stop]
            bands[own, 0, step] = _remove(new, basis[step, start:stop])
            if step:
                _remove(new, basis[step - 1, start:stop])
            for earlier in range(step + 1):
                _remove(new, basis[earlier, start:stop])
            bands[own, 1, step] = _normalise(new, centred)


def _dense(lower: np.ndarray, count: int, centred: bool) -> Pairs:
    matrix = lower
    if centred:
        matrix = np.tril(lower) + np.tril(lower, -1).T
        matrix -= matrix.mean(axis=0)
        matrix -= matrix.mean(axis=1, keepdims=True)
    if len(matrix) <= DENSE_SIZE:
        values, vectors = np.linalg.eigh(matrix)
    else:
        wanted = len(matrix) - count, len(matrix) - 1
        values, vectors = eigh(matrix, subset_by_index=wanted, check_finite=False)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _converged(bands: np.ndarray, count: int) -> Pairs | None:
    """The leading pairs of the tridiagonal matrix, if they have become the whole one's."""
    steps = bands.shape[1]
    found, values, vectors, failed = lapack.dstemr(
        bands[0], bands[1].copy(), 2, 0.0, 0.0, steps - count + 1, steps
    )
    residual = bands[1, -1] * np.abs(vectors[-1, :count]).max()
    if failed or found != count or residual > RESIDUAL * values[0]:
        return None
    return values[:count][::-1], vectors[:, :count][:, ::-1]


def leading(lower: np.ndarray, sizes: list[int], count: int, centred: bool = False) -> list[Pairs]:
    """For each size, the `count` largest eigenvalues, descending, and their vectors, as columns.

    The matrix is positive semi-definite, given by the lower triangle of `lower[:size, :size]`.
    `centred` removes the means of its rows and columns first.
    """
    ends = list(accumulate(sizes))
    basis, bands = np.empty((MAX_STEPS + 1, ends[-1])), np.empty((len(sizes), 2, MAX_STEPS))
    left = [(ends[i] - size, ends[i], i) for i, size in enumerate(sizes) if size > DENSE_SIZE]
    found: dict[int, Pairs] = {}
    done, steps = 0, 6 * count + (20 if centred else 2)
    while left := [(a, b, i) for a, b, i in left if steps <= min(b - a - 2, MAX_STEPS)]:
        _extend(lower, centred, np.array(left), basis, bands, done, steps)
        unfinished = []
        for start, stop, i in left:
            if not bands[i, 1, :steps].min() > 1e-10 * bands[i, 0, 0]:
                continue  # a breakdown
            if pairs := _converged(bands[i, :, :steps], count):
                found[i] = pairs[0], basis[:steps, start:stop].T @ pairs[1]
            else:
                unfinished.append((start, stop, i))
        left, done, steps = unfinished, steps, steps + 8
    return [found.get(i) or _dense(lower[:n, :n], count, centred) for i, n in enumerate(sizes)]
