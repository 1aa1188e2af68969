"""The few leading eigenvectors of the corners of a symmetric matrix.

The search needs 4 of up to 1,000, twenty times a sample. LAPACK's dense solver takes over
wherever the Lanczos iteration breaks down or is slow to converge.
"""

import numpy as np
from scipy.linalg import eigh

from tomphi.iit.compiled import entry_kernel
from tomphi.iit.lanes import LANES
from tomphi.iit.memory import Array
from tomphi.network import lanczos

DENSE_SIZE = 32
Pairs = tuple[np.ndarray, np.ndarray]


@entry_kernel
def _halve(lower: Array, rows: Array, half: Array) -> None:
    """The matrix of these rows and columns, in the form that the iteration takes."""
    for i in range(len(half)):
        for j in range(i - i % LANES, i - i % LANES + LANES):
            half[i, j] = 0.0
        if i < len(rows):
            for j in range(i + 1):
                half[i, j] = lower[
                    np.uint64(max(rows[i], rows[j])), np.uint64(min(rows[i], rows[j]))
                ]
            half[i, i] /= 2
        else:
            for j in range(i):
                half[i, j] = 0.0


def _dense(half: np.ndarray, count: int, centred: bool) -> Pairs:
    matrix = np.tril(half) + np.tril(half).T
    if centred:
        matrix -= matrix.mean(axis=0)
        matrix -= matrix.mean(axis=1, keepdims=True)
    if len(matrix) <= DENSE_SIZE:
        values, vectors = np.linalg.eigh(matrix)
    else:
        wanted = len(matrix) - count, len(matrix) - 1
        values, vectors = eigh(matrix, subset_by_index=wanted, check_finite=False)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def leading(
    lower: np.ndarray,
    sizes: list[int],
    count: int,
    centred: bool = False,
    rows: np.ndarray | None = None,
) -> list[Pairs]:
    """For each size, the `count` largest eigenvalues, descending, and their vectors, as columns.

    The matrix is positive semi-definite, given by the lower triangle of `lower[:size, :size]`, or
    of its `rows[:size]` and the same columns. `centred` removes the means of its rows and columns.
    """
    largest = max(sizes)
    chosen = np.arange(len(lower))[slice(None) if rows is None else rows][:largest]
    half = lanczos.aligned(*[lanczos.padded(largest)] * 2)
    _halve(np.ascontiguousarray(lower, np.float64), np.ascontiguousarray(chosen), half)
    corners, basis, bands, scratch = lanczos.workspace(sizes)
    corners[(corners[:, 1] <= DENSE_SIZE) | (count > LANES), 2] = lanczos.FAILED
    values, vectors = np.empty((len(sizes), LANES)), np.empty((count, basis.shape[1]))
    lanczos.iterate(half, centred, corners, basis, bands, scratch, values, vectors)
    return [
        (own[:count], vectors[:, start : start + size].T)
        if state == lanczos.SOLVED
        else _dense(half[:size, :size], count, centred)
        for own, (start, size, state) in zip(values, corners.tolist(), strict=True)
    ]


class Solver:
    """For many whole matrices of one size: fill `half`, solve, and read the rows of `vectors`."""

    def __init__(self, size: int, count: int) -> None:
        self._size, self._count, padded = size, count, lanczos.padded(size)
        self.half, self.vectors = lanczos.aligned(padded, padded), lanczos.aligned(count, padded)
        self.vectors[:] = 0
        self._space, self._values = lanczos.workspace([size]), np.empty((1, LANES))

    def solve(self) -> float:
        """Gives the least of the eigenvalues."""
        size, count, corners = self._size, self._count, self._space[0]
        if size > DENSE_SIZE and count <= LANES:
            corners[0, 2] = lanczos.RUNNING
            lanczos.iterate(self.half, False, *self._space, self._values, self.vectors)
            if corners[0, 2] == lanczos.SOLVED:
                return float(self._values[0, count - 1])
        values, vectors = _dense(self.half[:size, :size], count, False)
        self.vectors[:, :size] = vectors.T
        return float(values[-1])
