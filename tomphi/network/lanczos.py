"""The Lanczos iteration, for several corners of one symmetric matrix in step.

The matrix is held as `half`: its lower triangle, with half of its diagonal and zeros above, so
that it equals half + halfᵀ. Every length is padded with zeros to whole lanes.
"""

from math import prod

import numpy as np

from tomphi.iit.compiled import bare_kernel, entry_kernel
from tomphi.iit.lanes import LANES, filled, fused, load_at, store_at, summed
from tomphi.iit.memory import Array
from tomphi.network.tridiagonal import ritz

MAX_STEPS = 200
RESIDUAL = 1e-11  # as a share of the least eigenvalue asked for
LEAD = 4  # rows of the basis before the first vector: zeros, and the constant if it is centred
STRIDE = 4  # steps between two tests of convergence
RUNNING, SOLVED, FAILED = 0, 1, 2
# glibc gives freed memory back to the system, and pays to get it again, until one larger block has
# been freed (mallopt(3), M_MMAP_THRESHOLD). That would be a quarter of a search's time.
np.empty(30 * 2**20, np.uint8)


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def aligned(*shape: int) -> np.ndarray:
    """Uninitialised floats that start a cache line."""
    memory = np.empty(prod(shape) + LANES)
    start = -memory.__array_interface__["data"][0] // 8 % LANES
    return memory[start : start - LANES].reshape(shape)


def workspace(sizes: list[int]) -> tuple[np.ndarray, ...]:
    """For `iterate`: each corner's place, size and state; the basis; the bands; and scratch."""
    starts = np.cumsum([0, *map(padded, sizes)])
    corners = np.array([(start, size, RUNNING) for start, size in zip(starts, sizes, strict=False)])
    basis = aligned(LEAD + min(MAX_STEPS, max(sizes)) + 1, starts[-1])
    return corners, basis, np.empty((len(sizes), 2, MAX_STEPS)), np.empty((LANES + 1, MAX_STEPS))


@bare_kernel
def _four_rows(half: Array, i: int, basis: Array, x: int, y: int) -> None:
    """What rows i to i + 3, and their mirror image, add at `y` for the vector at `x`."""
    flat, stride = basis.flat, half.shape[1]
    xa, xb, xc, xd = flat[x + i], flat[x + i + 1], flat[x + i + 2], flat[x + i + 3]
    sa = sb = sc = sd = filled(0.0)
    for j in range(0, i + 4, LANES):
        at, own = i * stride + j, load_at(basis, x + j)
        a, b = load_at(half, at), load_at(half, at + stride)
        c, d = load_at(half, at + 2 * stride), load_at(half, at + 3 * stride)
        sa, sb, sc, sd = fused(a, own, sa), fused(b, own, sb), fused(c, own, sc), fused(d, own, sd)
        total = fused(a, xa, fused(b, xb, load_at(basis, y + j)))
        store_at(basis, y + j, fused(c, xc, fused(d, xd, total)))
    flat[y + i] += summed(sa)
    flat[y + i + 1] += summed(sb)
    flat[y + i + 2] += summed(sc)
    flat[y + i + 3] += summed(sd)


@bare_kernel
def _remove(basis: Array, y: int, a: int, size: int) -> float:
    """Take from the vector at `y` its parts along that at `a`, which is given, and three before."""
    stride = basis.shape[1]
    b, c, d = a - stride, a - 2 * stride, a - 3 * stride
    sa = sb = sc = sd = filled(0.0)
    for j in range(0, size, LANES):
        own = load_at(basis, y + j)
        sa, sb = fused(load_at(basis, a + j), own, sa), fused(load_at(basis, b + j), own, sb)
        sc, sd = fused(load_at(basis, c + j), own, sc), fused(load_at(basis, d + j), own, sd)
    ka, kb, kc, kd = -summed(sa), -summed(sb), -summed(sc), -summed(sd)
    for j in range(0, size, LANES):
        own = fused(load_at(basis, a + j), ka, load_at(basis, y + j))
        own = fused(load_at(basis, c + j), kc, fused(load_at(basis, b + j), kb, own))
        store_at(basis, y + j, fused(load_at(basis, d + j), kd, own))
    return -ka


