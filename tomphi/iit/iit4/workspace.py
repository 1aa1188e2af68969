"""The memory that IIT 4.0's kernels work in, and the arithmetic that they share."""

import numpy as np

from tomphi.iit.compiled import bare_kernel, record
from tomphi.iit.subsets import NODES, SETS, SLOTS

TOLERANCE = 1e-13
"""PyPhi's precision for IIT 4.0: closer values are tied, and smaller ones are zero."""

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
        ("probability", "f8", (2, 2 * NODES, SLOTS)),
        ("log_probability", "f8", (2, 2 * NODES, SLOTS)),
        # Each mechanism's unconstrained effect probabilities, filled on first use.
        ("has_unconstrained", "u1", (SETS,)),
        ("log_unconstrained", "f8", (SETS, SLOTS)),
        # The mechanism in hand, by purview slot.
        ("selectivity", "f8", (SLOTS,)),
        ("information", "f8", (SLOTS,)),
        ("kept_slot", "u2", (SETS,)),
        ("loss", "f8", (NODES, SETS)),
        ("purview_phi", "f8", (SETS,)),
        ("state_phi", "f8", (SLOTS,)),
        # By mechanism slot and direction: φ, and the purview slots that reach it, as rows of bits.
        ("analysed", "u1", (SLOTS,)),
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
_SQRT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))
_SERIES = tuple(2 / (k * 0.6931471805599453) for k in range(21, 0, -2))


@bare_kernel
def log2(x: float) -> float:
    """The binary logarithm, to rounding. The C library's last bit depends on the CPU's type."""
    bits = np.float64(x * 2.0**64).view(np.int64)  # scaled, so that no input is subnormal
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = 0.0
    for coefficient in _SERIES:
        series = series * (ratio * ratio) + coefficient
    return (exponent - 64) + series * ratio if x > 0 else _LOG_OF_ZERO
