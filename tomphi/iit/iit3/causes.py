"""φ of a mechanism over a cause purview: the earth mover's distance to its nearest bipartition.

That one most often cuts off a single node of the mechanism, so those are tried first. Two
repertoires are at least as far apart as their nodes' marginals, which then rules out most others.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import bare_kernel, inline_kernel
from tomphi.iit.iit3.emd import hypercube_emd, parity_bound
from tomphi.iit.iit3.flow import flow_emd
from tomphi.iit.iit3.partitions import first_tied, nearly_equal
from tomphi.iit.iit3.repertoires import FIRST_MARGINAL
from tomphi.iit.iit3.rounding import MILLION, millionths
from tomphi.iit.iit3.workspace import NODES, SETS, SLOTS
from tomphi.iit.lanes import (
    LANES,
    Lanes,
    absolute,
    filled,
    in_lane,
    load_at,
    maximum,
    minimum,
    where,
)
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import CAUSE, FIRST, SET, SIZE, SLOT, STATE, even_of

# A purview and a share of it are numbered as a slot. For each: the slots of the share and of the
# rest at each of the purview's states, and each node's place among the marginals of its side.
# Both count floats, for `load_at`.
_FACTORS = np.zeros((SLOTS, SETS, 2), dtype=np.uint16)
_MARGINALS = np.zeros((SLOTS, NODES), dtype=np.uint16)
for _t, (_purview, _share) in enumerate(zip(SET[:SLOTS].tolist(), STATE.tolist(), strict=False)):
    _states = STATE[FIRST[_purview] : FIRST[_purview + 1]]
    _FACTORS[_t, : len(_states)] = LANES * SLOT[[_share, _purview ^ _share], _states[:, None]]
    for _axis in range(SIZE[_purview]):
        _bit = _states[1 << _axis]
        _side = _share if _share & _bit else _purview ^ _share
        _MARGINALS[_t, _axis] = LANES * (FIRST_MARGINAL[_side] + SIZE[_side & _bit - 1])

_BYTE = 255
_TIES = (3 + NODES) / MILLION  # no distance ties with one that is shorter by this


@bare_kernel
def measure_causes(w: Workspace, slot: int, lanes: int) -> Lanes:
    """Fill w.purview_phi for some lanes, and give its greatest. What is far less may be 0."""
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

    Gives the least, and how many are listed. Those too long to matter may be left out.
    """
    size, start = SIZE[SET[slot]], FIRST[purview]
    least, count = where(floor < np.inf, np.inf, 0.0), 0
    for node in range(size):  # cut off from the whole purview
        surplus, others = _surplus(w, dimensions, count), w.repertoire[w.rest[1 << node]]
        for vertex in range(1 << dimensions):
            surplus[vertex] = w.repertoire[slot, start + vertex] - others[start + vertex]
        # No part holds the last node, so that one is cut off by the last partition of all.
        w.partition[count] = (1 << node + dimensions) - (node == size - 1)
        least, count = _add(w, dimensions, count, least, least >= floor)
    if dimensions > 4:
        least = _solve_flows(w, dimensions, count, least, floor)

    end, step = 1 << size - 1 + dimensions, min(8, 1 << dimensions)
    for first in range(0, end, step):
        if not least >= floor:
            return least, count
        limit = where(least >= floor, least + _TIES, -1.0)
        near = _near(w, slot, purview, dimensions, first, limit)
        if first & first - 1 == 0 and first & (1 << dimensions) - 1 == 0:
            near &= ~_BYTE  # no partition, or one of those above
        if first + step == end:
            near &= ~(_BYTE << 8 * (step - 1))
        while near:
            k = trailing_zeros(near) >> 3
            lanes, near = near >> 8 * k & _BYTE, near & ~(_BYTE << 8 * k)
            w.partition[count] = first + k
            lanes = _fill_surplus(w, slot, purview, dimensions, count, lanes, limit)
            if lanes:
                least, count = _add(w, dimensions, count, least, lanes)
    if dimensions > 4:
        least = _solve_flows(w, dimensions, count, least, floor)
    return least, count


