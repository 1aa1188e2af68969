"""The spatial control's series (2.2.8), in which each segment's dimensions are permuted."""

from dataclasses import dataclass

import numpy as np

from tomphi.jit import kernel
from tomphi.network import pca
from tomphi.network.segments import Joined, Segments, rows_of
from tomphi.network.streams import permutation


@kernel
def _scramble(series: np.ndarray, ends: np.ndarray, keys: np.ndarray) -> None:
    """Permute the dimensions of each response, in place, by its own key."""
    width, start = series.shape[1], 0
    copy = np.empty(width)
    for response in range(len(ends)):
        order = permutation(keys[response], width)
        for time in range(start, min(ends[response], len(series))):
            row = series[time]
            for dimension in range(width):
                copy[dimension] = row[dimension]
            for dimension in range(width):
                row[dimension] = copy[np.uint64(order[dimension])]
        start = ends[response]


def scrambled(joined: Joined, lengths: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """`lengths` and `keys` are those of the joined segments."""
    series = joined.rows if joined.basis is None else joined.rows @ joined.basis
    _scramble(series, np.cumsum(lengths), keys)
    return series


@dataclass(frozen=True)
class Shared:
    """Segments' scrambled series and its Gram matrix, which no shuffle of the scores changes."""

    series: np.ndarray
    gram: np.ndarray
    starts: np.ndarray  # of each segment of the pool in the series, or -1

    @classmethod
    def of(cls, pool: Segments, members: np.ndarray, keys: np.ndarray) -> "Shared":
        lengths, starts = pool.lengths[members], np.full(len(pool.lengths), -1)
        starts[members] = np.cumsum(lengths) - lengths
        series = scrambled(pool.join(members), lengths, keys[members])
        return cls(series, pca.gram_of(series), starts)

    @property
    def nbytes(self) -> int:
        return self.series.nbytes + self.gram.nbytes

    def rows(self, segments: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return rows_of(self.starts[segments], lengths)
