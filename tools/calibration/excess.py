"""Excess Φ of simulated nodes that are independent, each with its own persistence."""

from collections.abc import Iterator

import numpy as np

from tomphi.measures.networks import Networks
from tomphi.measures.surrogates import surrogates
from tomphi.network import streams
from tomphi.network.method import Method
from tomphi.network.sets import series_of

FLIPS = np.array([0.5, 0.4, 0.3, 0.2])  # each node's chance to change at a step
SURROGATES = 3


def independent_states(random: np.random.Generator, tokens: int) -> np.ndarray:
    flips = random.uniform(size=(tokens, 4)) < FLIPS
    return np.asarray((random.integers(2, size=4) + flips.cumsum(axis=0)) % 2 @ [1, 2, 4, 8])


def phi_and_excess(tokens: int, version: str, draws: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(tokens)
    lengths = np.array([tokens])
    series = [
        series_of(independent_states(random, tokens)[None], lengths, 4, 1)[0] for _ in range(draws)
    ]
    phi = Networks(series, Method()).mean_phi(version).phi
    keys = streams.numbers(streams.stream("excess", tokens), draws)
    copies = [surrogates(one, SURROGATES, key) for one, key in zip(series, keys, strict=True)]
    return phi, phi - [Networks(own, Method()).mean_phi(version).phi.mean() for own in copies]


def excess(draws: int) -> Iterator[str]:
    yield "| tokens | IIT | mean Φ | mean excess Φ ± standard error |"
    for tokens in (50, 200, 1000):
        for version in ("3.0", "4.0"):
            phi, gap = phi_and_excess(tokens, version, draws)
            error = gap.std(ddof=1) / np.sqrt(draws)
            yield f"| {tokens} | {version} | {phi.mean():.3f} | {gap.mean():+.4f} ± {error:.4f} |"
