import numpy as np
import pytest
from scipy.stats import mannwhitneyu, wilcoxon
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.stats.multitest import multipletests

from tomphi.stats import criteria
from tomphi.stats.criteria import MET, NOT_MET, NOT_TESTABLE
from tomphi.studies.phi.analysis import cases


def samples(scores, features=(), rise=0.5, stimuli=5, seed=0):
    values = np.random.default_rng(seed).normal(size=(*features, stimuli, scores, 10))
    values = values + rise * np.arange(scores)[:, None]
    return np.moveaxis(values, 0, -1) if features else values


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(("scores", "features"), [(2, ()), (2, (16,)), (3, ()), (3, (16,))])
def test_every_folds_auc_is_scikit_learns(scores, features, grouped):
    metric = samples(scores, features, rise=0.2)
    if features:
        metric[..., 0] = 0  # as in every vector of mechanisms
    valid = np.random.default_rng(1).uniform(size=(5, scores, 10)) < 0.85
    stimulus, labels, _ = np.nonzero(valid)
    model = LogisticRegression(max_iter=10_000, tol=1e-10, solver="newton-cg")
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=42)
    expected = cross_val_score(
        make_pipeline(StandardScaler(), model),
        metric[valid].reshape(len(labels), -1),
        labels,
        groups=stimulus if grouped else None,
        cv=LeaveOneGroupOut() if grouped else folds,
        scoring="roc_auc_ovr",
    )
    np.testing.assert_allclose(criteria.cross_validated(metric, valid, grouped), expected)


def test_separable_and_constant_features():
    valid = np.ones((5, 2, 10), bool)
    assert (criteria.cross_validated(samples(2, rise=100), valid) == 1).all()
    assert (criteria.cross_validated(np.full(valid.shape, 0.1), valid) == 0.5).all()


def test_grouped_folds_remove_the_leak_through_seeds():
    random = np.random.default_rng(0)
    cell = random.normal(size=(8, 2, 1, 16)) + 0.05 * random.normal(size=(8, 2, 10, 16))
    valid = np.ones((8, 2, 10), bool)
    assert criteria.cross_validated(cell, valid).mean() > 0.95
    assert criteria.cross_validated(cell, valid, grouped=True).mean() < 0.75


@pytest.mark.parametrize(
    ("means", "verdict"),
    [
        ([[1, 2]] * 4 + [[2, 1]], NOT_MET),  # 80% is not more than 80%
        ([[1, 2]] * 5 + [[2, 1]], MET),
        ([[1, 1]], NOT_MET),
        ([[1, 1, 2]], MET),
        ([[1, 3, 2]], NOT_MET),
        ([[1, 2]] * 4 + [[np.nan, 1]], NOT_MET),  # an invalid stimulus counts against it
        ([[1, 2]] * 5 + [[np.nan, 1]], MET),
        ([[np.nan, 1]], NOT_TESTABLE),
    ],
)
def test_criterion_1(means, verdict):
    assert criteria.ordering(np.array(means, float)[..., None]).verdict == verdict


def test_criterion_1_averages_valid_seeds_and_tests_one_side():
    phi = samples(2, stimuli=9)
    phi[0, 0, :3] = np.nan
    means = np.nanmean(phi, axis=2)
    expected = wilcoxon(means[:, 1], means[:, 0], alternative="greater").pvalue
    assert criteria.ordering(phi).p() == [pytest.approx(expected)]


def test_criterion_2_is_holm_corrected_and_needs_all_three_pairs():
    phi = samples(3, rise=1)
    assert criteria.separation(phi)[0] == MET
    phi[:, 2] -= 1
    groups = [phi[:, score].ravel() for score in range(3)]
    raw = [mannwhitneyu(groups[a], groups[b]).pvalue for a, b in [(0, 1), (0, 2), (1, 2)]]
    verdict, p = criteria.separation(phi)
    assert p == pytest.approx(multipletests(raw, method="holm")[1])
    assert (verdict, min(p) < 0.05) == (NOT_MET, True)


def test_too_little_data_is_not_testable_never_not_met():
    assert criteria.separation(samples(2, rise=9)[:1, :, :3])[0] == NOT_TESTABLE
    assert criteria.separation(samples(2, rise=9)[:1, :, :4])[0] == MET
    valid = np.zeros((5, 2, 10), bool)
    valid[:4, :, :4] = True
    assert len(criteria.cross_validated(samples(2), valid)) == 25
    valid[0, 0, 0] = False
    assert len(criteria.cross_validated(samples(2), valid)) == 0


@pytest.mark.parametrize(
    ("strongest", "paper", "grouped"),
    [
        ("vector4", MET, MET),
        ("span_representation", NOT_MET, NOT_MET),
        ("response_length", MET, NOT_MET),
    ],
)
def test_criterion_3_and_its_baselines(strongest, paper, grouped):
    metrics = {
        "phi4": samples(2, rise=1.5),
        "vector4": samples(2, (16,), 0, seed=1),
        "span_representation": samples(2, (16,), 0, seed=2),
        "tokens": samples(2, rise=0, seed=3),
        "response_length": samples(2, rise=0, seed=4),
    }
    metrics[strongest][:, 1] += 9
    (row,) = cases.evaluate(metrics, [0, 1], ["4.0"])
    assert (row["criterion3"], row["criterion3_grouped"]) == (paper, grouped)
    assert row["criteria_met"] == 2 + (paper == MET)
    assert cases.meets_all(metrics, "4.0") == (paper == MET)


def test_a_task_of_three_scores_gives_two_analyses():
    cells = [("t", "a", 0), ("t", "a", 1), ("t", "a", 2), ("t", "b", 1), ("t", "b", 2)]
    cells += [("t", "c", 0), ("t", "c", 2), ("u", "d", 0), ("u", "d", 1)]
    found = [(one.task, one.name, one.cells.tolist()) for one in cases.analyses(cells)]
    assert found == [
        ("t", "2 scores", [[1, 2], [3, 4]]),
        ("t", "3 scores", [[0, 1, 2]]),
        ("u", "2 scores", [[7, 8]]),
    ]
