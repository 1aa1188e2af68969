"""Φ: the distance from the whole constellation to that of the minimum cut.

Two concepts are at least as far apart as their nodes' marginals, which gives a bound that rules
out most cuts.
"""

import numpy as np

from tomphi.iit.compiled import bare_kernel
from tomphi.iit.iit3.constellations import distance_to_cut, load_whole
from tomphi.iit.iit3.rounding import MILLION, POSITIVE, cut_key, tie_margin, ties_with
from tomphi.iit.lanes import LANES, Lanes, absolute, filled, maximum, minimum, store_at
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import SLOT


@bare_kernel
def minimum_cut(w: Workspace, state: int) -> tuple[float, int, bool]:
    """Return Φ in millionths, its cut (0 if Φ is), and whether another cut ties with it.

    The cut is left in w.cut, also if it makes no difference. A lone node has none.
    """
    everything, w.cut = (1 << w.nodes) - 1, 0
    if w.nodes == 1:
        return 0.0, 0, False
    load_whole(w, state)
    for first in range(0, everything, LANES):
        store_at(w.cut_bound, first, _moment_bound(w, state, first // LANES))
        store_at(w.cut_phi, first, filled(np.inf))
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
def _moment_bound(w: Workspace, state: int, batch: int) -> Lanes:
    """A lower bound on a cut's Φ: the change in φ times marginal, on each side of the null's."""
    bound = filled(0.0)
    for mechanism in range(1, 1 << w.nodes):  # what rounding may take off each distance
        slot = SLOT[mechanism, state]
        bound -= (w.phi[0, slot, 0] + w.phi[batch, slot]) * (1 / MILLION)
    for direction in range(2):
        for node in range(w.nodes):
            origin = w.on[0, 0, direction, node, 0]
            above = beneath = filled(0.0)
            for mechanism in range(1, 1 << w.nodes):
                slot = SLOT[mechanism, state]
                x = filled(w.phi[0, slot, 0] * (w.on[0, slot, direction, node, 0] - origin))
                y = w.phi[batch, slot] * (w.on[batch, slot, direction, node] - origin)
                above += maximum(x, 0.0) - maximum(y, 0.0)
                beneath += minimum(x, 0.0) - minimum(y, 0.0)
            bound += absolute(above) + absolute(beneath)
    return bound
