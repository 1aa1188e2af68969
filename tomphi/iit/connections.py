"""Which nodes reach which: the systems and purviews that a network's connections allow.

Connections are given as each node's inputs, a bit mask. None connects every node to every node.
"""

import functools
import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Inputs = tuple[int, ...] | None


def members(nodes: int) -> tuple[int, ...]:
    """The nodes in a mask."""
    return tuple(node for node in range(nodes.bit_length()) if nodes >> node & 1)


def mask_of(nodes: tuple[int, ...]) -> int:
    return sum(1 << node for node in nodes)


@functools.lru_cache(maxsize=4096)
def subsets_of(nodes: int) -> NDArray[np.int64]:
    """A mask's subsets in rising order: entry k is the system's own mask k in the network."""
    found = np.zeros(1, dtype=np.int64)
    for node in members(nodes):
        found = np.concatenate([found, found | 1 << node])
    return found


def influence(tpms: NDArray[np.float64]) -> NDArray[np.float64]:
    """(from, to): the most that one node's value moves another's probability, in any network."""
    n = tpms.shape[-1]
    split = (tpms.reshape(-1, 2, 1 << node, n) for node in range(n))
    return np.array([np.abs(s[:, 0] - s[:, 1]).max(axis=(0, 1), initial=0) for s in split])


def inputs_of(cm: NDArray[np.bool_]) -> tuple[int, ...]:
    return tuple(((1 << np.arange(len(cm))) @ cm).tolist())


def _upstream(inputs: tuple[int, ...], node: int, within: int) -> int:
    """The nodes from which a path within a mask leads to `node`."""
    found, before = inputs[node] & within, 0
    while found != before:
        fresh, before = found ^ before, found
        for other in members(fresh):
            found |= inputs[other] & within
    return found


def loops(inputs: tuple[int, ...]) -> set[int]:
    """The largest sets of nodes in which a path leads from each to each, itself included."""
    each = range(len(inputs))
    above = [_upstream(inputs, node, -1) for node in each]
    return {mask_of(tuple(b for b in members(above[a]) if above[b] >> a & 1)) for a in each} - {0}


@functools.lru_cache(maxsize=64)
def candidates(inputs: tuple[int, ...]) -> tuple[int, ...]:
    """All such sets, which alone can be integrated, in PyPhi's order: larger and later first."""
    strong = [
        nodes
        for loop in loops(inputs)
        for nodes in subsets_of(loop)[1:].tolist()
        if all(_upstream(inputs, node, nodes) == nodes for node in members(nodes))
    ]
    return tuple(sorted(strong, key=lambda nodes: (nodes.bit_count(), nodes), reverse=True))


def linked(neighbours: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """The purviews that connections join into one piece with a mechanism, small ones first.

    `neighbours` has, for each of the mechanism's nodes, its inputs or its outputs.
    """
    pool = members(functools.reduce(int.__or__, neighbours))
    for size in range(1, len(pool) + 1):
        for purview in itertools.combinations(pool, size):
            within = mask_of(purview)
            reach = [one & within for one in neighbours]
            joined = reach[0]
            for one in reach * len(reach):
                joined |= one if one & joined else 0
            if joined == within and all(reach):
                yield purview
