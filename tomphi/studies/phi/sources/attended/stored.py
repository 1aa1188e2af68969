"""The stored form of attention: how an extraction shard holds a stimulus.

<task>/lengths                  tokens of each distinct response, start token included
<task>/offsets                  characters of each stimulus token
<task>/<layer>/stimulus         R, float32 as the model gave it
<task>/<layer>/means            each response's mean hidden state, float32; not in older shards
<task>/<layer>/<mode>           S of every response, joined, float64
<task>/<layer>/<mode>_crc32     a checksum of each response's rows
"""

import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from tomphi.studies.phi.sources.attended.attention import MODES, first_token

if TYPE_CHECKING:
    import h5py


def row_bounds(lengths: np.ndarray, mode: str) -> np.ndarray:
    """(responses + 1,): where each response's rows of S begin, and where the last one's end."""
    return np.concatenate([[0], np.cumsum(lengths - first_token(mode))])


class StatesWriter:
    """Collects one stimulus's scores, which arrive in any order."""

    def __init__(
        self, layers: list[int], stimulus: Sequence[np.ndarray], lengths: np.ndarray
    ) -> None:
        """`stimulus` has R, (tokens, width), for each layer; `lengths` each response's tokens."""
        self.layers = layers
        self.stimulus = stimulus
        self.lengths = lengths
        self.bounds = {mode: row_bounds(lengths, mode) for mode in MODES}
        self.scores = {
            mode: [np.empty((bounds[-1], len(stimulus[0]) - first_token(mode))) for _ in layers]
            for mode, bounds in self.bounds.items()
        }
        self.means = [np.zeros((len(lengths), states.shape[1]), np.float32) for states in stimulus]

    def add(
        self,
        row: int,
        literal: np.ndarray,
        standardized: np.ndarray,
        means: Sequence[np.ndarray] = (),
    ) -> None:
        """One response's scores, (layers, tokens, stimulus tokens), with its start token."""
        for kept, mean in zip(self.means, means, strict=False):
            kept[row] = mean
        for mode, scores in zip(MODES, (literal, standardized), strict=True):
            start, stop = self.bounds[mode][row : row + 2]
            for joined, at_layer in zip(self.scores[mode], scores, strict=True):
                joined[start:stop] = at_layer[first_token(mode) :]

    def save(self, out: "h5py.Group") -> None:
        """Write all of it into a task's group. The writer is then spent."""
        out.create_dataset("lengths", data=self.lengths, fletcher32=True)
        for layer, states, means in zip(self.layers, self.stimulus, self.means, strict=True):
            out.create_dataset(f"{layer}/means", data=means, fletcher32=True)
            out.create_dataset(f"{layer}/stimulus", data=states, fletcher32=True)
            for mode, bounds in self.bounds.items():
                joined = self.scores[mode].pop(0)  # frees each layer once it is written
                sums = [zlib.crc32(rows.tobytes()) for rows in np.split(joined, bounds[1:-1])]
                out[f"{layer}/{mode}"] = joined
                out[f"{layer}/{mode}_crc32"] = np.array(sums, dtype=np.uint32)
