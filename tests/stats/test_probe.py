import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from tomphi.stats import probe
from tomphi.stats.probe import Probe, auc, constant, contrasts, length_terms


@pytest.mark.parametrize("width", [3, 60])
def test_held_out_predictions_are_those_of_refitting_without_each_response(width):
    random = np.random.default_rng(width)
    features, labels = random.normal(size=(25, width)) + 5, random.integers(3, size=25)
    target, centred = contrasts(labels, 1, 2), features - features.mean(axis=0)
    penalty = probe.RIDGE * (centred**2).sum() / 25
    refitted = [
        Ridge(penalty, fit_intercept=False)
        .fit(np.delete(centred, i, 0), np.delete(target, i))
        .predict(centred[[i]])[0]
        for i in range(25)
    ]
    found = Probe.of(features, constant(25)).held_out(target)
    np.testing.assert_allclose(found, refitted, atol=1e-10)
    assert auc(found, target) == pytest.approx(roc_auc_score(labels[labels > 0], found[labels > 0]))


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
        return fitted.statistics(target), auc(
            fitted.held_out(target), target, lengths if net else None
        )

    assert measured(of_length, False)[0] > 10 and measured(own, True)[0] > 10
    assert abs(measured(of_length, True)[0]) < 3
    assert measured(of_length, True)[1] < 0.6 < 0.8 < measured(own, True)[1]


def test_features_or_labels_that_are_all_alike_tell_nothing():
    labels, lengths = np.arange(12) % 2, np.arange(12) % 2 + 4
    target, features = contrasts(labels, 0, 1), np.random.default_rng(0).normal(size=(12, 3))
    assert Probe.of(np.full((12, 3), 0.1), constant(12)).statistics(target) == 0
    assert Probe.of(features, length_terms(lengths)).statistics(target) == 0  # length is the score
    assert Probe.of(features, constant(12)).statistics(contrasts(labels, 1, 2)) == 0
