"""Binomial mixed models by Laplace approximation, simplified in a stated order until they hold."""

import importlib.util
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, stats

from tomphi.errors import InputError

INTERCEPT = "(Intercept)"
# A random intercept this wide (in log-odds) means clusters that are all right or all wrong.
# The Laplace approximation fails there, and its z can be large for an accuracy near chance.
MAX_DEVIATION = 5.0
CEILING = 3.0  # log-odds past which a standard error can grow faster than its estimate
WIDE_ERROR = 1.5  # of an estimate past the ceiling


@dataclass(frozen=True)
class Design:
    """A model of a 0/1 response on numeric columns.

    Each group has a random intercept, correlated with its slopes. `slopes` are (group, column)
    pairs in the order in which they are given up.
    """

    response: str
    fixed: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    slopes: tuple[tuple[str, str], ...] = ()

    def slopes_of(self, group: str) -> list[str]:
        return [column for owner, column in reversed(self.slopes) if owner == group]

    @property
    def formula(self) -> str:
        """As lme4 writes it."""
        random = [f"({' + '.join(['1', *self.slopes_of(g)])} | {g})" for g in self.groups]
        return f"{self.response} ~ " + " + ".join([*(self.fixed or ["1"]), *random])


@dataclass(frozen=True)
class Effect:
    """One term's test. `direction` is its sign, known even where the estimate is infinite."""

    method: str  # "mixed model", "logistic regression", "sign test" or "none"
    estimate: float = np.nan
    se: float = np.nan
    z: float = np.nan
    p: float = np.nan  # two-sided
    direction: int = 0
    formula: str = ""
    singular: bool = False
    dropped: tuple[str, ...] = ()
    note: str = ""


def require_library() -> None:
    if importlib.util.find_spec("glmm") is None:
        raise InputError(
            "the mixed models need glmm, which has no wheel for this kind of machine: install "
            "Rust, and then tomphi with its [mixed] extra; or run `tomphi aggregate` on another"
        )


def fit(data: pd.DataFrame, formula: str) -> Any:
    """Fit an lme4 formula as `glmer(family = binomial)` does. The result is a `glmm.Fit`."""
    require_library()
    import glmm

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", glmm.DiagnosticWarning)  # the fit holds them as flags
        return glmm.fit(data, formula, family="binomial")


def is_separated(predictors: np.ndarray, response: np.ndarray) -> bool:
    """Whether some direction never predicts wrongly, so that no estimate is finite (Konis 2007)."""
    signed = np.unique(predictors * (2 * response - 1)[:, None], axis=0)
    signed = signed / np.abs(signed).max(axis=0)
    best = optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(len(signed)), bounds=(-1, 1))
    return bool(best.success and -best.fun > 1e-6)


def _same_clusters(data: pd.DataFrame, one: str, other: str) -> bool:
    return bool(data.groupby([one, other]).ngroups == data[one].nunique() == data[other].nunique())


def _identifiable(data: pd.DataFrame, design: Design) -> tuple[Design, list[str]]:
    """Leave out the random effects that these data say nothing about."""
    groups: list[str] = []
    dropped, slopes = [], []
    for group in design.groups:
        twins = [other for other in groups if _same_clusters(data, group, other)]
        if not 1 < data[group].nunique() < len(data):
            dropped.append(f"{group}: one level, or one row a level")
        elif twins:
            dropped.append(f"{group}: the same clusters as {twins[0]}")
        else:
            groups.append(group)
    for group, column in design.slopes:
        if group in groups and data.groupby(group)[column].nunique().max() > 1:
            slopes.append((group, column))
        elif group in groups:
            dropped.append(f"{column} | {group}: does not vary")
    for group, column in list(slopes):
        effects = 1 + sum(owner == group for owner, _ in slopes)
        if effects * data[group].nunique() >= len(data):
            slopes.remove((group, column))
            dropped.append(f"{column} | {group}: no more rows than random effects")
    return replace(design, groups=tuple(groups), slopes=tuple(slopes)), dropped


