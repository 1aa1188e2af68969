"""What the search draws from: pieces of a multivariate series, such as responses or epochs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from tomphi.errors import InputError


@dataclass(frozen=True)
class Joined:
    """Segments end to end. The series is `rows @ basis`, or `rows` if there is no basis.

    Attributes:
        held: the dimension that each column is, in rising order, if some are left out.
        among: with `held`, the dimensions that nodes are drawn from.
    """

    coordinates: np.ndarray  # the series in any orthonormal basis; a narrow one is faster
    rows: np.ndarray
    basis: np.ndarray | None = None
    held: np.ndarray | None = None
    among: np.ndarray | None = None

    @property
    def dimensions(self) -> np.ndarray:
        """Those that a node may be."""
        if self.among is not None:
            return self.among
        return np.arange((self.rows if self.basis is None else self.basis).shape[1])

    def places(self, dimensions: np.ndarray) -> np.ndarray:
        """The series' column of each of these dimensions."""
        if self.held is None:
            return dimensions
        if not np.isin(dimensions, self.held).all():
            raise InputError(
                "this takes dimensions that the run did not store; run it with keep_states = true"
            )
        return np.searchsorted(self.held, dimensions)

    def series(self, dimensions: np.ndarray) -> np.ndarray:
        """(time, dimensions): these alone."""
        if self.basis is None:
            return self.rows[:, self.places(dimensions)]
        return np.asarray(self.rows @ self.basis[:, dimensions])


class Segments(Protocol):
    lengths: np.ndarray  # the time points of each

    def join(self, chosen: np.ndarray) -> Joined:
        """These segments, in this order, in arrays that the caller may change."""


class Arrays:
    """Segments that are given whole, each (time, channels). The rest is as in `Joined`."""

    def __init__(
        self,
        segments: Sequence[np.ndarray],
        held: np.ndarray | None = None,
        among: np.ndarray | None = None,
    ) -> None:
        self._segments, self._held, self._among = segments, held, among
        self.lengths = np.array([len(segment) for segment in segments])

    def join(self, chosen: np.ndarray) -> Joined:
        series = np.concatenate([self._segments[one] for one in chosen], dtype=np.float64)
        series = np.ascontiguousarray(series)
        return Joined(series, series, None, self._held, self._among)


class Part:
    """Some of another's segments."""

    def __init__(self, whole: Segments, members: np.ndarray) -> None:
        self._whole, self._members, self.lengths = whole, members, whole.lengths[members]

    def join(self, chosen: np.ndarray) -> Joined:
        return self._whole.join(self._members[chosen])


class Window:
    """The first `size` time points of each of another's segments; if it is negative, the last."""

    def __init__(self, whole: Segments, size: int) -> None:
        self.whole, self.lengths = whole, np.minimum(whole.lengths, abs(size))
        self._skipped = whole.lengths - self.lengths if size < 0 else np.zeros_like(self.lengths)

    def times(self, chosen: np.ndarray) -> np.ndarray:
        """Its time points, among those of these whole segments end to end."""
        lengths = self.whole.lengths[chosen]
        return rows_of(np.cumsum(lengths) - lengths + self._skipped[chosen], self.lengths[chosen])

    def join(self, chosen: np.ndarray) -> Joined:
        whole, times = self.whole.join(chosen), self.times(chosen)
        return replace(whole, coordinates=whole.coordinates[times], rows=whole.rows[times])


class Chosen:
    """Another's segments along `directions`, a row each; and of those, only some `dimensions`."""

    def __init__(
        self, whole: Segments, directions: np.ndarray | None, dimensions: np.ndarray | None
    ) -> None:
        self._whole, self.lengths = whole, whole.lengths
        self._directions, self._dimensions = directions, dimensions

    def join(self, chosen: np.ndarray) -> Joined:
        joined = self._whole.join(chosen)
        if self._directions is not None:
            series = joined.series(joined.dimensions) @ self._directions.T
            joined = Joined(series, series)
        if self._dimensions is None:
            return joined
        present = joined.dimensions if joined.held is None else joined.held
        held = np.intersect1d(self._dimensions, present)
        series = np.ascontiguousarray(joined.series(held))
        return Joined(series, series, None, held, self._dimensions)


def rows_of(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The time points of segments that begin at `starts`, end to end."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
