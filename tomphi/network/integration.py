"""Mean Φ of counted networks (2.2.7), and its excess over networks of uncoupled nodes."""

from dataclasses import dataclass

import numpy as np

from tomphi import iit
from tomphi.jit import kernel
from tomphi.network import streams
from tomphi.network.transitions import count_transitions, state_by_node, with_prior


@dataclass(frozen=True)
class MeanPhi:
    """Averages over the visited states, by their frequencies. One row a network."""

    phi: np.ndarray
    by_mechanism: np.ndarray
    system_phi: np.ndarray
    tied: np.ndarray  # the number of visited states in which a tie was broken


def mean_phi(
    counts: np.ndarray, occupancy: np.ndarray, version: str, engine: str = "native"
) -> MeanPhi:
    """`counts` is (networks, 2^n, 2^n). A state that the TPM cannot reach has no weight."""
    result = iit.phi(state_by_node(counts), version, occupancy > 0, engine)
    weights = np.where(np.isnan(result.phi), 0.0, occupancy)
    weights /= weights.sum(axis=-1, keepdims=True)
    counted = weights > 0
    vectors = np.where(counted[..., None], result.by_mechanism, 0.0)
    return MeanPhi(
        phi=(weights * np.where(counted, result.phi, 0.0)).sum(axis=-1),
        by_mechanism=(weights[..., None] * vectors).sum(axis=-2),
        system_phi=(weights * np.where(counted, result.system_phi, 0.0)).sum(axis=-1),
        tied=(result.tied & counted).sum(axis=-1),
    )


@kernel
def surrogate(states: np.ndarray, nodes: int, key: np.uint64) -> np.ndarray:
    """The series with each node's spells on, and its spells off, shuffled on their own.

    A node keeps its transition counts and dwell times exactly, and loses its timing against
    the others. Its first and last spells, which the ends of the series cut short, stay put.
    """
    result = np.zeros(len(states), np.int64)
    for node in range(nodes):
        spells, count = np.zeros(len(states), np.int64), 0
        for time in range(len(states)):
            if time == 0 or (states[time] ^ states[time - 1]) >> node & 1:
                count += 1
            spells[count - 1] += 1
        shuffled = spells.copy()
        for first in (1, 2):
            alike = max(0, (count - first) // 2)
            order = streams.permutation(streams.number(key, 2 * node + first), alike)
            for place in range(alike):
                shuffled[first + 2 * place] = spells[first + 2 * order[place]]
        time, on = 0, states[0] >> node & 1
        for spell in range(count):
            for _ in range(shuffled[spell]):
                result[time] |= on << node
                time += 1
            on ^= 1
    return result


def surrogate_phi(
    states: np.ndarray,
    nodes: int,
    version: str,
    count: int,
    key: np.uint64,
    engine: str = "native",
    counted: np.ndarray | None = None,
    prior: float = 0.0,
) -> float:
    """Mean Φ of `count` surrogates. Excess Φ is the series' own, less this."""
    states = np.ascontiguousarray(states, dtype=np.int64)
    series = [surrogate(states, nodes, own) for own in streams.numbers(key, count)]
    counts = with_prior(np.array([count_transitions(s, nodes, counted) for s in series]), prior)
    occupancy = np.array([np.bincount(one, minlength=2**nodes) for one in series])
    return float(mean_phi(counts, occupancy, version, engine).phi.mean())
