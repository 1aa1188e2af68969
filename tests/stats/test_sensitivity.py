"""Power, reliability and the paired tests, against simulation and SciPy."""

import numpy as np
import pytest
from scipy import stats

from tomphi.stats import calibration, paired, power, reliability


def nets(random, cases, permutations, shift):
    values = random.normal(size=(cases, 1 + permutations))
    values[:, 0] += shift
    return values - values.mean(axis=1, keepdims=True)


@pytest.mark.parametrize("permutations", [19, 30, 99, 999])
@pytest.mark.parametrize("shift", [0, 1.5, 3])
def test_power_is_the_share_of_simulated_tests_that_fire(permutations, shift):
    p, _ = calibration.p_values(nets(np.random.default_rng(0), 5000, permutations, shift))
    assert power.power(shift, permutations) == pytest.approx((p <= 0.05).mean(), abs=0.025)


def test_with_many_shuffles_the_least_effect_is_the_textbooks_and_with_few_it_is_larger():
    textbook = stats.norm.ppf(0.975) + stats.norm.ppf(0.8)
    assert power.least_effect(9999) == pytest.approx(textbook, abs=0.04)
    assert power.least_effect(19) > textbook + 0.3 and np.isnan(power.least_effect(18))


@pytest.mark.parametrize(
    ("permutations", "others", "familywise"),
    [(19, "the same", 0.8), (99, "the same", 0.8), (19, "new", 0.7), (99, "new", 0.8)],
)
def test_the_detectable_effect_is_found_four_times_in_five(permutations, others, familywise):
    """With few shuffles a repeat of the whole run has another threshold, and so less power."""
    random, found = np.random.default_rng(1), []
    for _ in range(20):
        pilot = 3 * nets(random, 30, permutations, 0)
        least = np.mean(power.detectable(pilot, calibration.standardized(pilot)), axis=1) / 3
        for _ in range(50):
            rest = nets(random, 29, permutations, 0) if others == "new" else pilot[1:]
            families = (np.r_[nets(random, 1, permutations, one), rest] for one in least)
            found.append([calibration.p_values(f)[at][0] <= 0.05 for at, f in enumerate(families)])
    assert np.mean(found, axis=0) == pytest.approx([0.8, familywise], abs=0.06)


def test_a_case_that_is_not_tested_has_no_detectable_effect():
    net = nets(np.random.default_rng(0), 4, 19, 0)
    net[0, 0], net[1, 5], net[2] = np.nan, np.nan, 0
    for found in power.detectable(net, calibration.standardized(net)):
        assert np.isnan(found).tolist() == [True, True, True, False]


def test_reliability_is_pearsons_r_with_the_halves_in_both_orders():
    random = np.random.default_rng(0)
    phi = random.normal(size=12) + random.normal(size=(3, 2, 12))
    phi[0, 1, 4] = np.nan
    first, second = (own[~np.isnan(phi).any(axis=1)] for own in phi.swapaxes(0, 1))
    wanted = stats.pearsonr(np.r_[first, second], np.r_[second, first]).statistic
    assert reliability.split_half(phi, np.full(phi.shape, 90)) == pytest.approx(
        (wanted, wanted, 12)
    )
    assert np.isnan(reliability.split_half(phi[..., :3], np.ones((3, 2, 3)))[0])


def test_agreement_that_is_only_the_series_lengths_goes_net_of_length():
    random = np.random.default_rng(0)
    tokens = np.broadcast_to(random.integers(50, 1000, 300), (2, 2, 300))
    r, net, _ = reliability.split_half(
        -5 * np.log(tokens) + random.normal(size=tokens.shape), tokens
    )
    assert r > 0.9 and abs(net) < 0.1


