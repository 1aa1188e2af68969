"""What up to eight mechanisms specify: their intrinsic information about each purview state.

ii = selectivity * log2(forward probability / unconstrained probability).
"""

import numpy as np

from tomphi.iit.compiled import bare_kernel
from tomphi.iit.iit4.workspace import log2
from tomphi.iit.lanes import LANES, Lanes, filled, maximum, store_at, where
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import CAUSE, EFFECT, FIRST, LAST_UNIT, NODES, PARENT, SET, SIZE, STATE

# By eight slots and a unit state: those of them that hold it, as a bit mask.
_UNIT = np.arange(2 * NODES)
_HOLDS = (SET[:, None] >> _UNIT // 2 & 1) * (STATE[:, None] >> _UNIT // 2 & 1 == _UNIT % 2)
_HOLDING = np.ascontiguousarray(np.packbits(_HOLDS, axis=0, bitorder="little"))


@bare_kernel
def load_mechanisms(w: Workspace, count: int) -> None:
    """Take in hand the first `count` of w.slot. What the other lanes give means nothing."""
    w.count, w.size = count, SIZE[SET[w.slot[0]]]
    for unit in range(2 * w.nodes):
        w.holders[unit] = 0
    for lane in range(count):
        slot = w.slot[lane]
        if not w.has_unconstrained[SET[slot]]:
            _fill_unconstrained(w, SET[slot])
        for unit in range(2 * w.nodes):
            w.effect[unit, 0, lane] = w.probability[EFFECT, unit, slot]
            w.effect[unit, 1, lane] = w.log_probability[EFFECT, unit, slot]
        while slot:
            w.holders[LAST_UNIT[slot]] |= 1 << lane
            slot = PARENT[slot]
    w.selectivity[0], w.log_forward[0], w.gain[0] = 1.0, 0.0, 0.0


@bare_kernel
def specify(w: Workspace, direction: int, purview: int) -> Lanes:
    """Fill selectivity, gain and information for a purview's states, and give the most information.

    An effect purview builds on itself without its last node, which must come first.
    """
    if direction == CAUSE:
        _specify_cause(w, purview)
    else:
        _specify_effect(w, purview)
    most = filled(0.0)
    for t in range(FIRST[purview], FIRST[purview + 1]):
        most = maximum(most, w.information[t])
    return most


@bare_kernel
def _specify_effect(w: Workspace, purview: int) -> None:
    for lane in range(w.count):
        unconstrained = w.log_unconstrained[SET[w.slot[lane]]]
        for t in range(FIRST[purview], FIRST[purview + 1]):
            w.information[t, lane] = unconstrained[t]
    for t in range(FIRST[purview], FIRST[purview + 1]):
        parent, unit = PARENT[t], LAST_UNIT[t]
        w.selectivity[t] = w.selectivity[parent] * w.effect[unit, 0]
        w.log_forward[t] = w.log_forward[parent] + w.effect[unit, 1]
        w.gain[t] = w.gain[parent] + (w.effect[unit, 1] - w.log_probability[EFFECT, unit, 0])
        w.information[t] = w.selectivity[t] * (w.log_forward[t] - w.information[t])


@bare_kernel
def _specify_cause(w: Workspace, purview: int) -> None:
    probability, logarithm = w.probability[CAUSE], w.log_probability[CAUSE]
    total = cut_off = filled(0.0)
    for unit in range(2 * w.nodes):
        cut_off += where(w.holders[unit], logarithm[unit, 0], 0.0)
    for t in range(FIRST[purview], FIRST[purview + 1]):
        forward, log_forward = filled(1.0), filled(0.0)
        for lower in range(2 * w.nodes):
            unit = 2 * w.nodes - 1 - lower
            forward = where(w.holders[unit], forward * probability[unit, t], forward)
            log_forward = where(w.holders[unit], log_forward + logarithm[unit, t], log_forward)
        w.selectivity[t], w.log_forward[t], w.gain[t] = forward, log_forward, log_forward - cut_off
        total += forward
    log_unconstrained = log2(total) - SIZE[purview]
    for t in range(FIRST[purview], FIRST[purview + 1]):
        w.selectivity[t] = where(total > 0, w.selectivity[t] / total, 0.0)
        w.information[t] = w.selectivity[t] * (w.log_forward[t] - log_unconstrained)


@bare_kernel
def _fill_unconstrained(w: Workspace, mechanism: int) -> None:
    """Average the effect probabilities over the mechanism's states."""
    w.has_unconstrained[mechanism], probability = True, w.probability[EFFECT]
    for t in range(0, FIRST[1 << w.nodes], LANES):  # here a lane is a purview slot
        total, holding = filled(0.0), _HOLDING[t // LANES]
        for slot in range(FIRST[mechanism], FIRST[mechanism + 1]):
            product = filled(1.0)
            for off in range(0, 2 * w.nodes, 2):
                chance = where(holding[off], probability[off, slot], 1.0)
                product *= where(holding[off + 1], probability[off + 1, slot], chance)
            total += product
        store_at(w.log_unconstrained[mechanism], t, log2(total * (1.0 / (1 << SIZE[mechanism]))))
