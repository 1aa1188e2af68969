"""How each score is drawn and named."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from tomphi.reporting.style import COLORS, MARKERS, shorten
from tomphi.studies.phi.corpus.scoring.scale import Scale, Score

SCORE_COLORS = [COLORS[1], COLORS[0], COLORS[2]]  # of the paper's 0, 1 and 2


@dataclass(frozen=True)
class Mark:
    label: str
    color: str
    marker: str


def marks_of(scores: Sequence[Score], scale: Scale) -> dict[Score, Mark]:
    """A scale is a ramp of colours. A condition has one colour throughout a report."""
    places = [int(scale.number(score)) for score in scores]
    if scale.is_papers(scores):
        colors = [SCORE_COLORS[at] for at in places]
    elif scale.ordered:
        places = list(range(len(scores)))
        colors = list(map(to_hex, colormaps["viridis"](np.linspace(0, 0.92, len(scores)))))
    else:
        many = len(scale.labels) > 6
        colors = [to_hex(colormaps["tab20"](at)) if many else COLORS[at] for at in places]
    names = [shorten(score, 24) if scale.labels else f"score {score}" for score in scores]
    return {
        score: Mark(name if names.count(name) == 1 else str(score), color, MARKERS[at % 8])
        for score, name, color, at in zip(scores, names, colors, places, strict=True)
    }
