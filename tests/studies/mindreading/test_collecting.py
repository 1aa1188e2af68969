"""Files of trials as they come back from a server or an inbox. The participants are simulated."""

import shutil

import pandas as pd
import pytest

import tomphi
from tests.studies.mindreading.simulate import simulate
from tomphi.errors import InputError
from tomphi.resources import resource
from tomphi.studies.mindreading.analysis import analyse
from tomphi.studies.mindreading.columns import CONDITION
from tomphi.studies.mindreading.findings import findings
from tomphi.studies.mindreading.materials import load_materials
from tomphi.studies.mindreading.trials import exclusions, retained

OF_THE_PAGE = ["attempt", "started", "item_hash"]


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(resource("manifests/mindreading"), tmp_path, dirs_exist_ok=True)
    (tmp_path / "trials").mkdir()
    return tmp_path


@pytest.fixture
def attempt(battery):
    def rows(name, seed=0, day=1, **more):
        own = simulate(seed, people=1).assign(participant_id=name, accuracy=1, took_notes=0)
        own = own.merge(battery.conditions()[CONDITION].assign(item_hash=battery.hashes()))
        page = {"attempt": f"a{name}{day}", "started": f"2026-01-0{day}T10:00:00.000Z"}
        return own.assign(**page | {"rt_ms": 2000, "format_version": 1} | more)

    return rows


def save(folder, files, keys=""):
    for name, rows in files.items():
        (path := folder / "trials" / name).parent.mkdir(exist_ok=True)
        rows.to_csv(path, index=False)
    study = folder / "study.toml"
    named = 'kind = "mindreading"\nstories = "stories.csv"\nquestions = "questions.csv"\n'
    study.write_text(f'{named}trials = "trials"\n{keys}')
    return study


def read(folder, files, keys=""):
    found = load_materials(tomphi.load_study(save(folder, files, keys)))
    return found.trials, " ".join(found.warnings())


@pytest.mark.parametrize("form", ["2AFC", "TF"])
def test_a_second_attempt_does_not_undo_an_exclusion(folder, attempt, form):
    first = attempt("p", started="2026-01-02 14:00:00+05:30")  # earlier, though it sorts later
    first.loc[first.index[first["question_level"] == 1][:3], "accuracy"] = 0
    trials, said = read(folder, {"a.csv": attempt("p", 1, 2, response_type=form), "b.csv": first})
    assert exclusions(trials)[["trials", "reason"]].to_numpy().tolist() == [[56, "level-1 errors"]]
    assert "1 participant took the experiment again ('p')" in said


def test_two_attempts_with_no_times_are_refused_even_in_other_formats(folder, attempt):
    first = attempt("p").drop(columns=OF_THE_PAGE)
    other = first["story_format"].map({"narrative": "dialogue", "dialogue": "narrative"})
    files = {"a.csv": first, "b.csv": first.assign(story_format=other)}
    with pytest.raises(
        InputError, match=r"b\.csv, line 2: repeats .*a\.csv.*took the experiment twice"
    ):
        read(folder, files)
    own = {name: rows.drop(columns="format_version") for name, rows in files.items()}
    assert "1 participant answered a question in two forms ('p')" in read(folder, own)[1]


def test_a_copy_or_a_repeated_post_counts_once(folder, attempt):
    p, q = attempt("p"), attempt("q")
    old = attempt("r").drop(columns=OF_THE_PAGE)
    files = {
        "p.csv": p,
        "p (1).csv": p,
        "log.csv": pd.concat([q, p, q]),
        "r.csv": old,
        "s.csv": old,
    }
    trials, said = read(folder, files)
    assert trials["participant_id"].value_counts().to_dict() == dict.fromkeys("pqr", 56)
    assert "2 files repeat another" in said and "1 participant have no `item_hash`" in said


@pytest.mark.parametrize("column", ["accuracy", "took_notes"])
@pytest.mark.parametrize("value", ["-1", "−1", ".1", "1%", "(1)", "0?"])
def test_a_sign_or_a_point_is_not_dropped_from_a_number(folder, attempt, column, value):
    with pytest.raises(InputError, match=f"line 2, column '{column}'.*is not one of"):
        read(folder, {"p.csv": attempt("p", **{column: value})})


@pytest.mark.parametrize("value", ["+1", "1.0", "1.", "'1", "TRUE"])
def test_other_spellings_of_one_are_right(folder, attempt, value):
    assert read(folder, {"p.csv": attempt("p", accuracy=value)})[0]["accuracy"].all()


@pytest.mark.parametrize("edit", ["story_text", "option_a", "correct_option"])
def test_answers_to_another_battery_are_refused(folder, attempt, edit):
    path = folder / ("stories.csv" if edit == "story_text" else "questions.csv")
    table = pd.read_csv(path)
    swapped = table.get("correct_option", pd.Series()).map({"a": "b", "b": "a"})
    table[edit] = swapped if edit == "correct_option" else table[edit] + " Yes."
    table.to_csv(path, index=False)
    with pytest.raises(InputError, match=r"p\.csv, line 2: was answered on another story"):
        read(folder, {"p.csv": attempt("p")})
    assert "56 trials had other wordings" in read(folder, {}, "edited_items = true")[1]


