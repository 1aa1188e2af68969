"""Φ beyond what a recording would have with no coupling: docs/concepts/series.md has the reasons.

A surrogate shifts each channel in time, which keeps its rhythm and loses its timing against the
others. Random phases would also lose the shape of its waves, and that alone changes Φ. A shift
joins a series' end to its start. So that both have that jump, the real channels are shifted too,
all by the same amount.
"""

from collections.abc import Sequence
from math import ceil, prod

import numpy as np
from scipy import fft, ndimage, signal, special, stats

from tomphi.measures.networks import Networks
from tomphi.network import streams
from tomphi.network.method import Method
from tomphi.network.sets import series_of, states_of

SURROGATES = 3  # of each kind, for a set of channels
LEAST_MIXED = 30  # over all of a recording's sets; with few, the main test turns on the seed
SPIKE = 3.0  # robust standard deviations from the median of five neighbours
NORMAL_IQR = 1.349
SLOW_COSINES = 8  # drift has under four cycles in a recording
POINTS_A_COSINE = 16  # a short series loses fewer of them


def mixed_surrogates(sets: int) -> int:
    """For each set of channels, where a recording has so many."""
    return SURROGATES * ceil(LEAST_MIXED / SURROGATES / sets)


def _epochs_by_length(lengths: np.ndarray) -> list[np.ndarray]:
    """For each length, the time points of its epochs, (epochs, length)."""
    starts = np.cumsum(lengths) - lengths
    return [starts[lengths == length, None] + np.arange(length) for length in np.unique(lengths)]


def _in_one_epoch(lengths: np.ndarray, lag: int) -> np.ndarray:
    """For each time point that has one `lag` later, whether the two share an epoch."""
    epoch = np.repeat(np.arange(len(lengths)), lengths)
    return np.asarray(epoch[:-lag] == epoch[lag:])


def _without_spikes(channel: np.ndarray) -> np.ndarray:
    limit = SPIKE * np.ptp(np.quantile(channel, [0.25, 0.75])) / NORMAL_IQR
    if not limit:  # its rare events are all that it has
        return channel
    usual = ndimage.median_filter(channel, 5, mode="mirror")
    return np.where(np.abs(channel - usual) > limit, usual, channel)


