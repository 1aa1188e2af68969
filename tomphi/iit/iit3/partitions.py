"""φ of a mechanism over a purview: its distance to the nearest of its bipartitions.

The shifts of the nodes' marginals add up to the distance for an effect repertoire, which is a
product, and to a lower bound on it for a cause repertoire. That bound rules out most partitions.
"""

import numpy as np

from tomphi.iit.iit3.emd import hypercube_emd
from tomphi.iit.iit3.workspace import (
    MILLION,
    NODES,
    cut_key,
    is_positive,
    millionths,
    tie_margin,
    ties_with,
)
from tomphi.iit.subsets import CAUSE, FIRST, SET, SIZE, SLOT, STATE, Workspace, bare_kernel


@bare_kernel
def load_effect_shifts(w: Workspace, slot: int) -> None:
    """Fill shift[part, node]: how far the node's marginal moves if only that part drives it."""
    mechanism = SET[slot]
    for index in range(FIRST[mechanism], FIRST[mechanism + 1]):
        part = STATE[index]
        part_slot = SLOT[part, STATE[slot]]
        for node in range(w.nodes):
            on = 2 * node + 1
            w.shift[part, node] = abs(
                w.cut_probability[on, slot] - w.cut_probability[on, part_slot]
            )


@bare_kernel
def phi_bound(w: Workspace, direction: int, slot: int, purview: int) -> float:
    """An upper bound on φ: the distance to the partition that shifts the marginals least."""
    mechanism = SET[slot]
    halves = FIRST[mechanism] + (1 << SIZE[mechanism] - 1)
    least = np.inf
    if direction == CAUSE:
        best_part = best_share = 0
        for index in range(FIRST[mechanism], halves):
            part = STATE[index]
            for t in range(FIRST[purview] + (part == 0), FIRST[purview + 1]):
                shift = _cause_shift(w, slot, purview, part, STATE[t])
                if shift < least:
                    least, best_part, best_share = shift, part, STATE[t]
        return millionths(_cause_distance(w, slot, purview, best_part, best_share, np.inf))

    for node in range(w.nodes):
        if purview >> node & 1:
            least = min(least, w.shift[0, node])
    for index in range(FIRST[mechanism] + 1, halves):
        part, shift = STATE[index], 0.0
        for node in range(w.nodes):
            shift += min(w.shift[part, node], w.shift[mechanism ^ part, node]) * (
                purview >> node & 1
            )
        least = min(least, shift)
    return millionths(least)


@bare_kernel
def purview_phi(
    w: Workspace, direction: int, slot: int, purview: int, bound: float, floor: float
) -> tuple[float, bool]:
    """Return (φ, True), or (a new upper bound, False) as soon as that is under `floor`.

    As in PyPhi, the search stops at the first partition that makes no difference, and of those
    that tie for the least distance the one with the first cut matrix counts.
    """
    mechanism = SET[slot]
    count, least, phi = 0, np.inf, np.inf
    limit = (bound + tie_margin(bound)) / MILLION
    for index in range(FIRST[mechanism], FIRST[mechanism] + (1 << SIZE[mechanism] - 1)):
        part = STATE[index]
        for t in range(FIRST[purview] + (part == 0), FIRST[purview + 1]):
            share = STATE[t]
            if direction == CAUSE:
                distance = _cause_shift(w, slot, purview, part, share)
                if distance <= limit:
                    distance = _cause_distance(w, slot, purview, part, share, limit)
            else:
                distance = 0.0
                for node in range(w.nodes):
                    driver = part if share >> node & 1 else mechanism ^ part
                    distance += w.shift[driver, node] * (purview >> node & 1)
            if distance > limit:
                continue
            phi = millionths(distance)
            if phi < floor:
                return phi, False
            w.partition[count], w.partition_phi[count] = part << NODES | share, phi
            count += 1
            least = min(least, phi)
            limit = min(limit, (phi + tie_margin(phi)) / MILLION)
            if not is_positive(phi):
                return _first_tied(w, mechanism, purview, count, least), True
    return _first_tied(w, mechanism, purview, count, least), True


@bare_kernel
def _first_tied(w: Workspace, mechanism: int, purview: int, count: int, least: float) -> float:
    unanimous = True
    for index in range(count):
        unanimous &= w.partition_phi[index] == least or not ties_with(w.partition_phi[index], least)
    if unanimous:
        return least
    first_key, phi = 1 << 62, least
    for index in range(count):
        part, share = w.partition[index] >> NODES, w.partition[index] & (1 << NODES) - 1
        key = cut_key(w.nodes, part, purview ^ share, mechanism ^ part, share)
        if key < first_key and ties_with(w.partition_phi[index], least):
            first_key, phi = key, w.partition_phi[index]
    return phi


@bare_kernel(forceinline=True)
def _cause_shift(w: Workspace, slot: int, purview: int, part: int, share: int) -> float:
    """The lower bound for the partition (part / share) x (rest of mechanism / rest of purview)."""
    first, second = SLOT[part, STATE[slot]], SLOT[SET[slot] ^ part, STATE[slot]]
    shift = 0.0
    for node in range(NODES):
        partitioned = w.cause_on[first, share, node] + w.cause_on[second, purview ^ share, node]
        shift += abs(w.cause_on[slot, purview, node] - partitioned)
    return shift


@bare_kernel
def _cause_distance(
    w: Workspace, slot: int, purview: int, part: int, share: int, limit: float
) -> float:
    first, second = SLOT[part, STATE[slot]], SLOT[SET[slot] ^ part, STATE[slot]]
    start = FIRST[purview]
    for vertex in range(1 << SIZE[purview]):
        state = STATE[start + vertex]
        partitioned = (
            w.repertoire[first, SLOT[share, state]]
            * w.repertoire[second, SLOT[purview ^ share, state]]
        )
        w.surplus[vertex] = w.repertoire[slot, start + vertex] - partitioned
    return hypercube_emd(w, SIZE[purview], limit)
