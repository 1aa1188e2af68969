"""Series that are stored as they are: the user's arrays, and a model's states in context.

lengths             the tokens of each distinct response
<layer>/series      (tokens, dimensions): every response's, joined
<layer>/held        the dimensions that `series` has, if not all
<layer>/means       each response's mean state, with all the dimensions
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tomphi.network.segments import Arrays
from tomphi.studies.phi.sources import Source
from tomphi.studies.phi.stored_inputs import SeriesFields

if TYPE_CHECKING:
    import h5py


def store(
    out: "h5py.Group",
    layer: int,
    series: Sequence[np.ndarray],
    means: Sequence[np.ndarray],
    held: Sequence[int] | None,
) -> None:
    """One layer of a stimulus, from each response's `series` and `means`."""
    arrays = {f"{layer}/series": np.concatenate(series), f"{layer}/means": np.array(means)}
    if held is not None:
        arrays[f"{layer}/held"] = np.array(held)
    if "lengths" not in out:
        arrays["lengths"] = np.array(list(map(len, series)))
    for name, values in arrays.items():
        out.create_dataset(name, data=values, fletcher32=True)


class Stored(Source):
    checks_itself = True

    def segments(self, fields: SeriesFields, rows: list[int]) -> Arrays:
        group, bounds = self.group[str(self.layer)], np.r_[0, self.group["lengths"][()].cumsum()]
        first = bounds[min(rows)]
        series = group["series"][first : bounds[max(rows) + 1]]
        segments = [series[bounds[row] - first : bounds[row + 1] - first] for row in rows]
        if "held" not in group:
            return Arrays(segments)
        return Arrays(segments, group["held"][()], np.arange(group["means"].shape[1]))

    @staticmethod
    def sentence(keys: dict[str, Any], spans: set[str]) -> str:
        return "Each response's series was its array of states, which was computed beforehand."


SOURCE = Stored
