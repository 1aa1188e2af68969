"""Strips: wide axes that set the layers side by side. Shapes are drawn in collections, since
the paper's grid has some 1,500 settings and an axis for each would take many minutes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from tomphi.reporting import verdicts
from tomphi.reporting.style import panels, print_width, size_to_fit
from tomphi.stats.calibration import Verdict
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.report.marks import marks_of

LEGEND_CHARACTERS = 135  # in one row, at full size
ANY_VERSION = "any"
LABEL_POINTS = 7.5  # of a text on the page, which is 6 on a sheet of A4
LEFT, RIGHT = 0.85, 0.15  # a strip's margins, in inches


def page_width(layers: list[Any]) -> float:
    return min(12.0, max(9.0, 2.5 + 1.5 * len(layers)))


def inches(axes: Axes) -> float:
    """About how wide a strip is."""
    return figure_of([axes]).get_figwidth() - LEFT - RIGHT


def _placed(count: int, width: float, height: float, foot: float) -> list[Axes]:
    gap, top, inner = 0.65, 0.62, width - LEFT - RIGHT
    total = top + count * (height + gap) - gap + 0.5 + foot
    figure = Figure((width, total))
    for row in range(count):
        bottom = total - top - height - row * (height + gap)
        axes = figure.add_axes((LEFT / width, bottom / total, inner / width, height / total))
        # A label with a place of its own saves measuring every tick's.
        axes.yaxis.set_label_coords(-0.6 / inner, 0.5)
        axes.xaxis.set_label_coords(0.5, -(0.26 + foot) / height)
    return figure.axes


def strips(count: int, layers: list[Any], height: float = 2.3, foot: float = 0.0) -> list[Axes]:
    """`count` strips, one above the other, with `foot` more inches under the last."""
    if print_width():
        made = panels(count, page_width(layers), height + 0.6 + foot / count, across=1)[1]
    else:
        made = _placed(count, page_width(layers), height, foot)
    for axes in made:
        axes.set_xlim(-0.5, len(layers) - 0.5)
        axes.set_xticks(range(len(layers)), map(str, layers))
        axes.tick_params(axis="x", length=0)
        axes.yaxis.set_major_locator(MaxNLocator(5))
        bands = [box(x - 0.5, x + 0.5, 0, 1) for x in range(1, len(layers), 2)]
        shade = PolyCollection(bands, color="#f3f3f3", zorder=0)
        shade.set_transform(axes.get_xaxis_transform())
        axes.add_collection(shade, autolim=False)
    made[-1].set_xlabel("layer")
    return made


def of_version(axes: Axes, version: str) -> None:
    """Title a strip. Its label is how the page finds it, to frame a case."""
    axes.set_title(f"IIT {version}" if version else "", y=1)
    axes.set_label(version or ANY_VERSION)


def figure_of(axes: list[Axes]) -> Figure:
    figure = axes[0].get_figure(root=True)
    assert figure is not None
    return figure


def box(left: float, right: float, low: float, high: float) -> np.ndarray:
    return np.array([(left, low), (right, low), (right, high), (left, high)])


def legend(axes: list[Axes], colors: dict[str, str]) -> Figure:
    """In two rows at most, as small as it must be. Of a very long scale it shows every so many."""
    labels = list(colors)[:: -(-len(colors) // 20)]
    handles, figure = [Patch(color=colors[label]) for label in labels], figure_of(axes)
    width = sum(6 + len(label) for label in labels) / LEGEND_CHARACTERS
    rows = 1 if len(labels) < 8 and width <= 1 else 2
    how = {"ncols": -(-len(labels) // rows), "fontsize": min(9, 9 * rows / width)}
    figure.legend(handles, labels, loc="upper right", columnspacing=1.2, **how)
    return figure


def score_legend(axes: list[Axes], scores: list[Any], scale: Scale | None = None) -> Figure:
    marks = marks_of(scores, scale or Scale())
    return legend(axes, {mark.label: mark.color for mark in marks.values()})


def violins(axes: Axes, groups: Sequence[tuple[float, np.ndarray, str]], width: float) -> None:
    """For each (x, values, colour): a density, with a box of the quartiles and Tukey's whiskers."""
    shapes, colors, boxes, lines = [], [], [], []
    for x, values, color in groups:
        if not len(values):
            continue
        low, first, median, third, high = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
        if high - low > 1e-12:
            grid = np.linspace(low, high, 24)
            bandwidth = max(values.std() * len(values) ** -0.2, (high - low) / 46)  # Scott's rule
            density = np.exp(-0.5 * ((grid[:, None] - values) / bandwidth) ** 2).sum(axis=1)
            half = width / 2 * density / density.max()
            shapes.append(np.c_[np.r_[x - half, x + half[::-1]], np.r_[grid, grid[::-1]]])
            colors.append(color)
        reach = 1.5 * (third - first)
        inside = values[(values >= first - reach) & (values <= third + reach)]
        boxes.append(box(x - width / 7, x + width / 7, first, third))
        lines += [[(x, inside.min()), (x, first)], [(x, third), (x, inside.max())]]
        lines.append([(x - width / 3.5, median), (x + width / 3.5, median)])
    axes.add_collection(PolyCollection(shapes, facecolors=colors, alpha=0.75))
    axes.add_collection(PolyCollection(boxes, facecolors="white", edgecolors="k", linewidths=0.6))
    axes.add_collection(LineCollection(lines, colors="k", linewidths=0.8))
    axes.autoscale(axis="y")


def captions(axes: Axes, texts: list[str], bold: list[bool] | None = None) -> None:
    """A few short lines above each layer. Where the page has no room, a star for the bold ones."""
    if not print_width() and size_to_fit(texts, inches(axes), LABEL_POINTS) < LABEL_POINTS:
        texts = ["*" if stands_out else "" for stands_out in bold or [False]]
    low, high = axes.get_ylim()
    rows = max(text.count("\n") + 1 for text in texts)
    axes.set_ylim(low, high + (high - low) * (0.02 + (0.12 if print_width() else 0.075) * rows))
    size = size_to_fit(texts, inches(axes), LABEL_POINTS)
    for x, text in enumerate(texts):
        weight = "bold" if bold and bold[x] else "normal"
        place = axes.get_xaxis_transform()
        axes.text(x, 0.99, text, transform=place, ha="center", va="top", size=size, weight=weight)


def shuffle_captions(axes: Axes, cases: pd.DataFrame) -> None:
    """Above each layer, the permutation test of its row of `cases`."""
    p_values = zip(cases["p"], cases["p_familywise"], strict=True)
    texts = [verdicts.caption(p, familywise, "\n") for p, familywise in p_values]
    captions(axes, texts, (cases["verdict"] == Verdict.SIGNIFICANT).tolist())
