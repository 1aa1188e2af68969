"""Φ of each state of a network, and its mean over the states (Li 2025, 2.2.7)."""

from dataclasses import dataclass

import numpy as np

from tomphi import iit
from tomphi.iit.exclusion import PRECISION
from tomphi.network.transitions import state_by_node

States = iit.PhiResult | iit.ComplexResult
VALUES_A_CALL = 2**22  # of the engine's result: states times mechanisms


@dataclass(frozen=True)
class MeanPhi:
    """Averages over the visited states, by their frequencies. One row a network."""

    phi: np.ndarray
    log_phi: np.ndarray  # of 1 + Φ in each state
    mechanism_phi: np.ndarray  # summed over the concepts or distinctions
    by_mechanism: np.ndarray
    system_phi: np.ndarray
    tied: np.ndarray  # the number of visited states in which a tie was broken
    phi_min: np.ndarray
    phi_max: np.ndarray
    phi_s_zero: np.ndarray  # the share of the time in which `system_phi` is 0
    nodes: np.ndarray  # of the system; 0 counts where there is no complex


def by_state(
    tpm: np.ndarray,
    version: str,
    wanted: np.ndarray | None,
    engine: str = "native",
    system: str = "whole",
    cm: np.ndarray | None = None,
) -> States:
    """`iit.phi` of the `wanted` states or, if `system` is "complex", `iit.maximal_complex`."""
    compute = iit.maximal_complex if system == "complex" else iit.phi
    return compute(tpm, version, wanted, engine, cm=cm)


def averaged(result: States, occupancy: np.ndarray) -> MeanPhi:
    """Average over states by `occupancy`, (..., states). One that is unreachable has no weight."""
    weights = np.where(np.isnan(result.phi), 0.0, occupancy)
    weights /= weights.sum(axis=-1, keepdims=True)
    counted = weights > 0
    states = weights.shape[-1]

    def mean(values: np.ndarray) -> np.ndarray:
        return np.asarray((weights * np.where(counted, values, 0.0)).sum(axis=-1))

    assert result.by_mechanism is not None and result.mechanism_phi is not None
    vectors = np.where(counted[..., None], result.by_mechanism, 0.0)
    sizes = np.array([mask.bit_count() for mask in range(states)])
    return MeanPhi(
        phi=mean(result.phi),
        log_phi=mean(np.log1p(result.phi)),
        mechanism_phi=mean(result.mechanism_phi.sum(axis=-1)),
        by_mechanism=(weights[..., None] * vectors).sum(axis=-2),
        system_phi=mean(result.system_phi),
        tied=(result.tied & counted).sum(axis=-1),
        phi_min=mean(result.phi_min),
        phi_max=mean(result.phi_max),
        phi_s_zero=mean(result.system_phi <= PRECISION["4.0"]).clip(max=1),
        nodes=mean(sizes[getattr(result, "nodes", states - 1)]),
    )


def mean_phi(
    counts: np.ndarray,
    occupancy: np.ndarray,
    version: str,
    engine: str = "native",
    system: str = "whole",
) -> MeanPhi:
    """Mean Φ from `counts`, (networks, states, states), and `occupancy`, (networks, states)."""
    if counts.ndim > 2 and len(counts) > 1 and counts.size > VALUES_A_CALL:
        halves = zip(np.array_split(counts, 2), np.array_split(occupancy, 2), strict=True)
        first, second = (vars(mean_phi(*half, version, engine, system)) for half in halves)
        return MeanPhi(*(np.concatenate([first[name], second[name]]) for name in first))
    tpm = state_by_node(counts)
    return averaged(by_state(tpm, version, occupancy > 0, engine, system), occupancy)


def require_engine(engine: str) -> None:
    """Refuse now, if this engine is not installed."""
    if engine == "pyphi":
        iit.phi([[0.5, 0.5]] * 4, "4.0", [False] * 4, engine)
