from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import roc_auc_score

from tomphi.stats import probe
from tomphi.stats.probe import Probe, constant, contrasts, length_terms


@pytest.mark.parametrize("net", [False, True])
@pytest.mark.parametrize("width", [3, 60])
def test_a_pairs_gap_is_that_of_refitting_without_both(width, net):
    random = np.random.default_rng(width)
    features, labels = random.normal(size=(25, width)) + 5, random.integers(3, size=25)
    lengths, target = random.integers(3, 40, 25), contrasts(labels, 1, 2)
    terms = np.vander(np.log(lengths), 3 if net else 1)

    def less_length(values, rest):
        line = LinearRegression(fit_intercept=False).fit(terms[rest], values[rest])
        return values - line.predict(terms)

    penalty = probe.RIDGE * (less_length(features, np.arange(25)) ** 2).sum() / 25

    def gap(pair):
        rest = np.delete(np.arange(25), pair)
        x, y = less_length(features, rest), less_length(target, rest)
        return np.subtract(
            *Ridge(penalty, fit_intercept=False).fit(x[rest], y[rest]).predict(x[pair])
        )

    high, low = np.flatnonzero(labels == 2), np.flatnonzero(labels == 1)
    refitted = np.array([[gap([i, j]) for j in low] for i in high])
    fitted = Probe.of(features, length_terms(lengths) if net else constant(25))
    np.testing.assert_allclose(fitted.gaps(target), refitted, atol=1e-9)
    assert fitted.auc(target) == pytest.approx((refitted > 0).mean())


def test_the_auc_of_one_telling_feature_is_that_features_own_ties_included():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=80)
    feature = random.integers(4, size=80) + labels * 2.0
    found = Probe.of(feature[:, None], constant(80)).auc(contrasts(labels, 0, 1))
    assert found == pytest.approx(roc_auc_score(labels, feature))


@pytest.mark.parametrize("net", [False, True])
@pytest.mark.parametrize(("width", "high"), [(2, 5), (500, 5), (500, 2)])
def test_over_all_labellings_the_auc_is_exactly_chance(width, high, net):
    """Features that outnumber the responses can give a held-out score away through their mean."""
    random = np.random.default_rng(width)
    features, lengths = random.normal(size=(10, width)), random.integers(20, 25, 10)
    fitted = Probe.of(features, length_terms(lengths) if net else constant(10))
    labellings = (np.isin(range(10), own) for own in combinations(range(10), high))
    found = [fitted.auc(contrasts(own, 0, 1), lengths if net else None) for own in labellings]
    assert np.mean(found) == pytest.approx(0.5) and np.std(found) > 0.1


def test_a_score_with_one_response_has_no_auc():
    fitted = Probe.of(np.random.default_rng(0).normal(size=(9, 50)), constant(9))
    assert np.isnan(fitted.auc(contrasts(np.arange(9) == 0, 0, 1)))


def test_the_statistic_is_its_formula_summed_pair_by_pair():
    random = np.random.default_rng(0)
    lengths, labels = random.integers(3, 40, 30), random.integers(2, size=(30, 4))
    fitted = Probe.of(random.normal(size=(30, 5)), length_terms(lengths))
    targets = contrasts(labels, 0, 1)
    for target, found in zip(targets.T, fitted.statistics(targets), strict=True):
        r = target - np.polyval(np.polyfit(np.log(lengths), target, 3), np.log(lengths))
        terms = np.array([fitted.hat[i, j] * r[i] * r[j] for i in range(30) for j in range(i)])
        assert found == pytest.approx(terms.sum() / np.sqrt((terms**2).sum()))


def test_net_of_length_takes_away_what_length_explains_and_nothing_else():
    random = np.random.default_rng(1)
    lengths = random.integers(3, 60, 400)
    labels = (np.log(lengths) + random.normal(0, 0.4, 400) > 3.2).astype(int)
    noise = random.normal(size=(400, 6)) / np.sqrt(lengths)[:, None]
    of_length = noise + np.log(lengths)[:, None] ** 2
    own = of_length + 0.4 * labels[:, None] * [1, 0, 0, 0, 0, 0]
    target = contrasts(labels, 0, 1)

    def measured(features, net):
        fitted = Probe.of(features, length_terms(lengths) if net else constant(400))
        return fitted.statistics(target), fitted.auc(target, lengths if net else None)

    assert measured(of_length, False)[0] > 10 and measured(own, True)[0] > 10
    assert abs(measured(of_length, True)[0]) < 3
    assert measured(of_length, True)[1] < 0.6 < 0.8 < measured(own, True)[1]


def test_features_or_labels_that_are_all_alike_tell_nothing():
    labels, lengths = np.arange(12) % 2, np.arange(12) % 2 + 4
    target, features = contrasts(labels, 0, 1), np.random.default_rng(0).normal(size=(12, 3))
    assert Probe.of(np.full((12, 3), 0.1), constant(12)).statistics(target) == 0
    assert Probe.of(features, length_terms(lengths)).statistics(target) == 0  # length is the score
    assert Probe.of(features, constant(12)).statistics(contrasts(labels, 1, 2)) == 0
