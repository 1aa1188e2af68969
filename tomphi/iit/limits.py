"""How large a network may be, what it costs, and how closely two engines must agree."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tomphi.errors import InputError
from tomphi.iit.connections import Inputs, influence, inputs_of, loops, members

MIN_NODES = 2
REVISED = "4.0-2026"
MAX_NODES = {"3.0": 6, "4.0": 8, REVISED: 8}
"""Of a system."""
MAX_NETWORK = 16
"""Of a network in which systems are sought."""
ENGINES = ("native", "pyphi")
TAGS = {"3.0": "3", "4.0": "4", REVISED: "4_2026"}
"""What ends the name of a version's columns."""

COMPLEX_FACTOR = 1.3
"""The cost of a search for the maximal complex, against the whole network's Φ."""

# Seconds for the visited states of a counted network of 2, 3, ... nodes, from the benchmark's
# `sizes` row. Larger networks are extrapolated.
_SECONDS = {
    ("native", "3.0"): (4e-6, 3e-5, 6.5e-4, 0.04, 1.6),
    ("native", "4.0"): (6e-6, 2.5e-5, 1.5e-4, 1.3e-3, 0.012, 0.17, 3.2),
    ("pyphi", "3.0"): (0.1, 2.6, 120.0, 6.5e3),
    ("pyphi", "4.0"): (0.08, 1.1, 20.0, 1.6e3),
}


class Tolerance(NamedTuple):
    """Two values agree if they are within either distance."""

    absolute: float
    relative: float


TOLERANCE = {"3.0": Tolerance(2e-6, 0.0), "4.0": Tolerance(1e-12, 1e-9)}
TOLERANCE[REVISED] = TOLERANCE["4.0"]


def check_names(version: str, engine: str = "native") -> None:
    """Refuse an unknown version of the theory or engine."""
    for what, name, known in (("version", version, tuple(MAX_NODES)), ("engine", engine, ENGINES)):
        if not isinstance(name, str) or name not in known:
            raise InputError(f"{what}: expected {' or '.join(map(repr, known))}, got {name!r}")


def check_workers(workers: int, engine: str) -> None:
    """Refuse a number of threads that is none, or that the engine cannot use."""
    if not isinstance(workers, int | np.integer) or workers < 1:
        raise InputError(f"workers: expected a whole number from 1, got {workers!r}")
    if workers > 1 and engine != "native":
        raise InputError(f"workers: only the native engine takes more than 1, not {engine!r}")


def seconds_per_network(version: str, nodes: int, engine: str = "native") -> float:
    """Estimate the CPU seconds that Φ takes for the visited states of one network."""
    check_names(version, engine)
    measured = _SECONDS[engine, version[:3]]
    beyond = nodes - MIN_NODES - len(measured) + 1
    if beyond <= 0:
        return measured[max(nodes - MIN_NODES, 0)]
    return measured[-1] * (measured[-1] / measured[-2]) ** min(beyond, 100)


def seconds_under(
    versions: Iterable[str], nodes: int, system: str, engine: str = "native"
) -> float:
    """The same under all these versions, for the whole network or its maximal complex."""
    whole = sum(seconds_per_network(version, nodes, engine) for version in versions)
    return whole * (COMPLEX_FACTOR if system == "complex" else 1)


def check_network(nodes: int) -> None:
    """Refuse a network size that no version takes."""
    if nodes < MIN_NODES:
        raise InputError(f"nodes: Φ needs at least {MIN_NODES} nodes, got {nodes}")
    if nodes > MAX_NETWORK:
        raise InputError(f"nodes: a network is limited to {MAX_NETWORK} nodes, got {nodes}")


def checked_connections(version: str, tpms: NDArray[np.float64], inputs: Inputs) -> tuple[int, ...]:
    """The connections along which complexes are sought. Refuse a loop that is too large a system.

    If none are given for a network that is itself too large, they are read from its TPM.
    """
    n, limit = tpms.shape[-1], MAX_NODES[version]
    if n <= limit:
        return inputs or (2**n - 1,) * n
    found = inputs or inputs_of(influence(tpms) > 0)
    for loop in loops(found):
        if loop.bit_count() > limit:
            raise InputError(
                f"nodes: IIT {version} is limited to {limit} nodes, and the {loop.bit_count()} "
                f"nodes {list(members(loop))} all reach each other, so they are a candidate system"
            )
    return found


def check_nodes(version: str, nodes: int) -> None:
    """Refuse a network size that `version` is not computed for."""
    check_names(version)
    check_network(min(nodes, MIN_NODES))
    limit = MAX_NODES[version]
    if nodes > limit:
        cost, at_limit = (seconds_per_network(version, size) for size in (nodes, limit))
        raise InputError(
            f"nodes: IIT {version} is limited to {limit} nodes, got {nodes}. One network would "
            f"take an estimated {_duration(cost)} or more, against {_duration(at_limit)} "
            f"at {limit} nodes"
        )


def rounding_bound(nodes: int) -> float:
    """The most that IIT 3.0's rounding can move Φ, where it decides no tie between purviews.

    A mechanism has a φ before the cut and one after, each up to a millionth off, and no concept
    is further than 1.5 * nodes from the null concept. Its φ, at most 1, travels legs whose
    rounding differs by up to four millionths. Rounding Φ and a tie between cuts add three.
    """
    return ((3 * nodes + 4) * (2**nodes - 1) + 3) * 1e-6


def agree(version: str, a: ArrayLike, b: ArrayLike, nodes: int | None = None) -> NDArray[np.bool_]:
    """Whether two engines' values agree, element by element. NaN agrees with NaN only.

    Give `nodes` when the values are Φ, to allow IIT 3.0 its whole `rounding_bound`.
    """
    check_names(version)
    absolute, relative = TOLERANCE[version]
    if version == "3.0" and nodes is not None:
        absolute = rounding_bound(nodes)
    x, y = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    allowed = np.maximum(absolute, relative * np.maximum(np.abs(x), np.abs(y)))
    # Two multiples of 1e-6 that are the tolerance apart may be a little more so as floats.
    return (np.abs(x - y) <= allowed * (1 + 1e-6)) | (np.isnan(x) & np.isnan(y))


def _duration(seconds: float) -> str:
    for unit, length in (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds:.3g} seconds"
