"""`phi` and `maximal_complex`: find the distinct networks, and hand them to an engine."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tomphi.iit import limits, validation
from tomphi.iit.result import ComplexResult, PhiResult


def phi(
    tpm: ArrayLike,
    version: str = "3.0",
    states: ArrayLike | None = None,
    engine: str = "native",
    *,
    cm: ArrayLike | None = None,
) -> PhiResult:
    """Compute Φ of whole networks, in each of their states.

    Args:
        tpm: (..., 2**n, n), state-by-node: the probability that each node is on after each state.
            States are little-endian: node 0 is the lowest bit of a row's index. One network may
            also be PyPhi's `Substrate`, or an array with an axis for each node.
        version: "3.0" (Oizumi et al. 2014), "4.0" (Albantakis et al. 2023) or "4.0-2026".
        states: a boolean mask (..., 2**n) of the states wanted; None is all of them.
        engine: "native", or "pyphi" for the reference implementation.
        cm: (n, n), 1 where the row's node is an input of the column's. None is the substrate's,
            or else all ones.
    """
    limits.check_names(version, engine)
    found = validation.networks(tpm, cm)
    limits.check_nodes(version, found.tpms.shape[-1])
    wanted = validation.states(states, found)
    if engine == "pyphi":
        from tomphi.iit.reference import compute
    else:
        from tomphi.iit.native import compute
    return PhiResult(**_once_each(compute, found, wanted, version), version=version)


def maximal_complex(
    tpm: ArrayLike,
    version: str = "4.0",
    states: ArrayLike | None = None,
    engine: str = "native",
    *,
    cm: ArrayLike | None = None,
) -> ComplexResult:
    """Find the subsystem that is most integrated, and its Φ, in each state. Arguments are `phi`'s.

    A network may be larger than `phi` allows, if no loop of connections is.
    """
    limits.check_names(version, engine)
    found = validation.networks(tpm, cm)
    limits.checked_connections(version, found.tpms, found.inputs)
    wanted = validation.states(states, found)
    if engine == "pyphi":
        from tomphi.iit.reference import maximal
    else:
        from tomphi.iit.search import maximal
    return ComplexResult(**_once_each(maximal, found, wanted, version), version=version)


def compile_kernels() -> None:
    """Compile the native engine, or load it from the cache. One compilation serves all sizes."""
    for version in limits.MAX_NODES:
        phi(np.full((4, 2), 0.5), version)


def _once_each(
    compute: Callable[..., Any], found: validation.Networks, wanted: NDArray[np.bool_], version: str
) -> dict[str, Any]:
    """A result's arrays in the shape of the batch, in which a network may repeat."""
    tpms = found.tpms
    seen: dict[bytes, int] = {}
    first_copy = [seen.setdefault(network.tobytes(), index) for index, network in enumerate(tpms)]
    if len(seen) == len(tpms):
        fields = compute(tpms, wanted, version, found.inputs).arrays()
    else:
        distinct, copy_of = np.unique(first_copy, return_inverse=True)
        by_any_copy = np.zeros((len(distinct), wanted.shape[1]), dtype=bool)
        np.logical_or.at(by_any_copy, copy_of, wanted)
        fields = compute(tpms[distinct], by_any_copy, version, found.inputs).arrays()
        for name, values in fields.items():
            if values is not None:
                fields[name] = values[copy_of]
                fields[name][~wanted] = np.nan if values.dtype == float else 0
    return {
        name: None if values is None else values.reshape(found.batch + values.shape[1:])
        for name, values in fields.items()
    }
