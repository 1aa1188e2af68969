"""A study that is given as a dictionary with DataFrames, or as what `load_study` returns."""

import copy
import logging
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tomphi
from tests.runs.small import SETTINGS, run_missing
from tests.studies.mindreading.simulate import simulate
from tomphi.errors import InputError
from tomphi.resources import resource
from tomphi.runs.kinds import study_of
from tomphi.runs.planning import plan_run
from tomphi.tables import large
from tomphi.tables.frames import frame_path
from tomphi.tables.matrix import Choice, FileOptions, matrix_of, read_grid
from tomphi.tables.table import read_table
from tools.calibration.recordings import NETWORKS, Plan, simulated

pytestmark = pytest.mark.xdist_group("runs")
RESPONSES, STIMULI, SPANS = (
    pd.read_csv(resource(f"manifests/demo/{name}.csv"))
    for name in ("responses", "stimuli", "spans")
)
DEMO = {"responses": RESPONSES, "stimuli": STIMULI, "models": ["distilbert/distilgpt2"]}
LONG = simulated(0, Plan()).query("subject in ['s1', 's2']").drop(columns=NETWORKS["second"])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


def as_dictionary(small, **changes):
    frames = {"responses": RESPONSES, "stimuli": STIMULI, "span_labels": SPANS}
    return SETTINGS | frames | {"models": [small.model]} | changes


def compute(study, out):
    return run_missing(plan_run(study, out, 0.1))


def kept(study):
    """What a run would store of a study that has no models."""
    settings = tomphi.load_study(study)
    inputs = study_of(settings.kind).prepare(settings, {})
    return inputs.data, inputs.parts


