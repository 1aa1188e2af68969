"""Continuous scores in bins, since it takes a group of responses to make a network."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

Bin = tuple[float, float, str]  # two numbers that order it, and its label


def _by_edges(values: np.ndarray, edges: Sequence[float]) -> list[Bin]:
    labels = [f"{low:.10g} to under {high:.10g}" for low, high in pairwise(edges)]
    labels = [f"under {edges[0]:.10g}", *labels, f"{edges[-1]:.10g} and over"]
    indices = np.searchsorted(edges, values, "right").tolist()
    return [(index, index, labels[index]) for index in indices]


def _by_share(values: np.ndarray, count: int) -> list[Bin]:
    """Bins are as equal in size as ties allow, and named by their least and greatest values."""
    distinct, ranks, sizes = np.unique(values, return_inverse=True, return_counts=True)
    starts = np.arange(len(distinct))  # the rank of each bin's least value
    if len(distinct) > count:
        even_cuts = len(values) * np.arange(1, count) / count
        cuts = np.abs(np.cumsum(sizes)[:-1] - even_cuts[:, None]).argmin(axis=1)
        starts = np.unique([0, *(cuts + 1)])
    stops = np.append(starts[1:], len(distinct))
    ends = np.column_stack([distinct[starts], distinct[stops - 1]])
    for digits in range(3, 18):  # the fewest that tell all the ends apart
        rounded = [(_rounded(low, digits), _rounded(high, digits)) for low, high in ends]
        if len(np.unique(rounded)) == len(np.unique(ends)):
            break
    bins = [
        (low, high, f"{low:.15g} to {high:.15g}" if high > low else f"{low:.15g}")
        for low, high in rounded
    ]
    return [bins[index] for index in np.searchsorted(starts, ranks, "right") - 1]


def _rounded(value: float, digits: int) -> float:
    return value if value % 1 == 0 else float(f"{value:.{digits}g}")


def binned(
    scores: pd.Series, tasks: pd.Series, bins: dict[str, int | Sequence[float]]
) -> pd.Series:
    """Return the label of each score's bin, as an ordered categorical in which NaN stays NaN.

    `tasks` has each score's task, and `bins` has each task's number of bins or their edges.
    """
    bin_of_row: dict[int, Bin] = {}
    for task, task_scores in scores.dropna().groupby(tasks):
        count_or_edges = bins[str(task)]
        if isinstance(count_or_edges, int):
            task_bins = _by_share(task_scores.to_numpy(), count_or_edges)
        else:
            task_bins = _by_edges(task_scores.to_numpy(), count_or_edges)
        bin_of_row.update(zip(task_scores.index, task_bins, strict=True))
    order = list(dict.fromkeys(label for _, _, label in sorted(set(bin_of_row.values()))))
    labels = pd.Series({row: label for row, (_, _, label) in bin_of_row.items()}, dtype=object)
    return labels.reindex(scores.index).astype(pd.CategoricalDtype(order, ordered=True))
