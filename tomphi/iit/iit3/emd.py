"""The earth mover's distance between two distributions over a hypercube, by Hamming distance.

By duality it is the greatest Σ height(x) * surplus(x) over heights that differ by one along every
edge, where the surplus is the difference of the two distributions. Up to four dimensions such
heights have a short description, which gives a formula. Beyond, see `flow.py`.
"""

from tomphi.iit.compiled import bare_kernel, inline_kernel
from tomphi.iit.lanes import Lanes, absolute, filled, maximum
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import even_of

Eight = tuple[Lanes, ...]


@inline_kernel
def parity_bound(d: Workspace, dimensions: int) -> Lanes:
    """A lower bound: earth must leave or enter each vertex of a parity, and no step serves two."""
    even = odd = filled(0.0)
    for pair in range(0, 1 << dimensions, 2):
        even += absolute(d[even_of(pair)])
        odd += absolute(d[even_of(pair) ^ 1])
    return maximum(even, odd)


@inline_kernel
def hypercube_emd(d: Workspace, dimensions: int) -> Lanes:
    """The distance for each lane of the surplus `d`, in up to four dimensions."""
    if dimensions == 1:
        return absolute(d[1])
    if dimensions == 2:
        slopes = absolute(d[1] + d[3]) + absolute(d[2] + d[3])
        return maximum(slopes, absolute(d[0] + d[3]))
    return _cube(d) if dimensions == 3 else _tesseract(d)


@inline_kernel
def _cube(d: Workspace) -> Lanes:
    """Heights are the distance from a vertex, or have three levels with one parity in between."""
    a, b, c, e, f, g, h, i = d[0], d[1], d[2], d[3], d[4], d[5], d[6], d[7]
    slopes = absolute((b + e) + (g + i)) + absolute((c + e) + (h + i)) + absolute((f + g) + (h + i))
    even = (absolute(a) + absolute(e)) + (absolute(g) + absolute(h))
    odd = (absolute(b) + absolute(c)) + (absolute(f) + absolute(i))
    return maximum(slopes, maximum(even, odd))


@bare_kernel
def _tesseract(d: Workspace) -> Lanes:
    """Heights are the distance from a vertex, or parity with some vertices pushed further out.

    The pushed vertices are never adjacent, so the best are a maximal independent set.
    """
    # Listed so that even[i] and odd[j] are adjacent when i ^ j is 0, 1, 2 or 4.
    even = d[0], d[9], d[10], d[3], d[12], d[5], d[6], d[15]
    odd = d[8], d[1], d[2], d[11], d[4], d[13], d[14], d[7]
    e0, e1, e2, e3, e4, e5, e6, e7 = even
    o0, o1, o2, o3, o4, o5, o6, o7 = odd
    p3, p5, p6, p7 = e3 + o3, e5 + o5, e6 + o6, e7 + o7
    slopes = absolute((e1 + o1) + p3 + (p5 + p7)) + absolute((e2 + o2) + p3 + (p6 + p7))
    slopes += absolute((e4 + o4) + p5 + (p6 + p7))
    corners = (e1 + e2) + (e4 + e7)
    slopes += absolute(corners + ((o0 + o3) + (o5 + o6)))
    parity = corners + ((e0 + e3) + (e5 + e6))
    even_high = _heaviest_independent_set(_gains(even, -1.0), _gains(odd, 1.0))
    odd_high = _heaviest_independent_set(_gains(even, 1.0), _gains(odd, -1.0))
    return maximum(slopes, maximum(2.0 * even_high + parity, 2.0 * odd_high - parity))


@inline_kernel
def _gains(d: Eight, sign: float) -> Eight:
    a, b = maximum(sign * d[0], 0.0), maximum(sign * d[1], 0.0)
    c, e = maximum(sign * d[2], 0.0), maximum(sign * d[3], 0.0)
    f, g = maximum(sign * d[4], 0.0), maximum(sign * d[5], 0.0)
    return a, b, c, e, f, g, maximum(sign * d[6], 0.0), maximum(sign * d[7], 0.0)


@inline_kernel
def _heaviest_independent_set(even: Eight, odd: Eight) -> Lanes:
    """Search the 42 maximal ones: a whole parity, one vertex and four, or two and two.

    even[i] is not adjacent to odd[i ^ 3], [i ^ 5], [i ^ 6] or its opposite, odd[i ^ 7].
    """
    e0, e1, e2, e3, e4, e5, e6, e7 = even
    o0, o1, o2, o3, o4, o5, o6, o7 = odd
    p0, p1, p2, p3 = e0 + o7, e1 + o6, e2 + o5, e3 + o4  # each with its opposite
    p4, p5, p6, p7 = e4 + o3, e5 + o2, e6 + o1, e7 + o0

    # One and four: opposites, and three of one parity's places 0, 3, 5, 6, or 1, 2, 4, 7.
    first, second = (o0 + o3) + (o5 + o6), (o1 + o2) + (o4 + o7)
    best = first + _greatest(second, p0 - o0, p3 - o3, p5 - o5, p6 - o6)
    best = maximum(best, second + _greatest(first, p1 - o1, p2 - o2, p4 - o4, p7 - o7))
    first, second = (e0 + e3) + (e5 + e6), (e1 + e2) + (e4 + e7)
    best = maximum(best, first + _greatest(second, p7 - e0, p4 - e3, p2 - e5, p1 - e6))
    best = maximum(best, second + _greatest(first, p6 - e1, p5 - e2, p3 - e4, p0 - e7))

    # Two and two: two pairs of opposites whose places differ by 1, 2 or 4 ...
    p12, p47 = maximum(p1, p2), maximum(p4, p7)
    near_0, near_3 = p0 + maximum(p12, p4), p3 + maximum(p12, p7)
    best = _greatest(best, near_0, near_3, p5 + maximum(p47, p1), p6 + maximum(p47, p2))
    # ... or two pairs at an offset of 3, 5 or 6 apart; or two at an offset of 5, 3 apart.
    best = maximum(best, maximum(e0 + o3, e3 + o0) + maximum(e5 + o6, e6 + o5))
    best = maximum(best, maximum(e1 + o2, e2 + o1) + maximum(e4 + o7, e7 + o4))
    low, high = (e0 + e3) + (o5 + o6), (e5 + e6) + (o0 + o3)
    return _greatest(best, low, high, (e1 + e2) + (o4 + o7), (e4 + e7) + (o1 + o2))


@inline_kernel
def _greatest(a: Lanes, b: Lanes, c: Lanes, d: Lanes, e: Lanes) -> Lanes:
    return maximum(a, maximum(maximum(b, c), maximum(d, e)))
