"""Which of tied purviews PyPhi takes: the largest, and of those the first in a Python set.

That set holds a mechanism's possible purviews in the whole network, as tuples of nodes. So its
order depends on the nodes' numbers and connections, also outside the subsystem.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from tomphi.iit.connections import Inputs, linked, mask_of, members, subsets_of
from tomphi.iit.subsets import CAUSE, EFFECT


@functools.lru_cache(maxsize=256)
def set_order(neighbours: tuple[int, ...]) -> NDArray[np.int64]:
    """The purviews of a mechanism whose nodes have these inputs, or outputs, in the set's order."""
    return np.array([mask_of(purview) for purview in set(linked(neighbours))], dtype=np.int64)


@functools.lru_cache(maxsize=256)
def preference(n: int, nodes: int, inputs: Inputs) -> NDArray[np.uint8]:
    """(direction, mechanism, rank): a subsystem's purviews, by its own masks, and then zeros."""
    inside = subsets_of(nodes)
    inputs = inputs or (2**n - 1,) * n
    outputs = [mask_of(tuple(b for b in range(n) if inputs[b] >> a & 1)) for a in range(n)]
    table = np.zeros((2, len(inside), len(inside)), dtype=np.uint8)
    for direction, around in ((CAUSE, inputs), (EFFECT, outputs)):
        for own, mechanism in enumerate(inside.tolist()[1:], 1):
            found = set_order(tuple(sorted({around[node] for node in members(mechanism)})))
            within = np.searchsorted(inside, found[found & ~nodes == 0]).tolist()
            table[direction, own, : len(within)] = sorted(within, key=lambda p: -p.bit_count())
    return table
