"""A run on too few people says so: in `check`, in the findings and in the report."""

from dataclasses import replace

import pandas as pd
import pytest

import tomphi
from tests.runs.small import fresh
from tomphi.studies.phi.findings import summary
from tomphi.studies.phi.study import STUDY

pytestmark = pytest.mark.xdist_group("cautions")


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny_model):
    """`seeds` has one answer with 11 paraphrases against three answers; `bicycle`, one of each."""
    study = fresh(tmp_path_factory.mktemp("thin"), tiny_model)
    rows = pd.read_csv(study.folder / "responses.csv")
    low, high = (rows.query("stimulus == 'seeds' and score == @score") for score in (0, 1))
    other = rows.query("stimulus == 'bicycle'").groupby("score").head(1)
    pd.concat([low[:1], high[:3], other]).to_csv(study.folder / "responses.csv", index=False)
    paraphrases = low[1:].rename(columns={"response": "paraphrase"})
    paraphrases = paraphrases.assign(original=low["response"].iloc[0], generator="a stand-in")
    paraphrases.to_csv(study.folder / "paraphrases.csv", index=False)
    keys = {"tasks": None, "spans": None, "span_labels": None, "augmented": "paraphrases.csv"}
    grid = {"layers": [3], "attention": ["standardized"], "nodes": 2, "seeds": [1, 2, 3, 4]}
    study.compute(**keys, **grid, draws="fresh", min_tokens=25, permutations=19)
    return study


@pytest.mark.parametrize(
    "sentence",
    [
        "Thin cells: 3 of 4",
        "seeds at score 0 (one answer, 9",
        "Too few shuffles are distinct in 4 cases",
        "in as few as 4 ways",
        "In 4 cases criterion 1 was out of reach",
        "Spatial control: Φ there responds to how long the responses are",
    ],
)
def test_the_findings_and_the_report_warn(study, sentence):
    assert sentence in " ".join(tomphi.load_results(study.out).findings)
    page = study.out / "report.html"
    assert sentence in (page if page.exists() else tomphi.report(study.out)).read_text("utf-8")


def test_the_findings_and_the_report_say_whether_an_assumption_holds(study):
    results = tomphi.load_results(study.out)
    assert "Conditional independence, which IIT assumes" in " ".join(results.findings)
    page = tomphi.report(study.out).read_text("utf-8")
    assert not (results.samples["independence_p"] <= 0.05).any()
    assert '<td>Conditional independence</td><td class="nowrap holds">' in page


def test_check_flags_the_cells(study):
    lines = STUDY.describe(tomphi.check(study.folder / "study.toml")).splitlines()
    assert sum(line.endswith(("one answer", "% paraphrase")) for line in lines) == 3


def test_the_tables_count_all_stimuli_and_the_distinct_shuffles(study):
    criteria, calibrated = study.table("criteria"), study.table("calibrated")
    assert set(zip(criteria["stimuli"], criteria["total_stimuli"], strict=True)) == {(1, 2)}
    assert set(criteria["criterion1"]) == {"not met"}
    assert set(calibrated["labellings"]) == {4}
    assert set(calibrated["verdict"]) == {"too few distinct shuffles"}


def test_a_cell_below_the_budgets_is_one_series_of_all_its_answers(study):
    samples = study.table().query("valid and stimulus == 'seeds' and score == 1")
    assert len(samples) and set(samples["responses"]) == {3} and samples["tokens"].max() < 50
    assert tomphi.load_results(study.out).sample(samples.index[0]).binary is not None


def test_a_run_with_no_spatial_result_is_not_warned_of_one(study):
    tables = tomphi.load_results(study.out)._tables
    temporal = replace(tables, criteria=tables.criteria.query("control == 'temporal'"))
    assert summary.spatial(tables) and summary.spatial(temporal) == []
