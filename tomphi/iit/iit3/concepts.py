"""Concepts: each mechanism's maximally irreducible cause and effect (Oizumi et al. 2014)."""

from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import Array, Workspace, bare_kernel, int64, spend
from tomphi.iit.iit3.partitions import load_effect_shifts, purview_phi
from tomphi.iit.iit3.preference import set_order
from tomphi.iit.iit3.repertoires import apply_cuts, record_concept
from tomphi.iit.iit3.rounding import POSITIVE, tie_margin, ties_with
from tomphi.iit.iit3.workspace import NODES
from tomphi.iit.lanes import LANES, filled, maximum, store
from tomphi.iit.subsets import CAUSE, EFFECT, FIRST, SET

SET_ORDER = {n: tuple(set_order((2**n - 1,)).tolist()) for n in range(2, NODES + 1)}
"""The order of purviews in fully connected networks."""


@bare_kernel
def find_concepts(w: Workspace, concepts: Array) -> None:
    """Fill concepts[cut, slot] for the needed slots. concepts[0, 0] is the null concept.

    A concept depends on its own nodes' state alone, so the network's states share it.
    """
    everything = (1 << w.nodes) - 1
    for first_cut in range(0, everything, LANES):
        apply_cuts(w, first_cut)
        if first_cut == 0:
            record_concept(w, concepts[0, 0], 0, 0, 0, 0)
        for slot in range(1, FIRST[everything + 1]):
            if not w.needed[slot]:
                continue
            spend(w, 1 << 4 * w.nodes)
            load_effect_shifts(w, slot)
            for direction in range(2):
                _measure_purviews(w, direction, slot)
            for cut in range(first_cut, min(first_cut + LANES, everything)):
                concept, lane = concepts[cut, slot], cut - first_cut
                concept.phi, concept.tied = 0.0, False
                # Only a cut through a mechanism can make a concept of it.
                if cut == 0 or (SET[slot] & cut and SET[slot] & ~cut) or concepts[0, slot].phi:
                    cause_phi, past, cause_tied = _core(w, CAUSE, SET[slot], lane)
                    effect_phi, future, effect_tied = _core(w, EFFECT, SET[slot], lane)
                    if min(cause_phi, effect_phi) >= POSITIVE:
                        concept.phi = min(cause_phi, effect_phi)
                        concept.tied = cause_tied or effect_tied
                        concept.purview[CAUSE], concept.purview[EFFECT] = past, future
                        concept.phis[CAUSE], concept.phis[EFFECT] = cause_phi, effect_phi
                        record_concept(w, concept, lane, slot, past, future)


@bare_kernel
def _measure_purviews(w: Workspace, direction: int, slot: int) -> None:
    best = filled(0.0)
    for rank in range((1 << w.nodes) - 2, -1, -1):  # small ones first: they are cheap
        purview = int64(w.preference[direction, SET[slot], rank])
        if purview:
            best = maximum(best, purview_phi(w, direction, slot, purview, best - tie_margin(best)))
    store(w.best_phi[direction], best)


@bare_kernel
def _core(w: Workspace, direction: int, mechanism: int, lane: int) -> tuple[float, int, bool]:
    """The greatest φ over purviews, its purview, and whether another ties with it."""
    best = w.best_phi[direction, lane]
    if best < POSITIVE:
        return 0.0, 0, False
    floor, near = best - tie_margin(best), 0
    purviews = w.preference[direction, mechanism]
    w.purview_phi[direction, 0, lane] = floor
    for rank in range((1 << w.nodes) - 1):
        near |= (w.purview_phi[direction, purviews[rank], lane] > floor) << rank
    winner = 0
    while near:
        purview = int64(purviews[trailing_zeros(near)])
        near &= near - 1
        if ties_with(w.purview_phi[direction, purview, lane], best):
            if winner:
                return w.purview_phi[direction, winner, lane], winner, True
            winner = purview
    return best, winner, False
