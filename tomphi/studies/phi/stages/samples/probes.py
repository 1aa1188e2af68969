"""The ladder's steps that read one response at a time, for one stimulus at one setting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from tomphi.network import readings, streams
from tomphi.network.method import SamplingMethod
from tomphi.network.sampling import Responses
from tomphi.network.segments import Part, Segments
from tomphi.stats.probe import LEAST_RESPONSES, Probe, constant, contrasts, length_terms, trend
from tomphi.studies.phi.corpus.text import letters

if TYPE_CHECKING:
    import h5py

PROBED = ["length", "hidden", "attended", "components", "states", "transitions"]  # the steps
MOST_RESPONSES = 2000  # of a stimulus; a probe takes their square in memory
BLOCK = 500  # labellings at a time


@dataclass(frozen=True)
class Probed:
    """By step, then plain and net of length, then contrast. NaN where there is no test.

    The contrasts are the pairs of scores; or for a scale other than the paper's, one trend.
    """

    statistics: np.ndarray  # and then by labelling, the observed scores first
    aucs: np.ndarray
    weights: np.ndarray  # by contrast: how much the stimulus counts among others
    stored: np.ndarray  # by step: false where extraction did not keep what it needs

    def write(self, group: "h5py.Group") -> None:
        """Store it in a task's group of a shard."""
        group.update(vars(self))

    @classmethod
    def read(cls, group: "h5py.Group") -> "Probed":
        """The inverse of `write`."""
        return cls(*(group[field.name][()] for field in fields(cls)))


def _features(
    pool: Segments,
    means: np.ndarray | None,
    method: SamplingMethod,
    keys: np.ndarray | None,
    seeds: Sequence[int],
) -> dict[str, np.ndarray]:
    features = {"length": np.log(pool.lengths)[:, None]}
    if means is not None:  # a few dimensions of a model's states are far larger than the rest
        means = means.astype(np.float64)
        features["hidden"] = means / np.where(np.ptp(means, axis=0) > 0, means.std(axis=0), 1.0)
    if steps := readings.read(pool, method, keys, seeds):
        features["attended"] = steps.mean
        features["components"] = steps.components
        features["states"] = steps.states
        features["transitions"] = steps.transitions
    return features


def _members(responses: Responses, lengths: np.ndarray, texts: Sequence[str] | None) -> np.ndarray:
    """Originals alone, and each text once: a paraphrase or a twin would give its score away."""
    originals = np.flatnonzero(~responses.augmented & (lengths > 0))
    order = streams.permutation(streams.stream(*responses.identity, "ladder"), len(originals))
    drawn = originals[order].tolist()
    if texts is not None:
        drawn = list({letters(texts[response]): response for response in drawn}.values())
    return np.sort(np.array(drawn[:MOST_RESPONSES], int))


def _contrasts(
    responses: Responses, as_trend: bool
) -> list[tuple[Callable[[np.ndarray], np.ndarray], float]]:
    """Each turns labels into a probe's targets, and weighs by the root of their sum of squares."""
    scores = responses.scores[~responses.augmented]
    levels = responses.levels
    if as_trend:
        weight = np.linalg.norm(trend(scores, levels)) * (len(levels) - 1)
        return [(partial(trend, levels=levels), float(weight))]
    sizes = {level: (scores == level).sum() for level in levels}
    return [
        (
            partial(contrasts, low=a, high=b),
            np.sqrt(sizes[a] * sizes[b] / max(sizes[a] + sizes[b], 1)),
        )
        for a, b in combinations(levels, 2)
    ]


def probe(
    pool: Segments,
    responses: Responses,
    means: np.ndarray | None,
    method: SamplingMethod,
    control: str,
    labellings: int,
    as_trend: bool = False,
    texts: Sequence[str] | None = None,
    seeds: Sequence[int] = (),
) -> Probed:
    """Under the real scores and the Φ test's own shuffles.

    `means` are the responses' mean hidden states, and `texts` their words, where they have any.
    With `seeds`, the nodes are those of their subnetworks.
    """
    members = _members(responses, pool.lengths, texts)
    comparisons = _contrasts(responses, as_trend)
    shape = (len(PROBED), 2, len(comparisons))
    probed = Probed(
        statistics=np.full((*shape, labellings), np.nan, np.float32),
        aucs=np.full(shape, np.nan),
        weights=np.zeros(len(comparisons)),
        stored=np.array([step != "hidden" or means is not None for step in PROBED]),
    )
    if len(members) < LEAST_RESPONSES:
        return probed
    part = Part(pool, members)
    labels = np.array([responses.shuffled(number)[members] for number in range(labellings)]).T
    probed.weights[:] = [weight for _, weight in comparisons]
    keys = None
    if control == "spatial":
        stream = streams.stream(*responses.identity, "ladder's dimensions")
        keys = streams.numbers(stream, len(members))
    by_step = _features(part, None if means is None else means[members], method, keys, seeds)
    removed = constant(len(members)), length_terms(part.lengths)  # plain, and net of length
    for step, features in by_step.items():
        for net in range(1 if step == "length" else 2):
            fitted = Probe.of(features, removed[net])
            for position, (contrast, _) in enumerate(comparisons):
                place = PROBED.index(step), net, position
                for start in range(0, labellings, BLOCK):
                    targets = contrast(labels[:, start : start + BLOCK])
                    probed.statistics[place][start : start + BLOCK] = fitted.statistics(targets)
                target = contrast(labels[:, 0])
                probed.aucs[place] = fitted.auc(target, part.lengths if net else None)
    return probed
