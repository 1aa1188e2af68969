"""The bipartitions of a mechanism and a purview, and PyPhi's rule for those that tie.

A bipartition is (part / share) x (rest of the mechanism / rest of the purview). They are numbered
in PyPhi's order, by part and then by share; number 0 is no partition. φ is the distance to the
nearest, unless another lies within a few millionths of it.
"""

import numpy as np

from tomphi.iit.compiled import bare_kernel, inline_kernel
from tomphi.iit.iit3.rounding import POSITIVE, cut_key, millionths, ties_with
from tomphi.iit.iit3.workspace import PARTITIONS
from tomphi.iit.lanes import Lanes, absolute, filled
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import FIRST, SET, SIZE, SLOT, STATE

_ROUNDING_ERROR = 1e-14


@bare_kernel
def load_parts(w: Workspace, slot: int) -> None:
    """List the slots of a mechanism's subsets, and of the rest that each leaves."""
    last = (1 << SIZE[SET[slot]]) - 1
    for index in range(last + 1):
        w.part[index] = w.rest[last - index] = SLOT[STATE[FIRST[SET[slot]] + index], STATE[slot]]


@inline_kernel
def bipartition(w: Workspace, purview: int, number: int) -> tuple[int, int]:
    """The part and the share."""
    share = STATE[FIRST[purview] + (number & (1 << SIZE[purview]) - 1)]
    return SET[w.part[number >> SIZE[purview]]], share


@inline_kernel
def nearly_equal(a: Lanes, b: Lanes, reach: float) -> int:
    """The lanes in which two distances differ, but by so little that they may tie once rounded."""
    gap = absolute(a - b)
    return (gap > _ROUNDING_ERROR) & (gap < reach)


@bare_kernel
def first_tied(w: Workspace, mechanism: int, purview: int, count: int, lane: int) -> float:
    """φ of the listed partitions: of those that tie, the one with the first cut matrix counts.

    PyPhi stops looking at the first partition that makes no difference.
    """
    last, least = PARTITIONS, np.inf
    for k in range(count):
        w.distance[k, lane] = millionths(w.distance[k, lane])
        if w.distance[k, lane] < POSITIVE and w.partition[k] < last:
            last = w.partition[k]
    for k in range(count):
        if w.partition[k] <= last and w.distance[k, lane] < least:
            least = w.distance[k, lane]
    first_key, phi = 1 << 62, least
    for k in range(count):
        if w.partition[k] <= last and ties_with(filled(w.distance[k, lane]), filled(least)):
            part, share = bipartition(w, purview, w.partition[k])
            key = cut_key(w.nodes, part, purview ^ share, mechanism ^ part, share)
            if key < first_key:
                first_key, phi = key, w.distance[k, lane]
    return phi
