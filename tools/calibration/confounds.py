"""How often the series study finds coupling, where two conditions differ in one thing alone.

A draw is a whole study of 17 subjects in both conditions, with 245 time points a recording.
"""

import logging
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from loky import get_reusable_executor
from scipy import signal

from tomphi.runs.local import ONE_THREAD
from tomphi.stats.calibration import Verdict
from tools.calibration.recordings import POINTS, SUBJECTS, finished
from tools.calibration.trial import rate

Random = np.random.Generator
Recording = Callable[[Random, int], np.ndarray]  # (time, channels), in condition 0 or 1
SETTLING = 200  # time points before a recording begins
TIME = np.linspace(-1, 1, POINTS)[:, None]
UNLIKE = [0.2, 0.4, 0.6, 0.8]  # autocorrelations


def noise(random: Random, channels: int = 4, points: int = POINTS) -> np.ndarray:
    return random.normal(size=(points, channels))


def slow(random: Random, memories: list[float], points: int = POINTS) -> np.ndarray:
    """A channel of variance 1 for each autocorrelation."""
    news = noise(random, len(memories), points + SETTLING).T
    pairs = zip(memories, news, strict=True)
    return np.array([signal.lfilter([(1 - a * a) ** 0.5], [1, -a], x) for a, x in pairs]).T[
        SETTLING:
    ]


def plain(random: Random, channels: int = 4) -> np.ndarray:
    return slow(random, [0.6] * channels)


def rhythm(random: Random, condition: int, channels: int = 4) -> np.ndarray:
    """At 100 Hz, alpha or delta, under sensor noise."""
    poles = [1, -1.8 * np.cos(2 * np.pi * (0.1, 0.02)[condition]), 0.81]
    waves = signal.lfilter([1], poles, noise(random, channels, POINTS + SETTLING), axis=0)[
        SETTLING:
    ]
    return np.asarray(waves / waves.std() + noise(random, channels) / 2)


def conducted(sources: np.ndarray, condition: int, channels: int = 4) -> np.ndarray:
    """Sources on a line reach channels on it, further in the second condition."""
    places = np.linspace(0, channels - 1, sources.shape[1])
    return np.asarray(sources @ (0.2, 0.45)[condition] ** np.abs(places[:, None] - range(channels)))


def coupled(random: Random, weights: np.ndarray, memory: float) -> np.ndarray:
    values = noise(random, len(weights), POINTS + SETTLING)
    for time in range(1, len(values)):
        values[time] += memory * values[time - 1] + weights @ values[time - 1]
    return values[SETTLING:]


def ring(strength: float, channels: int = 4) -> np.ndarray:
    return strength * np.roll(np.eye(channels), 1, axis=1)