def test_two_models_get_the_paired_t_test_and_more_the_t_test_of_their_slopes():
    values = np.random.default_rng(0).normal(size=(3, 9)) + np.arange(3)[:, None]
    values[0, 2] = np.nan
    whole, sizes = np.delete(values, 2, axis=1), np.array([8.1, 8.6, 9.2])
    slopes = [stats.linregress(sizes, one).slope for one in whole.T]
    for found, wanted in (
        (paired.trend(values[:2], np.arange(2.0)), stats.ttest_rel(whole[1], whole[0])),
        (paired.trend(values, sizes), stats.ttest_1samp(slopes, 0)),
    ):
        assert (found.p, found.low, found.high) == pytest.approx(
            (wanted.pvalue, *wanted.confidence_interval())
        )
        assert found.stimuli == 8


def test_no_p_is_given_without_three_stimuli_that_vary():
    values = np.random.default_rng(0).normal(size=(2, 5))
    assert np.isnan(paired.trend(values[:, :2], np.arange(2.0)).p)
    assert np.isnan(paired.trend(np.array([values[0], values[0] + 1]), np.arange(2.0)).p)
    np.testing.assert_allclose(
        paired.corrected(np.array([0.01, np.nan, 0.04])), [0.02, np.nan, 0.04]
    )


@pytest.mark.parametrize(("stimuli", "permutations"), [(1, 19), (5, 19), (5, 99), (60, 19)])
def test_resampled_power_holds_for_noise_with_long_tails(stimuli, permutations):
    random = np.random.default_rng(0)
    noise = random.normal(size=2000) * random.lognormal(size=2000)
    model = power.Resampled(noise, permutations)
    size = model.least_size(stimuli, 0.8)
    values = random.choice(np.r_[noise, -noise] / noise.std(), (3000, 1 + permutations, stimuli))
    values[:, 0] += size
    p, _ = calibration.p_values(np.array([calibration.effect_of(one).net for one in values]))
    assert (p <= 0.05).mean() == pytest.approx(0.8, abs=0.035)
    assert model.power(size, stimuli) == pytest.approx(0.8, abs=0.005)
    assert model.stimuli(size * 1.001, 0.8) == stimuli


@pytest.mark.parametrize(("responses", "stimuli"), [(10, 2), (10, 4), (20, 2), (100, 3)])
def test_power_holds_where_shuffles_of_few_responses_keep_some_of_the_effect(responses, stimuli):
    random = np.random.default_rng(0)
    model = power.Resampled(random.normal(size=20_000), 99)
    size, scores = model.least_size(stimuli, 0.8, responses), np.arange(responses) % 2
    values = random.normal(size=(1500, 1, stimuli, responses)) * responses**0.5 / 2 + size * scores
    signs = np.broadcast_to(np.int8(2 * scores - 1), (1500, 100, stimuli, responses)).copy()
    signs[:, 1:] = random.permuted(signs[:, 1:], axis=3)
    slopes = np.einsum("tsr,tlsr->tls", values[:, 0], signs) * 2 / responses
    p, _ = calibration.p_values(np.array([calibration.effect_of(one).net for one in slopes]))
    assert (p <= 0.05).mean() == pytest.approx(0.8, abs=0.035)
    assert model.stimuli(size * 1.001, 0.8, responses) == stimuli


def test_stimuli_past_those_that_are_simulated_follow_the_normal_formula():
    model = power.Resampled(np.random.default_rng(0).normal(size=20_000), 399)
    wanted = (stats.norm.ppf(0.975) + stats.norm.ppf(0.8)) ** 2 / 0.1**2
    assert model.stimuli(0.1, 0.8, 50) == pytest.approx(wanted, rel=0.05)


@pytest.mark.parametrize(("responses", "used", "seeds"), [(40, 10, 3), (40, 10, 1), (8, 10, 3)])
def test_the_least_variance_is_that_of_seeds_that_each_take_a_few(responses, used, seeds):
    random = np.random.default_rng(0)
    cells = np.repeat(random.normal(size=(20_000, 1, responses)), seeds, axis=1)
    means = random.permuted(cells, axis=2)[..., :used].mean(axis=(1, 2))
    assert power.least_variance(responses, used, seeds) == pytest.approx(means.var(), rel=0.04)
