"""Mean Φ of counted networks (2.2.7), and its excess over networks of uncoupled nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tomphi import iit
from tomphi.iit.exclusion import PRECISION
from tomphi.iit.result import unknown
from tomphi.jit import kernel
from tomphi.network import streams
from tomphi.network.transitions import count_transitions, state_by_node, with_prior

States = iit.PhiResult | iit.ComplexResult
VALUES_A_CALL = 2**22  # of the engine's result: states times mechanisms


@dataclass(frozen=True)
class MeanPhi:
    """Averages over the visited states, by their frequencies. One row a network."""

    phi: np.ndarray
    by_mechanism: np.ndarray
    system_phi: np.ndarray
    tied: np.ndarray  # the number of visited states in which a tie was broken
    phi_min: np.ndarray = field(default_factory=unknown)
    phi_max: np.ndarray = field(default_factory=unknown)
    phi_s_zero: np.ndarray = field(default_factory=unknown)
    """The share of the time in which `system_phi` is 0."""
    nodes: np.ndarray = field(default_factory=unknown)
    """Of the system; 0 counts where there is no complex."""


def by_state(
    tpm: np.ndarray,
    version: str,
    wanted: np.ndarray | None,
    engine: str = "native",
    system: str = "whole",
    cm: np.ndarray | None = None,
) -> States:
    """Φ of the whole network, or of each state's maximal complex."""
    compute = iit.maximal_complex if system == "complex" else iit.phi
    return compute(tpm, version, wanted, engine, cm=cm)


def averaged(result: States, occupancy: np.ndarray) -> MeanPhi:
    """A state that the TPM cannot reach has no weight."""
    weights = np.where(np.isnan(result.phi), 0.0, occupancy)
    weights /= weights.sum(axis=-1, keepdims=True)
    counted, size = weights > 0, weights.shape[-1]

    def mean(values: np.ndarray) -> np.ndarray:
        return np.asarray((weights * np.where(counted, values, 0.0)).sum(axis=-1))

    assert result.by_mechanism is not None
    vectors = np.where(counted[..., None], result.by_mechanism, 0.0)
    sizes = np.array([mask.bit_count() for mask in range(size)])
    return MeanPhi(
        phi=mean(result.phi),
        by_mechanism=(weights[..., None] * vectors).sum(axis=-2),
        system_phi=mean(result.system_phi),
        tied=(result.tied & counted).sum(axis=-1),
        phi_min=mean(result.phi_min),
        phi_max=mean(result.phi_max),
        phi_s_zero=mean(result.system_phi <= PRECISION["4.0"]).clip(max=1),
        nodes=mean(sizes[getattr(result, "nodes", size - 1)]),
    )


def mean_phi(
    counts: np.ndarray,
    occupancy: np.ndarray,
    version: str,
    engine: str = "native",
    system: str = "whole",
) -> MeanPhi:
    """`counts` is (networks, 2^n, 2^n)."""
    if counts.ndim > 2 and len(counts) > 1 and counts.size > VALUES_A_CALL:
        halves = zip(np.array_split(counts, 2), np.array_split(occupancy, 2), strict=True)
        first, second = (vars(mean_phi(*half, version, engine, system)) for half in halves)
        return MeanPhi(*(np.concatenate([first[name], second[name]]) for name in first))
    tpm = state_by_node(counts)
    return averaged(by_state(tpm, version, occupancy > 0, engine, system), occupancy)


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
    system: str = "whole",
    starts: Sequence[int] = (),
    lag: int = 1,
) -> float:
    """Mean Φ of `count` surrogates. Excess Φ is the series' own, less this.

    `starts` are the times at which later epochs begin. Spells stay within their epoch.
    """
    states = np.ascontiguousarray(states, dtype=np.int64)
    epochs = np.split(states, list(starts))

    def tally(own: np.uint64) -> tuple[np.ndarray, np.ndarray]:
        keys = [own, *streams.numbers(own, 2 * nodes + len(epochs))[2 * nodes + 1 :]]
        one = np.concatenate([surrogate(e, nodes, k) for e, k in zip(epochs, keys, strict=True)])
        return count_transitions(one, nodes, counted, lag), np.bincount(one, minlength=2**nodes)

    counts, occupancy = map(np.array, zip(*map(tally, streams.numbers(key, count)), strict=True))
    counts = with_prior(counts, prior)
    return float(mean_phi(counts, occupancy, version, engine, system).phi.mean())
