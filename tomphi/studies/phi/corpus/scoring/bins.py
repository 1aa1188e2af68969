"""Continuous scores in bins, since it takes a group of responses to make a network."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

Bin = tuple[float, float, str]  # what orders it, and its label


def _by_edges(values: np.ndarray, edges: Sequence[float]) -> list[Bin]:
    labels = [f"{low:.10g} to under {high:.10g}" for low, high in pairwise(edges)]
    labels = [f"under {edges[0]:.10g}", *labels, f"{edges[-1]:.10g} and over"]
    return [(at, at, labels[at]) for at in np.searchsorted(edges, values, "right").tolist()]


def _by_share(values: np.ndarray, count: int) -> list[Bin]:
    """As equal in size as ties allow, each named by its least and greatest value."""
    distinct, place, sizes = np.unique(values, return_inverse=True, return_counts=True)
    starts = np.arange(len(distinct))
    if len(distinct) > count:
        wanted = len(values) * np.arange(1, count) / count
        cuts = np.abs(np.cumsum(sizes)[:-1] - wanted[:, None]).argmin(axis=1)
        starts = np.unique([0, *(cuts + 1)])
    ends = np.c_[distinct[starts], distinct[np.r_[starts[1:], len(distinct)] - 1]]
    for digits in range(3, 18):  # the fewest that tell all the ends apart
        rounded = [
            [end if end % 1 == 0 else float(f"{end:.{digits}g}") for end in two] for two in ends
        ]
        if len(np.unique(rounded)) == len(np.unique(ends)):
            break
    bins = [
        (low, high, f"{low:.15g}" + (f" to {high:.15g}" if high > low else ""))
        for low, high in rounded
    ]
    return [bins[at] for at in np.searchsorted(starts, place, "right") - 1]


def binned(
    scores: pd.Series, tasks: pd.Series, bins: dict[str, int | Sequence[float]]
) -> pd.Series:
    """Ordered labels for the scores that are not NaN. `bins` has each task's count, or edges."""
    found: dict[int, Bin] = {}
    for task, own in scores.dropna().groupby(tasks):
        how, values = bins[str(task)], own.to_numpy()
        each = _by_share(values, how) if isinstance(how, int) else _by_edges(values, how)
        found |= zip(own.index, each, strict=True)
    order = list(dict.fromkeys(label for *_, label in sorted(set(found.values()))))
    labels = pd.Series({row: label for row, (*_, label) in found.items()}, dtype=object)
    return labels.reindex(scores.index).astype(pd.CategoricalDtype(order, ordered=True))
