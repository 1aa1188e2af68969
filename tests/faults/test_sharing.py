"""What is current, and what is shared."""

import re
import shutil
import threading
from pathlib import Path

import matplotlib
import pandas as pd
import pytest

import tomphi
from tests.faults.steps import append, run
from tests.runs.small import fresh
from tomphi.reporting.style import styled

PERSON = "5f8a00000000000000000002"
SHOWING = ["status run", "report run", "methods run", "figure run", "aggregate run", "run run"]


def holders(text):
    files = filter(Path.is_file, Path("run").rglob("*"))
    return {path.name for path in files if text.encode() in path.read_bytes()}


def shared(results):
    """A report, its figures and the methods, less the encoded copies of those figures."""
    files = [results.folder / "report.html", *results.folder.glob("figures/*")]
    text = "".join(path.name + path.read_text() for path in files) + results.methods
    return re.sub(r'(base64,|data-packed=")[^"]*', "", text)


@pytest.mark.parametrize(
    ("change", "said", "state"),
    [
        (lambda: shutil.copy("corrected.csv", "long.csv"), "has changed", "changed"),
        (lambda: append("s.toml", "lag = 2"), "has changed", "changed"),
        (lambda: Path("long.csv").unlink(), "is gone", "current"),
    ],
)
def test_every_command_that_shows_results_tells_of_a_changed_input(
    case, command, change, said, state
):
    case("changed-input")
    run()
    Path("long.csv").touch()
    assert (tomphi.status("run").results, tomphi.load_results("run").notices) == ("current", [])
    change()
    for words in SHOWING:
        done = command(*words.split())
        assert done.code == 0 and f"1 input file {said}" in done.out + done.err, words
    assert said in Path("run/report.html").read_text() and said in command("methods", "run").out
    assert tomphi.status("run").results == state


def test_a_new_file_in_a_folder_is_told_of(case):
    case("ids")
    Path(f"trials/trials-{PERSON}.csv").rename("late.csv")
    run()
    Path("late.csv").rename(f"trials/trials-{PERSON}.csv")
    assert tomphi.status("run").results == "changed" and PERSON in str(tomphi.status("run"))
    assert "1 input file is new" in tomphi.load_results("run").methods
    assert run().notices == []


@pytest.mark.parametrize("withdraw", [Path.unlink, lambda path: path.rename(f"{path}.excluded")])
def test_prune_is_refused_until_a_withdrawn_person_can_go(case, command, withdraw):
    case("ids")
    run(report=True)
    withdraw(Path(f"trials/trials-{PERSON}.csv"))
    refused = command("prune", "run")
    assert refused.code == 2 and "has gone" in refused.err and holders(PERSON)
    append("run/exclusions.csv", "my own note")
    run(report=True)
    refused = command("prune", "run")
    assert refused.code == 1 and "exclusions.changed.csv" in refused.err
    Path("run/exclusions.changed.csv").unlink()
    assert command("prune", "run").code == 0 and holders(PERSON) == set()


def test_no_id_or_path_is_in_a_report_of_people(case, command, tmp_path):
    case("ids")
    own = pd.read_csv(f"trials/trials-{PERSON}.csv", dtype=str)
    own.assign(attempt="a2", started="2026-02-01T10:00:00Z").to_csv("trials/2.csv", index=False)
    shutil.copy(f"trials/trials-{PERSON}.csv", f"trials/trials-{PERSON} (1).csv")
    Path(f"trials/{PERSON}.log").touch()
    append("s.toml", '[drop_rows]\nparticipant_id = "5f8a00000000000000000003"')
    results = run(report=True)
    assert command("check", "s.toml").out.count(PERSON) == 3
    Path("trials/trials-5f8a00000000000000000004.csv").unlink()
    tomphi.report("run")
    text = shared(tomphi.load_results("run"))
    assert "took the experiment again" in text and "is gone" in text and results.figure_names()
    assert [one for one in ("5f8a", "SECRET", tmp_path.name) if one in text] == []


def test_no_id_or_path_is_in_a_phi_report(tmp_path, tiny_model):
    study = fresh(tmp_path / "alice", shutil.copytree(tiny_model, tmp_path / "alice-models/tiny"))
    (study.folder / "answers").mkdir()
    responses = pd.read_csv(study.folder / "responses.csv").assign(ResponseId="R_7", Status=0)
    responses.loc[0, "Status"] = 8
    responses.to_csv(study.folder / "answers/R_7.csv", index=False)
    grid = {"attention": "standardized", "controls": "temporal", "spans": "entire", "layers": [1]}
    study.compute(responses="answers", **grid)
    tomphi.report(study.out)
    text = shared(tomphi.load_results(study.out))
    assert "did not read 1 row" in text and "alice" not in text and "R_7" not in text


@pytest.mark.parametrize("name", ["paper.pdf", "paper.svg"])
def test_a_figure_replaces_only_its_own_file_unless_forced(case, command, name):
    case("changed-input")
    run()
    words = "figure", "run", "all", "--out", name
    Path(name).write_text("my paper")
    assert "--force" in command(*words).err and Path(name).read_text() == "my paper"
    assert command(*words, "--force").code == command(*words, "--width", "single").code == 0
    Path(name).write_bytes(edited := Path(name).read_bytes() + b" ")
    assert command(*words).code == 2 and Path(name).read_bytes() == edited


def test_drawing_leaves_matplotlibs_settings_as_they_were_also_in_threads():
    inside, left = threading.Event(), threading.Event()

    def second():
        with styled():
            inside.set()
            left.wait(5)

    with matplotlib.rc_context({"font.size": 20}):
        before, thread = dict(matplotlib.rcParams.copy()), threading.Thread(target=second)
        with styled():
            thread.start()
            inside.wait(0.2)
        left.set()
        thread.join()
        assert dict(matplotlib.rcParams.copy()) == before


def test_a_task_in_an_image_does_not_take_what_it_cannot_see_for_gone(case, monkeypatch):
    case("changed-input")
    run()
    Path("long.csv").unlink()
    monkeypatch.setenv("SINGULARITY_CONTAINER", "phi.sif")
    assert tomphi.load_results("run").notices == []
