"""The tests of any difference and of one beyond rivals, on normal noise."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tomphi.stats import calibration, departures, reliability
from tomphi.stats.contrast import Contrast


def noise(seed, scores=2, labellings=100):
    return 10 + np.random.default_rng(seed).normal(size=(labellings, 6, scores))


def row(means):
    effect = departures.both_ways(means, Contrast())
    return calibration.table(pd.DataFrame(index=[0]), [effect]).iloc[0]


def test_the_statistic_is_the_sum_of_squared_standardised_differences():
    means = noise(0)
    squares = (stats.zscore(means[..., 1] - means[..., 0]) ** 2).sum(axis=1)
    expected = stats.norm.isf(stats.chi2.sf(squares, 6) / 2)
    assert departures.size(departures.of_means(means, Contrast())) == pytest.approx(expected)
    assert row(means)["p_any"] == (squares >= squares[0]).mean()


def test_opposite_directions_are_found_and_counted():
    means = noise(1)
    means[0] = 10
    means[0, :, 1] += [8, -8, 8, -8, 0.5, -0.5]
    test = row(means)
    assert test["p"] == test["p_any"] == 0.01 and test["p_direction"] > 0.5
    assert (test["stimuli_differing"], test["stimuli_rising"]) == (4, 3)
    assert test["greatest_share"] == pytest.approx(8 / 14, abs=0.03)


def test_a_score_that_stands_out_in_the_middle_is_found():
    means = noise(2, scores=3)
    means[0] = [10, 14, 10]
    assert row(means)["p"] == 0.01 and row(means)["p_direction"] > 0.5


def test_both_tests_under_one_correction_are_exact():
    """Of 20 labellings, each in the real one's place in turn, just one has p ≤ 0.05."""
    for seed in range(5):
        means = noise(seed, 3, 20)
        means[:, 0, 0] = np.nan
        assert sum(row(np.roll(means, turn, 0))["p"] <= 0.05 for turn in range(20)) == 1


def p_beyond(own_shift, rival_shift, seed):
    """A measure and a rival that share most of their noise."""
    shared, own, other = np.random.default_rng(seed).normal(size=(3, 100, 6, 2))
    measure, rival = 10 + shared + 0.5 * own, 5 + 3 * (shared + 0.5 * other)
    measure[0, :, 1] += own_shift
    rival[0, :, 1] += 3 * rival_shift
    of = (departures.of_means(values, Contrast()) for values in (measure, rival))
    return calibration.upper_tail(departures.beyond(next(of), [next(of)])[None])[0][0]


@pytest.mark.parametrize(("own", "rival"), [(0, 0), (6, 6), (3, 6), (0, 6)])
def test_a_difference_that_the_rival_has_too_is_not_beyond_it(own, rival):
    assert sum(p_beyond(own, rival, seed) <= 0.05 for seed in range(100)) <= 5


@pytest.mark.parametrize(("own", "rival"), [(3, 0), (6, 3), (3, -3)])
def test_a_difference_that_the_rival_lacks_is_beyond_it(own, rival):
    assert sum(p_beyond(own, rival, seed) <= 0.05 for seed in range(20)) >= 18


def test_a_measure_is_not_beyond_itself():
    means = noise(3)
    means[0, :, 1] += 9
    own = departures.of_means(means, Contrast()).astype(np.float32)
    assert calibration.upper_tail(departures.beyond(own, [own])[None])[0] == 1


def test_reliability_within_stimuli_ignores_their_own_levels():
    random = np.random.default_rng(0)
    stimulus = np.repeat(np.arange(400), 3)
    halves = random.normal(size=1200) + random.normal(size=(1, 2, 1200))
    r = reliability.within(halves, stimulus)
    assert r == pytest.approx(0.5, abs=0.06)
    assert reliability.within(halves + 50 * stimulus, stimulus) == pytest.approx(r)
    assert np.isnan(reliability.within(halves[..., :3], stimulus[:3]))
