"""Every model and span in one figure, each at its last layer, as in the paper's Figure 3."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

from tomphi.measures.catalog import PHI
from tomphi.reporting.style import shorten, size_to_fit
from tomphi.stats import criteria
from tomphi.studies.phi.report.paper import pair_caption
from tomphi.studies.phi.report.strips import captions, inches, score_legend, strips, violins
from tomphi.studies.phi.report.view import View


def distributions(views: list[View]) -> Figure:
    """`views` share their attention, control and task."""
    scores, versions = views[0].scores, views[0].versions
    names = [
        f"{textwrap.fill(shorten(case['model'].rstrip('/').rpartition('/')[2], 32), 18)}\n"
        f"{case['span']}, {case['layer']}"
        for case in (view.cases.sort_values("layer").iloc[-1] for view in views)
    ]
    axes = strips(len(versions), names, foot=0.25)
    axes[-1].set_xlabel("")
    width = 0.84 / len(scores)
    for strip, version in zip(axes, versions, strict=True):
        shapes, texts = [], []
        for x, view in enumerate(views):
            last = view.samples[view.samples["layer"] == view.layers[-1]]
            phi, own = (np.asarray(last[name]) for name in (PHI.column(version), "score"))
            groups = [phi[own == score] for score in scores]
            texts.append(pair_caption(view, criteria.rank_sums(groups)[1]))
            shapes += [
                (x - 0.42 + width * (place + 0.5), values, view.marks[scores[place]].color)
                for place, values in enumerate(groups)
            ]
        violins(strip, shapes, 0.92 * width)
        strip.tick_params(axis="x", labelsize=size_to_fit(names, inches(strip), 8.5))
        strip.tick_params(labelbottom=strip is axes[-1])
        strip.set_title(f"IIT {version}, last layer", y=1)
        strip.set_ylabel("mean Φ")
        captions(strip, texts)
    return score_legend(axes, scores, views[0].scale)
