"""The complexity of Lempel and Ziv (1976), in time proportional to the length of the series.

A series is cut into phrases. Each is the shortest run, from where the last one ended, that has
not begun at an earlier time. An unfinished phrase at the end counts.
"""

import math

import numpy as np

from tomphi.jit import kernel


def complexity(states: np.ndarray, nodes: int) -> float:
    """phrases * log(length) / length, the logarithm to the base 2^nodes, of states (time,).

    It tends to 1 for long series of independent, equally likely states, and can exceed 1 in short
    ones. The base is the number of possible states, whether or not all of them occur.
    """
    length = len(states)
    if length < 2:
        return 0.0
    seen, symbols = np.unique(states, return_inverse=True)
    if seen[0] < 0 or seen[-1] >= 2**nodes:
        raise ValueError(f"the states of {nodes} nodes lie between 0 and {2**nodes - 1}")
    # Made here, since numpy's constructors are slow to compile within a kernel.
    edges = np.zeros((2 * length, len(seen)), np.int32)
    first_end, longest, link = np.zeros((3, 2 * length), np.int32)
    _index_runs(symbols, edges, first_end, longest, link)
    return _count_phrases(symbols, edges, first_end) * math.log2(length) / (nodes * length)


@kernel
def _index_runs(
    symbols: np.ndarray,
    edges: np.ndarray,
    first_end: np.ndarray,
    longest: np.ndarray,
    link: np.ndarray,
) -> None:
    """Fill arrays of zeros with the series' suffix automaton.

    A vertex stands for the runs that end at the same set of times, of which `first_end` is the
    first. `edges[vertex, symbol]` extends them by a symbol, or is 0; vertex 0 is the empty run.
    `longest` is the length of its longest run, and `link` the vertex of their next shorter suffix.
    """
    link[0] = -1
    last, vertices = 0, 1
    for time in range(len(symbols)):
        symbol, suffix = symbols[time], last
        last = vertices
        vertices += 1
        longest[last], first_end[last] = time + 1, time
        while suffix >= 0 and edges[suffix, symbol] == 0:
            edges[suffix, symbol] = last
            suffix = link[suffix]
        if suffix < 0:
            continue
        earlier = edges[suffix, symbol]
        if longest[earlier] == longest[suffix] + 1:
            link[last] = earlier
            continue
        # Only the shorter runs of `earlier` end now as well, so they get a vertex of their own.
        split = vertices
        vertices += 1
        for column in range(edges.shape[1]):
            edges[split, column] = edges[earlier, column]
        longest[split], first_end[split] = longest[suffix] + 1, first_end[earlier]
        link[split] = link[earlier]
        link[earlier] = link[last] = split
        while suffix >= 0 and edges[suffix, symbol] == earlier:
            edges[suffix, symbol] = split
            suffix = link[suffix]


@kernel
def _count_phrases(symbols: np.ndarray, edges: np.ndarray, first_end: np.ndarray) -> int:
    phrases = vertex = 0
    for time in range(len(symbols)):
        if vertex == 0:
            phrases += 1
        vertex = edges[vertex, symbols[time]]
        if first_end[vertex] == time:  # this run has not been seen before
            vertex = 0
    return phrases
