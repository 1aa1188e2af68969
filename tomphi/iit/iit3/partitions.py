"""φ of a mechanism over a purview: its distance to the nearest of its bipartitions.

A bipartition is (part / share) x (rest of the mechanism / rest of the purview). They are numbered
in PyPhi's order, by part and then by share; number 0 is no partition.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import Workspace, bare_kernel, inline_kernel
from tomphi.iit.iit3.emd import hypercube_emd
from tomphi.iit.iit3.halves import effect_millionths
from tomphi.iit.iit3.rounding import MILLION, POSITIVE, cut_key, millionths, tie_margin, ties_with
from tomphi.iit.iit3.workspace import SETS, SLOTS
from tomphi.iit.lanes import Lanes, absolute, below, filled, if_below, load, maximum, minimum, store
from tomphi.iit.subsets import EFFECT, FIRST, SET, SIZE, SLOT, STATE

_SLACK = 1e-3 / MILLION
# A purview and a share of it are numbered as a slot. These are the share and the rest, and their
# two slots at each of the purview's states.
_SIDES = np.stack([STATE, SET ^ STATE], axis=1).astype(np.uint8)[:SLOTS]
_FACTORS = np.zeros((SLOTS, SETS, 2), dtype=np.uint16)
for _t, _purview in enumerate(SET[:SLOTS]):
    _states = STATE[FIRST[_purview] : FIRST[_purview + 1]]
    _FACTORS[_t, : len(_states)] = SLOT[_SIDES[_t], _states[:, None]]


@bare_kernel
def load_effect_shifts(w: Workspace, slot: int) -> None:
    """Fill shift[part, share]: how far those nodes' marginals move if only that part drives them.

    An effect repertoire is a product, so its earth mover's distance is the sum of these moves.
    """
    for index in range(FIRST[SET[slot]], FIRST[SET[slot] + 1]):
        part = STATE[index]
        shift = w.shift[part]
        store(shift[0], filled(0.0))
        for node in range(w.nodes):
            on = w.cut_probability[2 * node + 1]
            move = absolute(load(on[slot]) - load(on[SLOT[part, STATE[slot]]]))
            for share in range(1 << node):
                store(shift[share | 1 << node], load(shift[share]) + move)


@bare_kernel
def purview_phi(w: Workspace, direction: int, slot: int, purview: int, floor: Lanes) -> Lanes:
    """Fill and return w.purview_phi. In a lane where φ is under `floor`, so is the result."""
    cutoff = maximum(floor, POSITIVE - 0.5) / MILLION - _SLACK
    if direction == EFFECT:
        least, count = _effect_distances(w, SET[slot], purview, cutoff)
    elif SIZE[purview] == 1:  # each size is compiled on its own, with its loops unrolled
        least, count = _cause_distances(w, slot, purview, 1, cutoff)
    elif SIZE[purview] == 2:
        least, count = _cause_distances(w, slot, purview, 2, cutoff)
    elif SIZE[purview] == 3:
        least, count = _cause_distances(w, slot, purview, 3, cutoff)
    elif SIZE[purview] == 4:
        least, count = _cause_distances(w, slot, purview, 4, cutoff)
    else:
        least, count = _cause_distances(w, slot, purview, SIZE[purview], cutoff)

    phi = millionths(least)
    store(w.purview_phi[direction, purview], phi)
    alive = below(floor - 1.0, phi)
    if alive:
        # Only a half, or a partition that rounds to a little more, can change the answer.
        above, next_least = (phi + 0.5) / MILLION - _SLACK, filled(np.inf)
        for k in range(1, count):
            distance = load(w.distance[k])
            next_least = minimum(next_least, if_below(distance, above, np.inf, distance))
        doubtful = below(next_least * MILLION, phi + tie_margin(phi))
        doubtful = alive & (doubtful | below(least, (phi - 0.5) / MILLION + _SLACK))
        while doubtful:
            lane = trailing_zeros(doubtful)
            doubtful &= doubtful - 1
            if direction == EFFECT:
                _round_halves(w, slot, purview, count, lane)
            w.purview_phi[direction, purview, lane] = _first_tied(
                w, SET[slot], purview, count, lane
            )
    return load(w.purview_phi[direction, purview])


@inline_kernel
def _effect_distances(
    w: Workspace, mechanism: int, purview: int, cutoff: Lanes
) -> tuple[Lanes, int]:
    """Fill w.distance until every lane is under `cutoff`. Return the least, and how many."""
    least, count = filled(np.inf), 1
    for index in range(FIRST[mechanism], FIRST[mechanism] + (1 << SIZE[mechanism] - 1)):
        first, second = w.shift[STATE[index]], w.shift[mechanism ^ STATE[index]]
        for t in range(FIRST[purview] + (count == 1), FIRST[purview + 1]):
            share, rest = _SIDES[np.uint64(t), 0], _SIDES[np.uint64(t), 1]
            distance = load(first[share]) + load(second[rest])
            store(w.distance[np.uint64(count)], distance)
            least, count = minimum(least, distance), count + 1
        if not below(cutoff, least):
            break
    return least, count


@inline_kernel
def _cause_distances(
    w: Workspace, slot: int, purview: int, dimensions: int, cutoff: Lanes
) -> tuple[Lanes, int]:
    """The same for causes. A distance too long to matter may be replaced by a bound."""
    mechanism, start = SET[slot], FIRST[purview]
    whole = w.repertoire[slot, start:]
    least, count = filled(np.inf), 1
    for index in range(FIRST[mechanism], FIRST[mechanism] + (1 << SIZE[mechanism] - 1)):
        first = w.repertoire[SLOT[STATE[index], STATE[slot]]]
        second = w.repertoire[SLOT[mechanism ^ STATE[index], STATE[slot]]]
        for t in range(start + (count == 1), start + (1 << dimensions)):
            factors = _FACTORS[np.uint64(t)]
            for vertex in range(1 << dimensions):
                partitioned = load(first[factors[vertex, 0]]) * load(second[factors[vertex, 1]])
                store(w.surplus[vertex], load(whole[vertex]) - partitioned)
            if dimensions < 4:
                distance = hypercube_emd(w, dimensions, filled(np.inf))
            else:
                limit = least + (tie_margin(least * MILLION) + 1.0) * (1 / MILLION)
                distance = hypercube_emd(w, dimensions, if_below(least, cutoff, -1.0, limit))
                distance = if_below(least, cutoff, np.inf, distance)
            store(w.distance[np.uint64(count)], distance)
            least, count = minimum(least, distance), count + 1
            if not below(cutoff, least):
                return least, count
    return least, count


@bare_kernel
def _round_halves(w: Workspace, slot: int, purview: int, count: int, lane: int) -> None:
    phi = w.purview_phi[EFFECT, purview, lane]
    for k in range(1, count):
        scaled = w.distance[k, lane] * MILLION
        if scaled < phi + tie_margin(phi) and abs(scaled % 1.0 - 0.5) < _SLACK * MILLION:
            part, share = _bipartition(SET[slot], purview, k)
            rounded = effect_millionths(w, w.first_cut + lane, slot, purview, part, share)
            w.distance[k, lane] = rounded / MILLION


@inline_kernel
def _bipartition(mechanism: int, purview: int, number: int) -> tuple[int, int]:
    part = STATE[FIRST[mechanism] + (number >> SIZE[purview])]
    return part, STATE[FIRST[purview] + (number & (1 << SIZE[purview]) - 1)]


@bare_kernel
def _first_tied(w: Workspace, mechanism: int, purview: int, count: int, lane: int) -> float:
    """φ by PyPhi's rule for partitions that tie: the one with the first cut matrix counts.

    PyPhi stops looking at the first partition that makes no difference.
    """
    least = np.inf
    for last in range(1, count):
        least = min(least, millionths(w.distance[last, lane]))
        if least < POSITIVE:
            break
    first_key, phi = 1 << 62, least
    for k in range(1, last + 1):
        part, share = _bipartition(mechanism, purview, k)
        value = millionths(w.distance[k, lane])
        key = cut_key(w.nodes, part, purview ^ share, mechanism ^ part, share)
        if key < first_key and value < np.inf and ties_with(value, least):
            first_key, phi = key, value
    return phi
