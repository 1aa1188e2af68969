"""Excess Φ of simulated nodes that are independent, each with its own persistence."""

from collections.abc import Iterator

import numpy as np

from tomphi.measures.phi import mean_phi, surrogate_phi
from tomphi.network import streams
from tomphi.network.transitions import count_transitions

FLIPS = np.array([0.5, 0.4, 0.3, 0.2])  # each node's chance to change at a step
SURROGATES = 3


def independent_states(random: np.random.Generator, tokens: int) -> np.ndarray:
    flips = random.uniform(size=(tokens, 4)) < FLIPS
    return np.asarray((random.integers(2, size=4) + flips.cumsum(axis=0)) % 2 @ [1, 2, 4, 8])


def phi_and_excess(tokens: int, version: str, draws: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(tokens)
    series = [independent_states(random, tokens) for _ in range(draws)]
    counts = np.array([count_transitions(states, 4) for states in series])
    phi = mean_phi(counts, np.array([np.bincount(s, minlength=16) for s in series]), version).phi
    keys = streams.numbers(streams.stream("excess", tokens), draws)
    base = [surrogate_phi(s, 4, version, SURROGATES, k) for s, k in zip(series, keys, strict=True)]
    return phi, phi - base


def excess(draws: int) -> Iterator[str]:
    yield "| tokens | IIT | mean Φ | mean excess Φ ± standard error |"
    for tokens in (50, 200, 1000):
        for version in ("3.0", "4.0"):
            phi, gap = phi_and_excess(tokens, version, draws)
            error = gap.std(ddof=1) / np.sqrt(draws)
            yield f"| {tokens} | {version} | {phi.mean():.3f} | {gap.mean():+.4f} ± {error:.4f} |"
