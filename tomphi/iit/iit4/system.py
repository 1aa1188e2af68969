"""The system's specified cause and effect states, and its integrated information φ_s."""

import functools
import itertools

import numpy as np
from numpy.typing import NDArray

from tomphi.iit.compiled import bare_kernel, spend
from tomphi.iit.iit4.background import is_strong
from tomphi.iit.iit4.information import load_mechanisms, specify
from tomphi.iit.iit4.mechanisms import analyse_mechanisms
from tomphi.iit.iit4.structure import unfold
from tomphi.iit.iit4.symmetry import is_relabelling, keep_structure, rank_states
from tomphi.iit.iit4.workspace import TOLERANCE, is_close, log2, reaches
from tomphi.iit.lanes import in_lane, minimum
from tomphi.iit.memory import Array, Workspace
from tomphi.iit.subsets import CAUSE, EFFECT, SIZE, SLOT, set_partitions

NO_PARTITION = -1


@functools.cache
def system_partitions(nodes: int) -> NDArray[np.uint8]:
    """A row a partition: the inputs left to each node, then the number of connections cut.

    Each part of a partition loses its inputs, its outputs or both, and a lone node its link to
    itself. Small cuts come first, and equal ones in PyPhi's order of cut matrices.
    """
    if nodes == 1:
        return np.array([[0, 1]], dtype=np.uint8)
    each, found = np.arange(nodes), []
    divisions = sorted(set_partitions(2**nodes - 1), key=len)[1:]
    for count, group in itertools.groupby(divisions, key=len):
        parts = np.array(list(group), dtype=np.uint8)
        keeps = np.array(list(itertools.product("ion", repeat=count)))  # inputs, outputs, neither
        senders = (keeps == "o").astype(np.uint8) @ parts.T
        inputs = parts | (keeps == "i")[:, None] * senders[..., None]
        part_of = (parts[..., None] >> each & 1).argmax(axis=1)
        found.append(np.take_along_axis(inputs, part_of[None], axis=2).reshape(-1, nodes))
    rows = np.concatenate(found)
    matrix = np.zeros(len(rows), dtype=np.uint64)
    for sender, receiver in itertools.product(range(nodes), repeat=2):
        matrix = matrix << 1 | ~rows[:, receiver] >> sender & 1
    rows = rows[np.unique(matrix, return_index=True)[1]]
    cut = (nodes**2 - SIZE[rows].sum(axis=1)).astype(np.uint8)
    return np.column_stack([rows, cut])[np.argsort(cut, kind="stable")]


