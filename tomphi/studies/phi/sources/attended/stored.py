"""The stored form of attention: how an extraction shard holds a stimulus, and how it is read.

    <task>/lengths                  tokens of each distinct response, start token included
    <task>/offsets                  characters of each stimulus token
    <task>/<layer>/stimulus         R, float32 as the model gave it
    <task>/<layer>/means            each response's mean hidden state, float32; not in older shards
    <task>/<layer>/<mode>           S of every response, joined, float64
    <task>/<layer>/<mode>_crc32     a checksum of each response's rows

A Φ shard reads and checks only the responses that it draws.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import h5py
import numpy as np

from tomphi.errors import InputError, RunError
from tomphi.runs import shardfile
from tomphi.runs.manifest import Run, Shard
from tomphi.studies.phi.corpus.spans.masks import Span, token_weights
from tomphi.studies.phi.sources.attended.attention import MODES, Pool, Stimulus, first_token
from tomphi.studies.phi.stages.extract.plan import ExtractTask
from tomphi.studies.phi.stages.grid import EXTRACT, SeriesFields


def _bounds(lengths: np.ndarray, mode: str) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths - first_token(mode))])


def _rows(responses: list[str]) -> list[int]:
    """Equal responses share their stored rows."""
    place = {text: position for position, text in enumerate(sorted(set(responses)))}
    return [place[response] for response in responses]


class StatesWriter:
    """Collects one stimulus's scores, which arrive in any order."""

    def __init__(
        self, layers: list[int], stimulus: Sequence[np.ndarray], lengths: np.ndarray
    ) -> None:
        self.layers, self.stimulus, self.lengths = layers, stimulus, lengths
        self.bounds = {mode: _bounds(lengths, mode) for mode in MODES}
        self.scores = {
            mode: [np.empty((bounds[-1], len(stimulus[0]) - first_token(mode))) for _ in layers]
            for mode, bounds in self.bounds.items()
        }
        self.means = [np.zeros((len(lengths), one.shape[1]), np.float32) for one in stimulus]

    def add(
        self,
        text: int,
        literal: np.ndarray,
        standardized: np.ndarray,
        means: Sequence[np.ndarray] = (),
    ) -> None:
        """Scores (layers, tokens, stimulus tokens), each with a row for the start token."""
        for kept, mean in zip(self.means, means, strict=False):
            kept[text] = mean
        for mode, scores in zip(MODES, (literal, standardized), strict=True):
            rows = slice(*self.bounds[mode][text : text + 2])
            for joined, at_layer in zip(self.scores[mode], scores, strict=True):
                joined[rows] = at_layer[first_token(mode) :]

    def save(self, out: h5py.Group) -> None:
        out.create_dataset("lengths", data=self.lengths, fletcher32=True)
        for layer, states, means in zip(self.layers, self.stimulus, self.means, strict=True):
            out.create_dataset(f"{layer}/means", data=means, fletcher32=True)
            out.create_dataset(f"{layer}/stimulus", data=states, fletcher32=True)
            for mode, bounds in self.bounds.items():
                joined = self.scores[mode].pop(0)  # frees each layer once it is written
                sums = [zlib.crc32(rows.tobytes()) for rows in np.split(joined, bounds[1:-1])]
                out[f"{layer}/{mode}"] = joined
                out[f"{layer}/{mode}_crc32"] = np.array(sums, dtype=np.uint32)


class StoredAttention:
    """One stimulus at one layer, in one mode of attention."""

    def __init__(self, run: Run, group: h5py.Group, layer: int, mode: str, path: Path) -> None:
        self.run, self.mode = run, mode
        # `get` would take a damaged array for an absent one.
        self._means = group[f"{layer}/means"] if "means" in group[str(layer)] else None
        self.stimulus = Stimulus(group[f"{layer}/stimulus"][()], mode)
        self.offsets = group["offsets"][()] if "offsets" in group else None
        bounds = _bounds(group["lengths"][()], mode)
        self.lengths = np.diff(bounds)
        joined, sums = group[f"{layer}/{mode}"], group[f"{layer}/{mode}_crc32"][()]

        @cache
        def scores(text: int) -> np.ndarray:
            rows = joined[bounds[text] : bounds[text + 1]]
            if zlib.crc32(rows.tobytes()) != sums[text]:
                raise shardfile.set_aside(path)
            return rows

        self.scores = scores

    def _mask(self, series: SeriesFields) -> np.ndarray | None:
        if series["weights"] is None:
            return None
        if self.offsets is None:
            raise InputError(
                "the model's tokenizer gives no character offsets, so its tokens cannot "
                'be matched to spans; set spans = ["entire"]'
            )
        spans = [Span(**span) for span in self.run.input(series["labels"])]
        offsets = self.offsets[first_token(self.mode) :]
        first, second, third = series["weights"]
        return token_weights(spans, series["span"], offsets, (first, second, third))

    def means(self, responses: list[str]) -> np.ndarray | None:
        """Each response's mean hidden state, if the shard kept them."""
        return None if self._means is None else self._means[()][_rows(responses)]

    def pool(self, series: SeriesFields, responses: list[str]) -> Pool:
        """The pool for a series' span."""
        texts = _rows(responses)
        return Pool(
            self.stimulus, self.lengths[texts], lambda i: self.scores(texts[i]), self._mask(series)
        )


def _holder(run: Run, states: str, layer: int) -> tuple[Shard[ExtractTask], str]:
    stage = run.manifest.stage(EXTRACT)
    for shard in stage.shards + stage.spare:
        for task in shard.tasks:
            if task["states"] == states and layer in task["layers"]:
                return shard, task["key"]
    raise RunError(f"{run.folder}: no extraction shard holds this shard's states; plan again")


@contextmanager
def stored_attention(run: Run, states: str, layer: int, mode: str) -> Iterator[StoredAttention]:
    shard, key = _holder(run, states, layer)
    path = run.shard_path(EXTRACT, shard)
    with shardfile.reading(run, EXTRACT, shard, whole=False) as file:
        yield StoredAttention(run, file[key], layer, mode, path)
