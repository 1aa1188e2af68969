"""The figures of a series study."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from tomphi.measures.catalog import by_version
from tomphi.reporting import verdicts
from tomphi.reporting.style import COLORS, GREY, panels, shorten
from tomphi.stats.calibration import Verdict
from tomphi.stats.limits import ALPHA
from tomphi.studies.series.analysis import CASE, RECORDING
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


def conditions(tables: Tables, network: str) -> Figure:
    """One network's recordings by condition: a panel for each measure and version of IIT."""
    samples, table, study = tables.samples, tables.calibrated, tables.study
    recordings = samples[(samples["network"] == network) & samples["valid"]]
    shown = [pair for measure in study.stored for pair in by_version([measure], study.versions)]
    across = max(2, len(study.versions))
    figure, grid = panels(len(shown), min(9, 4.5 * len(shown)), 2.8, 2.8, across)
    for axes, (measure, version) in zip(grid, shown, strict=True):
        _by_condition(axes, recordings, measure.column(version), tables.conditions)
        axes.set(title=f"IIT {version}" if version else "", ylabel=measure.axis_label)
        if recordings[measure.column(version)].min() < 0:
            axes.axhline(0, color="k", linestyle=":", linewidth=0.8)
        if table is not None and measure in study.tested:
            case = table[(table[CASE] == [network, version, measure.name]).all(axis=1)].iloc[0]
            weight = "bold" if case["verdict"] == Verdict.SIGNIFICANT else "normal"
            text = verdicts.caption(case["p"], case["p_familywise"])
            axes.set_title(text, loc="right", size=7.5, weight=weight)
    return figure


def checks(tables: Tables) -> Figure:
    """What else may differ between the conditions, averaged over the networks."""
    valid = tables.samples[tables.samples["valid"]]
    own = valid.assign(
        visited=100 * valid["visited_states"] / 2 ** valid["nodes"],
        rejected=100 * (valid["markov_p"] <= ALPHA).where(valid["markov_p"].notna()).astype(float),
    )
    titles = {
        "available": ("Length before any cut", "transitions"),
        "visited": ("State coverage", "% of states visited"),
    }
    each = own.groupby(RECORDING, as_index=False, sort=False)[list(titles)].mean()
    figure, (*first, last) = panels(3, 9, 2.8)
    for axes, (column, (title, label)) in zip(first, titles.items(), strict=True):
        _by_condition(axes, each, column, tables.conditions)
        axes.set(title=title, ylabel=label, ylim=(0, 1.08 * each[column].max()))
    shares = own.groupby("condition")["rejected"].mean().reindex(tables.conditions)
    last.sharex(first[0])
    last.bar(range(len(shares)), shares, 0.6, color=GREY)
    last.axhline(5, color="k", linestyle=":", linewidth=0.8)
    last.set(title="Markov property rejected", ylabel="% of samples", ylim=(0, 105))
    for tick, like in zip(last.get_xticklabels(), first[0].get_xticklabels(), strict=True):
        tick.set(rotation=like.get_rotation(), ha=like.get_horizontalalignment(), size=8)
    return figure
