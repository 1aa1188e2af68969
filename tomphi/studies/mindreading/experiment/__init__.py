"""Experiment 1 as a static jsPsych page, whose saved files `trials` reads."""

import json
import secrets
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from tomphi import atomic
from tomphi.studies.mindreading.columns import PLACEHOLDER, QUESTION
from tomphi.studies.mindreading.experiment.recruiting import Recruiting, check_post
from tomphi.studies.mindreading.folders import refuse_existing
from tomphi.studies.mindreading.items.battery import Battery
from tomphi.studies.mindreading.trials import FORMAT_VERSION

CDN = "https://unpkg.com"  # where jsPsych's own documentation sends its users
PACKAGES = {
    "jspsych": "8.3.0",
    "@jspsych/plugin-html-button-response": "2.1.0",
    "@jspsych/plugin-survey-text": "2.1.1",
}
SCRIPTS = ["words.js", "screens.js", "progress.js", "saving.js", "experiment.js"]
SCRIPT = "dist/index.browser.min.js"
# The browser refuses a file from the CDN unless it has this SHA-384.
HASHES = {
    ("jspsych", "css/jspsych.css"): (
        "+gGUkbtw2BJWSroKW2jzIEXGe7KxdycJ0Bo+CqzpIOSBHOYEHHRWETaV+v2mpdWX"
    ),
    ("jspsych", SCRIPT): "PPMNzYQfqrWFhrOxhpwxXmKK+LDH//fBCLsvA/JIRHOfiuOcZ2j8wJhqo87V4R4B",
    ("@jspsych/plugin-html-button-response", SCRIPT): (
        "tPGtXEC8xEbInWvarnxvJ3fyzeXwRDS0QjGUts+TGQ9I8OCxiqsv9lxTS3mEN6um"
    ),
    ("@jspsych/plugin-survey-text", SCRIPT): (
        "zsqp5G+ns0FQC22XQVyTA7zUWUP0trh2p9cvQlQhqen2al1J+llHID217LltT/WJ"
    ),
}


def _assets(local: bool) -> list[dict[str, str]]:
    return [
        {"url": f"node_modules/{package}/{file}"}
        if local
        else {"url": f"{CDN}/{package}@{PACKAGES[package]}/{file}", "hash": f"sha384-{sha}"}
        for (package, file), sha in HASHES.items()
    ]


def _stories(battery: Battery) -> list[dict[str, Any]]:
    """Each story with its `texts` by story format and its `questions` by question format."""
    hashes: dict[tuple[Any, ...], dict[str, str]] = {}
    for row in battery.conditions().assign(hash=battery.hashes()).to_dict("records"):
        hashes.setdefault(tuple(map(row.get, QUESTION)), {})[row["story_format"]] = row["hash"]
    found = []
    for story_id, own in battery.questions.groupby("story_id", sort=False):
        texts = battery.stories[battery.stories["story_id"] == story_id]
        questions: dict[str, list[dict[str, Any]]] = {}
        for row in own.to_dict("records"):
            right, wrong = "ab" if row["correct_option"] == "a" else "ba"
            questions.setdefault(row["question_format"], []).append(
                {
                    "type": row["question_type"],
                    "level": row["question_level"],
                    "question": row.get("question", ""),
                    "right": row[f"option_{right}"],
                    "wrong": row[f"option_{wrong}"],
                    "hashes": hashes[tuple(map(row.get, QUESTION))],
                }
            )
        by_format = dict(zip(texts["story_format"], texts["story_text"], strict=True))
        found.append({"id": story_id, "texts": by_format, "questions": questions})
    return found


def export(
    battery: Battery,
    folder: Path,
    local: bool = False,
    post: str | None = None,
    recruiting: Recruiting | None = None,
) -> Path:
    """Write the experiment. `local` takes jsPsych from node_modules beside it, not from a CDN."""
    battery.require_two_options("the experiment")
    if post is not None:
        check_post(post)
    own = files(__package__)
    page = jinja2.Template(own.joinpath("index.html").read_text("utf-8"), autoescape=True)
    settings = {
        "format_version": FORMAT_VERSION,
        "id": secrets.token_hex(8),  # a browser resumes only the same export
        "post": post,
        **(recruiting or Recruiting()).for_page(),
        "placeholder": PLACEHOLDER,
        "stories": _stories(battery),
    }
    contents = {
        "index.html": page.render(assets=_assets(local), scripts=SCRIPTS),
        "items.js": f"const STUDY = {json.dumps(settings, indent=1)};\n",
        **{name: own.joinpath(name).read_text("utf-8") for name in [*SCRIPTS, "save.php"]},
    }
    if local:
        contents["package.json"] = json.dumps({"private": True, "dependencies": PACKAGES}, indent=2)
    refuse_existing(folder, contents)
    for name, text in contents.items():
        atomic.write_text(folder / name, text)
    return folder / "index.html"
