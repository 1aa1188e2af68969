"""The paper's kinds of figure (its Figures 3 and 4), for one view."""

import textwrap
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from tomphi.measures.catalog import PHI, Measure, by_version
from tomphi.reporting.style import COLORS, GREY, print_width, shorten
from tomphi.stats.criteria import GOOD_SHARE
from tomphi.stats.formats import p_is, p_value
from tomphi.stats.limits import ALPHA
from tomphi.studies.phi.analysis.cases import vector
from tomphi.studies.phi.findings.tests import denominators
from tomphi.studies.phi.report.strips import (
    LABEL_POINTS,
    box,
    captions,
    legend,
    of_version,
    score_legend,
    shuffle_captions,
    strips,
    violins,
)
from tomphi.studies.phi.report.view import View

VECTORS = {"3.0": "CI", "4.0": "Φ-structure", "4.0-2026": "Φ-structure 2026"}
SHADES = {  # of Φ and of its vector
    "3.0": (COLORS[0], COLORS[5]),
    "4.0": (COLORS[3], COLORS[1]),
    "4.0-2026": ("#7B3294", COLORS[4]),
}
MAX_POINTS = 600  # in one scatter panel


def pair_caption(view: View, p: list[float]) -> str:
    """From the p of each pair of a view's scores; or off the paper's scale, from the largest."""
    if np.isnan(p).any():
        return "not tested"
    if len(view.scores) == 2:
        return p_is(p[0])
    if view.contrast.gaps:  # pairs.csv has each pair
        return f"largest {p_is(max(p))}"
    pairs = zip(combinations(view.scores, 2), p, strict=True)
    return "\n".join(f"{low}–{high}: {p_value(value)}" for (low, high), value in pairs)


def _p_values(axes: Axes, view: View, version: str, test: str) -> None:
    cases = view.of_version(version)
    columns = [test]
    if not view.contrast.gaps:
        columns = [f"{test}_{low}v{high}" for low, high in combinations(view.scores, 2)]
    texts = [pair_caption(view, p) for p in cases[columns].to_numpy(float).tolist()]
    captions(axes, texts, (cases[test] < ALPHA).tolist())


def _by_score(strip: Axes, view: View, measure: Measure, version: str) -> None:
    width = 0.84 / len(view.scores)
    groups = [
        (x - 0.42 + width * (place + 0.5), values, view.marks[view.scores[place]].color)
        for x, place, values in view.groups(measure.column(version))
    ]
    violins(strip, groups, 0.92 * width)
    of_version(strip, version)
    strip.set_ylabel(measure.axis_label)


def distributions(view: View) -> Figure:
    """Φ by score and layer, with criterion 2's p."""
    axes = strips(len(view.versions), view.layers)
    for strip, version in zip(axes, view.versions, strict=True):
        _by_score(strip, view, PHI, version)
        _p_values(strip, view, version, "p_rank_sum")
    return score_legend(axes, view.scores, view.scale)


def other_measure(view: View, measure: Measure) -> Figure:
    """The same for another measure, with its permutation test if it had one."""
    shown = by_version([measure], view.versions)
    axes = strips(len(shown), view.layers)
    for strip, (_, version) in zip(axes, shown, strict=True):
        _by_score(strip, view, measure, version)
        if view.samples[measure.column(version)].min() < 0:
            strip.axhline(0, color=GREY, linewidth=0.8, zorder=0.5)
        if len(tests := view.tests_of(measure, version)):
            shuffle_captions(strip, tests)
    return score_legend(axes, view.scores, view.scale)


def stimulus_order(view: View) -> list[str]:
    return sorted(set(view.samples["stimulus"]))


def by_stimulus(view: View) -> Figure:
    names = stimulus_order(view)
    labelled = len(view.layers) * len(names) <= min(40, 6 * (print_width() or 9))
    axes = strips(len(view.versions), view.layers, foot=0.82 * labelled)
    offsets = 0.86 * ((np.arange(len(names)) + 0.5) / len(names) - 0.5)
    grid = pd.MultiIndex.from_product([view.scores, view.layers, names])
    keys = [
        view.samples["score"].astype(object),
        view.samples["layer"],
        view.samples["stimulus"].astype(str),
    ]
    x = np.arange(len(view.layers))[:, None] + offsets
    apart = np.full((len(view.layers), 1), np.nan)  # breaks the line between layers
    for strip, version in zip(axes, view.versions, strict=True):
        summary = view.samples[PHI.column(version)].groupby(keys).agg(["mean", "min", "max"])
        table = summary.reindex(grid).to_numpy().reshape(len(view.scores), *x.shape, 3)
        for score, own in zip(view.scores, table, strict=True):
            xs, mean, low, high = (
                np.c_[part, apart].ravel() for part in (x, *own.transpose(2, 0, 1))
            )
            color = view.marks[score].color
            strip.fill_between(xs, low, high, color=color, alpha=0.2, linewidth=1)
            strip.plot(
                xs, mean, color=color, linewidth=1, marker=view.marks[score].marker, markersize=2.2
            )
        of_version(strip, version)
        strip.set_ylabel("mean Φ")
        if view.scale.ordered:
            _p_values(strip, view, version, "p_signed_rank")
    if labelled:
        last, where = axes[-1], axes[-1].get_xaxis_transform()
        last.tick_params(axis="x", pad=62)
        for place, name in zip(x.ravel(), names * len(view.layers), strict=True):
            label = last.text(place, -0.02, shorten(name, 14), transform=where, rotation=90)
            label.set(
                size=6.5 if print_width() else LABEL_POINTS, ha="center", va="top", color="#555"
            )
    return score_legend(axes, view.scores, view.scale)


