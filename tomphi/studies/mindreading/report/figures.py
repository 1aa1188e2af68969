"""The paper's four figures, and a benchmark's. Call these inside `styled()`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter

from tomphi.reporting.style import COLORS, GREY, MARKERS, OPENING, panels, shorten
from tomphi.stats.formats import percent
from tomphi.studies.mindreading.analysis import correlation
from tomphi.studies.mindreading.columns import TYPES

PALETTE = [color for color in COLORS if color not in ("#F0E442", "#000000")]
MODEL_COLOR = "#D55E00"
MOST_LINES = 6
FORMS = {"2AFC": "People (2AFC)", "TF": "People (TF)"}


def look(index: int) -> dict[str, Any]:
    """A colour and a marker for the index-th line of a figure."""
    return {"color": PALETTE[index % len(PALETTE)], "marker": MARKERS[index % len(MARKERS)]}


def accuracy_axis(axes: Axes, label: str = "Accuracy", chance: float | None = 0.5) -> None:
    if chance is not None:
        axes.axhline(chance, color=GREY, linestyle="--", linewidth=1)
    axes.set(ylim=(-0.03, 1.03), ylabel=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def level_axis(axes: Axes) -> None:
    axes.set_xlabel("Level of embedding")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def by_level(
    lines: list[tuple[str, pd.DataFrame, dict[str, Any]]], intervals: bool = True
) -> Figure:
    """Accuracy against level, mental beside control. A line is a name, its cells and its look."""
    figure, both = panels(2, 9, 3.2 + 0.2 * (len(lines) // 3), sharex=True, sharey=True)
    shifts = np.linspace(-1, 1, len(lines)) * min(0.06 * (len(lines) - 1), 0.25)
    handles = {}
    for axes, kind in zip(both, TYPES, strict=True):
        for at, (_, cells, style) in enumerate(lines):
            own = cells[cells["question_type"] == kind].sort_values("question_level")
            x = own["question_level"] + shifts[at]
            (handles[at],) = axes.plot(x, own["accuracy"], markersize=5, **style)
            if intervals:
                axes.vlines(x, own["low"], own["high"], color=style["color"], linewidth=1)
        first = axes.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        accuracy_axis(axes, "Accuracy" if first else "")
        level_axis(axes)
        axes.tick_params(labelbottom=True)
        axes.set_title(f"{kind.capitalize()} questions")
    names = [shorten(name) for name, *_ in lines]
    figure.legend(handles.values(), names, loc="outside lower center", ncols=3)
    return figure


def effect(cells: pd.DataFrame, chance: float) -> Figure:
    """Rows of accuracy.csv as a bar a respondent: people, and then the most accurate models."""
    sums = cells.groupby(["kind", "respondent"], as_index=False)[["right", "n"]].sum()
    sums["share"] = sums["right"] / sums["n"]
    shown = sums.sort_values(["kind", "share"], ascending=False).head(MOST_LINES)
    is_people = shown["kind"] == "people"
    names = shown["respondent"].mask(is_people, shown["respondent"].map(FORMS))
    figure, (axes,) = panels(1, OPENING[0], 0.9 + 0.35 * max(len(shown), 2))
    colors = np.where(is_people, COLORS[0], MODEL_COLOR).tolist()
    bars = axes.barh(range(len(shown)), shown["share"], 0.55, color=colors)
    labels = [
        f"{percent(share)} of {n:,}" for share, n in zip(shown["share"], shown["n"], strict=True)
    ]
    axes.bar_label(bars, labels, padding=3, size=8, bbox={"fc": "white", "lw": 0, "pad": 1})
    axes.axvline(chance, color="k", linestyle="--", linewidth=1)
    axes.text(chance, 1.01, "guessing", transform=axes.get_xaxis_transform(), ha="center", size=8)
    axes.set_yticks(range(len(shown)), [shorten(name.rpartition("/")[2], 22) for name in names])
    axes.set(xlim=(0, 1.3), ylim=(len(shown) - 0.3, -0.7), xticks=[0, 0.5, 1], xlabel="Accuracy")
    axes.spines["bottom"].set_bounds(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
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
        (FORMS["2AFC"], cells("people", "2AFC"), {"color": "black", "marker": "o"}),
        (model, cells("model", model), {"color": MODEL_COLOR, "marker": "s"}),
    ]
    return by_level([line for line in lines if len(line[1])])


def agreement(items: pd.DataFrame, model: str) -> Figure:
    """Figure 3: people's accuracy on each mental question against the model's log-odds."""
    figure, (axes,) = panels(1, 5.6, 3.6)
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


def benchmark(orders: pd.DataFrame) -> Figure:
    """Each model's accuracy by order or, where there is one order, in whatever parts there are."""
    by_order = orders["subset"].str.startswith("order ")
    shown = orders[by_order] if by_order.any() else orders
    figure, (axes,) = panels(1, 6.5, 3.4)
    names = pd.Index(shown["subset"].unique())
    count = shown["model"].nunique()
    for at, (model, own) in enumerate(shown.groupby("model", sort=False)):
        x = names.get_indexer(own["subset"]) + 0.4 * ((at + 0.5) / count - 0.5)
        style = {**look(at), "linestyle": "-" if by_order.any() else "", "markersize": 5}
        axes.plot(x, own["accuracy"], label=shorten(model), **style)
        axes.vlines(x, own["low"], own["high"], color=style["color"], linewidth=1)
    first = shown.drop_duplicates("subset")
    lines = {"guessing": ("chance", "--")}
    if (first["chance_in_story"] > first["chance"] + 0.005).any():
        lines["guessing among what the story names"] = "chance_in_story", ":"
    for label, (column, line) in lines.items():
        edges = np.arange(len(names) + 1) - 0.5
        axes.stairs(first[column], edges, baseline=None, color=GREY, linestyle=line, label=label)
    accuracy_axis(axes, chance=None)
    ticks = [name.removeprefix("order ").replace(" (", "\n(") for name in names]
    axes.set_xticks(range(len(names)), ticks)
    axes.set(xlim=(-0.5, len(names) - 0.5), xlabel="Order of belief" * bool(by_order.any()))
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def splits(parts: pd.DataFrame) -> Figure:
    """A panel for each column of the items, with each respondent's accuracy at its values."""
    columns, respondents = parts.groupby("column", sort=False), list(parts["respondent"].unique())
    figure, grid = panels(columns.ngroups, min(9, 5 * columns.ngroups), 3.2, across=2, sharey=True)
    handles = {}
    for axes, (column, rows) in zip(grid, columns, strict=False):
        values = pd.Index(rows["value"].unique())
        for respondent, own in rows.groupby("respondent", sort=False):
            at = respondents.index(respondent)
            x = values.get_indexer(own["value"]) + 0.4 * ((at + 0.5) / len(respondents) - 0.5)
            (handles[shorten(respondent)],) = axes.plot(
                x, own["accuracy"], linestyle="", **look(at)
            )
            axes.vlines(x, own["low"], own["high"], color=look(at)["color"], linewidth=1)
        chance, edges = rows.drop_duplicates("value")["chance"], np.arange(len(values) + 1) - 0.5
        axes.stairs(chance, edges, baseline=None, color=GREY, linestyle="--")
        accuracy_axis(axes, chance=None)
        ticks = [shorten(value, 20) for value in values]
        crowded = sum(map(len, ticks)) > 40
        axes.set_xticks(range(len(values)), ticks, rotation=90 if crowded else 0)
        axes.set(xlim=(edges[0], edges[-1]), xlabel=shorten(column))
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=2)
    return figure


def size(count: float) -> str:
    """A number of parameters as model cards write it."""
    if pd.isna(count):
        return "–"
    scale, unit = next(
        (s, u) for s, u in [(1e9, "B"), (1e6, "M"), (1e3, "K"), (0, "")] if count >= s
    )
    return f"{float(f'{count / (scale or 1):.3g}'):g}{unit}"


def scale(summary: pd.DataFrame, chance: float = 0.5) -> Figure:
    """Overall accuracy against the number of parameters."""
    figure, (axes,) = panels(1, 5.6, 3.2)
    known = summary.dropna(subset="parameters").sort_values("parameters")
    for kind, own in known.groupby("question_type"):
        axes.plot(own["parameters"], own["accuracy"], label=kind, **look(TYPES.index(kind)))
    accuracy_axis(axes, chance=chance)
    axes.set(xscale="log", xlabel="Parameters")
    sizes = known["parameters"].unique()
    axes.set_xticks(sizes, [size(count) for count in sizes], rotation=45)
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.legend()
    return figure
