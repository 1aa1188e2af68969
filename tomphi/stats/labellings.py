"""In how many distinct ways labels can be dealt. With too few, no shuffle test can reach 0.05."""

from collections.abc import Iterable
from math import comb, prod

MANY = 10**9  # where the count stops


def ways_to_deal(sizes: Iterable[int]) -> int:
    """The ways to deal units into labelled groups of these sizes."""
    ways, dealt = 1, 0
    for size in sizes:
        dealt += size
        ways *= comb(dealt, size)
    return ways


def ways_in_all(ways: Iterable[int], shared: bool = False, equivalent: int = 1) -> int:
    """The ways of several strata together, from each one's own, and `MANY` at most.

    Args:
        shared: one shuffle serves every stratum, so that their ways do not multiply.
        equivalent: how many labellings give one statistic, and so count as one.
    """
    total = max(ways, default=1) if shared else prod(ways)
    return min(max(total // equivalent, 1), MANY)