@bare_kernel
def _orthonormal(basis: Array, row: int, start: int, size: int) -> float:
    """Make a row's vector a unit one, at right angles to all before. Gives the length it had."""
    stride = basis.shape[1]
    y, square = row * stride + start, filled(0.0)
    for earlier in range(row - 1, LEAD - 2, -4):
        _remove(basis, y, earlier * stride + start, size)
    for j in range(0, size, LANES):
        square = fused(load_at(basis, y + j), load_at(basis, y + j), square)
    norm = np.sqrt(summed(square))
    for j in range(0, size, LANES):
        store_at(basis, y + j, load_at(basis, y + j) * (1 / norm))
    return norm


@bare_kernel
def _begin(basis: Array, start: int, size: int, centred: bool) -> None:
    for j in range(size + -size % LANES):
        for row in range(LEAD - 1):
            basis[row, start + j] = 0.0
        basis[LEAD - 1, start + j] = (centred and j < size) / np.sqrt(size)
        mixed = (j + 1) * 0x9E3779B1 & 0x7FFFFFFF
        mixed = (mixed ^ mixed >> 15) * 0x2C1B3C6D & 0x7FFFFFFF
        basis[LEAD, start + j] = (j < size) * ((mixed ^ mixed >> 13) / 2**31 - 0.5)
    _orthonormal(basis, LEAD, start, size)


@bare_kernel
def _step(half: Array, corners: Array, basis: Array, bands: Array, step: int) -> None:
    """One more vector for each corner. Rows are fetched from memory once, for all of them."""
    stride, row, rows = basis.shape[1], LEAD + step, 0
    for at in range(len(corners)):
        if corners[at, 2] == RUNNING:
            rows = max(rows, corners[at, 1])
            for j in range(0, corners[at, 1], LANES):
                store_at(basis, (row + 1) * stride + corners[at, 0] + j, filled(0.0))
    for i in range(0, rows, 4):
        for at in range(len(corners)):
            if corners[at, 2] == RUNNING and i < corners[at, 1]:
                x = row * stride + corners[at, 0]
                _four_rows(half, i, basis, x, x + stride)
    for at in range(len(corners)):
        if corners[at, 2] == RUNNING:
            start, size = corners[at, 0], corners[at, 1]
            for j in range(size, size + -size % LANES):  # rows that lie past the corner
                basis[row + 1, start + j] = 0.0
            x = row * stride + start
            bands[at, 0, step] = _remove(basis, x + stride, x, size)
            bands[at, 1, step] = _orthonormal(basis, row + 1, start, size)
            if not bands[at, 1, step] > 1e-10 * bands[at, 0, 0]:
                corners[at, 2] = FAILED  # a breakdown


@entry_kernel
def iterate(
    half: Array,
    centred: bool,
    corners: Array,
    basis: Array,
    bands: Array,
    scratch: Array,
    values: Array,
    vectors: Array,
) -> None:
    """Give each running corner a row of `values` and its columns of `vectors`, or fail it."""
    count, stride = len(vectors), basis.shape[1]
    first = 6 * count + (16 if centred else 2)
    for at in range(len(corners)):
        _begin(basis, corners[at, 0], corners[at, 1], centred)
    for steps in range(1, MAX_STEPS + 2):
        running = False
        for at in range(len(corners)):
            if corners[at, 2] == RUNNING and max(steps, first) > min(corners[at, 1] - 2, MAX_STEPS):
                corners[at, 2] = FAILED
            running |= corners[at, 2] == RUNNING
        if not running:
            return
        _step(half, corners, basis, bands, steps - 1)
        if steps < first or (steps - first) % STRIDE:
            continue
        for at in range(len(corners)):
            if corners[at, 2] == RUNNING:
                residual = ritz(bands[at], steps, count, values[at], scratch)
                if residual <= RESIDUAL * values[at, count - 1]:
                    corners[at, 2], start = SOLVED, corners[at, 0]
                    for one in range(count):
                        for j in range(start, start + corners[at, 1], LANES):
                            total = filled(0.0)
                            for step in range(steps):
                                own = load_at(basis, (LEAD + step) * stride + j)
                                total = fused(own, scratch[one, step], total)
                            store_at(vectors, one * stride + j, total)
