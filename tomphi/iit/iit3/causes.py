"""φ of a mechanism over a cause purview: the earth mover's distance to its nearest bipartition.

That one most often cuts off a single node, so those are tried first. Two repertoires are at least
as far apart as their nodes' marginals, which then rules out nearly all the others.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import bare_kernel, inline_kernel
from tomphi.iit.iit3.emd import hypercube_emd
from tomphi.iit.iit3.partitions import first_tied, nearly_equal, reach_of_ties
from tomphi.iit.iit3.repertoires import FIRST_MARGINAL
from tomphi.iit.iit3.rounding import MILLION, millionths
from tomphi.iit.iit3.workspace import NODES, PARTITIONS, SETS, SLOTS
from tomphi.iit.lanes import Lanes, absolute, filled, minimum, where
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import FIRST, SET, SIZE, SLOT, STATE

# A purview and a share of it are numbered as a slot. For each: the slots of the share and of the
# rest at each of the purview's states, and each node's place among the marginals of its side.
_FACTORS = np.zeros((SLOTS, SETS, 2), dtype=np.uint16)
_MARGINALS = np.zeros((SLOTS, NODES), dtype=np.uint8)
for _t, (_purview, _share) in enumerate(zip(SET[:SLOTS].tolist(), STATE.tolist(), strict=False)):
    _states = STATE[FIRST[_purview] : FIRST[_purview + 1]]
    _FACTORS[_t, : len(_states)] = SLOT[[_share, _purview ^ _share], _states[:, None]]
    for _axis in range(SIZE[_purview]):
        _bit = _states[1 << _axis]
        _side = _share if _share & _bit else _purview ^ _share
        _MARGINALS[_t, _axis] = FIRST_MARGINAL[_side] + SIZE[_side & _bit - 1]

# By the sizes of the mechanism and the purview: the partitions that cut off one node, and then
# zeros; and whether a partition is none of them.
_LIKELY = np.zeros((NODES + 1, NODES + 1, 2 * NODES + 1), dtype=np.uint16)
_UNLIKELY = np.ones((NODES + 1, NODES + 1, PARTITIONS), dtype=np.uint8)
for _size in range(1, NODES + 1):
    for _axes in range(1, NODES + 1):
        _of_mechanism = [*(1 << _axes + k for k in range(_size - 1)), (1 << _size - 1 + _axes) - 1]
        _numbers = list(dict.fromkeys([*_of_mechanism, *(1 << k for k in range(_axes))]))
        _LIKELY[_size, _axes, : len(_numbers)] = _numbers
        _UNLIKELY[_size, _axes, [0, *_numbers]] = 0


@bare_kernel
def measure_cause(w: Workspace, slot: int, purview: int, floor: Lanes) -> None:
    """Fill w.purview_phi. In a lane where φ is under `floor`, so is the result."""
    cutoff = floor * (1 / MILLION)
    if SIZE[purview] == 1:  # each size is compiled on its own, with its loops unrolled
        least, count, doubtful = _search(w, slot, purview, 1, cutoff)
    elif SIZE[purview] == 2:
        least, count, doubtful = _search(w, slot, purview, 2, cutoff)
    elif SIZE[purview] == 3:
        least, count, doubtful = _search(w, slot, purview, 3, cutoff)
    elif SIZE[purview] == 4:
        least, count, doubtful = _search(w, slot, purview, 4, cutoff)
    else:
        least, count, doubtful = _search(w, slot, purview, SIZE[purview], cutoff)
    w.purview_phi[purview] = millionths(least)
    doubtful &= least >= cutoff
    while doubtful:
        lane = trailing_zeros(doubtful)
        doubtful &= doubtful - 1
        w.purview_phi[purview, lane] = first_tied(w, SET[slot], purview, count, lane)


@inline_kernel
def _search(
    w: Workspace, slot: int, purview: int, dimensions: int, cutoff: Lanes
) -> tuple[Lanes, int, int]:
    """List partitions and their distances, until every lane is under `cutoff`.

    Gives the least, how many are listed, and the lanes in which another may tie with it. A
    distance too long to matter may be replaced by a bound.
    """
    size, start = SIZE[SET[slot]], FIRST[purview]
    likely = _LIKELY[size, dimensions]
    least, limit = filled(np.inf), where(cutoff < np.inf, np.inf, -1.0)
    count = listed = doubtful = 0
    while True:
        if not listed and likely[count]:
            w.partition[count] = likely[count]
        else:
            listed = listed or _list_others(w, slot, purview, dimensions, limit, count)
            if count == listed:
                return least, count, doubtful
        part, share = w.partition[count] >> dimensions, w.partition[count] & (1 << dimensions) - 1
        first, second = w.repertoire[w.part[part]], w.repertoire[w.part[(1 << size) - 1 ^ part]]
        factors = _FACTORS[start + share]
        for vertex in range(1 << dimensions):
            partitioned = first[factors[vertex, 0]] * second[factors[vertex, 1]]
            w.surplus[vertex] = w.repertoire[slot, start + vertex] - partitioned
        distance = w.distance[count] = hypercube_emd(w, dimensions, limit)
        doubtful |= nearly_equal(least, distance)
        least, count = minimum(least, distance), count + 1
        if not least >= cutoff:
            return least, count, doubtful
        limit = where(least >= cutoff, least + reach_of_ties(least), -1.0)


@inline_kernel
def _list_others(
    w: Workspace, slot: int, purview: int, dimensions: int, limit: Lanes, count: int
) -> int:
    """Add the unlikely partitions whose marginals lie within `limit` in some lane."""
    size, start = SIZE[SET[slot]], FIRST[purview]
    whole, first_place = w.marginal[slot], FIRST_MARGINAL[purview]
    for part in range(1 << size - 1):
        first, second = w.marginal[w.part[part]], w.marginal[w.part[(1 << size) - 1 ^ part]]
        for share in range(1 << dimensions):
            bound = filled(0.0)
            for axis in range(dimensions):
                side = first if share >> axis & 1 else second
                bound += absolute(whole[first_place + axis] - side[_MARGINALS[start + share, axis]])
            number = w.partition[count] = part << dimensions | share
            count += _UNLIKELY[size, dimensions, number] & ((bound < limit) != 0)
    return count
