"""Every kind of report in Chromium: on paper, on a phone, and as a way to one case."""

import re
from urllib.parse import parse_qs, urlencode

import pandas as pd
import pytest

from tests.reporting.conftest import ABOUT
from tomphi.reporting import verdicts
from tomphi.stats.calibration import Verdict
from tomphi.stats.formats import p_value, percent, setting
from tomphi.studies.phi.findings.tests import criteria_headline

pytestmark = pytest.mark.xdist_group("pages")
DRAWN = "() => [...document.images].every((image) => image.naturalWidth)"
A4_PIXELS = round((210 - 24) / 25.4 * 96)
FLOATING = """[...document.querySelectorAll("*")].filter((one) =>
  one.checkVisibility() && /sticky|fixed/.test(getComputedStyle(one).position)).length"""
PAST_THE_EDGE = """(edge) => [...document.querySelectorAll("main *")]
  .filter((one) => one.checkVisibility() && one.getBoundingClientRect().right > edge + 1)
  .map((one) => one.outerHTML.slice(0, 80))"""


@pytest.fixture
def page(chromium_page):
    errors = []
    chromium_page.on("pageerror", errors.append)
    yield chromium_page
    assert not errors


def visit(page, results, address=""):
    page.goto((results.folder / "report.html").as_uri() + address)
    drawn(page)


def drawn(page):
    assert any(page.wait_for_timeout(50) or page.evaluate(DRAWN) for _ in range(400))


def least_pixels(page, results):
    """Of any text in any figure, as it is shown."""
    sizes = []
    for figure in page.locator("figure").all():
        text = (results.folder / figure.locator(".save code").first.text_content()).read_text(
            "utf-8"
        )
        scale = figure.locator("img").bounding_box()["width"] / float(
            re.search(r'width="(.+?)pt', text)[1]
        )
        sizes += [
            scale * float(size) for size in re.findall(r"font(?:-size)?: (?:\d+ )?([\d.]+)px", text)
        ]
    return min(sizes)


def test_on_a4_nothing_is_cut_off_or_covered(page, results):
    page.set_viewport_size({"width": A4_PIXELS, "height": 1000})
    visit(page, results)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(PAST_THE_EDGE, A4_PIXELS) == []
    assert page.evaluate(FLOATING) == 0
    assert page.locator("#settings table").is_visible()
    assert least_pixels(page, results) >= 5 * 96 / 72
    assert page.pdf(format="A4").startswith(b"%PDF")


def test_on_a_phone_the_page_fits_and_labels_can_be_read(page, results):
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, results)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert least_pixels(page, results) >= 8


def test_a_page_says_what_its_data_are_and_gives_its_methods_and_figures(page, results):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(page, results)
    assert page.inner_text(".about") == ABOUT
    page.click("#copy")
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == results.methods
    settings = page.text_content("#settings")
    assert (
        not re.search(r'null|None|[\["]', settings.replace('"\\n"', "")) and "human" not in settings
    )
    for table in page.locator("table:not(.map):has(thead)").all():
        headings = table.locator("thead th").all_text_contents()
        assert len(set(headings)) == len(headings)
    page.locator("figure .save summary").first.click()
    with page.expect_download() as download:
        page.locator("a[download]").first.click()
    saved = results.folder / "figures" / download.value.suggested_filename
    assert download.value.path().read_bytes() == saved.read_bytes()


def on_show(page, phi):
    """The case of the card, once the pickers, the figures and the table agree with it."""
    drawn(page)
    number = int(page.inner_text("#case h3").split()[1].rstrip(":"))
    row = phi.calibrated.loc[number]
    wanted = {**row[["model", "layer", "span", "attention", "control", "version"]].astype(str)}
    wanted["task"] = f"{row['task']} ({row['analysis']})"
    assert {name: page.input_value(f"select[name={name}]") for name in wanted} == wanted
    words = "-".join([*row[["span", "attention", "control", "task", "analysis"]]])
    assert words.lower().replace(" ", "_") in page.locator("#view .save code").first.text_content()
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


