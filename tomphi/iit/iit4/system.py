"""The system's specified cause and effect states, and its integrated information φ_s."""

import functools
import itertools

import numpy as np
from numpy.typing import NDArray

from tomphi.iit.compiled import Array, Workspace, bare_kernel, int64
from tomphi.iit.iit4.mechanisms import most_information, specify
from tomphi.iit.iit4.structure import unfold
from tomphi.iit.iit4.symmetry import is_relabelling, keep_structure, rank_states
from tomphi.iit.iit4.workspace import TOLERANCE
from tomphi.iit.subsets import CAUSE, EFFECT, SLOT, is_close, members, set_partitions


@functools.cache
def system_partitions(nodes: int) -> NDArray[np.uint8]:
    """A row a partition: the inputs left to each node, then the number of connections cut.

    Each part of a partition loses its inputs, its outputs or both. Small cuts come first.
    """
    rows = set()
    for parts in set_partitions(2**nodes - 1):
        for keeps in itertools.product(("inputs", "outputs", "neither"), repeat=len(parts)):
            senders = sum(p for p, kept in zip(parts, keeps, strict=True) if kept == "outputs")
            inputs = [0] * nodes
            for part, kept in zip(parts, keeps, strict=True):
                for node in members(part):
                    inputs[node] = part | senders if kept == "inputs" else part
            rows.add((*inputs, nodes**2 - sum(mask.bit_count() for mask in inputs)))
    return np.array(sorted((row for row in rows if row[-1]), key=lambda r: r[::-1]), dtype=np.uint8)


@bare_kernel
def specify_system(
    w: Workspace, partitions: Array, orders: Array, state: int
) -> tuple[int, int, float, bool]:
    """Return the specified cause state, effect state, φ_s, and whether states were tied.

    Tied pairs of states are settled by φ_s, then Φ, then their rank. If pairs that tie in a
    positive φ_s and in Φ have different structures, the system specifies nothing: φ_s is 0, and
    the first pair stands.
    """
    everything = (1 << w.nodes) - 1
    causes, has_cause = _specified_states(w, CAUSE, state)
    past_selectivity = w.state_phi
    for cause in range(everything + 1):
        past_selectivity[cause] = w.selectivity[SLOT[everything, cause]]
    effects, has_effect = _specified_states(w, EFFECT, state)

    pairs = 0
    for cause in range(everything + 1):
        for effect in range(everything + 1 if causes >> cause & 1 else 0):
            if effects >> effect & 1:
                w.pair[pairs, CAUSE], w.pair[pairs, EFFECT] = cause, effect
                pairs += 1
    first_cause, first_effect, tied = w.pair[0, CAUSE], w.pair[0, EFFECT], pairs > 1
    if not (has_cause and has_effect):
        return first_cause, first_effect, 0.0, tied

    for pair in range(pairs):
        cause, effect = w.pair[pair, CAUSE], w.pair[pair, EFFECT]
        scales = past_selectivity[cause], w.selectivity[SLOT[everything, effect]]
        w.pair_phi[pair] = _system_phi(w, partitions, state, cause, effect, scales)
        w.pair_score[pair] = w.pair_phi[pair]
    pairs = _keep_best(w, pairs)

    if pairs > 1 and w.pair_phi[0] > 0:
        for pair in range(pairs):
            w.pair_score[pair] = unfold(w, state, w.pair[pair, CAUSE], w.pair[pair, EFFECT])
        pairs = _keep_best(w, pairs)
        for pair in range(pairs if pairs > 1 else 0):
            unfold(w, state, w.pair[pair, CAUSE], w.pair[pair, EFFECT])
            if pair == 0:
                keep_structure(w)
            elif not is_relabelling(w, orders, state, pair, 0):
                return first_cause, first_effect, 0.0, tied

    if pairs > 1:
        if not w.has_rank:
            rank_states(w, orders)
        for pair in range(pairs):
            cause, effect = w.pair[pair, CAUSE], w.pair[pair, EFFECT]
            w.pair_score[pair] = -(w.state_rank[cause] << w.nodes | w.state_rank[effect])
        _keep_best(w, pairs)
    return w.pair[0, CAUSE], w.pair[0, EFFECT], w.pair_phi[0], tied


@bare_kernel
def _specified_states(w: Workspace, direction: int, state: int) -> tuple[int, bool]:
    """The set of states of most intrinsic information, and whether that is more than none."""
    everything = (1 << w.nodes) - 1
    specify(w, direction, int64(SLOT[everything, state]))
    most = most_information(w, everything)
    states = 0
    for candidate in range(everything + 1):
        if is_close(w.information[SLOT[everything, candidate]], most, TOLERANCE):
            states |= 1 << candidate
    return states, most > TOLERANCE


@bare_kernel
def _keep_best(w: Workspace, pairs: int) -> int:
    """Move the pairs that tie for the best score to the front, in order, and count them."""
    best, kept = -np.inf, 0
    for pair in range(pairs):
        best = max(best, w.pair_score[pair])
    for pair in range(pairs):
        if is_close(w.pair_score[pair], best, TOLERANCE):
            w.pair[kept, CAUSE], w.pair[kept, EFFECT] = w.pair[pair, CAUSE], w.pair[pair, EFFECT]
            w.pair_phi[kept] = w.pair_phi[pair]
            kept += 1
    return kept


@bare_kernel
def _system_phi(
    w: Workspace,
    partitions: Array,
    state: int,
    cause: int,
    effect: int,
    scales: tuple[float, float],
) -> float:
    """φ_s = min(φ_c, φ_e), at the partition where it is least per connection cut."""
    n = w.nodes
    everything = (1 << n) - 1
    least, phi_s = np.inf, 0.0
    for row in range(len(partitions)):
        cause_loss = effect_loss = 0.0
        for node in range(n):
            inputs = partitions[row, node]
            now, later = 2 * node + (state >> node & 1), 2 * node + (effect >> node & 1)
            cause_loss += (
                w.log_probability[now, SLOT[everything, cause]]
                - w.log_probability[now, SLOT[inputs, cause]]
            )
            effect_loss += (
                w.log_probability[later, SLOT[everything, state]]
                - w.log_probability[later, SLOT[inputs, state]]
            )
        phi = min(scales[CAUSE] * cause_loss, scales[EFFECT] * effect_loss)
        if phi <= TOLERANCE:
            return 0.0
        normalised = phi / partitions[row, n]
        if normalised < least - TOLERANCE:
            least, phi_s = normalised, phi
        elif normalised <= least + TOLERANCE:
            phi_s = max(phi_s, phi)
    return phi_s
