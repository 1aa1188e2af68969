"""tomphi's own logistic and eigen solvers, against the library calls that they replace."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import eigsh
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from tomphi.network import eigen, pca
from tomphi.network.lanczos import RESIDUAL
from tomphi.network.method import SamplingMethod
from tomphi.stats import criteria, logistic
from tools.benchmarks import search
from tools.benchmarks.generated import STIMULUS_TOKENS

# Stimuli, scores and seeds of the paper's two kinds of task; Φ alone, and a vector of 16.
CASES = [(*task, features) for task in ((7, 2, 10), (4, 3, 10)) for features in (1, 16)]
AUC_TOLERANCE, EIGEN_TOLERANCE = 1e-9, 1e-8
Row = dict[str, Any]


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The median CPU seconds of three calls after a first, and what that one gives."""
    found, seconds = call(), []
    for _ in range(3):
        start = time.process_time()
        call()
        seconds.append(time.process_time() - start)
    return float(np.median(seconds)), found


def _row(what: str, baseline: float, ours: float, gap: float, tolerance: float, note: str) -> Row:
    if not gap <= tolerance:
        raise RuntimeError(f"{what}: the results differ by {gap:.1e}")
    times = {"baseline_s": baseline, "ours_s": ours, "ratio": baseline / ours}
    return {"what": what, **times, "note": f"{note} differ by at most {gap:.1e}"}


def _scikit_aucs(
    features: np.ndarray, labels: np.ndarray, test: np.ndarray, **settings: Any
) -> list[float]:
    aucs = []
    for held in test:
        scaled = StandardScaler().fit(features[~held]).transform(features)
        model = LogisticRegression(**settings).fit(scaled[~held], labels[~held])
        p = model.predict_proba(scaled[held])
        scores = p[:, 1] if p.shape[1] == 2 else p
        aucs.append(roc_auc_score(labels[held], scores, multi_class="ovr"))
    return aucs


def logistic_row(args: argparse.Namespace) -> Row:
    random = np.random.default_rng(0)
    baseline = ours = gap = 0.0
    for shape in CASES:
        # Skewed and correlated, as the Φ of a network's states are, with a small true effect.
        shared = random.normal(size=(*shape[:3], 1)) + 0.3 * np.arange(shape[1])[:, None, None]
        metric = np.exp(0.5 * (shared + random.normal(size=shape)))
        with patch.object(criteria, "fold_aucs") as asked:
            criteria.cross_validated(metric, np.ones(shape[:3], bool))
        problem = asked.call_args.args
        seconds, aucs = _timed(partial(logistic.fold_aucs, *problem))
        theirs = partial(_scikit_aucs, *problem)
        ours += seconds
        baseline += min(_timed(partial(theirs, solver=s))[0] for s in ("lbfgs", "newton-cholesky"))
        gap = max(gap, np.abs(aucs - theirs(solver="newton-cholesky", tol=1e-10)).max())
    note = (
        f"the mean of {len(CASES)} cases; the faster of lbfgs and newton-cholesky, at the default "
        "tolerance; once that is tightened, the folds' AUCs"
    )
    what = "25 folds of logistic regression and AUC, against scikit-learn"
    return _row(what, baseline / len(CASES), ours / len(CASES), gap, AUC_TOLERANCE, note)


def _scipy_pairs(lower: np.ndarray, count: int, centred: bool) -> tuple[float, eigen.Pairs]:
    """The faster solver's seconds, on a matrix that is filled in and centred beforehand."""
    matrix = np.tril(lower) + np.tril(lower, -1).T
    if centred:
        matrix -= matrix.mean(axis=0)
        matrix -= matrix.mean(axis=1, keepdims=True)
    wanted = len(matrix) - count, len(matrix) - 1
    start = np.random.default_rng(0).normal(size=len(matrix))
    dense, (values, vectors) = _timed(
        partial(eigh, matrix, subset_by_index=wanted, check_finite=False)
    )
    arpack, _ = _timed(partial(eigsh, matrix, count, which="LA", v0=start, tol=RESIDUAL))
    return min(dense, arpack), (values[::-1], vectors[:, ::-1])


def _problems(control: str) -> list[tuple[np.ndarray, list[int], int]]:
    if control == "spatial":
        with patch.object(pca, "leading", wraps=eigen.leading) as asked:
            search.ours(control, range(42, 44))
        return [one.args for one in asked.call_args_list]
    found, solve = [], eigen.Solver.solve

    def noted(solver: eigen.Solver) -> float:
        half = np.tril(solver.half)[:STIMULUS_TOKENS, :STIMULUS_TOKENS]
        found.append((half + np.diag(half.diagonal()), [len(half)], len(solver.vectors)))
        return solve(solver)

    with patch.object(eigen.Solver, "solve", noted):
        search.ours(control, range(42, 44))
    return found


def eigen_row(control: str, args: argparse.Namespace) -> Row:
    """On the very matrices that the rows of the search solve."""
    centred, problems = control == "spatial", _problems(control)
    baseline = ours = gap = 0.0
    for lower, sizes, count in problems:
        seconds, found = _timed(partial(eigen.leading, lower, sizes, count, centred))
        if not centred:  # the search keeps one solver, and writes each matrix into it
            solver = eigen.Solver(len(lower), count)
            solver.half[:] = 0
            solver.half[: len(lower), : len(lower)] = lower - np.diag(lower.diagonal()) / 2
            seconds = _timed(solver.solve)[0]
        ours += seconds
        for size, (values, vectors) in zip(sizes, found, strict=True):
            seconds, (exact, theirs) = _scipy_pairs(lower[:size, :size], count, centred)
            baseline += seconds
            theirs = theirs * np.sign((theirs * vectors).sum(axis=0))
            gap = max(gap, np.abs(values / exact - 1).max(), np.abs(vectors - theirs).max())
    sizes = [size for _, own, _ in problems for size in own]
    samples = len(sizes) / len(SamplingMethod().budgets)
    note = (
        f"the mean of {samples:g} samples, on matrices of {min(sizes)} to {max(sizes)} rows; the "
        "faster of eigh and eigsh for each; eigenvalues (relative) and eigenvectors"
    )
    what = f"four leading eigenvectors for each of 20 budgets, {control}, against SciPy"
    return _row(what, baseline / samples, ours / samples, gap, EIGEN_TOLERANCE, note)


ROWS: dict[str, Callable[[argparse.Namespace], Row]] = {
    "logistic": logistic_row,
    **{f"eigen-{control}": partial(eigen_row, control) for control in ("temporal", "spatial")},
}