def good_and_bad(view: View) -> Figure:
    axes = strips(len(view.versions), view.layers, height=1.25)
    for strip, version in zip(axes, view.versions, strict=True):
        cases = view.of_version(version)
        counts = list(
            zip(cases["good_stimuli"], cases["stimuli"], denominators(cases), strict=True)
        )
        shares = [(x, 100 * g / all_, 100 * v / all_) for x, (g, v, all_) in enumerate(counts) if v]
        good = [box(x - 0.3, x + 0.3, 0, share) for x, share, _ in shares]
        bad = [box(x - 0.3, x + 0.3, share, valid) for x, share, valid in shares]
        strip.add_collection(PolyCollection(good, facecolors=COLORS[0]))
        strip.add_collection(PolyCollection(bad, facecolors="#cfcfcf"))
        strip.axhline(100 * GOOD_SHARE, color=COLORS[3], linestyle="--", linewidth=1.2)
        strip.set(ylim=(0, 106), yticks=[0, 40, 80], ylabel="% of stimuli")
        of_version(strip, version)
        texts = [f"{good} of {total}" if valid else "none valid" for good, valid, total in counts]
        captions(strip, texts, (cases["criterion1"] == "met").tolist())
    return legend(axes, {"good: Φ rises with the score": COLORS[0], "bad": "#cfcfcf"})


def aucs(view: View) -> Figure:
    axes = strips(2, view.layers, height=1.7)
    metrics = []
    for version in view.versions:
        dark, light = SHADES[version]
        metrics += [(f"Φ {version}", version, "phi", dark)]
        metrics += [(VECTORS[version], version, "vector", light)]
    metrics += [
        ("span representation", view.versions[0], "span_representation", COLORS[2]),
        ("token count", view.versions[0], "tokens", "#555555"),
        ("response length", view.versions[0], "response_length", "#bbbbbb"),
    ]
    titles = {"auc": "The paper's folds", "grouped_auc": "Folds grouped by stimulus"}
    for strip, (prefix, title) in zip(axes, titles.items(), strict=True):
        shown = metrics[:-2] if prefix == "auc" else metrics
        width = 0.88 / len(shown)
        bars, colors, errors = [], [], []
        for place, (_, version, name, color) in enumerate(shown):
            pairs = view.of_version(version)[[f"{prefix}_{name}", f"{prefix}_{name}_sd"]]
            for x, (mean, deviation) in enumerate(pairs.to_numpy()):
                if not np.isnan(mean):
                    left = x - 0.44 + place * width
                    bars.append(box(left, left + width, 0, mean))
                    colors.append(color)
                    errors.append([(left + width / 2, mean + s * deviation) for s in (-1, 1)])
        strip.add_collection(PolyCollection(bars, facecolors=colors))
        strip.add_collection(LineCollection(errors, colors="k", linewidths=0.6))
        strip.axhline(0.5, color="k", linestyle=":", linewidth=0.8)
        strip.set(ylim=(0, 1.02), yticks=[0, 0.5, 1], ylabel="AUC")
        strip.set_title(title, y=1)
        for x in np.flatnonzero(view.of_version(view.versions[0])[f"{prefix}_phi"].isna()).tolist():
            strip.text(x, 0.1, "too few\nsamples", ha="center", size=LABEL_POINTS, color=GREY)
    return legend(axes, {label: color for label, _, _, color in metrics})


def _plane(values: np.ndarray) -> np.ndarray:
    """Points in the unit square: a vector's two principal components, or a scalar up the page."""
    if values.ndim == 1:
        points = np.c_[np.random.RandomState(0).uniform(size=len(values)), values]
    else:
        scaled = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)
        points = scaled @ np.linalg.eigh(scaled.T @ scaled)[1][:, :-3:-1]
    extent = np.ptp(points, axis=0)
    return np.where(extent > 1e-12, (points - points.min(axis=0)) / np.maximum(extent, 1e-12), 0.5)


def scatter(view: View) -> Figure:
    columns: dict[str, str] = {}
    for version in view.versions:
        columns |= {
            f"Φ {version}": PHI.column(version),
            VECTORS[version]: vector(version),
        }
    columns["span repr."] = "span_representation"
    axes = strips(1, view.layers, height=len(columns) * (0.85 if len(view.layers) > 6 else 1.2))
    points, scores = [], []
    for x, layer in enumerate(view.layers):
        own = view.samples[view.samples["layer"] == layer]
        if own.empty:
            continue
        shown = np.random.RandomState(0).permutation(len(own))[:MAX_POINTS]
        for y, name in enumerate(reversed(columns.values())):
            rows = own.index.to_numpy()
            values = own[name].to_numpy() if name in own else view.tables.array(name, rows)
            points.append(0.84 * (_plane(values)[shown] - 0.5) + np.array([x, y]))
            scores.append(np.asarray(own["score"])[shown])
    for score in view.scores:
        xs, ys = np.concatenate(points)[np.concatenate(scores) == score].T
        (dots,) = axes[0].plot(
            xs, ys, view.marks[score].marker, color=view.marks[score].color, alpha=0.65
        )
        dots.set(markersize=2.6, markeredgewidth=0, rasterized=True)
    axes[0].hlines(np.arange(1, len(columns)) - 0.5, -0.5, len(view.layers), "#ccc", linewidth=0.6)
    labels = [textwrap.fill(name, 12) for name in reversed(columns)]
    axes[0].set_yticks(range(len(columns)), labels, size=8)
    axes[0].tick_params(length=0)
    axes[0].set_ylim(-0.5, len(columns) - 0.5)
    return score_legend(axes, view.scores, view.scale)
