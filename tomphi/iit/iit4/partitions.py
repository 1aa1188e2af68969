"""The minimum partition of a mechanism and a purview, found without listing the partitions.

A forward probability is a product with one factor a node: a purview node for an effect, a
mechanism node for a cause. A partition leaves each factor some of its inputs, and the sets left
to two factors are equal or disjoint. Information lost and connections cut are both sums over the
factors, and the minimum partition has the least ratio of the two.

For a trial ratio r, and one division of the inputs into blocks, each factor can pick on its own
the block that minimises `loss - r * cut`. The picks beat r exactly when these minima sum below 0
(Dinkelbach's method). So six nodes need 203 divisions in place of 1.4 million partitions.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import bare_kernel, inline_kernel
from tomphi.iit.iit4.workspace import TOLERANCE
from tomphi.iit.lanes import Lanes, filled, in_lane, minimum, where
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import (
    CAUSE,
    EFFECT,
    FIRST,
    LAST_UNIT,
    NODES,
    PARENT,
    SET,
    SIZE,
    SLOT,
    STATE,
    set_partitions,
)

_BY_SIZE = [sorted(set_partitions(2**size - 1), key=len) for size in range(NODES + 1)]
_DIVISIONS = [division for divisions in _BY_SIZE for division in divisions]
_BLOCK_SIZE, _BLOCK_NUMBER = SIZE.astype(float), np.arange(float(len(SIZE)))
# By the number of inputs: where the divisions into more than so many blocks begin.
_AFTER = np.cumsum(
    [[sum(len(one) == blocks for one in own) for blocks in range(NODES + 2)] for own in _BY_SIZE]
).reshape(NODES + 1, -1)
_FIRST_BLOCK = np.cumsum([0, *map(len, _DIVISIONS)]).astype(np.uint16)
_BLOCK = np.array([block for division in _DIVISIONS for block in division], dtype=np.uint8)


@bare_kernel
def prepare_losses(w: Workspace) -> None:
    """Fill what the effect losses of the mechanisms in hand share."""
    logarithm = w.log_probability[EFFECT]
    for subset in range(1 << w.size):
        for lane in range(w.count):
            kept = SLOT[STATE[FIRST[SET[w.slot[lane]]] + subset], STATE[w.slot[lane]]]
            for unit in range(2 * w.nodes):
                w.effect_loss[unit, subset, lane] = w.effect[unit, 1, lane] - logarithm[unit, kept]


@bare_kernel
def load_losses(
    w: Workspace, direction: int, purview_size: int, targets: Lanes, lanes: int
) -> None:
    """Fill loss[factor, subset]: the bits that a factor loses if left that subset of the inputs.

    `targets` are purview slots.
    """
    inputs = purview_size if direction == CAUSE else w.size
    if inputs == 1:  # each size is compiled on its own, with its loop unrolled
        _load(w, direction, targets, lanes, 2)
    elif inputs == 2:
        _load(w, direction, targets, lanes, 4)
    elif inputs == 3:
        _load(w, direction, targets, lanes, 8)
    else:
        _load(w, direction, targets, lanes, 1 << inputs)


@inline_kernel
def _load(w: Workspace, direction: int, targets: Lanes, lanes: int, subsets: int) -> None:
    while lanes:
        lane = trailing_zeros(lanes)
        lanes &= lanes - 1
        slot, target = w.slot[lane], int(in_lane(targets, lane))
        outputs, inputs = (slot, target) if direction == CAUSE else (target, slot)
        first, state = FIRST[SET[inputs]], STATE[inputs]
        while outputs:
            logarithm, outputs = w.log_probability[direction, LAST_UNIT[outputs]], PARENT[outputs]
            losses, intact = w.loss[SIZE[SET[outputs]]], logarithm[inputs]
            for subset in range(subsets):
                losses[subset, lane] = intact - logarithm[SLOT[STATE[first + subset], state]]


@inline_kernel
def load_effect_losses(w: Workspace, purview: int, targets: Lanes) -> None:
    """The same, more quickly, for one effect purview in all lanes, after `prepare_losses`."""
    state, slot = targets - FIRST[purview], FIRST[purview]
    while slot:
        off, slot = LAST_UNIT[slot], PARENT[slot]
        factor = SIZE[SET[slot]]
        on = state >= 1 << factor
        state = where(on, state - (1 << factor), state)
        for subset in range(1 << w.size):
            loss = where(on, w.effect_loss[off + 1, subset], w.effect_loss[off, subset])
            w.loss[factor, subset] = loss


@bare_kernel
def minimum_loss(
    w: Workspace,
    direction: int,
    purview_size: int,
    scale: Lanes,
    floor: Lanes,
    lanes: int,
    lean: int,
    ratio: Lanes,
) -> tuple[Lanes, Lanes]:
    """φ at the minimum partition, which is `scale` times its loss, and that one's ratio.

    φ is 0 once it is known to be under `floor`. `ratio` may be that of a known partition.

    Of partitions with tied ratios, `lean` = 1 takes the one that cuts most, as the theory does,
    and `lean` = -1 the one that cuts least.
    """
    factors, inputs = (w.size, purview_size) if direction == CAUSE else (purview_size, w.size)
    loss, cut = filled(0.0), filled(factors * inputs)
    for factor in range(factors):
        loss += w.loss[factor, 0]
    tolerance = TOLERANCE / scale
    least_ratio = floor / (scale * cut) - tolerance
    # A purview node may not keep the whole mechanism, which is what the first division offers.
    # The blocks that no factor picks may as well be one.
    division, end = _AFTER[inputs, 0] + (direction != CAUSE), _AFTER[inputs, factors + 1]
    if direction == CAUSE and factors == 1:  # a lone node is partitioned only by losing all
        division = end
    ratio = minimum(ratio, loss / cut)
    lanes &= (loss > tolerance) & (ratio >= least_ratio)
    while lanes and division < end:
        new_loss, kept = _pick(w, direction, factors, division, ratio + lean * tolerance, lanes)
        new_cut = factors * inputs - kept
        excess, margin = new_loss - ratio * new_cut, tolerance * new_cut
        better = lanes & (
            (excess < 0.0 - margin) | (excess <= margin) & (lean * (new_cut - cut) > 0)
        )
        if better:
            loss, cut = where(better, new_loss, loss), where(better, new_cut, cut)
            ratio = where(better, minimum(new_loss / new_cut, ratio), ratio)
            lanes &= (loss > tolerance) & (ratio >= least_ratio)
        else:
            division += 1
    return where(lanes, scale * loss, 0.0), ratio


@inline_kernel
def _pick(
    w: Workspace, direction: int, factors: int, division: int, ratio: Lanes, lanes: int
) -> tuple[Lanes, Lanes]:
    """The loss and connections kept where loss + ratio * kept is least, within a division."""
    start, stop = _FIRST_BLOCK[division], _FIRST_BLOCK[division + 1]
    loss = kept = pick = size = filled(0.0)
    together = lanes if direction == CAUSE else 0
    for factor in range(factors):
        least = own_loss = w.loss[factor, 0]
        before, pick, size = pick, filled(0.0), filled(0.0)
        for index in range(start, stop):
            block = _BLOCK[index]
            value = w.loss[factor, block] + ratio * _BLOCK_SIZE[block]
            own_loss = where(value < least, w.loss[factor, block], own_loss)
            pick = where(value < least, _BLOCK_NUMBER[block], pick)
            size, least = where(value < least, _BLOCK_SIZE[block], size), minimum(value, least)
        loss, kept, w.picked_loss[factor] = loss + own_loss, kept + size, own_loss
        together &= pick == before if factor else pick > 0
    if together:
        # The mechanism is in one piece, which is no partition: move the node that minds least.
        least, moved_loss, moved_kept = filled(np.inf), filled(0.0), filled(0.0)
        for factor in range(factors):
            for index in range(start, stop):
                block = _BLOCK[index]
                taken = pick == _BLOCK_NUMBER[block]
                other_loss = where(taken, w.loss[factor, 0], w.loss[factor, block])
                more_loss = other_loss - w.picked_loss[factor]
                more_kept = where(taken, 0.0, _BLOCK_SIZE[block]) - size
                value = more_loss + ratio * more_kept
                moved_loss = where(value < least, more_loss, moved_loss)
                moved_kept, least = (
                    where(value < least, more_kept, moved_kept),
                    minimum(value, least),
                )
        loss, kept = (
            where(together, loss + moved_loss, loss),
            where(together, kept + moved_kept, kept),
        )
    return loss, kept
