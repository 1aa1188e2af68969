"""Φ: the distance from the whole constellation to that of the minimum cut.

`concepts[cut, slot]` holds every concept, and `problems[cut]` a cut's transport. Two concepts are
at least as far apart as their nodes' marginals, which gives a bound that rules out most cuts.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import Array, Workspace, bare_kernel, spend
from tomphi.iit.iit3.emd import hypercube_emd
from tomphi.iit.iit3.rounding import MILLION, POSITIVE, cut_key, millionths, tie_margin, ties_with
from tomphi.iit.iit3.transport import tight_legs, transport
from tomphi.iit.iit3.workspace import SETS
from tomphi.iit.lanes import (
    LANES,
    absolute,
    filled,
    if_below,
    load,
    maximum,
    minimum,
    store,
    summed,
)
from tomphi.iit.subsets import EFFECT, SET, SLOT

# Weights that grow with a mechanism's index, unevenly so that two plans do not weigh the same.
_LATENESS = np.floor(256 * np.sqrt(2 * np.arange(SETS) + 1))
_LANE = np.arange(float(LANES))


@bare_kernel
def minimum_cut(
    w: Workspace, concepts: Array, problems: Array, state: int
) -> tuple[float, int, bool]:
    """Return Φ in millionths, its cut (0 if Φ is), and whether another cut ties with it.

    The cut is left in w.cut, also if it makes no difference. A lone node has none.
    """
    everything, w.cut = (1 << w.nodes) - 1, 0
    if w.nodes == 1:
        return 0.0, 0, False
    for cut in range(1, everything):
        w.cut_bound[cut], w.cut_phi[cut] = _moment_bound(w, concepts, state, cut), np.inf
    least = np.inf
    for _ in range(1, everything):
        cut = 1
        for other in range(2, everything):
            cut = other if w.cut_bound[other] < w.cut_bound[cut] else cut
        limit = least + tie_margin(least)
        if w.cut_bound[cut] > limit:
            break
        w.cut_bound[cut] = np.inf
        spend(w, 1 << 4 * w.nodes)
        p = problems[cut]
        _load_masses(w, p, concepts, state, cut)
        if w.nodes > 4 and least < np.inf:  # exact costs take flows here, so try bounds first
            _load_costs(w, p, concepts, cut, -1.0)
            if transport(w, p, limit * MILLION) > limit * MILLION:
                continue
        _load_costs(w, p, concepts, cut, np.inf)
        w.cut_phi[cut] = np.rint(transport(w, p, limit * MILLION) / MILLION)
        least = min(least, w.cut_phi[cut])
        if least < POSITIVE:
            w.cut = cut
            return 0.0, 0, False

    first_key, winner, ties = 1 << 62, 0, 0
    for cut in range(1, everything):
        if w.cut_phi[cut] < np.inf and ties_with(w.cut_phi[cut], least):
            ties += 1
            key = cut_key(w.nodes, cut, everything ^ cut, 0, 0)
            if key < first_key:
                first_key, winner = key, cut
    w.cut = winner
    return w.cut_phi[winner], winner, ties > 1


@bare_kernel
def share_out(w: Workspace, p: Workspace, phi: float, shares: Array) -> None:
    """Charge each leg of a solved transport to the concept that it leaves, or reaches from null.

    Several plans can be optimal: all those that keep to the legs whose cost equals their prices.
    Of these, the one that charges early mechanisms most is taken.
    """
    for i in range(p.sources):
        legs = tight_legs(p, i)
        for j in range(p.targets):
            p.cost[i, j] = p.cost[i, j] * _LATENESS[_owner(p, i, j)] if legs >> j & 1 else np.inf
    transport(w, p, np.inf)
    total = 0.0
    for j in range(p.targets):
        senders = w.senders[j]
        while senders:
            i = trailing_zeros(senders)
            senders &= senders - 1
            charge = w.plan[i, j] * (p.cost[i, j] / _LATENESS[_owner(p, i, j)])
            shares[_owner(p, i, j)] += charge
            total += charge
    for mechanism in range(len(shares)):
        shares[mechanism] *= phi / total


@bare_kernel
def _owner(p: Workspace, i: int, j: int) -> int:
    return SET[p.source[i] if p.source[i] else p.target[j]]


@bare_kernel
def _moment_bound(w: Workspace, concepts: Array, state: int, cut: int) -> float:
    """A lower bound on a cut's Φ: the change in φ times marginal, on each side of the null's."""
    bound = 0.0
    for direction in range(2):
        origin = load(concepts[0, 0].on[direction])
        above = beneath = filled(0.0)
        for mechanism in range(1, 1 << w.nodes):
            a, b = concepts[0, SLOT[mechanism, state]], concepts[cut, SLOT[mechanism, state]]
            x = a.phi * (load(a.on[direction]) - origin)
            y = b.phi * (load(b.on[direction]) - origin)
            above += maximum(x, 0.0) - maximum(y, 0.0)
            beneath += minimum(x, 0.0) - minimum(y, 0.0)
            bound -= (a.phi + b.phi) * (0.5 / MILLION)  # what rounding may take off each distance
        bound += summed(absolute(above) + absolute(beneath))
    return bound


@bare_kernel
def _load_masses(w: Workspace, p: Workspace, concepts: Array, state: int, cut: int) -> None:
    """List the concepts that the cut changes. The null concept makes up the difference in φ."""
    sources = targets = 0
    surplus = 0.0
    for mechanism in range(1, 1 << w.nodes):
        slot = SLOT[mechanism, state]
        a, b = concepts[0, slot], concepts[cut, slot]
        if a.phi == b.phi and (a.phi == 0 or _coincide(w, a, b)):
            continue
        p.source[sources], p.supply[sources] = slot, a.phi
        p.target[targets], p.demand[targets] = slot, b.phi
        sources += a.phi > 0
        targets += b.phi > 0
        surplus += a.phi - b.phi
    p.source[sources], p.supply[sources] = 0, -surplus
    p.target[targets], p.demand[targets] = 0, surplus
    p.sources, p.targets = sources + (surplus < 0), targets + (surplus > 0)


@bare_kernel
def _coincide(w: Workspace, a: Workspace, b: Workspace) -> bool:
    """Whether two concepts are so close that their distance rounds to 0."""
    gap = summed(absolute(load(a.on[EFFECT]) - load(b.on[EFFECT])))
    for state in range(1 << w.nodes):
        gap += abs(a.cause[state] - b.cause[state])
    return gap < 1e-7


@bare_kernel
def _load_costs(w: Workspace, p: Workspace, concepts: Array, cut: int, limit: float) -> None:
    """Distances between concepts: cause EMD plus effect EMD. Past `limit`, they may be bounds."""
    size = 1 << w.nodes
    for first in range(0, p.targets, LANES):
        used = min(LANES, p.targets - first)
        for lane in range(LANES):
            slot = p.target[first + lane % used]
            target = concepts[cut if slot else 0, slot]
            for state in range(size):
                w.target_cause[state, lane] = target.cause[state]
            for node in range(w.nodes):
                w.target_effect[node, lane] = target.on[EFFECT, node]
        limits = if_below(load(_LANE), used, limit, -1.0)
        for i in range(p.sources):
            source, effect = concepts[0, p.source[i]], filled(0.0)
            for state in range(size):
                store(w.surplus[state], source.cause[state] - load(w.target_cause[state]))
            for node in range(w.nodes):
                effect += absolute(source.on[EFFECT, node] - load(w.target_effect[node]))
            cost = millionths(hypercube_emd(w, w.nodes, limits)) + millionths(effect)
            store(p.cost[i, first:], if_below(load(_LANE), used, cost, np.inf))
