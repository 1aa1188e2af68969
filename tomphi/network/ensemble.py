"""The ensemble: many small networks, whose nodes are a series' own dimensions.

No score has a part in choosing the nodes or their thresholds, so all scores are measured on the
same networks. The start of a response is unlike its end, so each score gives equally many
transitions at each position. docs/concepts/method.md has the reasons.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from tomphi.errors import InputError
from tomphi.jit import kernel
from tomphi.network import streams
from tomphi.network.binary import BinarySeries
from tomphi.network.limits import TRANSITIONS_A_STATE
from tomphi.network.method import SamplingMethod
from tomphi.network.scrambling import scrambled
from tomphi.network.search import span_representation
from tomphi.network.segments import Segments
from tomphi.network.transitions import Assumptions, assumptions, binarize, count_transitions

SEGMENTS_A_BLOCK = 64  # whose whole width is in memory at once
_TIMES, _COUNTED, _PIECES, _USED = range(4)


def sets_of_nodes(width: int, method: SamplingMethod, seed: int) -> np.ndarray:
    """(subnetworks, nodes): dimensions. None is in two sets until all have been in one."""
    if width < method.nodes:
        raise InputError(f"nodes: the states have {width} dimensions, and so not {method.nodes}")
    if width == method.nodes:  # one network, whose nodes keep their order
        return np.tile(np.arange(width), (method.subnetworks, 1))
    rounds = ceil(method.subnetworks / (width // method.nodes))
    usable = width - width % method.nodes
    keys = streams.numbers(streams.stream("subnetworks", seed), rounds)
    dealt = np.concatenate([streams.permutation(key, width)[:usable] for key in keys])
    return dealt.reshape(-1, method.nodes)[: method.subnetworks]


def by_position(lengths: np.ndarray, longest: int) -> np.ndarray:
    """(longest - 1,): how many segments of these lengths have a first transition, a second, ..."""
    return np.cumsum(np.bincount(lengths, minlength=longest + 1)[::-1])[::-1][2:]


@kernel
def _deal(
    order: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    groups: np.ndarray,
    quota: np.ndarray,
    from_end: bool,
) -> np.ndarray:
    """For each time point, the group that counts the transition from it, or -1.

    Group g takes `quota[g, t]` transitions at position t, from the first of its own segments in
    `order` that have one. Where it has too few, it then takes some that others left over.
    """
    takers, left = np.full(starts[-1] + lengths[-1], -1, np.int8), quota.copy()
    firsts, step = (starts + lengths - 2, -1) if from_end else (starts, 1)
    for segment in order:
        group = groups[segment]
        for position in range(lengths[segment] - 1):
            if left[group, position]:
                takers[firsts[segment] + step * position] = group
                left[group, position] -= 1
    for group in range(len(left)):
        for position in range(left.shape[1]):
            for segment in order:
                if not left[group, position]:
                    break
                time = firsts[segment] + step * position
                if position < lengths[segment] - 1 and takers[time] < 0:
                    takers[time] = group
                    left[group, position] -= 1
    return takers


@kernel
def _join(
    order: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    takers: np.ndarray,
    lists: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Lay each group's transitions end to end, segment by segment, in its four `lists`.

    They are the time points; the places among those at which a transition begins, and an unbroken
    piece; and the segments that gave any. `sizes`, zero at first, counts what each holds.
    """
    for segment in order:
        time, last = starts[segment], starts[segment] + lengths[segment] - 1
        while time < last:
            group, first = takers[time], time
            while time < last and takers[time] == group:
                time += 1
            if group < 0:
                continue
            place, counted = sizes[group, _TIMES], sizes[group, _COUNTED]
            for step in range(time - first):
                lists[group, _TIMES, place + step] = first + step
                lists[group, _COUNTED, counted + step] = place + step
            lists[group, _TIMES, place + time - first] = time
            sizes[group, _TIMES] += time - first + 1
            sizes[group, _COUNTED] += time - first
            lists[group, _PIECES, sizes[group, _PIECES]] = place
            sizes[group, _PIECES] += 1
            used = sizes[group, _USED]
            if not used or lists[group, _USED, used - 1] != segment:
                lists[group, _USED, used] = segment
                sizes[group, _USED] += 1


