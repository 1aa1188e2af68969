"""The Φ study's test for pairs.csv, where the scale is not the paper's."""

import numpy as np
import pandas as pd

from tomphi.stats import calibration, criteria
from tomphi.stats.pairs import pairwise_table
from tomphi.studies.phi.corpus.scoring.scale import Scale


def table(phi: np.ndarray, means: np.ndarray, scores: list[float], scale: Scale) -> pd.DataFrame:
    """One case's pairs of `scores`.

    `phi` is (stimuli, scores, seeds), and `means` (labellings, stimuli, scores).
    """
    pairs = criteria.score_pairs(len(scores))
    rank_sums = dict(zip(pairs, criteria.separation(phi)[1], strict=True))
    signed_ranks = dict(zip(pairs, criteria.ordering(phi, gaps=True).p(), strict=True))
    shuffled = len(means) > 1

    def compare(earlier: int, later: int) -> pd.DataFrame:
        effect = calibration.effect_of(means[..., later] - means[..., earlier])
        row = {
            "stimuli": effect.stimuli,
            "difference": effect.difference,
            "effect": effect.net[0] if shuffled else np.nan,
            "effect_low": effect.low if shuffled else np.nan,
            "effect_high": effect.high if shuffled else np.nan,
            "p_rank_sum": rank_sums[earlier, later],
            "p_signed_rank": signed_ranks[earlier, later] if scale.ordered else np.nan,
        }
        return pd.DataFrame([row])

    return pairwise_table([scale.shown(score) for score in scores], "score", compare)
