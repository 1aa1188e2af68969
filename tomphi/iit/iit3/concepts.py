"""Concepts: each mechanism's maximally irreducible cause and effect (Oizumi et al. 2014)."""

from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import bare_kernel, spend
from tomphi.iit.iit3.causes import measure_causes
from tomphi.iit.iit3.effects import measure_effects
from tomphi.iit.iit3.partitions import load_parts
from tomphi.iit.iit3.repertoires import FIRST_MARGINAL, apply_cuts, fill_repertoires
from tomphi.iit.iit3.rounding import POSITIVE, ties_with
from tomphi.iit.iit3.workspace import CAUSE_ON, CAUSE_STATE, EFFECT_ON
from tomphi.iit.lanes import LANES, filled, minimum, where
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import CAUSE, EFFECT, FIRST, SET, SIZE, SLOT


@bare_kernel
def find_concepts(w: Workspace) -> None:
    """Fill the concepts of the needed slots under every cut. Slot 0 is the null concept.

    A concept depends on its own nodes' state alone, so the network's states share it.
    """
    everything = (1 << w.nodes) - 1
    for batch in range((everything + LANES - 1) // LANES):
        apply_cuts(w, batch * LANES)
        cuts = (1 << LANES) - 1 & ~w.holding[everything]  # the lanes that hold one
        _expand(w, batch, 0, (1 << LANES) - 1)
        for slot in range(1, FIRST[everything + 1]):
            if not w.needed[slot]:
                continue
            spend(w, 1 << 4 * w.nodes - 3)
            fill_repertoires(w, slot)
            load_parts(w, slot)
            lanes, effect_tied = _core(w, batch, slot, EFFECT, cuts)
            lanes, cause_tied = _core(w, batch, slot, CAUSE, lanes)
            if not (w.phi[0, slot, 0] > 0 if batch else lanes & 1):
                # Only a cut through a mechanism can make a concept of it.
                lanes &= w.touching[SET[slot]] & ~w.holding[SET[slot]]
            phis = w.phis[batch, slot]
            w.phi[batch, slot] = where(lanes, minimum(phis[CAUSE], phis[EFFECT]), 0.0)
            w.tied[batch, slot] = lanes & (cause_tied | effect_tied)
            _expand(w, batch, slot, lanes)


@bare_kernel
def _core(w: Workspace, batch: int, slot: int, direction: int, lanes: int) -> tuple[int, int]:
    """Store the greatest φ over purviews, and its purview, for some lanes.

    Gives those in which it is positive, and those in which another purview ties with it.
    """
    best = measure_causes(w, slot, lanes) if direction == CAUSE else measure_effects(w, slot, lanes)
    lanes &= best >= POSITIVE
    purviews, phi, winner = w.preference[direction, SET[slot]], best, filled(0.0)
    found = tied = rank = 0
    while purviews[rank]:
        own = w.purview_phi[purviews[rank]]
        ties = lanes & ties_with(own, best)
        phi, winner = where(ties & ~found, own, phi), where(ties & ~found, purviews[rank], winner)
        found, tied, rank = found | ties, tied | found & ties, rank + 1
    w.phis[batch, slot, direction], w.purview[batch, slot, direction] = phi, winner
    return lanes & (phi >= POSITIVE), tied


@bare_kernel
def _expand(w: Workspace, batch: int, slot: int, lanes: int) -> None:
    """Store a concept's repertoires over its two purviews, expanded to the whole network.

    Outside a purview they are unconstrained, and a cut does not change that.
    """
    purviews, concept = w.purview[batch, slot], w.concept[batch, slot]
    for node in range(w.nodes):
        driven = 0
        for lane in range(LANES):
            driven |= (int(purviews[EFFECT, lane]) >> node & 1) << lane
        given = w.cut_probability[2 * node + 1]
        concept[EFFECT_ON + node] = where(driven, given[slot], given[0])
        concept[CAUSE_ON + node] = 0.5
    while lanes:
        past = int(purviews[CAUSE, trailing_zeros(lanes)])
        alike, spread = purviews[CAUSE] == past, 1.0 / (1 << w.nodes - SIZE[past])
        lanes &= ~alike
        for node in range(w.nodes):
            marginal = w.marginal[slot, FIRST_MARGINAL[past] + SIZE[past & (1 << node) - 1]]
            concept[CAUSE_ON + node] = where(
                alike * (past >> node & 1), marginal, concept[CAUSE_ON + node]
            )
        for state in range(1 << w.nodes):
            chance = w.repertoire[slot, SLOT[past, state]] * spread
            concept[CAUSE_STATE + state] = where(alike, chance, concept[CAUSE_STATE + state])
