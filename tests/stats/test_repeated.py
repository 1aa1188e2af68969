"""The series study's test, against SciPy's."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats

from tomphi.stats import calibration, repeated
from tomphi.stats.repeated import Design

RANDOM = np.random.default_rng(0)


def p_of(values, design, trend=False, shuffles=9999):
    found = repeated.statistics(values[:, None], design, shuffles, 0, trend)
    return calibration.upper_tail(np.abs(found))[0][0]


def test_groups_of_subjects_give_kruskal_and_walliss_statistic():
    condition, values = np.repeat([0, 1, 2], [5, 9, 7]), RANDOM.normal(size=21).round(1)
    found = repeated.statistics(values[:, None], Design.of(np.arange(21), condition), 0, 0)
    wanted = stats.kruskal(*(values[condition == one] for one in range(3))).statistic
    assert 2 * found[0, 0] ** 2 == pytest.approx(wanted)


def test_a_trend_over_groups_is_their_rank_correlation():
    condition, values = np.repeat([0, 1, 2, 3], 6), RANDOM.normal(size=24)
    found = repeated.statistics(values[:, None], Design.of(np.arange(24), condition), 0, 0, True)
    assert found[0, 0] == pytest.approx(stats.spearmanr(condition, values).statistic * 23**0.5)


def test_repeated_measures_give_the_p_of_every_shuffle_within_subjects():
    values = RANDOM.normal(size=(5, 3)) + 30 * RANDOM.normal(size=(5, 1)) + [0, 0, 0.8]
    ranks = stats.rankdata(values - values.mean(axis=1, keepdims=True)).reshape(5, 3)
    sums = np.sum(list(product(*map(permutations, ranks))), axis=1)
    exact = np.mean(sums.var(axis=1) >= ranks.sum(axis=0).var() - 1e-9)
    design = Design.of(np.repeat(range(5), 3), np.tile(range(3), 5))
    assert p_of(values.ravel(), design) == pytest.approx(exact, abs=0.015)
    assert design.labellings(trend=False) == 6**4


def test_what_subjects_have_of_their_own_is_no_effect_and_hides_none():
    subject = np.r_[np.repeat(range(10), 2), 10:20]
    condition = np.r_[np.tile([0, 1], 10), [0] * 10]  # dropouts, whose values are far higher
    values = 100.0 * subject + np.r_[np.tile([[0, 1], [1, 0]], (5, 1)).ravel(), [0] * 10]
    design = Design.of(subject, condition)
    assert p_of(values, design, shuffles=999) == 1
    assert p_of(values + 2 * condition, design, shuffles=999) < 0.01


@pytest.mark.parametrize("trend", [False, True])
def test_the_real_conditions_are_one_of_the_shuffles_in_a_ragged_design(trend):
    """With gaps in the design and in the values, every rank of the real statistic is as likely."""
    random, ranks = np.random.default_rng(1), []
    for seed in range(600):
        subject, condition = np.nonzero(random.random((14, 3)) < 0.55)
        values = random.normal(size=(len(subject), 1)) * (1 + subject[:, None]) + subject[:, None]
        values[random.random(values.shape) < 0.1] = np.nan
        found = repeated.statistics(values, Design.of(subject, condition), 4, seed, trend)
        ranks.append(np.argmax(np.abs(found[0]) + 1e-6 * random.random(5)))
    assert stats.chisquare(np.bincount(ranks)).pvalue > 0.01


def test_the_intervals_are_the_paired_one_and_welchs():
    a, b = RANDOM.normal(size=8), 3 * RANDOM.normal(size=8)
    condition = np.repeat([0, 1], 8)
    for subject, test in (
        (np.tile(range(8), 2), stats.ttest_rel(b, a)),
        (np.arange(16), stats.ttest_ind(b, a, equal_var=False)),
    ):
        found = repeated.difference(np.r_[a, b], Design.of(subject, condition))
        assert found == pytest.approx((b.mean() - a.mean(), *test.confidence_interval()))
