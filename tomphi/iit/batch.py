"""`phi` and `maximal_complex`: find the distinct networks, and hand them to an engine."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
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
    workers: int = 1,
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
        workers: the threads that share a batch's networks. The values do not depend on it.
    """
    limits.check_names(version, engine)
    limits.check_workers(workers, engine)
    found = validation.networks(tpm, cm)
    limits.check_nodes(version, found.tpms.shape[-1])
    wanted = validation.states(states, found)
    if engine == "pyphi":
        from tomphi.iit.reference import compute
    else:
        from tomphi.iit.native import compute
    return PhiResult(**_once_each(compute, found, wanted, version, workers), version=version)


def maximal_complex(
    tpm: ArrayLike,
    version: str = "4.0",
    states: ArrayLike | None = None,
    engine: str = "native",
    *,
    cm: ArrayLike | None = None,
    workers: int = 1,
) -> ComplexResult:
    """Find the subsystem that is most integrated, and its Φ, in each state. Arguments are `phi`'s.

    A network may be larger than `phi` allows, if no loop of connections is.
    """
    limits.check_names(version, engine)
    limits.check_workers(workers, engine)
    found = validation.networks(tpm, cm)
    limits.checked_connections(version, found.tpms, found.inputs)
    wanted = validation.states(states, found)
    if engine == "pyphi":
        from tomphi.iit.reference import maximal
    else:
        from tomphi.iit.search import maximal
    return ComplexResult(**_once_each(maximal, found, wanted, version, workers), version=version)


def compile_kernels() -> None:
    """Compile the native engine, or load it from the cache. One compilation serves all sizes."""
    for version in limits.MAX_NODES:
        phi(np.full((4, 2), 0.5), version)


def _in_threads(
    compute: Callable[..., Any], workers: int, tpms: NDArray[np.float64], wanted: NDArray[np.bool_]
) -> dict[str, Any]:
    """A result's arrays. The kernels let go of the interpreter's lock, so threads are enough."""
    if workers == 1 or len(tpms) < 2:
        return dict(compute(tpms, wanted).arrays())
    # Ctrl-C reaches this thread alone, and a piece that has begun is finished: so they are short,
    # about a tenth of a second under the slowest version.
    seconds = len(tpms) * limits.seconds_per_network("3.0", tpms.shape[-1])
    count = int(min(len(tpms), max(16 * workers, 10 * seconds)))
    pool = ThreadPoolExecutor(workers)
    try:
        pieces = pool.map(compute, np.array_split(tpms, count), np.array_split(wanted, count))
        parts = [piece.arrays() for piece in pieces]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return {
        name: None if first is None else np.concatenate([part[name] for part in parts])
        for name, first in parts[0].items()
    }


def _once_each(
    compute: Callable[..., Any],
    found: validation.Networks,
    wanted: NDArray[np.bool_],
    version: str,
    workers: int,
) -> dict[str, Any]:
    """A result's arrays in the shape of the batch, in which a network may repeat."""
    tpms = found.tpms
    compute = partial(_in_threads, partial(compute, version=version, inputs=found.inputs), workers)
    seen: dict[bytes, int] = {}
    first_copy = [seen.setdefault(network.tobytes(), index) for index, network in enumerate(tpms)]
    if len(seen) == len(tpms):
        fields = compute(tpms, wanted)
    else:
        distinct, copy_of = np.unique(first_copy, return_inverse=True)
        by_any_copy = np.zeros((len(distinct), wanted.shape[1]), dtype=bool)
        np.logical_or.at(by_any_copy, copy_of, wanted)
        fields = compute(tpms[distinct], by_any_copy)
        for name, values in fields.items():
            if values is not None:
                fields[name] = values[copy_of]
                fields[name][~wanted] = np.nan if values.dtype == float else 0
    return {
        name: None if values is None else values.reshape(found.batch + values.shape[1:])
        for name, values in fields.items()
    }