@bare_kernel
def specify_system(
    w: Workspace, partitions: Array, orders: Array, state: int
) -> tuple[int, int, float, bool]:
    """Return the specified cause state, effect state, φ_s, and whether states were tied.

    Tied pairs of states are settled by φ_s, then Φ, then their rank. If pairs that tie in a
    positive φ_s and in Φ have different structures, the system specifies nothing: φ_s is 0, and
    the first pair stands. The minimum partition's row is left in w.pair_partition[0].
    """
    informative, w.slot[0] = True, SLOT[(1 << w.nodes) - 1, state]
    load_mechanisms(w, 1)
    for direction in range(2):
        informative &= _specify_states(w, direction)
    pairs = w.specifies[CAUSE] * w.specifies[EFFECT]
    first_cause, first_effect, tied = w.specified[CAUSE, 0], w.specified[EFFECT, 0], pairs > 1
    w.pair_partition[0], w.unsettled_phi = NO_PARTITION, 0.0
    if not informative or (w.sparse and not is_strong(w)):
        return first_cause, first_effect, 0.0, tied

    for pair in range(pairs):
        cause = w.pair[pair, CAUSE] = w.specified[CAUSE, pair // w.specifies[EFFECT]]
        effect = w.pair[pair, EFFECT] = w.specified[EFFECT, pair % w.specifies[EFFECT]]
        phi, w.pair_partition[pair] = _system_phi(w, partitions, state, cause, effect)
        phi = min(phi, min(w.ceiling[CAUSE, cause], w.ceiling[EFFECT, effect]))
        w.pair_score[pair] = w.pair_phi[pair] = phi if phi > TOLERANCE else 0.0
    pairs = _keep_best(w, pairs)

    if pairs > 1 and w.pair_phi[0] > 0:
        w.unsettled_phi = w.pair_phi[0]
        analyse_mechanisms(w, state)
        for pair in range(pairs):
            w.pair_score[pair] = unfold(w, state, w.pair[pair, CAUSE], w.pair[pair, EFFECT])
        pairs = _keep_best(w, pairs)
        for pair in range(pairs if pairs > 1 else 0):
            unfold(w, state, w.pair[pair, CAUSE], w.pair[pair, EFFECT])
            if pair == 0:
                keep_structure(w)
            elif not is_relabelling(w, orders, state, pair, 0):
                w.pair_partition[0] = NO_PARTITION
                return first_cause, first_effect, 0.0, tied

    if pairs > 1 and w.whole and w.unfolded:  # in a subsystem, PyPhi takes the first
        if not w.has_rank:
            rank_states(w, orders)
        for pair in range(pairs):
            cause, effect = w.pair[pair, CAUSE], w.pair[pair, EFFECT]
            w.pair_score[pair] = -(w.state_rank[cause] << w.nodes | w.state_rank[effect])
        _keep_best(w, pairs)
    return w.pair[0, CAUSE], w.pair[0, EFFECT], w.pair_phi[0], tied


@bare_kernel
def _specify_states(w: Workspace, direction: int) -> bool:
    """List the states of most intrinsic information, and return whether that is more than none.

    The 2026 formalism holds φ_s under that information, and under the state's surprisal.
    """
    everything = (1 << w.nodes) - 1
    for nodes in range(1, w.nodes if direction == EFFECT else 0):
        specify(w, direction, (1 << nodes) - 1)
    most, count = specify(w, direction, everything), 0
    for candidate in range(everything + 1):
        t = SLOT[everything, candidate]
        if reaches(w.information[t], most) & 1:
            w.specified[direction, count] = candidate
            w.scale[direction, candidate] = w.selectivity[t, 0]
            w.ceiling[direction, candidate] = np.inf
            if w.revised:
                ceiling = minimum(0.0 - log2(w.selectivity[t]), w.information[t])
                w.ceiling[direction, candidate] = in_lane(ceiling, 0)
            count += 1
    w.specifies[direction] = count
    return in_lane(most, 0) > TOLERANCE


@bare_kernel
def _keep_best(w: Workspace, pairs: int) -> int:
    """Move the pairs that tie for the best score to the front, in order, and count them."""
    best, kept = -np.inf, 0
    for pair in range(pairs):
        best = max(best, w.pair_score[pair])
    for pair in range(pairs):
        if is_close(w.pair_score[pair], best):
            w.pair[kept, CAUSE], w.pair[kept, EFFECT] = w.pair[pair, CAUSE], w.pair[pair, EFFECT]
            w.pair_phi[kept], w.pair_partition[kept] = w.pair_phi[pair], w.pair_partition[pair]
            kept += 1
    return kept


@bare_kernel
def _system_phi(
    w: Workspace, partitions: Array, state: int, cause: int, effect: int
) -> tuple[float, int]:
    """min(φ_c, φ_e) at the partition where it is least per connection cut, and that one's row."""
    n = w.nodes
    everything = (1 << n) - 1
    for node in range(n):
        now = w.log_probability[CAUSE, 2 * node + (state >> node & 1)]
        later = w.log_probability[EFFECT, 2 * node + (effect >> node & 1)]
        for inputs in range(everything + 1):
            loss = w.node_loss[node, inputs]
            loss[CAUSE] = now[SLOT[everything, cause]] - now[SLOT[inputs, cause]]
            loss[EFFECT] = later[SLOT[everything, state]] - later[SLOT[inputs, state]]
    least, phi_s, minimum = np.inf, 0.0, 0
    for row in range(len(partitions)):
        cause_loss = effect_loss = 0.0
        for node in range(n):
            cause_loss += w.node_loss[node, partitions[row, node], CAUSE]
            effect_loss += w.node_loss[node, partitions[row, node], EFFECT]
        phi = min(w.scale[CAUSE, cause] * cause_loss, w.scale[EFFECT, effect] * effect_loss)
        if phi <= TOLERANCE:
            phi_s, minimum = 0.0, row
            break
        normalised = phi / partitions[row, n]
        if normalised < least - TOLERANCE:
            least, phi_s, minimum = normalised, phi, row
        elif normalised <= least + TOLERANCE and phi > phi_s + TOLERANCE:
            phi_s, minimum = phi, row
    spend(w, n * (row + 4 * everything))
    return phi_s, minimum
