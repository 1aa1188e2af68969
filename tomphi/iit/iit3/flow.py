"""The earth mover's distance on a hypercube of any dimension, by the primal-dual method."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import bare_kernel, inline_kernel
from tomphi.iit.iit3.workspace import NODES, SETS
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import even_of

_DUST = 1e-15
_NEIGHBOURS = (1 << (np.arange(SETS)[:, None] ^ 1 << np.arange(NODES))).sum(axis=1)


@bare_kernel
def flow_emd(w: Workspace, dimensions: int, limit: float) -> float:
    """The distance for w.earth, which is used up; or, past `limit`, any bound that passes it.

    Earth moves downhill, or back along an edge that carries some. When a vertex's surplus can
    reach no deficit, all that it can reach is raised, which raises the bound. Sets of vertices
    are bit masks.
    """
    size, sources, sinks = 1 << dimensions, 0, 0
    distance = _start(w, dimensions)
    for x in range(size):
        sources |= (w.earth[x] > _DUST) << x
        sinks |= (w.earth[x] < -_DUST) << x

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
            sources ^= (w.earth[source] <= _DUST) << source
            sinks ^= (w.earth[sink] >= -_DUST) << sink
            continue
        for x in range(size):  # edges now lead down out of the raised set, and none down into it
            raised = seen >> x & 1
            distance += 2 * raised * w.earth[x]
            around = _NEIGHBOURS[x] & (2 << size - 1) - 1
            w.downhill[x] = w.downhill[x] & (~seen | -raised) | around & ~seen & -raised
    return distance


@inline_kernel
def _start(w: Workspace, dimensions: int) -> float:
    """Put one parity's surpluses high and its deficits low, and give the bound that this makes.

    Each of them then settles what it can with its neighbours.
    """
    size, even, odd, low = 1 << dimensions, 0.0, 0.0, 0
    for pair in range(0, size, 2):
        even += abs(w.earth[even_of(pair)])
        odd += abs(w.earth[even_of(pair) ^ 1])
        w.carrying[pair] = w.carrying[pair + 1] = 0
    for pair in range(0, size, 2):
        x = even_of(pair) ^ (odd > even)
        high, carrying = w.earth[x] > 0, 0
        sign, left = 2.0 * high - 1.0, abs(w.earth[x])
        for axis in range(dimensions):
            y = x ^ 1 << axis
            wanted = -sign * w.earth[y]
            wanted = wanted if wanted > 0 else 0.0
            amount = w.edge_flow[x & y, axis] = wanted if wanted < left else left
            left, w.earth[y] = left - amount, w.earth[y] + sign * amount
            carrying |= (amount > 0) << y
            w.carrying[y] |= (amount > 0) << x
        w.earth[x], w.carrying[x] = sign * left, carrying
        w.downhill[x], low = high * (_NEIGHBOURS[x] & (2 << size - 1) - 1), low | (not high) << x
    for pair in range(0, size, 2):
        y = even_of(pair) ^ (odd <= even)
        w.downhill[y] = _NEIGHBOURS[y] & low
    return odd if odd > even else even


@bare_kernel
def _move_earth(w: Workspace, source: int, sink: int, depth: int) -> None:
    """Trace a path back through the search's layers, and send along it all that fits."""
    amount = min(w.earth[source], -w.earth[sink])
    y = sink
    for level in range(depth - 1, -1, -1):
        above = w.layer[level] & _NEIGHBOURS[y] & ~w.downhill[y]
        x = trailing_zeros(above if above else w.layer[level] & w.carrying[y])
        if not above:
            amount = min(amount, w.edge_flow[x & y, trailing_zeros(x ^ y)])
        w.layer[level] = y = x
    w.earth[source] -= amount
    w.earth[sink] += amount
    y = sink
    for level in range(depth - 1, -1, -1):
        x = w.layer[level]
        axis = trailing_zeros(x ^ y)
        flow = w.edge_flow[x & y, axis] + (amount if w.downhill[x] >> y & 1 else -amount)
        w.edge_flow[x & y, axis] = flow
        w.carrying[x] = w.carrying[x] & ~(1 << y) | (flow > 0) << y
        w.carrying[y] = w.carrying[y] & ~(1 << x) | (flow > 0) << x
        y = x
