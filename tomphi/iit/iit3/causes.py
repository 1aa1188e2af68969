"""φ of a mechanism over a cause purview: the earth mover's distance to its nearest bipartition.

That one most often cuts off a single node, so those are tried first. Two repertoires are at least
as far apart as their nodes' marginals, which then rules out nearly all the others.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import bare_kernel, inline_kernel
from tomphi.iit.iit3.emd import hypercube_emd
from tomphi.iit.iit3.partitions import first_tied, nearly_equal
from tomphi.iit.iit3.repertoires import FIRST_MARGINAL
from tomphi.iit.iit3.rounding import MILLION, millionths
from tomphi.iit.iit3.workspace import NODES, SETS, SLOTS
from tomphi.iit.lanes import LANES, Lanes, absolute, filled, load_at, maximum, minimum, where
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import CAUSE, FIRST, SET, SIZE, SLOT, STATE

# A purview and a share of it are numbered as a slot. For each: the slots of the share and of the
# rest at each of the purview's states, and each node's place among the marginals of its side.
_FACTORS = np.zeros((SLOTS, SETS, 2), dtype=np.uint16)
_MARGINALS = np.zeros((SLOTS, NODES), dtype=np.uint16)
for _t, (_purview, _share) in enumerate(zip(SET[:SLOTS].tolist(), STATE.tolist(), strict=False)):
    _states = STATE[FIRST[_purview] : FIRST[_purview + 1]]
    _FACTORS[_t, : len(_states)] = LANES * SLOT[[_share, _purview ^ _share], _states[:, None]]
    for _axis in range(SIZE[_purview]):
        _bit = _states[1 << _axis]
        _side = _share if _share & _bit else _purview ^ _share
        _MARGINALS[_t, _axis] = LANES * (FIRST_MARGINAL[_side] + SIZE[_side & _bit - 1])

# By the sizes of the mechanism and the purview: the partitions that cut off one node, and then
# zeros; and for each part, the shares that make no such partition, as a bit mask.
_LIKELY = np.zeros((NODES + 1, NODES + 1, 2 * NODES + 1), dtype=np.uint16)
_UNLIKELY = np.full((NODES + 1, NODES + 1, SETS // 2), 2**64 - 1, dtype=np.uint64)
for _size in range(1, NODES + 1):
    for _axes in range(1, NODES + 1):
        _of_mechanism = [*(1 << _axes + k for k in range(_size - 1)), (1 << _size - 1 + _axes) - 1]
        _numbers = list(dict.fromkeys([*_of_mechanism, *(1 << k for k in range(_axes))]))
        _LIKELY[_size, _axes, : len(_numbers)] = _numbers
        for _number in [0, *_numbers]:
            _UNLIKELY[_size, _axes, _number >> _axes] ^= np.uint64(1 << _number % 2**_axes)

_TIES = (3 + NODES) / MILLION  # no distance ties with one that is shorter by this


@bare_kernel
def measure_causes(w: Workspace, slot: int, lanes: int) -> Lanes:
    """Fill w.purview_phi for some lanes, and give its greatest. What is far less may be a bound."""
    mechanism, best, rank = SET[slot], filled(0.0), 0
    while w.preference[CAUSE, mechanism, rank]:  # large ones first, which most often win
        purview, rank = w.preference[CAUSE, mechanism, rank], rank + 1
        # A cut may leave a purview node with no output, or a mechanism node with no input.
        apart = w.touching[purview] & ~w.touching[mechanism]
        apart |= w.holding[purview] & ~w.holding[mechanism]
        floor = where(lanes & ~apart, best * (1 / MILLION) - _TIES, np.inf)
        if SIZE[purview] == 1:  # each size is compiled on its own, with its loops unrolled
            least, count = _search(w, slot, purview, 1, floor)
        elif SIZE[purview] == 2:
            least, count = _search(w, slot, purview, 2, floor)
        elif SIZE[purview] == 3:
            least, count = _search(w, slot, purview, 3, floor)
        elif SIZE[purview] == 4:
            least, count = _search(w, slot, purview, 4, floor)
        else:
            least, count = _search(w, slot, purview, SIZE[purview], floor)
        alive, doubtful = least >= floor, 0
        w.purview_phi[purview] = where(alive, millionths(least), 0.0)
        if alive:
            for k in range(count):
                doubtful |= alive & nearly_equal(least, w.distance[k], _TIES)
            while doubtful:
                lane = trailing_zeros(doubtful)
                doubtful &= doubtful - 1
                w.purview_phi[purview, lane] = first_tied(w, mechanism, purview, count, lane)
            best = maximum(best, w.purview_phi[purview])
    return best


@inline_kernel
def _search(
    w: Workspace, slot: int, purview: int, dimensions: int, floor: Lanes
) -> tuple[Lanes, int]:
    """List partitions and their distances, until every lane is under `floor`.

    Gives the least, and how many are listed. A distance too long to matter may stay a bound.
    """
    size, done, count = SIZE[SET[slot]], 0, 0
    least = where(floor < np.inf, np.inf, 0.0)
    while _LIKELY[size, dimensions, count]:
        w.partition[count], count = _LIKELY[size, dimensions, count], count + 1
    for round in range(2):
        if dimensions >= 4:
            for k in range(done, count):
                _bound(w, slot, purview, dimensions, k)
            least = _measure_best_first(w, slot, purview, dimensions, done, count, least, floor)
        else:
            for k in range(done, count):
                least = minimum(least, _measure(w, slot, purview, dimensions, k, 0, least))
                if not least >= floor:
                    break
        if round or not least >= floor:
            break
        done, limit = count, where(least >= floor, least + _TIES, -1.0)
        for part in range(1 << size - 1):
            shares = _near(w, slot, purview, dimensions, part, limit)
            shares &= _UNLIKELY[size, dimensions, part]
            while shares:
                w.partition[count], count = part << dimensions | trailing_zeros(shares), count + 1
                shares &= shares - 1
    return least, count


@inline_kernel
def _measure_best_first(
    w: Workspace,
    slot: int,
    purview: int,
    dimensions: int,
    first: int,
    end: int,
    least: Lanes,
    floor: Lanes,
) -> Lanes:
    """Measure each lane's partition of the lowest bound, and then those that it does not rule out."""
    lowest = filled(np.inf)
    for k in range(first, end):
        lowest, w.measured[k] = minimum(lowest, w.distance[k]), 0
    for _ in range(2):
        for k in range(first, end):
            lanes = (w.distance[k] <= lowest) & (w.distance[k] < least + _TIES) & (least >= floor)
            if lanes & ~w.measured[k]:
                lanes = lanes & ~w.measured[k] if dimensions > 4 else -1
                distance = _measure(w, slot, purview, dimensions, k, lanes, least + _TIES)
                least = where(lanes, minimum(least, distance), least)
                w.measured[k] |= lanes
        lowest = filled(np.inf)
    return least


