"""The ladder's steps that read one response at a time, for one stimulus at one setting."""

from dataclasses import dataclass, fields
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from tomphi.network import readings, streams
from tomphi.network.method import Method
from tomphi.network.sampling import Responses
from tomphi.network.segments import Part, Segments
from tomphi.stats.probe import LEAST_RESPONSES, Probe, constant, contrasts, length_terms
from tomphi.studies.phi.ladder import PROBED

if TYPE_CHECKING:
    import h5py

MOST_RESPONSES = 2000  # of a stimulus; a probe takes their square in memory
BLOCK = 500  # labellings at a time


@dataclass(frozen=True)
class Probed:
    """By step, then plain and net of length, then pair of scores. NaN where there is no test."""

    statistics: np.ndarray  # and then by labelling, the observed scores first
    aucs: np.ndarray
    weights: np.ndarray  # by pair: how much the stimulus counts among others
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


def _members(responses: Responses, lengths: np.ndarray) -> np.ndarray:
    """Originals alone: a paraphrase would give its source away."""
    originals = np.flatnonzero(~responses.augmented & (lengths > 0))
    order = streams.permutation(streams.stream(*responses.identity, "ladder"), len(originals))
    return np.sort(originals[order[:MOST_RESPONSES]])


def probe(
    pool: Segments,
    responses: Responses,
    means: np.ndarray | None,
    method: Method,
    control: str,
    labellings: int,
) -> Probed:
    """Under the real scores and the Φ test's own shuffles. `means` are the hidden states'."""
    members, pairs = _members(responses, pool.lengths), list(combinations(responses.levels, 2))
    shape, part = (len(PROBED), 2, len(pairs)), Part(pool, members)
    found = Probed(
        np.full((*shape, labellings), np.nan, np.float32),
        np.full(shape, np.nan),
        np.zeros(len(pairs)),
        np.array([step != "hidden" or means is not None for step in PROBED]),
    )
    if len(members) < LEAST_RESPONSES:
        return found
    labels = np.array([responses.shuffled(k)[members] for k in range(labellings)], np.float32).T
    for at, pair in enumerate(pairs):
        low, high = ((responses.scores[~responses.augmented] == one).sum() for one in pair)
        found.weights[at] = np.sqrt(low * high / max(low + high, 1))
    keys = streams.numbers(streams.stream(*responses.identity, "ladder's dimensions"), len(members))
    own = None if means is None else means[members]
    removed = constant(len(members)), length_terms(part.lengths)
    for step, features in _features(
        part, own, method, keys if control == "spatial" else None
    ).items():
        for net in range(1 if step == "length" else 2):
            fitted = Probe.of(features, removed[net])
            for at, pair in enumerate(pairs):
                place = PROBED.index(step), net, at
                for start in range(0, labellings, BLOCK):
                    targets = contrasts(labels[:, start : start + BLOCK], *pair)
                    found.statistics[place][start : start + BLOCK] = fitted.statistics(targets)
                target = contrasts(labels[:, 0], *pair)
                found.aucs[place] = fitted.auc(target, part.lengths if net else None)
    return found
