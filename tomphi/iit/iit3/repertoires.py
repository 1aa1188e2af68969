"""Cause and effect repertoires of a network under eight cuts at once.

A cut is the mask of the nodes whose outputs to all the others are replaced by noise; 0 is none.
"""

import numpy as np

from tomphi.iit.compiled import bare_kernel, inline_kernel
from tomphi.iit.iit3.workspace import SETS
from tomphi.iit.lanes import LANES, filled, maximum
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import FIRST, LAST_UNIT, PARENT, SET, SIZE, SLOT, STATE

FIRST_MARGINAL = np.cumsum([0, *SIZE[:SETS]])
"""In w.marginal, a purview's nodes follow each other from here."""


@bare_kernel
def apply_cuts(w: Workspace, first_cut: int) -> None:
    """Fill each node's probabilities for a cut a lane, and the empty mechanism's repertoires."""
    slots, w.first_cut = FIRST[1 << w.nodes], first_cut
    for node in range(w.nodes):
        for lane in range(LANES):
            cut = first_cut + lane
            severed = 0 if cut >> node & 1 else cut
            for t in range(slots):
                kept = SLOT[SET[t] & ~severed, STATE[t]]
                w.cut_probability[2 * node, t, lane] = w.probability[2 * node, kept]
                w.cut_probability[2 * node + 1, t, lane] = w.probability[2 * node + 1, kept]
    for nodes in range(1 << w.nodes):
        w.touching[nodes] = w.holding[nodes] = 0
        for lane in range(LANES):
            w.touching[nodes] |= (nodes & first_cut + lane != 0) << lane
            w.holding[nodes] |= (nodes & ~(first_cut + lane) == 0) << lane
    for t in range(slots):
        w.repertoire[0, t] = 1.0 / (1 << SIZE[SET[t]])
    for place in range(FIRST_MARGINAL[1 << w.nodes]):
        w.marginal[0, place] = 0.5


@bare_kernel
def fill_repertoires(w: Workspace, slot: int) -> None:
    """A mechanism's cause repertoires over all purviews, from those without its last node."""
    w.repertoire[slot, 0] = 1.0
    for purview in range(1, 1 << w.nodes):
        if SIZE[purview] == 1:  # each size is compiled on its own, with its loops unrolled
            _fill(w, slot, purview, 1)
        elif SIZE[purview] == 2:
            _fill(w, slot, purview, 2)
        elif SIZE[purview] == 3:
            _fill(w, slot, purview, 3)
        elif SIZE[purview] == 4:
            _fill(w, slot, purview, 4)
        else:
            _fill(w, slot, purview, SIZE[purview])


@inline_kernel
def _fill(w: Workspace, slot: int, purview: int, dimensions: int) -> None:
    parent, factor = w.repertoire[PARENT[slot]], w.cut_probability[LAST_UNIT[slot]]
    own, start, total = w.repertoire[slot], FIRST[purview], filled(0.0)
    for vertex in range(1 << dimensions):
        total += parent[start + vertex] * factor[start + vertex]
    scale = 1.0 / maximum(total, 1e-300)
    for vertex in range(1 << dimensions):
        own[start + vertex] = parent[start + vertex] * factor[start + vertex] * scale
    for axis in range(dimensions):
        total = filled(0.0)
        for rest in range(1 << dimensions - 1):
            total += own[start + ((rest >> axis << 1 | 1) << axis | rest & (1 << axis) - 1)]
        w.marginal[slot, FIRST_MARGINAL[purview] + axis] = total
