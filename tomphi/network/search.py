"""The search for a series that fits IIT's assumptions (2.2.5), under either control (2.2.8)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tomphi.network.binary import BinarySeries
from tomphi.network.limits import REASONS
from tomphi.network.method import SamplingMethod
from tomphi.network.reduction import Reducer
from tomphi.network.segments import Segments
from tomphi.network.transitions import Assumptions, assumptions, binarize, count_transitions


@dataclass(frozen=True)
class Candidate:
    components: np.ndarray  # (tokens, nodes), signs not yet fixed
    tests: Assumptions


@dataclass(frozen=True, kw_only=True)
class Network(BinarySeries):
    """What a valid sample keeps of the series that was chosen."""

    budget: int
    responses: np.ndarray  # its segments, in the order joined
    tests: Assumptions
    components: np.ndarray  # (time, nodes)

    @property
    def span_representation(self) -> np.ndarray:
        return span_representation(self.components)


def span_representation(components: np.ndarray) -> np.ndarray:
    """Section 2.3: the first and last tokens, their product and their difference."""
    first, last = components[0], components[-1]
    return np.concatenate([first, last, first * last, first - last])


class Search:
    """The candidates of one sample: for each budget, a prefix of one draw of segments.

    `keys`, one for each segment of the pool, ask for the spatial control.
    """

    def __init__(
        self,
        pool: Segments,
        order: np.ndarray,
        method: SamplingMethod,
        keys: np.ndarray | None = None,
        reducer: Reducer | None = None,
    ) -> None:
        self.method, self.order = method, order
        self.joins = np.cumsum(pool.lengths[order])
        self.candidates: dict[int, Candidate] = {}
        budgets = method.within(int(self.joins[-1]) if len(order) else 0)
        self.failure = "collapsed" if budgets else "too_few_tokens"
        if not budgets:
            return
        last = np.searchsorted(self.joins, budgets)
        ends = budgets if method.length == "matched" else self.joins[last].tolist()
        self._reduced = (reducer or Reducer(pool, keys))(order[: last[-1] + 1], ends, method.nodes)
        for budget, components in zip(budgets, self._reduced.components, strict=True):
            if components is not None:
                self.failure = "assumptions"
                states = binarize(components, method)
                tests = assumptions(states, method.nodes, method.markov_df)
                if tests.hold:
                    self.candidates[budget] = Candidate(components, tests)

    def network(self, budget: int) -> Network | str:
        candidate = self.candidates[budget]
        components = self.method.sign * self._reduced.signed(candidate.components)
        states = binarize(components, self.method)
        counts = count_transitions(states, self.method.nodes)
        if self.method.unvisited == "exclude" and not counts.any(axis=1).all():
            return "unvisited_states"
        responses = self.order[: np.searchsorted(self.joins, budget) + 1]
        return Network(
            budget=budget,
            responses=responses,
            tests=candidate.tests,
            states=states,
            counts=counts,
            components=components,
        )


class FreshSearch:
    """The candidates of one sample, where each budget has a draw of its own."""

    def __init__(
        self,
        pool: Segments,
        orders: dict[int, np.ndarray],
        method: SamplingMethod,
        keys: np.ndarray | None = None,
        reducer: Reducer | None = None,
    ) -> None:
        alone = {budget: method.updated(budgets=[budget], min_tokens=None) for budget in orders}
        self._searches = {b: Search(pool, orders[b], alone[b], keys, reducer) for b in orders}
        searches = self._searches.values()
        self.candidates = {b: one for search in searches for b, one in search.candidates.items()}
        failures = [search.failure for search in searches]
        self.failure = max(failures, key=list(REASONS).index, default="too_few_tokens")

    def network(self, budget: int) -> Network | str:
        return self._searches[budget].network(budget)


def choose(searches: Sequence[Search | FreshSearch]) -> list[Network | str]:
    """The networks at the budget that passes in every search with the least largest d.

    Of equal distances the smaller budget wins. A string is the reason that there is none.
    """
    common = sorted(set.intersection(*(set(search.candidates) for search in searches)))
    if not common:
        return ["no_common_length" if one.candidates else one.failure for one in searches]
    best = min(common, key=lambda budget: max(s.candidates[budget].tests.d for s in searches))
    return [search.network(best) for search in searches]
