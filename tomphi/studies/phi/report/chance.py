"""Figures of the permutation test."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tomphi.reporting import nulls
from tomphi.reporting.nulls import REAL_COLOR, SHUFFLED_COLOR
from tomphi.reporting.style import panels
from tomphi.stats.formats import p_is
from tomphi.studies.phi.report.strips import legend, of_version, shuffle_captions, strips, violins
from tomphi.studies.phi.report.view import View


def by_layer(view: View, effects: np.ndarray) -> Figure:
    """Each case of a view against its own null. `effects` is the run's `null_effect`."""
    axes = strips(len(view.versions), view.layers, height=1.9)
    for strip, version in zip(axes, view.versions, strict=True):
        cases = view.of_version(version)
        rows = effects[view.tables.criteria.index.get_indexer(cases.index)]
        shuffled = [(x, row[~np.isnan(row)], SHUFFLED_COLOR) for x, row in enumerate(rows[:, 1:])]
        violins(strip, shuffled, 0.6)
        strip.plot(rows[:, 0], "D", color=REAL_COLOR, markersize=5.5, markeredgecolor="white")
        of_version(strip, version)
        strip.set_ylabel(view.effect_name(version))
        shuffle_captions(strip, cases)
    return legend(axes, {"shuffled scores": SHUFFLED_COLOR, "real scores": REAL_COLOR})


def one_case(view: View, effects: np.ndarray) -> Figure:
    """The null distribution of a view of one case."""
    case = view.cases.iloc[0]
    row = effects[view.tables.criteria.index.get_loc(case.name)]
    title = f"{p_is(case['p'])}; family-wise {p_is(case['p_familywise'])}"
    return nulls.figure(row, view.effect_name(case["version"]), "scores", title)


def whole_grid(
    sizes: np.ndarray,
    met: np.ndarray,
    observed_met: int,
    criteria: str = "all three criteria",
) -> Figure:
    """The count of cases that meet the `criteria`, and the largest effect, against the shuffles.

    `sizes` is (cases, 1 + permutations), standardised, and `met` (cases, permutations).
    """
    figure, (left, right) = panels(2, 9, 2.3, least=2.8)
    counts = np.r_[observed_met, met.sum(axis=0)]
    top = max(counts.max(), 3)
    edges = np.arange(0, top + 2 + top // 30, 1 + top // 30) - 0.5
    nulls.draw(left, counts, f"cases that meet {criteria}", "scores", edges.tolist())
    left.xaxis.set_major_locator(MaxNLocator(integer=True))
    largest = np.nan_to_num(sizes).max(axis=0)
    nulls.draw(right, largest, "largest standardised effect of any case", "scores")
    figure.legend(*right.get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure
