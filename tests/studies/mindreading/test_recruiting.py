"""Consent, resuming, saving and the way back to Prolific, in Chromium, with a server of our own."""

import json
import re

import pytest

from tests.studies.mindreading.participant import SIGN_IN, exported, rows_of, serving, take_part
from tests.studies.mindreading.test_runs import command
from tomphi.errors import InputError
from tomphi.resources import resource
from tomphi.studies.mindreading.experiment import export
from tomphi.studies.mindreading.experiment.recruiting import Recruiting
from tomphi.studies.mindreading.items.generator import generate

pytestmark = pytest.mark.xdist_group("experiment")
BATTERY = generate(2, 2)
SCREENS = 8 + 2 * 5 + 2
FORM = 'Our form: <img src=x onerror="window.ran=1">\nA second paragraph.'
LAB = Recruiting(FORM, "lab@example.org", "C0DE&1", decline_url="https://example.org/no")
PROLIFIC = "?PROLIFIC_PID=5f1&STUDY_ID=s9&SESSION_ID=x7"
SHOWN = "() => document.querySelector('.jspsych-btn') && document.body.innerText"


@pytest.fixture
def site(node_modules, tmp_path):
    exported(BATTERY, tmp_path, node_modules, post="/save", recruiting=LAB)
    words = tmp_path / "saving.js"
    words.write_text(words.read_text("utf-8").replace("[1000, 3000]", "[10, 30]"), "utf-8")
    return tmp_path


def shown(page):
    return page.wait_for_function(SHOWN).json_value()


def test_nothing_starts_or_is_sent_without_consent(page, site):
    with serving(site) as server:
        page.goto(server.url + PROLIFIC)
        assert [*FORM.split("\n"), "Contact: lab@example.org"] == page.locator(
            "p"
        ).all_inner_texts()
        page.get_by_text("I do not agree").click()
        assert "not to take part" in shown(page) and "C0DE" not in shown(page)
        assert page.locator("a").get_attribute("href") == LAB.decline_url
        page.reload()
        page.get_by_text("I agree to take part").click()
        assert "You will read some short stories" in shown(page)
    assert not server.posted and page.evaluate("window.ran") is None


def test_a_consent_entry_among_the_words_is_the_form(page, node_modules, tmp_path):
    index = exported(BATTERY, tmp_path, node_modules)
    with (tmp_path / "words.js").open("a") as words:
        words.write('WORDS.consent = "My own form.";')
    page.goto(index.as_uri())
    assert page.locator("p").all_inner_texts() == ["My own form."]


@pytest.mark.parametrize("name", ["PROLIFIC_PID", "STUDY_ID", "SESSION_ID", "participant"])
def test_an_unfilled_placeholder_is_refused(page, site, name):
    page.goto(f"{(site / 'index.html').as_uri()}?{name}={{{{%{name}%}}}}")
    assert "placeholder" in page.inner_text("body") and "lab@example.org" in page.inner_text("body")
    assert page.locator(".jspsych-btn").count() == 0


@pytest.mark.parametrize("query", [PROLIFIC, ""])
def test_a_reload_or_back_at_every_screen_resumes_there(page, site, query):
    with serving(site) as server:
        page.goto(server.url + query)
        for screen in range(SCREENS):
            before = shown(page)
            if screen % 2:
                page.reload()
            else:
                page.goto(server.url + "elsewhere")
                page.go_back()
            assert shown(page) == before, screen
            take_part(page, None, BATTERY, wrong_level=2, strategy="none", most=1)
        page.get_by_text("Your answers are saved").wait_for()
        page.reload()
        assert re.search("Your answers are saved.*C0DE&1", page.inner_text("body"), re.DOTALL)
    (rows,) = map(rows_of, server.posted)
    assert rows["block_trial_index"].tolist() == [1, 2, 3, 4] * 2 and rows["resumed"].all()
    assert not rows.duplicated(["story_id", "question_type", "question_level"]).any()
    assert (rows["accuracy"] == (rows["question_level"] != 2)).all()
    assert set(rows["strategy"]) == {"none"} and rows["response_type"].nunique() == 1


def test_a_reload_while_saving_sends_the_same_answers(page, site):
    with serving(site, "hang", 200) as server:
        with page.expect_request(re.compile("/save$")):
            take_part(page, server.url + PROLIFIC, BATTERY)
        assert any(page.wait_for_timeout(50) or server.posted for _ in range(200))
        assert "Saving" in page.inner_text("body")
        page.reload()
        page.get_by_text("Your answers are saved").wait_for()
    first, second = server.posted
    assert first == second and not rows_of(first)["resumed"].any()


