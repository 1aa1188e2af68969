"""The specification curve: one case's effect under each combination of choices, in rising order."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tomphi.reporting.style import COLORS, GREY, shorten
from tomphi.stats.contrast import Contrast
from tomphi.stats.limits import ALPHA


def figure(
    table: pd.DataFrame, choices: dict[str, list[Any]], title: str, contrast: Contrast
) -> Figure:
    shown = table.dropna(subset="share").sort_values("share", kind="stable")
    options = [(name, value) for name, values in choices.items() for value in values]
    x, height = np.arange(len(shown)), 0.19 * len(options) + 0.2
    made = Figure((11, 3.6 + height), layout="constrained")
    top, bottom = made.subplots(2, sharex=True, height_ratios=[2.8, height])
    kinds = np.select([shown["p_familywise"] <= ALPHA, shown["p"] <= ALPHA], [2, 1], 0)
    legend = {"p > 0.05": GREY, "p ≤ 0.05": COLORS[0], "also when corrected": COLORS[3]}
    colors = np.array(list(legend.values()))[kinds]
    low, high = (100 * shown[name] / shown["mean_phi"] for name in ("effect_low", "effect_high"))
    top.vlines(x, low, high, colors=colors.tolist(), linewidth=0.8, alpha=0.5)
    share = 100 * shown["share"].to_numpy()
    for kind, (label, color) in enumerate(legend.items()):
        top.plot(x[kinds == kind], share[kinds == kind], "o", color=color, ms=3.5, label=label)
    own = shown["as_run"].to_numpy()
    top.plot(x[own], share[own], "D", color="k", mfc="none", ms=9, label="as it was run")
    reach = 2 * np.abs(share).max(initial=0.5)  # an interval from two stimuli would dwarf the rest
    top.axhline(0, color="k", linestyle=":", linewidth=0.8)
    top.set_ylim(*np.clip(top.get_ylim(), -reach, reach))
    top.set(
        title=shorten(title, 140),
        ylabel=f"{contrast.name},\n% of mean Φ" + " (95% interval)" * (not contrast.omnibus),
    )
    made.legend(*top.get_legend_handles_labels(), loc="outside upper right", ncols=4)
    for y, (name, value) in enumerate(options):
        has = (shown[name] == value).to_numpy()
        bottom.scatter(x[has], np.full(has.sum(), y), 30, colors[has].tolist(), marker="|")
        if list(choices).index(name) % 2:
            bottom.axhspan(y - 0.5, y + 0.5, color="#f3f3f3", linewidth=0, zorder=0)
    for axes in (top, bottom):
        axes.vlines(
            x[own], 0, 1, "k", transform=axes.get_xaxis_transform(), linewidth=0.4, zorder=1
        )
    bottom.set_yticks(range(len(options)), [f"{name} = {value}" for name, value in options], size=8)
    bottom.set(ylim=(len(options) - 0.5, -0.5), xticks=[])
    bottom.set_xlabel(
        f"the {len(shown)} of {len(table)} combinations that give a result, by effect"
    )
    return made
