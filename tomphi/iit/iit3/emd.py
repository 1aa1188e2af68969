"""The earth mover's distance between two distributions over a hypercube, by Hamming distance.

By duality it is the greatest Σ height(x) * surplus(x) over heights that differ by one along every
edge, where the surplus is the difference of the two distributions. Up to four dimensions such
heights have a short description, which gives a formula. Beyond, they come from a flow.
"""

from numba.cpython.unsafe.numbers import trailing_zeros

from tomphi.iit.compiled import bare_kernel, inline_kernel
from tomphi.iit.iit3.flow import flow_emd
from tomphi.iit.iit3.repertoires import upper_half
from tomphi.iit.lanes import Lanes, absolute, filled, in_lane, maximum, where
from tomphi.iit.memory import Workspace
from tomphi.iit.subsets import SIZE

Eight = tuple[Lanes, ...]


@inline_kernel
def hypercube_emd(w: Workspace, dimensions: int, limit: Lanes) -> Lanes:
    """The distance for each lane of w.surplus; or, from `limit` up, any bound that reaches it."""
    d = w.surplus
    if dimensions == 1:
        return absolute(d[1])
    if dimensions == 2:
        corner = d[3]
        slopes = absolute(d[1] + corner) + absolute(d[2] + corner)
        return maximum(slopes, absolute(d[0] + corner))
    if dimensions == 3:
        return _cube(w)
    if dimensions == 4:
        return _tesseract(w, limit)
    return _by_flow(w, dimensions, limit)


@inline_kernel
def _cube(w: Workspace) -> Lanes:
    """Heights are the distance from a vertex, or have three levels with one parity in between."""
    d = w.surplus
    a, b, c, e = d[0], d[1], d[2], d[3]
    f, g, h, i = d[4], d[5], d[6], d[7]
    slopes = absolute((b + e) + (g + i)) + absolute((c + e) + (h + i)) + absolute((f + g) + (h + i))
    even = (absolute(a) + absolute(e)) + (absolute(g) + absolute(h))
    odd = (absolute(b) + absolute(c)) + (absolute(f) + absolute(i))
    return maximum(slopes, maximum(even, odd))


@bare_kernel
def _tesseract(w: Workspace, limit: Lanes) -> Lanes:
    """Heights are the distance from a vertex, or parity with some vertices pushed further out.

    The pushed vertices are never adjacent, so the best are a maximal independent set.
    """
    d = w.surplus
    # Listed so that even[i] and odd[j] are adjacent when i ^ j is 0, 1, 2 or 4.
    even = _rows(d, (0, 9, 10, 3, 12, 5, 6, 15))
    odd = _rows(d, (8, 1, 2, 11, 4, 13, 14, 7))
    e1, e2, e3, e4, e5, e6, e7 = even[1:]
    o0, o1, o2, o3, o4, o5, o6, o7 = odd
    p3, p5, p6, p7 = e3 + o3, e5 + o5, e6 + o6, e7 + o7
    slopes = absolute(((e1 + o1) + p3) + (p5 + p7)) + absolute(((e2 + o2) + p3) + (p6 + p7))
    slopes += absolute(((e4 + o4) + p5) + (p6 + p7))
    slopes += absolute(((e1 + e2) + (e4 + e7)) + ((o0 + o3) + (o5 + o6)))
    bound = maximum(slopes, maximum(_total(_sizes(even)), _total(_sizes(odd))))
    if not bound < limit:
        return bound
    parity = _total(even)
    even_high = _heaviest_independent_set(_gains(even, -1.0), _gains(odd, 1.0))
    odd_high = _heaviest_independent_set(_gains(even, 1.0), _gains(odd, -1.0))
    return maximum(slopes, maximum(2.0 * even_high + parity, 2.0 * odd_high - parity))


@inline_kernel
def _rows(d: Workspace, at: tuple[int, ...]) -> Eight:
    first = d[at[0]], d[at[1]], d[at[2]], d[at[3]]
    return (*first, d[at[4]], d[at[5]], d[at[6]], d[at[7]])


@inline_kernel
def _total(d: Eight) -> Lanes:
    return ((d[0] + d[1]) + (d[2] + d[3])) + ((d[4] + d[5]) + (d[6] + d[7]))


