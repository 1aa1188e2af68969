"""The memory that IIT 3.0's kernels work in, and PyPhi's rounding.

PyPhi rounds every distance to six decimals, so φ, Φ and distances between concepts are held here
as whole numbers of millionths, in floats.
"""

import numpy as np

from tomphi.iit.limits import MAX_NODES
from tomphi.iit.subsets import Array, bare_kernel, is_close

NODES = MAX_NODES["3.0"]
SETS = 2**NODES
SLOTS = 3**NODES

MILLION = 1e6
UNKNOWN = -1.0

CONCEPT = np.dtype(
    [
        ("phi", "f8"),  # 0 where the mechanism is no concept
        ("cause_purview", "i8"),
        ("tied", "i8"),
        # Expanded over the whole network: each node's probability of being on, by direction, and
        # the cause repertoire. The effect repertoire is the product of its marginals.
        ("on", "f8", (2, NODES)),
        ("cause", "f8", (SETS,)),
    ],
    align=True,
)

WORKSPACE = np.dtype(
    [
        ("nodes", "i8"),
        ("probability", "f8", (2 * NODES, SLOTS)),
        ("needed", "u1", (SLOTS,)),
        # The network under the cut in hand, by mechanism slot.
        ("cut_probability", "f8", (2 * NODES, SLOTS)),
        ("repertoire", "f8", (SLOTS, SLOTS)),
        ("cause_on", "f8", (SLOTS, SETS, NODES)),
        # What is known of φ for each direction, mechanism slot and purview that a cut leaves alone.
        ("intact_phi", "f8", (2, SLOTS, SETS)),
        ("intact_bound", "f8", (2, SLOTS, SETS)),
        # The mechanism in hand.
        ("shift", "f8", (SETS, NODES)),
        ("purview_bound", "f8", (SETS,)),
        ("purview_phi", "f8", (SETS,)),
        ("partition", "i8", (SETS * SETS // 2,)),
        ("partition_phi", "f8", (SETS * SETS // 2,)),
        # The earth mover's distance on a hypercube.
        ("surplus", "f8", (SETS,)),
        ("edge_flow", "f8", (SETS, NODES)),
        ("downhill", "i8", (SETS,)),
        ("carrying", "i8", (SETS,)),
        ("layer", "i8", (SETS + 1,)),
        # The transport between two constellations.
        ("sources", "i8"),
        ("targets", "i8"),
        ("source", "i8", (SETS,)),
        ("target", "i8", (SETS,)),
        ("supply", "f8", (SETS,)),
        ("demand", "f8", (SETS,)),
        ("cost", "f8", (SETS, SETS)),
        ("distance", "f8", (SETS, SETS)),
        ("plan", "f8", (SETS, SETS)),
        ("unsent", "f8", (SETS,)),
        ("unmet", "f8", (SETS,)),
        ("source_price", "f8", (SETS,)),
        ("target_price", "f8", (SETS,)),
        ("source_reach", "f8", (SETS,)),
        ("target_reach", "f8", (SETS,)),
        ("source_via", "i8", (SETS,)),
        ("target_via", "i8", (SETS,)),
        ("senders", "i8", (SETS,)),
        ("above", "f8", (2, NODES)),
        ("below", "f8", (2, NODES)),
        ("cut_bound", "f8", (SETS,)),
        ("cut_phi", "f8", (SETS,)),
    ],
    align=True,
)


@bare_kernel
def millionths(value: float) -> float:
    """Round to millionths. A half, even one blurred by rounding error, goes to the even side."""
    return np.rint(np.rint(value * MILLION * 2.0**20) * 2.0**-20)


@bare_kernel
def ties_with(a: float, b: float) -> bool:
    """Whether PyPhi counts two numbers of millionths as equal."""
    return is_close(a / MILLION, b / MILLION, 1e-6)


@bare_kernel
def is_positive(phi: float) -> bool:
    """One millionth ties with zero, so it takes two."""
    return phi > 1


@bare_kernel
def tie_margin(value: float) -> float:
    """Millionths past which nothing can tie with `value`, with room for rounding."""
    return 3.0 + value * 3e-6


@bare_kernel
def first_largest(values: Array, size: int) -> int:
    """The index of the first largest of values[:size]."""
    top = 0
    for index in range(1, size):
        if values[index] > values[top]:
            top = index
    return top


@bare_kernel
def cut_key(n: int, rows: int, severed: int, other_rows: int, other_severed: int) -> int:
    """A number that sorts as PyPhi sorts cut matrices, for breaking ties: row by row."""
    key = 0
    for row in range(n):
        cut = severed if rows >> row & 1 else other_severed if other_rows >> row & 1 else 0
        for column in range(n):
            key = key << 1 | cut >> column & 1
    return key
