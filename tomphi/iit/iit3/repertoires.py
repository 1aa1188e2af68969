"""Cause and effect repertoires of a network under eight cuts at once.

A cut is the mask of the nodes whose outputs to all the others are replaced by noise; 0 is none.
"""

import numpy as np

from tomphi.iit.compiled import Workspace, bare_kernel
from tomphi.iit.iit3.workspace import SLOTS
from tomphi.iit.lanes import LANES, filled, load, maximum, store
from tomphi.iit.subsets import CAUSE, EFFECT, FIRST, LAST_UNIT, PARENT, SET, SIZE, SLOT, STATE

_IS_ON = (STATE[:SLOTS, None] >> np.arange(LANES) & 1).astype(float)
_HALF_IF_ABSENT = 0.5 - 0.5 * (SET[:SLOTS, None] >> np.arange(LANES) & 1)


@bare_kernel
def apply_cuts(w: Workspace, first_cut: int) -> None:
    """Fill every needed mechanism's cause repertoires, over all purviews, for a cut a lane."""
    size, w.first_cut = 1 << w.nodes, first_cut
    for unit in range(2 * w.nodes):
        for lane in range(LANES):
            cut = first_cut + lane
            severed = 0 if cut >> (unit >> 1) & 1 else cut
            for t in range(FIRST[size]):
                kept = SLOT[SET[t] & ~severed, STATE[t]]
                w.cut_probability[unit, t, lane] = w.probability[unit, kept]

    for t in range(FIRST[size]):
        store(w.repertoire[0, t], filled(1.0 / (1 << SIZE[SET[t]])))
    for slot in range(1, FIRST[size]):
        if not w.needed[slot]:
            continue
        parent, factor = w.repertoire[PARENT[slot]], w.cut_probability[LAST_UNIT[slot]]
        for purview in range(size):
            total = filled(0.0)
            for t in range(FIRST[purview], FIRST[purview + 1]):
                total += load(parent[t]) * load(factor[t])
            scale = 1.0 / maximum(total, 1e-300)
            for t in range(FIRST[purview], FIRST[purview + 1]):
                store(w.repertoire[slot, t], load(parent[t]) * load(factor[t]) * scale)


@bare_kernel
def record_concept(
    w: Workspace, concept: Workspace, lane: int, slot: int, past: int, future: int
) -> None:
    """Store a mechanism's repertoires over its two purviews, expanded to the whole network.

    Outside a purview they are unconstrained, and a cut does not change that.
    """
    on = load(_HALF_IF_ABSENT[FIRST[past]])
    for t in range(FIRST[past], FIRST[past + 1]):
        on += w.repertoire[slot, t, lane] * load(_IS_ON[t])
    store(concept.on[CAUSE], on)
    store(concept.on[EFFECT], filled(0.0))
    for node in range(w.nodes):
        driver = slot * (future >> node & 1)
        concept.on[EFFECT, node] = w.cut_probability[2 * node + 1, driver, lane]
    spread = 1.0 / (1 << w.nodes - SIZE[past])
    for state in range(1 << w.nodes):
        concept.cause[state] = w.repertoire[slot, SLOT[past, state], lane] * spread
