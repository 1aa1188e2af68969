"""Figures of the whole grid: the map of criteria, and the quality of the samples."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from tomphi.iit.limits import TAGS
from tomphi.network.method import REASONS
from tomphi.report.style import COLORS, shorten
from tomphi.stats import calibration
from tomphi.stats.criteria import MET, NOT_MET
from tomphi.studies.phi.cases import CRITERIA, scalar
from tomphi.studies.phi.corpus.scale import Scale, plain
from tomphi.studies.phi.report.marks import marks_of

SHADES = ListedColormap(["#ffffff", "#ececec", "#c2dff0", "#67aed6", "#005a8f"])
REASON_COLORS = dict(
    zip(REASONS, ["#d9d9d9", *COLORS[1:2], COLORS[3], COLORS[0], *COLORS[4:6], "k"], strict=True)
)


def _map_panel(axes: Axes, cases: pd.DataFrame, rows: list[tuple], layers: list[int]) -> None:
    shades = np.full((len(rows), len(layers)), -1)
    for case in cases.to_dict("records"):
        y = rows.index((case["task"], case["analysis"], case["version"]))
        x = layers.index(case["layer"])
        tested = any(case[name] in (MET, NOT_MET) for name in CRITERIA)
        shades[y, x] = case["criteria_met"] if tested else -1
        text = f"{case['criteria_met']}" if tested else "–"
        text += "*" * (case.get("verdict") == calibration.REAL)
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
    panels = list(cases.groupby(["span", "attention", "control"], sort=False))
    across = min(len(panels), 4 if len(layers) <= 5 else 2 if len(layers) <= 20 else 1)
    down = -(-len(panels) // across)
    width = min(12, 3.2 + across * max(2.3, 0.33 * len(layers)))
    figure = Figure((width, down * (0.62 + 0.2 * len(rows)) + 0.3), layout="constrained")
    grid = figure.subplots(down, across, squeeze=False)
    for place, (axes, (key, own)) in enumerate(zip(grid.flat, panels, strict=False)):
        _map_panel(axes, own, rows, layers)
        axes.set_title(", ".join(key), size=8.5)
        names = [f"{shorten(task, 24)}, {scores}, IIT {version}" for task, scores, version in rows]
        axes.set_yticks(*((range(len(rows)), names) if place % across == 0 else ([], [])), size=8)
    for axes in grid.flat[len(panels) :]:
        axes.set_visible(False)
    figure.supxlabel("layer", size=9)
    return figure


def invalid(samples: pd.DataFrame) -> Figure:
    counts = samples.groupby(["model", "attention", "layer", "reason"], observed=True).size()
    table = counts.unstack(fill_value=0)
    shares = 100 * table.div(table.sum(axis=1), axis=0)
    panels = list(shares.groupby(level=[0, 1], observed=True))
    across = samples["attention"].nunique()
    figure = Figure((max(7, 5.2 * across), 0.5 + 2 * len(panels) / across), layout="constrained")
    grid = figure.subplots(len(panels) // across, across, squeeze=False, sharey=True)
    for axes, ((model, attention), own) in zip(grid.flat, panels, strict=True):
        layers, base = own.index.get_level_values("layer").astype(str), np.zeros(len(own))
        for reason, share in own.items():
            axes.bar(layers, share, bottom=base, color=REASON_COLORS[reason])
            base = base + share.to_numpy()
        axes.set(title=f"{shorten(model)}, {attention}", xlabel="layer", ylim=(0, 100))
    for axes in grid[:, 0]:
        axes.set_ylabel("% of samples")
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
    figure = Figure((11.5, 5.4), layout="constrained")
    (lengths, coverage, ties), by_length = figure.subplots(2, 3)
    groups = {plain(score): own for score, own in valid.groupby("score", observed=True)}
    for score, mark in marks_of(list(groups), scale or Scale()).items():
        own, style = groups[score], vars(mark)
        _shares(lengths, own["budget"], **style)
        _shares(coverage, own["visited_states"], **style)
    lengths.set(title="Chosen lengths", xlabel="budget, tokens")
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
        phi = valid[scalar(version)]
        shown = [("samples", phi, color, "-")]
        if f"excess{TAGS[version]}" in valid:
            shown.append(
                ("their uncoupled surrogates", phi - valid[f"excess{TAGS[version]}"], "#888", "--")
            )
        for label, values, ink, line in shown:
            means = values.groupby(valid["budget"].astype(int)).mean()
            axes.plot(means, color=ink, linestyle=line, marker="o", markersize=3, label=label)
        axes.set(title=f"Φ against length, IIT {version}", xlabel="budget, tokens", ylabel="mean Φ")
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