def test_a_headline_a_cell_and_a_row_each_lead_to_their_case(page, phi):
    visit(page, phi)
    links = [*page.locator(".big a").all(), *page.locator(".map a").all()[1::7]]
    for link in [*links, page.locator(".cases td.nowrap a").nth(3)]:
        wanted = int(link.get_attribute("href").removeprefix("#case="))
        link.click()
        page.wait_for_url(re.compile("at=cases"))
        assert on_show(page, phi) == wanted
        assert 0 <= page.locator("#case").bounding_box()["y"] < 400
    page.locator(".big a").last.click()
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


def test_the_words_are_explained_and_the_paper_is_cited(page, phi):
    visit(page, phi)
    explained = {
        word for own in page.locator("dt").all_inner_texts() for word in re.split(r"[,.] ?", own)
    }
    assert explained >= {"literal", "spatial", "budget", "TPM", "CI"} and "msv" in page.inner_text(
        "dl"
    )
    assert page.locator("a[href*='10.1016/j.nlp.2025.100163']").count() == 1


def test_a_higher_accuracy_that_is_less_certain_says_why(page, mindreading):
    visit(page, mindreading)
    rows = {
        level: page.locator("tr", has_text="item by item")
        .filter(has_text=f"level {level}")
        .inner_text()
        for level in (1, 6)
    }
    assert re.search(r"above chance.*81%.*4/4, 3/4, 3/4, 3/4.*excludes 50%", rows[1], re.DOTALL)
    assert (
        re.search(r"88%.*4/4, 4/4, 4/4, 2/4", rows[6], re.DOTALL) and "above chance" not in rows[6]
    )
    assert "pointwise mutual information" in page.inner_text("main")


def cases(*rows):
    """A row is the three criteria as letters (met, not met, not testable), and a verdict."""
    words = {"m": "met", "n": "not met", "-": "not testable"}
    table = pd.DataFrame(
        [(*map(words.get, three), three.count("m"), verdict) for three, verdict in rows],
        columns=["criterion1", "criterion2", "criterion3", "criteria_met", "verdict"],
    )
    return table.dropna(axis=1).assign(chance_criteria=0.2)


@pytest.mark.parametrize(
    ("rows", "by_criteria", "by_shuffles"),
    [
        (
            [("---", "not testable"), ("mm-", "not testable")],
            "No case could be tested by all three",
            "Not tested: there are no valid samples that could differ.",
        ),
        (
            [("mnm", Verdict.NO_EVIDENCE), ("mm-", Verdict.TOO_FEW_PERMUTATIONS)],
            "0 of 1 case meet all three, and 0.2 would by chance",
            "There is no evidence that Φ differs, in 1 case.",
        ),
        (
            [("mmm", Verdict.UNCORRECTED), ("nnn", Verdict.SIGNIFICANT)],
            "1 of 2 cases meet all three, and 0.4 would by chance",
            "Φ differs in 1 of 2 cases.",
        ),
        (
            [("mmm", Verdict.SIGNIFICANT), ("mmm", Verdict.NO_EVIDENCE), ("---", "not testable")],
            "2 of 2 cases meet all three, and 0.4 would by chance",
            "Φ differs in 1 of 2 cases.",
        ),
        (
            [("mmm", Verdict.TOO_FEW_LABELLINGS)],
            "1 of 1 case meet all three, and 0.2 would by chance",
            "Not tested: too few shuffles are distinct. It takes 19 to reach p ≤ 0.05.",
        ),
        ([("mmm", None)], "1 of 1 case meet all three, and 0.2 would by chance", None),
    ],
)
def test_a_headline_counts_what_was_tested_beside_its_chance_level(rows, by_criteria, by_shuffles):
    table = cases(*rows)
    assert criteria_headline(table)[0] == by_criteria
    assert not re.search(r"\d", criteria_headline(table.drop(columns="chance_criteria"))[0])
    if by_shuffles:
        assert verdicts.headline(table, "Φ differs") == by_shuffles


def test_numbers_round_alike_and_settings_read_as_words():
    assert [percent(n / 16) for n in (2, 6, 10, 14)] == ["13%", "38%", "63%", "88%"]
    shown = ["< 0.001", "0.0496", "0.050", "0.0504", "0.63", "–"]
    assert list(map(p_value, [4e-4, 0.0496, 0.05, 0.0504, 0.625, float("nan")])) == shown
    assert (
        setting({"a": list(range(50, 1001, 50)), "b": None, "c": False})
        == "a: 50 to 1000 in steps of 50; c: no"
    )
