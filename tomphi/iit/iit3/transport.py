"""The transportation problem between two constellations, by successive shortest paths.

Masses and costs are whole numbers, so nothing here is rounded. Targets are taken eight at a time;
those with no demand, and the lanes past the last one, hold infinite costs.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import bare_kernel, inline_kernel
from tomphi.iit.lanes import LANES, filled, load_at, lowest, maximum, minimum, store_at, where
from tomphi.iit.memory import Workspace


@bare_kernel
def transport(w: Workspace, p: Workspace, limit: float) -> float:
    """The least cost of moving p.supply to p.demand; or, past `limit`, any bound that passes it.

    Leaves w.plan, and prices with source + target <= cost, equal wherever the plan moves mass.
    """
    total, largest = 0.0, 0
    for i in range(p.sources):
        largest = i if p.supply[i] > p.supply[largest] else largest
    for j in range(0, p.targets, LANES):  # start as if the largest source sent to every target
        cost = load_at(p.cost[largest], j)
        store_at(p.target_price, j, where(cost < np.inf, cost, 0.0))
    for i in range(p.sources):
        least = filled(np.inf)
        for j in range(0, p.targets, LANES):
            least = minimum(least, load_at(p.cost[i], j) - load_at(p.target_price, j))
        p.source_price[i], w.unsent[i] = lowest(least), p.supply[i]
        total += p.source_price[i] * p.supply[i]
    for j in range(0, p.targets, LANES):
        least = filled(np.inf)
        for i in range(p.sources):
            least = minimum(least, load_at(p.cost[i], j) - p.source_price[i])
            store_at(w.plan[i], j, filled(0.0))
        store_at(p.target_price, j, where(least < np.inf, least, 0.0))
    w.lacking = 0
    for j in range(p.targets):
        w.unmet[j], w.senders[j] = p.demand[j], 0
        w.lacking |= (p.demand[j] > 0) << j
        total += p.target_price[j] * p.demand[j]
    if total > limit:
        return total

    for i in range(p.sources):
        free = tight_legs(p, i) & w.lacking
        while free and w.unsent[i]:
            j = trailing_zeros(free)
            free &= free - 1
            amount = min(w.unsent[i], w.unmet[j])
            _send(w, i, j, amount)
            _settle(w, i, j, amount)
    for i in range(p.sources):
        while w.unsent[i] and total <= limit:
            total += _augment(w, p, i)
    return total


@inline_kernel
def tight_legs(p: Workspace, i: int) -> int:
    """The targets whose cost from source `i` equals their two prices."""
    legs = 0
    for j in range(0, p.targets, LANES):
        slack = load_at(p.cost[i], j) - load_at(p.target_price, j)
        legs |= (slack < p.source_price[i] + 0.5) << j
    return legs


@inline_kernel
def _send(w: Workspace, i: int, j: int, amount: float) -> None:
    w.plan[i, j] += amount
    w.senders[j] = w.senders[j] & ~(1 << i) | (w.plan[i, j] > 0) << i


@inline_kernel
def _settle(w: Workspace, i: int, j: int, amount: float) -> None:
    w.unsent[i] -= amount
    w.unmet[j] -= amount
    w.lacking &= ~((w.unmet[j] == 0) << j)


@bare_kernel
def _augment(w: Workspace, p: Workspace, root: int) -> float:
    """Send mass from a source to the nearest target that lacks some. Return the rise in cost."""
    for j in range(0, p.targets, LANES):
        store_at(w.target_reach, j, filled(np.inf))
    seen = fresh = 1 << root
    reach, reached = 0.0, 0
    while True:
        while fresh:
            i = trailing_zeros(fresh)
            fresh &= fresh - 1
            w.source_reach[i] = reach
            for j in range(0, p.targets, LANES):
                slack = load_at(p.cost[i], j) - load_at(p.target_price, j) - p.source_price[i]
                through, before = slack + reach, load_at(w.target_reach, j)
                store_at(w.target_via, j, where(through < before, i, load_at(w.target_via, j)))
                store_at(w.target_reach, j, minimum(through, before))
        near = _within(w, p, reach) & ~reached
        if not near:
            least = filled(np.inf)
            for j in range(0, p.targets, LANES):
                distance = load_at(w.target_reach, j)
                least = minimum(least, where(reach < distance, distance, np.inf))
            reach = lowest(least)
            near = _within(w, p, reach) & ~reached
        if near & w.lacking:
            break
        reached |= near
        while near:
            j = trailing_zeros(near)
            near &= near - 1
            new = w.senders[j] & ~seen
            seen, fresh = seen | new, fresh | new
            while new:
                w.source_via[trailing_zeros(new)] = j
                new &= new - 1

    rise = 0.0
    while seen:
        i = trailing_zeros(seen)
        seen &= seen - 1
        p.source_price[i] += reach - w.source_reach[i]
        rise += (reach - w.source_reach[i]) * w.unsent[i]
    for j in range(0, p.targets, LANES):
        drop = maximum(reach - load_at(w.target_reach, j), 0.0)
        store_at(p.target_price, j, load_at(p.target_price, j) - drop)
    _follow_path(w, root, trailing_zeros(near & w.lacking))
    return rise


@inline_kernel
def _within(w: Workspace, p: Workspace, reach: float) -> int:
    targets = 0
    for j in range(0, p.targets, LANES):
        targets |= (load_at(w.target_reach, j) < reach + 0.5) << j
    return targets


@inline_kernel
def _follow_path(w: Workspace, root: int, j: int) -> None:
    """Send all that fits from `root` to target `j`, back along legs that already carry some."""
    amount = min(w.unsent[root], w.unmet[j])
    i = int(w.target_via[j])
    while i != root:
        amount = min(amount, w.plan[i, w.source_via[i]])
        i = int(w.target_via[w.source_via[i]])
    _settle(w, root, j, amount)
    while True:
        i = int(w.target_via[j])
        _send(w, i, j, amount)
        if i == root:
            return
        j = w.source_via[i]
        _send(w, i, j, -amount)
