"""Scales with gaps, conditions with no order, and shuffles of participants."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from tomphi.network.sampling import Responses
from tomphi.stats import calibration, criteria
from tomphi.stats.contrast import Contrast
from tomphi.stats.probe import contrasts, trend

NAN = np.nan


def test_a_slope_is_that_of_the_scores_that_a_stimulus_has():
    means = np.random.default_rng(0).normal(size=(1, 40, 6))
    means[np.random.default_rng(1).random(means.shape) < 0.5] = NAN
    found = Contrast(6, gaps=True).terms(means)[0, :, 0]
    for slope, own in zip(found, means[0], strict=True):
        (x,) = np.nonzero(~np.isnan(own))
        wanted = np.polyfit(x, own[x], 1)[0] if len(x) > 1 else NAN
        assert slope == pytest.approx(wanted, nan_ok=True)


def p_of(means, contrast):
    effect = contrast.effect(contrast.terms(means))
    return calibration.upper_tail(calibration.sizes(effect.net[None], effect.one_sided))[0][0]


def test_conditions_are_found_in_any_order_where_a_trend_is_not():
    means = np.random.default_rng(0).normal(size=(200, 12, 5))
    means += [9, 0, 0, 0, 3]  # as unequal groups would
    means[:, :4, 1] = NAN
    conditions, scale = Contrast(5, False, True), Contrast(5, True, True)
    assert p_of(means, conditions) > 0.05
    means[0, :, 2] += 2
    assert p_of(means, conditions) == p_of(means[..., [3, 0, 4, 2, 1]], conditions) == 1 / 200
    assert p_of(means, scale) > 0.05


def test_conditions_that_are_unusually_alike_are_no_finding():
    means = np.random.default_rng(0).normal(size=(200, 12, 5))
    means[0] = 0
    assert p_of(means, Contrast(5, False, True)) == 1


def test_criterion_1_judges_a_stimulus_by_the_scores_that_it_has():
    rows = [[1, NAN, 2, 2], [NAN, 1, NAN, 1], [3, NAN, 2, 4], [NAN, 1, NAN, NAN], [1, 2, 3, 4]]
    found = criteria.ordering(np.array(rows)[..., None], gaps=True)
    assert (found.good, found.invalid, found.total) == (2, 1, 5)


def test_a_trend_over_two_scores_is_their_contrast():
    labels = np.array([[3.0, 7, 7, 3, 7]]).T
    np.testing.assert_allclose(trend(labels, np.array([3, 7])), contrasts(labels, 3, 7))


def answers(name, people, roster):
    """Each person's score is their own number."""
    return Responses(
        ("t", name), np.array(people), np.arange(len(people)), np.array(people), roster
    )


def test_a_person_takes_one_persons_scores_in_all_of_a_list():
    first, second = answers("a", [0, 2, 3, 5, 8], 9), answers("b", [8, 5, 3, 2, 0], 9)
    for number in range(50):
        assert (first.shuffled(number) == second.shuffled(number)[::-1]).all()


def test_each_stimulus_is_shuffled_uniformly_and_gaps_part_people_as_stated():
    first, second = answers("a", [0, 1, 4, 6], 8), answers("b", [0, 1, 4, 7, 3], 8)
    drawn = [(first.shuffled(k), second.shuffled(k)) for k in range(1, 2401)]
    counts = Counter(tuple(one) for one, _ in drawn)
    assert len(counts) == 24 and stats.chisquare(list(counts.values())).pvalue > 0.01
    assert np.mean([a[0] == b[0] for a, b in drawn]) == pytest.approx(3 / 6, abs=0.04)
