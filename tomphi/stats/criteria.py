"""Li's three criteria (2.4), for one case.

Samples come as arrays (stimuli, scores, seeds), with NaN where a sample is invalid; a vector
metric has one more axis.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from math import comb

import numpy as np
from scipy.stats import mannwhitneyu, wilcoxon
from sklearn.model_selection import RepeatedStratifiedKFold

from tomphi.stats.limits import ALPHA
from tomphi.stats.logistic import fold_aucs

MET, NOT_MET, NOT_TESTABLE = "met", "not met", "not testable"
NOT_APPLICABLE = "not applicable"  # it needs an order, and the scores have none
GOOD_SHARE = 0.8
MIN_SAMPLES = 16
FOLDS = REPEATS = 5
FOLD_SEED = 42


def verdict(testable: bool, met: bool) -> str:
    return NOT_TESTABLE if not testable else MET if met else NOT_MET


def score_pairs(scores: int) -> list[tuple[int, int]]:
    return list(combinations(range(scores), 2))


def holm(p: list[float]) -> list[float]:
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.take(p, order) * np.arange(len(p), 0, -1))
    return list(np.minimum(adjusted, 1.0).tolist())


def seed_means(phi: np.ndarray) -> np.ndarray:
    """The mean over the valid seeds on the last axis; NaN where there is none."""
    valid = (~np.isnan(phi)).sum(axis=-1)
    return np.nansum(phi, axis=-1) / np.where(valid > 0, valid, np.nan)


def enough(good: int, total: int) -> bool:
    return good > GOOD_SHARE * total + 1e-9


@dataclass(frozen=True)
class Ordering:
    """Criterion 1: Φ rises with the score in more than 80% of all the stimuli."""

    means: np.ndarray  # (valid stimuli, scores); NaN for a gap
    good: int
    invalid: int = 0  # stimuli with no valid sample at some score, which count against it

    @property
    def total(self) -> int:
        return len(self.means) + self.invalid

    @property
    def verdict(self) -> str:
        return verdict(len(self.means) > 0, enough(self.good, self.total))

    def p(self) -> list[float]:
        """One-sided signed-rank tests over stimuli, for each pair of scores, Holm-corrected."""
        gaps = [self.means[:, b] - self.means[:, a] for a, b in score_pairs(self.means.shape[1])]
        if not len(self.means):
            return [np.nan] * len(gaps)
        return holm([_signed_rank(gap[np.abs(gap) > 0]) for gap in gaps])


def _signed_rank(gaps: np.ndarray) -> float:
    return float(wilcoxon(gaps, alternative="greater").pvalue) if len(gaps) else 1.0


def ordering(phi: np.ndarray, gaps: bool = False) -> Ordering:
    """With `gaps`, a stimulus that has two of the scores is judged by those that it has."""
    means = seed_means(phi)
    means = means[(~np.isnan(means)).sum(axis=1) >= (2 if gaps else phi.shape[1])]
    steps = means[:, 1:] - np.fmax.accumulate(means, axis=1)[:, :-1]
    strict = (~np.isnan(means)).sum(axis=1, keepdims=True) == 2
    falls = np.where(strict, steps <= 0, steps < 0)
    return Ordering(means, int((~falls.any(axis=1)).sum()), len(phi) - len(means))


def separation(phi: np.ndarray) -> tuple[str, list[float]]:
    """Criterion 2: two-sided rank-sum tests between scores, Holm-corrected, all under 0.05."""
    return rank_sums([values[~np.isnan(values)] for values in phi.swapaxes(0, 1)])


def rank_sums(groups: list[np.ndarray]) -> tuple[str, list[float]]:
    pairs = [(groups[a], groups[b]) for a, b in score_pairs(len(groups))]
    # The least p that groups of these sizes can give: if that fails, nothing could pass.
    best = holm([2 / comb(len(a) + len(b), min(len(a), len(b), 20)) for a, b in pairs])
    if max(best) >= ALPHA:
        return NOT_TESTABLE, [np.nan] * len(pairs)
    p = holm([float(np.nan_to_num(mannwhitneyu(a, b).pvalue, nan=1.0)) for a, b in pairs])
    return verdict(True, max(p) < ALPHA), p


@lru_cache(maxsize=64)
def _stratified(labels: tuple[int, ...]) -> np.ndarray:
    splitter = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=REPEATS, random_state=FOLD_SEED)
    test = np.zeros((FOLDS * REPEATS, len(labels)), dtype=bool)
    for mask, (_, held) in zip(test, splitter.split(labels, labels), strict=True):
        mask[held] = True
    return test


def _grouped(stimulus: np.ndarray) -> np.ndarray:
    """Folds of whole stimuli: 5 x 5, or each left out once where there are five or fewer."""
    names = np.unique(stimulus)
    if len(names) <= FOLDS:
        return stimulus == names[:, None]
    random = np.random.RandomState(FOLD_SEED)  # the legacy stream never changes
    deals = [np.array_split(random.permutation(names), FOLDS) for _ in range(REPEATS)]
    return np.array([np.isin(stimulus, held) for deal in deals for held in deal])


def cross_validated(metric: np.ndarray, valid: np.ndarray, grouped: bool = False) -> np.ndarray:
    """Criterion 3's AUC on each test fold; empty where the case has too little data.

    `grouped` keeps a stimulus's samples on one side of each split, and uses only the stimuli
    that have every score.
    """
    if grouped:
        valid = valid & (valid.sum(axis=2).min(axis=1) > 0)[:, None, None]
    stimulus, labels, _ = np.nonzero(valid)
    if valid.sum(axis=(0, 2)).min() < MIN_SAMPLES or (grouped and len(set(stimulus)) < 2):
        return np.empty(0)
    test = _grouped(stimulus) if grouped else _stratified(tuple(labels.tolist()))
    return fold_aucs(metric[valid].reshape(len(labels), -1), labels, test)


def outperforms(ours: list[float], baselines: list[float]) -> str:
    """Criterion 3: the better of Φ's scalar and vector has a higher mean AUC than any baseline."""
    return verdict(not np.isnan(ours[0]), max(ours) > max(baselines) + 1e-12)
