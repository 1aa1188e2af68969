"""PyPhi's rounding and tie tests for IIT 3.0.

PyPhi rounds every distance to six decimals, so φ, Φ and distances between concepts are held here
as whole numbers of millionths, in floats.
"""

from tomphi.iit.compiled import bare_kernel, inline_kernel
from tomphi.iit.lanes import Lanes, absolute, maximum

MILLION = 1e6
POSITIVE = 2.0
"""The least φ that counts: one millionth ties with zero."""


@inline_kernel
def millionths(value: Lanes) -> Lanes:
    """Round a number or lanes. A half, even one blurred by rounding error, goes to the even side.

    Adding and taking away a large power of two rounds: first to 2**-20, then to 1.
    """
    snapped = (value * MILLION + 2.0**32) - 2.0**32
    return (snapped + 2.0**52) - 2.0**52


@inline_kernel
def ties_with(a: Lanes, b: Lanes) -> int:
    """The lanes in which PyPhi counts two numbers of millionths as equal."""
    near = absolute(a - b) < tie_margin(b)
    if near == (a == b):
        return near
    x, y = a / MILLION, b / MILLION
    return near & (absolute(x - y) <= 1e-6 * maximum(maximum(x, y), 1.0))


@inline_kernel
def tie_margin(value: Lanes) -> Lanes:
    """Millionths past which nothing can tie with `value`, or with what ties with it."""
    return 3.0 + value * 3e-6


@bare_kernel
def cut_key(n: int, rows: int, severed: int, other_rows: int, other_severed: int) -> int:
    """A number that sorts as PyPhi sorts cut matrices, for breaking ties: row by row."""
    key = 0
    for row in range(n):
        cut = severed if rows >> row & 1 else other_severed if other_rows >> row & 1 else 0
        for column in range(n):
            key = key << 1 | cut >> column & 1
    return key
