import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from tests.stats.mixed.compare import false_belief_cases, lme4, simulated_cases
from tomphi.stats.mixed import Design, effect, fit, is_separated, slopes_by


@pytest.fixture(scope="module")
def r_with_lme4(need):
    probe = ["Rscript", "-e", "quit(status = !nzchar(system.file(package = 'lme4')))"]
    need(shutil.which("Rscript") and subprocess.run(probe).returncode == 0, "R with lme4")


def singular_flags_after_matching(cases):
    flags = []
    for name, want in lme4(cases).items():
        found = fit(*cases[name])
        assert found.names == list(want.index)
        assert found.beta == pytest.approx(want["estimate"].to_numpy(), abs=1e-3)
        assert found.se == pytest.approx(want["se"].to_numpy(), rel=0.02)
        assert found.loglik == pytest.approx(want["loglik"].iloc[0], abs=1e-3)
        assert found.singular == bool(want["singular"].iloc[0])
        flags.append(found.singular)
    return set(flags)


def test_simulated_trials_match_lme4(r_with_lme4):
    assert singular_flags_after_matching(simulated_cases()) == {True, False}


def test_real_false_belief_trials_match_lme4(r_with_lme4, shared):
    cases = false_belief_cases(shared / "false-belief")
    assert singular_flags_after_matching(cases) == {True, False}


def clusters(shares, size=8):
    """Clusters with exactly these shares of right answers, and a predictor that means nothing."""
    rows = [
        {"y": int(at < share * size), "g": f"g{group}", "x": at % 2, "w": (at + group) % 3}
        for group, share in enumerate(shares)
        for at in range(size)
    ]
    return pd.DataFrame(rows)


def test_slopes_are_dropped_in_the_stated_order_and_recorded():
    data = clusters([0.25, 0.5, 0.75, 0.75] * 4)
    found = effect(data, Design("y", ("x", "w"), ("g",), slopes_by("g", ["x", "w"])), "x")
    assert found.dropped == ("w | g: singular", "x | g: singular")
    assert found.formula == "y ~ x + w + (1 | g)"


def test_random_effects_that_the_data_cannot_tell_are_left_out():
    data = clusters([0.25, 0.5, 0.75, 0.875]).assign(one="a", twin=lambda d: d["g"] + "!")
    data["between"] = data["g"].str[1:].astype(int)
    found = effect(data, Design("y", ("between",), ("g", "one", "twin"), (("g", "between"),)))
    assert found.formula == "y ~ between + (1 | g)"
    assert [note.split(":")[0] for note in found.dropped] == ["one", "twin", "between | g"]


def test_a_group_has_fewer_random_effects_than_rows():
    data = clusters([0.5, 0.5, 1, 0, 0.5, 1] * 2, size=2)
    data["y"] = np.roll(data["y"], 1)
    found = effect(data, Design("y", ("w",), ("g",), (("g", "w"),)))
    assert found.dropped == ("w | g: no more rows than random effects",)


def test_with_no_group_left_it_is_logistic_regression():
    data = clusters([0.25, 0.5, 0.875]).assign(g="all")
    found = effect(data, Design("y", ("w",), ("g",)), "w")
    want = sm.Logit(data["y"], sm.add_constant(data[["w"]])).fit(disp=0)
    assert found.method == "logistic regression"
    assert (found.estimate, found.se, found.p) == pytest.approx(
        (want.params["w"], want.bse["w"], want.pvalues["w"]), abs=1e-5
    )


@pytest.mark.parametrize(("share", "direction"), [(1, 1), (0, -1)])
def test_perfect_answers_get_an_exact_test_over_clusters(share, direction):
    found = effect(clusters([share] * 7), Design("y", groups=("g",)))
    assert (found.method, found.direction) == ("sign test", direction)
    assert found.p == pytest.approx(2 * 0.5**7)
    assert np.isnan([found.estimate, found.z]).all()


def test_clusters_that_are_all_right_or_all_wrong_give_no_false_z():
    found = effect(clusters([1] * 9 + [0] * 7), Design("y", groups=("g",)))
    assert found.method == "sign test" and found.p > 0.5


def test_a_wald_test_near_the_ceiling_comes_with_the_exact_one():
    found = effect(clusters([1] * 8 + [0.75, 0.5], size=4), Design("y", groups=("g",)))
    assert found.method == "mixed model" and found.p > 0.05
    assert f"9 above and 0 below, of 10 (sign test p = {2 * 0.5**9:.2g})" in found.note


def test_a_perfect_side_of_a_comparison_is_tested_within_clusters():
    data = clusters([0.5] * 8)
    data.loc[data["x"] == 1, "y"] = 1
    found = effect(data, Design("y", ("x",), ("g",)), "x")
    assert (found.method, found.direction, found.p) == ("sign test", 1, pytest.approx(2 * 0.5**8))


def test_separation_agrees_with_a_threshold_search():
    rng = np.random.default_rng(0)
    seen = set()
    for _ in range(60):
        x, y = rng.integers(0, 4, 6).astype(float), rng.permutation([0, 0, 0, 1, 1, 1])
        if np.ptp(x):
            want = x[y == 0].max() <= x[y == 1].min() or x[y == 1].max() <= x[y == 0].min()
            assert is_separated(np.column_stack([np.ones(6), x]), y) == want
            seen.add(want)
    assert seen == {True, False}


def test_no_data_and_no_variation_are_not_tested():
    data = clusters([0.25, 0.75]).assign(flat=1.0)
    assert effect(data[:0], Design("y", groups=("g",))).method == "none"
    assert effect(data, Design("y", ("flat",), ("g",)), "flat").method == "none"
