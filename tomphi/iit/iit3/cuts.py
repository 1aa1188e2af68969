"""Φ: the distance from the whole constellation to that of the minimum cut.

`concepts[cut, slot]` holds every concept, and `concepts[0, 0]` the null concept. Two concepts are
at least as far apart as their nodes' marginals are, which gives the bounds that rule out most cuts.
"""

import numpy as np

from tomphi.iit.iit3.emd import hypercube_emd
from tomphi.iit.iit3.transport import transport
from tomphi.iit.iit3.workspace import (
    MILLION,
    NODES,
    SETS,
    cut_key,
    first_largest,
    is_positive,
    millionths,
    tie_margin,
    ties_with,
)
from tomphi.iit.subsets import (
    CAUSE,
    EFFECT,
    FIRST,
    SET,
    SIZE,
    SLOT,
    STATE,
    Array,
    Workspace,
    bare_kernel,
)

# Weights that grow with a mechanism's index, unevenly so that no two plans weigh the same.
_LATENESS = np.floor(256 * np.sqrt(2 * np.arange(SETS) + 1))
_BARRED = 1e13


@bare_kernel
def minimum_cut(w: Workspace, concepts: Array, state: int) -> tuple[float, int, bool]:
    """Return Φ in millionths, its cut, and whether another cut ties with it."""
    everything = (1 << w.nodes) - 1
    w.cut_bound[0] = -np.inf
    for cut in range(1, everything):
        w.cut_bound[cut], w.cut_phi[cut] = -_moment_bound(w, concepts, state, cut), np.inf
    least = np.inf
    for _ in range(1, everything):
        cut = first_largest(w.cut_bound, everything)
        limit = least + tie_margin(least)
        if -w.cut_bound[cut] > limit:
            break
        w.cut_bound[cut] = -np.inf
        _load_masses(w, concepts, state, cut)
        if least < np.inf:
            _load_costs(w, concepts, cut, False)
            if transport(w, limit * MILLION) > limit * MILLION:
                continue
        _load_costs(w, concepts, cut, True)
        w.cut_phi[cut] = np.rint(transport(w, limit * MILLION) / MILLION)
        least = min(least, w.cut_phi[cut])
        if not is_positive(least):
            return 0.0, 0, False

    first_key, winner, ties = 1 << 62, 0, 0
    for cut in range(1, everything):
        if w.cut_phi[cut] < np.inf and ties_with(w.cut_phi[cut], least):
            ties += 1
            key = cut_key(w.nodes, cut, everything ^ cut, 0, 0)
            if key < first_key:
                first_key, winner = key, cut
    return w.cut_phi[winner], winner, ties > 1


@bare_kernel
def share_out(w: Workspace, concepts: Array, state: int, cut: int, phi: float, out: Array) -> None:
    """Charge each leg of the transport to the concept that it leaves, or reaches from the null one.

    Several plans can be optimal: all those that keep to the legs whose cost equals their prices.
    Of these, the one that charges early mechanisms most is taken.
    """
    _load_masses(w, concepts, state, cut)
    _load_costs(w, concepts, cut, True)
    total = transport(w, np.inf)
    for i in range(w.sources):
        for j in range(w.targets):
            distance = w.distance[i, j] = w.cost[i, j]
            tight = distance == w.source_price[i] + w.target_price[j]
            w.cost[i, j] = distance * _LATENESS[_owner(w, i, j)] if tight else _BARRED
    transport(w, np.inf)
    for i in range(w.sources):
        for j in range(w.targets):
            out[_owner(w, i, j)] += w.plan[i, j] * w.distance[i, j] * (phi / total)


@bare_kernel
def _owner(w: Workspace, i: int, j: int) -> int:
    return SET[w.source[i] if w.source[i] else w.target[j]]


@bare_kernel
def _moment_bound(w: Workspace, concepts: Array, state: int, cut: int) -> float:
    """A lower bound on a cut's Φ: the change in φ times marginal, on each side of the null."""
    null = concepts[0, 0]
    mass = 0.0
    for direction in range(2):
        for node in range(NODES):
            w.above[direction, node] = w.below[direction, node] = 0.0
    for mechanism in range(1, 1 << w.nodes):
        a, b = concepts[0, SLOT[mechanism, state]], concepts[cut, SLOT[mechanism, state]]
        mass += a.phi + b.phi
        for direction in range(2):
            for node in range(NODES):
                x = a.phi * (a.on[direction, node] - null.on[direction, node])
                y = b.phi * (b.on[direction, node] - null.on[direction, node])
                w.above[direction, node] += max(x, 0.0) - max(y, 0.0)
                w.below[direction, node] += min(x, 0.0) - min(y, 0.0)
    bound = -mass / MILLION  # rounding may shorten every distance by a millionth
    for direction in range(2):
        for node in range(NODES):
            bound += abs(w.above[direction, node]) + abs(w.below[direction, node])
    return bound


@bare_kernel
def _load_masses(w: Workspace, concepts: Array, state: int, cut: int) -> None:
    """List the concepts that the cut changes. The null concept makes up the difference in φ."""
    sources = targets = 0
    surplus = 0.0
    for mechanism in range(1, 1 << w.nodes):
        slot = SLOT[mechanism, state]
        a, b = concepts[0, slot], concepts[cut, slot]
        if a.phi == b.phi and (a.phi == 0 or _distance(w, a, b, True) == 0):
            continue
        w.source[sources], w.supply[sources] = slot, a.phi
        w.target[targets], w.demand[targets] = slot, b.phi
        sources += a.phi > 0
        targets += b.phi > 0
        surplus += a.phi - b.phi
    w.source[sources], w.supply[sources] = 0, -surplus
    w.target[targets], w.demand[targets] = 0, surplus
    w.sources, w.targets = sources + (surplus < 0), targets + (surplus > 0)


@bare_kernel
def _load_costs(w: Workspace, concepts: Array, cut: int, exact: bool) -> None:
    for j in range(w.targets):
        target = concepts[cut if w.target[j] else 0, w.target[j]]
        for i in range(w.sources):
            w.cost[i, j] = _distance(w, concepts[0, w.source[i]], target, exact)


@bare_kernel
def _distance(w: Workspace, a: Workspace, b: Workspace, exact: bool) -> float:
    """The distance between two concepts, or a lower bound on it: cause EMD plus effect EMD."""
    cause = effect = 0.0
    for node in range(NODES):
        cause += abs(a.on[CAUSE, node] - b.on[CAUSE, node])
        effect += abs(a.on[EFFECT, node] - b.on[EFFECT, node])
    if not exact:
        return np.rint((cause + effect) * MILLION) - 2.0
    purview = a.cause_purview | b.cause_purview
    copies = 1 << w.nodes - SIZE[purview]
    for vertex in range(1 << SIZE[purview]):
        state = STATE[FIRST[purview] + vertex]
        w.surplus[vertex] = (a.cause[state] - b.cause[state]) * copies
    return millionths(hypercube_emd(w, SIZE[purview], np.inf)) + millionths(effect)
