"""Figures of the permutation test."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from tomphi.reporting.formats import p_is
from tomphi.reporting.style import COLORS, panels
from tomphi.stats import calibration
from tomphi.studies.phi.report.strips import captions, legend, strips, violins
from tomphi.studies.phi.report.view import View

NULL, OBSERVED = "#b5b5b5", COLORS[3]


def nulls(view: View, effects: np.ndarray) -> Figure:
    """Each case of a view against its own null distribution."""
    axes = strips(len(view.versions), view.layers, height=1.9)
    for strip, version in zip(axes, view.versions, strict=True):
        cases = view.of_version(version)
        own = effects[view.results.criteria.index.get_indexer(cases.index)]
        violins(strip, [(x, row[~np.isnan(row)], NULL) for x, row in enumerate(own[:, 1:])], 0.6)
        strip.plot(own[:, 0], "D", color=OBSERVED, markersize=5.5, markeredgecolor="white")
        strip.set_title(f"IIT {version}", y=1)
        strip.set_ylabel(view.contrast.name)
        texts = [
            "not tested" if np.isnan(p) else f"p = {p:.2g}\nfamily {familywise:.2g}"
            for p, familywise in zip(cases["p"], cases["p_familywise"], strict=True)
        ]
        captions(strip, texts, (cases["verdict"] == calibration.REAL).tolist())
    return legend(axes, {"shuffled scores": NULL, "real scores": OBSERVED})


def one_case(view: View, effects: np.ndarray) -> Figure:
    """The null distribution of a view of one case."""
    case, own = (
        view.cases.iloc[0],
        effects[view.results.criteria.index.get_loc(view.cases.index[0])],
    )
    figure, (axes,) = panels(1, 6, 2.6)
    axes.hist(own[1:][~np.isnan(own[1:])], bins(own), color=NULL, label="shuffled scores")
    axes.axvline(own[0], color=OBSERVED, linewidth=2, label="real scores")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    title = f"{p_is(case['p'])}; family-wise {p_is(case['p_familywise'])}"
    axes.set(xlabel=view.contrast.name, ylabel="shuffles", title=title)
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def bins(effects: np.ndarray) -> list[float]:
    """Edges that hold a case's real effect as well as its shuffled ones."""
    own = effects[~np.isnan(effects)]
    return list(np.histogram_bin_edges(own, int(np.clip(2 * np.sqrt(len(own)), 8, 30))))


def whole_grid(
    effects: np.ndarray,
    met: np.ndarray,
    observed_met: int,
    one_sided: ArrayLike = False,
    criteria: str = "all three criteria",
) -> Figure:
    figure, (left, right) = panels(2, 9, 2.3, least=2.8)
    counts = met.sum(axis=0)
    top = max(counts.max(), observed_met, 3)
    edges = np.arange(0, top + 2 + top // 30, 1 + top // 30) - 0.5
    left.hist(counts, edges.tolist(), color=NULL, rwidth=0.9)
    left.xaxis.set_major_locator(MaxNLocator(integer=True))
    largest = np.nan_to_num(calibration.sizes(effects, one_sided)).max(axis=0)
    right.hist(largest[1:], 20, color=NULL, label="shuffled scores")
    for axes, value in ((left, observed_met), (right, largest[0])):
        axes.axvline(value, color=OBSERVED, linewidth=2, label="real scores")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    left.set(xlabel=f"cases that meet {criteria}", ylabel="shuffles")
    right.set(xlabel="largest standardised effect of any case")
    figure.legend(*right.get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure
