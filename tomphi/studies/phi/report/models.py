"""Models and their baselines side by side."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tomphi.reporting.style import COLORS, MARKERS, panels, shorten
from tomphi.studies.phi.report.ladder import STYLES
from tomphi.studies.phi.tables import Tables

MEASURES = {"mean_phi": "mean Φ", "effect": "effect of the score"}


def side_by_side(tables: Tables, cases: pd.DataFrame) -> Figure:
    """A row a model, from the smallest: its cases, and their median."""
    models = tables.provenance["models"]
    labels = sorted(models, key=lambda label: models[label]["parameters"])
    shown = [(m, v) for m in MEASURES if m in cases for v in sorted(set(cases["version"]))]
    figure, grid = panels(len(shown), 9, 0.9 + 0.32 * len(labels), 3, sharey=True)
    for axes, (measure, version) in zip(grid, shown, strict=True):
        for y, label in enumerate(labels):
            own = cases[(cases["model"] == label) & (cases["version"] == version)]
            values, style = own[measure].dropna(), STYLES[own["baseline"].iloc[0]]
            jitter = np.linspace(-0.2, 0.2, len(values) + 2)[1:-1]
            axes.plot(values, y + jitter, MARKERS[style], color=COLORS[style], ms=4, alpha=0.6)
            axes.plot([values.median()] * 2, [y - 0.35, y + 0.35], color="k", linewidth=1.2)
        axes.axvline(0, color="k", linestyle=":", linewidth=0.8)
        axes.set_title(f"{MEASURES[measure]}, IIT {version}")
    names = [shorten(one.rpartition("/")[2], 44) for one in labels]
    grid[0].set_yticks(range(len(labels)), [textwrap.fill(name, 22) for name in names])
    grid[0].set_ylim(len(labels) - 0.5, -0.5)
    return figure
