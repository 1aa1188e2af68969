"""The pooled method: no search, one length for every score, and no transition across a join.

docs/validation/phi-study.md says how reliable it is.
"""

from collections.abc import Sequence

import numpy as np

from tomphi.network.method import Pooling, SamplingMethod
from tomphi.network.reduction import Reducer
from tomphi.network.search import Network
from tomphi.network.transitions import assumptions, binarize, count_transitions


def network(
    components: np.ndarray,
    order: np.ndarray,
    lengths: np.ndarray,
    count: int,
    method: SamplingMethod,
) -> Network | str:
    """From the first `count` transitions of segments that were joined in this order."""
    joins, starts = np.cumsum(lengths[order]), np.ones(len(components) - 1, bool)
    starts[joins[joins < len(components)] - 1] = False
    counted = np.flatnonzero(starts)[:count]
    end = counted[-1] + 2
    states = binarize(components, method)[:end]
    counts = count_transitions(states, method.nodes, counted)
    if method.unvisited == "exclude" and not counts.any(axis=1).all():
        return "unvisited_states"
    return Network(
        budget=count,
        responses=order[: np.searchsorted(joins, end) + 1],
        tests=assumptions(states, method.nodes, method.markov_df),
        states=states,
        counts=counts,
        components=components[:end],
        counted=counted,
    )


def networks(
    reducer: Reducer, groups: Sequence[np.ndarray], method: SamplingMethod, pooling: Pooling
) -> list[Network | str]:
    """One for each group of segments. A group that is too short has none, and limits no other."""
    lengths, least = reducer.pool.lengths, method.min_tokens or pooling.least
    held = [int(lengths[own].sum()) - len(own) for own in groups]  # their transitions
    count = min([pooling.counted, *(one for one in held if one >= least)])

    def own(order: np.ndarray) -> Network | str:
        joins = np.cumsum(lengths[order])
        enough = (joins >= pooling.fitted) & (joins - np.arange(1, len(order) + 1) >= count)
        last = int(enough.argmax()) if enough.any() else len(order) - 1
        reduced = reducer(order[: last + 1], [int(joins[last])], method.nodes)
        if (components := reduced.components[0]) is None:
            return "collapsed"
        return network(method.sign * reduced.signed(components), order, lengths, count, method)

    pairs = zip(groups, held, strict=True)
    return [own(order) if supply >= least else "too_few_tokens" for order, supply in pairs]
