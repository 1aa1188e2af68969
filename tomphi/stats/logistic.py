"""Cross-validated logistic regression, compiled: the paper's grid needs some 400,000 fits.

The model is scikit-learn's default (L2 penalty, C = 1, multinomial for three classes or more)
on features standardised inside each fold. Its optimum is unique, so each fold may start from
the last one's, and Newton's method then takes about four steps.
"""

import numpy as np

from tomphi.jit import kernel

MAX_ITERATIONS = 10_000


@kernel
def _design(features: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Features standardised by the rows in `train`, and a column of ones."""
    count, width = features.shape
    mean, spread, x = np.zeros(width), np.zeros(width), np.ones((count, width + 1))
    for row in train:
        for j in range(width):
            mean[j] += features[row, j] / len(train)
    for row in train:
        for j in range(width):
            spread[j] += (features[row, j] - mean[j]) ** 2 / len(train)
    for j in range(width):
        deviation = np.sqrt(spread[j])
        spread[j] = deviation if deviation > 1e-12 * abs(mean[j]) else 1.0
    for row in range(count):
        for j in range(width):
            x[row, j] = (features[row, j] - mean[j]) / spread[j]
    return x


@kernel(fastmath=True)
def _loss(
    x: np.ndarray, labels: np.ndarray, rows: np.ndarray, weights: np.ndarray, p: np.ndarray
) -> float:
    """The penalised loss on `rows`, whose probabilities go to `p`.

    Of two classes the second has no weights of its own. The last weight is the intercept.
    """
    free, width = weights.shape
    loss = 0.0
    for a in range(free):
        for j in range(width - 1):
            loss += weights[a, j] ** 2 / 2
    for row in rows:
        top = -1e300
        for a in range(p.shape[1]):
            logit = 0.0
            for j in range(width if a < free else 0):
                logit += x[row, j] * weights[a, j]
            p[row, a], top = logit, max(top, logit)
        total, own = 0.0, p[row, labels[row]] - top
        for a in range(p.shape[1]):
            p[row, a] = np.exp(p[row, a] - top) if p[row, a] < top else 1.0
            total += p[row, a]
        for a in range(p.shape[1]):
            p[row, a] /= total
        loss += np.log(total) - own
    return loss


@kernel
def _derivatives(
    x: np.ndarray, labels: np.ndarray, train: np.ndarray, weights: np.ndarray, p: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    free, width = weights.shape
    gradient, hessian = np.zeros(free * width), np.zeros((free * width, free * width))
    for a in range(free):
        for row in train:
            for j in range(width):
                gradient[a * width + j] += (p[row, a] - (labels[row] == a)) * x[row, j]
    scaled = np.zeros(x.shape)
    for a in range(free):
        for b in range(a + 1):
            for row in train:
                curvature = p[row, a] * ((a == b) - p[row, b])
                for j in range(width):
                    scaled[row, j] = curvature * x[row, j]
            block = np.dot(scaled.T, x)
            for i in range(width):
                for j in range(width):
                    hessian[a * width + i, b * width + j] = block[i, j]
                    hessian[b * width + j, a * width + i] = block[i, j]
        for j in range(width):
            # All intercepts may shift together at no cost; a slight ridge keeps that solvable.
            hessian[a * width + j, a * width + j] += 1.0 if j < width - 1 else 1e-9
            gradient[a * width + j] += weights[a, j] if j < width - 1 else 0.0
    return gradient, hessian


@kernel
def _move(weights: np.ndarray, step: np.ndarray, by: float) -> None:
    for a in range(len(weights)):
        for j in range(weights.shape[1]):
            weights[a, j] += by * step[a * weights.shape[1] + j]


@kernel
def _fit(
    x: np.ndarray, labels: np.ndarray, train: np.ndarray, weights: np.ndarray, p: np.ndarray
) -> None:
    loss = _loss(x, labels, train, weights, p)
    for _ in range(MAX_ITERATIONS):
        gradient, hessian = _derivatives(x, labels, train, weights, p)
        step = np.linalg.solve(hessian, gradient)
        _move(weights, step, -1.0)
        if np.dot(step, gradient) < 1e-11:
            return
        before, length = loss, 1.0
        loss = _loss(x, labels, train, weights, p)
        while loss > before + 1e-9 and length > 1e-12:
            length /= 2
            _move(weights, step, length)
            loss = _loss(x, labels, train, weights, p)


@kernel
def _auc(p: np.ndarray, labels: np.ndarray, held: np.ndarray, positive: int) -> float:
    wins = pairs = 0.0
    for hit in held:
        if labels[hit] == positive:
            for miss in held:
                if labels[miss] != positive:
                    a, b = p[hit, positive], p[miss, positive]
                    tied = abs(a - b) <= 1e-12 * (a + b)  # rounding must not break a tie
                    wins += 0.5 if tied else 1.0 * (a > b)
                    pairs += 1
    return wins / pairs


def fold_aucs(features: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The AUC on each fold's `test` mask; for three classes or more, the one-vs-rest mean."""
    features = np.array(features, dtype=np.float64, order="C")
    labels = np.array(labels, dtype=np.int64)
    classes = int(labels.max()) + 1
    free = classes if classes > 2 else 1
    weights, p = np.zeros((free, features.shape[1] + 1)), np.empty((len(labels), classes))
    aucs = []
    for mask in test:
        train, held = np.flatnonzero(~mask), np.flatnonzero(mask)
        x = _design(features, train)
        _fit(x, labels, train, weights, p)
        _loss(x, labels, held, weights, p)
        aucs.append(sum(_auc(p, labels, held, positive) for positive in range(free)) / free)
    return np.array(aucs)
