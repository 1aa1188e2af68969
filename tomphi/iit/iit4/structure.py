"""The Φ-structure: the distinctions congruent with the system's states, and their relations.

A relation's φ_r is the number of unit states that its distinctions share, times the least
*density* among them (φ_d over the number of unit states in a distinction's two purviews). Summed
over all relations, a distinction is the least dense in 2**k - 1 of those that share a unit state
of its own, where k denser distinctions hold it too. So no relation is ever listed.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import bare_kernel, inline_kernel, spend
from tomphi.iit.connections import members
from tomphi.iit.iit4.workspace import is_close
from tomphi.iit.lanes import LANES, filled, summed
from tomphi.iit.memory import Array, Workspace
from tomphi.iit.subsets import CAUSE, EFFECT, NODES, SET, SETS, SIZE, SLOT, STATE

# With more combinations of tied purviews than this, PyPhi settles one distinction at a time.
_EXHAUSTIVE = 4096
# PyPhi's order of mechanisms, for each size of system, and of tied purviews: as tuples of nodes.
_MECHANISM_ORDER = np.array(
    [
        sorted(range(1, SETS), key=lambda m: (m >> n > 0, m.bit_count(), members(m)))
        for n in range(NODES + 1)
    ]
)
_PURVIEW_RANK = np.argsort(sorted(range(SETS), key=members))
_BITS = (np.arange(SETS)[:, None] >> np.arange(LANES) & 1).astype(float)

# Equal shares, summed over the relations of a distinction with any of k denser ones: its own,
# and that of each of the k.
_OWN_SHARE = np.array([(2 ** (k + 1) - 2 - k) / (k + 1) for k in range(SETS)])
_OTHER_SHARE = np.array([0.0, *(((k - 1) * 2**k + 1) / (k * (k + 1)) for k in range(1, SETS))])


@bare_kernel
def unfold(w: Workspace, state: int, cause: int, effect: int) -> float:
    """Build the structure for the system's specified states, and return its Φ = Σφ_d + Σφ_r.

    A distinction with several congruent purviews takes those that make Φ greatest. w.least and
    w.greatest are widened to hold the Φ of every choice.
    """
    count, combinations, phi = 0, 1, 0.0
    for rank in range((1 << w.nodes) - 1):
        mechanism = _MECHANISM_ORDER[w.nodes, rank]
        slot = SLOT[mechanism, state]
        if (
            w.phi[slot, EFFECT] > 0
            and _read(w, count, slot, CAUSE, cause)
            and _read(w, count, slot, EFFECT, effect)
        ):
            w.mechanism[count], w.by_density[count] = mechanism, count
            w.distinction_phi[count] = min(w.phi[slot, CAUSE], w.phi[slot, EFFECT])
            phi += w.distinction_phi[count]
            _choose(w, count, 0, cause, effect)
            combinations = min(combinations * _options(w, count), _EXHAUSTIVE + 1)
            count += 1
    w.distinctions = count
    spend(w, 20 * w.words << w.nodes)
    least, greatest = np.inf, 0.0
    if combinations > _EXHAUSTIVE:
        least, greatest = _bound(w, cause, effect, False), _bound(w, cause, effect, True)
        _settle_in_turn(w, cause, effect)
    elif combinations > 1:
        least, greatest = _settle_jointly(w, combinations, cause, effect)
    relations = _relation_phi(w)
    w.least = min(w.least, phi + min(least, relations))
    w.greatest = max(w.greatest, phi + max(greatest, relations))
    return phi + relations


@inline_kernel
def _read(w: Workspace, d: int, slot: int, direction: int, specified: int) -> int:
    """List a mechanism's maximal purviews whose states agree with the system's, and count them."""
    count, reading = 0, w.reading[d, direction]
    for word in range(w.words):
        bits = w.maximal[(2 * slot + direction) * w.words + word]
        while bits:
            t = word << 6 | trailing_zeros(bits)
            bits &= bits - 1
            if specified & SET[t] == STATE[t]:
                place = count
                while place and _PURVIEW_RANK[reading[place - 1]] > _PURVIEW_RANK[SET[t]]:
                    reading[place] = reading[place - 1]
                    place -= 1
                reading[place] = SET[t]
                count += 1
    w.readings[d, direction] = count
    return count


@bare_kernel
def share_out(w: Workspace, by_mechanism: Array, mechanism_phi: Array) -> None:
    """Give each mechanism its φ_d and an equal share of each relation that it is in."""
    for mechanism in range(len(by_mechanism)):
        by_mechanism[mechanism] = mechanism_phi[mechanism] = 0.0
    for unit in range(2 * NODES):
        w.unit_total[unit], w.unit_holders[unit] = 0.0, 0
        for d in range(w.distinctions):
            w.unit_holders[unit] += w.units[d] >> unit & 1
    for rank in range(w.distinctions - 1, -1, -1):
        d = w.by_density[rank]
        share, units = w.distinction_phi[d] + w.self_relation[d], w.units[d]
        while units:
            unit = trailing_zeros(units)
            units &= units - 1
            w.unit_holders[unit] -= 1
            share += w.unit_total[unit] + w.density[d] * _OWN_SHARE[w.unit_holders[unit]]
            w.unit_total[unit] += w.density[d] * _OTHER_SHARE[w.unit_holders[unit]]
        by_mechanism[w.mechanism[d]] = share
        mechanism_phi[w.mechanism[d]] = w.distinction_phi[d]


@bare_kernel
def _options(w: Workspace, d: int) -> int:
    return w.readings[d, CAUSE] * w.readings[d, EFFECT]


@bare_kernel
def _choose(w: Workspace, d: int, choice: int, cause: int, effect: int) -> None:
    """Give distinction `d` one of its pairs of purviews."""
    past = w.reading[d, CAUSE, choice // w.readings[d, EFFECT]]
    future = w.reading[d, EFFECT, choice % w.readings[d, EFFECT]]
    on, off = past & cause | future & effect, past & ~cause | future & ~effect
    w.choice[d], w.purview[d, CAUSE], w.purview[d, EFFECT] = choice, past, future
    w.units[d] = on << NODES | off
    w.density[d] = w.distinction_phi[d] / (SIZE[on] + SIZE[off])
    w.self_relation[d] = w.density[d] * SIZE[past & future & ~(cause ^ effect)]


@bare_kernel
def _relation_phi(w: Workspace) -> float:
    """Σφ_r. Leaves `by_density` sorted, densest first."""
    for rank in range(1, w.distinctions):
        d = w.by_density[rank]
        while rank and w.density[w.by_density[rank - 1]] < w.density[d]:
            w.by_density[rank] = w.by_density[rank - 1]
            rank -= 1
        w.by_density[rank] = d
    spend(w, 10 * w.distinctions)
    # A lane is a node: the non-empty sets of denser distinctions that hold it off, and on.
    off_sets = on_sets = relations = filled(0.0)
    own = 0.0
    for rank in range(w.distinctions):
        d = w.by_density[rank]
        off, on = _BITS[w.units[d] & SETS - 1], _BITS[w.units[d] >> NODES]
        off_shared, on_shared = off * off_sets, on * on_sets
        relations += w.density[d] * (off_shared + on_shared)
        off_sets += off_shared + off
        on_sets += on_shared + on
        own += w.self_relation[d]
    return summed(relations) + own


@bare_kernel
def _bound(w: Workspace, cause: int, effect: int, upper: bool) -> float:
    """A bound on Σφ_r over all choices, which grows with each distinction's units and density."""
    for d in range(w.distinctions):
        _choose(w, d, 0, cause, effect)
        units, density, own = w.units[d], w.density[d], w.self_relation[d]
        for choice in range(1, _options(w, d)):
            _choose(w, d, choice, cause, effect)
            units = units | w.units[d] if upper else units & w.units[d]
            density = max(density, w.density[d]) if upper else min(density, w.density[d])
            own = max(own, w.self_relation[d]) if upper else min(own, w.self_relation[d])
        w.units[d], w.density[d], w.self_relation[d] = units, density, own
    return _relation_phi(w)


