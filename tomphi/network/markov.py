"""Tests of the Markov property: given a state, is the next one free of the one before?

Each visited state has a table of the states before and after it. See docs/concepts/method.md.
"""

import numpy as np

from tomphi.jit import kernel

LEAST_TRIPLES = 4  # Haldane and Dawson's variance divides by N - 3
ZERO = 1e-9


@kernel
def pearson(states: np.ndarray, nodes: int) -> tuple[float, int]:
    """χ² of triples N(a,b,c) against N(a,b,·) N(·,b,c) / N(·,b,·), and its observed df."""
    size = 1 << nodes
    for state in states:
        if not 0 <= state < size:
            raise ValueError("a state is out of range for this number of nodes")
    triples = np.zeros((size, size, size), np.int32)
    before, after = np.zeros((size, size)), np.zeros((size, size))
    for time in range(len(states) - 2):
        a, b, c = states[time], states[time + 1], states[time + 2]
        triples[b, a, c] += 1
        before[b, a] += 1
        after[b, c] += 1
    chi2, df = 0.0, 0
    for b in range(size):
        total, rows, columns = 0.0, 0, 0
        for other in range(size):
            total += before[b, other]
            rows += before[b, other] > 0
            columns += after[b, other] > 0
        if total:
            df += (rows - 1) * (columns - 1)
        for a in range(size):
            if before[b, a]:
                for c in range(size):
                    if after[b, c]:
                        expected = before[b, a] * after[b, c] / total
                        chi2 += (triples[b, a, c] - expected) ** 2 / expected
    return chi2, df


@kernel(error_model="numpy")
def _green(counts: np.ndarray, visits: np.ndarray) -> np.ndarray:
    """An inverse of the Laplacian of a circuit's transitions, by Gauss-Jordan elimination.

    Adding 1 to a visited state's entry makes it an M-matrix, which needs no pivoting.
    """
    size, matrix = len(counts), np.negative(counts)
    for state in range(size):
        matrix[state, state] += visits[state]
    matrix[visits.argmax(), visits.argmax()] += 1
    own = np.empty(size)
    for pivot in range(size):
        if visits[pivot]:
            scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
            for column in range(size):
                own[column] = matrix[pivot, column] * scale
            for row in range(size):
                factor = matrix[row, pivot]
                if factor != 0:
                    matrix[row, pivot] = 0.0
                    for column in range(size):
                        matrix[row, column] -= factor * own[column]
            for column in range(size):
                matrix[pivot, column] = own[column]
    return matrix


@kernel
def _shared(size: int) -> np.ndarray:
    """How many nodes are on in both of two states."""
    shared = np.zeros((size, size))
    for a in range(1, size):
        for c in range(size):
            shared[a, c] = shared[a >> 1, c >> 1] + (a & c & 1)
    return shared


@kernel(error_model="numpy")
def _shuffled_variance(total: float, rows: int, columns: int, sums: tuple[float, float]) -> float:
    """Of a table's χ² given its margins (Haldane, Dawson). `sums` are of 1 / margin."""
    n1, n2 = (rows - 1) * (total - rows), (columns - 1) * (total - columns)
    u1, u2 = total * sums[0] - rows**2, total * sums[1] - columns**2
    n1, n2, u1, u2 = n1 / (total - 1), n2 / (total - 1), u1 / (total - 2), u2 / (total - 2)
    return 2 * total / (total - 3) * (n1 - u1) * (n2 - u2) + total**2 / (total - 1) * u1 * u2


