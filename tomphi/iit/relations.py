"""IIT 4.0's relations, for reading. Eight nodes can have 1e76, so they are counted by formula.

Distinctions are related if their purviews all share a node in the same state: a *unit state*, a
bit of the masks here. φ_r is the number shared, times the least φ_d per unit state among them.
One distinction is related to itself by what its cause and its effect share.
"""

import functools
import heapq
import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tomphi.iit.connections import members


class Relatum(NamedTuple):
    phi: float
    cause: int
    effect: int

    @property
    def units(self) -> int:
        return self.cause | self.effect

    @property
    def density(self) -> float:
        return self.phi / self.units.bit_count()


def by_degree(relata: list[Relatum]) -> list[tuple[int, int, float]]:
    """Each degree that occurs, its number of relations and their Σφ_r."""
    own = [one.density * (one.cause & one.effect).bit_count() for one in relata]
    found = [(1, sum(phi > 0 for phi in own), math.fsum(own))]
    # Inclusion and exclusion over sets of unit states, each known by the relata that hold it all.
    signs: Counter[int] = Counter()
    weakest: list[tuple[float, int]] = []
    for unit in members(functools.reduce(int.__or__, (one.units for one in relata), 0)):
        holders = [index for index, one in enumerate(relata) if one.units >> unit & 1]
        group = sum(1 << index for index in holders)
        for others, sign in list(signs.items()):
            signs[others & group] -= sign
        signs[group] += 1
        densities = sorted((relata[index].density for index in holders), reverse=True)
        weakest += [(density, denser) for denser, density in enumerate(densities)]
    sizes: Counter[int] = Counter()
    for group, sign in signs.items():
        sizes[group.bit_count()] += sign
    for degree in range(2, len(relata) + 1):
        count = sum(sign * math.comb(size, degree) for size, sign in sizes.items())
        phi = math.fsum(density * math.comb(denser, degree - 1) for density, denser in weakest)
        found.append((degree, count, phi))
    return [row for row in found if row[1]]


def strongest(relata: list[Relatum]) -> Iterator[tuple[float, tuple[int, ...], int]]:
    """Each relation's φ_r, relata and shared unit states, from the greatest φ_r down.

    Adding a relatum never raises φ_r, so a relation is queued only when its parent has been given.
    """
    units, densities = [one.units for one in relata], [one.density for one in relata]
    queue: list[tuple[float, int, tuple[int, ...], int, float]] = []

    def offer(chosen: tuple[int, ...], shared: int, density: float) -> None:
        if shared:
            phi = density * shared.bit_count()
            heapq.heappush(queue, (-phi, len(chosen), chosen, shared, density))

    def extend(chosen: tuple[int, ...], shared: int, density: float) -> None:
        for other in range(chosen[-1] + 1, len(relata)):
            offer((*chosen, other), shared & units[other], min(density, densities[other]))

    for index, one in enumerate(relata):
        offer((index,), one.cause & one.effect, one.density)
        extend((index,), one.units, one.density)
    while queue:
        phi, degree, chosen, shared, density = heapq.heappop(queue)
        yield -phi, chosen, shared
        if degree > 1:
            extend(chosen, shared, density)
