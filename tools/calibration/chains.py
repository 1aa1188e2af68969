"""Size and power of the two assumption tests, on simulated chains."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from tomphi.network import independence
from tomphi.network.transitions import ALPHA, assumptions, count_transitions

NODES, POINTS = (2, 3, 4, 5, 6), (50, 100, 250, 1000)
BURN_IN = 50
Random = np.random.Generator


def _signs(nodes: int) -> np.ndarray:
    return np.asarray(2 * (np.arange(2**nodes)[:, None] >> np.arange(nodes) & 1) - 1)


def coins(random: Random, nodes: int) -> np.ndarray:
    return np.full((2**nodes, nodes), 0.5)


def independent(random: Random, nodes: int) -> np.ndarray:
    """Each node keeps its value with a chance of its own, from 0.5 to 0.9."""
    return np.asarray(0.5 + _signs(nodes) * random.uniform(0, 0.4, nodes))


def coupled(random: Random, nodes: int) -> np.ndarray:
    """A node's mean is tanh of a random weighting of all nodes."""
    weights = random.normal(size=(nodes, nodes)) / np.sqrt(nodes)
    return np.asarray((1 + np.tanh(_signs(nodes) @ weights)) / 2)


def arbitrary(random: Random, nodes: int) -> np.ndarray:
    """Each entry of the TPM is uniform from 0 to 1."""
    return random.uniform(size=(2**nodes, nodes))


CHAINS: list[Callable[[Random, int], np.ndarray]] = [coins, independent, coupled, arbitrary]


def walks(
    kind: Callable[[Random, int], np.ndarray],
    nodes: int,
    points: int,
    draws: int,
    memory: float = 0,
    common: float = 0,
) -> np.ndarray:
    """(draws, points) of states, each row from a TPM of its own.

    With chance `memory` a node takes its value of two steps ago, so the chain is second-order.
    With chance `common` the second node takes the first's new value, which makes them dependent.
    """
    random = np.random.default_rng([CHAINS.index(kind), nodes, points])
    tpms = np.array([kind(random, nodes) for _ in range(draws)])
    powers, states = 2 ** np.arange(nodes), list(random.integers(2**nodes, size=(2, draws)))
    for _ in range(BURN_IN + points):
        on = random.uniform(size=(draws, nodes)) < tpms[np.arange(draws), states[-1]]
        on = np.where(random.uniform(size=on.shape) < memory, states[-2][:, None] & powers > 0, on)
        on[:, 1] = np.where(random.uniform(size=draws) < common, on[:, 0], on[:, 1])
        states.append(on @ powers)
    return np.array(states[-points:]).T


def rejected(series: np.ndarray, nodes: int, test: str) -> float:
    """The share of series with p of 0.05 or less. `test` is a `markov_df`, or "independence"."""
    if test == "independence":
        p = [independence.p_value(count_transitions(states, nodes)) for states in series]
    else:
        p = [assumptions(states, nodes, test).p for states in series]
    return float(np.mean(np.array(p) <= ALPHA))


def _table(title: str, cell: Callable[[int, int], list[float]]) -> Iterator[str]:
    yield f"\n| {title} | {' | '.join(f'{points:,} points' for points in POINTS)} |"
    for nodes in NODES:
        cells = (", ".join(f"{100 * one:.1f}" for one in cell(nodes, points)) for points in POINTS)
        yield f"| {nodes} | {' | '.join(cells)} |"


def size(draws: int) -> Iterator[str]:
    yield f"Percent rejected of {draws:,}: {', '.join(kind.__name__ for kind in CHAINS)}"
    series = {(c, n, t): walks(c, n, t, draws) for c, n, t in product(CHAINS, NODES, POINTS)}
    for test in ("moments", "observed", "full", "independence"):
        rates = {key: rejected(own, key[1], test) for key, own in series.items()}
        yield from _table(test, lambda *key, rates=rates: [rates[one, *key] for one in CHAINS])


def power(draws: int) -> Iterator[str]:
    yield f"Percent rejected of {draws:,} coupled chains, with a fault of 0.1, 0.2 and 0.4"
    for test, fault in (("moments", "memory"), ("independence", "common")):

        def cell(nodes: int, points: int, test: str = test, fault: str = fault) -> list[float]:
            drawn = (walks(coupled, nodes, points, draws, **{fault: x}) for x in (0.1, 0.2, 0.4))
            return [rejected(series, nodes, test) for series in drawn]

        yield from _table(test, cell)