def test_prolifics_ids_are_saved_and_the_code_goes_back(page, site):
    with serving(site) as server:
        take_part(page, server.url + PROLIFIC, BATTERY)
        page.get_by_text("Your answers are saved").wait_for()
    ids = rows_of(server.posted[0])[["participant_id", "study_id", "session_id"]]
    assert ids.drop_duplicates().to_numpy().tolist() == [["5f1", "s9", "x7"]]
    assert "item_hash" not in page.evaluate("JSON.stringify(localStorage)")  # no answer is left
    page.route("https://app.prolific.com/**", lambda route: route.fulfill(body="a stand-in"))
    page.get_by_text("Return to Prolific").click()
    page.wait_for_url("https://app.prolific.com/submissions/complete?cc=C0DE%261")


@pytest.mark.parametrize("reply", [500, "drop", "/sign-in", "/elsewhere", SIGN_IN])
def test_a_failed_post_is_tried_again_and_never_called_saved(page, site, reply):
    with serving(site, reply) as server:
        with page.expect_download() as download:
            take_part(page, server.url + PROLIFIC, BATTERY)
        text = shown(page)
        assert "could not be sent" in text and "lab@example.org" in text and "saved" not in text
        assert len(server.posted) >= 3 and set(server.posted) == {
            download.value.path().read_bytes()
        }
        server.replies = [200]
        page.get_by_role("button", name="Try again").click()
        page.get_by_text("Your answers are saved").wait_for()


@pytest.mark.parametrize("replies", [(503, 200), ("/receipt",)])
def test_a_second_try_or_a_receipt_behind_a_redirect_is_saved(page, site, replies):
    with serving(site, *replies) as server:
        take_part(page, server.url, BATTERY)
        page.get_by_text("Your answers are saved").wait_for()
    assert len(server.posted) == len(replies)


def test_a_second_tab_takes_over(page, site):
    with serving(site) as server:
        take_part(page, server.url + PROLIFIC, BATTERY, most=10)
        before, other = shown(page), page.context.new_page()
        other.goto(server.url + PROLIFIC)
        assert shown(other) == before
        page.get_by_text("open in another tab").wait_for()
        other.goto(server.url + "?PROLIFIC_PID=another")
        assert "I agree" in shown(other)


def test_a_browser_that_stores_nothing_still_finishes(page, site):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    with serving(site) as server:
        take_part(page, server.url + PROLIFIC, BATTERY)
        page.get_by_text("Your answers are saved").wait_for()
    assert len(rows_of(server.posted[0])) == 8


@pytest.mark.parametrize(
    "post",
    [
        "not a url",
        "example.org/save",
        "example.org",
        "localhost:8000/save",
        "http://",
        "htps://a.b",
        "a@b.org",
        "https://a b",
        "",
        "C:\\data",
    ],
)
def test_a_post_that_is_no_address_is_refused(tmp_path, post):
    with pytest.raises(InputError, match="--post"):
        export(BATTERY, tmp_path / "site", post=post)
    assert not (tmp_path / "site").exists()


@pytest.mark.parametrize(
    "post",
    ["https://a.org/s?k=1", "http://[::1]:80/", "//a.org/s", "/s", "save", "save.php", "../a/s"],
)
def test_an_address_or_a_path_is_taken(tmp_path, post):
    assert (
        json.dumps(post) in export(BATTERY, tmp_path, post=post).with_name("items.js").read_text()
    )


@pytest.mark.parametrize(
    "keys",
    [
        {"return_url": "javascript:1"},
        {"decline_url": "a.org"},
        {"consent": " "},
        {"completion_code": "https://a.org"},
    ],
)
def test_what_would_strand_a_participant_is_refused(tmp_path, keys):
    with pytest.raises(InputError, match="--" + next(iter(keys)).replace("_", "-")):
        export(BATTERY, tmp_path, recruiting=Recruiting(**keys))


def test_the_command_takes_a_form_and_says_what_is_missing(tmp_path):
    study = resource("manifests/mindreading/study.toml")
    assert "--consent" in command("experiment", study, "--out", tmp_path / "bare")
    (tmp_path / "form.txt").write_text("Café\r\nform", encoding="utf-8-sig")
    flags = "--consent", tmp_path / "form.txt", "--contact", "us", "--return-url", "https://a.org"
    assert "--co" not in command("experiment", study, "--out", tmp_path / "site", *flags)
    page = json.loads((tmp_path / "site" / "items.js").read_text()[len("const STUDY =") : -2])
    assert (page["consent"].split(), page["return_url"]) == (["Café", "form"], "https://a.org")
