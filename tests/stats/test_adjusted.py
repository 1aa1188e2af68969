"""The test with covariates, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols

from tomphi.stats import adjusted
from tomphi.stats.repeated import Design
from tools.calibration import covariates


def drawn(conditions):
    """Eight subjects have every condition, and twelve have one."""
    random = np.random.default_rng(conditions)
    subject = np.r_[np.repeat(range(8), conditions), range(8, 20)]
    condition = np.arange(len(subject)) % conditions
    design = Design.of(subject, condition)
    table = pd.DataFrame({"stratum": design.stratum, "condition": condition})
    table["motion"] = 1e-4 * (condition + random.normal(size=len(table)))
    table["age"] = random.uniform(20, 60, 20)[subject]
    table["y"] = 1e4 * table["motion"] + condition + random.normal(size=len(table))
    return table, design, adjusted.within_strata(table[["motion", "age"]].to_numpy(), design)


@pytest.mark.parametrize("trend", [False, True])
def test_the_statistic_is_that_of_a_regression_on_ranked_residuals(trend):
    table, design, basis = drawn(3)
    nuisance = "C(stratum) + motion + age"
    table["rank"] = ols(f"y ~ {nuisance}", table).fit().resid.rank()
    full = ols(f"rank ~ {nuisance} + {'condition' if trend else 'C(condition)'}", table).fit()
    f = full.compare_f_test(ols(f"rank ~ {nuisance}", table).fit())[0]
    found = adjusted.statistics(table[["y"]].to_numpy(), design, basis, 5, 0, trend)
    assert found[0, 0] == pytest.approx(full.tvalues["condition"] if trend else f**0.5)
    assert len(set(found[0])) == 6


def test_a_difference_is_that_of_least_squares_also_with_a_missing_value():
    table, design, basis = drawn(2)
    table.loc[[0, 20], "y"] = np.nan
    fit = ols("y ~ C(stratum) + motion + age + condition", table).fit()
    wanted = [fit.params["condition"], *fit.conf_int().loc["condition"]]
    assert adjusted.difference(table["y"].to_numpy(), design, basis) == pytest.approx(wanted)


def test_nothing_is_tested_where_the_covariate_is_the_condition_or_the_value():
    table, design, basis = drawn(2)
    dose = adjusted.within_strata(5.0 * table[["condition"]].to_numpy(), design)
    assert np.isnan(adjusted.statistics(table[["y"]].to_numpy(), design, dose, 9, 0, False)).all()
    assert np.isnan(adjusted.difference(table["y"].to_numpy(), design, dose)).all()
    assert np.isnan(
        adjusted.statistics(table[["motion"]].to_numpy(), design, basis, 9, 0, False)
    ).all()


def test_a_covariate_that_differs_misleads_the_plain_test_alone():
    plain, with_it = np.sum([covariates.trial(n, covariates.Plan(shift=2)) for n in range(100)], 0)
    assert plain > 80 and with_it <= 10
