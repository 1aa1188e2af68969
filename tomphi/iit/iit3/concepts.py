"""Concepts: each mechanism's maximally irreducible cause and effect (Oizumi et al. 2014)."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import bare_kernel, spend
from tomphi.iit.iit3.causes import measure_cause
from tomphi.iit.iit3.effects import load_effects, measure_effect
from tomphi.iit.iit3.partitions import load_parts
from tomphi.iit.iit3.repertoires import FIRST_MARGINAL, apply_cuts, fill_repertoires
from tomphi.iit.iit3.rounding import POSITIVE, tie_margin, ties_with
from tomphi.iit.lanes import LANES, filled, maximum, minimum, where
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
        _expand(w, batch, 0, (1 << LANES) - 1)
        for slot in range(1, FIRST[everything + 1]):
            if not w.needed[slot]:
                continue
            spend(w, 1 << 4 * w.nodes - 3)
            fill_repertoires(w, slot)
            load_parts(w, slot)
            load_effects(w, slot)
            cuts = split = 0
            for lane in range(LANES):
                cut = batch * LANES + lane
                cuts |= (cut < everything) << lane
                split |= ((SET[slot] & cut != 0) & (SET[slot] & ~cut != 0)) << lane
            lanes, effect_tied = _core(w, batch, slot, EFFECT, cuts)
            lanes, cause_tied = _core(w, batch, slot, CAUSE, lanes)
            if not (w.phi[0, slot, 0] > 0 if batch else lanes & 1):
                lanes &= split  # only a cut through a mechanism can make a concept of it
            phis = w.phis[batch, slot]
            w.phi[batch, slot] = where(lanes, minimum(phis[CAUSE], phis[EFFECT]), 0.0)
            w.tied[batch, slot] = lanes & (cause_tied | effect_tied)
            _expand(w, batch, slot, lanes)


@bare_kernel
def _core(w: Workspace, batch: int, slot: int, direction: int, lanes: int) -> tuple[int, int]:
    """Store the greatest φ over purviews, and its purview, for some lanes.

    Gives those in which it is positive, and those in which another purview ties with it.
    """
    purviews, best, count = w.preference[direction, SET[slot]], filled(0.0), 0
    while purviews[count]:  # large ones first, which most often win
        floor = where(lanes, best - tie_margin(best), np.inf)
        if direction == CAUSE:
            measure_cause(w, slot, purviews[count], floor)
        else:
            measure_effect(w, slot, purviews[count], floor)
        best, count = maximum(best, w.purview_phi[purviews[count]]), count + 1
    lanes &= best >= POSITIVE

    phi, winner, found, tied = best, filled(0.0), 0, 0
    for rank in range(count):
        own = w.purview_phi[purviews[rank]]
        ties = lanes & ties_with(own, best)
        phi, winner = where(ties & ~found, own, phi), where(ties & ~found, purviews[rank], winner)
        found, tied = found | ties, tied | found & ties
    w.phis[batch, slot, direction], w.purview[batch, slot, direction] = phi, winner
    return lanes & (phi >= POSITIVE), tied


@bare_kernel
def _expand(w: Workspace, batch: int, slot: int, lanes: int) -> None:
    """Store a concept's repertoires over its two purviews, expanded to the whole network.

    Outside a purview they are unconstrained, and a cut does not change that.
    """
    purviews, on, cause = w.purview[batch, slot], w.on[batch, slot], w.cause[batch, slot]
    for node in range(w.nodes):
        driven = 0
        for lane in range(LANES):
            driven |= (int(purviews[EFFECT, lane]) >> node & 1) << lane
        given = w.cut_probability[2 * node + 1]
        on[CAUSE, node], on[EFFECT, node] = 0.5, where(driven, given[slot], given[0])
    while lanes:
        past = int(purviews[CAUSE, trailing_zeros(lanes)])
        alike, spread = purviews[CAUSE] == past, 1.0 / (1 << w.nodes - SIZE[past])
        lanes &= ~alike
        for node in range(w.nodes):
            marginal = w.marginal[slot, FIRST_MARGINAL[past] + SIZE[past & (1 << node) - 1]]
            on[CAUSE, node] = where(alike * (past >> node & 1), marginal, on[CAUSE, node])
        for state in range(1 << w.nodes):
            chance = w.repertoire[slot, SLOT[past, state]] * spread
            cause[state] = where(alike, chance, cause[state])
