"""Draw one stimulus's samples, one for each score."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tomphi.network import independence
from tomphi.network.method import SamplingMethod
from tomphi.network.sampling import Responses, draw, draw_half
from tomphi.network.search import Network
from tomphi.network.segments import Segments
from tomphi.studies.phi.stored_inputs import ScoredResponses


@dataclass(frozen=True)
class Sample:
    """A valid sample."""

    network: Network
    identity: tuple[object, ...]  # what its random streams come from
    lengths: np.ndarray  # the tokens of each of its responses, though matching may cut the last
    paraphrases: np.ndarray  # which of its responses are

    @property
    def independence_p(self) -> float:
        """Of the test of conditional independence; NaN where there is none."""
        return independence.p_value(self.network.counts)

    @property
    def augmented(self) -> np.ndarray:
        """Which of its tokens come from a paraphrase."""
        return np.repeat(self.paraphrases, self.lengths)[: len(self.network.states)]


def responses_of(scored: ScoredResponses) -> Responses:
    """A stimulus's stored responses, in the form that is shuffled and drawn from."""
    task, stimulus = scored["identity"]
    return Responses(
        identity=(task, stimulus),
        scores=np.array(scored["scores"]),
        origin=np.array(scored["origin"]),
        people=np.array(scored["people"]) if "people" in scored else None,
        roster=scored.get("roster", 0),
    )


def draw_samples(
    segments: Segments,
    responses: Responses,
    method: SamplingMethod,
    control: str,
    seed: int,
    number: int = 0,
    half: bool = False,
) -> Iterator[Sample | str]:
    """For each score, a sample or the reason that there is none.

    `number` is that of the permutation, with 0 for the real scores; or with `half`, of that half.
    """
    drawing = draw_half if half else draw
    networks = drawing(segments, responses, method, control, seed, number)
    for score, network in zip(responses.levels.tolist(), networks, strict=True):
        if isinstance(network, str):
            yield network
        else:
            yield Sample(
                network,
                identity=(*responses.identity, control, seed, score),
                lengths=segments.lengths[network.responses],
                paraphrases=responses.augmented[network.responses],
            )
