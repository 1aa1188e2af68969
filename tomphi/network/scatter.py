"""Kernels for the principal components of a narrow series, whose rows are padded to whole lanes."""

import numpy as np

from tomphi.iit.compiled import entry_kernel
from tomphi.iit.lanes import LANES, filled, fused, load_at, store_at, summed
from tomphi.iit.memory import Array

BLOCK = 64  # rows that stay in the cache while their products are summed


@entry_kernel
def shift(series: Array, first: int, shifted: Array, energy: Array) -> None:
    """The series less the mean of its `first` rows, and its running sum of squares.

    The last row of `shifted` is scratch, here and in `project`.
    """
    width, mean, total = series.shape[1], shifted[len(series)], 0.0
    for j in range(len(mean)):
        mean[j] = 0.0
    for time in range(first):
        for j in range(width):
            mean[j] += series[time, j] / first
    for time in range(len(series)):
        row, square = shifted[time], filled(0.0)
        store_at(row, len(row) - LANES, filled(0.0))
        for j in range(width):
            row[j] = series[time, j] - mean[j]
        for j in range(0, len(row), LANES):
            whole = load_at(row, j) + load_at(mean, j)
            square = fused(whole, whole, square)
        total += summed(square)
        energy[time] = total


@entry_kernel
def extend(
    shifted: Array, start: int, end: int, moments: Array, total: Array, half: Array
) -> tuple[float, float]:
    """Add rows to the sums of products and the sums, and make `half` of all the rows' scatter.

    Gives the traces of the scatter matrix and of the moments.
    """
    width, flat = shifted.shape[1], shifted.flat
    for time in range(start, end):
        for j in range(0, width, LANES):
            store_at(total, j, load_at(total, j) + load_at(shifted, time * width + j))
    for block in range(start, end, BLOCK):
        for i in range(0, width, 4):
            for j in range(0, i + 4, LANES):
                at = i * width + j
                a, b = load_at(moments, at), load_at(moments, at + width)
                c, d = load_at(moments, at + 2 * width), load_at(moments, at + 3 * width)
                for row in range(block * width, min(block + BLOCK, end) * width, width):
                    own, k = load_at(shifted, row + j), np.uint64(row + i)
                    a, b = fused(own, flat[k], a), fused(own, flat[k + np.uint64(1)], b)
                    c = fused(own, flat[k + np.uint64(2)], c)
                    d = fused(own, flat[k + np.uint64(3)], d)
                store_at(moments, at, a)
                store_at(moments, at + width, b)
                store_at(moments, at + 2 * width, c)
                store_at(moments, at + 3 * width, d)
    spread = trace = 0.0
    for i in range(width):
        for j in range(0, i + 1, LANES):
            at = i * width + j
            store_at(half, at, fused(load_at(total, j), -total[i] / end, load_at(moments, at)))
        for j in range(i + 1, i - i % LANES + LANES):
            half[i, j] = 0.0
        spread, trace = spread + half[i, i], trace + moments[i, i]
        half[i, i] /= 2
    return spread, trace


@entry_kernel
def project(shifted: Array, total: Array, vectors: Array, out: Array) -> None:
    """The first rows, less their mean, along each row of `vectors`."""
    width, last, means = shifted.shape[1], len(out) - 1, shifted[len(shifted) - 1]
    for node in range(len(vectors)):
        mean = filled(0.0)
        for j in range(0, width, LANES):
            mean = fused(load_at(total, j), load_at(vectors, node * width + j), mean)
        means[node] = summed(mean) / len(out)
    for p in range(0, len(out), 4):  # past the end, the last row is done again
        q, r, s = min(p + 1, last), min(p + 2, last), min(p + 3, last)
        for node in range(len(vectors)):
            offset = means[node]
            a = b = c = d = filled(0.0)
            for j in range(0, width, LANES):
                own = load_at(vectors, node * width + j)
                a = fused(load_at(shifted, p * width + j), own, a)
                b = fused(load_at(shifted, q * width + j), own, b)
                c = fused(load_at(shifted, r * width + j), own, c)
                d = fused(load_at(shifted, s * width + j), own, d)
            out[p, node], out[q, node] = summed(a) - offset, summed(b) - offset
            out[r, node], out[s, node] = summed(c) - offset, summed(d) - offset


@entry_kernel
def combine(weights: Array, series: Array, rows: Array, out: Array) -> None:
    """Add weightsᵀ series[rows] to `out`, with no copy of the rows."""
    last = len(weights) - 1
    for p in range(0, len(weights), 4):
        q, r, s = min(p + 1, last), min(p + 2, last), min(p + 3, last)
        a, b, c, d = series[rows[p]], series[rows[q]], series[rows[r]], series[rows[s]]
        for node in range(len(out)):
            wa, wb = weights[p, node], weights[q, node] * (q > p)
            wc, wd, own = weights[r, node] * (r > q), weights[s, node] * (s > r), out[node]
            for j in range(len(own)):
                own[j] += wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