@dataclass(frozen=True, kw_only=True)
class Subnetwork(BinarySeries):
    """One set of nodes, over the transitions that it counts of one score's responses."""

    dimensions: np.ndarray  # (nodes,)
    responses: np.ndarray  # the segments that gave a transition, in the order joined
    times: np.ndarray  # its time points, among those of all the segments end to end
    values: np.ndarray  # (those of all the segments, nodes)
    markov_df: str

    @property
    def budget(self) -> int:
        return int(self.counts.sum())

    @property
    def components(self) -> np.ndarray:
        """(time, nodes): the values that `states` reduces to on and off."""
        return np.asarray(self.values[self.times])

    @property
    def span_representation(self) -> np.ndarray:
        return span_representation(self.values[self.times[[0, -1]]])

    @cached_property
    def tests(self) -> Assumptions:
        return assumptions(self.states, self.nodes, self.markov_df)


def node_series(
    pool: Segments, method: SamplingMethod, seed: int, keys: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The sets of nodes, and their series: (subnetworks, time, nodes)."""
    among = pool.join(np.arange(1)).dimensions
    sets = among[sets_of_nodes(len(among), method, seed)]
    everyone = np.arange(len(pool.lengths))
    parts = []
    for block in np.split(everyone, everyone[SEGMENTS_A_BLOCK::SEGMENTS_A_BLOCK]):
        joined = pool.join(block)
        if keys is None:
            parts.append(joined.series(sets.ravel()))
        else:
            series = scrambled(joined, pool.lengths[block], keys[block])
            parts.append(series[:, joined.places(sets.ravel())])
    values = np.concatenate(parts).reshape(-1, *sets.shape)
    return sets, np.ascontiguousarray(values.swapaxes(0, 1))


class Ensemble:
    """One seed's subnetworks over all of a stimulus's responses. It serves every shuffle.

    Args:
        orders: for each subnetwork, the order in which it takes the responses. A score with more
            than it needs then gives different ones to each, and none is wasted.
        keys: one for each response, which ask for the spatial control.
        from_end: positions count back from a response's end, so that matching cuts its beginning.
    """

    def __init__(
        self,
        pool: Segments,
        method: SamplingMethod,
        seed: int,
        orders: np.ndarray,
        keys: np.ndarray | None = None,
        from_end: bool = False,
    ) -> None:
        self.method = method
        self.from_end = from_end
        self.orders = orders
        self.lengths = pool.lengths.astype(np.int64)
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.sets, self.values = node_series(pool, method, seed, keys)
        self.states = [binarize(values, method) for values in self.values]
        self.nbytes = self.values.nbytes

    def _subnetwork(self, number: int, lists: np.ndarray, sizes: np.ndarray) -> Subnetwork:
        times, counted, pieces, used = (
            own[:size] for own, size in zip(lists, sizes.tolist(), strict=True)
        )
        states = self.states[number][times]
        return Subnetwork(
            states=states,
            counts=count_transitions(states, self.method.nodes, counted),
            counted=counted,
            starts=pieces[1:].tolist(),
            dimensions=self.sets[number],
            responses=used,
            times=times,
            values=self.values[number],
            markov_df=self.method.markov_df,
        )

    def networks(self, real: np.ndarray, dealt: np.ndarray) -> list[list[Subnetwork] | str]:
        """The subnetworks of each score. A score that is too short has none, and limits no other.

        Both arrays number each response's score from 0: in truth, and as it is `dealt` here.
        The real scores set the number of transitions at each position, for every shuffle too.
        A shuffle mixes long and short responses, and so could match more; its Φ would then be
        less noisy than the real one, and a difference in length alone would pass for one in Φ.
        """
        longest = int(self.lengths.max())
        scores = range(real.max() + 1)
        supplies = np.array([by_position(self.lengths[real == score], longest) for score in scores])
        least = self.method.min_tokens or TRANSITIONS_A_STATE * 2**self.method.nodes
        enough = supplies.sum(axis=1) >= least
        if not enough.any():
            return ["too_few_tokens"] * len(scores)
        quota = np.outer(enough, supplies[enough].min(axis=0))
        lists = np.empty((len(self.orders), len(scores), 4, 2 * quota.sum(axis=1).max()), np.int64)
        sizes = np.zeros(lists.shape[:-1], np.int64)
        for number, order in enumerate(self.orders):
            takers = _deal(order, self.starts, self.lengths, dealt, quota, self.from_end)
            _join(order, self.starts, self.lengths, takers, lists[number], sizes[number])
        return [
            [self._subnetwork(k, lists[k, score], sizes[k, score]) for k in range(len(lists))]
            if enough[score]
            else "too_few_tokens"
            for score in scores
        ]
