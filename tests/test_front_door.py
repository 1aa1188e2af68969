"""`import tomphi`, and what it gives."""

import ast
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tomphi
from tests.conftest import ROOT
from tomphi import cli
from tomphi.network.transitions import state_by_node
from tomphi.resources import resource

pytestmark = pytest.mark.xdist_group("runs")


def test_importing_loads_no_library_and_every_name_resolves_without_torch():
    script = """
import sys, tomphi
assert not {"numpy", "pydantic", "typer"} & set(sys.modules)
assert set(tomphi.__all__) <= set(dir(tomphi))
from tomphi import *
assert "torch" not in sys.modules and callable(tomphi.run) and callable(tomphi.status)
print(tomphi.__version__)
"""
    said = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert f'version = "{said.strip()}"' in (ROOT / "pyproject.toml").read_text()
    with pytest.raises(AttributeError, match="rnu"):
        _ = tomphi.rnu


def test_a_type_checker_sees_the_objects_that_are_exported():
    imports = [
        (node.module, alias.name)
        for node in ast.walk(ast.parse((ROOT / "tomphi/__init__.py").read_text()))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if alias.name in tomphi.__all__
    ]
    assert {name for _, name in imports} == set(tomphi.__all__) - {"__version__"}
    for module, name in imports:
        assert getattr(__import__(module, fromlist=[name]), name) is getattr(tomphi, name)


def test_help_lists_every_command_under_a_heading():
    said = CliRunner().invoke(cli.build(), ["--help"]).output
    sections = {part.split(":")[0]: part for part in said.split("\n\n")}
    assert "\n  submit " in sections["On a Slurm cluster"]
    assert "\n  run " in sections["Run it, and read the results"]
    assert "Commands" not in sections


def test_a_terminal_without_greek_letters_still_gets_the_result(tmp_path):
    (tmp_path / "tpm.csv").write_text("0,0\n0,1\n1,0\n1,1\n")
    command = [sys.executable, "-m", "tomphi", "phi", tmp_path / "tpm.csv", "--version", "4.0"]
    said = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert b"Mean \\u03a6" in said


def test_run_returns_what_load_results_does(small, monkeypatch):
    results = tomphi.run(small.write(layers=[3], spans=["entire"], seeds=[42]), small.out)
    monkeypatch.chdir(small.folder)
    again = tomphi.load_results("run")
    assert type(results) is type(again) and isinstance(results, tomphi.Results)
    assert list(results.tables) == ["samples", "criteria", "responses"]
    for name, table in results.tables.items():
        pd.testing.assert_frame_equal(table, getattr(again, name))
    np.testing.assert_allclose(results.samples["phi4"], small.table()["phi4"])
    assert f"{results.samples['valid'].sum()} of 48 samples are valid" in results.findings[0]
    assert str(results).splitlines()[1] == str(results.answer) == str(again.answer)
    found = tomphi.status("run")
    assert (found.results, found.missing) == ("current", {}) and "shards done" in str(found)


def test_a_mindreading_run_gives_results_too(tmp_path):
    folder = resource("manifests/mindreading")
    questions = pd.read_csv(folder / "questions.csv").assign(story_format="narrative")
    scores = questions.assign(model="one", log_odds=np.linspace(-1, 3, len(questions)))
    scores.to_csv(tmp_path / "given.csv", index=False)
    (tmp_path / "study.toml").write_text('kind = "mindreading"\nscores = "given.csv"\n')
    results = tomphi.run(tmp_path / "study.toml", tmp_path / "run", progress=False)
    assert results.samples is results.scores
    np.testing.assert_allclose(results.samples["log_odds"], scores["log_odds"])
    assert results.findings == tomphi.load_results(tmp_path / "run").findings
    with pytest.raises(AttributeError, match="the tables are scores, models"):
        _ = results.criteria


def test_a_mistyped_array_is_no_damaged_file(finished):
    results = tomphi.load_results(finished.out)
    with pytest.raises(tomphi.InputError, match=r"did you mean 'vector\d'") as error:
        results.array("vector")
    assert "damaged" not in str(error.value)
    with pytest.raises(tomphi.InputError, match="has rows 0 to 383"):
        results.array("counts", [384])
    valid = results.samples["valid"]
    assert (results.array("counts", valid) == results.array("counts")[valid]).all()


def test_a_sample_is_shown_whole(finished):
    results = tomphi.load_results(finished.out)
    stories = pd.read_csv(finished.folder / "stimuli.csv").set_index("stimulus")["text"]
    valid = results.samples[results.samples["valid"]]
    for _, row in valid.groupby(["span", "attention", "control"], observed=True).tail(1).iterrows():
        shown = results.sample(row.name)
        assert shown.stimulus == stories[row["stimulus"]]
        assert shown.responses["score"].tolist() == [row["score"]] * row["responses"]
        assert shown.components.shape == (row["tokens"], 3)
        assert ((shown.components > shown.components.mean()) == shown.binary).all(axis=None)
        states = shown.binary.to_numpy() @ [1, 2, 4]
        counts = np.zeros((8, 8))
        np.add.at(counts, (states[:-1], states[1:]), 1)
        np.testing.assert_allclose(shown.tpm, state_by_node(counts))
        assert shown.tpm.index[1] == "100"
        each = shown.phi_by_state.dropna(subset="phi4")
        assert np.average(each["phi4"], weights=each["tokens"]) == pytest.approx(row["phi4"])
        assert shown.responses["response"].iloc[0] in str(shown)
    identity = row[["layer", "span", "attention", "control", "seed", "stimulus", "score"]]
    assert results.sample(**identity).values.name == row.name
    with pytest.raises(tomphi.InputError, match="samples match; name their span"):
        results.sample(layer=3)
    with pytest.raises(tomphi.InputError, match="rows 0 to 383"):
        results.sample(384)
    invalid = results.sample(results.samples["valid"].idxmin())
    assert invalid.tpm is None and "It is invalid" in str(invalid)


def test_without_its_extraction_a_sample_still_has_its_network(small):
    small.forget("extract")
    results = tomphi.load_results(small.out)
    shown = results.sample(results.samples["valid"].idxmax())
    assert shown.components is None and shown.tpm.shape == (8, 3)
    assert "The series is not shown: extract shard" in str(shown)
