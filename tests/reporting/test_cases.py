"""A Φ report in Chromium, as a way to one case."""

import re
import shlex
from urllib.parse import parse_qs, urlencode

import pandas as pd
import pytest

from tests.reporting.conftest import visit
from tests.studies.mindreading.test_runs import command
from tomphi.reporting import verdicts
from tomphi.stats.calibration import Verdict
from tomphi.stats.formats import p_value

pytestmark = pytest.mark.xdist_group("pages")
SETTLED = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done, 100)))"


def on_show(page, phi):
    """The case of the card, once the pickers, the figures and the table agree with it."""
    number = int(page.inner_text("#case h3").split()[1].rstrip(":"))
    row = phi.calibrated.loc[number]
    wanted = {**row[["model", "layer", "span", "attention", "control", "version"]].astype(str)}
    wanted["task"] = f"{row['task']} ({row['analysis']})"
    assert {name: page.input_value(f"select[name={name}]") for name in wanted} == wanted
    words = "-".join([*row[["span", "attention", "control", "task", "analysis"]]])
    assert words.lower().replace(" ", "_") in page.locator("#view code.file").first.text_content()
    assert page.locator("#view tr.chosen td").first.inner_text() == str(number)
    assert f"Family-wise p {p_value(row['p_familywise'])}" in page.inner_text(".verdict")
    assert page.locator("#case svg").count() == 1
    return number


def test_back_a_reload_and_a_copied_link_keep_the_case(page, phi):
    visit(page, phi, "#case=0")
    page.select_option("select[name=task]", "Hidden motives (3 scores)")
    page.select_option("select[name=layer]", "3")
    before, address = on_show(page, phi), page.url
    page.select_option("select[name=version]", "4.0")
    after = on_show(page, phi)
    assert len({0, before, after}) == 3 and parse_qs(page.url.split("#")[1])["layer"] == ["3"]
    page.goto((phi.folder / "manifest.json").as_uri())
    page.go_back()
    assert on_show(page, phi) == after
    page.click("nav a[href='#checks']")
    page.wait_for_url(re.compile("at=checks"))
    page.reload()
    assert on_show(page, phi) == after
    page.go_back()
    page.go_back()
    assert (on_show(page, phi), page.url) == (before, address)
    other = page.context.new_page()
    other.goto(address)
    assert on_show(other, phi) == before


def test_the_ladder_a_cell_and_a_row_each_lead_to_their_case(page, phi):
    visit(page, phi)
    links = [*page.locator("#ladder a[href^='#']").all(), *page.locator(".map a").all()[1::7]]
    for link in [*links, page.locator(".cases td.nowrap a").nth(3)]:
        wanted = int(link.get_attribute("href").removeprefix("#case="))
        link.click()
        page.wait_for_url(re.compile("at=cases"))
        assert on_show(page, phi) == wanted
        assert 0 <= page.locator("#case").bounding_box()["y"] < 400
    page.locator(".cases td.nowrap a").first.click()
    assert (
        phi.calibrated["p_familywise"][on_show(page, phi)] == phi.calibrated["p_familywise"].min()
    )
    for table in page.locator(".map").all()[:2]:
        layers = table.locator("thead th").all_inner_texts()[1:]
        for line in table.locator("tbody tr").all():
            for layer, cell in zip(layers, line.locator("a").all(), strict=True):
                row = phi.criteria.loc[int(cell.get_attribute("data-case"))]
                name = f"{row['task']}, {row['analysis']}, IIT {row['version']}"
                assert (line.locator("th").inner_text(), layer) == (name, str(row["layer"]))
                assert cell.inner_text()[0] == str(row["criteria_met"])


def test_a_case_that_the_run_lacks_is_never_shown_as_if_it_were_there(page, phi):
    visit(page, phi, "#" + urlencode({"task": "False belief (2 scores)", "span": "entire"}))
    assert not page.is_visible("#remark")
    page.select_option("select[name=span]", "msv")
    assert page.inner_text("#remark").endswith("with another task.")
    assert phi.criteria["span"][on_show(page, phi)] == "msv"
    for address in ("#case=9999", "#case=length", "#model=%3Cimg%3E"):
        visit(page, phi, address)
        assert "This run has no" in page.inner_text("#remark") and on_show(page, phi) >= 0


@pytest.mark.parametrize("name", ["phi", "planted", "several", "partial"])
def test_back_and_a_reload_return_to_the_figure_that_was_being_read(page, name, request):
    results = request.getfixturevalue(name)
    visit(page, results, "#case=0")

    def place():
        page.evaluate(SETTLED)
        return page.locator("#view img").last.bounding_box()["y"]

    page.locator("#view img").last.scroll_into_view_if_needed()
    before = place()
    assert page.evaluate("scrollY") > 2000
    page.reload()
    assert place() == pytest.approx(before, abs=2)
    page.goto((results.folder / "manifest.json").as_uri())
    page.go_back()
    assert place() == pytest.approx(before, abs=2)
    page.evaluate(f"location.hash = 'case={results.criteria.index[-1]}'")
    page.wait_for_url(re.compile("at=cases"))
    page.go_back()
    assert place() == pytest.approx(before, abs=2)


