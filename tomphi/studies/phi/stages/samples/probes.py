"""The ladder's steps that read one response at a time, for one stimulus at one setting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from tomphi.network import readings, streams
from tomphi.network.method import Method
from tomphi.network.sampling import Responses
from tomphi.network.segments import Part, Segments
from tomphi.stats.probe import LEAST_RESPONSES, Probe, constant, contrasts, length_terms, trend
from tomphi.studies.phi.analysis.ladder import PROBED
from tomphi.studies.phi.corpus.text import letters

if TYPE_CHECKING:
    import h5py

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
        group.update(vars(self))

    @classmethod
    def read(cls, group: "h5py.Group") -> "Probed":
        return cls(*(group[field.name][()] for field in fields(cls)))


def _features(
    pool: Segments, means: np.ndarray | None, method: Method, keys: np.ndarray | None
) -> dict[str, np.ndarray]:
    found = {"length": np.log(pool.lengths)[:, None]}
    if means is not None:  # a few dimensions of a model's states are far larger than the rest
        means = means.astype(np.float64)
        found["hidden"] = means / np.where(np.ptp(means, axis=0) > 0, means.std(axis=0), 1.0)
    own = readings.read(pool, method, keys)
    return found | (vars(own) if own else {})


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
    scores, levels = responses.scores[~responses.augmented], responses.levels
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
    method: Method,
    control: str,
    labellings: int,
    as_trend: bool = False,
    texts: Sequence[str] | None = None,
) -> Probed:
    """Under the real scores and the Φ test's own shuffles.

    `means` are the responses' mean hidden states, and `texts` their words, where they have any.
    """
    members, pairs = _members(responses, pool.lengths, texts), _contrasts(responses, as_trend)
    shape, part = (len(PROBED), 2, len(pairs)), Part(pool, members)
    found = Probed(
        np.full((*shape, labellings), np.nan, np.float32),
        np.full(shape, np.nan),
        np.zeros(len(pairs)),
        np.array([step != "hidden" or means is not None for step in PROBED]),
    )
    if len(members) < LEAST_RESPONSES:
        return found
    labels = np.array([responses.shuffled(k)[members] for k in range(labellings)]).T
    found.weights[:] = [weight for _, weight in pairs]
    keys = streams.numbers(streams.stream(*responses.identity, "ladder's dimensions"), len(members))
    own = None if means is None else means[members]
    removed = constant(len(members)), length_terms(part.lengths)
    for step, features in _features(
        part, own, method, keys if control == "spatial" else None
    ).items():
        for net in range(1 if step == "length" else 2):
            fitted = Probe.of(features, removed[net])
            for at, (contrast, _) in enumerate(pairs):
                place = PROBED.index(step), net, at
                for start in range(0, labellings, BLOCK):
                    targets = contrast(labels[:, start : start + BLOCK])
                    found.statistics[place][start : start + BLOCK] = fitted.statistics(targets)
                target = contrast(labels[:, 0])
                found.aucs[place] = fitted.auc(target, part.lengths if net else None)
    return found
