"""The distance between two constellations: the whole network's concepts, and those under a cut."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import bare_kernel, inline_kernel, spend
from tomphi.iit.iit3.emd import hypercube_emd, parity_bound
from tomphi.iit.iit3.flow import flow_emd
from tomphi.iit.iit3.rounding import MILLION, millionths
from tomphi.iit.iit3.transport import tight_legs, transport
from tomphi.iit.iit3.workspace import CAUSE_ON, CAUSE_STATE, EFFECT_ON, SETS
from tomphi.iit.lanes import LANES, Lanes, absolute, filled, load_at, maximum, store_at, where
from tomphi.iit.memory import Array, Workspace
from tomphi.iit.subsets import SET, SLOT

# Weights that grow with a mechanism's index, unevenly so that two plans do not weigh the same.
_LATENESS = np.floor(256 * np.sqrt(2 * np.arange(SETS) + 1))


@bare_kernel
def load_whole(w: Workspace, state: int) -> None:
    """Lay the whole network's concepts in a state side by side."""
    for mechanism in range(1 << w.nodes):
        slot = SLOT[mechanism, state]
        for past in range(1 << w.nodes):
            w.whole[CAUSE_STATE + past, mechanism] = w.concept[0, slot, CAUSE_STATE + past, 0]
        for node in range(w.nodes):
            w.whole[EFFECT_ON + node, mechanism] = w.concept[0, slot, EFFECT_ON + node, 0]
            w.whole[CAUSE_ON + node, mechanism] = w.concept[0, slot, CAUSE_ON + node, 0]


@bare_kernel
def distance_to_cut(w: Workspace, state: int, cut: int, limit: float) -> float:
    """In millionths, after `load_whole`; or, past `limit`, any bound that passes it.

    Lower bounds on the costs are tried first, where there is a limit to pass. Beyond four nodes
    each exact cost takes a flow, so only those that an optimal plan could use are computed.
    """
    p, batch, lane = w.problem[cut], cut // LANES, cut % LANES
    targets = _load_masses(w, p, state, batch, lane)
    exact = w.nodes <= 4 and limit == np.inf
    _load_costs(w, p, batch, lane, targets, exact)
    while True:
        spend(w, 1 << 3 * w.nodes + 2)
        total = transport(w, p, limit * MILLION)
        if total > limit * MILLION or exact:
            return np.rint(total / MILLION)
        if w.nodes <= 4:
            exact = True
            _load_costs(w, p, batch, lane, targets, exact)
        elif not _tighten(w, p, batch, lane):
            return np.rint(total / MILLION)


@bare_kernel
def _load_masses(w: Workspace, p: Workspace, state: int, batch: int, lane: int) -> int:
    """List the concepts that the cut changes, and give the targets among them.

    The null concept makes up the difference in φ.
    """
    sources, targets, surplus = 0, 0, 0.0
    for mechanism in range(1, 1 << w.nodes):
        slot = SLOT[mechanism, state]
        whole, cut = w.phi[0, slot, 0], w.phi[batch, slot, lane]
        if whole == cut and _coincide(w, slot, batch, lane):
            whole = cut = 0.0
        p.source[sources], p.supply[sources], p.demand[mechanism] = slot, cut, whole
        sources += cut > 0
        targets |= (whole > 0) << mechanism
        surplus += whole - cut
    p.source[sources], p.supply[sources] = 0, surplus
    p.demand[0] = -surplus if surplus < 0 else 0.0
    p.sources, p.targets = sources + (surplus > 0), 1 << w.nodes
    return targets | (surplus < 0)


@inline_kernel
def _coincide(w: Workspace, slot: int, batch: int, lane: int) -> bool:
    """Whether a cut moves a concept so little that the distance rounds to 0."""
    concept, gap = w.concept[batch, slot], 0.0
    for node in range(w.nodes):
        gap += abs(w.whole[EFFECT_ON + node, SET[slot]] - concept[EFFECT_ON + node, lane])
    for past in range(1 << w.nodes):
        gap += abs(w.whole[CAUSE_STATE + past, SET[slot]] - concept[CAUSE_STATE + past, lane])
    return gap < 1e-7


@bare_kernel
def _load_costs(
    w: Workspace, p: Workspace, batch: int, lane: int, targets: int, exact: bool
) -> None:
    """Distances between concepts, cause EMD plus effect EMD; or else lower bounds on them."""
    for i in range(p.sources):
        concept = w.concept[batch, p.source[i]]
        p.bounded[i] = targets
        for j in range(0, p.targets, LANES):
            effect = cause = filled(0.0)
            for node in range(w.nodes):
                effect += absolute(_apart(w, j, concept, lane, EFFECT_ON + node))
                cause += absolute(_apart(w, j, concept, lane, CAUSE_ON + node))
            for past in range(1 << w.nodes):
                w.surplus[0, past] = _apart(w, j, concept, lane, CAUSE_STATE + past)
            if exact:
                cause = hypercube_emd(w.surplus[0], w.nodes)
            else:
                cause = maximum(cause, parity_bound(w.surplus[0], w.nodes))
            cost = millionths(cause) + millionths(effect)
            store_at(p.cost[i], j, where(targets >> j, cost, np.inf))


@inline_kernel
def _apart(w: Workspace, j: int, concept: Workspace, lane: int, coordinate: int) -> Lanes:
    """The whole network's concepts from mechanism `j` on, less one of a cut."""
    return load_at(w.whole[coordinate], j) - concept[coordinate, lane]


@bare_kernel
def _tighten(w: Workspace, p: Workspace, batch: int, lane: int) -> bool:
    """Make the cost of each tight leg exact, and return whether any rose."""
    rose = False
    for i in range(p.sources):
        concept = w.concept[batch, p.source[i]]
        legs = tight_legs(p, i) & p.bounded[i]
        p.bounded[i] &= ~legs
        while legs:
            j, effect = trailing_zeros(legs), 0.0
            legs &= legs - 1
            for past in range(1 << w.nodes):
                w.earth[past] = w.whole[CAUSE_STATE + past, j] - concept[CAUSE_STATE + past, lane]
            for node in range(w.nodes):
                effect += abs(w.whole[EFFECT_ON + node, j] - concept[EFFECT_ON + node, lane])
            cost = millionths(flow_emd(w, w.nodes, np.inf)) + millionths(effect)
            rose |= cost != p.cost[i, j]
            p.cost[i, j] = cost
    return rose


@bare_kernel
def share_out(w: Workspace, p: Workspace, phi: float, shares: Array) -> None:
    """Charge each leg of a solved transport to its concept of the whole network, or else the cut's.

    Several plans can be optimal: all those that keep to the legs whose cost equals their prices.
    Of these, the one that charges early mechanisms most is taken.
    """
    for i in range(p.sources):
        legs, to_null = tight_legs(p, i), _LATENESS[SET[p.source[i]]]
        for j in range(0, p.targets, LANES):
            lateness = where(j == 0, to_null, load_at(_LATENESS, j))
            store_at(p.cost[i], j, where(legs >> j, load_at(p.cost[i], j) * lateness, np.inf))
    transport(w, p, np.inf)
    total = 0.0
    for j in range(p.targets):
        senders = w.senders[j]
        while senders:
            i = trailing_zeros(senders)
            senders &= senders - 1
            owner = j if j else SET[p.source[i]]
            charge = w.plan[i, j] * (p.cost[i, j] / _LATENESS[owner])
            shares[owner] += charge
            total += charge
    for mechanism in range(p.targets):
        shares[mechanism] *= phi / total
