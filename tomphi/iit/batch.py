"""`phi`: check the input, find the distinct networks, and hand them to an engine."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tomphi.errors import InputError
from tomphi.iit import limits
from tomphi.iit.result import PhiResult

# A probability summed from others may overshoot 0 or 1 by rounding, and is moved back.
_ROUNDING = 1e-12


def phi(
    tpm: ArrayLike, version: str = "3.0", states: ArrayLike | None = None, engine: str = "native"
) -> PhiResult:
    """Compute Φ of whole networks, in each of their states.

    Args:
        tpm: (..., 2**n, n), state-by-node: the probability that each node is on after each state.
            States are little-endian: node 0 is the lowest bit of a row's index.
        version: "3.0" (Oizumi et al. 2014) or "4.0" (Albantakis et al. 2023).
        states: a boolean mask (..., 2**n) of the states wanted; None is all of them.
        engine: "native", or "pyphi" for the reference implementation.
    """
    limits.check_names(version, engine)
    tpms = _checked_tpm(tpm, version)
    batch, (size, nodes) = tpms.shape[:-2], tpms.shape[-2:]
    wanted = _checked_states(states, tpms.shape[:-1]).reshape(-1, size)
    tpms = tpms.reshape(-1, size, nodes)

    seen: dict[bytes, int] = {}
    first_copy = [seen.setdefault(network.tobytes(), index) for index, network in enumerate(tpms)]
    if len(seen) == len(tpms):
        result = _compute(tpms, wanted, version, engine)
    else:
        distinct, copy_of = np.unique(first_copy, return_inverse=True)
        by_any_copy = np.zeros((len(distinct), size), dtype=bool)
        np.logical_or.at(by_any_copy, copy_of, wanted)
        shared = _compute(tpms[distinct], by_any_copy, version, engine)
        result = PhiResult.blank(len(tpms), size)
        for field in dataclasses.fields(result):
            getattr(result, field.name)[wanted] = getattr(shared, field.name)[copy_of][wanted]
    return PhiResult(**{k: v.reshape(batch + v.shape[1:]) for k, v in vars(result).items()})


def compile_kernels() -> None:
    """Compile the native engine, or load it from the cache. One compilation serves all sizes."""
    for version in limits.MAX_NODES:
        phi(np.full((4, 2), 0.5), version)


def _compute(
    tpms: NDArray[np.float64], wanted: NDArray[np.bool_], version: str, engine: str
) -> PhiResult:
    if engine == "pyphi":
        from tomphi.iit import reference

        return reference.compute(tpms, wanted, version)
    if version == "3.0":
        from tomphi.iit import iit3

        return iit3.compute(tpms, wanted)
    from tomphi.iit import iit4

    return iit4.compute(tpms, wanted)


def _checked_tpm(tpm: ArrayLike, version: str) -> NDArray[np.float64]:
    try:
        given = np.asarray(tpm)
        if given.dtype.kind not in "biufO":
            raise TypeError(f"its values are of type {given.dtype}")
        values = np.array(given, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"tpm: expected an array of probabilities: {error}") from error
    if values.ndim < 2 or values.shape[-2] != 2 ** values.shape[-1]:
        square = values.ndim >= 2 and values.shape[-2] == values.shape[-1]
        hint = "; a state-by-state matrix must be converted first" if square else ""
        raise InputError(
            f"tpm: expected shape (..., 2**n, n), state-by-node, got {values.shape}{hint}"
        )
    limits.check_nodes(version, values.shape[-1])
    valid = (values >= -_ROUNDING) & (values <= 1 + _ROUNDING)
    if not valid.all():
        place = tuple(int(index) for index in np.argwhere(~valid)[0])
        raise InputError(
            f"tpm{list(place)}: node {place[-1]} after state {place[-2]} is {values[place]}, "
            "not a probability from 0 to 1"
        )
    return values.clip(0.0, 1.0)


def _checked_states(states: ArrayLike | None, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    if states is None:
        return np.ones(shape, dtype=bool)
    expected = f"states: expected a boolean mask of shape {shape}"
    try:
        mask = np.asarray(states)
    except ValueError as error:
        raise InputError(f"{expected}: {error}") from error
    if mask.dtype != bool:
        raise InputError(f"{expected}, got values of type {mask.dtype}")
    if mask.shape[-1:] == shape[-1:]:
        try:
            return np.array(np.broadcast_to(mask, shape), order="C")
        except ValueError:
            pass
    raise InputError(f"{expected}, got shape {mask.shape}")
