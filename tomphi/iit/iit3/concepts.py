"""A mechanism's concept: its maximally irreducible cause and effect (Oizumi et al. 2014)."""

import numpy as np

from tomphi.iit.iit3.partitions import load_effect_shifts, phi_bound, purview_phi
from tomphi.iit.iit3.repertoires import record_concept
from tomphi.iit.iit3.workspace import (
    NODES,
    SETS,
    UNKNOWN,
    first_largest,
    is_positive,
    tie_margin,
    ties_with,
)
from tomphi.iit.subsets import CAUSE, EFFECT, SET, SIZE, Workspace, bare_kernel

# Of tied purviews PyPhi takes the largest, and of those the first that a Python set of tuples of
# nodes yields. That order is the same in every 64-bit CPython since 3.8.
SET_ORDER = {
    2: (1, 2, 3),
    3: (3, 4, 6, 7, 2, 5, 1),
    4: (3, 10, 4, 6, 7, 11, 9, 13, 14, 12, 2, 5, 15, 1, 8),
    5: (27, 4, 24, 11, 30, 5, 10, 21, 23, 16, 2, 29, 7, 22, 3, 20)
    + (6, 17, 13, 15, 1, 8, 19, 25, 9, 14, 18, 26, 12, 28, 31),
}
_PREFERENCE = np.zeros((NODES + 1, SETS), dtype=np.int64)
for _nodes, _order in SET_ORDER.items():
    _PREFERENCE[_nodes, : len(_order)] = sorted(_order, key=lambda purview: -SIZE[purview])


@bare_kernel
def find_concept(w: Workspace, concept: Workspace, slot: int, cut: int) -> None:
    """Fill `concept` for a mechanism in a state, after `apply_cut`."""
    concept.phi = 0.0
    load_effect_shifts(w, slot)
    effect_phi, future, effect_tied = _core(w, np.int64(EFFECT), slot, cut)
    if is_positive(effect_phi):
        cause_phi, past, cause_tied = _core(w, np.int64(CAUSE), slot, cut)
        if is_positive(cause_phi):
            concept.phi, concept.tied = min(cause_phi, effect_phi), cause_tied or effect_tied
            record_concept(w, concept, slot, past, future)


@bare_kernel
def _core(w: Workspace, direction: int, slot: int, cut: int) -> tuple[float, int, bool]:
    """The greatest φ over purviews, its purview, and whether another ties with it."""
    size = 1 << w.nodes
    intact = 0
    w.purview_bound[0] = UNKNOWN
    for purview in range(1, size):
        inputs, outputs = (purview, SET[slot]) if direction == CAUSE else (SET[slot], purview)
        w.purview_phi[purview] = 0.0
        if not (inputs & cut and outputs & ~cut):
            intact |= 1 << purview
            if w.intact_bound[direction, slot, purview] == UNKNOWN:
                w.intact_bound[direction, slot, purview] = phi_bound(w, direction, slot, purview)
                w.intact_phi[direction, slot, purview] = UNKNOWN
            w.purview_bound[purview] = w.intact_bound[direction, slot, purview]
        elif inputs & ~cut and outputs & cut:
            w.purview_bound[purview] = phi_bound(w, direction, slot, purview)
        else:  # the cut leaves some node with no connection
            w.purview_bound[purview] = UNKNOWN

    best = 0.0
    while True:
        purview = first_largest(w.purview_bound, size)
        bound, floor = w.purview_bound[purview], best - tie_margin(best)
        if bound < max(floor, 1.0):
            break
        w.purview_bound[purview] = UNKNOWN
        if intact >> purview & 1 and w.intact_phi[direction, slot, purview] != UNKNOWN:
            phi, exact = w.intact_phi[direction, slot, purview], True
        else:
            phi, exact = purview_phi(w, direction, slot, purview, bound, floor)
            if intact >> purview & 1:
                w.intact_bound[direction, slot, purview] = phi
                w.intact_phi[direction, slot, purview] = phi if exact else UNKNOWN
        if exact:
            w.purview_phi[purview] = phi
            best = max(best, phi)

    winner = ties = 0
    for rank in range(size - 2, -1, -1):
        purview = _PREFERENCE[w.nodes, rank]
        if w.purview_phi[purview] >= floor and ties_with(w.purview_phi[purview], best):
            winner, ties = purview, ties + 1
    return w.purview_phi[winner], winner, ties > 1