def filtered(values: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    """At 100 Hz, forwards and backwards."""
    return np.asarray(
        signal.sosfiltfilt(signal.butter(4, band, "band", fs=100, output="sos"), values, 0)
    )


def drift(random: Random) -> np.ndarray:
    """A slope in each channel, and a slow wave that all share."""
    wave = np.sin(np.pi * TIME * random.uniform(0.5, 1.5) + random.uniform(0, 2 * np.pi))
    return np.asarray(2 * TIME * random.normal(size=4) + wave)


def spikes(random: Random) -> np.ndarray:
    return 8.0 * (random.random((POINTS, 1)) < 0.02)


def delayed(random: Random, condition: int) -> np.ndarray:
    source = slow(random, [0.6], POINTS + 3)[:, 0]
    return plain(random) + 0.7 * condition * np.array([source[k : k + POINTS] for k in range(4)]).T


def sawtooth(random: Random) -> np.ndarray:
    """At 100 Hz, about 8 Hz. Each channel's phase wanders on its own."""
    phase = random.uniform(0, 2 * np.pi, 4) + np.cumsum(0.5 + 0.3 * noise(random), axis=0)
    return np.asarray(signal.sawtooth(phase) + 0.3 * noise(random))


CONFOUNDS: dict[str, Recording] = {
    "autocorrelation, 0.6 against 0.75": lambda r, c: slow(r, [(0.6, 0.75)[c]] * 4),
    "spectrum, alpha against delta": rhythm,
    "amplitude over fixed sensor noise": lambda r, c: (2, 1)[c] * slow(r, [0.8] * 4) + noise(r),
    "zero-lag mixing": lambda r, c: conducted(plain(r), c),
    "lopsided mixing of unlike sources": lambda r, c: (
        slow(r, UNLIKE) @ (np.eye(4) + (0.1, 0.4)[c] * np.triu(np.ones((4, 4)), 1))
    ),
    "slow drift": lambda r, c: plain(r) + c * drift(r),
    "shared spikes": lambda r, c: plain(r) + c * spikes(r),
}
COUPLINGS: dict[str, Recording] = {
    "coupling of 0.3, in a ring": lambda r, c: coupled(r, ring(0.3 * c), 0.5),
    "coupling of 0.3, both ways": lambda r, c: coupled(r, ring(0.3 * c) + ring(0.3 * c).T, 0.3),
    "coupling of 0.1, in a ring": lambda r, c: coupled(r, ring(0.1 * c), 0.5),
    "coupling of 0.3, under fixed mixing": lambda r, c: conducted(
        coupled(r, ring(0.3 * c), 0.5), 1
    ),
}
HARDER: dict[str, Recording] = {
    "mixing of 12 like sources": lambda r, c: conducted(plain(r, 12), c),
    "mixing of 12 unlike sources": lambda r, c: conducted(slow(r, UNLIKE * 3), c),
    "mixing, under sensor noise": lambda r, c: conducted(plain(r), c) + noise(r) / 2,
    "mixing, filtered to 1–20 Hz": lambda r, c: filtered(conducted(plain(r), c), (1, 20)),
    "filter, 1–30 against 8–13 Hz": lambda r, c: filtered(plain(r), ((1, 30), (8, 13))[c]),
    "sawtooth waves against noise": lambda r, c: sawtooth(r) if c else plain(r),
    "rare events against noise": lambda r, c: r.poisson(0.05, (POINTS, 4)) if c else plain(r),
    "a shared source, with delays": delayed,
    "6 channels: spectrum": partial(rhythm, channels=6),
    "12 channels: spectrum": partial(rhythm, channels=12),
    "6 channels: mixing": lambda r, c: conducted(plain(r, 6), c, 6),
}
# By the lengths of the epochs in each condition.
EPOCHS = {
    "8 epochs of 40 against 5": ([40] * 8, [40] * 5),
    "1 epoch of 245 against 30 of 9": ([POINTS], [9] * 30),
}
RECORDINGS = CONFOUNDS | COUPLINGS | HARDER


def _recording(name: str, random: Random, condition: int) -> pd.DataFrame:
    if name in RECORDINGS:
        return pd.DataFrame(RECORDINGS[name](random, condition)).add_prefix("c")
    lengths = EPOCHS[name][condition]
    values = np.concatenate([conducted(slow(random, [0.6] * 4, points), 0) for points in lengths])
    return (
        pd.DataFrame(values).add_prefix("c").assign(epoch=np.repeat(range(len(lengths)), lengths))
    )


def simulated(name: str, number: int) -> pd.DataFrame:
    """A long table."""
    random = np.random.default_rng([number, *name.encode()])
    return pd.concat(
        _recording(name, random, place).round(4).assign(subject=f"s{subject}", condition=condition)
        for subject in range(SUBJECTS)
        for place, condition in enumerate("ab")
    )


def trial(name: str, number: int) -> list[bool]:
    """Whether raw Φ 3.0 differs, Φ beyond rhythm, and the answer."""
    logging.disable(logging.WARNING)
    results = finished(simulated(name, number), versions="3.0", seed=number)
    raw, beyond_rhythm, _ = results.calibrated["verdict"] == Verdict.SIGNIFICANT
    return [raw, beyond_rhythm, bool(results.answer.found)]


def rates(names: list[str], draws: int) -> Iterator[str]:
    yield "| the conditions differ in | raw Φ | beyond rhythm | found |"
    workers = get_reusable_executor(env=ONE_THREAD)
    for name in names:
        raw, beyond_rhythm, found = np.array([*workers.map(partial(trial, name), range(draws))]).T
        yield f"| {name} | {raw.mean():.0%} | {beyond_rhythm.mean():.0%} | {rate(found)} |"
