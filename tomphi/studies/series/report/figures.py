"""The figures of a series study."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from tomphi.reporting import assumptions, verdicts
from tomphi.reporting.style import COLORS, GREY, MARKERS, OPENING, panels, shorten
from tomphi.stats.calibration import Verdict
from tomphi.studies.series import outcomes
from tomphi.studies.series.analysis import RECORDING
from tomphi.studies.series.findings import at_scale
from tomphi.studies.series.outcomes import Outcome
from tomphi.studies.series.tables import Tables


def _by_condition(axes: Axes, samples: pd.DataFrame, column: str, names: list[str]) -> None:
    """A dot a recording, a line a subject, and a bar at the mean of the subjects' means."""
    x = pd.Index(names).get_indexer(samples["condition"])
    spread = samples.groupby("condition")[column].transform(lambda own: _spread(len(own)))
    placed = samples.assign(place=x, x=x + spread)
    means = placed.groupby(["subject", "place"])[["x", column]].mean()
    lines = [own.to_numpy() for _, own in means.groupby(level="subject")]
    axes.add_collection(LineCollection(lines, colors="#cfcfcf", linewidths=0.7, zorder=1))
    axes.plot(placed["x"], placed[column], "o", color=COLORS[0], ms=3.5, alpha=0.7, mew=0)
    level = means[column].groupby(level="place").mean()
    axes.hlines(level, level.index - 0.3, level.index + 0.3, color=COLORS[3], linewidth=2, zorder=3)
    labels = [textwrap.fill(shorten(name, 28), 11) for name in names]
    axes.set_xticks(range(len(names)), labels, size=8)
    if len(names) > 4:
        axes.set_xticklabels([shorten(name, 20) for name in names], rotation=45, ha="right")
    axes.set_xlim(-0.5, len(names) - 0.5)


def _spread(count: int) -> np.ndarray:
    return np.linspace(-0.2, 0.2, count + 2)[1:-1]


def _title(outcome: Outcome) -> str:
    return f"IIT {outcome.version}" if outcome.version else ""


