"""The Φ-structure: the distinctions congruent with the system's states, and their relations.

A relation's φ_r is the number of unit states that its distinctions share, times the least
*density* among them (φ_d over the number of unit states in a distinction's two purviews). Summed
over all relations, a distinction is the least dense in 2**k - 1 of those that share a unit state
of its own, where k denser distinctions hold it too. So no relation is ever listed.
"""

import numpy as np

from tomphi.iit.compiled import Array, Workspace, bare_kernel, int64
from tomphi.iit.iit4.workspace import TOLERANCE
from tomphi.iit.subsets import CAUSE, EFFECT, NODES, SETS, SIZE, SLOT, is_close, members

# With more combinations of tied purviews than this, PyPhi settles one distinction at a time.
_EXHAUSTIVE = 4096
_MECHANISM_ORDER = np.array(sorted(range(1, SETS), key=lambda m: (m.bit_count(), members(m))))

# Equal shares, summed over the relations of a distinction with any of k denser ones: its own,
# and that of each of the k.
_OWN_SHARE = np.array([(2 ** (k + 1) - 2 - k) / (k + 1) for k in range(SETS)])
_OTHER_SHARE = np.array([0.0, *(((k - 1) * 2**k + 1) / (k * (k + 1)) for k in range(1, SETS))])


@bare_kernel
def unfold(w: Workspace, state: int, cause: int, effect: int) -> float:
    """Build the structure for the system's specified states, and return its Φ = Σφ_d + Σφ_r.

    A distinction with several congruent purviews takes those that make Φ greatest.
    """
    count, combinations, phi = 0, 1, 0.0
    for mechanism in _MECHANISM_ORDER:
        slot = SLOT[mechanism, state]
        if mechanism >> w.nodes or w.phi[slot, EFFECT] == 0:
            continue
        for direction in range(2):
            specified = cause if direction == CAUSE else effect
            readings = 0
            for index in range(w.maxima[slot, direction]):
                purview = w.maximal_purview[slot, direction, index]
                if w.maximal_states[slot, direction, index] >> (specified & purview) & 1:
                    w.reading[count, direction, readings] = purview
                    readings += 1
            w.readings[count, direction] = readings
        if _options(w, count):
            w.mechanism[count], w.by_density[count] = mechanism, count
            w.distinction_phi[count] = min(w.phi[slot, CAUSE], w.phi[slot, EFFECT])
            phi += w.distinction_phi[count]
            _choose(w, count, 0, cause, effect)
            combinations = min(combinations * _options(w, count), _EXHAUSTIVE + 1)
            count += 1
    w.distinctions = count
    if combinations > _EXHAUSTIVE:
        _settle_in_turn(w, cause, effect)
    elif combinations > 1:
        _settle_jointly(w, combinations, cause, effect)
    return phi + _relation_phi(w)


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
        share = w.distinction_phi[d] + w.self_relation[d]
        for unit in range(2 * NODES):
            if w.units[d] >> unit & 1:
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
    past = int64(w.reading[d, CAUSE, choice // w.readings[d, EFFECT]])
    future = int64(w.reading[d, EFFECT, choice % w.readings[d, EFFECT]])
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
    for unit in range(2 * NODES):
        w.unit_total[unit] = 0.0
    total = 0.0
    for rank in range(w.distinctions):
        d = w.by_density[rank]
        relations = 0.0
        for unit in range(2 * NODES):
            held = w.unit_total[unit] + 1.0 if w.units[d] >> unit & 1 else 0.0
            relations += w.unit_total[unit] if held else 0.0
            w.unit_total[unit] += held
        total += w.density[d] * relations + w.self_relation[d]
    return total


@bare_kernel
def _exceeds(value: float, best: float) -> bool:
    return value > best and not is_close(value, best, TOLERANCE)


@bare_kernel
def _settle_jointly(w: Workspace, combinations: int, cause: int, effect: int) -> None:
    """Try every combination of choices, and keep the first of greatest Σφ_r."""
    best = -1.0
    for _ in range(combinations):
        value = _relation_phi(w)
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


@bare_kernel
def _settle_in_turn(w: Workspace, cause: int, effect: int) -> None:
    """Give each distinction in turn its best choice, given the others' so far."""
    for d in range(w.distinctions):
        if _options(w, d) > 1:
            best, best_choice = -1.0, 0
            for choice in range(_options(w, d)):
                _choose(w, d, choice, cause, effect)
                value = _relation_phi(w)
                if _exceeds(value, best):
                    best, best_choice = value, choice
            _choose(w, d, best_choice, cause, effect)