def _fault(result: Any) -> str | None:
    """Why a fit cannot stand. A lone intercept of variance 0 can: it is the model without it."""
    if not result.converged or not np.isfinite(result.se).all():
        return "no convergence"
    for index in range(len(result.re_groups)):
        if result.varcorr[index][0] > MAX_DEVIATION**2:
            return "unbounded variance"
    pinned = result.diagnostics["pinned"]
    return "singular" if any(len(flags) > 1 and any(flags) for flags in pinned) else None


def _sign_test(data: pd.DataFrame, design: Design, term: str, cause: str) -> Effect:
    """An exact test over clusters, for data on which a Wald test means nothing.

    An intercept is tested over the first group, against chance. A 0/1 predictor is tested over
    the first group within which it varies.
    """
    response = data[design.response]
    for group in design.groups:
        if term == INTERCEPT and (not design.fixed or response.nunique() == 1):
            gaps = response.groupby(data[group]).mean() - 0.5
        elif design.fixed == (term,) and set(data[term]) == {0, 1}:
            means = response.groupby([data[group], data[term] == 1]).mean().unstack()
            gaps = (means[True] - means[False]).dropna()
        else:
            break
        if len(gaps):
            above, below = int((gaps > 0).sum()), int((gaps < 0).sum())
            return Effect(
                "sign test",
                p=stats.binomtest(above, above + below).pvalue if above + below else 1.0,
                direction=int(np.sign(above - below)),
                note=f"{cause}; by {group}, {above} above and {below} below, of {len(gaps)}",
            )
    return Effect("none", note=cause)


def effect(data: pd.DataFrame, design: Design, term: str = INTERCEPT) -> Effect:
    """Test one fixed term, with the fullest random effects that converge and are not singular."""
    if data.empty:
        return Effect("none", note="no trials")
    response = data[design.response].to_numpy(float)
    predictors = np.column_stack([np.ones(len(data)), data[list(design.fixed)].to_numpy(float)])
    if response.min() == response.max():
        cause = f"all {len(data)} answers are {'right' if response[0] else 'wrong'}"
        if term == INTERCEPT:
            cause += f" (exact p = {min(1, 2 * 0.5 ** len(data)):.2g} if they were independent)"
        return _sign_test(data, design, term, cause)
    if np.linalg.matrix_rank(predictors) < predictors.shape[1]:
        return Effect("none", note=f"too little variation in {', '.join(design.fixed)}")
    if is_separated(predictors, response):
        return _sign_test(data, design, term, "a predictor separates right from wrong answers")
    current, dropped = _identifiable(data, design)
    columns = data[[design.response, *design.fixed]].astype(float)
    columns = columns.assign(**{group: data[group].astype(str) for group in current.groups})
    # The simplest model comes first: where it cannot stand, slopes would only fail slowly.
    simplest = fit(columns, replace(current, slopes=()).formula)
    if fault := _fault(simplest):
        return replace(_sign_test(data, design, term, fault), dropped=tuple(dropped))
    while fault := _fault(result := fit(columns, current.formula) if current.slopes else simplest):
        (group, column), *rest = current.slopes
        dropped.append(f"{column} | {group}: {fault}")
        current = replace(current, slopes=tuple(rest))
    at = result.names.index(term)
    estimate, se = float(result.beta[at]), float(result.se[at])
    note = ""
    if term == INTERCEPT and not design.fixed and abs(estimate) > CEILING and se > WIDE_ERROR:
        exact = _sign_test(data, design, term, "this near 0 or 100%, a Wald test has little power")
        note = f"{exact.note} (sign test p = {exact.p:.2g})" if exact.direction else exact.note
    return Effect(
        "mixed model" if current.groups else "logistic regression",
        estimate,
        se,
        estimate / se,
        float(2 * stats.norm.sf(abs(estimate / se))),
        int(np.sign(estimate)),
        current.formula,
        bool(result.singular),
        tuple(dropped),
        note,
    )


def slopes_by(group: str, columns: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """A group's slopes in their drop order: the last column first."""
    return tuple((group, column) for column in reversed(columns))
