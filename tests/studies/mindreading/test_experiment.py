"""The exported experiment, completed in Chromium by a script. It loads local files only."""

import base64
import hashlib
import re
from urllib.parse import quote

import pandas as pd
import pytest

import tomphi
from tests.studies.mindreading.participant import exported, serving, take_part
from tomphi.errors import InputError
from tomphi.resources import resource
from tomphi.studies.mindreading.experiment import PACKAGES, export
from tomphi.studies.mindreading.items.battery import Battery
from tomphi.studies.mindreading.items.generator import generate
from tomphi.tables.table import read_table

pytestmark = pytest.mark.xdist_group("experiment")
MARKUP = '</script><img src=x onerror="window.ran=1"> & <b>so</b>'


def test_saved_files_go_through_the_analysis_unchanged(page, node_modules, battery, tmp_path):
    index = exported(battery, tmp_path / "site", node_modules)
    people = {
        "forced": ("2AFC", {"wrong_level": 6, "strategy": '=1+1, "chains"\nof é'}),
        "=judge": ("TF", {"wrong_level": 4}),
        "scribe": ("2AFC", {"notes": True}),
        "asleep": ("TF", {"wrong_level": 1}),
    }
    orders = set()
    for name, (form, habits) in people.items():
        url = f"{index.as_uri()}?participant={quote(name)}&response_type={form}"
        with page.expect_download() as download:
            seen = take_part(page, url, battery, **habits)[1:]  # after the consent
        file = tmp_path / "trials" / download.value.suggested_filename
        download.value.save_as(file)
        titles = [screen["title"] for screen in seen]
        assert (titles[3], titles[5]) == ("Correct.", "That is not right.")
        assert titles.count("Correct.") == 1  # feedback ends with the practice
        asked = [screen["passages"] for screen in seen[7:] if screen["title"].endswith("?")]
        assert [len(passages) for passages in asked] == [2 if form == "2AFC" else 1] * 56

        rows = pd.read_csv(file, dtype={"story_id": str})
        assert (rows["accuracy"] == (rows["question_level"] != habits.get("wrong_level"))).all()
        assert rows["block_trial_index"].tolist() == list(range(1, 15)) * 4
        assert (rows.groupby(["story_format", "question_format"]).size() == 14).all()
        assert (rows.groupby(["block", "shown_first"]).size() == 7).all()
        logged = rows.merge(battery.conditions())
        stories = [one["passages"][0] for one in seen if one["title"].startswith("Story")]
        assert logged["story_text"].unique().tolist() == stories
        for row, passages in zip(logged.itertuples(), asked, strict=True):
            assert set(passages) <= {row.option_a, row.option_b}
        assert set(read_table(file, ["strategy"]).texts("strategy", True)) == {
            habits.get("strategy", "")
        }
        assert not re.search(r'(^|[,\n])"?=', file.read_text("utf-8"))
        orders.add(tuple(rows["question_level"]))
    assert len(orders) == len(people)

    items = resource("manifests/mindreading")
    (tmp_path / "study.toml").write_text(
        f"kind = 'mindreading'\nstories = '{items}/stories.csv'\n"
        f"questions = '{items}/questions.csv'\ntrials = 'trials'\n"
    )
    found = tomphi.run(tmp_path / "study.toml", tmp_path / "run", progress=False).findings
    assert found[0] == "2 of 4 participants remain after exclusions."
    reasons = pd.read_csv(tmp_path / "run" / "exclusions.csv").fillna("")
    assert dict(zip(reasons["participant_id"], reasons["reason"], strict=True)) == {
        "forced": "",
        "'=judge": "",
        "scribe": "took notes",
        "asleep": "level-1 errors",
    }
    cells = pd.read_csv(tmp_path / "run" / "accuracy.csv")
    wrong = cells["respondent"].map({"2AFC": 6, "TF": 4}) == cells["question_level"]
    assert len(cells) == 28 and (cells["accuracy"] == ~wrong).all()


def test_text_stays_text_and_a_failed_post_loses_nothing(page, node_modules, tmp_path):
    plain = generate(1, 1)
    stories = plain.stories[plain.stories["story_format"] == "dialogue"]
    battery = Battery(
        stories.assign(story_text=f"(A room.)\nAnn: {MARKUP}"),
        plain.questions.assign(option_a=plain.questions["option_a"] + MARKUP),
    )
    exported(battery, tmp_path, node_modules, post="save")
    with serving(tmp_path, 200, 500) as server:
        story = take_part(page, server.url, battery)[8]
        page.get_by_text("Your answers are saved").wait_for()
        assert page.evaluate("window.ran") is None
        page.evaluate("sessionStorage.clear()")  # as in a new tab
        with page.expect_download() as download:
            take_part(page, server.url, battery)
    assert story["passages"] == [f"(A room.)\nAnn: {MARKUP}"]
    assert story["html"].startswith("<p><i>(A room.)</i></p><p><b>Ann:</b> &lt;/script")
    assert download.value.path().read_bytes() == server.posted[1]
    ids = {body.splitlines()[1].split(b",")[0] for body in server.posted}
    assert len(ids) == 2


def test_a_double_click_answers_one_screen(page, node_modules, tmp_path):
    battery = generate(1, 1)
    take_part(page, exported(battery, tmp_path, node_modules).as_uri(), battery, most=2)
    second = """(button) => button.dispatchEvent(
      new MouseEvent("click", {detail: 2, bubbles: true, cancelable: true}))"""
    page.get_by_text("Practice story").wait_for()
    page.locator(".jspsych-btn").evaluate(second)
    assert page.locator("h3").inner_text() == "Practice story"
    take_part(page, None, battery, most=9)
    page.locator("textarea").wait_for()  # its button submits a form, and has no listener
    page.locator(".jspsych-btn").evaluate(second)
    page.wait_for_timeout(200)
    assert page.locator("textarea").count() == 1


def test_on_a_phone_the_options_stand_one_above_the_other(page, node_modules, battery, tmp_path):
    page.set_viewport_size({"width": 390, "height": 800})
    take_part(
        page,
        exported(battery, tmp_path, node_modules).as_uri() + "?response_type=2AFC",
        battery,
        most=9,
    )
    page.locator(".option").first.wait_for()
    upper, lower = (one.bounding_box() for one in page.locator(".option").all())
    assert min(upper["width"], lower["width"]) > 330 and lower["y"] >= upper["y"] + upper["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_default_page_pins_the_files_that_npm_has(node_modules, battery, tmp_path):
    html = export(battery, tmp_path).read_text()
    pinned = re.findall(r'"https://[^/]+/(.+)@([\d.]+)/(\S+)" integrity="sha384-(\S+)"', html)
    assert len(pinned) == html.count("https://") == 4
    for package, version, file, sha in pinned:
        content = (node_modules / package / file).read_bytes()
        assert version == PACKAGES[package]
        assert base64.b64decode(sha) == hashlib.sha384(content).digest()


def test_edits_are_never_replaced_and_a_bad_address_is_refused(battery, tmp_path):
    with pytest.raises(InputError, match="posted"):
        export(battery, tmp_path, post="mailto:someone")
    export(battery, tmp_path)
    with pytest.raises(InputError, match="exists"):
        export(battery, tmp_path)