def test_the_order_of_the_options_is_no_edit(folder, attempt):
    table = pd.read_csv(folder / "questions.csv")
    table = table.rename(columns={"option_a": "option_b", "option_b": "option_a"})
    table["correct_option"] = table["correct_option"].map({"a": "b", "b": "a"})
    table.to_csv(folder / "questions.csv", index=False)
    assert read(folder, {"p.csv": attempt("p")})[1] == ""


def test_no_file_is_left_out_without_a_word(folder, attempt):
    (folder / "trials" / "README.txt").write_text("Collected in spring.")
    (folder / "trials" / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\xff")
    files = {
        "p.csv": attempt("p"),
        "q.txt": attempt("q"),
        "r": attempt("r"),
        "pilot/s.csv": attempt("s"),
        "u.csv.excluded": attempt("u"),
    }
    trials, said = read(folder, files)
    assert set(trials["participant_id"]) == set("pqr")
    assert (
        "'README.txt', 'photo.png', 'u.csv.excluded'" in said and "are not read ('pilot')" in said
    )
    with pytest.raises(InputError, match=r"t\.txt.*no column 'accuracy'"):
        read(folder, {"t.txt": attempt("t").drop(columns="accuracy")})


def test_a_folder_for_each_person_is_read(folder, attempt):
    trials, said = read(folder, {f"{name}/data.txt": attempt(name) for name in "pq"})
    assert (len(trials), said) == (112, "")


@pytest.mark.parametrize("name", ["{{%PROLIFIC_PID%}}", "${e://Field/id}", "%SURVEY_CODE%", "[id]"])
def test_a_placeholder_is_nobodys_id(folder, attempt, name):
    with pytest.raises(InputError, match="placeholder"):
        read(folder, {"p.csv": attempt(name)})
    assert len(read(folder, {"p.csv": attempt("{3F2504E0-4F89-11D3}")})[0]) == 56


@pytest.mark.parametrize("lost", [3, 12, 90])
def test_a_file_of_format_1_that_is_cut_off_is_not_blamed_on_the_items(folder, attempt, lost):
    rows = attempt("p")
    rows = rows[
        [*rows.columns.drop(["item_hash", "format_version"]), "item_hash", "format_version"]
    ]
    study = save(folder, {"p.csv": rows}, "edited_items = true")
    (file := folder / "trials/p.csv").write_bytes(file.read_bytes()[:-lost])
    with pytest.raises(InputError, match=r"p\.csv, line 57: the file is cut off"):
        tomphi.check(study)


def test_those_whose_start_was_not_recorded_are_counted_apart(folder, attempt):
    later = {"posts_start": 1, "answers": 56, "finished": 1, "format_version": 2}
    assert "dropout" not in tomphi.check(save(folder, {"p.csv": attempt("p")}))
    files = {"q.csv": attempt("q", **later), "r.csv": attempt("r", **later | {"finished": 0})}
    found = tomphi.check(save(folder, files))
    assert found["people"]["participants"] == 2 and found["dropout"] == (
        "Of 2 people who started, 1 finished (1 of 2 in 2AFC); 1 more finished where starts were "
        "not recorded."
    )


def test_reaction_times_exclude_trials_and_people_only_when_asked(folder, attempt):
    p, q = attempt("p"), attempt("q", rt_ms=400)
    p.loc[p.index[p["question_level"] > 1][:4], "rt_ms"] = [299, 300, 9000, 9001]
    assert len(retained(read(folder, {"p.csv": p, "q.csv": q})[0])) == 112
    keys = "min_rt_ms = 300\nmax_rt_ms = 9000\nmin_median_rt_ms = 401"
    results = tomphi.run(save(folder, {}, keys), folder / "run", progress=False)
    people = results.exclusions[["reason", "mistimed_trials"]].to_numpy().tolist()
    assert people == [["", 2], ["too fast", 0]] and results.accuracy["n"].sum() == 54
    assert "1 for a median reaction time under 401 ms" in results.methods
    assert (
        "2 were dropped for taking under 300 ms or over 9,000 ms. That left 54" in results.methods
    )
    with pytest.raises(InputError, match="look like seconds"):
        read(folder, {"p.csv": p.assign(rt_ms=1.5)}, keys)
    with pytest.raises(InputError, match="no column 'rt_ms'"):
        read(folder, {"p.csv": p.drop(columns="rt_ms")}, keys)


@pytest.mark.parametrize("first", [0, 1])
def test_the_papers_descriptive_figures(battery, first):
    trials = simulate(3, people=8, base=1.2)
    trials.loc[trials["question_level"] == 1, "accuracy"] = 1
    scores = battery.conditions()[CONDITION].assign(model="m", parameters=None, tie=False)
    odds = (scores["question_level"] <= 6) - 0.5
    scores = scores.assign(log_odds=odds, raw_log_odds=odds, premise_log_odds=0, correct=odds > 0)
    shifted = trials.assign(block_trial_index=trials["block_trial_index"] - 1 + first)
    said = " ".join(findings(analyse(scores, shifted)))
    opening = trials.query("response_type == 'TF' and block_trial_index == 1")["accuracy"]
    assert f"({opening.sum()} of 16)" in said
    forced = trials.query("response_type == '2AFC'")
    right = forced.query("question_type == 'mental'").groupby("participant_id")["accuracy"].sum()
    assert 0 < (right > 24).sum() < 4
    assert f"{25 * (right > 24).sum()}% of the 2AFC participants beat it" in said
    control = forced[forced["question_type"] == "control"]["accuracy"].mean()
    assert f"Control: {int(100 * control + 0.5)}%" in said
