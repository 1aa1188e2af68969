"""The exported experiment, completed in Chromium by a script. It loads local files only."""

import base64
import hashlib
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.parse import quote

import pandas as pd
import pytest

from tomphi import api
from tomphi.errors import InputError
from tomphi.resources import resource
from tomphi.studies.mindreading.experiment import PACKAGES, export
from tomphi.studies.mindreading.items.battery import Battery
from tomphi.studies.mindreading.items.generator import generate
from tomphi.tables import read_table

pytestmark = pytest.mark.xdist_group("experiment")
MARKUP = '</script><img src=x onerror="window.ran=1"> & <b>so</b>'
# Answers from the screen and the key alone: wrongly at `wrongLevel`, and else rightly.
PARTICIPANT = """async ({key, wrongLevel, notes, strategy}) => {
  const text = (node) => [...node.querySelectorAll("p")].map((p) => p.textContent).join("\\n");
  const seen = [];
  for (let last; last !== "Yes"; await new Promise((next) => setTimeout(next))) {
    const buttons = [...document.querySelectorAll(".jspsych-btn:not([disabled])")];
    if (!buttons.length) continue;
    const passages = [...document.querySelectorAll(".passage")].map(text);
    const title = document.querySelector("h3")?.textContent ?? "";
    seen.push({title, passages, html: document.querySelector(".passage")?.innerHTML ?? ""});
    let choice = 0;
    last = buttons.at(-1).textContent;
    if (passages[0] in key) {
      const [consistent, level] = key[passages[0]];
      choice = consistent === (level !== wrongLevel) ? 0 : 1;
    } else if (last === "Yes") choice = Number(notes);
    document.querySelectorAll("textarea").forEach((box) => (box.value = strategy));
    buttons[choice].click();
  }
  return seen;
}"""


@pytest.fixture(scope="module")
def node_modules(need, tmp_path_factory):
    need(shutil.which("npm"), "npm")
    folder = export(generate(1, 1), tmp_path_factory.mktemp("jspsych"), local=True).parent
    install = ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefer-offline"]
    done = subprocess.run(install, cwd=folder, capture_output=True, text=True)
    need(done.returncode == 0, f"jsPsych from the npm registry: {done.stderr[-300:]}")
    return folder / "node_modules"


@pytest.fixture
def page(chromium_page):
    problems = []
    chromium_page.on("pageerror", lambda error: problems.append(error))
    outside = re.compile(r"^https?://(?!127\.0\.0\.1:)")
    chromium_page.route(outside, lambda route: (problems.append(route.request.url), route.abort()))
    yield chromium_page
    assert not problems


def exported(battery, folder, node_modules, **options):
    index = export(battery, folder, local=True, **options)
    (folder / "node_modules").symlink_to(node_modules)
    return index


def take_part(page, url, battery, wrong_level=0, notes=False, strategy=""):
    key = {
        "Rita thinks that her umbrella is in the hall.": [True, 0.5],
        "Rita thinks that her umbrella is in the garage.": [False, 0.5],
        "The piano is in the hall.": [True, wrong_level],
        "The piano is in the garage.": [False, wrong_level],
    }
    for row in battery.questions.to_dict("records"):
        for side in "ab":
            key[row[f"option_{side}"]] = [side == row["correct_option"], row["question_level"]]
    page.goto(url)
    plan = {"key": key, "wrongLevel": wrong_level, "notes": notes, "strategy": strategy}
    return page.evaluate(PARTICIPANT, plan)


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
            seen = take_part(page, url, battery, **habits)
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
    found = api.run(tmp_path / "study.toml", tmp_path / "run", progress=False)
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


class Site(SimpleHTTPRequestHandler):
    def do_POST(self):
        self.server.posted.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200 if len(self.server.posted) == 1 else 500)
        self.end_headers()


def test_text_stays_text_and_a_failed_post_loses_nothing(page, node_modules, tmp_path):
    plain = generate(1, 1)
    stories = plain.stories[plain.stories["story_format"] == "dialogue"]
    battery = Battery(
        stories.assign(story_text=f"(A room.)\nAnn: {MARKUP}"),
        plain.questions.assign(option_a=plain.questions["option_a"] + MARKUP),
    )
    exported(battery, tmp_path, node_modules, post="save")
    with HTTPServer(("127.0.0.1", 0), partial(Site, directory=tmp_path)) as server:
        server.posted = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/"
            story = take_part(page, url, battery)[7]
            page.get_by_text("Your answers are saved").wait_for()
            assert page.evaluate("window.ran") is None
            with page.expect_download() as download:
                take_part(page, url, battery)
        finally:
            server.shutdown()
    assert story["passages"] == [f"(A room.)\nAnn: {MARKUP}"]
    assert story["html"].startswith("<p><i>(A room.)</i></p><p><b>Ann:</b> &lt;/script")
    assert download.value.path().read_bytes() == server.posted[1]
    ids = {body.splitlines()[1].split(b",")[0] for body in server.posted}
    assert len(ids) == 2


def test_a_double_click_answers_one_question(page, node_modules, battery, tmp_path):
    page.goto(exported(battery, tmp_path, node_modules).as_uri())
    button = page.locator(".jspsych-btn")
    button.click()
    page.get_by_text("Practice story").wait_for()
    button.evaluate("b => b.dispatchEvent(new MouseEvent('click', {detail: 2, bubbles: true}))")
    assert page.locator("h3").inner_text() == "Practice story"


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
