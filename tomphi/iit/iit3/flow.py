"""The earth mover's distance on a hypercube of any dimension, by the primal-dual method."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import bare_kernel
from tomphi.iit.iit3.workspace import NODES, SETS
from tomphi.iit.memory import Workspace

_DUST = 1e-15
_NEIGHBOURS = (1 << (np.arange(SETS)[:, None] ^ 1 << np.arange(NODES))).sum(axis=1)


@bare_kernel
def flow_emd(w: Workspace, dimensions: int, limit: float) -> float:
    """The distance for w.earth, which is used up; or, past `limit`, any bound that passes it.

    Earth moves downhill, or back along an edge that carries some. When a vertex's surplus can
    reach no deficit, all that it can reach is raised, which raises the bound. Sets of vertices
    are bit masks.
    """
    size = 1 << dimensions
    distance, rising = 0.0, 0
    for axis in range(dimensions):
        upper = 0.0
        for x in range(size):
            upper += w.earth[x] if x >> axis & 1 else 0.0
        distance += abs(upper)
        rising |= (upper > 0) << axis
    sources = sinks = 0
    for x in range(size):
        sources |= (w.earth[x] > _DUST) << x
        sinks |= (w.earth[x] < -_DUST) << x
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
            sources ^= (w.earth[source] <= _DUST) << source
            sinks ^= (w.earth[sink] >= -_DUST) << sink
            continue
        for x in range(size):
            around = _NEIGHBOURS[x] & (2 << size - 1) - 1
            if seen >> x & 1:
                distance += 2 * w.earth[x]
                w.downhill[x] |= around & ~seen
            else:
                w.downhill[x] &= ~seen
    return distance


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
