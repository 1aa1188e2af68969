"""A binary series with its counted transitions: what every source comes down to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tomphi.network import independence
from tomphi.network.transitions import count_transitions, markov_p, markov_statistic


@dataclass(frozen=True, kw_only=True)
class BinarySeries:
    """One network's states over time."""

    states: np.ndarray  # (time,): node i adds 2^i when it is on
    counts: np.ndarray  # (2^nodes, 2^nodes): transitions, by the state before and the one after
    counted: np.ndarray | None = None  # the times whose transition is counted, if not all
    starts: Sequence[int] = ()  # the times at which the later epochs begin
    lag: int = 1

    @property
    def nodes(self) -> int:
        return len(self.counts).bit_length() - 1

    @property
    def epochs(self) -> list[np.ndarray]:
        """The states, in pieces that are each unbroken in time."""
        return np.split(self.states, list(self.starts))

    @cached_property
    def occupancy(self) -> np.ndarray:
        """(2^nodes,): the time points in each state."""
        return np.bincount(self.states, minlength=len(self.counts))

    def test_assumptions(self, markov_df: str) -> tuple[float, float]:
        """The p of the Markov property and that of conditional independence; NaN for no test.

        Both take every `lag`th time point, so that no two transitions overlap. Epochs' χ² add up.
        """
        chains = [epoch[:: self.lag] for epoch in self.epochs]
        statistics = [markov_statistic(chain, self.nodes, markov_df) for chain in chains]
        chi2, df = np.sum(statistics, axis=0)
        counts = np.zeros_like(self.counts)
        for chain in chains:
            counts += count_transitions(chain, self.nodes)
        return markov_p(chi2, df), independence.p_value(counts)
