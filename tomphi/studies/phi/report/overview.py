"""Figures of the whole grid: the map of criteria, and the quality of the samples."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from tomphi.iit.limits import TAGS
from tomphi.measures.catalog import PHI
from tomphi.network.limits import REASONS
from tomphi.reporting.style import COLORS, panels, print_width, shorten
from tomphi.stats.calibration import Verdict
from tomphi.stats.criteria import MET, NOT_MET, NOT_TESTABLE
from tomphi.studies.phi.analysis.cases import CRITERIA, setting_name
from tomphi.studies.phi.corpus.scoring.scale import Scale, plain
from tomphi.studies.phi.report.marks import marks_of
from tomphi.studies.phi.settings import UNATTENDED

SHADES = ListedColormap(["#ffffff", "#ececec", "#c2dff0", "#67aed6", "#005a8f"])
REASON_COLORS = dict(
    zip(REASONS, ["#d9d9d9", *COLORS[1:2], COLORS[3], COLORS[0], *COLORS[4:6], "k"], strict=True)
)


def map_cell(case: Mapping[str, Any]) -> tuple[int, str]:
    """The criteria met, or -1 if none was tested; and its text."""
    tested = sum(case[name] in (MET, NOT_MET) for name in CRITERIA)
    short = f"/{tested}" * any(case[name] == NOT_TESTABLE for name in CRITERIA)
    text = f"{case['criteria_met']}{short}" if tested else "–"
    star = "*" * (case.get("verdict") == Verdict.SIGNIFICANT)
    return case["criteria_met"] if tested else -1, text + star


def _map_panel(axes: Axes, cases: pd.DataFrame, rows: list[tuple], layers: list[int]) -> None:
    shades = np.full((len(rows), len(layers)), -1)
    for case in cases.to_dict("records"):
        y = rows.index((case["task"], case["analysis"], case["version"]))
        x = layers.index(case["layer"])
        shades[y, x], text = map_cell(case)
        color = "white" if shades[y, x] == 3 else "k"
        axes.text(x, y, text, ha="center", va="center", size=7.5, color=color, in_layout=False)
    edges = np.arange(len(layers) + 1) - 0.5, np.arange(len(rows) + 1) - 0.5
    axes.pcolormesh(*edges, shades, cmap=SHADES, vmin=-1.5, vmax=3.5, ec="white", linewidth=0.5)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xticks(range(len(layers)), map(str, layers), size=7.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def criteria_map(cases: pd.DataFrame) -> Figure:
    """One model's cases: a panel for each span, attention and control."""
    rows = sorted(set(zip(cases["task"], cases["analysis"], cases["version"], strict=True)))
    layers = sorted(set(cases["layer"]))
    settings = list(cases.groupby(["span", "attention", "control"], sort=False))
    each = max(2.3, 0.33 * len(layers))
    width = min(12, 3.2 + each * min(len(settings), 4))
    across = int(((print_width() or 12) - 2.4) / each)
    figure, grid = panels(len(settings), width, 0.75 + 0.22 * len(rows), 1, max(1, across))
    names = [f"{shorten(task, 24)}, {scores}, IIT {version}" for task, scores, version in rows]
    for axes, (key, own) in zip(grid, settings, strict=True):
        _map_panel(axes, own, rows, layers)
        axes.set_title(setting_name(*key), size=8, loc="right")
        first = axes.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        axes.set_yticks(*((range(len(rows)), names) if first else ([], [])), size=7.5)
    figure.supxlabel("layer", size="medium")
    return figure


def invalid(samples: pd.DataFrame) -> Figure:
    counts = samples.groupby(["model", "attention", "layer", "reason"], observed=True).size()
    table = counts.unstack(fill_value=0)
    shares = 100 * table.div(table.sum(axis=1), axis=0)
    groups = list(shares.groupby(level=[0, 1], observed=True))
    across = samples["attention"].nunique()
    figure, grid = panels(len(groups), max(7, 4.5 * across), 2.1, 3.3, across)
    for axes, ((model, attention), own) in zip(grid, groups, strict=True):
        layers, base = own.index.get_level_values("layer").astype(str), np.zeros(len(own))
        for reason, share in own.items():
            axes.bar(layers, share, bottom=base, color=REASON_COLORS[reason])
            base = base + share.to_numpy()
        title = shorten(model.rstrip("/").rpartition("/")[2], 30)
        title += "" if attention == UNATTENDED else f", {attention}"
        axes.set(title=title, xlabel="layer", ylabel="% of samples", ylim=(0, 100))
    handles = [Patch(color=REASON_COLORS[reason], label=reason or "valid") for reason in table]
    figure.legend(handles=handles, loc="outside upper right", ncols=4)
    return figure


def _shares(axes: Axes, values: pd.Series, **style: object) -> None:
    shares = 100 * values.value_counts(normalize=True).sort_index()
    axes.plot(shares.index.astype(int), shares.to_numpy(), markersize=3.5, linewidth=1, **style)  # type: ignore[arg-type]
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set_ylabel("% of samples")


def quality(samples: pd.DataFrame, versions: list[str], scale: Scale | None = None) -> Figure:
    valid = samples[samples["valid"]]
    figure, (lengths, coverage, ties, *by_length) = panels(3 + len(versions), 9, 2.5, across=3)
    groups = {plain(score): own for score, own in valid.groupby("score", observed=True)}
    for score, mark in marks_of(list(groups), scale or Scale()).items():
        own, style = groups[score], vars(mark)
        _shares(lengths, own["budget"], **style)
        _shares(coverage, own["visited_states"], **style)
    budget = "transitions" if "markov_rejected" in samples else "budget, tokens"
    lengths.set(title="Lengths", xlabel=budget)
    coverage.set(title="State coverage", xlabel="states visited")
    ties.set(title="Ties", xlabel="visited states with a tie")
    for axes, version, color in zip(
        by_length, versions, (COLORS[4], COLORS[7], COLORS[5]), strict=False
    ):
        _shares(
            ties,
            valid[f"tied_states{TAGS[version]}"],
            color=color,
            marker="o",
            label=f"IIT {version}",
        )
        phi = valid[PHI.column(version)]
        shown = [("samples", phi, color, "-")]
        if f"excess{TAGS[version]}" in valid:
            shown.append(
                ("their uncoupled surrogates", phi - valid[f"excess{TAGS[version]}"], "#888", "--")
            )
        for label, values, ink, line in shown:
            means = values.groupby(valid["budget"].astype(int)).mean()
            axes.plot(means, color=ink, linestyle=line, marker="o", markersize=3, label=label)
        axes.set(title=f"Φ against length, IIT {version}", xlabel=budget, ylabel="mean Φ")
    for axes in figure.axes:
        axes.set_visible(axes.has_data())
        if axes.has_data():
            axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
            if len(groups) <= 3 or axes not in (lengths, coverage):
                axes.legend()
    if len(groups) > 3:
        named = lengths.lines[:: -(-len(groups) // 20)]
        figure.legend(
            handles=named, loc="outside upper left", ncols=5 if len(named) > 6 else 6, fontsize=8
        )
    return figure
