"""The few leading eigenvectors of a symmetric matrix, by the Lanczos iteration.

The search needs 4 of up to 1,000, twenty times a sample. LAPACK's dense solver takes over
wherever the iteration breaks down or is slow to converge.
"""

import numpy as np
from scipy.linalg import eigh, lapack

from tomphi.jit import kernel
from tomphi.network.streams import number

DENSE_SIZE = 32
MAX_STEPS = 200
RESIDUAL = 1e-11  # as a share of the least eigenvalue asked for


@kernel(fastmath=True)
def _multiply(lower: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """out = M vector, reading each number of M's lower triangle once, four rows a pass."""
    size = len(vector)
    for i in range(size):
        out[i] = 0.0
    whole = size - size % 4
    for i in range(0, whole, 4):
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
    for i in range(size):  # what the blocks of four leave: their diagonal, and the last rows
        for j in range(i - i % 4 if i < whole else 0, i):
            out[i] += lower[i, j] * vector[j]
            out[j] += lower[i, j] * vector[i]
        out[i] += lower[i, i] * vector[i]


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
    lower: np.ndarray, centred: bool, basis: np.ndarray, bands: np.ndarray, start: int, stop: int
) -> bool:
    """Lanczos steps from `start` to `stop`, fully reorthogonalised. False on a breakdown."""
    if start == 0:
        for i in range(basis.shape[1]):
            basis[0, i] = number(np.uint64(0), i) / 2.0**64 - 0.5
        _normalise(basis[0], centred)
    for step in range(start, stop):
        new = basis[step + 1]
        _multiply(lower, basis[step], new)
        bands[0, step] = _remove(new, basis[step])
        if step:
            _remove(new, basis[step - 1])
        for earlier in range(step + 1):
            _remove(new, basis[earlier])
        bands[1, step] = _normalise(new, centred)
        if not bands[1, step] > 1e-10 * bands[0, 0]:
            return False
    return True


def _dense(lower: np.ndarray, count: int, centred: bool) -> tuple[np.ndarray, np.ndarray]:
    matrix = np.tril(lower) + np.tril(lower, -1).T
    if centred:
        matrix -= matrix.mean(axis=0)
        matrix -= matrix.mean(axis=1, keepdims=True)
    wanted = len(matrix) - count, len(matrix) - 1
    values, vectors = eigh(matrix, subset_by_index=wanted, check_finite=False)
    return values[::-1], vectors[:, ::-1]


def leading(
    lower: np.ndarray, size: int, count: int, centred: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` largest eigenvalues, descending, and their vectors, as columns.

    The matrix is positive semi-definite, given by the lower triangle of `lower[:size, :size]`.
    `centred` removes the means of its rows and columns first.
    """
    most = min(size - 2, MAX_STEPS)
    basis, bands = np.empty((most + 1, size)), np.empty((2, most))
    done, steps = 0, 6 * count + (12 if centred else 2)
    while size > DENSE_SIZE and count < steps <= most:
        if not _extend(lower, centred, basis, bands, done, steps):
            break
        diagonal, beside = bands[0, :steps], bands[1, :steps].copy()
        found, values, vectors, failed = lapack.dstemr(
            diagonal, beside, 2, 0.0, 0.0, steps - count + 1, steps
        )
        if failed or found != count:
            break
        if bands[1, steps - 1] * np.abs(vectors[-1, :count]).max() <= RESIDUAL * values[0]:
            return values[:count][::-1], basis[:steps].T @ vectors[:, :count][:, ::-1]
        done, steps = steps, steps + 8
    return _dense(lower[:size, :size], count, centred)
