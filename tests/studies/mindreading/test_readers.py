import pandas as pd
import pytest

import tomphi
from tomphi.errors import InputError
from tomphi.resources import resource
from tomphi.studies.mindreading.imported import open_scores, read_scores
from tomphi.studies.mindreading.items.battery import read_battery
from tomphi.studies.mindreading.materials import load_battery, load_materials
from tomphi.studies.mindreading.scores import log_odds
from tomphi.studies.mindreading.trials import exclusions, read_collected, trial_files

STORIES = "story_id,story_format,story_text\n1,explicit,One.\\nTwo.\n"
QUESTIONS = (
    "story_id,question_format,question_type,question_level,option_a,option_b,correct_option\n"
    "1,explicit,mental,1,Yes.,No.,a\n"
)
KEYS = "model,story_id,story_format,question_format,question_type,question_level"
ROW = "m,1,narrative,narrative,mental,1"
TRIALS = "participant_id,response_type,story_id,question_type,question_level,accuracy\n"


@pytest.fixture
def write(tmp_path):
    def file(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return file


def test_the_shipped_battery_has_the_papers_design(battery):
    found = tomphi.check(resource("manifests/mindreading/study.toml"))
    assert found["warnings"] == [] and found["battery"]["sources"] == ["model-written"]
    rows = battery.conditions()
    cells = rows.groupby(["story_format", "question_format", "question_type", "question_level"])
    assert cells.ngroups == 2 * 2 * 2 * 7 and (cells["story_id"].nunique() == 4).all()
    assert (cells["correct_option"].agg(lambda key: (key == "a").sum()) == 2).all()
    lengths = found["battery"]["right_option"]
    assert lengths["longer"] == pytest.approx(lengths["shorter"], rel=0.1)


def test_the_authors_layout_is_read_with_its_line_breaks(write):
    battery = read_battery(write("s.csv", STORIES), write("q.csv", QUESTIONS))
    assert battery.conditions()["story_text"].tolist() == ["One.\nTwo."]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2,explicit,mental,1,A,B,a", "line 3.*no story '2'"),
        ("1,Explicit.,mental,1,A,B,a", "line 3: repeats line 2"),
        ("1,explicit,mental,2,A,B,c", "line 3.*'c' is not one of"),
        ("1,explicit,mental,1.5,A,B,a", "line 3.*whole number"),
        ("1,explicit,metal,2,A,B,a", "line 3.*'metal'"),
        ("1,explicit,mental,2,\\n,B,a", "line 3.*is empty"),
    ],
)
def test_a_bad_question_is_refused_with_its_line(write, row, message):
    with pytest.raises(InputError, match=message):
        read_battery(write("s.csv", STORIES), write("q.csv", QUESTIONS + row))


def test_pmi_can_overturn_the_raw_score_and_a_tie_is_never_right():
    frame = pd.DataFrame(
        [
            (-5, -6, -7, -10, "a"),
            (-5, -6, -7, -10, "b"),
            (-5, -5, -7, -7, "a"),
            (-5, -5, -7, -7, "b"),
        ],
        columns=["logp_a", "logp_b", "premise_logp_a", "premise_logp_b", "correct_option"],
    )
    scored = log_odds(frame)
    assert scored["raw_log_odds"].tolist() == [1, -1, 0, 0]
    assert scored["log_odds"].tolist() == [-2, 2, 0, 0]
    assert scored["correct"].tolist() == [False, True, False, False]
    assert scored["tie"].tolist() == [False, False, True, True]


