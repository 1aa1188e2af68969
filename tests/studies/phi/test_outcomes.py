"""Runs whose outcome is not the paper's, from the file to the report."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from transformers import AutoTokenizer

import tomphi
from tests.conftest import SMOL
from tests.runs.small import fresh
from tomphi.errors import InputError

pytestmark = pytest.mark.xdist_group("outcomes")
NAMES = ["=people", "GPT/4 <b>", "$small$"]
KEYS = {
    "layers": [2],
    "spans": "entire",
    "attention": "standardized",
    "controls": "temporal",
    "versions": "4.0",
    "seeds": [42],
    "budgets": [50],
    "markov_df": "full",
    "permutations": 19,
}


def run_with(folder, model, scoring, **keys):
    """The demo's texts under other scores. The first stimulus lacks the highest."""
    study = fresh(folder, model)
    rows = pd.read_csv(folder / "responses.csv").query("task == 'Hidden motives'")
    rows["participant"] = rows.groupby("stimulus").cumcount()
    rows["score"] = scoring(rows)
    lacking = (rows["stimulus"] == rows["stimulus"].min()) & (rows["score"] == rows["score"].max())
    rows[~lacking].to_csv(folder / "responses.csv", index=False)
    study.compute(**KEYS | keys)
    tomphi.report(study.out)
    return tomphi.load_results(study.out)


def by_length(rows):
    tokens = AutoTokenizer.from_pretrained(SMOL)(rows["response"].tolist())["input_ids"]
    return pd.qcut(pd.Series(map(len, tokens), rows.index).rank(method="first"), 6, labels=False)


@pytest.fixture(scope="module")
def scale(tmp_path_factory, tiny_model):
    return run_with(tmp_path_factory.mktemp("scale"), tiny_model, by_length)


@pytest.fixture(scope="module")
def conditions(tmp_path_factory, tiny_model):
    def named(rows):
        return np.take(NAMES, rows["participant"] % 3)

    keys = {"outcome": "unordered", "levels": NAMES, "shuffle": "participants"}
    return run_with(tmp_path_factory.mktemp("conditions"), tiny_model, named, **keys)


def cell_means(results):
    return results.samples.pivot_table("phi4", "stimulus", "score", observed=True)


def test_a_long_scale_gives_each_stimulus_the_slope_of_the_scores_that_it_has(scale):
    means = cell_means(scale)
    assert list(means) == [*range(6)] and means.isna().any(axis=None)
    slopes = [np.polyfit(row.dropna().index, row.dropna(), 1)[0] for _, row in means.iterrows()]
    (case,) = scale.calibrated.to_dict("records")
    assert (case["analysis"], case["stimuli"]) == ("6 scores", len(means))
    assert case["difference"] == pytest.approx(np.mean(slopes))
    assert scale.signal.set_index("step").at["length", "auc"] > 0.9
    assert scale.signal.set_index("step").at["length", "p"] == 0.05


def test_conditions_have_no_criterion_1_and_a_test_of_their_spread(conditions):
    means, (case,) = cell_means(conditions), conditions.calibrated.to_dict("records")
    assert conditions.criteria.loc[0, ["criterion1", "scores"]].tolist() == [
        *("not applicable", "; ".join(NAMES))
    ]
    own = means.sub(means.mean(axis=1), axis=0).mean()
    assert case["difference"] == pytest.approx(np.sqrt((own**2).mean()))
    assert case["p"] == np.mean(conditions.null_effect[0] >= conditions.null_effect[0, 0] - 1e-9)
    wanted = [(b, a, (means[b] - means[a]).mean()) for a, b in combinations(NAMES, 2)]
    for found, (*names, difference) in zip(conditions.pairs.itertuples(), wanted, strict=True):
        assert [found.score, found.other, found.difference] == [*names, pytest.approx(difference)]
    text = " ".join(conditions.findings)
    assert "each participant's together" in text and "all three" not in text


def test_labels_are_in_every_table_and_figure_as_text(conditions, chromium_page):
    folder = conditions.folder
    guarded = {"'=people", *NAMES[1:]}
    assert set(pd.read_csv(folder / "samples.csv")["score"]) == guarded
    assert set(conditions.responses["score"]) == set(NAMES)
    for kind in ("violins", "stimuli", "scatter", "last_layer", "quality"):
        (figure,) = folder.glob(f"figures/*{kind}.svg")
        assert all(n in figure.read_text() for n in ("=people", "GPT/4 &lt;b&gt;", "$small$")), kind
    chromium_page.goto((folder / "report.html").as_uri())
    assert "GPT/4 <b> − =people" in chromium_page.inner_text("#view")
    shown = conditions.sample(
        int(conditions.samples.query("valid and score == '$small$'").index[0])
    )
    assert set(shown.responses["score"]) == {"$small$"} and shown.binary is not None


@pytest.mark.parametrize("name", ["scale", "conditions"])
def test_robustness_repeats_the_runs_own_test(request, name, tmp_path):
    results = request.getfixturevalue(name)
    table = tomphi.robustness(results.folder, 0, tmp_path, "signs", workers=1, progress=False).table
    own, columns = table[table["as_run"]], ["p", "effect", "mean_phi"]
    np.testing.assert_allclose(own[columns], results.calibrated[columns])


def test_power_needs_two_conditions(conditions):
    with pytest.raises(InputError, match="two conditions"):
        tomphi.power(conditions.folder)


def test_bins_are_named_in_the_tables(tmp_path, tiny_model):
    found = run_with(tmp_path, tiny_model, by_length, bins=[2, 4], permutations=0)
    assert found.samples["score"].cat.categories.tolist() == [
        "under 2",
        "2 to under 4",
        "4 and over",
    ]
    assert len(found.criteria) == 1 and found.pairs["effect"].isna().all()
    assert found.findings[0].startswith("The scores are continuous")
