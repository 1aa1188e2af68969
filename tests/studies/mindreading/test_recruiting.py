"""Consent, resuming, saving and the way back to Prolific, in Chromium, with a server of our own."""

import json
import re
import shutil

import pytest

from tests.studies.mindreading.participant import SIGN_IN, exported, rows_of, serving, take_part
from tests.studies.mindreading.test_runs import command
from tomphi.errors import InputError
from tomphi.resources import resource
from tomphi.studies.mindreading.experiment import export
from tomphi.studies.mindreading.experiment.recruiting import Recruiting, read_consent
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
    words.write_text(
        words.read_text("utf-8").replace("[1000, 3000, 10000,", "[10, 30, 600000,"), "utf-8"
    )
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
        assert not server.partial and "attempt" not in page.evaluate("JSON.stringify(localStorage)")
        page.wait_for_timeout(50)
        agreed = page.evaluate("new Date().toISOString()")
        with page.expect_response("**/save"):
            page.get_by_text("I agree to take part").click()
        assert "You will read some short stories" in shown(page)
    assert not server.posted and page.evaluate("window.ran") is None
    (start,) = rows_of(*server.partial).itertuples()
    assert (start.participant_id, start.answers) == ("5f1", 0) and start.started >= agreed


@pytest.mark.parametrize(
    ("post", "told"), [("/save", "after each story"), (None, "Nothing is sent")]
)
def test_the_general_form_says_what_is_sent(page, node_modules, tmp_path, post, told):
    page.goto(exported(BATTERY, tmp_path, node_modules, post=post).as_uri())
    assert told in shown(page)


def test_a_consent_entry_among_the_words_is_the_form(page, node_modules, tmp_path):
    index = exported(BATTERY, tmp_path, node_modules)
    with (tmp_path / "words.js").open("a") as words:
        words.write('WORDS.consent = "My own form.";')
    page.goto(index.as_uri())
    assert page.locator("p").all_inner_texts() == ["My own form."]


def test_an_unfilled_placeholder_or_an_empty_id_is_refused(page, site):
    names = ["PROLIFIC_PID", "STUDY_ID", "SESSION_ID", "participant"]
    queries = [f"{name}={{{{%{name}%}}}}" for name in names]
    unfilled = ["${e://Field/id}", "%SURVEY_CODE%", "%CASE_ID%", "[id]", "undefined", "", "%20"]
    queries += [f"{name}={value}" for name in ("participant", "PROLIFIC_PID") for value in unfilled]
    for query in queries:
        page.goto(f"{(site / 'index.html').as_uri()}?{query}")
        text = page.inner_text("body")
        assert "placeholder" in text and "lab@example.org" in text, query
        assert page.locator(".jspsych-btn").count() == 0
    for query in ["participant=&PROLIFIC_PID=5f1&STUDY_ID=", "participant=R_1.a-b@c"]:
        page.goto(f"{(site / 'index.html').as_uri()}?{query}")
        assert "I agree" in shown(page)


@pytest.mark.parametrize("second", ["exported beside it", "copied", "exported in its place"])
@pytest.mark.parametrize("screens", [3, SCREENS])
def test_two_pages_on_one_host_share_nothing(page, node_modules, tmp_path, second, screens):
    exported(BATTERY, tmp_path / "a", node_modules, post="/save", recruiting=LAB)
    with serving(tmp_path) as server:
        take_part(page, f"{server.url}a/{PROLIFIC}", BATTERY, most=screens)
        before = shown(page)
        page.goto(f"{server.url}a/index.html{PROLIFIC}")
        assert shown(page) == before
        name = "a" if second == "exported in its place" else "b"
        if second == "copied":
            shutil.copytree(tmp_path / "a", tmp_path / name, symlinks=True)
        else:
            shutil.rmtree(tmp_path / name, ignore_errors=True)
            exported(BATTERY, tmp_path / name, node_modules, post="/save", recruiting=LAB)
        page.route("**/items.js", lambda route: route.continue_())  # which turns the cache off
        page.goto(f"{server.url}{name}/{PROLIFIC}")
        assert "I agree to take part" in shown(page) and "C0DE" not in shown(page)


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
        take_part(page, server.url + PROLIFIC, BATTERY)
        assert any(page.wait_for_timeout(50) or server.posted for _ in range(200))
        assert "Saving" in page.inner_text("body")
        page.on("dialog", lambda leave: leave.accept())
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


NO_RECEIPTS = [
    *(500, 204, "drop", "/sign-in", "/elsewhere", SIGN_IN, b"", b"OK", b'{"error": "disk full"}'),
    b"<br />\n<b>Warning</b>:  file_put_contents(data/ATTEMPT.csv): No such file<br />\nATTEMPT",
    b'{"saved": false, "attempt": "ATTEMPT"}',
]


@pytest.mark.parametrize("reply", NO_RECEIPTS)
def test_a_failed_post_is_tried_again_and_never_called_saved(page, site, reply):
    with serving(site, reply) as server:
        with page.expect_download() as download:
            take_part(page, server.url + PROLIFIC, BATTERY)
        text = shown(page)
        assert "could not be sent" in text and "lab@example.org" in text and "saved" not in text
        assert len(server.posted) >= 3 and set(server.posted) == {
            download.value.path().read_bytes()
        }
        assert "item_hash" in page.evaluate("JSON.stringify(localStorage)")
        server.replies = [200]
        page.get_by_role("button", name="Try again").click()
        page.get_by_text("Your answers are saved").wait_for()


@pytest.mark.parametrize("replies", [(503, 200), ("/receipt",), (b'{"stored": "ATTEMPT"}',)])
def test_a_second_try_or_a_receipt_behind_a_redirect_is_saved(page, site, replies):
    with serving(site, *replies) as server:
        take_part(page, server.url, BATTERY)
        page.get_by_text("Your answers are saved").wait_for()
    assert len(server.posted) == len(replies)


def test_a_start_that_fails_holds_nobody_up_and_is_sent_again_after_a_reload(page, site):
    with serving(site) as server:
        server.early = 500
        take_part(page, server.url + PROLIFIC, BATTERY, most=14)
        server.early = 200
        with page.expect_response(lambda reply: reply.url.endswith("/save") and reply.ok):
            page.reload()
    assert len(rows_of(server.partial[-1])) == 4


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


def test_a_code_that_needs_no_answers_earns_a_warning(tmp_path):
    words = "experiment", resource("manifests/mindreading/study.toml"), "--completion-code", "C1"
    assert "Warning: without --post" in command(*words, "--out", tmp_path / "a")
    assert "Warning" not in command(*words, "--out", tmp_path / "b", "--post", "save.php")


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (rb"{\rtf1\ansi\ansicpg1252 We ask you\par}", "RTF"),
        (b"%PDF-1.4\n1 0 obj\n", "a PDF"),
        (b"PK\x03\x04\x14\0", "a word processor's document"),
        (b"<h1>Consent</h1><p>We ask you</p>", "HTML"),
        (b"# Consent\nWe **ask** you", "Markdown"),
    ],
)
def test_a_form_with_markup_is_refused_whatever_its_name(tmp_path, content, kind):
    (path := tmp_path / "form.txt").write_bytes(content)
    with pytest.raises(InputError, match=f"form.txt: is {kind}, .* plain text"):
        read_consent(path, None)
    path.write_text(plain := "Study #1\n* Write to <a@b.org>, if under < 18.\n***********")
    assert read_consent(path, None) == plain
