"""What the search draws from: pieces of a multivariate series, such as responses or epochs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Joined:
    """Segments end to end. The series is `rows @ basis`, or `rows` if there is no basis."""

    coordinates: np.ndarray  # the series in any orthonormal basis; a narrow one is faster
    rows: np.ndarray
    basis: np.ndarray | None = None


class Segments(Protocol):
    lengths: np.ndarray  # the time points of each

    def join(self, chosen: np.ndarray) -> Joined:
        """These segments, in this order, in arrays that the caller may change."""


class Arrays:
    """Segments that are given whole, each (time, channels)."""

    def __init__(self, segments: Sequence[np.ndarray]) -> None:
        self._segments = segments
        self.lengths = np.array([len(segment) for segment in segments])

    def join(self, chosen: np.ndarray) -> Joined:
        series = np.concatenate([self._segments[one] for one in chosen], dtype=np.float64)
        series = np.ascontiguousarray(series)
        return Joined(series, series)


class Part:
    """Some of another's segments."""

    def __init__(self, whole: Segments, members: np.ndarray) -> None:
        self._whole, self._members, self.lengths = whole, members, whole.lengths[members]

    def join(self, chosen: np.ndarray) -> Joined:
        return self._whole.join(self._members[chosen])


def rows_of(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The time points of segments that begin at `starts`, end to end."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
