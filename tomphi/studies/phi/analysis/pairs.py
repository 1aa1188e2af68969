"""pairs.csv: each pair of scores or conditions, where the scale is not the paper's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tomphi.stats import calibration, criteria
from tomphi.studies.phi.analysis.cases import Analysis
from tomphi.studies.phi.corpus.scoring.scale import Scale


def rows(
    phi: np.ndarray, means: np.ndarray, analysis: Analysis, scale: Scale
) -> Iterator[dict[str, Any]]:
    """`phi` is (stimuli, scores, seeds), and `means` (labellings, stimuli, scores)."""
    rank_sums, signed = criteria.separation(phi)[1], criteria.ordering(phi, gaps=True).p()
    for at, (a, b) in enumerate(criteria.score_pairs(len(analysis.scores))):
        found = calibration.effect_of(means[..., b] - means[..., a])
        effect = (found.net[0], found.low, found.high) if len(means) > 1 else (np.nan,) * 3
        yield {
            "score": scale.shown(analysis.scores[b]),
            "other": scale.shown(analysis.scores[a]),
            "stimuli": found.stimuli,
            "difference": found.difference,
            **dict(zip(("effect", "effect_low", "effect_high"), effect, strict=True)),
            "p_rank_sum": rank_sums[at],
            "p_signed_rank": signed[at] if scale.ordered else np.nan,
        }
