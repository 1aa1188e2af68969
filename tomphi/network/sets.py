"""Sets of a recording's channels, each of which is a network of its own."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from math import comb

import numpy as np

from tomphi.network import streams
from tomphi.network.binary import BinarySeries
from tomphi.network.method import Method
from tomphi.network.segments import rows_of
from tomphi.network.transitions import binarize, count_transitions

VALUES_A_BATCH = 2**19


@lru_cache(maxsize=8)
def channel_sets(channels: int, nodes: int, count: int, seed: int) -> np.ndarray:
    """(count, nodes): all the sets, or distinct random ones that use the channels about equally."""
    if count >= comb(channels, nodes):
        return np.array(list(combinations(range(channels), nodes)))
    sets: dict[tuple[int, ...], None] = {}
    dealt, deal = np.zeros(0, int), 0
    while len(sets) < count:
        if len(dealt) < nodes:  # every channel once more, and last those that are left over
            order = streams.permutation(streams.stream("channel sets", seed, deal), channels)
            left_over = np.isin(order, dealt)
            dealt, deal = np.r_[dealt, order[~left_over], order[left_over]], deal + 1
        sets[tuple(sorted(dealt[:nodes]))] = None
        dealt = dealt[nodes:]
    return np.array(list(sets))


def in_batches(sets: np.ndarray, points: int) -> Iterator[np.ndarray]:
    """So many sets at a time that their series, of so many `points`, fit in memory."""
    size = max(1, VALUES_A_BATCH // (points * sets.shape[1]))
    return (sets[first : first + size] for first in range(0, len(sets), size))


def on_or_off(values: np.ndarray, method: Method) -> np.ndarray:
    """(channels, time): 1 where a channel of (time, channels) is above its threshold."""
    return np.array([binarize(channel[:, None], method) for channel in values.T], np.uint8)


def states_of(on: np.ndarray) -> np.ndarray:
    """(..., time), from whether each node is on, (..., nodes, time)."""
    weights = (1 << np.arange(on.shape[-2])).astype(np.uint8)
    return np.asarray((on * weights[:, None]).sum(axis=-2, dtype=np.uint8), int)


def series_of(states: np.ndarray, lengths: np.ndarray, nodes: int, lag: int) -> list[BinarySeries]:
    """Each row of `states`, with its transitions within epochs of these `lengths`."""
    starts = np.cumsum(lengths) - lengths
    counted, later = rows_of(starts, np.maximum(lengths - lag, 0)), starts[1:].tolist()
    return [
        BinarySeries(
            states=row,
            counts=count_transitions(row, nodes, counted, lag),
            counted=counted,
            starts=later,
            lag=lag,
        )
        for row in states
    ]