def held_in(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


def test_a_dictionary_takes_over_from_its_file_and_resumes(small, caplog):
    samples, before = small.text(), RESPONSES.copy()
    study = as_dictionary(small, seeds=range(42, 44), layers=np.array([1, 3]), nodes=np.int64(3))
    keys = dict(study)
    assert compute(study, small.out) == {} and small.text() == samples
    fingerprint = tomphi.load_results(small.out).provenance["fingerprint"]
    caplog.clear()
    with caplog.at_level(logging.INFO, "tomphi"):
        assert compute(study, small.out) == compute(small.out, small.out) == {}
    assert "changed" not in caplog.text and "gone" not in caplog.text
    results = tomphi.load_results(small.out)
    assert (results.provenance["fingerprint"], results.notices) == (fingerprint, [])
    assert results.provenance["study"]["responses"] == "responses (DataFrame)"
    assert tomphi.status(small.out).results == "current"
    assert study.keys() == keys.keys() and all(study[key] is keys[key] for key in keys)
    pd.testing.assert_frame_equal(RESPONSES, before)
    assert list(Path().iterdir()) == []


def test_a_withdrawn_row_redoes_one_stimulus_and_is_pruned(small):
    row = RESPONSES.index[RESPONSES["task"] == "Hidden motives"][0]
    text = RESPONSES.at[row, "response"].encode()
    frame = RESPONSES.drop(row).assign(participant=lambda rows: "private-" + rows.index.astype(str))
    shards = tomphi.status(small.out).shards
    redone = compute(as_dictionary(small, responses=frame), small.out)
    assert redone["extract"] == 1 and 0 < redone["phi"] < len(shards["phi"])
    assert text in held_in(small.out) and b"private-" not in held_in(small.out / "inputs")
    tomphi.prune(small.out)
    assert text not in held_in(small.out)
    assert tomphi.status(small.out).results == "current"


def test_a_plan_for_a_cluster_needs_the_frames_once_and_watches_the_files(small):
    shutil.copy(small.folder / "stimuli.csv", "stories.csv")
    plan = tomphi.plan(as_dictionary(small, stimuli=Path("stories.csv")), small.out)
    again = tomphi.plan(small.out)
    assert (again.scripts, again.run.manifest) == (plan.scripts, plan.run.manifest)
    assert tomphi.aggregate(small.out, with_report=False).notices == []
    STIMULI[1:].to_csv("stories.csv")
    assert tomphi.status(small.out).results == "changed"


def test_a_loaded_study_is_its_file(small):
    fingerprint = small.plan().manifest.fingerprint
    study = tomphi.load_study(small.write())
    assert plan_run(study, small.out, 0.1).manifest.fingerprint == fingerprint
    more = study.model_copy(update={"seeds": (42, 43, 44), "responses": RESPONSES})
    assert list(tomphi.status(plan_run(more, small.out, 0.1)).missing) == ["phi"]


def test_a_loaded_study_keeps_its_models_and_its_defaults_follow_an_update():
    keys = {"kind": "mindreading", "layout": "hi-tom", "questions": "hi-tom.json"}
    Path("tiny").mkdir()
    study = tomphi.load_study(keys | {"models": ["gpt2", "./tiny"]})
    Path("gpt2").mkdir()
    again = tomphi.load_study(study.model_copy(update={"chat_template": True}))
    names = [(model.name, model.label) for model in again.models]
    assert names == [("gpt2", "gpt2"), (str(Path("tiny").resolve()), "./tiny")]
    assert (study.separator, again.separator) == (" ", "")
    assert study.prompt == again.prompt + "\nAnswer:"


def test_an_update_is_validated():
    study = copy.deepcopy(tomphi.load_study(DEMO))
    assert tomphi.check(study) == tomphi.check(DEMO)
    model = study.models[0].model_copy(update={"dtype": "int3"})
    for update, message in [
        ({"nodes": 1}, "^nodes: input should be greater than or equal to 2"),
        ({"seed": 1}, r"^unknown key 'seed' \(did you mean 'seeds'\?\)"),
        ({"models": [model]}, "^models.dtype: "),
    ]:
        with pytest.raises(InputError, match=message):
            tomphi.check(study.model_copy(update=update))


def test_cells_are_unchanged():
    texts = ["007", "NA", "=1+1", '"Stop", he said; then\nleft', "a;b;c;d;e;f;g;h", "été", None]
    numbers = [0.1 + 0.2, 1e-300, 1.125, 2**53 + 2.0, -1 / 3, 5e-324, np.nan]
    frame = pd.DataFrame(
        {
            "text": texts,
            "float": numbers,
            "object": pd.Series([np.float64(1.125), 2, 3, 4, 5, 6, pd.NA], dtype=object),
            "category": pd.Categorical(texts),
            "whole": pd.array([2**62 + 1, *range(5), None], "Int64"),
            "truth": pd.array([True, *[False] * 5, None], "boolean"),
        }
    )
    table = read_table(frame_path(frame, "scores"), ["text"], encoding="utf-16", sheet="other")
    assert table.texts("text") == table.texts("category") == texts[:-1]
    assert table.numbers("float").tolist() == numbers[:-1]
    assert table.numbers("object").tolist() == [1.125, 2, 3, 4, 5, 6]
    assert table.texts("whole")[0] == str(2**62 + 1)
    assert table.texts("truth")[:2] == ["True", "False"]
    assert table.place(4, "text") == "scores (DataFrame), row 4 (iloc), column 'text'"
    one_column = frame_path(pd.DataFrame({"a;b": ["1;2", "3;4\r5"]}), "scores")
    assert read_table(one_column).frame.to_dict("list") == {"a;b": ["1;2", "3;4\n5"]}


def test_a_point_is_a_decimal_point_and_a_comma_in_text_is_not_guessed():
    def signals(frame):
        grid = read_grid(frame_path(frame, "series"), FileOptions(True, decimal=","))
        return matrix_of(grid, Choice()).values.tolist()

    assert signals(pd.DataFrame({"a": [1.125, 2.375], "b": [7, 3]})) == [[1.125, 7], [2.375, 3]]
    assert signals(pd.DataFrame({"a": ["1,125", "0,5"], "b": [7, 3]})) == [[1.125, 7], [0.5, 3]]
    with pytest.raises(InputError, match=r"could be 1\.125 or 1125"):
        signals(pd.DataFrame({"a": ["1,125", "2,375"], "b": [7, 3]}))


def test_scores_leave_no_doubt_of_their_decimal_mark():
    scores = RESPONSES["score"].map({0: 1e-05, 1: 1.125, 2: 2.125})
    summary = tomphi.check(
        DEMO | {"responses": RESPONSES.assign(score=scores), "outcome": "ordered"}
    )
    assert {cell["score"] for cell in summary["cells"]} == {1e-05, 1.125, 2.125}


@pytest.mark.parametrize(
    "stimuli",
    [
        STIMULI.set_index("stimulus"),
        STIMULI.set_index(["task", "stimulus"]),
        STIMULI.set_index(["task", "stimulus"], drop=False),
        STIMULI.set_axis(list("abcdefgh")),
    ],
)
def test_a_named_index_holds_data(stimuli):
    assert tomphi.check(DEMO | {"stimuli": stimuli}) == tomphi.check(DEMO)
    assert frame_path(stimuli, "stimuli").frame.shape == STIMULI.shape


def test_a_mindreading_study_takes_frames_among_its_files():
    folder, trials = resource("manifests/mindreading"), simulate(0, people=6)
    stories, questions = (pd.read_csv(folder / f"{name}.csv") for name in ("stories", "questions"))
    odds = np.random.default_rng(0).normal(size=len(questions))
    scores = questions.assign(story_format="narrative", model="one", log_odds=odds)
    tables = {"a": trials[:112], "b": trials[112:224], "c": trials[224:], "scores": scores}
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    files = {"stories": folder / "stories.csv", "questions": folder / "questions.csv"}
    files |= {"kind": "mindreading", "scores": "scores.csv", "trials": ["a.csv", "b.csv", "c.csv"]}
    frames = {"stories": stories, "questions": questions, "scores": scores}
    frames["trials"] = (tables["a"], "b.csv", tables["c"])
    assert kept(files | frames) == kept(files)
    loaded = tomphi.load_study(files | {"trials": [tables["c"]]})
    longer = loaded.model_copy(update={"trials": [tables["a"], "b.csv", *loaded.trials]})
    assert kept(longer) == kept(files)

    results = tomphi.run({"kind": "mindreading", "scores": [scores]}, "run", progress=False)
    assert results.scores["log_odds"].tolist() == odds.tolist()
    assert tomphi.run("run", progress=False).findings == results.findings
    assert "scores[0] (DataFrame)" in Path("run/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("small_bytes", [large.SMALL_BYTES, 1000])
def test_a_long_table_of_series_is_read_as_its_file(small_bytes, monkeypatch):
    monkeypatch.setattr(large, "SMALL_BYTES", small_bytes)
    LONG.to_csv("long.csv", index=False)
    study = {"kind": "series", "series": LONG.set_index(["subject", "condition"]), "decimal": ","}
    assert kept(study) == kept({"kind": "series", "series": "long.csv"})
    broken = LONG.copy()
    broken.iloc[700, -1] = np.nan
    with pytest.raises(InputError, match=rf"row 700 \(iloc\), column '{LONG.columns[-1]}'"):
        tomphi.check(study | {"series": broken})


def test_a_table_of_files_names_them_from_the_working_folder():
    rows = []
    for (subject, condition), recording in LONG.groupby(["subject", "condition"]):
        recording[NETWORKS["first"]].to_csv(file := Path(f"{subject}{condition}.csv"), index=False)
        rows.append({"subject": subject, "condition": condition, "file": file})
    study = {"kind": "series", "series": pd.DataFrame(rows), "permutations": 0, "versions": 4}
    assert kept(study)[1] == kept(study | {"series": LONG})[1]
    assert compute(study, "run") and compute("run", "run") == {}
    assert tomphi.status("run").results == "current"
    file.unlink()
    assert tomphi.status("run").results == "changed"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"respones": RESPONSES}, r"^unknown key 'respones' \(did you mean 'responses'\?\)"),
        ({"columns": {"nodes": 3}}, "^unknown key 'columns.nodes'; it belongs at the top level"),
        ({"kind": "Phi"}, "^study: kind must be"),
        ({"seeds": RESPONSES}, "^seeds: .* not a DataFrame"),
        ({"models": RESPONSES}, "^models: .* not a DataFrame"),
        ({"seeds": range(10**12)}, r"^seeds: .* not range\("),
        ({"responses": [RESPONSES]}, r"^responses: must be a path or.* not \[a DataFrame\]"),
        ({"stimuli": STIMULI[:0]}, r"^stimuli \(DataFrame\): is empty"),
        ({"stimuli": STIMULI[["task", "text", "text"]]}, "more than one column is named 'text'"),
        ({"stimuli": pd.concat({"a": STIMULI}, axis=1)}, "its columns have several levels"),
        ({"stimuli": STIMULI[["task", "stimulus"]]}, r"^stimuli \(DataFrame\), header: no column"),
        (
            {"responses": RESPONSES.assign(score=RESPONSES["score"].astype(str).replace("1", "?"))},
            rf"^responses \(DataFrame\), row {RESPONSES['score'].eq(1).argmax()} .*'score'.*'\?'",
        ),
    ],
)
def test_bad_input_is_named_and_leaves_no_folder(changes, message, tiny_model):
    with pytest.raises(InputError, match=message):
        tomphi.run(DEMO | {"models": tiny_model} | changes, "run")
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("command", [tomphi.run, tomphi.plan])
def test_a_study_of_another_type_or_with_no_folder_is_refused(command):
    with pytest.raises(InputError, match=r"^study: must be a path, .* not DataFrame"):
        command(RESPONSES, "run")
    with pytest.raises(InputError, match=r"^out: "):
        command(DEMO)
    assert list(Path().iterdir()) == []