@inline_kernel
def _surplus(w: Workspace, dimensions: int, k: int) -> Workspace:
    """Where the k-th listed partition's is put. Only those that wait for a flow are kept."""
    return w.surplus[k if dimensions > 4 else 0]


@inline_kernel
def _fill_surplus(
    w: Workspace, slot: int, purview: int, dimensions: int, k: int, lanes: int, limit: Lanes
) -> int:
    """Give those of the lanes in which it may be within `limit`, and fill it if there are any."""
    part, share = w.partition[k] >> dimensions, w.partition[k] & (1 << dimensions) - 1
    one, other = w.repertoire[w.part[part]], w.repertoire[w.rest[part]]
    whole, start = w.repertoire[slot], FIRST[purview]
    surplus, factors = _surplus(w, dimensions, k), _FACTORS[start + share]
    if dimensions >= 4:  # half of `parity_bound` rules out most
        bound = filled(0.0)
        for pair in range(0, 1 << dimensions, 2):
            even = even_of(pair)
            bound += absolute(whole[start + even] - _product(one, other, factors[even]))
        lanes &= bound < limit
    if lanes:
        for vertex in range(1 << dimensions):
            surplus[vertex] = whole[start + vertex] - _product(one, other, factors[vertex])
    return lanes


@inline_kernel
def _product(one: Workspace, other: Workspace, places: Workspace) -> Lanes:
    return load_at(one, places[0]) * load_at(other, places[1])


@inline_kernel
def _near(w: Workspace, slot: int, purview: int, dimensions: int, first: int, limit: Lanes) -> int:
    """For up to eight partitions, a byte each: the lanes whose marginals are within `limit`."""
    part, first_share = first >> dimensions, first & (1 << dimensions) - 1
    whole, start, near = w.marginal[slot], FIRST[purview], 0
    one, other = w.marginal[w.part[part]], w.marginal[w.rest[part]]
    for k in range(min(8, 1 << dimensions)):
        share, bound = first_share | k, filled(0.0)
        for axis in range(dimensions):
            side = one if share >> axis & 1 else other
            own = whole[FIRST_MARGINAL[purview] + axis]
            bound += absolute(own - load_at(side, _MARGINALS[start + share, axis]))
        near |= (bound < limit) << 8 * k
    return near


@inline_kernel
def _add(w: Workspace, dimensions: int, count: int, least: Lanes, lanes: int) -> tuple[Lanes, int]:
    """List a distance, unless a bound rules it out of these lanes. One that takes a flow waits."""
    surplus = _surplus(w, dimensions, count)
    if dimensions >= 4:
        bound = parity_bound(surplus, dimensions)
        if not lanes & (bound < least + _TIES):
            return least, count
        if dimensions > 4:
            w.bound[count], w.distance[count] = where(lanes, bound, np.inf), np.inf
            return least, count + 1
    distance = w.distance[count] = hypercube_emd(surplus, dimensions)
    return minimum(least, distance), count + 1


@bare_kernel
def _solve_flows(w: Workspace, dimensions: int, count: int, least: Lanes, floor: Lanes) -> Lanes:
    """In each lane, measure the waiting partitions from the lowest bound up, while they matter."""
    for lane in range(LANES):
        while (least >= floor) >> lane & 1:
            k, limit = 0, in_lane(least, lane) + _TIES
            for other in range(1, count):
                k = other if w.bound[other, lane] < w.bound[k, lane] else k
            if w.bound[k, lane] >= limit:
                break
            for vertex in range(1 << dimensions):
                w.earth[vertex] = w.surplus[k, vertex, lane]
            distance = flow_emd(w, dimensions, limit)
            w.bound[k, lane], w.distance[k, lane] = np.inf, distance
            least = where(1 << lane, minimum(least, distance), least)
    return least
