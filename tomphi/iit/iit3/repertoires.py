"""Cause and effect repertoires of a network under a cut.

A cut is the mask of the nodes whose outputs to all the others are replaced by noise; 0 is none.
"""

import numpy as np

from tomphi.iit.iit3.workspace import NODES
from tomphi.iit.subsets import (
    CAUSE,
    EFFECT,
    FIRST,
    LAST_UNIT,
    PARENT,
    SET,
    SIZE,
    SLOT,
    STATE,
    Workspace,
    bare_kernel,
)

_IS_ON = (STATE[:, None] >> np.arange(NODES) & 1).astype(float)


@bare_kernel
def apply_cut(w: Workspace, cut: int) -> None:
    """Fill every needed mechanism's cause repertoires and their marginals, over all purviews."""
    size = 1 << w.nodes
    slots = FIRST[size]
    for unit in range(2 * w.nodes):
        severed = 0 if cut >> (unit >> 1) & 1 else cut
        for t in range(slots):
            w.cut_probability[unit, t] = w.probability[unit, SLOT[SET[t] & ~severed, STATE[t]]]

    for slot in range(slots):
        if not w.needed[slot]:
            continue
        parent, unit = PARENT[slot], LAST_UNIT[slot]
        for t in range(slots):
            w.repertoire[slot, t] = (
                w.repertoire[parent, t] * w.cut_probability[unit, t] if slot else 1.0
            )
        for purview in range(size):
            _normalise(w, slot, purview)


@bare_kernel
def _normalise(w: Workspace, slot: int, purview: int) -> None:
    start, stop = FIRST[purview], FIRST[purview + 1]
    total = 0.0
    for t in range(start, stop):
        total += w.repertoire[slot, t]
    scale = 1.0 / total if total > 1e-300 else 0.0
    for node in range(NODES):
        w.cause_on[slot, purview, node] = 0.0
    for t in range(start, stop):
        chance = w.repertoire[slot, t] * scale
        w.repertoire[slot, t] = chance
        for node in range(NODES):
            w.cause_on[slot, purview, node] += chance * _IS_ON[t, node]


@bare_kernel
def record_concept(w: Workspace, concept: Workspace, slot: int, past: int, future: int) -> None:
    """Store a mechanism's repertoires over its two purviews, expanded to the whole network.

    Outside a purview they are unconstrained, and a cut does not change that.
    """
    concept.cause_purview = past
    for node in range(NODES):
        concept.on[CAUSE, node] = w.cause_on[slot, past, node] if past >> node & 1 else 0.5
        concept.on[EFFECT, node] = 0.0
    for node in range(w.nodes):
        constrained = w.cut_probability[2 * node + 1, slot]
        unconstrained = w.probability[2 * node + 1, 0]
        concept.on[EFFECT, node] = constrained if future >> node & 1 else unconstrained
    spread = 1.0 / (1 << w.nodes - SIZE[past])
    for state in range(1 << w.nodes):
        concept.cause[state] = w.repertoire[slot, SLOT[past, state]] * spread
