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
    """A checked batch of networks, flattened to one axis."""

    tpms: NDArray[np.float64]  # (networks, states, nodes)
    batch: tuple[int, ...]  # the leading shape in which they were given
    inputs: Inputs
    labels: Sequence[Any] | None


def is_substrate(network: Any) -> bool:
    """Tell whether `network` is PyPhi's `Substrate`, or is like one."""
    return all(hasattr(network, name) for name in ("tpm", "cm", "node_labels"))


def networks(tpm: Any, cm: ArrayLike | None) -> Networks:
    """Check and return the networks in `tpm` and `cm`, in any form that `iit.phi` takes."""
    labels = None
    if is_substrate(tpm):
        substrate = tpm
        tpm = substrate.tpm
        labels = list(substrate.node_labels)
        if cm is None:
            cm = substrate.cm
    values = _probabilities(tpm)
    tpms = values.reshape(-1, *values.shape[-2:])
    inputs = None if cm is None else _inputs(cm, tpms)
    return Networks(tpms, values.shape[:-2], inputs, labels)


def one_network(tpm: Any, cm: ArrayLike | None) -> Networks:
    """Do as `networks` does, and refuse a batch."""
    network = networks(tpm, cm)
    if network.batch:
        raise InputError(f"tpm: expected one network, got a batch of shape {network.batch}")
    return network


def by_node(values: NDArray[Any]) -> NDArray[Any]:
    """Turn PyPhi's forms (2, ..., 2, n) and (2, ..., 2, n, 2) into (2**n, n). Others stay.

    At four nodes the form with P(off) beside P(on) has the shape of a batch. Its pairs sum to 1.
    """
    n = values.ndim - 2
    has_pairs = values.shape == (2,) * n + (n, 2)
    if has_pairs and np.allclose(values.sum(axis=-1), 1, rtol=0, atol=1e-9):
        values = values[..., 1]
    n = values.ndim - 1
    if n > 1 and values.shape == (2,) * n + (n,):
        return values.reshape(-1, n, order="F")
    return values


def _unmasked(argument: Any) -> NDArray[Any]:
    values = np.ma.asarray(argument) if isinstance(argument, list | tuple) else argument
    if np.ma.is_masked(values):
        raise ValueError("some of its values are masked, and nothing is filled in")
    return np.asarray(values)


def _probabilities(tpm: Any) -> NDArray[np.float64]:
    try:
        array = _unmasked(tpm)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its values are of type {array.dtype}")
        values = np.array(by_node(np.asarray(array, dtype=np.float64)), order="C")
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


def _array(argument: Any, expected: str) -> NDArray[Any]:
    try:
        return _unmasked(argument)
    except ValueError as error:
        raise InputError(f"{expected}: {error}") from error


def _zeros_and_ones(argument: Any, shape: tuple[int, ...], expected: str) -> NDArray[np.bool_]:
    values = _array(argument, expected)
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
    missing_links = np.argwhere(~linked & (moved > _ROUNDING))
    if len(missing_links):
        sender, receiver = missing_links[0]
        raise InputError(
            f"cm[{sender}, {receiver}] is 0, but in the TPM node {sender} moves the probability of "
            f"node {receiver} by up to {moved[sender, receiver]:.3g}. Rows of cm are the senders."
        )
    return inputs_of(linked)


def states(wanted: ArrayLike | None, networks: Networks) -> NDArray[np.bool_]:
    """Return `wanted`, which must broadcast to the batch, as (networks, states). None is all."""
    shape = (*networks.batch, networks.tpms.shape[1])
    if wanted is None:
        return np.ones(networks.tpms.shape[:2], dtype=bool)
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


def _is_whole_number(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def state(argument: Any, n: int) -> int:
    """Return the row of a state of `n` nodes.

    `argument` is that index itself, or the nodes' values, first node first: (1, 0, 0) or "100".
    """
    expected = f"state: expected an index from 0 to {2**n - 1}, or {n} values of 0 and 1"
    if _is_whole_number(argument):
        if not 0 <= argument < 2**n:
            raise InputError(f"{expected}, got {argument}")
        return int(argument)
    values = argument
    if isinstance(argument, str):
        values = ["01".find(digit) for digit in argument]  # Any other digit is -1, and is refused.
    nodes_on = np.flatnonzero(_zeros_and_ones(values, (n,), expected))
    return mask_of(tuple(nodes_on.tolist()))


def labels(argument: Sequence[Any] | None, n: int) -> tuple[str, ...]:
    """Return `n` different names for the nodes, as text. None is A, B, C and so on."""
    names = tuple(map(str, string.ascii_uppercase[:n] if argument is None else argument))
    if len(names) != n or len(set(names)) != n:
        raise InputError(f"labels: expected {n} different names, got {list(names)}")
    return names


def nodes(argument: Any, names: tuple[str, ...]) -> int:
    """Return a subsystem's bit mask, from that mask or a list of indices or of `names`.

    None is every node.
    """
    n = len(names)
    if argument is None:
        return 2**n - 1
    expected = (
        f"nodes: expected a bit mask from 1 to {2**n - 1}, or a list of different nodes, "
        f"by index from 0 or by label ({', '.join(names)}); got {argument!r}"
    )
    if _is_whole_number(argument):
        if not 0 < argument < 2**n:
            raise InputError(expected)
        return int(argument)
    is_single = isinstance(argument, str) or not np.iterable(argument)
    listed = [argument] if is_single else list(argument)
    indices: list[Any] = [
        names.index(node) if isinstance(node, str) and node in names else node for node in listed
    ]
    known = all(_is_whole_number(index) and 0 <= index < n for index in indices)
    if not (indices and known and len(set(indices)) == len(indices)):
        raise InputError(expected)
    return mask_of(tuple(map(int, indices)))
