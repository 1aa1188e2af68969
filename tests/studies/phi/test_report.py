import re

import pandas as pd
import pytest

import tomphi
from tests.runs.small import fresh
from tomphi.studies.phi.analysis.cases import ranked
from tomphi.studies.phi.findings import ladder
from tomphi.studies.phi.report import compose

pytestmark = pytest.mark.xdist_group("report")
MARKUP = '</template><img src=x onerror="window.hit=1"> $x^$ & \''
FORMULA = "=1+<script>window.hit=1</script>"
ALL_DRAWN = """() => [...document.images].every((i) => i.complete && i.naturalWidth > 0)"""


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny_model):
    study = fresh(tmp_path_factory.mktemp("report"), tiny_model)
    for name in ("responses.csv", "stimuli.csv"):
        table = pd.read_csv(study.folder / name)
        table.replace({"party": MARKUP, "Hidden motives": FORMULA}).to_csv(
            study.folder / name, index=False
        )
    study.compute(
        tasks=None,
        spans=None,
        span_labels=None,
        attention=["standardized"],
        controls=["temporal"],
        seeds=[1, 2, 3, 4],
        budgets=[50],
        nodes=2,
        markov_df="full",
        permutations=19,
        surrogates=2,
    )
    tomphi.report(study.out)
    return study


def test_every_view_draws_offline_and_names_stay_text(study, chromium_page):
    page, requests, errors = chromium_page, [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.goto((study.out / "report.html").as_uri())
    options = page.locator("select[name=task] option").all_inner_texts()
    assert options == [f"{FORMULA} (2 scores)", f"{FORMULA} (3 scores)", "False belief (2 scores)"]
    for index in range(3):
        page.select_option("select[name=task]", index=index)
        assert any(page.wait_for_timeout(100) or page.evaluate(ALL_DRAWN) for _ in range(300))
        assert page.locator("#view img").count() == 8
        assert page.locator("#view tbody tr").count() == 4
    assert MARKUP in page.locator("main").text_content()
    assert page.evaluate("window.hit") is None
    assert not errors
    assert [url for url in requests if not url.startswith("data:")] == [page.url.split("#")[0]]


def test_the_page_gives_the_answer_the_ladder_and_both_verdicts_as_the_tables_have_them(
    study, chromium_page
):
    chromium_page.goto((study.out / "report.html").as_uri())
    cases = study.table("calibrated")
    tested = (study.table("criteria").filter(regex=r"criterion\d$") != "not testable").all(axis=1)
    assert 0 < tested.sum() < 12 and (cases["criteria_met"] < 3).all()
    assert (cases["p_familywise"] > 0.05).all()
    chance, text = cases.loc[tested, "chance_of_all_three"].sum(), chromium_page.inner_text("main")
    assert chromium_page.inner_text("#answer") == str(tomphi.load_results(study.out).answer)
    assert ladder.headline(study.table("signal")) in chromium_page.inner_text("#ladder")
    assert f"are met in 0 of {tested.sum()} cases, where chance gives {chance:.1f}" in text
    assert "There is no evidence that Φ differs with the score, in 12 cases." in text
    references = chromium_page.text_content("#methods-text").split("\n\n")[1]  # their titles do
    assert "conscious" not in chromium_page.text_content("main").replace(references, "").lower()
    (link := chromium_page.locator(".heading a").last).click()
    chromium_page.wait_for_url(re.compile("at=cases"))
    assert link.inner_text().endswith(chromium_page.locator("select[name=task]").input_value())


def test_figures_are_saved_as_svg_and_formulas_stay_text_in_tables(study):
    kinds = {path.stem.split("-")[-1] for path in study.out.glob("figures/*.svg")}
    assert kinds >= {"violins", "stimuli", "good", "scatter", "auc", "null", "map", "invalid"}
    assert set(study.table()["task"]) == {f"'{FORMULA}", "False belief"}


def test_only_the_strongest_settings_are_drawn_and_keep_their_names(
    tmp_path, tiny_model, monkeypatch, chromium_page
):
    """Neither task's name leaves a letter in a file's, so numbers tell their figures apart."""
    study = fresh(tmp_path, tiny_model)
    for name in ("responses.csv", "stimuli.csv"):
        table = pd.read_csv(tmp_path / name)
        table = table.replace({"Hidden motives": "?!", "False belief": "→"})
        table.to_csv(tmp_path / name, index=False)
    keys = {"attention": ["standardized"], "controls": ["temporal"], "layers": [1], "nodes": 2}
    study.compute(tasks=None, spans=None, span_labels=None, baselines=["no_model"], **keys)

    def figures(most):
        monkeypatch.setattr(compose, "MOST_DRAWN", most)
        tomphi.report(study.out)
        return {path.stem: path.read_text("utf-8") for path in study.out.glob("figures/*.svg")}

    every, few = figures(12), figures(1)
    assert [sum("violins" in name for name in names) for names in (every, few)] == [3, 1]
    assert few.items() <= every.items()
    results = tomphi.load_results(study.out)
    assert sum("violins" in name for name in results.figure_names()) == 6
    strongest = ranked(results.without_baselines().criteria).index[0]
    for case, is_drawn in ((strongest, True), (results.criteria.index[-1], False)):
        chromium_page.goto("about:blank")
        chromium_page.goto(f"{(study.out / 'report.html').as_uri()}#case={case}")
        assert (chromium_page.locator("#view img").count() > 1) == is_drawn
        assert (f"RUN --case {case} lists" in chromium_page.inner_text("#view")) != is_drawn
        assert results.figure("violins", case=case).axes


def test_a_run_with_no_valid_sample_says_so_and_names_collapsed_layers(tmp_path, tiny_model):
    study = fresh(tmp_path, tiny_model)
    # Weights of zero make attention uniform, so every token attends to the same mean.
    study.compute(spans=["msv"], span_weights=[0, 0, 0], attention=["literal"], permutations=1)
    findings = " ".join(tomphi.aggregate(study.out).findings)
    assert "0 of 96 samples are valid (invalid: 96 collapsed)" in findings
    assert "at layers 1, 3" in findings
    assert "at layers 1, 3" in (study.out / "report.html").read_text(encoding="utf-8")
    assert set(study.table("criteria")["criterion2"]) == {"not testable"}
