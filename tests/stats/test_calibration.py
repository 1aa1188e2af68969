import numpy as np
import pytest
from scipy.stats import ttest_1samp, wilcoxon

from tomphi.stats import calibration
from tools.calibration import planted, trial


def test_the_effect_is_the_mean_slope_less_its_mean_over_shuffles():
    phi = np.random.default_rng(0).normal(size=(20, 6, 3, 4))
    slopes = np.array([[np.polyfit([0, 1, 2], s.mean(1), 1)[0] for s in one] for one in phi])
    effect = calibration.effect(phi)
    net = slopes - slopes.mean(axis=0)
    assert effect.difference == pytest.approx(slopes[0].mean())
    assert effect.net == pytest.approx(net.mean(axis=1))
    assert (effect.low, effect.high) == pytest.approx(ttest_1samp(net[0], 0).confidence_interval())


def test_p_values_by_direct_counting():
    net = np.random.default_rng(1).normal(size=(5, 40)) * [[1], [9], [1], [0.1], [1]]
    z = np.abs(net - net.mean(1, keepdims=True)) / net.std(1, keepdims=True)
    p, familywise = calibration.p_values(net)
    assert p == pytest.approx([sum(v >= row[0] for v in row) / 40 for row in z])
    assert familywise == pytest.approx([sum(v >= row[0] for v in z.max(0)) / 40 for row in z])


def test_whichever_labelling_is_the_real_one_at_most_one_in_twenty_is_significant():
    """The test's exactness, with biased groups, heavy tails and invalid samples."""
    random = np.random.default_rng(2)
    phi = random.lognormal(size=(6, 40, 4, 2, 3)) + np.array([[0.0], [5.0]])
    phi[random.uniform(size=phi.shape) < 0.4] = np.nan
    found = np.array(
        [
            calibration.p_values(np.array([calibration.effect(c).net for c in np.roll(phi, k, 1)]))
            for k in range(40)
        ]
    )
    assert (found[:, 0] <= 0.05).sum(axis=0).tolist() == [2] * 6
    assert (found[:, 1] <= 0.05).any(axis=1).sum() == 2


def test_verdicts():
    assert calibration.conclusion(0.01, 0.05, 99) == "difference"
    assert calibration.conclusion(0.01, 0.2, 99) == "uncorrected only"
    assert calibration.conclusion(0.06, 0.2, 99) == "no evidence"
    assert calibration.conclusion(0.1, 0.1, 9) == "too few permutations"
    p, _ = calibration.p_values(np.array([[np.nan, 1, 2], [3, 3, 3]]))
    assert calibration.conclusion(p[0], p[0], 99) == "not testable"
    assert p[1] == 1


def test_planted_coupling_is_found():
    p, difference, uncoupled = planted.experiment(0, coupling=0.5)
    assert p == 0.05 and difference > uncoupled > 0


@pytest.mark.parametrize(("length", "differs"), [("searched", True), ("matched", False)])
def test_length_alone_moves_phi_unless_lengths_are_matched(length, differs):
    random = np.random.default_rng(0)
    case = [
        (planted.simulated_pool(random, 0.0, (5, 12)), trial.two_scores(str(n), 25, 25))
        for n in range(100)
    ]
    phi = trial.metrics(case, planted.METHOD.updated(length=length), [42], range(1))["phi4"]
    valid = phi[0, np.isfinite(phi[0]).all(axis=(1, 2)), :, 0]  # the Markov test rejects some
    assert len(valid) > 80
    assert (wilcoxon(*valid.T).pvalue < 0.01) == differs
