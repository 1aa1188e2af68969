"""Draw one stimulus's samples, one for each score."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tomphi.measures.networks import Networks
from tomphi.network.ensemble import Subnetwork
from tomphi.network.method import SamplingMethod
from tomphi.network.sampling import Responses, draw_half, draw_networks
from tomphi.network.search import Network
from tomphi.network.segments import Segments, rows_of
from tomphi.stats.limits import ALPHA
from tomphi.studies.phi.stored_inputs import ScoredResponses


@dataclass(frozen=True)
class Sample:
    """A valid sample. An ensemble's has one seed's subnetworks, and any other one network."""

    networks: Sequence[Network | Subnetwork]
    identity: tuple[object, ...]  # what its random streams come from
    all_lengths: np.ndarray  # the tokens of each of the stimulus's responses
    paraphrases: np.ndarray  # which of those are
    all_tokens: np.ndarray | None = None  # theirs, end to end, if a measure reads them

    @property
    def network(self) -> Network | Subnetwork:
        """The first."""
        return self.networks[0]

    @cached_property
    def responses(self) -> np.ndarray:
        """Those that any of its networks took, in the order in which they were first joined."""
        joined = np.concatenate([network.responses for network in self.networks])
        return joined[np.sort(np.unique(joined, return_index=True)[1])]

    @property
    def lengths(self) -> np.ndarray:
        """The tokens of each of its responses, though matching may cut them."""
        return np.asarray(self.all_lengths[self.responses])

    def mean(self, value: Callable[[Network | Subnetwork], ArrayLike]) -> np.ndarray:
        """Of a value over its networks."""
        return np.asarray(np.mean([np.asarray(value(n)) for n in self.networks], axis=0))

    def rejected(self, p_value: Callable[[Network | Subnetwork], float]) -> float:
        """The share of its networks that fail a test, among those that can be tested."""
        tested = [p for p in map(p_value, self.networks) if not np.isnan(p)]
        return float(np.mean(np.less_equal(tested, ALPHA))) if tested else np.nan

    def times(self, network: Network | Subnetwork) -> np.ndarray:
        """A network's time points, among those of all the stimulus's responses end to end."""
        if isinstance(network, Subnetwork):
            return network.times
        starts = np.cumsum(self.all_lengths) - self.all_lengths
        joined = rows_of(starts[network.responses], self.all_lengths[network.responses])
        return joined[: len(network.states)]

    @property
    def augmented_tokens(self) -> float:
        """How many of a network's tokens come from a paraphrase."""
        by_token = np.repeat(self.paraphrases, self.all_lengths)
        return float(self.mean(lambda network: by_token[self.times(network)].sum()))

    @property
    def tokens(self) -> list[np.ndarray]:
        """For each network, the token at each time."""
        if self.all_tokens is None:
            return []
        return [self.all_tokens[self.times(network)] for network in self.networks]


def responses_of(scored: ScoredResponses) -> Responses:
    """A stimulus's stored responses, in the form that is shuffled and drawn from."""
    task, stimulus = scored["identity"]
    return Responses(
        identity=(task, stimulus),
        scores=np.array(scored["scores"]),
        origin=np.array(scored["origin"]),
        people=np.array(scored["people"]) if "people" in scored else None,
        roster=scored.get("roster", 0),
        from_end=scored.get("from_end", False),
    )


def draw_samples(
    segments: Segments,
    responses: Responses,
    method: SamplingMethod,
    control: str,
    seed: int,
    number: int = 0,
    half: bool = False,
    tokens: np.ndarray | None = None,
) -> Iterator[Sample | str]:
    """For each score, a sample or the reason that there is none.

    `number` is that of the permutation, with 0 for the real scores; or with `half`, of that half.
    """
    drawing = draw_half if half else draw_networks
    drawn = drawing(segments, responses, method, control, seed, number)
    for score, networks in zip(responses.levels.tolist(), drawn, strict=True):
        if isinstance(networks, str):
            yield networks
        else:
            identity = (*responses.identity, control, seed, score)
            yield Sample(networks, identity, segments.lengths, responses.augmented, tokens)


def networks_of(samples: Sequence[Sample], method: SamplingMethod) -> Networks:
    """All their networks as one batch, sample by sample."""
    identities = [
        (*sample.identity, "surrogates", *([number] if number else []))
        for sample in samples
        for number in range(len(sample.networks))
    ]
    series = [network for sample in samples for network in sample.networks]
    return Networks(series, method, identities, [t for sample in samples for t in sample.tokens])
