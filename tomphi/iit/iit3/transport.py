"""The transportation problem between two constellations, by successive shortest paths.

Masses and costs are whole numbers, so nothing here is rounded.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.subsets import Workspace, bare_kernel


@bare_kernel
def transport(w: Workspace, limit: float) -> float:
    """The least cost of moving w.supply to w.demand; or, past `limit`, any bound that passes it.

    Leaves the plan, and prices with source_price + target_price <= cost, equal where it moves mass.
    """
    total = 0.0
    for i in range(w.sources):
        least = np.inf
        for j in range(w.targets):
            least = min(least, w.cost[i, j])
        w.source_price[i], w.unsent[i] = least, w.supply[i]
        total += least * w.supply[i]
    for j in range(w.targets):
        least = np.inf
        for i in range(w.sources):
            least = min(least, w.cost[i, j] - w.source_price[i])
        w.target_price[j], w.unmet[j], w.senders[j] = least, w.demand[j], 0
        total += least * w.demand[j]
    if total > limit:
        return total

    for i in range(w.sources):
        for j in range(w.targets):
            w.plan[i, j] = 0.0
            if w.cost[i, j] == w.source_price[i] + w.target_price[j]:
                amount = min(w.unsent[i], w.unmet[j])
                _send(w, i, j, amount)
                w.unsent[i] -= amount
                w.unmet[j] -= amount
    for i in range(w.sources):
        while w.unsent[i] > 0 and total <= limit:
            total += _augment(w, i)
    return total


@bare_kernel
def _send(w: Workspace, i: int, j: int, amount: float) -> None:
    w.plan[i, j] += amount
    w.senders[j] = w.senders[j] & ~(1 << i) | (w.plan[i, j] > 0) << i


@bare_kernel
def _augment(w: Workspace, root: int) -> float:
    """Send mass from a source to the nearest target that lacks some. Return the rise in cost."""
    for j in range(w.targets):
        w.target_reach[j] = np.inf
    seen = fresh = 1 << root
    waiting = (1 << w.targets) - 1
    reach, nearest = 0.0, 0
    while True:
        while fresh:
            i = trailing_zeros(fresh)
            fresh &= fresh - 1
            w.source_reach[i], w.source_via[i] = reach, nearest
            for j in range(w.targets):
                through = reach - w.source_price[i] + w.cost[i, j] - w.target_price[j]
                if through < w.target_reach[j]:
                    w.target_reach[j], w.target_via[j] = through, i
        reach, rest = np.inf, waiting
        while rest:
            j = trailing_zeros(rest)
            rest &= rest - 1
            if w.target_reach[j] < reach:
                reach, nearest = w.target_reach[j], j
        if w.unmet[nearest] > 0:
            break
        waiting ^= 1 << nearest
        fresh = w.senders[nearest] & ~seen
        seen |= fresh

    rise = 0.0
    while seen:
        i = trailing_zeros(seen)
        seen &= seen - 1
        w.source_price[i] += reach - w.source_reach[i]
        rise += (reach - w.source_reach[i]) * w.unsent[i]
    for j in range(w.targets):
        w.target_price[j] -= max(reach - w.target_reach[j], 0.0)

    amount = min(w.unsent[root], w.unmet[nearest])
    i = w.target_via[nearest]
    while i != root:
        amount = min(amount, w.plan[i, w.source_via[i]])
        i = w.target_via[w.source_via[i]]
    w.unsent[root] -= amount
    w.unmet[nearest] -= amount
    while True:
        i = w.target_via[nearest]
        _send(w, i, nearest, amount)
        if i == root:
            return rise
        nearest = w.source_via[i]
        _send(w, i, nearest, -amount)