def _legend(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    across = min(len(labels), 2 if figure.get_figwidth() < 5 else 4)
    figure.legend(handles, labels, loc="outside lower center", ncols=max(across, 1))


def _look(at: int, name: str) -> dict[str, Any]:
    """Of one line. A legend would hide a label that begins with `_`."""
    marker = MARKERS[(at + at // len(COLORS)) % len(MARKERS)]
    return {
        "color": COLORS[at % len(COLORS)],
        "marker": marker,
        "ms": 4,
        "label": f" {shorten(name, 30)}",
    }


def effect(tables: Tables, case: Any) -> Figure:
    """The main outcome by condition, in a case's network and time scale."""
    outcome = outcomes.main_outcome(tables.study, case.get("version"))
    figure, (axes,) = panels(1, *OPENING)
    recordings = at_scale(tables.samples[tables.samples["valid"]], case)
    _by_condition(axes, recordings, outcome.column, tables.conditions)
    axes.set_ylabel(f"{outcome.label},\n{_title(outcome)}")
    axes.set_title(verdicts.title(case))
    return figure


def conditions(tables: Tables, case: Any) -> Figure:
    """A case's network and time scale, by condition: a panel for each measure and version."""
    recordings = at_scale(tables.samples[tables.samples["valid"]], case)
    shown, across = outcomes.drawn(tables.study), max(2, len(tables.study.versions))
    figure, grid = panels(len(shown), min(9, 4.5 * len(shown)), 2.8, 2.8, across)
    by_outcome = {}
    if (tests := tables.calibrated) is not None:
        of_user = tests[tests["measure"].isin(tables.study.own_measures)]
        here = pd.concat([at_scale(tests, case), of_user])
        by_outcome = {(test.measure, test.version): test for test in here.itertuples()}
    for axes, outcome in zip(grid, shown, strict=True):
        _by_condition(axes, recordings, outcome.column, tables.conditions)
        axes.set(title=_title(outcome), ylabel=textwrap.fill(shorten(outcome.label), 22))
        if recordings[outcome.column].min() < 0:
            axes.axhline(0, color="k", linestyle=":", linewidth=0.8)
        if test := by_outcome.get((outcome.name, outcome.version)):
            weight = "bold" if test.verdict == Verdict.SIGNIFICANT else "normal"
            text = verdicts.caption(test.p, test.p_familywise)
            axes.set_title(text, loc="right", size=7.5, weight=weight)
    return figure


def scales(tables: Tables, network: str) -> Figure:
    """Each condition minus the first, by time scale. A mark is filled where the pair differs."""
    assert tables.pairs is not None
    pairs, levels = tables.pairs[tables.pairs["network"] == network], outcomes.levels(tables.study)
    pairs = pairs[pairs["other"] == pairs["other"].iloc[0]]
    ordered = sorted(tables.scales, key=lambda scale: (scale.downsample, scale.lag))
    place = {(scale.lag, scale.downsample): at for at, scale in enumerate(ordered)}
    figure, grid = panels(len(levels), 9, 3.2, 2.8 if len(ordered) < 9 else 6)
    for axes, level in zip(grid, levels, strict=True):
        rows = pairs[(pairs["measure"] == level.name) & (pairs["version"] == level.version)]
        by_condition = rows.groupby("condition", sort=False)
        for at, (condition, pair) in enumerate(by_condition):
            x = [place[scale] for scale in zip(pair["lag"], pair["downsample"], strict=True)]
            pair = pair.assign(x=x + _spread(len(by_condition))[at]).sort_values("x")
            look = _look(at, f"{shorten(condition, 14)} − {shorten(pair['other'].iloc[0], 13)}")
            axes.vlines(pair["x"], pair["low"], pair["high"], color=look["color"], linewidth=1)
            axes.plot(pair["x"], pair["difference"], mfc="white", linewidth=0.8, **look)
            differing = verdicts.significant(pair)
            look["label"] = ""
            axes.plot(differing["x"], differing["difference"], ls="", **look)
        axes.axhline(0, color="k", linestyle=":", linewidth=0.8)
        names = [scale.name(tables.rate).replace(", downsampled by ", ", ÷") for scale in ordered]
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right", size=8)
        axes.set(title=level.label, ylabel=f"difference, {_title(level)}")
    _legend(figure, grid[0])
    return figure


def channels(tables: Tables, case: Any) -> Figure:
    """Each channel's mean over the sets that hold it, in a case's network and time scale."""
    assert tables.channels is not None
    rows, levels = at_scale(tables.channels, case), outcomes.levels(tables.study)
    names = list(rows["channel"].unique())
    figure, grid = panels(len(levels), 9, 2.0, across=1, sharex=True)
    for axes, level in zip(grid, levels, strict=True):
        for at, condition in enumerate(tables.conditions):
            means = rows[rows["condition"] == condition].set_index("channel")[level.column]
            x = np.arange(len(names)) + _spread(len(tables.conditions))[at]
            axes.plot(x, means.reindex(names), ls="", **_look(at, condition))
        if level.name in outcomes.CONTROLS:
            axes.axhline(0, color="k", linestyle=":", linewidth=0.8)
        axes.set_title(f"{level.label}, {_title(level)}")
    every = -(-len(names) // int(7 * figure.get_figwidth()))  # so many that their names fit
    labels = [shorten(name, 20) for name in names[::every]]
    grid[-1].set_xticks(range(0, len(names), every), labels, rotation=90, size=7.5)
    grid[-1].set_xlabel("channel")
    _legend(figure, grid[0])
    return figure


def over_time(tables: Tables, case: Any) -> Figure:
    """Raw Φ in sliding windows: each condition's mean over subjects, with its standard error."""
    assert tables.windows is not None
    rows, shown = at_scale(tables.windows, case), outcomes.raw_phi(tables.study)
    time = "seconds" if tables.rate else "start"
    figure, grid = panels(len(shown), 9, 2.8, 2.8)
    for axes, outcome in zip(grid, shown, strict=True):
        for at, condition in enumerate(tables.conditions):
            windows = rows[rows["condition"] == condition]
            by_time = windows.groupby([time, "subject"])[outcome.column].mean().groupby(time)
            mean, error, look = by_time.mean(), by_time.sem(), _look(at, condition)
            axes.plot(mean.index, mean, markevery=max(1, len(mean) // 20), **look)
            axes.fill_between(mean.index, mean - error, mean + error, fc=look["color"], alpha=0.2)
        xlabel = "middle of the window (s)" if tables.rate else "first time point of the window"
        axes.set(title=_title(outcome), xlabel=xlabel, ylabel=outcome.label)
    _legend(figure, grid[0])
    return figure


def checks(tables: Tables) -> Figure:
    """What else may differ between the conditions, averaged over the networks."""
    valid = tables.samples[tables.samples["valid"]]
    own = valid.assign(visited=100 * valid["visited_states"] / 2 ** valid["nodes"])
    titles = {
        "available": ("Length before any cut", "transitions"),
        "visited": ("State coverage", "% of states visited"),
    }
    each = own.groupby(RECORDING, as_index=False, sort=False)[list(titles)].mean()
    figure, (*first, last) = panels(3, 9, 2.8)
    for axes, (column, (title, label)) in zip(first, titles.items(), strict=True):
        _by_condition(axes, each, column, tables.conditions)
        axes.set(title=title, ylabel=label, ylim=(0, 1.08 * each[column].max()))
    rejected = assumptions.rejections(valid, "markov").groupby(valid["condition"])
    shares = 100 * rejected.mean().reindex(tables.conditions)
    failing = rejected.agg(assumptions.fails).reindex(tables.conditions, fill_value=False)
    last.sharex(first[0])
    last.bar(range(len(shares)), shares, 0.6, color=np.where(failing, COLORS[3], GREY).tolist())
    last.axhline(5, color="k", linestyle=":", linewidth=0.8)
    last.set(title="Markov property rejected", ylabel="% of samples", ylim=(0, 105))
    for tick, like in zip(last.get_xticklabels(), first[0].get_xticklabels(), strict=True):
        tick.set(rotation=like.get_rotation(), ha=like.get_horizontalalignment(), size=8)
    return figure
