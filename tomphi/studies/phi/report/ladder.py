"""The figure of the ladder: one setting's, with its baselines beside it."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tomphi.iit.limits import TAGS
from tomphi.reporting.style import COLORS, GREY, MARKERS, panels, shorten, size_to_fit
from tomphi.settings.models import NO_MODEL
from tomphi.studies.phi.analysis.ladder import FOUND, NOT_STORED
from tomphi.studies.phi.baselines import NONE
from tomphi.studies.phi.findings import ladder
from tomphi.studies.phi.stages.samples.probes import PROBED

LABELS = {"states": "binary\nstates", "components": "nodes"}
LABELS |= {
    f"{step}{tag}": f"{name}\n{version.rpartition('-')[2]}"
    for step, name in (("vector", "vector"), ("phi", "Φ"))
    for version, tag in TAGS.items()
}
STYLES = {NONE: 0, "random_weights": 1, "shuffled_words": 2, "no_model": 3, "wrong_story": 4}
MOST_OTHERS = 60


def _line(axes: Axes, steps: pd.DataFrame, prefix: str) -> None:
    style = STYLES[steps["baseline"].iloc[0]]
    x, auc = (
        np.arange(len(steps)) + (0, -0.12, 0.12, -0.06, 0.06)[style],
        steps[f"{prefix}auc"].to_numpy(),
    )
    found, color = (steps[f"{prefix}verdict"] == FOUND).to_numpy(), COLORS[style]
    order = 3 if style else 4
    probed = steps["step"].isin(PROBED).to_numpy()
    for part in (probed, ~probed):
        axes.plot(x[part], auc[part], color=color, linewidth=1 if style else 2, zorder=order)
    for own, face in ((found, color), (~found, "white")):
        axes.plot(x[own], auc[own], MARKERS[style], color=color, mfc=face, ms=6.5, zorder=order)


def figure(signal: pd.DataFrame, baselines: list[str], ensemble: bool = False) -> Figure:
    """`baselines` are the labels of those of the typical setting's model."""
    leading, *others = ladder.ladders(signal)
    first, names = leading.iloc[0], leading["step"].tolist()
    probed = sum(name in PROBED for name in names)
    alike = signal[(signal[ladder.KEYS[2:]] == first[ladder.KEYS[2:]]).all(axis=1)]
    alike = alike[(alike["layer"] == first["layer"]) | (alike["baseline"] == NO_MODEL)]
    shown = [*(alike[alike["model"] == label] for label in baselines), leading]
    made, both = panels(2, 8.5, 2.6, across=1, sharey=True)
    ticks = [LABELS.get(name, name) for name in names]
    if ensemble:
        ticks = [tick if tick == "Φ\n3.0" else tick.replace("Φ", "Σφ_d") for tick in ticks]
    size = size_to_fit(ticks, made.get_figwidth() - 0.7, 8)
    upright = size < 6
    ticks = [one.replace("\n", " ") for one in ticks] if upright else ticks
    for axes, prefix, title in zip(both, ("", "net_"), ("As it is", "Net of length"), strict=True):
        for steps in others[:: 1 + len(others) // MOST_OTHERS]:
            for part in np.split(np.arange(len(names)), [probed]):
                axes.plot(part, steps[f"{prefix}auc"].iloc[part], color="#d5d5d5", linewidth=0.7)
        for steps in shown:
            _line(axes, steps, prefix)
        axes.axhline(0.5, color="k", linestyle=":", linewidth=0.8)
        axes.axvspan(probed - 0.5, len(names) - 0.5, color="#f3f3f3", zorder=0)
        axes.set_xticks(
            range(len(names)), ticks, size=7 if upright else size, rotation=90 * upright
        )
        axes.set(xlim=(-0.5, len(names) - 0.5), title=title)
        where = axes.get_xaxis_transform()
        middles = (probed - 1) / 2, (probed - 1 + len(names)) / 2
        for x, text in zip(middles, ("one answer at a time", "by network"), strict=True):
            axes.text(x, 0.02, text, transform=where, ha="center", size=7.5, color="#555")
        for x in np.flatnonzero(leading["verdict"] == NOT_STORED).tolist():
            axes.text(x, 0.5, "not\nstored", transform=where, ha="center", size=8, color="#555")
    lowest = min(0.45, *(own[["auc", "net_auc"]].min().fillna(0.5).min() for own in shown))
    for axes in both:
        axes.set(ylim=(lowest - 0.07, 1.02), ylabel="AUC for the score")
    kinds = dict.fromkeys([NONE, *(steps["baseline"].iloc[0] for steps in shown)])
    labels = [shorten(first["model"]) if one == NONE else one.replace("_", " ") for one in kinds]
    handles = [Line2D([], [], color=COLORS[STYLES[k]], marker=MARKERS[STYLES[k]]) for k in kinds]
    handles += [Line2D([], [], color=GREY, marker="o", mfc=face, ls="") for face in (GREY, "white")]
    labels += ["found", "not found"]
    if others:
        handles.append(Line2D([], [], color="#d5d5d5"))
        labels.append("other settings and tasks")
    made.legend(handles, labels, loc="outside upper right", ncols=4)
    return made
