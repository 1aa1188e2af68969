"""Cross-validated logistic regression, every fold at once.

The model is scikit-learn's default (L2 penalty, C = 1, multinomial for three classes or more)
on features standardised inside each fold. Newton's method reaches its optimum in about ten
steps; a grid needs some 400,000 fits.
"""

import numpy as np
from scipy.special import log_softmax
from scipy.stats import rankdata

MAX_ITERATIONS = 10_000


def _design(features: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Standardised features and a column of ones, (folds, samples, features + 1)."""
    share = train / train.sum(axis=1, keepdims=True)
    mean = (share @ features)[:, None]
    centred = features - mean
    deviation = np.sqrt(share[:, None] @ centred**2)
    scaled = centred / np.where(deviation > 1e-12 * np.abs(mean), deviation, 1.0)
    return np.concatenate([scaled, np.ones((*train.shape, 1))], axis=2)


def fit_predict(features: np.ndarray, labels: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Log-probabilities (folds, samples, classes), each fold fitted on its `train` mask."""
    x = _design(features, train)
    folds, count, width = x.shape
    target = np.eye(labels.max() + 1)[labels]
    classes = target.shape[1]
    free = classes if classes > 2 else 1  # two classes share one weight vector
    penalty = np.append(np.ones(width - 1), 0.0)
    # All intercepts may shift together at no cost; a ridge on the step keeps it solvable.
    ridge = np.diag(np.tile(penalty, free) + 1e-9)

    def evaluate(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits = np.zeros((folds, count, classes))
        logits[..., :free] = x @ weights.mT
        logs = log_softmax(logits, axis=2)
        fit = ((logs * target).sum(axis=2) * train).sum(axis=1)
        return logs, (weights**2 * penalty).sum(axis=(1, 2)) / 2 - fit

    weights = np.zeros((folds, free, width))
    logs, loss = evaluate(weights)
    for _ in range(MAX_ITERATIONS):
        p = np.exp(logs[..., :free])
        gradient = ((p - target[:, :free]) * train[..., None]).mT @ x + weights * penalty
        hessian = np.empty((folds, free, width, free, width))
        for a in range(free):
            for b in range(a + 1):
                curvature = train * p[..., a] * ((a == b) - p[..., b])
                hessian[:, a, :, b] = hessian[:, b, :, a] = (x * curvature[..., None]).mT @ x
        system = hessian.reshape(folds, free * width, -1) + ridge
        step = np.linalg.solve(system, gradient.reshape(folds, -1, 1)).reshape(weights.shape)
        gain = (step * gradient).sum(axis=(1, 2))
        for _ in range(40):
            logs, new_loss = evaluate(weights - step)
            worse = new_loss > loss + 1e-9
            if not worse.any():
                break
            step[worse] /= 2
        weights, loss = weights - step, new_loss
        if gain.max() < 1e-10:
            break
    return logs


def fold_aucs(features: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The AUC on each fold's `test` mask; for three classes or more, the one-vs-rest mean."""
    logs = fit_predict(features, labels, ~test)
    logs = logs if logs.shape[2] > 2 else logs[..., 1:] - logs[..., :1]
    classes = np.arange(logs.shape[2]) if logs.shape[2] > 1 else np.array([1])
    # Rounded, so that equal features tie. Training samples rank last and are not counted.
    ranks = rankdata(np.where(test[..., None], logs.round(11), np.inf), axis=1)
    positive = test[..., None] & (labels[:, None] == classes)
    hits = positive.sum(axis=1)
    misses = test.sum(axis=1, keepdims=True) - hits
    wins = (ranks * positive).sum(axis=1) - hits * (hits + 1) / 2
    return np.asarray((wins / (hits * misses)).mean(axis=1))
