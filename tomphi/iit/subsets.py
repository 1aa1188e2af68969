"""Sets of nodes and their states as bit masks, and the TPM marginalised onto each of them.

A *slot* numbers a set of nodes together with a state of it, so n nodes have 3**n slots. The slots
of one set are adjacent, in little-endian order of its states. A *unit state*, one node with one
value, is numbered 2 * node + value. No table here depends on the size of the network.
"""

from collections.abc import Iterator

import numpy as np

from tomphi.iit.compiled import bare_kernel, entry_kernel, inline_kernel, spend
from tomphi.iit.connections import subsets_of
from tomphi.iit.memory import Array, opened, record, scratch

CAUSE, EFFECT = 0, 1
NODES = 8
SETS = 2**NODES
SLOTS = 3**NODES
_CLOCK = record([("spent", "i8")])


def set_partitions(nodes: int) -> Iterator[tuple[int, ...]]:
    """Every way to divide a mask into non-empty blocks."""
    if not nodes:
        yield ()
    for block in subsets_of(nodes).tolist():
        if block & nodes & -nodes:
            for rest in set_partitions(nodes ^ block):
                yield (block, *rest)


_EACH = np.arange(SETS)
_WITHIN = _EACH & ~_EACH[:, None] == 0

SIZE = np.array([nodes.bit_count() for nodes in range(SETS)])
SET, STATE = np.argwhere(_WITHIN).T.copy()
"""A slot's set and state. The states of a set, in order, are also its subsets."""
_INDEX = np.cumsum(_WITHIN).reshape(SETS, SETS) - 1
SLOT = _INDEX[_EACH[:, None], _EACH[:, None] & _EACH].astype(np.uint16)
"""SLOT[nodes, state] ignores the state's other bits."""
FIRST = np.array([*SLOT[:, 0].tolist(), SLOTS])
"""A set's slots are FIRST[nodes] up to FIRST[nodes + 1]."""
_LAST = np.array([max(nodes.bit_length() - 1, 0) for nodes in range(SETS)])[SET]
PARENT = SLOT[SET & ~(1 << _LAST), STATE]
LAST_UNIT = (2 * _LAST + (STATE >> _LAST)).astype(np.uint8)
"""Slot k is slot PARENT[k] with unit state LAST_UNIT[k] added."""


@inline_kernel
def even_of(pair: int) -> int:
    """Of the states `pair` and `pair + 1`, the one with an even number of nodes on."""
    return pair | SIZE[pair] & 1


@bare_kernel
def marginalise(tpm: Array, probability: Array) -> None:
    """Fill probability[unit state, slot]: P(unit state | slot), other inputs being uniform."""
    size, n = tpm.shape
    for node in range(n):
        for state in range(size):
            probability[2 * node, SLOT[size - 1, state]] = 1.0 - tpm[state, node]
            probability[2 * node + 1, SLOT[size - 1, state]] = tpm[state, node]
    average_inputs(probability, n)


@bare_kernel
def average_inputs(probability: Array, n: int) -> None:
    """The same, from the slots of all `n` nodes."""
    for slot in range(FIRST[(1 << n) - 1] - 1, -1, -1):
        nodes, state = SET[slot], STATE[slot]
        absent = ~nodes & (nodes + 1)
        off, on = SLOT[nodes | absent, state], SLOT[nodes | absent, state | absent]
        for unit in range(2 * n):
            probability[unit, slot] = 0.5 * (probability[unit, off] + probability[unit, on])


@bare_kernel
def is_reachable(tpm: Array, state: int) -> bool:
    """Whether some state can lead to `state`."""
    for before in range(len(tpm)):
        chance = 1.0
        for node in range(tpm.shape[1]):
            chance *= tpm[before, node] if state >> node & 1 else 1.0 - tpm[before, node]
        if chance > 0:
            return True
    return False


def reachable(tpms: Array, wanted: Array) -> Array:
    """Those of the wanted states (networks, states) that their networks can reach."""
    found = wanted.copy()
    _keep_reachable(scratch("reachable", _CLOCK), tpms, found)
    return found


@entry_kernel
def _keep_reachable(clock: Array, tpms: Array, wanted: Array) -> None:
    w = opened(clock)
    w.spent = 0
    for network in range(len(tpms)):
        for state in range(wanted.shape[1]):
            if wanted[network, state]:
                spend(w, tpms[network].size)
                wanted[network, state] = is_reachable(tpms[network], state)
