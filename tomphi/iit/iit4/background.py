"""A system within its network: its two TPMs under the background, and its connections.

The other nodes are held in their present state for effects. For causes their past states are
weighed by how likely each makes the network's present (Albantakis et al. 2023, equations 3 and 4).
"""

from tomphi.iit.compiled import bare_kernel, inline_kernel, spend
from tomphi.iit.iit4.workspace import UNASKED, log2
from tomphi.iit.lanes import LANES, load_at, store_at
from tomphi.iit.memory import Array, Workspace
from tomphi.iit.subsets import CAUSE, EFFECT, FIRST, average_inputs, marginalise


@bare_kernel
def load_system(w: Workspace, tpm: Array, inputs: Array, nodes: int, state: int) -> None:
    """Take the nodes of a mask as the system, numbered from 0, and forget the last one."""
    size, slots = 1 << w.nodes, FIRST[1 << w.nodes]
    w.whole, w.sparse, w.has_rank, w.words = nodes == len(tpm) - 1, False, False, slots // 64 + 1
    own = 0
    for node in range(len(inputs)):
        if nodes >> node & 1:
            w.inputs[own] = packed(inputs[node], nodes)
            w.sparse |= w.inputs[own] != size - 1
            own += 1
    for slot in range(slots):
        w.progress[slot] = UNASKED
    for mechanism in range(size):
        w.has_unconstrained[mechanism] = False

    if w.whole:
        for direction in range(2):
            marginalise(tpm, w.probability[direction])
    else:
        _condition(w, tpm, nodes, state)
    for direction in range(2):
        for unit in range(2 * w.nodes):
            chance, logarithm = w.probability[direction, unit], w.log_probability[direction, unit]
            for slot in range(0, slots, LANES):
                store_at(logarithm, slot, log2(load_at(chance, slot)))


@bare_kernel
def packed(bits: int, nodes: int) -> int:
    """The bits at a mask's places, moved together."""
    result, place = 0, 0
    while nodes:
        result |= (bits & nodes & -nodes != 0) << place
        nodes &= nodes - 1
        place += 1
    return result


@inline_kernel
def _next_subset(subset: int, nodes: int) -> int:
    """The subsets of a mask in rising order; after the last comes 0 again."""
    return (subset - nodes) & nodes


@bare_kernel
def _condition(w: Workspace, tpm: Array, nodes: int, state: int) -> None:
    size, n, first = 1 << w.nodes, tpm.shape[1], FIRST[(1 << w.nodes) - 1]
    others = len(tpm) - 1 ^ nodes
    spend(w, 4 * n << n)
    cause, effect = w.probability[CAUSE], w.probability[EFFECT]
    for unit in range(2 * w.nodes):
        for row in range(size):
            cause[unit, first + row] = 0.0
    total, background, inside = 0.0, 0, 0
    for _ in range(len(tpm) >> w.nodes):
        weight = 0.0
        for _ in range(size):
            chance, on = 1.0, tpm[background | inside]
            for node in range(n):
                chance *= on[node] if state >> node & 1 else 1.0 - on[node]
            weight += chance
            inside = _next_subset(inside, nodes)
        total += weight
        for row in range(size):
            unit, on = 0, tpm[background | inside]
            for node in range(n):
                if nodes >> node & 1:
                    cause[unit, first + row] += weight * (1.0 - on[node])
                    cause[unit + 1, first + row] += weight * on[node]
                    if background == state & others:
                        effect[unit, first + row] = 1.0 - on[node]
                        effect[unit + 1, first + row] = on[node]
                    unit += 2
            inside = _next_subset(inside, nodes)
        background = _next_subset(background, others)
    for unit in range(2 * w.nodes):
        for row in range(size):
            cause[unit, first + row] /= total
    average_inputs(cause, w.nodes)
    average_inputs(effect, w.nodes)


@bare_kernel
def is_linked(w: Workspace, direction: int, mechanism: int, purview: int) -> bool:
    """Whether the connections between a mechanism and a purview join them into one piece."""
    senders, receivers = (purview, mechanism) if direction == CAUSE else (mechanism, purview)
    joined, waiting, before = senders & -senders, receivers, 0
    while waiting != before:
        before = waiting
        for node in range(w.nodes):
            if waiting >> node & 1 and w.inputs[node] & joined:
                joined |= w.inputs[node] & senders
                waiting ^= 1 << node
    return joined == senders and not waiting


@bare_kernel
def is_strong(w: Workspace) -> bool:
    """Whether a path leads from each node to each node, itself included."""
    for start in range(w.nodes):
        upstream = w.inputs[start]
        for _ in range(w.nodes):
            for node in range(w.nodes):
                upstream |= w.inputs[node] if upstream >> node & 1 else 0
        if upstream != (1 << w.nodes) - 1:
            return False
    return True
