"""Φ: the distance from the whole constellation to that of the minimum cut.

Two cause repertoires are at least as far apart as their nodes' marginals are, and as their
probabilities of the even states, or of the odd ones. That gives a bound which rules out most cuts.
"""

import numpy as np

from tomphi.iit.compiled import bare_kernel, inline_kernel
from tomphi.iit.iit3.constellations import distance_to_cut, load_whole
from tomphi.iit.iit3.partitions import load_parts
from tomphi.iit.iit3.rounding import MILLION, POSITIVE, cut_key, tie_margin, ties_with
from tomphi.iit.iit3.workspace import CAUSE_ON, CAUSE_STATE, EFFECT_ON
from tomphi.iit.lanes import LANES, Lanes, absolute, filled, in_lane, maximum, store_at
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import SLOT, even_of


@bare_kernel
def minimum_cut(w: Workspace, state: int) -> tuple[float, int, bool]:
    """Return Φ in millionths, its cut (0 if Φ is), and whether another cut ties with it.

    The cut is left in w.cut, also if it makes no difference. A lone node has none.
    """
    everything, w.cut = (1 << w.nodes) - 1, 0
    if w.nodes == 1:
        return 0.0, 0, False
    load_whole(w, state)
    _bound_cuts(w, state)
    least = np.inf
    for _ in range(1, everything):
        cut = 1
        for other in range(2, everything):
            cut = other if w.cut_bound[other] < w.cut_bound[cut] else cut
        limit = least + tie_margin(least)
        if w.cut_bound[cut] > limit:
            break
        w.cut_bound[cut] = np.inf
        w.cut_phi[cut] = distance_to_cut(w, state, cut, limit)
        least = min(least, w.cut_phi[cut])
        if least < POSITIVE:
            w.cut = cut
            return 0.0, 0, False

    first_key, ties = 1 << 62, 0
    for cut in range(1, everything):
        if ties_with(filled(w.cut_phi[cut]), filled(least)):
            ties += 1
            key = cut_key(w.nodes, cut, everything ^ cut, 0, 0)
            if key < first_key:
                first_key, w.cut = key, cut
    return w.cut_phi[w.cut], w.cut, ties > 1


@bare_kernel
def _bound_cuts(w: Workspace, state: int) -> None:
    """Fill w.cut_bound with lower bounds on Φ, from the coordinates in which concepts differ."""
    size = 1 << w.nodes
    load_parts(w, SLOT[size - 1, state])  # every mechanism is a part of the whole
    for first in range(0, size - 1, LANES):
        batch, rounding = first // LANES, filled(0.0)
        for mechanism in range(1, size):  # what rounding may take off each distance
            slot = w.part[mechanism]
            rounding += (w.phi[0, slot, 0] + w.phi[batch, slot]) * (1 / MILLION)
        effects = marginals = even = odd = filled(0.0)
        for node in range(w.nodes):
            effects += _gap(w, batch, EFFECT_ON + node)
            marginals += _gap(w, batch, CAUSE_ON + node)
        for pair in range(0, size, 2):
            even += _gap(w, batch, CAUSE_STATE + even_of(pair))
            odd += _gap(w, batch, CAUSE_STATE + (even_of(pair) ^ 1))
        store_at(w.cut_bound, first, effects + maximum(marginals, maximum(even, odd)) - rounding)
        store_at(w.cut_phi, first, filled(np.inf))


@inline_kernel
def _gap(w: Workspace, batch: int, coordinate: int) -> Lanes:
    """How far φ must travel along one coordinate.

    That is the change, on each side of the null concept, in φ times its distance from there.
    Batch 0 must come first, as its first lane is the uncut network.
    """
    origin, concepts = w.concept[0, 0, coordinate], w.concept[batch]
    signed = unsigned = filled(0.0)
    for mechanism in range(1, 1 << w.nodes):
        slot = w.part[mechanism]
        moment = w.phi[batch, slot] * (concepts[slot, coordinate] - origin)
        signed, unsigned = signed + moment, unsigned + absolute(moment)
    whole = w.whole_moments[coordinate]
    if batch == 0:
        whole[0], whole[1] = in_lane(signed, 0), in_lane(unsigned, 0)
    return maximum(absolute(signed - whole[0]), absolute(unsigned - whole[1]))
