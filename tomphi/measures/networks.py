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
    """

    series: Sequence[BinarySeries]
    method: Method
    identities: Sequence[tuple[object, ...]] = ()
    _means: dict[str, MeanPhi] = field(default_factory=dict, init=False)

    @cached_property
    def counts(self) -> np.ndarray:
        """(networks, states, states): transitions, with any pseudo-counts of the method."""
        return with_prior(np.array([series.counts for series in self.series]), self.method.prior)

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
