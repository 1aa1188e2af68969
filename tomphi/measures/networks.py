"""A batch of binary series, which is what a measure is computed from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tomphi.measures.phi import MeanPhi, mean_phi
from tomphi.measures.surrogates import surrogates
from tomphi.network import streams
from tomphi.network.binary import BinarySeries
from tomphi.network.method import Method
from tomphi.network.transitions import with_prior


@dataclass(frozen=True)
class Networks:
    """Series of equally many nodes. Each result has a row for each, in their order.

    Attributes:
        identities: for each series, the JSON values from which its random numbers come.
        tokens: for each series of a text, the number of the token at each time.
    """

    series: Sequence[BinarySeries]
    method: Method
    identities: Sequence[tuple[object, ...]] = ()
    tokens: Sequence[np.ndarray] = ()
    _means: dict[str, MeanPhi] = field(default_factory=dict, init=False)

    @cached_property
    def seen(self) -> np.ndarray:
        """(networks, states, states): the transitions that were counted."""
        return np.array([series.counts for series in self.series])

    @cached_property
    def counts(self) -> np.ndarray:
        """The same with any pseudo-counts of the method, as Φ takes them."""
        return with_prior(self.seen, self.method.prior)

    @cached_property
    def occupancy(self) -> np.ndarray:
        """(networks, states): the time points in each state."""
        return np.array([series.occupancy for series in self.series])

    def mean_phi(self, version: str) -> MeanPhi:
        """Φ under a version of IIT, with all that the engine gives beside it."""
        if version not in self._means:
            engine, system = self.method.engine, self.method.system
            self._means[version] = mean_phi(self.counts, self.occupancy, version, engine, system)
        return self._means[version]

    def surrogate_phi(self, version: str) -> np.ndarray:
        """(networks,): the mean Φ of each one's surrogates."""
        means = []
        for series, identity in zip(self.series, self.identities, strict=True):
            copies = surrogates(series, self.method.surrogates, streams.stream(*identity))
            means.append(Networks(copies, self.method).mean_phi(version).phi.mean())
        return np.array(means)

    def repetition(self) -> np.ndarray:
        """(networks,): the share of counted transitions whose pair of tokens has come before."""
        shares = []
        for series, tokens in zip(self.series, self.tokens, strict=True):
            pairs = tokens[:-1].astype(np.int64) << 32 | tokens[1:]
            pairs = np.sort(pairs if series.counted is None else pairs[series.counted])
            shares.append(np.count_nonzero(pairs[1:] == pairs[:-1]) / len(pairs))
        return np.array(shares)
