"""The test of `repeated`, adjusted for covariates, by the scheme of Freedman and Lane (1983).

Conditions that differ in a covariate are not exchangeable, so what is shuffled is what the
covariates leave of the values. Each shuffle is then fitted by covariates and conditions again.
A `basis` stands for the covariates, and comes from `within_strata`.
"""

import numpy as np
from scipy.special import stdtrit
from scipy.stats import rankdata

from tomphi.stats.repeated import Design

NOTHING = 1e-8  # of a column that had a spread of 1


def _basis(columns: np.ndarray) -> np.ndarray:
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(vectors[:, sizes > NOTHING])


def _without(basis: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.asarray(columns - basis @ (basis.T @ columns))


def within_strata(covariates: np.ndarray, design: Design) -> np.ndarray:
    """(units, k): how (units, covariates) vary within strata. A subject's own age does not."""
    spread = covariates.std(axis=0)
    return _basis(design.centred(covariates / np.where(spread > 0, spread, 1)))


def _known(values: np.ndarray, design: Design, columns: np.ndarray) -> list[np.ndarray]:
    """One column of values and those that explain it, centred over the units that have a value."""
    known = ~np.isnan(values)
    table = design.centred(np.where(known[:, None], np.c_[values, columns], np.nan))[known]
    return [known, table[:, 0], table[:, 1:]]


def adjusted(
    values: np.ndarray, design: Design, basis: np.ndarray, beside: np.ndarray
) -> np.ndarray:
    """(units, columns), less what the covariates' `basis` explains, when fitted `beside` others."""
    result = values.copy()
    for column in result.T:
        known, centred, explaining = _known(column, design, np.c_[basis, beside])
        slopes = np.linalg.lstsq(explaining, centred, NOTHING)[0]
        column[known] -= basis[known] @ slopes[: basis.shape[1]]
    return result


def statistics(
    values: np.ndarray, design: Design, basis: np.ndarray, permutations: int, seed: int, trend: bool
) -> np.ndarray:
    """As `repeated.statistics`: t for a trend, and otherwise the root of F, of ranked residuals."""
    residuals = design.centred(adjusted(values, design, basis, basis[:, :0]))
    residuals[np.abs(residuals) <= NOTHING * np.abs(design.centred(values))] = 0
    ranks = rankdata(residuals, axis=0, nan_policy="omit")
    scores = _without(basis, np.nan_to_num(design.centred(ranks)))
    conditions = np.eye(design.condition.max() + 1)[design.condition]
    tested = _without(
        basis, design.centred(design.condition[:, None] * 1.0 if trend else conditions)
    )
    effects = _basis(tested)
    df = len(values) - len(design.counts) - basis.shape[1] - effects.shape[1]
    if df < 1 or not effects.size:
        return np.full((values.shape[1], 1 + permutations), np.nan)

    model = np.c_[effects, basis][np.argsort(design.stratum, kind="stable")]
    fits = np.stack([scores[order].T @ model for order in design.orders(permutations, seed)], 1)
    total = (scores**2).sum(axis=0)[:, None]
    error = np.maximum(total - (fits**2).sum(axis=-1), NOTHING * total) / df
    error[total[:, 0] <= NOTHING] = np.nan
    if trend:
        return np.asarray(fits[..., 0] * np.sign(effects[:, 0] @ tested[:, 0]) / np.sqrt(error))
    return np.asarray(np.sqrt((fits[..., : effects.shape[1]] ** 2).mean(axis=-1) / error))


def difference(values: np.ndarray, design: Design, basis: np.ndarray) -> tuple[float, float, float]:
    """Condition 1 less condition 0 at equal covariates, by least squares, and its 95% interval."""
    known, centred, explaining = _known(values, design, np.c_[design.condition, basis])
    others = _basis(explaining[:, 1:])
    condition, rest = _without(others, explaining[:, 0]), _without(others, centred)
    df = known.sum() - len(set(design.stratum[known])) - others.shape[1] - 1
    if df < 1 or (spread := condition @ condition) <= NOTHING:
        return np.nan, np.nan, np.nan
    slope = float(condition @ rest / spread)
    margin = stdtrit(df, 0.975) * np.sqrt(((rest - slope * condition) ** 2).sum() / df / spread)
    return slope, slope - margin, slope + margin
