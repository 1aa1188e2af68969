"""The leading eigenpairs of the small tridiagonal matrix that the Lanczos iteration builds.

Eigenvalues come from bisection on Sturm's count, one in each lane, and each vector from a twisted
factorisation (Parlett and Dhillon 1997).
"""

import numpy as np

from tomphi.iit.compiled import bare_kernel
from tomphi.iit.lanes import LANES, filled, load_at, store_at, where
from tomphi.iit.memory import Array

BISECTIONS = 54
APART = 1e-9  # eigenvalues closer than this share of the larger have no vectors of their own


@bare_kernel
def _bisect(diagonal: Array, beside: Array, size: int, values: Array) -> None:
    """The `LANES` largest eigenvalues of a positive semi-definite matrix, descending."""
    top = 0.0
    for i in range(size):
        top = max(top, diagonal[i] + beside[i] + beside[max(i - 1, 0)])
    for lane in range(LANES):
        values[lane] = size - lane - 0.5  # so many eigenvalues lie below one that is too high
    limit, low, high = load_at(values, 0), filled(0.0), filled(top)
    for _ in range(BISECTIONS):
        middle = (low + high) * 0.5
        pivot, smaller, square = filled(1.0), filled(0.0), 0.0
        for i in range(size):
            pivot = diagonal[i] - middle - square / pivot
            smaller = smaller + where(pivot < 0.0, 1.0, 0.0)
            square = beside[i] * beside[i]
        low, high = where(smaller < limit, middle, low), where(smaller < limit, high, middle)
    store_at(values, 0, (low + high) * 0.5)


@bare_kernel
def _twisted(
    diagonal: Array, beside: Array, size: int, value: float, vector: Array, up: Array
) -> float:
    """The unit eigenvector of `value`. Gives its residual in the tridiagonal matrix."""
    last = size - 1
    vector[0], up[last] = diagonal[0] - value, diagonal[last] - value
    for i in range(1, size):  # the pivots from above, and from below
        vector[i] = diagonal[i] - value - beside[i - 1] * beside[i - 1] / vector[i - 1]
        j = last - i
        up[j] = diagonal[j] - value - beside[j] * beside[j] / up[j + 1]
    twist, least = 0, np.inf
    for i in range(size):
        gamma = abs(vector[i] + up[i] - (diagonal[i] - value))
        if gamma < least:
            twist, least = i, gamma
    vector[twist] = square = 1.0
    for i in range(twist - 1, -1, -1):
        vector[i] = -beside[i] * vector[i + 1] / vector[i]
        square += vector[i] * vector[i]
    for i in range(twist + 1, size):
        vector[i] = -beside[i - 1] * vector[i - 1] / up[i]
        square += vector[i] * vector[i]
    scale = 1 / np.sqrt(square)
    for i in range(size):
        vector[i] *= scale
    return least * scale


@bare_kernel
def ritz(bands: Array, size: int, count: int, values: Array, vectors: Array) -> float:
    """Fill `values` and `vectors[:count]`; row `count` is scratch.

    Gives the largest residual that the pairs have in the whole matrix, or infinity.
    """
    diagonal, beside, worst = bands[0], bands[1], 0.0
    _bisect(diagonal, beside, size, values)
    for one in range(count):
        inner = _twisted(diagonal, beside, size, values[one], vectors[one], vectors[count])
        apart = one == 0 or values[one - 1] - values[one] > APART * values[one - 1]
        residual = abs(beside[size - 1] * vectors[one, size - 1])
        if not (apart and inner <= 1e-13 * values[0] and residual < np.inf):
            return np.inf
        worst = max(worst, residual)
    return worst
