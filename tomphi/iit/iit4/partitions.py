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

from tomphi.iit.compiled import Workspace, bare_kernel, inline_kernel, int64
from tomphi.iit.iit4.workspace import TOLERANCE
from tomphi.iit.subsets import CAUSE, FIRST, NODES, SIZE, SLOT, STATE, set_partitions

_SUBSET = STATE.astype(np.uint8)
_BY_SIZE = [sorted(set_partitions(2**size - 1), key=len) for size in range(NODES + 1)]
_DIVISIONS = [division for divisions in _BY_SIZE for division in divisions]
_BLOCK_SIZE = SIZE.astype(float)
_FIRST_DIVISION = np.cumsum([0, *map(len, _BY_SIZE)])
_FIRST_BLOCK = np.cumsum([0, *map(len, _DIVISIONS)]).astype(np.uint16)
_BLOCK = np.array([block for division in _DIVISIONS for block in division], dtype=np.uint8)


@bare_kernel
def load_losses(
    w: Workspace, outputs: int, output_state: int, inputs: int, state: int, direction: int = CAUSE
) -> None:
    """Fill loss[factor, subset]: the bits that a factor loses if left that subset of the inputs."""
    factor, count, whole = 0, 1 << SIZE[inputs], SLOT[inputs, state]
    for subset in range(count):
        w.kept_slot[subset] = SLOT[_SUBSET[np.uint64(FIRST[inputs] + subset)], np.uint64(state)]
    while outputs:
        node = trailing_zeros(outputs)
        outputs &= outputs - 1
        logarithm = w.log_probability[direction, 2 * node + (output_state >> node & 1)]
        loss, intact = w.loss[factor], logarithm[whole]
        for subset in range(count):
            loss[subset] = intact - logarithm[w.kept_slot[subset]]
        factor += 1


@bare_kernel
def minimum_loss(
    w: Workspace, direction: int, factors: int, inputs: int, scale: float, floor: float, lean: int
) -> float:
    """φ at the minimum partition: `scale` times its loss. 0 once it is known to be under `floor`.

    Of partitions with tied ratios, `lean` = 1 takes the one that cuts most, as the theory does,
    and `lean` = -1 the one that cuts least.
    """
    loss, cut = 0.0, factors * inputs
    for factor in range(factors):
        loss += w.loss[factor, 0]
    tolerance = TOLERANCE / scale
    least_ratio = floor / (scale * cut) - tolerance
    # A purview node may not keep the whole mechanism, which is what the first division offers.
    division = _FIRST_DIVISION[inputs] + (direction != CAUSE)
    if direction == CAUSE and factors == 1:  # a lone node is partitioned only by losing all
        division = _FIRST_DIVISION[inputs + 1]
    ratio = loss / cut
    while loss > tolerance and ratio >= least_ratio:
        if division == _FIRST_DIVISION[inputs + 1]:
            return scale * loss
        new_loss, new_cut = _pick(w, direction, factors, inputs, division, ratio + lean * tolerance)
        excess = new_loss - ratio * new_cut
        if excess < -tolerance * new_cut or (
            excess <= tolerance * new_cut and lean * (new_cut - cut) > 0
        ):
            loss, cut, ratio = new_loss, new_cut, min(ratio, new_loss / new_cut)
        else:
            division += 1
    return 0.0


@inline_kernel
def _pick(
    w: Workspace, direction: int, factors: int, inputs: int, division: int, ratio: float
) -> tuple[float, int]:
    """The loss and cut of the partition, within a division, that minimises loss - ratio * cut."""
    start, stop = _FIRST_BLOCK[np.uint64(division)], _FIRST_BLOCK[np.uint64(division + 1)]
    loss, kept, anywhere, everywhere = 0.0, 0, 0, -1
    for factor in range(factors):
        pick, least = 0, w.loss[factor, 0]
        for index in range(start, stop):
            block = _BLOCK[np.uint64(index)]
            value = w.loss[factor, block] + ratio * _BLOCK_SIZE[block]
            pick = int64(block) if value < least else pick
            least = min(least, value)
        loss += w.loss[factor, np.uint64(pick)]
        kept += SIZE[np.uint64(pick)]
        anywhere |= pick
        everywhere &= pick
    if direction == CAUSE and everywhere:
        # The mechanism is in one piece, which is no partition: move the node that minds least.
        least, moved_loss, moved_kept = np.inf, 0.0, 0
        for factor in range(factors):
            for index in range(start, stop):
                other = 0 if _BLOCK[index] == anywhere else int64(_BLOCK[index])
                more_loss = w.loss[factor, other] - w.loss[factor, anywhere]
                more_kept = SIZE[other] - SIZE[anywhere]
                if more_loss + ratio * more_kept < least:
                    least = more_loss + ratio * more_kept
                    moved_loss, moved_kept = more_loss, more_kept
        loss += moved_loss
        kept += moved_kept
    return loss, factors * inputs - kept
