"""What each segment holds at each step on the way to a network, with no use of the scores.

All segments share one set of axes and thresholds, so that their states can be compared.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tomphi.network import pca
from tomphi.network.ensemble import node_series
from tomphi.network.method import SamplingMethod
from tomphi.network.scrambling import scrambled
from tomphi.network.segments import Segments
from tomphi.network.transitions import binarize, count_transitions, state_by_node

FITTED_NUMBERS = 2**23  # of a scrambled series, which is as wide as the model


@dataclass(frozen=True)
class Readings:
    """A row a segment."""

    mean: np.ndarray  # of its series, before any reduction
    components: np.ndarray  # their means
    states: np.ndarray  # the share of its time in each
    transitions: np.ndarray  # how far it departs from the common TPM, by state and node


def _scrambled_components(pool: Segments, keys: np.ndarray, nodes: int) -> np.ndarray | None:
    """The axes are those of as many segments as fit, taken in the order of their keys."""

    def series(members: np.ndarray) -> np.ndarray:
        return scrambled(pool.join(members), pool.lengths[members], keys[members])

    order = np.argsort(keys)
    room = FITTED_NUMBERS // series(order[:1]).shape[1]
    fitted = series(order[: np.searchsorted(np.cumsum(pool.lengths[order]), room) + 1])
    solve = pca.by_scatter if fitted.shape[1] < len(fitted) else pca.by_gram
    if (components := next(solve(fitted, [len(fitted)], nodes))) is None:
        return None
    axes = pca.combined(components / (components**2).sum(axis=0), fitted).T
    blocks = np.array_split(np.arange(len(keys)), min(1 + pool.lengths.sum() // room, len(keys)))
    return np.concatenate([series(block) @ axes for block in blocks])


def common_components(
    pool: Segments, nodes: int, keys: np.ndarray | None = None
) -> np.ndarray | None:
    """Of every time point of the pool, from one PCA. `keys` ask for the spatial control."""
    series = pool.join(np.arange(len(pool.lengths))).coordinates
    components = next(pca.by_scatter(series, [len(series)], nodes))
    if keys is None or components is None:
        return components
    return _scrambled_components(pool, keys, nodes)


def collapsed(pool: Segments, nodes: int) -> bool:
    """Whether the series varies too little for subnetworks. They need no components."""
    if pool.join(np.arange(1)).basis is not None:  # each dimension is a mixture of the same few
        return common_components(pool, nodes) is None
    series = pool.join(np.arange(len(pool.lengths))).rows
    low, high = series.min(axis=0), series.max(axis=0)
    return bool(np.count_nonzero(high - low > pca.COLLAPSE * np.maximum(high, -low)) < nodes)


def _departures(states: np.ndarray, owner: np.ndarray, nodes: int) -> np.ndarray:
    """Their mean is zero in any group with the common TPM, wherever it spends its time."""
    within, count = np.flatnonzero(owner[:-1] == owner[1:]), owner[-1] + 1
    common = state_by_node(count_transitions(states, nodes, within))
    surprise = (states[within + 1, None] >> np.arange(nodes) & 1) - common[states[within]]
    sums = np.zeros((count, 2**nodes, nodes))
    np.add.at(sums, (owner[within], states[within]), surprise)
    steps = np.maximum(np.bincount(owner[within], minlength=count), 1)
    return np.asarray(sums.reshape(count, -1) / np.sqrt(steps)[:, None])


def read(
    pool: Segments,
    method: SamplingMethod,
    keys: np.ndarray | None = None,
    seeds: Sequence[int] = (),
) -> Readings | None:
    """Of the components; or side by side, of the subnetworks of `seeds`. None after a collapse."""
    if seeds and not collapsed(pool, method.nodes):
        networks = [values for seed in seeds for values in node_series(pool, method, seed, keys)[1]]
    elif not seeds and (components := common_components(pool, method.nodes, keys)) is not None:
        networks = [components]
    else:
        return None
    everyone, lengths = np.arange(len(pool.lengths)), pool.lengths
    owner = np.repeat(everyone, lengths)
    by_network = [binarize(values, method) for values in networks]

    def means(series: np.ndarray) -> np.ndarray:
        return np.asarray(np.add.reduceat(series, np.cumsum(lengths) - lengths) / lengths[:, None])

    return Readings(
        means(pool.join(everyone).coordinates),
        np.hstack([means(values) for values in networks]),
        np.hstack([means(np.eye(2**method.nodes)[states]) for states in by_network]),
        np.hstack([_departures(states, owner, method.nodes) for states in by_network]),
    )
