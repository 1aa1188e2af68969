"""The earth mover's distance between two distributions over a hypercube, by Hamming distance.

By duality it is the greatest Σ height(x) * surplus(x) over heights that differ by one along every
edge, where the surplus is the difference of the two distributions. Up to four dimensions such
heights have a short description, which gives a formula. Beyond, they come from a flow.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.iit3.workspace import NODES, SETS
from tomphi.iit.subsets import Workspace, bare_kernel

_DUST = 1e-15
_NEIGHBOURS = np.array([sum(1 << (x ^ 1 << axis) for axis in range(NODES)) for x in range(SETS)])


@bare_kernel
def hypercube_emd(w: Workspace, dimensions: int, limit: float) -> float:
    """The distance for w.surplus, which is used up; or, past `limit`, any bound that passes it."""
    d = w.surplus
    if dimensions == 4:
        return _tesseract(w)
    if dimensions == 3:
        return _cube(w)
    if dimensions == 2:
        return max(abs(d[1] + d[3]) + abs(d[2] + d[3]), abs(d[0] + d[3]))
    if dimensions == 1:
        return abs(d[1])
    return flow_emd(w, dimensions, limit) if dimensions else 0.0


@bare_kernel
def _cube(w: Workspace) -> float:
    """Heights are the distance from a vertex, or have three levels with one parity in between."""
    d = w.surplus
    slopes = (
        abs(d[1] + d[3] + d[5] + d[7])
        + abs(d[2] + d[3] + d[6] + d[7])
        + abs(d[4] + d[5] + d[6] + d[7])
    )
    even = abs(d[0]) + abs(d[3]) + abs(d[5]) + abs(d[6])
    odd = abs(d[1]) + abs(d[2]) + abs(d[4]) + abs(d[7])
    return max(slopes, even, odd)


@bare_kernel
def _tesseract(w: Workspace) -> float:
    """Heights are the distance from a vertex, or parity with some vertices pushed further out.

    The pushed vertices are never adjacent, so the best are a maximal independent set.
    """
    d = w.surplus
    slopes = 0.0
    for axis in range(4):
        upper = 0.0
        for rest in range(8):
            upper += d[(rest >> axis << 1 | 1) << axis | rest & (1 << axis) - 1]
        slopes += abs(upper)
    # Listed so that even[i] and odd[j] are adjacent when i ^ j is 0, 1, 2 or 4.
    even = d[0], d[9], d[10], d[3], d[12], d[5], d[6], d[15]
    odd = d[8], d[1], d[2], d[11], d[4], d[13], d[14], d[7]
    parity = ((even[0] + even[1]) + (even[2] + even[3])) + (
        (even[4] + even[5]) + (even[6] + even[7])
    )
    even_high = _heaviest_independent_set(_gains(even, -1.0), _gains(odd, 1.0))
    odd_high = _heaviest_independent_set(_gains(even, 1.0), _gains(odd, -1.0))
    return max(slopes, 2 * even_high + parity, 2 * odd_high - parity)


@bare_kernel(forceinline=True)
def _gains(d: tuple[float, ...], sign: float) -> tuple[float, ...]:
    a, b, c, e = max(sign * d[0], 0.0), max(sign * d[1], 0.0), sign * d[2], sign * d[3]
    f, g, h, i = sign * d[4], sign * d[5], sign * d[6], sign * d[7]
    return a, b, max(c, 0.0), max(e, 0.0), max(f, 0.0), max(g, 0.0), max(h, 0.0), max(i, 0.0)


@bare_kernel(forceinline=True)
def _heaviest_independent_set(even: tuple[float, ...], odd: tuple[float, ...]) -> float:
    """Search the 42 maximal ones: a whole parity, one vertex and four, or two and two."""
    all_even = all_odd = best = 0.0
    for i in range(8):
        all_even += even[i]
        all_odd += odd[i]
        # A vertex is not adjacent to those of the other parity at i ^ 3, 5, 6 and 7.
        one_even = even[i] + (odd[i ^ 3] + odd[i ^ 5]) + (odd[i ^ 6] + odd[i ^ 7])
        one_odd = odd[i] + (even[i ^ 3] + even[i ^ 5]) + (even[i ^ 6] + even[i ^ 7])
        best = max(best, max(one_even, one_odd))
    for step, offset in ((1, 6), (2, 5), (4, 3), (3, 5), (5, 3), (6, 3)):
        pairs = 0.0
        for i in range(8):
            if i < i ^ step:
                two_even = even[i] + even[i ^ step]
                pairs = max(pairs, two_even + (odd[i ^ offset] + odd[i ^ offset ^ step]))
        best = max(best, pairs)
    return max(best, all_even, all_odd)


@bare_kernel
def flow_emd(w: Workspace, dimensions: int, limit: float) -> float:
    """`hypercube_emd` in any dimension, by the primal-dual method.

    Earth moves downhill, or back along an edge that carries some. When a vertex's surplus can
    reach no deficit, all that it can reach is raised, which raises the bound. Sets of vertices
    are bit masks.
    """
    size = 1 << dimensions
    distance, rising = 0.0, 0
    for axis in range(dimensions):
        upper = 0.0
        for x in range(size):
            upper += w.surplus[x] if x >> axis & 1 else 0.0
        distance += abs(upper)
        rising |= (upper > 0) << axis
    sources = sinks = 0
    for x in range(size):
        sources |= (w.surplus[x] > _DUST) << x
        sinks |= (w.surplus[x] < -_DUST) << x
        downhill = 0
        for axis in range(dimensions):
            downhill |= (~(x ^ rising) >> axis & 1) << (x ^ 1 << axis)
            w.edge_flow[x, axis] = 0.0
        w.downhill[x], w.carrying[x] = downhill, 0

    while sources and sinks and distance <= limit:
        seen = frontier = sources & -sources
        depth = 0
        while frontier and not frontier & sinks:
            w.layer[depth] = frontier
            depth += 1
            reached = 0
            while frontier:
                x = trailing_zeros(frontier)
                frontier &= frontier - 1
                reached |= w.downhill[x] | w.carrying[x]
            frontier = reached & ~seen
            seen |= frontier
        if frontier:
            source, sink = trailing_zeros(sources), trailing_zeros(frontier & sinks)
            _move_earth(w, source, sink, depth)
            sources ^= (w.surplus[source] <= _DUST) << source
            sinks ^= (w.surplus[sink] >= -_DUST) << sink
            continue
        for x in range(size):
            around = _NEIGHBOURS[x] & (1 << size) - 1
            if seen >> x & 1:
                distance += 2 * w.surplus[x]
                w.downhill[x] |= around & ~seen
            else:
                w.downhill[x] &= ~seen
    return distance


@bare_kernel
def _move_earth(w: Workspace, source: int, sink: int, depth: int) -> None:
    """Trace a path back through the search's layers, and send along it all that fits."""
    amount = min(w.surplus[source], -w.surplus[sink])
    y = sink
    for level in range(depth - 1, -1, -1):
        above = w.layer[level] & _NEIGHBOURS[y] & ~w.downhill[y]
        x = trailing_zeros(above if above else w.layer[level] & w.carrying[y])
        if not above:
            amount = min(amount, w.edge_flow[x & y, trailing_zeros(x ^ y)])
        w.layer[level] = y = x
    w.surplus[source] -= amount
    w.surplus[sink] += amount
    y = sink
    for level in range(depth - 1, -1, -1):
        x = w.layer[level]
        axis = trailing_zeros(x ^ y)
        flow = w.edge_flow[x & y, axis] + (amount if w.downhill[x] >> y & 1 else -amount)
        w.edge_flow[x & y, axis] = flow
        w.carrying[x] = w.carrying[x] & ~(1 << y) | (flow > 0) << y
        w.carrying[y] = w.carrying[y] & ~(1 << x) | (flow > 0) << x
        y = x