@inline_kernel
def _sizes(d: Eight) -> Eight:
    first = absolute(d[0]), absolute(d[1]), absolute(d[2]), absolute(d[3])
    return (*first, absolute(d[4]), absolute(d[5]), absolute(d[6]), absolute(d[7]))


@inline_kernel
def _gains(d: Eight, sign: float) -> Eight:
    a, b = maximum(sign * d[0], 0.0), maximum(sign * d[1], 0.0)
    c, e = maximum(sign * d[2], 0.0), maximum(sign * d[3], 0.0)
    f, g = maximum(sign * d[4], 0.0), maximum(sign * d[5], 0.0)
    return a, b, c, e, f, g, maximum(sign * d[6], 0.0), maximum(sign * d[7], 0.0)


@inline_kernel
def _heaviest_independent_set(even: Eight, odd: Eight) -> Lanes:
    """Search the 42 maximal ones: a whole parity, one vertex and four, or two and two."""
    ones = maximum(_one_and_four(even, odd), _one_and_four(odd, even))
    return maximum(ones, _two_and_two(even, odd))


@inline_kernel
def _one_and_four(a: Eight, b: Eight) -> Lanes:
    """A vertex is not adjacent to those of the other parity at i ^ 3, 5, 6 and 7."""
    b01, b23, b45, b67 = b[0] + b[1], b[2] + b[3], b[4] + b[5], b[6] + b[7]
    first = maximum(a[0] + (b[3] + b[5]), a[1] + (b[2] + b[4])) + b67
    second = maximum(a[2] + (b[1] + b[7]), a[3] + (b[0] + b[6])) + b45
    third = maximum(a[4] + (b[1] + b[7]), a[5] + (b[0] + b[6])) + b23
    fourth = maximum(a[6] + (b[3] + b[5]), a[7] + (b[2] + b[4])) + b01
    whole = (b01 + b23) + (b45 + b67)
    return maximum(maximum(maximum(first, second), maximum(third, fourth)), whole)


@inline_kernel
def _two_and_two(even: Eight, odd: Eight) -> Lanes:
    """Two even vertices a step apart leave two odd ones, the same step apart, at an offset."""
    best = maximum(_pairs(even, odd, 1, 6, 2, 4), _pairs(even, odd, 2, 5, 1, 4))
    best = maximum(best, maximum(_pairs(even, odd, 4, 3, 1, 2), _pairs(even, odd, 3, 5, 1, 4)))
    return maximum(best, maximum(_pairs(even, odd, 5, 3, 1, 2), _pairs(even, odd, 6, 3, 1, 2)))


@inline_kernel
def _pairs(even: Eight, odd: Eight, step: int, offset: int, x: int, y: int) -> Lanes:
    """The best of the four pairs for a step, which start at 0, x, y and x ^ y."""
    first = maximum(_four(even, odd, 0, step, offset), _four(even, odd, x, step, offset))
    second = maximum(_four(even, odd, y, step, offset), _four(even, odd, x ^ y, step, offset))
    return maximum(first, second)


@inline_kernel
def _four(even: Eight, odd: Eight, i: int, step: int, offset: int) -> Lanes:
    return (even[i] + even[i ^ step]) + (odd[i ^ offset] + odd[i ^ offset ^ step])


@bare_kernel
def _by_flow(w: Workspace, dimensions: int, limit: Lanes) -> Lanes:
    """Solve the lanes that neither the marginals nor the vertices of one parity rule out."""
    slopes = even = odd = filled(0.0)
    for axis in range(dimensions):
        slopes += absolute(upper_half(w.surplus, 0, dimensions, axis))
    for pair in range(0, 1 << dimensions, 2):
        even += absolute(w.surplus[pair | SIZE[pair] & 1])
        odd += absolute(w.surplus[pair | ~SIZE[pair] & 1])
    distance = maximum(slopes, maximum(even, odd))
    unsettled = distance < limit
    while unsettled:
        lane = trailing_zeros(unsettled)
        unsettled &= unsettled - 1
        for vertex in range(1 << dimensions):
            w.earth[vertex] = w.surplus[vertex, lane]
        distance = where(1 << lane, flow_emd(w, dimensions, in_lane(limit, lane)), distance)
    return distance