def test_scores_are_imported_as_log_odds_or_as_log_probabilities(write, battery):
    parts = f"{KEYS},logp_a,logp_b,premise_logp_a,premise_logp_b\n{ROW},-5,-6,-7,-10\n"
    for text in (parts, f"{KEYS},log_odds\n{ROW},-2\n"):
        (row,) = read_scores(open_scores(write("s.csv", text), battery), battery).itertuples()
        assert (row.log_odds, row.correct, row.correct_option) == (-2, False, "a")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{KEYS},logp_a\n{ROW},-1", "needs the column 'log_odds'"),
        (f"{KEYS},log_odds\n{ROW}0,1", "have no .*question_level 10"),
        (f"{KEYS},log_odds\n{ROW},nan", "not a number"),
        (f"{KEYS},log_odds\n{ROW},1\n{ROW},2", "repeats line 2"),
        (f"{KEYS},log_odds\n{ROW},1\nM{ROW[1:]},2", "'M' is also spelt 'm'"),
        (f"{KEYS},log_odds,parameters\n{ROW},1,0", "one size"),
        (f"{KEYS},logp_a,logp_b,premise_logp_a,premise_logp_b\n{ROW},5,6,7,8", "above 0"),
    ],
)
def test_bad_scores_are_refused(write, battery, text, message):
    with pytest.raises(InputError, match=message):
        read_scores(open_scores(write("s.csv", text), battery), battery)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("p,TF,1,mental,2,1", "both 2AFC and TF"),
        ("p,2AFC,1,mental,1,0", "line 3: repeats .*line 2"),
        ("p,2AFC,9,mental,2,1", "have no story_id 9"),
        ("p,2AFC,1,mental,2,0.5", "'0.5' is not one of"),
    ],
)
def test_bad_trials_are_refused(write, battery, row, message):
    with pytest.raises(InputError, match=message):
        read_collected([write("t.csv", f"{TRIALS}p,2AFC,1,mental,1,TRUE\n{row}\n")], battery)


def test_a_folder_of_trials_must_hold_tables_of_one_shape(write, tmp_path):
    with pytest.raises(InputError, match="no table"):
        trial_files([tmp_path])
    write("a.csv", f"{TRIALS}p,2AFC,1,mental,1,1\n")
    write("b.csv", f"took_notes,{TRIALS}no,q,2AFC,1,mental,1,1\n")
    with pytest.raises(InputError, match="only one has the column 'took_notes'"):
        read_collected(trial_files([tmp_path]), None)


def test_three_of_eight_level_one_errors_or_notes_exclude():
    rows = [
        (name, "TF", level, int(at >= wrong and level == 1), notes)
        for name, wrong, notes in [("two", 2, 0), ("three", 3, 0), ("notes", 0, 1)]
        for level in (1, 2)
        for at in range(8)
    ]
    names = ["participant_id", "response_type", "question_level", "accuracy", "took_notes"]
    people = exclusions(pd.DataFrame(rows, columns=names))
    assert people["reason"].tolist() == ["", "level-1 errors", "took notes"]


def test_the_studys_encoding_holds_for_every_table(tmp_path, caplog):
    tables = {
        "stories": STORIES.replace("One", "หนึ่ง"),
        "questions": QUESTIONS.replace("Yes", "ใช่"),
        "scores": f"{KEYS},log_odds\nรุ่น,1,explicit,explicit,mental,1,2\n",
        "trials": f"{TRIALS}คน,2AFC,1,mental,1,1\n",
    }
    for name, text in tables.items():
        (tmp_path / name).write_text(text, encoding="cp874")
    keys = {"kind": "mindreading", "encoding": "cp874"} | {name: name for name in tables}
    study = tmp_path / "study.toml"
    study.write_text("".join(f'{key} = "{value}"\n' for key, value in keys.items()))
    settings, battery = load_battery(study)
    found = load_materials(settings)
    for rows in (battery.conditions(), found.battery.conditions()):
        assert (rows["story_text"][0], rows["option_a"][0]) == ("หนึ่ง.\nTwo.", "ใช่.")
    assert (found.imported["model"][0], found.trials["participant_id"][0]) == ("รุ่น", "คน")
    assert caplog.messages == []


def test_a_no_break_space_is_kept_and_pointed_out(write, caplog):
    questions = write("q.csv", QUESTIONS.replace("No.", "Oh\xa0no."))
    assert read_battery(write("s.csv", STORIES), questions).questions["option_b"][0] == "Oh\xa0no."
    assert "q.csv, line 2, column 'option_b': holds a no-break space" in caplog.text
