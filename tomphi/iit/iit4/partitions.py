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

from tomphi.iit.compiled import inline_kernel
from tomphi.iit.iit4.workspace import TOLERANCE
from tomphi.iit.lanes import Lanes, filled, minimum, where
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import (
    CAUSE,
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
_FIRST_DIVISION = np.cumsum([0, *map(len, _BY_SIZE)])
_FIRST_BLOCK = np.cumsum([0, *map(len, _DIVISIONS)]).astype(np.uint16)
_BLOCK = np.array([block for division in _DIVISIONS for block in division], dtype=np.uint8)


@inline_kernel
def load_losses(w: Workspace, direction: int, outputs: int, inputs: int, lane: int) -> None:
    """Fill loss[factor, subset]: the bits that a factor loses if left that subset of the inputs.

    `outputs` and `inputs` are slots.
    """
    count, first = 1 << SIZE[SET[inputs]], FIRST[SET[inputs]]
    for subset in range(count):
        w.kept_slot[subset] = SLOT[STATE[first + subset], STATE[inputs]]
    while outputs:
        logarithm = w.log_probability[direction, LAST_UNIT[outputs]]
        outputs = PARENT[outputs]
        loss, intact = w.loss[SIZE[SET[outputs]]], logarithm[inputs]
        for subset in range(count):
            loss[subset, lane] = intact - logarithm[w.kept_slot[subset]]


@inline_kernel
def minimum_loss(
    w: Workspace,
    direction: int,
    factors: int,
    inputs: int,
    scale: Lanes,
    floor: Lanes,
    lanes: int,
    lean: int,
) -> Lanes:
    """φ at the minimum partition: `scale` times its loss. 0 once it is known to be under `floor`.

    Of partitions with tied ratios, `lean` = 1 takes the one that cuts most, as the theory does,
    and `lean` = -1 the one that cuts least.
    """
    loss, cut = filled(0.0), filled(factors * inputs)
    for factor in range(factors):
        loss += w.loss[factor, 0]
    tolerance = TOLERANCE / scale
    least_ratio = floor / (scale * cut) - tolerance
    # A purview node may not keep the whole mechanism, which is what the first division offers.
    division, end = _FIRST_DIVISION[inputs] + (direction != CAUSE), _FIRST_DIVISION[inputs + 1]
    if direction == CAUSE and factors == 1:  # a lone node is partitioned only by losing all
        division = end
    ratio = loss / cut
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
    return where(lanes, scale * loss, 0.0)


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
