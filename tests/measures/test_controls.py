"""The surrogates of the series study keep what they should, and lose the coupling."""

import numpy as np
import pytest
from scipy import stats

from tomphi.measures.controls import Controls, cleaned, correlations, mixing_and_sources
from tomphi.network.method import Method
from tools.calibration import confounds

POINTS, ALL = 20_000, np.arange(4)[None]
WHOLE, EPOCHS = np.array([POINTS]), np.array([50] * 400)


def lagged(series, lag):
    """(channels, channels), of (channels, time)."""
    return np.corrcoef(series[:, lag:], series[:, : series.shape[1] - lag])[:4, 4:]


def surrogates(values, lengths=WHOLE):
    controls = Controls(values, lengths)
    channels, keys = controls.signals[ALL], [np.uint64(1)]
    mixing, sources = mixing_and_sources(channels, lengths)
    np.testing.assert_allclose(mixing @ sources, channels, atol=1e-6)
    rhythm, mixed = controls.shifted(channels, keys), mixing @ controls.shifted(sources, keys)
    return channels[0], rhythm[0, 0], mixed[0, 0]


@pytest.mark.parametrize("lengths", [WHOLE, EPOCHS])
@pytest.mark.parametrize("mixing", ["symmetric", "lopsided"])
def test_mixed_sources_keep_their_correlations_at_every_lag(mixing, lengths):
    sources = confounds.slow(np.random.default_rng(0), confounds.UNLIKE, POINTS)
    lopsided = sources @ (np.eye(4) + 0.5 * np.triu(np.ones((4, 4)), 1))
    values = lopsided if mixing == "lopsided" else confounds.conducted(sources, 1)
    epochs = np.split(values, np.cumsum(lengths)[:-1])
    values = np.concatenate(epochs[::2] + epochs[1::2])  # none goes on from the one before
    real, rhythm, mixed = surrogates(values, lengths)
    for lag in (0, 1, 3):
        np.testing.assert_allclose(lagged(mixed, lag), lagged(real, lag), atol=0.05)
        np.testing.assert_allclose(
            lagged(rhythm, lag), np.diag(np.diag(lagged(real, lag))), atol=0.05
        )
    assert lagged(real, 1)[2, 3] > 0.2 and np.abs(np.corrcoef(real, mixed)[:4, 4:]).max() < 0.05


@pytest.mark.parametrize("both_ways", [False, True])
def test_coupling_is_lost(both_ways):
    values = np.random.default_rng(0).normal(size=(POINTS, 4))
    weights = confounds.ring(0.3) + both_ways * confounds.ring(0.3).T
    for time in range(1, POINTS):
        values[time] += weights @ values[time - 1]
    real, _, mixed = surrogates(values)
    assert lagged(real, 1)[0, 1] > 0.25 and np.abs(lagged(mixed, 1)).max() < 0.05


def test_cleaning_leaves_the_signal_and_takes_out_drift_spikes_and_skew():
    random, lengths = np.random.default_rng(0), np.array([confounds.POINTS])
    signal = confounds.plain(random)
    spiked = signal + 50 * (np.arange(len(signal)) % 60 == 9)[:, None]
    for values in (signal + 3 * confounds.drift(random), spiked, 1e-6 * signal + 5):
        clean = cleaned(values, lengths)
        assert np.diag(np.corrcoef(clean, cleaned(signal, lengths))[:4, 4:]).min() > 0.95
    assert np.abs(stats.skew(cleaned(np.exp(signal), lengths), axis=1)).max() < 1e-9


def test_each_epoch_loses_its_own_offset():
    random, lengths = np.random.default_rng(0), np.full(50, 40)
    values = random.normal(size=(2000, 4)) + 9 * random.normal(size=(50, 1)).repeat(40, axis=0)
    assert np.abs(lagged(cleaned(values, lengths), 1)).max() < 0.15


def test_a_set_has_the_same_surrogates_in_any_batch():
    controls = Controls(confounds.plain(np.random.default_rng(0), 5), np.array([200, 45]))
    sets, keys = np.array([[0, 1, 2], [1, 3, 4]]), np.array([5, 6], np.uint64)
    together, alone = (controls.beyond(sets[at:], keys[at:], 1, "3.0", Method()) for at in (0, 1))
    np.testing.assert_allclose(together[:, 1:], alone, atol=1e-9)


@pytest.mark.parametrize("together", [False, True])
def test_a_surrogate_goes_once_round_each_epoch_in_the_place_of_one_as_long(together):
    lengths = np.array([5, 2, 9, 5, 5])
    controls = Controls(confounds.noise(np.random.default_rng(0), 4, lengths.sum()), lengths)
    every = np.tile(np.arange(lengths.sum()), (1, 4, 1))
    times, epoch = controls.shifted(every, [np.uint64(1)], together), np.repeat(range(5), lengths)
    assert (np.sort(times) == every).all() and (times == times[:, :, :1]).all() == together
    assert (lengths[epoch[times]] == lengths[epoch]).all() and (epoch[times] != epoch).any()
    within = np.diff(epoch) == 0
    assert (np.diff(times) % lengths[epoch[1:]] == 1)[..., within].all()
    assert not np.diff(epoch[times])[..., within].any()


@pytest.mark.parametrize("name", ["rare events against noise", "sawtooth waves against noise"])
def test_the_shape_of_a_channels_own_waves_is_little_excess(name):
    random, lengths, excess = np.random.default_rng(1), np.array([confounds.POINTS]), []
    for key in np.arange(40, dtype=np.uint64):
        controls = Controls(confounds.HARDER[name](random, 1), lengths, sets=10)
        excess.append(controls.beyond(ALL, [key], 1, "3.0", Method()))
    assert np.abs(np.mean(excess, axis=0)).max() < 0.05  # a coupling of 0.3 gives over 0.1


def test_a_copy_of_a_channel_gives_finite_surrogates():
    values = confounds.plain(np.random.default_rng(0))[:, [0, 0, 1, 2]]
    _, _, mixed = surrogates(values, np.array([len(values)]))
    np.testing.assert_allclose(mixed[0], mixed[1], atol=1e-3, equal_nan=False)


def test_correlations_are_pearsons_and_stay_within_epochs():
    values = confounds.slow(np.random.default_rng(0), confounds.UNLIKE, POINTS)
    values[:, 1] -= values[:, 0]
    own, between = correlations(values, WHOLE, np.array([[0, 1], [2, 3]]), 2)
    assert own == pytest.approx(np.diag(lagged(values.T, 2)).reshape(2, 2).mean(axis=1), abs=1e-3)
    assert between == pytest.approx(np.abs(np.corrcoef(values.T)[[0, 2], [1, 3]]))
    steps = np.repeat([[1.0, 1], [-1, -1]] * 9, 2, axis=0)
    assert correlations(steps, np.full(18, 2), np.array([[0, 1]]), 1)[0] == pytest.approx([1])
