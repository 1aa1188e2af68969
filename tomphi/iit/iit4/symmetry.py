"""The last two rules for tied system states, both of which try every relabelling of the nodes."""

import numpy as np

from tomphi.iit.compiled import bare_kernel, spend
from tomphi.iit.iit4.workspace import is_close
from tomphi.iit.memory import Array, Workspace
from tomphi.iit.subsets import CAUSE, EFFECT, SLOT


@bare_kernel
def keep_structure(w: Workspace) -> None:
    """Remember the purviews of the structure in hand, by mechanism."""
    for direction in range(2):
        for mechanism in range(1 << w.nodes):
            w.kept_purview[mechanism, direction] = 0
        for d in range(w.distinctions):
            w.kept_purview[w.mechanism[d], direction] = w.purview[d, direction]


@bare_kernel
def is_relabelling(w: Workspace, orders: Array, state: int, pair: int, kept_pair: int) -> bool:
    """Whether the structure in hand is the kept one under other names for the nodes."""
    kept = 0
    for mechanism in range(1 << w.nodes):
        kept += w.kept_purview[mechanism, CAUSE] > 0
    if kept != w.distinctions:
        return False
    for index in range(len(orders)):
        spend(w, 100)
        order, same = orders[index], True
        for d in range(w.distinctions):
            mechanism = w.mechanism[d]
            image = _relabel(mechanism, order)
            same &= _relabel(state & mechanism, order) == state & image
            for direction in (CAUSE, EFFECT):
                purview, kept_purview = w.purview[d, direction], w.kept_purview[image, direction]
                specified = w.pair[pair, direction] & purview
                same &= _relabel(purview, order) == kept_purview
                same &= _relabel(specified, order) == w.pair[kept_pair, direction] & kept_purview
                phi = w.phi[SLOT[mechanism, state], direction]
                same &= is_close(phi, w.phi[SLOT[image, state], direction])
            if not same:
                break
        if same:
            return True
    return False


@bare_kernel
def rank_states(w: Workspace, orders: Array) -> None:
    """Order the states in a way that does not depend on how the nodes are numbered.

    Of the numberings that leave the connections as they are, the canonical ones are those whose
    TPM comes first. A state's rank is the least that it reads under any of them, with the first
    node as the highest bit.
    """
    canonical = 0
    for index in range(1, len(orders)):
        if _compare_tpms(w, orders[index], orders[canonical]) < 0:
            canonical = index
    size = 1 << w.nodes
    for state in range(size):
        w.state_rank[state] = size
    for index in range(canonical, len(orders)):
        if _compare_tpms(w, orders[index], orders[canonical]) == 0:
            for rank in range(size):
                state = _state_at(rank, orders[index])
                w.state_rank[state] = min(w.state_rank[state], rank)
    w.has_rank = True


@bare_kernel
def _relabel(nodes: int, order: Array) -> int:
    image = 0
    for node in range(len(order)):
        image |= (nodes >> node & 1) << order[node]
    return image


@bare_kernel
def _state_at(rank: int, order: Array) -> int:
    state = 0
    for place in range(len(order)):
        state |= (rank >> (len(order) - 1 - place) & 1) << order[place]
    return state


@bare_kernel
def _compare_tpms(w: Workspace, first: Array, second: Array) -> int:
    """Compare two numberings of the TPM as PyPhi does: by the bytes of its rounded values.

    A first one that changes the connections comes later.
    """
    for node in range(w.nodes if w.sparse else 0):
        if _relabel(w.inputs[node], first) != w.inputs[first[node]]:
            return 1
    everything = (1 << w.nodes) - 1
    for rank in range(everything + 1):
        spend(w, 100)
        row_a = SLOT[everything, _state_at(rank, first)]
        row_b = SLOT[everything, _state_at(rank, second)]
        for unit in range(2 * w.nodes):
            a = _rounded_bits(w.probability[CAUSE, 2 * first[unit >> 1] + (unit & 1), row_a])
            b = _rounded_bits(w.probability[CAUSE, 2 * second[unit >> 1] + (unit & 1), row_b])
            while a != b:
                if a & 255 != b & 255:
                    return (a & 255) - (b & 255)
                a, b = a >> 8, b >> 8
    return 0


@bare_kernel
def _rounded_bits(probability: float) -> int:
    return np.float64(np.rint(probability * 1e13) / 1e13 + 0.0).view(np.int64)  # type: ignore[return-value]
