"""What a network's state says about its next one, in bits.

Each measure takes counts (networks, 2^n, 2^n), by the state before and the state after, and gives
(networks,). All are plug-in estimates from counts / total, so short series bias them. A network
with no transitions has 0.
"""

from collections.abc import Callable

import numpy as np

CELLS_A_PIECE = 2**15  # few enough for the temporary arrays to stay in the CPU's cache
TOLERANCE_NATS = 1e-13  # a gain in I* that is not worth another step
MAX_STEPS = 100


def delayed_information(counts: np.ndarray) -> np.ndarray:
    """The time-delayed mutual information I(X_t; X_t+1) of the whole state."""
    return measure_each(mutual_information, counts)


def entropy_rate(counts: np.ndarray) -> np.ndarray:
    """H(X_t+1 | X_t): what the state leaves open about the next one."""
    return measure_each(_conditional_entropy, counts)


def phi_star(counts: np.ndarray) -> np.ndarray:
    """Φ* = I - I* (Oizumi et al. 2016), with every node a part. It lies between 0 and I.

    I* is what a decoder recovers if it takes each node to depend on its own past alone. For the
    state x before and y after, it assumes q(y|x) = Π_i p(y_i|x_i), and I* is the supremum of

        I*(β) = β Σ_xy p(x, y) log q(y|x) - Σ_y p(y) log Σ_x p(x) q(y|x)^β,    β > 0.
    """
    return measure_each(_phi_star, counts)


def measure_each(measure: Callable[[np.ndarray], np.ndarray], counts: np.ndarray) -> np.ndarray:
    """Apply a measure of joint distributions to counts, a few networks at a time."""
    values = np.empty(len(counts))
    step = max(CELLS_A_PIECE // counts.shape[-1] ** 2, 1)
    for start in range(0, len(counts), step):
        # One memory layout, since it decides the order of sums and so their last digits.
        piece = np.ascontiguousarray(counts[start : start + step], dtype=np.float64)
        values[start : start + step] = measure(_shares(piece, axis=(1, 2)))
    return values


def mutual_information(joint: np.ndarray) -> np.ndarray:
    """Between the row and the column of distributions (..., rows, columns)."""
    after = _entropy(joint.sum(axis=-2), axis=-1)
    return np.maximum(after - _conditional_entropy(joint), 0)


def node_states(states: int) -> np.ndarray:
    """(nodes, states): 1 where the node is on in the state."""
    return np.arange(states) >> np.arange(states.bit_length() - 1)[:, None] & 1


def marginals(joint: np.ndarray, part_states: np.ndarray) -> np.ndarray:
    """(networks, parts, k, k): each part's own joint distribution.

    `part_states` is (parts, states): which of its k states a part is in, in each of the whole's.
    """
    belongs = np.eye(part_states.max() + 1)[part_states]
    return belongs.swapaxes(1, 2) @ joint[:, None] @ belongs


def _shares(weights: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    totals = weights.sum(axis=axis, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


def _log(values: np.ndarray) -> np.ndarray:
    """The natural logarithm, with 0 for that of 0."""
    return np.log(np.where(values > 0, values, 1))


def _entropy(shares: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    return -(shares * _log(shares)).sum(axis=axis) / np.log(2)


def _conditional_entropy(joint: np.ndarray) -> np.ndarray:
    before = _entropy(joint.sum(axis=-1), axis=-1)
    return np.maximum(_entropy(joint, axis=(-2, -1)) - before, 0)


def _phi_star(joint: np.ndarray) -> np.ndarray:
    whole = mutual_information(joint)
    return np.clip(whole - _decoded_nats(joint) / np.log(2), 0, whole)


def _mismatched_model(joint: np.ndarray) -> np.ndarray:
    """(networks, x, y): q(y|x), the product of each node's own transition probabilities."""
    on = node_states(joint.shape[-1])
    transitions = _shares(marginals(joint, on), axis=-1)
    model = np.ones_like(joint)
    for node, values in enumerate(on):
        model *= transitions[:, node, values[:, None], values]
    return model


def _decoded_nats(joint: np.ndarray) -> np.ndarray:
    """I*. I*(β) is concave, so Newton's method finds it, with bisection where that overshoots.

    In sparse counts the supremum can lie at β → 0 or β → ∞; the steps then end as the gain fades.
    Each network stops by itself, so that its value does not depend on the others.
    """
    model = _mismatched_model(joint)
    after = joint.sum(axis=1)
    prior = joint.sum(axis=2, keepdims=True) * (model > 0)  # p(x), where q allows x before y
    model *= prior > 0
    # Scaling q(y|x) for each y leaves I* as it is. With a largest value of 1, no sum underflows.
    scores = np.where(model > 0, _log(model) - _log(model.max(axis=1, keepdims=True)), 0)
    true_score = (joint * scores).sum(axis=(1, 2))

    best = np.zeros(len(joint))
    active = np.arange(len(joint))
    beta, low, high = np.ones(len(joint)), np.zeros(len(joint)), np.full(len(joint), np.inf)
    for _ in range(MAX_STEPS):
        value, slope, curvature = _decoding_curve(
            beta, scores[active], true_score[active], prior[active], after[active]
        )
        best[active] = np.maximum(best[active], value)
        low, high = np.where(slope > 0, beta, low), np.where(slope > 0, high, beta)
        newton = np.minimum(beta + slope / np.maximum(curvature, 1e-30), 4 * beta)
        proposed = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
        rising = np.abs(slope * (proposed - beta)) > TOLERANCE_NATS
        if not rising.any():
            break
        active, beta, low, high = active[rising], proposed[rising], low[rising], high[rising]
    return best


def _decoding_curve(
    beta: np.ndarray,
    scores: np.ndarray,
    true_score: np.ndarray,
    prior: np.ndarray,
    after: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """I*(β), its slope, and its second derivative with the sign turned."""
    weights = prior * np.exp(beta[:, None, None] * scores)
    totals = weights.sum(axis=1)
    totals[totals == 0] = 1  # a state that never comes after another
    mean = (weights * scores).sum(axis=1) / totals
    variance = (weights * scores**2).sum(axis=1) / totals - mean**2
    value = beta * true_score - (after * np.log(totals)).sum(axis=1)
    return value, true_score - (after * mean).sum(axis=1), (after * variance).sum(axis=1)