@kernel(error_model="numpy", fastmath={"reassoc"})
def moments(states: np.ndarray, nodes: int) -> tuple[float, float, float, float, float]:
    """χ², its mean and its variance; and the nodes' agreement less its mean, and its variance.

    The means are exact, over all series with the same start and transition counts. Those are the
    Eulerian circuits of one graph, once the last state is joined to the first.
    """
    size = 1 << nodes
    for state in states:
        if not 0 <= state < size:
            raise ValueError("a state is out of range for this number of nodes")
    if len(states) < 3:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    counts, visits = np.zeros((size, size)), np.zeros(size)
    triples = np.zeros((size, size, size), np.int32)
    a, b = states[-2], states[-1]
    for c in states:
        triples[b, a, c] += 1
        counts[b, c] += 1
        visits[c] += 1
        a, b = b, c
    green, shared = _green(counts.T.copy(), visits), _shared(size)  # green is transposed
    exits, per_after = np.empty(size), np.empty(size)
    lean, by_column = np.empty(size), np.empty(size)
    chi2 = mean = variance = agreement = spread = 0.0
    for b in range(size):
        total = visits[b]
        if total - counts[b, b] < 2:  # a state that is entered once has one possible table
            continue
        share, step, rows, columns, per_row, per_column = 1 / total, 1 / (total - 1), 0, 0, 0.0, 0.0
        for c in range(size):
            exits[c], lean[c], by_column[c] = counts[b, c], 0.0, 0.0
            per_after[c] = min(exits[c], 1.0) / max(exits[c], 1.0)
            columns += exits[c] > 0
            per_column += per_after[c]
        # A pair's agreement is the inner product of its states, each less its margin's mean.
        for a in range(size):
            if counts[a, b] > 0:
                rows, row = rows + 1, counts[a, b] * share
                for c in range(size):
                    lean[c] += row * shared[a, c]
        if min(rows, columns) < 2:
            continue
        centre = squares = expected = fixed = residual = 0.0
        for c in range(size):
            centre += lean[c] * exits[c] * share
        for a in range(size):
            row, own = counts[a, b], 0.0
            if row == 0:
                continue
            for c in range(size):
                own += counts[b, c] * shared[a, c]
            own, per_before, offset = own * share - centre, 1 / row, green[a, b] - green[b, b]
            again = (row - 1) / max(total - 2, 1)
            per_row += per_before
            exits[b] = counts[b, b] - (a == b)  # a loop cannot follow itself
            seen = first = second = 0.0
            for c in range(size):
                tilt = offset - green[a, c] + green[b, c]
                base, count = row * step * exits[c], float(triples[b, a, c])
                once, twice = base * (1 + tilt), base * again * (exits[c] - 1) * (1 + 2 * tilt)
                weight, agree = per_before * per_after[c], shared[a, c] - own - lean[c]
                squares += count * count * weight
                expected += (once + twice) * weight
                fixed += once * once * weight
                seen += count * agree
                first += once * agree
                second += once * agree * agree
            agreement += seen - first
            residual += second - first**2 * per_before
            own += first * per_before
            for c in range(size):
                once = row * step * exits[c] * (1 + offset - green[a, c] + green[b, c])
                by_column[c] += once * (shared[a, c] - own - lean[c])
        for c in range(size):
            residual -= by_column[c] ** 2 * per_after[c]
        spread += residual * total * step  # Hoeffding's, with each pairing at its true chance
        if total >= LEAST_TRIPLES:
            free = _shuffled_variance(total, rows, columns, (per_row, per_column))
            if free > ZERO:
                own, shift = total * (expected - 1), total * (fixed - 1)
                chi2 += total * (squares - 1)
                mean += own
                plain = (rows - 1) * (columns - 1) * total * step  # the mean given margins alone
                variance += free * (own**2 - shift**2) / plain**2  # as for a noncentral χ²
    return chi2, mean, variance, agreement, spread


@kernel
def matched(states: np.ndarray, nodes: int) -> tuple[float, float]:
    """A statistic that has a χ² distribution's mean and variance, and its degrees of freedom."""
    chi2, mean, variance, agreement, spread = moments(states, nodes)
    statistic = df = 0.0
    if variance > ZERO:
        statistic, df = 2 * chi2 * mean / variance, 2 * mean**2 / variance
    if spread > ZERO:
        statistic, df = statistic + agreement**2 / spread, df + 1
    return max(statistic, 0.0), df
