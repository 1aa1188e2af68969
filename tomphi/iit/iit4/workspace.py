"""The memory that IIT 4.0's kernels work in, and the arithmetic that they share.

Where an array ends in LANES, a lane is a mechanism in a state.
"""

from tomphi.iit.compiled import inline_kernel
from tomphi.iit.lanes import LANES, Lanes, filled, maximum, split, where
from tomphi.iit.memory import record
from tomphi.iit.subsets import NODES, SETS, SLOTS

TOLERANCE = 1e-13
"""PyPhi's precision for IIT 4.0: closer values are tied, and smaller ones are zero."""

UNASKED, ASKED, ANALYSED = range(3)
"""A mechanism's progress."""

WORKSPACE = record(
    [
        ("nodes", "i8"),
        ("spent", "i8"),
        # What is asked: the 2026 formalism, and more than φ_s.
        ("revised", "?"),
        ("unfolded", "?"),
        # The system: whether it is the whole network, each node's inputs, whether any are missing,
        # and by direction P(unit state | slot) with its logarithm.
        ("whole", "?"),
        ("inputs", "i8", (NODES,)),
        ("sparse", "?"),
        ("probability", "f8", (2, 2 * NODES, SLOTS + LANES)),
        ("log_probability", "f8", (2, 2 * NODES, SLOTS + LANES)),
        # Each mechanism's unconstrained effect probabilities, filled on first use.
        ("has_unconstrained", "u1", (SETS,)),
        ("log_unconstrained", "f8", (SETS, SLOTS + LANES)),
        # The mechanisms in hand: their slots, and by unit state the lanes that hold it, and the
        # probability of it as an effect, with its logarithm.
        ("count", "i8"),
        ("size", "i8"),
        ("slot", "i8", (LANES,)),
        ("holders", "i8", (2 * NODES,)),
        ("effect", "f8", (2 * NODES, 2, LANES)),
        # By purview slot. `gain` is in bits, over a mechanism that is cut off altogether.
        ("selectivity", "f8", (SLOTS, LANES)),
        ("log_forward", "f8", (SLOTS, LANES)),
        ("gain", "f8", (SLOTS, LANES)),
        ("information", "f8", (SLOTS, LANES)),
        ("untried", "i8", (SLOTS,)),
        ("state_phi", "f8", (SLOTS, LANES)),
        ("ratio", "f8", (SETS, LANES)),  # of the partition that gives a purview its φ
        ("purview_phi", "f8", (SETS, LANES)),
        # The purview states in hand.
        ("effect_loss", "f8", (2 * NODES, SETS + 1, LANES)),  # by unit state, for any purview
        ("loss", "f8", (NODES, SETS + 1, LANES)),
        ("picked_loss", "f8", (NODES, LANES)),
        # By mechanism slot and direction: φ, and the purview slots that reach it, as rows of bits.
        ("asked", "?"),
        ("progress", "u1", (SLOTS,)),
        ("tied", "u1", (SLOTS,)),
        ("phi", "f8", (SLOTS, 2)),
        ("words", "i8"),
        ("maximal", "i8", (SLOTS * 2 * (SLOTS // 64 + 1),)),
        # The Φ-structure in hand, by distinction, and the range of Φ so far.
        ("distinctions", "i8"),
        ("mechanism", "i8", (SETS,)),
        ("distinction_phi", "f8", (SETS,)),
        ("readings", "i8", (SETS, 2)),
        ("reading", "u1", (SETS, 2, SETS)),
        ("choice", "i8", (SETS,)),
        ("best_choice", "i8", (SETS,)),
        ("purview", "i8", (SETS, 2)),
        ("units", "i8", (SETS,)),
        ("density", "f8", (SETS,)),
        ("self_relation", "f8", (SETS,)),
        ("by_density", "i8", (SETS,)),
        ("unit_total", "f8", (2 * NODES,)),
        ("unit_holders", "i8", (2 * NODES,)),
        ("least", "f8"),
        ("greatest", "f8"),
        # The system's specified states by direction, each with its selectivity and the most that
        # the formalism lets φ_s be; and the pairs of a cause and an effect that still tie.
        ("specifies", "i8", (2,)),
        ("specified", "i8", (2, SETS)),
        ("scale", "f8", (2, SETS)),
        ("ceiling", "f8", (2, SETS)),
        ("unsettled_phi", "f8"),  # φ_s, if several pairs reach it; else 0
        ("node_loss", "f8", (NODES, SETS, 2)),
        ("pair", "i8", (SETS * SETS, 2)),
        ("pair_phi", "f8", (SETS * SETS,)),
        ("pair_partition", "i8", (SETS * SETS,)),
        ("pair_score", "f8", (SETS * SETS,)),
        ("kept_purview", "i8", (SETS, 2)),
        ("has_rank", "?"),
        ("state_rank", "i8", (SETS,)),
    ]
)

_LOG_OF_ZERO = -1e4  # finite, so that 0 log 0 comes out as 0
_SERIES = tuple(2 / (k * 0.6931471805599453) for k in range(21, 0, -2))


@inline_kernel
def log2(x: Lanes) -> Lanes:
    """The binary logarithm, to rounding. The C library's last bit depends on the CPU's type."""
    mantissa, exponent = split(x * 2.0**64)  # scaled, so that no input is subnormal
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = filled(0.0)
    for power in range(len(_SERIES)):
        series = series * (ratio * ratio) + _SERIES[power]
    return where(x > 0, (exponent - 64) + series * ratio, _LOG_OF_ZERO)


@inline_kernel
def is_close(a: float, b: float) -> bool:
    """PyPhi's test for a tie: within the tolerance, absolutely or relatively."""
    return abs(a - b) <= TOLERANCE * max(max(abs(a), abs(b)), 1.0)


@inline_kernel
def reaches(values: Lanes, greatest: Lanes) -> int:
    """The same lane by lane, for a `greatest` that is not negative."""
    return greatest - values <= TOLERANCE * maximum(greatest, 1.0)
