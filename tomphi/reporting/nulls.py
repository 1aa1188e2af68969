"""The figure of a permutation test: a statistic under the shuffles, and under the real labels."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tomphi.reporting.style import COLORS, panels

SHUFFLED_COLOR, REAL_COLOR = "#b5b5b5", COLORS[3]


def bin_edges(values: np.ndarray) -> list[float]:
    """Edges that hold the real value as well as the shuffled ones. NaN is left out."""
    known = values[~np.isnan(values)]
    return list(np.histogram_bin_edges(known, int(np.clip(2 * np.sqrt(len(known)), 8, 30))))


def draw(
    axes: Axes, values: np.ndarray, statistic: str, labels: str, edges: list[float] | None = None
) -> None:
    """A histogram of `values[1:]`, with a line at `values[0]`, which the real `labels` gave."""
    shuffled = values[1:][~np.isnan(values[1:])]
    bins = edges or bin_edges(values)
    axes.hist(shuffled, bins, color=SHUFFLED_COLOR, label=f"shuffled {labels}")
    axes.axvline(values[0], color=REAL_COLOR, linewidth=2, label=f"real {labels}")
    axes.set(xlabel=statistic, ylabel="shuffles")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def figure(values: np.ndarray, statistic: str, labels: str, title: str = "") -> Figure:
    """The same as a figure of its own."""
    made, (axes,) = panels(1, 6, 2.4)
    draw(axes, values, statistic, labels)
    axes.set_title(title)
    made.legend(loc="outside upper right", ncols=2)
    return made