def test_a_link_takes_the_keyboards_focus_with_it(page, phi):
    visit(page, phi)
    page.locator(".cases td.nowrap a").first.focus()
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("at=cases"))
    assert page.evaluate("document.activeElement.id") == "case"
    page.keyboard.press("Tab")
    assert page.locator("#view :focus").count() == 1
    page.click("nav a[href='#checks']")
    page.wait_for_url(re.compile("at=checks"))
    assert page.evaluate("document.activeElement.id") == "checks"


@pytest.mark.parametrize("version", ["3.0", "4.0"])
def test_save_under_a_case_gives_that_case(page, planted, version, tmp_path):
    row = planted.criteria.query("version == @version").iloc[3]
    visit(page, planted, f"#case={row.name}")
    lines = page.locator("#view .one-case:not([hidden]) code").all_text_contents()
    assert len(lines) >= 5 and any("sum_phi_d" in line for line in lines) == (version == "4.0")
    names = planted.figure_names(row.name)
    assert any(name.endswith("sum_phi_d") for name in names) == (version == "4.0")
    for line in lines:
        _, *words = shlex.split(line.replace("RUN", shlex.quote(str(planted.folder))))
        saved = command(*words, "--out", tmp_path)
        assert f"case_{row.name}-activations-layer_{row['layer']}-" in saved
        assert f"iit_{row['version']}-" in saved


def test_the_frame_holds_the_cases_own_layer_and_version_alone(page, phi):
    """It is held against the p that the figure itself prints within it."""
    for number in phi.criteria.query("task == 'False belief' and span == 'entire'").index:
        visit(page, phi, f"#case={number}")
        figure = page.locator("#view figure", has_text="-null.svg")
        image, frame = (figure.locator(part).bounding_box() for part in ("img", ".band:visible"))
        drawing = page.context.new_page()
        drawing.goto((phi.folder / figure.locator("code.file").text_content()).as_uri())
        scale = image["width"] / drawing.locator("svg").bounding_box()["width"]
        within = []
        for text in drawing.locator("text").all():
            box = text.bounding_box()
            x = image["x"] + scale * (box["x"] + box["width"] / 2) - frame["x"]
            y = image["y"] + scale * (box["y"] + box["height"] / 2) - frame["y"]
            if 0 < x < frame["width"] and 0 < y < frame["height"]:
                within += re.findall(r"\d\.\d+", text.text_content())
        drawing.close()
        row = phi.calibrated.loc[number]
        assert within and set(within) <= {p_value(row["p"]), p_value(row["p_familywise"])}


def cards(page):
    return page.locator("template[id^=case-]").evaluate_all(
        "(all) => Object.fromEntries(all.map((one) => [one.id.slice(5), one.content.textContent]))"
    )


@pytest.mark.parametrize("name", ["phi", "planted"])
def test_an_interval_is_labelled_and_says_why_where_it_disagrees_with_p(page, name, request):
    results = request.getfixturevalue(name)
    visit(page, results)
    tests, texts = results.calibrated.dropna(subset="effect_low"), cards(page)
    excludes_zero = tests["effect_low"] * tests["effect_high"] > 0
    disagrees = tests[["p", "p_familywise"]].le(0.05).ne(excludes_zero, axis=0).any(axis=1)
    assert disagrees.any() and not disagrees.all()
    for number, explained in disagrees.items():
        assert "95% interval over stimuli" in texts[str(number)]
        assert ("The interval" in texts[str(number)]) == explained


def test_a_case_that_was_not_tested_says_why(page, partial):
    visit(page, partial)
    untested, texts = partial.criteria.query("stimuli == 0").index, cards(page)
    assert len(untested)
    for number in untested:
        assert re.search("No stimulus has a valid sample.*not finished", texts[str(number)])


@pytest.mark.parametrize(
    ("said", "headline"),
    [
        (["not testable"] * 2, "Not tested: there are no valid samples that could differ."),
        (
            [Verdict.NO_EVIDENCE, Verdict.TOO_FEW_PERMUTATIONS],
            "There is no evidence that Φ differs, in 1 case.",
        ),
        ([Verdict.UNCORRECTED, Verdict.SIGNIFICANT], "Φ differs in 1 of 2 cases."),
        ([Verdict.SIGNIFICANT, Verdict.NO_EVIDENCE, "not testable"], "Φ differs in 1 of 2 cases."),
        (
            [Verdict.TOO_FEW_LABELLINGS],
            "Not tested: too few shuffles are distinct. It takes 19 to reach p ≤ 0.05.",
        ),
    ],
)
def test_a_headline_counts_what_was_tested(said, headline):
    assert verdicts.headline(pd.DataFrame({"verdict": said}), "Φ differs") == headline
