"""From joined segments to the principal components of their prefixes, under either control."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np

from tomphi.network import pca
from tomphi.network.scrambling import Shared, scrambled
from tomphi.network.segments import Segments

Sharing = Callable[[np.ndarray], Shared | None]  # what holds these segments already, if anything


@dataclass(frozen=True)
class Reduction:
    """The series is `series[rows]`, or `series @ basis`, or `series` itself."""

    components: list[np.ndarray | None]  # of each prefix, signs not yet fixed; None if collapsed
    series: np.ndarray
    basis: np.ndarray | None = None
    rows: np.ndarray | None = None

    def loadings(self, components: np.ndarray) -> np.ndarray:
        """A row a component, in the direction of its axis."""
        if self.basis is None:
            return pca.combined(components, self.series, self.rows)
        # The components sum to zero but for rounding, which a series that barely varies would show.
        along = pca.combined(components, self.series)
        along -= np.outer(components.sum(axis=0), self.series[0])
        return pca.combined(along.T, self.basis)

    def signed(self, components: np.ndarray) -> np.ndarray:
        return pca.signed(components, self.loadings(components))


@dataclass(frozen=True)
class Reducer:
    """`keys`, one for each segment of the pool, ask for the spatial control.

    `kept` remembers reductions, for a caller that draws one sample under several methods.
    """

    pool: Segments
    keys: np.ndarray | None = None
    sharing: Sharing | None = None
    kept: dict[Hashable, Reduction] | None = None

    def __call__(self, drawn: np.ndarray, ends: list[int], nodes: int) -> Reduction:
        if self.kept is None:
            return self._reduce(drawn, ends, nodes)
        if (key := (drawn.tobytes(), *ends, nodes)) not in self.kept:
            self.kept[key] = self._reduce(drawn, ends, nodes)
        return self.kept[key]

    def _reduce(self, drawn: np.ndarray, ends: list[int], nodes: int) -> Reduction:
        joined = self.pool.join(drawn)
        coordinates = joined.coordinates
        if joined.basis is None and len(coordinates) < coordinates.shape[1] / 2:
            coordinates = np.asarray(np.linalg.qr(coordinates.T, mode="r")).T  # a narrower basis
        if self.keys is None:
            found = list(pca.by_scatter(coordinates, ends, nodes))
            return Reduction(found, joined.rows, joined.basis)
        flat = pca.collapsed(coordinates, ends, nodes)
        if all(flat):
            return Reduction([None] * len(ends), joined.rows, joined.basis)
        gram, rows, lengths = None, None, self.pool.lengths[drawn]
        if shared := self.sharing and self.sharing(drawn):
            series, gram, rows = shared.series, shared.gram, shared.rows(drawn, lengths)
        else:
            series = scrambled(joined, lengths, self.keys[drawn])
        kept = [end for end, gone in zip(ends, flat, strict=True) if not gone]
        wide = pca.by_gram(series, kept, nodes, gram, rows)
        return Reduction([None if gone else next(wide) for gone in flat], series, rows=rows)
