"""The paper's four figures. Call these inside `styled()`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter

from tomphi.report.style import COLORS, GREY, MARKERS, shorten
from tomphi.studies.mindreading.analysis import correlation
from tomphi.studies.mindreading.columns import TYPES

PALETTE = [color for color in COLORS if color not in ("#F0E442", "#000000")]
MODEL_COLOR = "#D55E00"


def look(index: int) -> dict[str, Any]:
    """A colour and a marker for the index-th line of a figure."""
    return {"color": PALETTE[index % len(PALETTE)], "marker": MARKERS[index % len(MARKERS)]}


def accuracy_axis(axes: Axes, label: str = "Accuracy") -> None:
    axes.axhline(0.5, color=GREY, linestyle="--", linewidth=1)
    axes.set(ylim=(-0.03, 1.03), ylabel=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def level_axis(axes: Axes) -> None:
    axes.set_xlabel("Level of embedding")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def by_level(
    lines: list[tuple[str, pd.DataFrame, dict[str, Any]]], intervals: bool = True
) -> Figure:
    """Accuracy against level, mental beside control. A line is a name, its cells and its look."""
    figure = Figure(figsize=(9, 3.4 + 0.2 * (len(lines) // 3)), layout="constrained")
    shifts = np.linspace(-1, 1, len(lines)) * min(0.06 * (len(lines) - 1), 0.25)
    handles = {}
    for axes, kind in zip(figure.subplots(1, 2, sharex=True, sharey=True), TYPES, strict=True):
        for at, (_, cells, style) in enumerate(lines):
            own = cells[cells["question_type"] == kind].sort_values("question_level")
            x = own["question_level"] + shifts[at]
            (handles[at],) = axes.plot(x, own["accuracy"], markersize=5, **style)
            if intervals:
                axes.vlines(x, own["low"], own["high"], color=style["color"], linewidth=1)
        accuracy_axis(axes, "Accuracy" if kind == TYPES[0] else "")
        level_axis(axes)
        axes.set_title(f"{kind.capitalize()} questions")
    names = [shorten(name) for name, *_ in lines]
    figure.legend(handles.values(), names, loc="outside lower center", ncols=3)
    return figure


def people(accuracy: pd.DataFrame) -> Figure:
    """Figure 1: people, by response format."""
    groups = accuracy[accuracy["kind"] == "people"].groupby("respondent")
    return by_level([(form, cells, look(form == "TF")) for form, cells in groups])


def model_and_people(accuracy: pd.DataFrame, model: str) -> Figure:
    """Figure 2: one model, beside the 2AFC participants if there are any."""

    def cells(kind: str, respondent: str) -> pd.DataFrame:
        return accuracy[(accuracy["kind"] == kind) & (accuracy["respondent"] == respondent)]

    lines = [
        ("People (2AFC)", cells("people", "2AFC"), {"color": "black", "marker": "o"}),
        (model, cells("model", model), {"color": MODEL_COLOR, "marker": "s"}),
    ]
    return by_level([line for line in lines if len(line[1])])


def agreement(items: pd.DataFrame, model: str) -> Figure:
    """Figure 3: people's accuracy on each mental question against the model's log-odds."""
    figure = Figure(figsize=(5.6, 3.8), layout="constrained")
    axes = figure.subplots()
    x, y = items["log_odds"], items["human_accuracy"]
    axes.axvline(0, color=GREY, linestyle="--", linewidth=1)
    axes.scatter(x, y, s=18, alpha=0.6, linewidths=0)
    r = correlation(items)
    if np.isfinite(r):
        ends = np.array([x.min(), x.max()])
        axes.plot(ends, np.polyval(np.polyfit(x, y, 1), ends), color=MODEL_COLOR)
    accuracy_axis(axes, "People's accuracy")
    axes.set_xlabel("The model's log-odds of the right option")
    axes.set_title(shorten(model) + (f": r = {r:.2f}" if np.isfinite(r) else ""))
    return figure


def models(accuracy: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    """Figure 4: every model, the smallest first."""
    own = accuracy[accuracy["kind"] == "model"]
    order = summary.sort_values("parameters", kind="stable")["model"].unique()
    lines = [(name, own[own["respondent"] == name], look(at)) for at, name in enumerate(order)]
    return by_level(lines, intervals=False)


def size(count: float) -> str:
    """A number of parameters as model cards write it."""
    if pd.isna(count):
        return "–"
    scale, unit = next(
        (s, u) for s, u in [(1e9, "B"), (1e6, "M"), (1e3, "K"), (0, "")] if count >= s
    )
    return f"{float(f'{count / (scale or 1):.3g}'):g}{unit}"


def scale(summary: pd.DataFrame) -> Figure:
    """Overall accuracy against the number of parameters."""
    figure = Figure(figsize=(5.6, 3.4), layout="constrained")
    axes = figure.subplots()
    known = summary.dropna(subset="parameters").sort_values("parameters")
    for kind, own in known.groupby("question_type"):
        axes.plot(own["parameters"], own["accuracy"], label=kind, **look(TYPES.index(kind)))
    accuracy_axis(axes)
    axes.set(xscale="log", xlabel="Parameters")
    sizes = known["parameters"].unique()
    axes.set_xticks(sizes, [size(count) for count in sizes], rotation=45)
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.legend()
    return figure
