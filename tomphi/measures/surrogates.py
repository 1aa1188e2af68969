"""Surrogates: copies of a binary series whose nodes keep their own dynamics, and are uncoupled."""

import numpy as np

from tomphi.jit import kernel
from tomphi.network import streams
from tomphi.network.binary import BinarySeries
from tomphi.network.transitions import count_transitions


@kernel
def surrogate(states: np.ndarray, nodes: int, key: np.uint64) -> np.ndarray:
    """The series with each node's spells on, and its spells off, shuffled on their own.

    A node keeps its transition counts and dwell times exactly, and loses its timing against
    the others. Its first and last spells, which the ends of the series cut short, stay put.
    """
    result = np.zeros(len(states), np.int64)
    for node in range(nodes):
        spells, count = np.zeros(len(states), np.int64), 0
        for time in range(len(states)):
            if time == 0 or (states[time] ^ states[time - 1]) >> node & 1:
                count += 1
            spells[count - 1] += 1
        shuffled = spells.copy()
        for first in (1, 2):
            alike = max(0, (count - first) // 2)
            order = streams.permutation(streams.number(key, 2 * node + first), alike)
            for place in range(alike):
                shuffled[first + 2 * place] = spells[first + 2 * order[place]]
        time, on = 0, states[0] >> node & 1
        for spell in range(count):
            for _ in range(shuffled[spell]):
                result[time] |= on << node
                time += 1
            on ^= 1
    return result


def surrogates(series: BinarySeries, count: int, key: np.uint64) -> list[BinarySeries]:
    """`count` surrogates from the random stream `key`, each counted as the series was.

    Spells stay within their epoch.
    """
    nodes = series.nodes
    epochs = [np.ascontiguousarray(epoch, dtype=np.int64) for epoch in series.epochs]
    copies = []
    for copy_key in streams.numbers(key, count):
        # The first epoch's nodes use up the start of the stream.
        later_keys = streams.numbers(copy_key, 2 * nodes + len(epochs))[2 * nodes + 1 :]
        keyed = zip(epochs, [copy_key, *later_keys], strict=True)
        states = np.concatenate([surrogate(epoch, nodes, epoch_key) for epoch, epoch_key in keyed])
        counts = count_transitions(states, nodes, series.counted, series.lag)
        copies.append(BinarySeries(states=states, counts=counts))
    return copies
