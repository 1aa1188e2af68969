"""A profile: one measure and its effect, by layer, by the models' size or by checkpoint."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import stdtrit

from tomphi.measures.catalog import PHI, Measure
from tomphi.reporting.style import COLORS, GREY, MARKERS, panels, shorten
from tomphi.settings.models import NO_MODEL
from tomphi.stats.calibration import Verdict
from tomphi.stats.formats import number
from tomphi.studies.phi.analysis.cases import setting_name
from tomphi.studies.phi.report.ladder import STYLES
from tomphi.studies.phi.report.view import KEYS, View, views
from tomphi.studies.phi.tables import Tables

LAYER, SIZE, CHECKPOINT = "layer", "size", "checkpoint"
DASHES = ["-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1))]  # in the order of `STYLES`
EFFECT = ["effect", "effect_low", "effect_high"]
MOST_NAMED = 12  # lines in a legend
MOST_TICKS = 11


def _by_layer(view: View, measure: Measure, version: str) -> pd.DataFrame:
    """The mean over stimuli and the effect, each with its 95% interval over them."""
    column = measure.column(version)
    cells = view.samples.groupby(["layer", "stimulus", "score"], observed=True)[column].mean()
    table = cells.unstack().reindex(columns=view.scores)
    stimuli = pd.Series(view.contrast.level(table.to_numpy(float)), table.index).groupby("layer")
    margin = stdtrit(stimuli.count() - 1, 0.975) * stimuli.sem()
    mean = stimuli.mean()
    points = pd.DataFrame({"mean": mean, "mean_low": mean - margin, "mean_high": mean + margin})
    tests = view.tests_of(measure, version)
    if view.tables.measures is None and measure is PHI:  # older results tested Φ alone
        tests = view.of_version(version)
    tests = tests.reindex(columns=["layer", "verdict", *EFFECT]).set_index("layer")
    return points.reindex(view.layers).join(tests).rename_axis("layer").reset_index()


def _line(axes: Axes, points: pd.DataFrame, name: str, color: str, style: int, flat: bool) -> None:
    """A `flat` one has no layers. Its single value is marked at the left, and runs across."""
    x, y, low, high = (
        points[column].to_numpy(float) for column in ("x", name, f"{name}_low", f"{name}_high")
    )
    if flat:
        axes.axhline(y[0], color=color, linestyle=DASHES[style], linewidth=1)
    else:
        axes.plot(x, y, color=color, linestyle=DASHES[style], linewidth=1 if style else 1.6)
    axes.vlines(x, low, high, color=color, linewidth=0.9, alpha=0.55)
    filled = (points["verdict"] == Verdict.SIGNIFICANT).to_numpy() | (name == "mean")
    for chosen, face in ((filled, color), (~filled, "white")):
        axes.plot(x[chosen], y[chosen], MARKERS[style], color=color, mfc=face, ms=4, zorder=3)


@dataclass(frozen=True)
class Profile:
    """Of every model and baseline, at the span, attention, control and task of one `case`."""

    tables: Tables
    cases: pd.DataFrame
    case: pd.Series

    @cached_property
    def _models(self) -> pd.DataFrame:
        """By label: its provenance, and the `parent` that it is or is a baseline of."""
        study = self.tables.study
        parents = {
            model.label: parent.label
            for parent in study.studied
            for model in (parent, *study.baselines_of(parent))
        }
        models = pd.DataFrame(self.tables.provenance["models"]).T.infer_objects()
        return models.assign(parent=pd.Series(parents))

    @property
    def axes(self) -> list[str]:
        """Those along which the study has two points or more."""
        models = self._models[self._models["parent"] == self._models.index]
        own = self.cases[self.cases["model"] == self.case["model"]]
        axes = [LAYER] if own["layer"].nunique() > 1 else []
        if self.tables.study.node_sets:
            return axes
        if models["parameters"].nunique() > 1:
            return [*axes, SIZE]
        return [*axes, CHECKPOINT] if models["revision"].nunique() > 1 else axes

    @property
    def main(self) -> tuple[Measure, str]:
        """The measure and the version that the case tests."""
        return self.tables.study.main_measure(self.case["version"]), self.case["version"]

    def caption(self, along: str) -> str:
        case = self.case
        setting = setting_name(case["span"], case["attention"], case["control"])
        depth = f", at the depth of layer {case['layer']} of {case['model']}"
        where = "" if along == LAYER else depth
        return (
            f"The profile by {along}{where}, for {setting}, {case['task']} ({case['analysis']}). "
            "Bars are 95% intervals over stimuli. A filled effect beats shuffled scores, corrected "
            "for the number of cases. One near 0 can, if stimuli differ in opposite directions."
        )

    def points(self, measure: Measure, version: str, along: str) -> pd.DataFrame:
        """A row for each that is drawn, with its `x` and the `line` that it is on."""
        same = [*KEYS[1:], "analysis"]
        alike = self.cases[(self.cases[same] == self.case[same]).all(axis=1)]
        points = pd.concat(
            _by_layer(view, measure, version).assign(**view.cases.iloc[0][["model", "baseline"]])
            for view in views(self.tables, alike)
        ).reset_index(drop=True)
        points = points.join(self._models[["parent", "depth", "parameters"]], "model")
        depth = points["layer"] / points["depth"].clip(lower=1)
        if along == LAYER:
            x = points["layer"] if points["depth"].nunique() == 1 else depth
            return points.assign(x=x, line=points["model"])
        wanted = self.case["layer"] / self._models.at[self.case["model"], "depth"]
        points = points.loc[(depth - wanted).abs().groupby(points["model"], sort=False).idxmin()]
        x = points["parameters"] if along == SIZE else pd.factorize(points["parent"])[0]
        names = map(str.removeprefix, points["model"], points["parent"])
        lines = [name.strip(" ()") or "the models" for name in names]
        return points.assign(x=x, line=lines).sort_values("x", kind="stable")

    def figure(self, measure: Measure, version: str, along: str) -> Figure:
        points = self.points(measure, version, along)
        names = ["mean", "effect"] if points["effect"].notna().any() else ["mean"]
        figure, grid = panels(len(names), 9, 3, least=3.2, sharex=True)
        parents, handles = list(points["parent"].unique()), []
        by_parent = along == LAYER and len(parents) > 1
        lines = points.groupby("line", sort=False)
        is_flat = (points["baseline"] == NO_MODEL) & (along == LAYER)
        places = points.loc[~is_flat, "x"].drop_duplicates().sort_values().to_numpy(float)
        step = np.diff(places).min() if len(places) > 1 else 1
        span = max(np.ptp(places), step)
        for place, (label, line) in enumerate(lines):
            baseline = line["baseline"].iloc[0]
            style = STYLES[baseline]
            color = COLORS[parents.index(line["parent"].iloc[0]) % 8 if by_parent else style]
            apart = min(0.012, 0.6 * step / span / len(lines)) * place  # so that bars can be told
            x = line["x"] + apart * span
            if along == SIZE:
                x = line["x"] * (places[-1] / places[0]) ** (0.012 * place)
            if flat := is_flat[line.index].any():
                x = x + places[0] - 0.15 * span
            for axes, name in zip(grid, names, strict=True):
                _line(axes, line.assign(x=x), name, color, style, flat)
            shown = shorten(label.rpartition("/")[2], 44)
            look = {"color": color, "linestyle": DASHES[style], "marker": MARKERS[style], "ms": 4}
            handles.append(Line2D([], [], label=shown, **look))  # type: ignore[arg-type]
        label = f"{measure.label}, IIT {version}" if version else measure.label
        grid[0].set_title(f"Mean of {label}")
        for axes in grid[1:]:
            axes.set_title("Effect of the score")
            axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)
        for axes in grid:
            _name_x(axes, points[~is_flat], along)
        figure.legend(handles=handles[:MOST_NAMED], loc="outside upper left", ncols=len(names))
        return figure


def _name_x(axes: Axes, points: pd.DataFrame, along: str) -> None:
    if along == SIZE:
        sizes = points["parameters"].unique()
        axes.set(xscale="log", xlabel="parameters, millions")
        axes.set_xticks(sizes, [number(size / 1e6) for size in sizes])
        axes.minorticks_off()
    elif along == CHECKPOINT:
        names = [shorten(name.rpartition("/")[2], 24) for name in points["parent"].unique()]
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
        axes.set_xlabel("checkpoint")
    elif points["depth"].nunique() == 1:
        layers = sorted(set(points["layer"]))
        axes.set_xticks(layers[:: ceil(len(layers) / MOST_TICKS)])
        axes.set_xlabel("layer")
    else:
        axes.set_xticks([0, 0.25, 0.5, 0.75, 1])
        axes.set_xlabel("layer, as a share of the model's depth")
