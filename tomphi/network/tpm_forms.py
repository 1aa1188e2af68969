"""A network from a transition matrix that someone else made."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tomphi.errors import InputError
from tomphi.iit import validation
from tomphi.network.transitions import state_by_node

ROUNDING = 0.01
"""A row of probabilities, as printed, may miss a sum of 1 by this much."""


@dataclass(frozen=True)
class GivenNetwork:
    """A TPM in the engine's form, and what its given form showed."""

    form: str
    tpm: np.ndarray  # state-by-node
    weights: np.ndarray  # each state's share of the time
    d: float | None  # percent distance from conditional independence, where the form can show it
    never_left: int = 0


def nodes_of(shape: tuple[int, ...]) -> int | None:
    """The size of the network whose TPM has this shape, in any of the three forms."""
    if len(shape) > 2:
        return shape[-1] if shape[:-1] == (2,) * shape[-1] else None
    if len(shape) < 2 or shape[0] < 4:
        return None
    nodes = shape[0].bit_length() - 1
    return nodes if shape[0] == 2**nodes and shape[1] in (nodes, shape[0]) else None


def could_be_tpm(values: np.ndarray) -> bool:
    """Whether a table has the shape and the values of a TPM, of nodes with any number of states."""
    if values.ndim != 2 or min(values.shape) < 2 or values.min() < 0:
        return False
    rows, columns = values.shape
    if rows == columns:
        sums = [values.sum(axis=axis) for axis in (0, 1)]
        shares = any(np.isin(total.round(1), (0, 1)).all() for total in sums)
        percent = any(np.allclose(total, 100, ROUNDING) for total in sums)
        return shares or percent or not (values % 1).any()
    if values.max() > 1:
        return False
    nodes = max(round(values[0].sum()), 1)  # if there is a column for each state of each node
    by_value = np.allclose(values.sum(axis=1), nodes, ROUNDING) and nodes < 64
    return nodes_of(values.shape) is not None or (by_value and (columns / nodes) ** nodes == rows)


def _refuse_dependence(
    shares: np.ndarray, rebuilt: np.ndarray, place: Callable[[int], str]
) -> None:
    """Beyond what the rounding of the printed probabilities explains."""
    steps = (10.0**-digits for digits in range(9) if np.allclose(shares, shares.round(digits), 0))
    rounding = min(ROUNDING, len(shares) * next(steps, 1e-8))
    gaps = np.where(shares.any(axis=1), np.abs(shares - rebuilt).max(axis=1), 0)
    if gaps.max() > rounding:
        raise InputError(
            f"{place(int(gaps.argmax()))}: the nodes' next values are not conditionally "
            "independent, as IIT requires. To take Φ of another TPM, of independent nodes with the "
            "same probabilities each, say --convert"
        )


def from_matrix(values: np.ndarray, place: Callable[[int], str], convert: bool) -> GivenNetwork:
    """`values` has a shape that `nodes_of` knows; `place` names a row of it.

    Counts are a sample, whose independence is tested. Probabilities must have it, unless `convert`.
    """
    values = validation.by_node(values)
    by_node = values.shape[0] != values.shape[1]
    totals = values.sum(axis=1)
    counted = not by_node and (values == values.round()).all() and totals.max() > 1
    outside = values < 0 if counted else (values < 0) | (values > 1 + 1e-12)
    if outside.any():
        row, column = np.argwhere(outside)[0]
        raise InputError(f"{place(row)}: {values[row, column]:g} is not a probability from 0 to 1")
    if by_node:
        return GivenNetwork("state-by-node", values, long_run(state_by_state(values)), None)
    left = totals > 0
    unnormalized = left & (abs(totals - 1) > ROUNDING)
    if unnormalized.any() and not counted:
        row = unnormalized.argmax()
        by_column = abs(values.sum(axis=0) - 1).max() <= ROUNDING
        raise InputError(
            f"{place(int(row))}: the probabilities of the next state sum to {totals[row]:g}, not 1"
            + ("; the columns do sum to 1, so transpose it" if by_column else "")
        )
    if not left.any():
        raise InputError(f"{place(0)}: every number in the matrix is 0")
    shares = values / np.where(left, totals, 1)[:, None]
    tpm = state_by_node(values if counted else shares)
    rebuilt = state_by_state(tpm)
    if not (counted or convert):
        _refuse_dependence(values, rebuilt, place)
    if counted:
        form, weights = "transition counts", totals / totals.sum()
    else:
        form, weights = "state-by-state", long_run(np.where(left[:, None], shares, rebuilt))
    return GivenNetwork(form, tpm, weights, distance(values), int((~left).sum()))


def distance(counts: np.ndarray) -> float:
    """d = 100 ‖T - T'‖ / ‖T‖ over the states that are left, T' having independent nodes."""
    left = counts.any(axis=1)
    shares = counts / np.where(left, counts.sum(axis=1), 1)[:, None]
    gaps = (shares - state_by_state(state_by_node(shares)))[left]
    return round(float(100 * np.linalg.norm(gaps) / np.linalg.norm(shares)), 9)


def state_by_state(tpm: np.ndarray) -> np.ndarray:
    """The chain in which nodes are independent, given the state before."""
    on = np.arange(len(tpm))[:, None] >> np.arange(tpm.shape[1]) & 1
    return np.where(on[None], tpm[:, None], 1 - tpm[:, None]).prod(axis=2)


def long_run(chain: np.ndarray) -> np.ndarray:
    """The share of time that a chain spends in each state, from a start drawn uniformly.

    Staying put half of the time keeps the shares and removes any period, so the powers converge.
    """
    power = (chain + np.eye(len(chain))) / 2
    for _ in range(80):
        power = power @ power
        power /= power.sum(axis=1, keepdims=True)
    return power.mean(axis=0)