@bare_kernel
def _exceeds(value: float, best: float) -> bool:
    return value > best and not is_close(value, best)


@bare_kernel
def _settle_jointly(
    w: Workspace, combinations: int, cause: int, effect: int
) -> tuple[float, float]:
    """Try every combination of choices, keep the first of greatest Σφ_r, and return the range."""
    least, best = np.inf, -1.0
    for _ in range(combinations):
        value = _relation_phi(w)
        least = min(least, value)
        if _exceeds(value, best):
            best = value
            for d in range(w.distinctions):
                w.best_choice[d] = w.choice[d]
        for d in range(w.distinctions - 1, -1, -1):
            if _options(w, d) > 1:
                _choose(w, d, (w.choice[d] + 1) % _options(w, d), cause, effect)
                if w.choice[d]:
                    break
    for d in range(w.distinctions):
        _choose(w, d, w.best_choice[d], cause, effect)
    return least, best


@bare_kernel
def _settle_in_turn(w: Workspace, cause: int, effect: int) -> None:
    """Give each distinction in turn its best choice, given the others' so far."""
    for d in range(w.distinctions):
        _choose(w, d, 0, cause, effect)
    for d in range(w.distinctions):
        if _options(w, d) > 1:
            best, best_choice = -1.0, 0
            for choice in range(_options(w, d)):
                _choose(w, d, choice, cause, effect)
                value = _relation_phi(w)
                if _exceeds(value, best):
                    best, best_choice = value, choice
            _choose(w, d, best_choice, cause, effect)
