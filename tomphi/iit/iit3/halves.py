"""Effect distances that lie half way between two millionths, rounded as PyPhi rounds them.

Counted probabilities give distances such as 15/128 = 0.1171875. Which way PyPhi rounds one depends
on the last bits of its sums, and that can decide between two purviews. So these few distances are
computed again, with every operation in the order in which numpy does it for PyPhi.
"""

import numpy as np

from tomphi.iit.compiled import bare_kernel
from tomphi.iit.connections import members
from tomphi.iit.iit3.rounding import MILLION
from tomphi.iit.iit3.workspace import SETS
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import FIRST, SET, SIZE, SLOT, STATE

# Each set's states in the order of an array with an axis a node: the last node changes fastest.
_ROW_MAJOR = np.array(
    [
        state
        for nodes in range(SETS)
        for state in sorted(
            STATE[FIRST[nodes] : FIRST[nodes + 1]],
            key=lambda state: [state >> node & 1 for node in members(nodes)],
        )
    ]
)


@bare_kernel
def effect_millionths(
    w: Workspace, cut: int, slot: int, purview: int, part: int, share: int
) -> float:
    """The distance to the partition (part / share) x (the rest), in millionths."""
    for node in range(w.nodes):
        driver = part if share >> node & 1 else SET[slot] ^ part
        for unit in range(2 * node, 2 * node + 2):
            w.unit_chance[0, unit] = _chance(w, cut, unit, SET[slot], STATE[slot])
            w.unit_chance[1, unit] = _chance(w, cut, unit, driver, STATE[slot])
    distance = 0.0
    for node in range(w.nodes):
        free = purview & ~(1 << node)
        whole = _marginal(w, 0, purview, 0, free)
        gap = abs(whole - _marginal(w, 1, share, purview ^ share, free))
        distance += gap if purview >> node & 1 else 0.5 * gap

    # Python rounds the float's exact value. Each half of its digits times a million is exact.
    scaled = distance * (2.0**27 + 1)
    high = scaled - (scaled - distance)
    half = np.floor(distance * MILLION) + 0.5
    excess = (high * MILLION - half) + (distance - high) * MILLION
    return np.rint(half + 0.25 * np.sign(excess))


@bare_kernel
def _chance(w: Workspace, cut: int, unit: int, driver: int, state: int) -> float:
    """P(unit state | driver): averaged over the severed inputs first, then over the others."""
    everything = (1 << w.nodes) - 1
    severed = 0 if cut >> (unit >> 1) & 1 else cut & everything
    others, given = everything & ~driver & ~severed, state & driver & ~severed
    outer = 0.0
    for i in range(FIRST[others], FIRST[others + 1]):
        inner = 0.0
        for j in range(FIRST[severed], FIRST[severed + 1]):
            inner += w.probability[unit, SLOT[everything, given | _ROW_MAJOR[i] | _ROW_MAJOR[j]]]
        outer += inner / (1 << SIZE[severed])
    return outer / (1 << SIZE[others])


@bare_kernel
def _marginal(w: Workspace, side: int, first: int, second: int, free: int) -> float:
    """Sum the product of two repertoires over the states of `free`, with other nodes off.

    numpy adds fewer than eight numbers in turn, and more in eight columns and then in pairs.
    """
    count, c = 1 << SIZE[free], w.columns
    columns = 8 if count >= 8 else 1
    for column in range(8):
        c[column] = 0.0
    for k in range(count):
        state, a, b = _ROW_MAJOR[FIRST[free] + k], 1.0, 1.0
        for node in range(w.nodes):
            chance = w.unit_chance[side, 2 * node + (state >> node & 1)]
            a *= chance if first >> node & 1 else 1.0
            b *= chance if second >> node & 1 else 1.0
        c[k & columns - 1] += a * b
    return ((c[0] + c[1]) + (c[2] + c[3])) + ((c[4] + c[5]) + (c[6] + c[7]))
