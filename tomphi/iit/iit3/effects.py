"""φ of a mechanism over its effect purviews.

An effect repertoire is a product, so its earth mover's distance is the sum of its nodes' *moves*:
how far each one's probability shifts when only a part of the mechanism drives it. So once the
mechanism is divided, each node takes the side that moves it less, and no share need be listed.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import bare_kernel
from tomphi.iit.iit3.halves import effect_millionths
from tomphi.iit.iit3.partitions import bipartition, first_tied, nearly_equal
from tomphi.iit.iit3.rounding import MILLION, millionths, tie_margin
from tomphi.iit.lanes import Lanes, absolute, filled, maximum, minimum, where
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import EFFECT, SET, SIZE

_TIES = 3 / MILLION  # no distance ties with one that is shorter by this; φ is at most 1
_HALF = 0.499  # millionths from a whole one, past which the last bits may decide the rounding


@bare_kernel
def measure_effects(w: Workspace, slot: int, lanes: int) -> Lanes:
    """Fill w.purview_phi for some lanes, and give its greatest. What is far less may be 1 off."""
    everywhere = _least_distances(w, slot)
    purviews, longest, count = w.preference[EFFECT, SET[slot]], filled(0.0), 0
    while purviews[count]:
        longest, count = maximum(longest, w.effect_distance[purviews[count]]), count + 1
    best, floor = filled(0.0), where(lanes, longest - 2 * _TIES, np.inf)
    for rank in range(count):
        purview = purviews[rank]
        distance = w.effect_distance[purview]
        phi = w.purview_phi[purview] = millionths(distance)
        doubtful = everywhere | w.doubtful[purview] | (absolute(distance * MILLION - phi) > _HALF)
        if doubtful & (distance > floor):
            _settle(w, slot, purview, doubtful & (distance > floor))
        best = maximum(best, w.purview_phi[purview])
    return best


@bare_kernel
def _least_distances(w: Workspace, slot: int) -> int:
    """Fill each purview's least distance, and the lanes in which another may tie with it.

    Gives the lanes in which that may be so of any purview.
    """
    whole, everywhere = (1 << SIZE[SET[slot]]) - 1, 0
    for node in range(w.nodes):
        on = w.cut_probability[2 * node + 1]
        for part in range(whole + 1):
            w.move[part, node] = absolute(on[slot] - on[w.part[part]])

    # With the mechanism in one piece, some node must be cut off from it, and one is enough.
    w.effect_distance[0], w.doubtful[0] = 2.0, 0
    for node in range(w.nodes):
        move = w.move[0, node]
        everywhere |= nearly_equal(move, filled(0.0), _TIES)
        for others in range(1 << node):
            w.effect_distance[others | 1 << node] = minimum(w.effect_distance[others], move)
            near = nearly_equal(w.effect_distance[others], move, _TIES)
            w.doubtful[others | 1 << node] = w.doubtful[others] | near

    for part in range(1, whole + 1 >> 1):
        for node in range(w.nodes):
            one, other = w.move[part, node], w.move[whole ^ part, node]
            everywhere |= nearly_equal(one, other, _TIES)
            for others in range(1 << node):
                purview = others | 1 << node
                distance = w.least_moves[purview] = w.least_moves[others] + minimum(one, other)
                w.doubtful[purview] |= nearly_equal(w.effect_distance[purview], distance, _TIES)
                w.effect_distance[purview] = minimum(w.effect_distance[purview], distance)
    return everywhere


@bare_kernel
def _settle(w: Workspace, slot: int, purview: int, lanes: int) -> None:
    """List the partitions that are near the least after all, and follow PyPhi's rules."""
    size, dimensions = SIZE[SET[slot]], SIZE[purview]
    limit, count = w.purview_phi[purview] + tie_margin(w.purview_phi[purview]), 0
    for number in range(1, 1 << size - 1 + dimensions):
        part, share = number >> dimensions, bipartition(w, purview, number)[1]
        distance = filled(0.0)
        for node in range(w.nodes):
            if purview >> node & 1:
                distance += w.move[part if share >> node & 1 else (1 << size) - 1 ^ part, node]
        w.partition[count], w.distance[count] = number, distance
        count += lanes & (distance * MILLION < limit) != 0
    while lanes:
        lane = trailing_zeros(lanes)
        lanes &= lanes - 1
        for k in range(count):
            distance = w.distance[k]
            scaled = distance * MILLION
            if ((scaled < limit) & (absolute(scaled - millionths(distance)) > _HALF)) >> lane & 1:
                part, share = bipartition(w, purview, w.partition[k])
                rounded = effect_millionths(w, w.first_cut + lane, slot, purview, part, share)
                w.distance[k, lane] = rounded / MILLION
        w.purview_phi[purview, lane] = first_tied(w, SET[slot], purview, count, lane)
