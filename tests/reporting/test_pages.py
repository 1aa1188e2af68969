"""Every kind of report in Chromium: on a laptop, on paper and on a phone."""

import io
import re
from dataclasses import replace
from math import hypot
from unicodedata import normalize

import pytest
from pypdf import PdfReader

from tests.reporting.conftest import ABOUT, visit
from tomphi.reporting.page import sentence
from tomphi.runs.finish import load_tables
from tomphi.runs.manifest import Run
from tomphi.stats.formats import p_value, percent, setting
from tomphi.studies.series.report import write_report

pytestmark = pytest.mark.xdist_group("pages")
LAPTOP = {"width": 1280, "height": 650}  # what a browser leaves of a screen of 1366 by 768
PHONE = {"width": 390, "height": 800}
A4_PIXELS = round((210 - 24) / 25.4 * 96)
FLOATING = """[...document.querySelectorAll("*")].filter((one) =>
  one.checkVisibility() && /sticky|fixed/.test(getComputedStyle(one).position)).length"""
PAST_THE_EDGE = """(edge) => [...document.querySelectorAll("main *")]
  .filter((one) => one.checkVisibility() && one.getBoundingClientRect().right > edge + 1)
  .map((one) => one.outerHTML.slice(0, 80))"""


def test_the_first_screen_has_the_answer_the_quote_and_one_figure(page, any_run):
    page.set_viewport_size(LAPTOP)
    visit(page, any_run)
    answer, parts = any_run.answer, ["#answer", "#effect img"]
    assert page.inner_text("#answer") == str(answer)
    assert page.locator("main p:not(.warning)").first.get_attribute("id") == "answer"
    if any_run.missing:
        assert "Partial result" in page.locator("main p").first.inner_text()
        assert not page.is_visible("#quote")
    else:
        assert page.inner_text("#quote") == answer.quote and re.search("p [=<]", answer.quote)
        parts.append("#quote")
    for part in parts:
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= LAPTOP["height"], part
    assert page.locator("#effect img").evaluate("(image) => image.naturalWidth") > 0
    assert (
        page.locator("h2").first.bounding_box()["y"] > page.locator("#effect").bounding_box()["y"]
    )


def test_a_sound_run_has_no_warning(page, planted, several, mindreading, recordings):
    assert planted.answer.found
    for results in (planted, several, mindreading, recordings):
        visit(page, results)
        assert page.locator(".warning:visible").all_inner_texts() == []


def test_every_link_of_the_menu_leads_somewhere(page, any_run):
    visit(page, any_run)
    targets = [link.get_attribute("href") for link in page.locator("nav a").all()]
    assert len(targets) > 5 and [to for to in targets if page.locator(to).count() != 1] == []


def least_pixels(page, results):
    """Of any text in any figure, as it is shown."""
    sizes = []
    for figure in page.locator("figure").all():
        text = (results.folder / figure.locator("code.file").text_content()).read_text("utf-8")
        scale = figure.locator("img").bounding_box()["width"] / float(
            re.search(r'width="(.+?)pt', text)[1]
        )
        sizes += [
            scale * float(size) for size in re.findall(r"font(?:-size)?: (?:\d+ )?([\d.]+)px", text)
        ]
    return min(sizes)


def printed_text(pdf):
    """Each piece of text of a PDF, with its size in points."""
    pieces = []

    def keep(text, page_matrix, text_matrix, font, size):
        if text.strip():
            pieces.append((text, size * hypot(*page_matrix[:2]) * hypot(*text_matrix[:2])))

    for sheet in PdfReader(io.BytesIO(pdf)).pages:
        sheet.extract_text(visitor_text=keep)
    return pieces


def test_a_print_at_once_has_every_figure_and_text_of_six_points(page, any_run):
    page.goto((any_run.folder / "report.html").as_uri(), wait_until="domcontentloaded")
    assert page.locator("img:not([src^='data:image/svg'])").count() == 0
    pieces = printed_text(page.pdf(format="A4", prefer_css_page_size=True))
    assert [piece for piece in pieces if piece[1] < 6] == []
    printed = "".join(normalize("NFKC", "".join(text for text, _ in pieces)).split())  # ligatures
    for file in page.locator("figure code.file").all_text_contents():
        labels = re.findall(r">([\w ']{5,})</text>", (any_run.folder / file).read_text("utf-8"))
        assert labels and [one for one in labels if one.replace(" ", "") not in printed] == []