def _without_drift(series: np.ndarray) -> np.ndarray:
    weights = fft.dct(signal.detrend(series), norm="ortho")
    weights[..., : min(SLOW_COSINES, series.shape[-1] // POINTS_A_COSINE)] = 0
    return np.asarray(fft.idct(weights, norm="ortho"))


def cleaned(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(channels, time), from (time, channels): with no spikes or drift, and as normal scores."""
    channels = np.array([_without_spikes(channel) for channel in values.T])
    for times in _epochs_by_length(lengths):
        if len(lengths) > 1 and times.shape[1] >= 2 * POINTS_A_COSINE:
            channels[:, times] = _without_drift(channels[:, times])
    ranks = stats.rankdata(_without_drift(channels), axis=1)
    return np.asarray(special.ndtri((ranks - 0.5) / len(values)))


def _roots(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The symmetric square root of the covariance of (..., nodes, time), and its inverse."""
    sizes, axes = np.linalg.eigh(series @ series.mT)
    roots = np.sqrt(np.maximum(sizes, 1e-10 * (1 + sizes[..., -1:])))[..., None, :]
    return axes * roots @ axes.mT, axes / roots @ axes.mT


def _lopsided(mixing: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """The rotation of white `sources` that frees them most of lagged correlation, within a limit.

    A source may leak into another's channel more than that one leaks back. If both leaks have one
    sign, the two sources are turned by half the arcsine of the channels' correlation at most.
    Without that limit, any coupling that goes equally both ways would pass for mixing.
    """
    lagged = sources[..., 1:] @ sources[..., :-1].mT
    own = np.diagonal(lagged, axis1=-2, axis2=-1)
    apart = own[..., :, None] - own[..., None, :]
    angles = np.arctan2((lagged + lagged.mT) * np.sign(apart), np.abs(apart)) / 2
    rows = mixing / np.linalg.norm(mixing, axis=-1, keepdims=True)
    limit = np.arcsin(np.abs(rows @ rows.mT).clip(max=1)) / 2
    half, identity = angles.clip(-limit, limit) / 2, np.eye(mixing.shape[-1])
    return np.linalg.solve(identity - half, identity + half)  # Cayley's transform


def mixing_and_sources(channels: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(sets, nodes, nodes) and (sets, nodes, time), whose product is the channels."""
    # The mixing is read from what is new at each step. Read from the levels of slow channels, it
    # would be mostly chance, and Φ of the surrogates would depend on how slow they are.
    within = _in_one_epoch(lengths, 1)
    before, after = channels[..., :-1] * within, channels[..., 1:] * within
    covariance = (before * after).sum(axis=(1, 2), keepdims=True)
    variance = (before * before).sum(axis=(1, 2), keepdims=True)
    news = after - before * covariance / np.maximum(variance, 1e-9)
    mixing, unmixing = _roots(news)
    turn = _lopsided(mixing, unmixing @ news)
    return mixing @ turn.mT, turn @ unmixing @ channels


class Controls:
    """One recording, (time, channels), in epochs of these `lengths`. It has so many `sets`."""

    def __init__(self, values: np.ndarray, lengths: np.ndarray, sets: int = 1) -> None:
        self.rounds = mixed_surrogates(sets) // SURROGATES
        self.lengths, self._epochs = lengths, _epochs_by_length(lengths)
        self.signals = cleaned(values, lengths)

    def shifted(
        self, series: np.ndarray, keys: Sequence[np.uint64], together: bool = False
    ) -> np.ndarray:
        """(SURROGATES, sets, nodes, time), of (sets, nodes, time). Each set has a random stream.

        Each epoch is shifted in a circle of its own, and those of one length also change places.
        If `together`, all the nodes of a set move alike, which keeps their coupling.
        """
        shape = SURROGATES, 1 if together else series.shape[1], len(self.lengths), 2
        # Two draws for each epoch: a shift among the epochs of its length, and one in time.
        numbers = np.array([streams.numbers(key, prod(shape)).reshape(shape) for key in keys])
        draws = (numbers >> np.uint64(32)).astype(np.int64).swapaxes(0, 1)
        order = np.empty((*draws.shape[:3], series.shape[-1]), np.int64)
        for times in self._epochs:
            count, length = times.shape
            taken, draws = draws[..., :count, :], draws[..., count:, :]
            epoch_shift, time_shifts = taken[..., :1, :1], taken[..., 1:]
            epochs = (np.arange(count)[:, None] + epoch_shift) % count
            order[..., times] = times[epochs, (np.arange(length) + time_shifts) % length]
        return np.take_along_axis(series[None], order, axis=-1)

    def beyond(
        self, sets: np.ndarray, keys: Sequence[np.uint64], lag: int, version: str, method: Method
    ) -> np.ndarray:
        """(2, sets): Φ of the cleaned channels, less the mean Φ of each kind of surrogate."""
        points = self.signals.shape[1]

        def phi(series: np.ndarray) -> np.ndarray:
            median = np.partition(series, (points - 1) // 2)[..., (points - 1) // 2, None]
            states = states_of(series > median).reshape(-1, points)
            networks = Networks(series_of(states, self.lengths, sets.shape[1], lag), method)
            return networks.mean_phi(version).phi.reshape(series.shape[:-2])

        channels = self.signals[sets]
        mixing, sources = mixing_and_sources(channels, self.lengths)
        by_round = np.array([streams.numbers(key, self.rounds) for key in keys]).T
        real = phi(self.shifted(channels, keys, together=True)[0])
        rhythm = phi(self.shifted(channels, by_round[0]))
        mixed = np.concatenate([phi(mixing @ self.shifted(sources, own)) for own in by_round])
        return np.asarray(real - [rhythm.mean(axis=0), mixed.mean(axis=0)])


def correlations(
    values: np.ndarray, lengths: np.ndarray, sets: np.ndarray, lag: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each set: its channels' mean autocorrelation at `lag`, and their mean |r| at lag 0."""
    scores = (values - values.mean(axis=0)) / values.std(axis=0)
    own = (scores[:-lag] * scores[lag:])[_in_one_epoch(lengths, lag)].mean(axis=0)
    first, second = np.triu_indices(sets.shape[1], 1)
    between = np.abs(scores.T @ scores / len(scores))
    return own[sets].mean(axis=1), between[sets[:, first], sets[:, second]].mean(axis=1)