@inline_kernel
def _near(w: Workspace, slot: int, purview: int, dimensions: int, part: int, limit: Lanes) -> int:
    """The shares that, with this part, leave the marginals within `limit` in some lane."""
    whole, start, shares = w.marginal[slot], FIRST[purview], 0
    first, second = w.marginal[w.part[part]], w.marginal[w.rest[part]]
    for share in range(0, 1 << dimensions, 2):
        without = bound = filled(0.0)
        for axis in range(dimensions):
            own = whole[FIRST_MARGINAL[purview] + axis]
            side = first if share >> axis & 1 else second
            without += absolute(own - load_at(side, _MARGINALS[start + share, axis]))
            side = first if (share | 1) >> axis & 1 else second
            bound += absolute(own - load_at(side, _MARGINALS[start + share + 1, axis]))
        shares |= (((without < limit) != 0) | ((bound < limit) != 0) << 1) << share
    return shares


@inline_kernel
def _bound(w: Workspace, slot: int, purview: int, dimensions: int, k: int) -> None:
    """Bound the k-th listed distance: earth must leave or enter each vertex of one parity."""
    part, share = w.partition[k] >> dimensions, w.partition[k] & (1 << dimensions) - 1
    first, second = w.repertoire[w.part[part]], w.repertoire[w.rest[part]]
    whole, start = w.repertoire[slot], FIRST[purview]
    factors, even, odd = _FACTORS[start + share], filled(0.0), filled(0.0)
    for pair in range(0, 1 << dimensions, 2):
        vertex = pair | SIZE[pair] & 1
        even += absolute(whole[start + vertex] - _product(first, second, factors[vertex]))
        odd += absolute(whole[start + (vertex ^ 1)] - _product(first, second, factors[vertex ^ 1]))
    w.distance[k] = maximum(even, odd)


@inline_kernel
def _measure(
    w: Workspace, slot: int, purview: int, dimensions: int, k: int, lanes: int, limit: Lanes
) -> Lanes:
    part, share = w.partition[k] >> dimensions, w.partition[k] & (1 << dimensions) - 1
    first, second = w.repertoire[w.part[part]], w.repertoire[w.rest[part]]
    whole, start = w.repertoire[slot], FIRST[purview]
    factors = _FACTORS[start + share]
    for vertex in range(1 << dimensions):
        w.surplus[vertex] = whole[start + vertex] - _product(first, second, factors[vertex])
    distance = hypercube_emd(w, dimensions, lanes, limit)
    w.distance[k] = where(lanes, distance, w.distance[k]) if dimensions > 4 else distance
    return distance


@inline_kernel
def _product(first: Workspace, second: Workspace, places: Workspace) -> Lanes:
    return load_at(first, places[0]) * load_at(second, places[1])