def test_on_a4_nothing_is_cut_off_covered_or_folded_away(page, results):
    page.set_viewport_size({"width": A4_PIXELS, "height": 1000})
    visit(page, results)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(PAST_THE_EDGE, A4_PIXELS) == []
    assert page.evaluate(FLOATING) == 0
    assert page.locator("details:not(.save, [open])").count() == 0
    assert page.locator("#settings table").is_visible()


def test_on_a_phone_the_page_fits_and_labels_can_be_read(page, results):
    page.set_viewport_size(PHONE)
    visit(page, results)
    page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert least_pixels(page, results) >= 8


def test_on_a_phone_a_wide_table_says_so_and_keeps_its_first_column(page, results):
    page.set_viewport_size(PHONE)
    visit(page, results)
    wide = 0
    for box in page.locator(".scroll:has(table):visible").all():
        scrolled = box.evaluate("(box) => ((box.scrollLeft = 5000), box.scrollLeft)")
        sign = box.evaluate("(box) => getComputedStyle(box, '::before').content")
        assert ("Scroll sideways" in sign) == (scrolled > 1)
        first = box.locator("tbody tr:not(.heading) > :first-child").first.bounding_box()
        assert first["x"] >= 0 and first["width"] < 0.6 * PHONE["width"]
        wide += scrolled > 1
    assert wide


def test_a_page_says_what_its_data_are_and_gives_its_methods_and_figures(page, results):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(page, results)
    assert page.inner_text(".about") == ABOUT
    for name, text in {"quote": results.answer.quote, "methods-text": results.methods}.items():
        page.click(f"[data-copy={name}]")
        page.locator(f"[data-copy={name}]", has_text="Copied").wait_for()
        assert page.evaluate("navigator.clipboard.readText()") == text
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


def test_the_words_are_explained_and_the_paper_is_cited(page, phi):
    visit(page, phi)
    explained = {
        word for own in page.locator("dt").all_inner_texts() for word in re.split(r"[,.] ?", own)
    }
    assert explained >= {
        "literal",
        "spatial",
        "budget",
        "transition",
        "CI",
    } and "msv" in page.inner_text("dl")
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


def test_hypotheses_read_as_questions_and_singular_fits_are_in_plain_view(page, mindreading):
    visit(page, mindreading)
    questions = page.locator(".tests .heading em").all_inner_texts()
    assert questions and all(question.startswith("Whether ") for question in questions)
    text = page.inner_text("main")
    assert text.count("(a singular fit).") == mindreading.hypotheses["singular"].sum() > 0
    assert "Experiment 2" not in text


def test_a_series_report_gives_each_conditions_mean(page, recordings):
    visit(page, recordings)
    means = recordings.samples.groupby("condition")["phi3"].mean()
    for condition, mean in means.items():
        assert page.locator(f"#means tr:has(td:text-is('{condition}')) td").nth(1).inner_text() == (
            f"{mean:.2g}"
        )
    assert ", less " not in page.inner_text("main")


def test_an_assumption_that_fails_looks_unlike_one_that_holds(page, recordings):
    tables = load_tables(Run(recordings.folder))
    samples = tables.samples.assign(markov_p=0.001, independence_p=0.5)
    folder = recordings.folder.parent / "edited"
    page.goto(write_report(replace(tables, samples=samples), folder).as_uri())
    cells = page.locator("#assumptions tbody td:nth-child(2)")
    assert cells.all_inner_texts() == ["✗ fails", "✓ not rejected"]
    assert (
        len(set(cells.evaluate_all("(all) => all.map((one) => getComputedStyle(one).color)"))) == 2
    )


def test_a_message_becomes_a_sentence_with_its_keys_as_code_and_all_else_as_text():
    assert sentence("set `a<b` & go") == "Set <code>a&lt;b</code> &amp; go."


def test_numbers_round_alike_and_settings_read_as_words():
    assert [percent(n / 16) for n in (2, 6, 10, 14)] == ["13%", "38%", "63%", "88%"]
    shown = ["< 0.001", "0.0496", "0.050", "0.0504", "0.63", "–"]
    assert list(map(p_value, [4e-4, 0.0496, 0.05, 0.0504, 0.625, float("nan")])) == shown
    assert (
        setting({"a": list(range(50, 1001, 50)), "b": None, "c": False})
        == "a: 50 to 1000 in steps of 50; c: no"
    )
