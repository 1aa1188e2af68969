"""Maximally irreducible causes and effects (Albantakis et al. 2023), of eight mechanisms at once.

Mechanisms of one size have partitions of one shape, whichever their nodes and states.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import bare_kernel, spend
from tomphi.iit.iit4.background import is_linked
from tomphi.iit.iit4.information import load_mechanisms, specify
from tomphi.iit.iit4.partitions import load_effect_losses, load_losses, minimum_loss, prepare_losses
from tomphi.iit.iit4.workspace import ANALYSED, ASKED, TOLERANCE, UNASKED, reaches
from tomphi.iit.lanes import LANES, Lanes, filled, in_lane, maximum, where
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import CAUSE, FIRST, SET, SIZE, SLOT

_BEYOND_TIES = 1e3 * TOLERANCE


@bare_kernel
def ask_for(w: Workspace, state: int) -> None:
    """Have a state's mechanisms analysed along with the next that are needed."""
    for mechanism in range(1, 1 << w.nodes):
        if w.progress[SLOT[mechanism, state]] == UNASKED:
            w.progress[SLOT[mechanism, state]], w.asked = ASKED, True


@bare_kernel
def analyse_mechanisms(w: Workspace, state: int) -> bool:
    """Find φ, the maximal purviews and their states. Return whether any mechanism has a tie."""
    ask_for(w, state)
    slots = FIRST[1 << w.nodes]
    for size in range(1, w.nodes + 1 if w.asked else 0):
        count = 0
        for slot in range(slots):
            if w.progress[slot] == ASKED and SIZE[SET[slot]] == size:
                w.slot[count], w.progress[slot] = slot, ANALYSED
                count += 1
            if count == LANES or (count and slot == slots - 1):
                _analyse_together(w, count)
                count = 0
    w.asked, tied = False, False
    for mechanism in range(1, 1 << w.nodes):
        tied |= w.tied[SLOT[mechanism, state]] != 0
    return tied


@bare_kernel
def _analyse_together(w: Workspace, count: int) -> None:
    spend(w, 2 << 3 * w.nodes)
    load_mechanisms(w, count)
    prepare_losses(w)
    lanes, tied = (1 << count) - 1, 0
    for direction in range(2):
        phi, own_tied = _maximise(w, direction, lanes)
        lanes, tied = phi > 0, tied | own_tied
        for lane in range(count):
            w.phi[w.slot[lane], direction] = in_lane(phi, lane)
    for lane in range(count):
        w.tied[w.slot[lane]] = (lanes & tied) >> lane & 1


@bare_kernel
def _maximise(w: Workspace, direction: int, lanes: int) -> tuple[Lanes, int]:
    """Record the purviews of greatest φ. Give it, and the lanes in which a tie bears on it."""
    best, best_slot, has_rivals = filled(0.0), filled(0.0), 0
    for purview in range(1, 1 << w.nodes):
        most, linked = specify(w, direction, purview), lanes
        for lane in range(w.count if w.sparse else 0):
            linked &= ~((not is_linked(w, direction, SET[w.slot[lane]], purview)) << lane)
        phi, top, several = _purview_phi(w, direction, purview, most, best - _BEYOND_TIES, linked)
        better, w.purview_phi[purview] = phi > best, phi
        best, best_slot = maximum(phi, best), where(better, top, best_slot)
        has_rivals = has_rivals & ~better | several & better

    lanes &= best > 0
    tied = lanes & (has_rivals | _record_maximal(w, direction, best, lanes))
    return best, tied | _partitions_tie(w, direction, best, best_slot, lanes & ~tied)


@bare_kernel
def _partitions_tie(w: Workspace, direction: int, phi: Lanes, targets: Lanes, lanes: int) -> int:
    """The lanes in which the minimum partition ties with one of another φ."""
    sizes, selectivity, ratio, tied = filled(0.0), filled(1.0), filled(0.0), 0
    for lane in range(w.count):
        target = int(in_lane(targets, lane))
        sizes = where(1 << lane, SIZE[SET[target]], sizes)
        selectivity = where(1 << lane, w.selectivity[target], selectivity)
        ratio = where(1 << lane, w.ratio[SET[target]], ratio)
    for size in range(1, w.nodes + 1):
        alike = lanes & (sizes == size)
        if alike:
            load_losses(w, direction, size, targets, alike)
            least_cut = minimum_loss(
                w, direction, size, selectivity, filled(0.0), alike, -1, ratio
            )[0]
            tied |= alike & ~(reaches(least_cut, phi) & reaches(phi, least_cut))
    return tied


@bare_kernel
def _purview_phi(
    w: Workspace, direction: int, purview: int, most: Lanes, floor: Lanes, lanes: int
) -> tuple[Lanes, Lanes, int]:
    """The greatest φ over a purview's specified states, and its slot; 0 if it is under `floor`.

    Also gives the lanes that specify several states.
    """
    specified = several = left = 0
    for t in range(FIRST[purview], FIRST[purview + 1]):
        own = lanes & reaches(w.information[t], most)
        specified, several = specified | own, several | specified & own
        # No partition that could be the minimum loses more than cutting every connection does.
        w.untried[t] = own & (w.selectivity[t] > 0) & (w.selectivity[t] * w.gain[t] >= floor)
        w.state_phi[t], left = 0.0, left | w.untried[t]
    phi = top = target = filled(0.0)
    while left:
        trying, left, selectivity = 0, 0, filled(1.0)
        for t in range(FIRST[purview], FIRST[purview + 1]):
            target = where(w.untried[t] & ~trying, t, target)
            selectivity = where(w.untried[t] & ~trying, w.selectivity[t], selectivity)
            trying, w.untried[t] = trying | w.untried[t], w.untried[t] & trying
            left |= w.untried[t]
        if direction == CAUSE:
            load_losses(w, direction, SIZE[purview], target, trying)
        else:
            load_effect_losses(w, purview, target)
        found, ratio = minimum_loss(
            w, direction, SIZE[purview], selectivity, floor, trying, 1, filled(np.inf)
        )
        for t in range(FIRST[purview], FIRST[purview + 1]):
            w.state_phi[t] = where(trying & (target == t), found, w.state_phi[t])
        w.ratio[purview] = where(found > phi, ratio, w.ratio[purview])
        phi, top = maximum(found, phi), where(found > phi, target, top)
    return phi, top, several


@bare_kernel
def _record_maximal(w: Workspace, direction: int, best: Lanes, lanes: int) -> int:
    """Mark the purview slots that reach the best φ. Give the lanes in which several purviews do."""
    for lane in range(LANES):
        for word in range(w.words if lanes >> lane & 1 else 0):
            w.maximal[(2 * w.slot[lane] + direction) * w.words + word] = 0
    found = several = 0
    for purview in range(1, 1 << w.nodes):
        maximal = lanes & reaches(w.purview_phi[purview], best)
        found, several = found | maximal, several | found & maximal
        for t in range(FIRST[purview], FIRST[purview + 1] if maximal else 0):
            reaching = maximal & reaches(w.state_phi[t], w.purview_phi[purview])
            while reaching:
                row = (2 * w.slot[trailing_zeros(reaching)] + direction) * w.words
                reaching &= reaching - 1
                w.maximal[row + (t >> 6)] |= 1 << (t & 63)
    return several
