"""A mechanism's maximally irreducible cause and effect (Albantakis et al. 2023)."""

import numpy as np

from tomphi.iit.compiled import Workspace, bare_kernel, inline_kernel, int64, spend
from tomphi.iit.iit4.background import is_linked
from tomphi.iit.iit4.partitions import load_losses, minimum_loss
from tomphi.iit.iit4.workspace import TOLERANCE, log2
from tomphi.iit.subsets import CAUSE, EFFECT, FIRST, LAST_UNIT, PARENT, SET, SIZE, STATE, is_close


@inline_kernel
def _slots(purview: int) -> range:
    """Unsigned, so that no index is checked for counting from the end."""
    return range(np.uint64(FIRST[purview]), np.uint64(FIRST[purview + 1]))


@bare_kernel
def analyse_mechanism(w: Workspace, slot: int) -> None:
    """Find φ, the maximal purviews and their states, for a mechanism in a state."""
    spend(w, 1 << 3 * w.nodes)
    w.analysed[slot] = True
    w.phi[slot, EFFECT] = 0.0
    tied = False
    for direction in range(2):
        specify(w, direction, slot)
        tied |= _maximise(w, direction, slot)
        if w.phi[slot, direction] == 0:
            tied = False
            break
    w.tied[slot] = tied


@bare_kernel
def specify(w: Workspace, direction: int, slot: int) -> None:
    """Fill the selectivity and intrinsic information of every state of every purview.

    ii = selectivity * log2(forward probability / unconstrained probability).
    """
    mechanism, slots = SET[slot], FIRST[1 << w.nodes]
    probability, log_probability = w.probability[direction], w.log_probability[direction]
    if direction == EFFECT:
        if not w.has_unconstrained[mechanism]:
            _fill_unconstrained(w, mechanism)
        w.selectivity[0], w.information[0] = 1.0, 0.0
        for t in range(1, slots):
            w.selectivity[t] = w.selectivity[PARENT[t]] * probability[LAST_UNIT[t], slot]
            w.information[t] = w.information[PARENT[t]] + log_probability[LAST_UNIT[t], slot]
        for t in range(slots):
            gain = w.information[t] - w.log_unconstrained[mechanism, t]
            w.information[t] = w.selectivity[t] * gain
        return

    for t in range(slots):
        w.selectivity[t], w.information[t] = 1.0, 0.0
    while slot:
        unit = LAST_UNIT[slot]
        for t in range(slots):
            w.selectivity[t] *= probability[unit, t]
            w.information[t] += log_probability[unit, t]
        slot = PARENT[slot]
    for purview in range(1, 1 << w.nodes):
        total = 0.0
        for t in _slots(purview):
            total += w.selectivity[t]
        log_unconstrained = log2(total) - SIZE[purview]
        for t in _slots(purview):
            w.selectivity[t] = w.selectivity[t] / total if total > 0 else 0.0
            w.information[t] = w.selectivity[t] * (w.information[t] - log_unconstrained)


@bare_kernel
def _fill_unconstrained(w: Workspace, mechanism: int) -> None:
    """Average the effect probabilities over the mechanism's states."""
    slots = FIRST[1 << w.nodes]
    w.has_unconstrained[mechanism] = True
    w.selectivity[0] = 1.0
    for t in range(slots):
        w.information[t] = 0.0
    for slot in range(FIRST[mechanism], FIRST[mechanism + 1]):
        for t in range(1, slots):
            w.selectivity[t] = w.selectivity[PARENT[t]] * w.probability[EFFECT, LAST_UNIT[t], slot]
            w.information[t] += w.selectivity[t]
    share = 1.0 / (1 << SIZE[mechanism])
    for t in range(slots):
        w.log_unconstrained[mechanism, t] = log2(w.information[t] * share)


@inline_kernel
def most_information(w: Workspace, purview: int) -> float:
    """The intrinsic information of a purview's specified state, after `specify`."""
    most = 0.0
    for t in _slots(purview):
        most = max(most, w.information[t])
    return most


@bare_kernel
def _maximise(w: Workspace, direction: int, slot: int) -> bool:
    """Record the purviews of greatest φ. Return whether a tie bears on the result."""
    best, best_slot, best_has_rivals = 0.0, 0, False
    for purview in range(1, 1 << w.nodes):
        w.purview_phi[purview] = 0.0
        if w.sparse and not is_linked(w, direction, SET[slot], purview):
            continue
        most = most_information(w, purview)
        phi, specified, top = 0.0, 0, 0
        for t in _slots(purview):
            w.state_phi[t] = 0.0
            if is_close(w.information[t], most, TOLERANCE):
                specified += 1
                w.state_phi[t] = _phi(w, direction, slot, int64(t), best - 1e3 * TOLERANCE, 1)
                if w.state_phi[t] > phi:
                    phi, top = w.state_phi[t], int64(t)
        w.purview_phi[purview] = phi
        if phi > best:
            best, best_slot, best_has_rivals = phi, top, specified > 1

    w.phi[slot, direction] = best
    if best == 0:
        return False
    count, row = 0, (2 * slot + direction) * w.words
    for word in range(w.words):
        w.maximal[row + word] = 0
    for purview in range(1, 1 << w.nodes):
        if is_close(w.purview_phi[purview], best, TOLERANCE):
            count += 1
            for t in _slots(purview):
                reaches = is_close(w.state_phi[t], w.purview_phi[purview], TOLERANCE)
                w.maximal[row + (int64(t) >> 6)] |= reaches << (int64(t) & 63)
    if count > 1 or best_has_rivals:
        return True
    return not is_close(_phi(w, direction, slot, best_slot, 0.0, -1), best, TOLERANCE)


@inline_kernel
def _phi(w: Workspace, direction: int, slot: int, target: int, floor: float, lean: int) -> float:
    """φ of a mechanism over one state of one purview; 0 if it is under `floor`."""
    selectivity = w.selectivity[target]
    if selectivity == 0:
        return 0.0
    outputs, inputs = (slot, target) if direction == CAUSE else (target, slot)
    # No partition that could be the minimum loses more than cutting every connection does.
    everything, rest = 0.0, outputs
    while rest:
        unit = LAST_UNIT[rest]
        everything += (
            w.log_probability[direction, unit, inputs] - w.log_probability[direction, unit, 0]
        )
        rest = PARENT[rest]
    if selectivity * everything < floor:
        return 0.0
    load_losses(w, SET[outputs], STATE[outputs], SET[inputs], STATE[inputs], direction)
    factors = SIZE[SET[outputs]]
    return minimum_loss(w, direction, factors, SIZE[SET[inputs]], selectivity, floor, lean)
