"""The engine's arguments: every form in which a network, a state or a subsystem is taken."""

import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tomphi.errors import InputError
from tomphi.iit import limits
from tomphi.iit.connections import Inputs, influence, inputs_of, mask_of

# A probability summed from others may overshoot 0 or 1 by rounding, and is moved back.
_ROUNDING = 1e-12


class Networks(NamedTuple):
    tpms: NDArray[np.float64]  # (networks, states, nodes)
    batch: tuple[int, ...]
    inputs: Inputs
    labels: Sequence[Any] | None


def is_substrate(given: Any) -> bool:
    """Whether it is PyPhi's `Substrate`, or is like one."""
    return all(hasattr(given, name) for name in ("tpm", "cm", "node_labels"))


def networks(tpm: Any, cm: ArrayLike | None) -> Networks:
    labels = None
    if is_substrate(tpm):
        tpm, cm, labels = tpm.tpm, tpm.cm if cm is None else cm, list(tpm.node_labels)
    values = _probabilities(tpm)
    tpms = values.reshape(-1, *values.shape[-2:])
    return Networks(tpms, values.shape[:-2], None if cm is None else _inputs(cm, tpms), labels)


def one_network(tpm: Any, cm: ArrayLike | None) -> Networks:
    found = networks(tpm, cm)
    if found.batch:
        raise InputError(f"tpm: expected one network, got a batch of shape {found.batch}")
    return found


def by_node(values: NDArray[Any]) -> NDArray[Any]:
    """PyPhi's forms with an axis for each node, as (2**n, n). Any other array stays as it is.

    At four nodes the form with P(off) beside P(on) has the shape of a batch. Its pairs sum to 1.
    """
    n = values.ndim - 2
    if values.shape == (*(2,) * n, n, 2) and np.allclose(values.sum(axis=-1), 1, 0, 1e-9):
        values = values[..., 1]
    n = values.ndim - 1
    return values.reshape(-1, n, order="F") if n > 1 and values.shape == (*(2,) * n, n) else values


def _unmasked(given: Any) -> NDArray[Any]:
    values = np.ma.asarray(given) if isinstance(given, list | tuple) else given
    if np.ma.is_masked(values):
        raise ValueError("some of its values are masked, and nothing is filled in")
    return np.asarray(values)


def _probabilities(tpm: Any) -> NDArray[np.float64]:
    try:
        given = _unmasked(tpm)
        if given.dtype.kind not in "biufO":
            raise TypeError(f"its values are of type {given.dtype}")
        values = np.array(by_node(np.asarray(given, dtype=np.float64)), order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"tpm: expected an array of probabilities: {error}") from error
    if values.ndim < 2 or values.shape[-2] != 2 ** values.shape[-1]:
        square = values.ndim == 2 and values.shape[0] == values.shape[1]
        hint = "; a state-by-state matrix must be converted first" if square else ""
        raise InputError(
            "tpm: expected shape (..., 2**n, n), state-by-node; or for one network of binary nodes "
            "(2, ..., 2, n), or (2, ..., 2, n, 2) with pairs that sum to 1; "
            f"got {values.shape}{hint}"
        )
    limits.check_network(values.shape[-1])
    valid = (values >= -_ROUNDING) & (values <= 1 + _ROUNDING)
    if not valid.all():
        place = tuple(int(index) for index in np.argwhere(~valid)[0])
        raise InputError(
            f"tpm{list(place)}: node {place[-1]} after state {place[-2]} is {values[place]}, "
            "not a probability from 0 to 1"
        )
    return values.clip(0.0, 1.0)


def _array(given: Any, expected: str) -> NDArray[Any]:
    try:
        return _unmasked(given)
    except ValueError as error:
        raise InputError(f"{expected}: {error}") from error


def _zeros_and_ones(given: Any, shape: tuple[int, ...], expected: str) -> NDArray[np.bool_]:
    values = _array(given, expected)
    if values.shape != shape:
        raise InputError(f"{expected}, got shape {values.shape}")
    if values.dtype.kind not in "biuf" or not np.isin(values, (0, 1)).all():
        raise InputError(f"{expected}, got other values")
    return values.astype(bool)


def _inputs(cm: ArrayLike, tpms: NDArray[np.float64]) -> Inputs:
    n = tpms.shape[-1]
    linked = _zeros_and_ones(cm, (n, n), f"cm: expected a {n} by {n} matrix of 0 and 1")
    if linked.all():
        return None
    moved = influence(tpms)
    for sender, receiver in np.argwhere(~linked & (moved > _ROUNDING))[:1]:
        raise InputError(
            f"cm[{sender}, {receiver}] is 0, but in the TPM node {sender} moves the probability of "
            f"node {receiver} by up to {moved[sender, receiver]:.3g}. Rows of cm are the senders."
        )
    return inputs_of(linked)


def states(wanted: ArrayLike | None, found: Networks) -> NDArray[np.bool_]:
    """A mask (networks, states)."""
    shape = (*found.batch, found.tpms.shape[1])
    if wanted is None:
        return np.ones(found.tpms.shape[:2], dtype=bool)
    expected = f"states: expected a boolean mask of shape {shape}"
    mask = _array(wanted, expected)
    if mask.dtype != bool:
        raise InputError(f"{expected}, got values of type {mask.dtype}")
    if mask.shape[-1:] == shape[-1:]:
        try:
            return np.array(np.broadcast_to(mask, shape), order="C").reshape(-1, shape[-1])
        except ValueError:
            pass
    raise InputError(f"{expected}, got shape {mask.shape}")


def _is_whole_number(given: Any) -> bool:
    return isinstance(given, int | np.integer) and not isinstance(given, bool)


def state(given: Any, n: int) -> int:
    """From a row's index, or from the nodes' values, first node first: (1, 0, 0) or "100"."""
    expected = f"state: expected an index from 0 to {2**n - 1}, or {n} values of 0 and 1"
    if _is_whole_number(given):
        if not 0 <= given < 2**n:
            raise InputError(f"{expected}, got {given}")
        return int(given)
    values = ["01".find(digit) for digit in given] if isinstance(given, str) else given
    return mask_of(tuple(np.flatnonzero(_zeros_and_ones(values, (n,), expected)).tolist()))


def labels(given: Sequence[Any] | None, n: int) -> tuple[str, ...]:
    found = tuple(map(str, string.ascii_uppercase[:n] if given is None else given))
    if len(found) != n or len(set(found)) != n:
        raise InputError(f"labels: expected {n} different names, got {list(found)}")
    return found


def nodes(given: Any, names: tuple[str, ...]) -> int:
    """From a bit mask, or from a list of indices or labels. None is every node."""
    n = len(names)
    if given is None:
        return 2**n - 1
    expected = (
        f"nodes: expected a bit mask from 1 to {2**n - 1}, or a list of different nodes, "
        f"by index from 0 or by label ({', '.join(names)}); got {given!r}"
    )
    if _is_whole_number(given):
        if not 0 < given < 2**n:
            raise InputError(expected)
        return int(given)
    listed = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    chosen: list[Any] = [
        names.index(one) if isinstance(one, str) and one in names else one for one in listed
    ]
    known = all(_is_whole_number(one) and 0 <= one < n for one in chosen)
    if not (chosen and known and len(set(chosen)) == len(chosen)):
        raise InputError(expected)
    return mask_of(tuple(map(int, chosen)))
