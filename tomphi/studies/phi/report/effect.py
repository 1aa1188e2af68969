"""The figure that opens a report: one case's measure by score, beside the same with no model."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tomphi.reporting import verdicts
from tomphi.reporting.style import COLORS, OPENING, panels, shorten
from tomphi.studies.phi.analysis.cases import CASE, case_name
from tomphi.studies.phi.report.view import View, views
from tomphi.studies.phi.tables import Tables

MOST_TICKS = 11


def _by_stimulus(view: View) -> pd.DataFrame:
    """A row a stimulus and a column a score, for a view of one case."""
    case = view.cases.iloc[0]
    column = view.tables.study.main_measure(case["version"]).column(case["version"])
    samples = view.samples[view.samples["layer"] == case["layer"]]
    means = samples.groupby(["stimulus", "score"], observed=True)[column].mean()
    return means.unstack().reindex(columns=view.scores)


def _mean(by_stimulus: pd.DataFrame) -> np.ndarray:
    """Each stimulus is taken from its own level, so that one which lacks a score tilts nothing."""
    levels = by_stimulus.mean(axis=1)
    return np.asarray(by_stimulus.sub(levels, axis=0).mean() + levels.mean())


def caption(case: pd.Series) -> str:
    which = "typical case" if pd.notna(case.get("p_familywise")) else "case"
    return f"One {which}, number {case['row']}: {case_name(case)}."


def figure(tables: Tables, cases: pd.DataFrame, case: pd.Series) -> Figure:
    (view,) = views(tables, cases.loc[[case["row"]]])
    made, (axes,) = panels(1, *OPENING)
    x, stimuli = np.arange(len(view.scores)), _by_stimulus(view)
    thin = axes.plot(x, stimuli.to_numpy(float).T, ".-", color="#a9cbe0", linewidth=0.9, ms=4)
    thin[0].set_label("each stimulus")
    axes.plot(x, _mean(stimuli), "o-", color=COLORS[0], linewidth=2.4, label="their mean", zorder=4)

    alike = cases[(cases[CASE[2:]] == case[CASE[2:]]).all(axis=1) & (cases["samples"] > 0)]
    for baseline in views(
        tables, alike[alike["model"] == tables.study.without_model(case["model"])]
    ):
        means = _mean(_by_stimulus(baseline))
        axes.plot(x, means, "D--", color=COLORS[3], ms=4, linewidth=1.2, label="with no model")

    every = -(-len(x) // MOST_TICKS)
    names = [shorten(score, 18) for score in view.scores[::every]]
    if sum(map(len, names)) > 40:
        axes.set_xticks(x[::every], names, rotation=35, ha="right")
    else:
        axes.set_xticks(x[::every], [textwrap.fill(name, 12) for name in names])
    measure = tables.study.main_measure(case["version"])
    axes.set(
        xlim=(-0.3, len(x) - 0.7),
        xlabel="score" if view.scale.ordered else "condition",
        ylabel=f"{measure.label}, IIT {case['version']}",
    )
    axes.set_title(verdicts.title(case))
    made.legend(loc="outside lower center", ncols=3)
    return made
