"""Concepts: each mechanism's maximally irreducible cause and effect (Oizumi et al. 2014)."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import Array, Workspace, bare_kernel, int64
from tomphi.iit.iit3.partitions import load_effect_shifts, purview_phi
from tomphi.iit.iit3.repertoires import apply_cuts, record_concept
from tomphi.iit.iit3.rounding import POSITIVE, tie_margin, ties_with
from tomphi.iit.iit3.workspace import NODES, SETS
from tomphi.iit.lanes import LANES, filled, maximum, store
from tomphi.iit.subsets import CAUSE, EFFECT, FIRST, SET, SIZE

# Of tied purviews PyPhi takes the largest, and of those the first that it finds in a Python set of
# tuples of nodes. This is that order, by the number of nodes, in 64-bit CPython.
SET_ORDER = {
    2: (1, 2, 3),
    3: (3, 4, 6, 7, 2, 5, 1),
    4: (3, 10, 4, 6, 7, 11, 9, 13, 14, 12, 2, 5, 15, 1, 8),
    5: (27, 4, 24, 11, 30, 5, 10, 21, 23, 16, 2, 29, 7, 22, 3, 20,
        6, 17, 13, 15, 1, 8, 19, 25, 9, 14, 18, 26, 12, 28, 31),
}  # fmt: skip
_PREFERENCE = np.zeros((NODES + 1, SETS), dtype=np.uint8)
for _nodes, _order in SET_ORDER.items():
    _PREFERENCE[_nodes, : len(_order)] = sorted(_order, key=lambda purview: -SIZE[purview])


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
            load_effect_shifts(w, slot)
            for direction in range(2):
                _measure_purviews(w, direction, slot)
            for cut in range(first_cut, min(first_cut + LANES, everything)):
                concept, lane = concepts[cut, slot], cut - first_cut
                concept.phi, concept.tied = 0.0, False
                # Only a cut through a mechanism can make a concept of it.
                if cut == 0 or (SET[slot] & cut and SET[slot] & ~cut) or concepts[0, slot].phi:
                    cause_phi, past, cause_tied = _core(w, CAUSE, lane)
                    effect_phi, future, effect_tied = _core(w, EFFECT, lane)
                    if min(cause_phi, effect_phi) >= POSITIVE:
                        concept.phi = min(cause_phi, effect_phi)
                        concept.tied = cause_tied or effect_tied
                        record_concept(w, concept, lane, slot, past, future)


@bare_kernel
def _measure_purviews(w: Workspace, direction: int, slot: int) -> None:
    best = filled(0.0)
    for rank in range((1 << w.nodes) - 2, -1, -1):  # small ones first: they are cheap
        purview = int64(_PREFERENCE[w.nodes, rank])
        best = maximum(best, purview_phi(w, direction, slot, purview, best - tie_margin(best)))
    store(w.best_phi[direction], best)


@bare_kernel
def _core(w: Workspace, direction: int, lane: int) -> tuple[float, int, bool]:
    """The greatest φ over purviews, its purview, and whether another ties with it."""
    best = w.best_phi[direction, lane]
    if best < POSITIVE:
        return 0.0, 0, False
    floor, near = best - tie_margin(best), 0
    for rank in range((1 << w.nodes) - 1):
        near |= (w.purview_phi[direction, _PREFERENCE[w.nodes, rank], lane] > floor) << rank
    winner = 0
    while near:
        purview = int64(_PREFERENCE[w.nodes, trailing_zeros(near)])
        near &= near - 1
        if ties_with(w.purview_phi[direction, purview, lane], best):
            if winner:
                return w.purview_phi[direction, winner, lane], winner, True
            winner = purview
    return best, winner, False
