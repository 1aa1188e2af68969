"""Imported answers that have a choice and no log-odds."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import tomphi
from tests.studies.mindreading.simulate import simulate
from tests.studies.mindreading.test_benchmarks import QUESTIONS, published, tidy
from tests.studies.mindreading.test_readers import KEYS
from tomphi.errors import InputError
from tomphi.resources import resource
from tomphi.studies.mindreading.analysis import analyse
from tomphi.studies.mindreading.columns import CONDITION
from tomphi.studies.mindreading.materials import load_materials

ROW = "m,1,s,q,mental,2"  # its options are old tin, box and red cup, and b is right


def imported(folder, text, questions=QUESTIONS):
    (folder / "chat.csv").write_text(text)
    study = tidy(folder, questions, scores="chat.csv")
    return load_materials(tomphi.load_study(study)).imported


@pytest.mark.parametrize(
    ("reply", "chosen"),
    [
        *((reply, "b") for reply in ["B", "(b)", "B.", "**B**", "Option B", "B. box", "Box."]),
        ("red  cup", "c"),
        ("No answer", "no answer"),
    ],
)
def test_a_choice_is_a_letter_or_an_options_text(tmp_path, reply, chosen):
    (row,) = imported(tmp_path, f"{KEYS},Choice\n{ROW},{reply}\n").itertuples()
    assert (row.chosen, row.correct, row.tie) == (chosen, chosen == "b", False)
    assert np.isnan(row.log_odds)


def test_a_tables_own_key_judges_its_letters_and_not_its_texts(tmp_path):
    rows = f"{ROW},c,c\nn{ROW[1:]},b,c\no{ROW[1:]},box,c\n"
    scores = imported(tmp_path, f"{KEYS},chosen,correct_option\n{rows}")
    assert scores["correct"].tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            f"chosen\n{ROW},d",
            "line 2, column 'chosen': 'd' is no option. Give a letter from a to c",
        ),
        (f"chosen\n{ROW},", "line 2, column 'chosen': is empty.*'no answer'"),
        (f"chosen\n{ROW},A. box", "line 2.*'A. box' is no option"),
        (f"chosen\n{ROW},A box I think", "line 2.*is no option"),
        (f"chosen\n{ROW},2", "line 2.*'2' is no option"),
        ("chosen\nm,1,s,q,control,0,a", "line 2.*could mean option a or d"),
        (f"chosen,correct_option\n{ROW},a,d", "line 2.*has no such option"),
        (f"chosen,log_odds\n{ROW},b,1\nm,1,s,q,mental,1,a,", "line 3, column 'log_odds'"),
    ],
)
def test_a_choice_is_never_guessed(tmp_path, text, message):
    with pytest.raises(InputError, match=f"chat.csv, {message}"):
        imported(tmp_path, f"{KEYS},{text}\n", QUESTIONS.replace("tin,cup", "tin,A"))


def test_with_no_questions_a_table_needs_its_key():
    table = pd.DataFrame([[*ROW.split(","), "B"]], columns=[*KEYS.split(","), "chosen"])
    with pytest.raises(InputError, match="needs the column 'correct_option'"):
        tomphi.check({"kind": "mindreading", "scores": table})
    checked = tomphi.check({"kind": "mindreading", "scores": table.assign(correct_option="b")})
    assert checked["imported"] == {"m": {"scores": 1, "correct": 1}}


def test_no_answer_is_wrong_and_is_no_evidence_against_guessing(tmp_path):
    passages = "".join(f"In {n} the [MASK].,box{n},tin,True Belief\n" for n in range(12))
    replies = ["tin"] * 8 + ["a"] + ["no answer"] * 3
    rows = "".join(f"m,{n},{reply}\n" for n, reply in enumerate(replies, 1))
    (tmp_path / "chat.csv").write_text(f"model,story_id,chosen\n{rows}")
    text = f"passage,start,end,condition\n{passages}"
    study = published(tmp_path, "false-belief", text, scores="chat.csv")
    materials = load_materials(tomphi.load_study(study))
    (row,) = analyse(materials.imported, None)["orders"].itertuples()
    assert (row.n, row.right, row.p) == (12, 8, pytest.approx(binomtest(8, 9).pvalue))
    assert "m gave no answer to 3 questions, which counts as wrong" in materials.warnings()


def test_choices_are_tested_as_log_odds_are_and_the_rest_is_said_to_be_left_out(battery, tmp_path):
    rows = battery.conditions().query("question_level == 2 and question_type == 'mental'")
    odds = np.random.default_rng(0).normal(0.3, 1, len(rows))
    letters = np.where((odds > 0) == (rows["correct_option"] == "a"), "a", "b")
    scored = rows[CONDITION].assign(model="base", log_odds=odds)
    chat = rows[CONDITION].assign(model="<chat>", chosen=letters)
    folder = resource("manifests/mindreading")
    study = {name: folder / f"{name}.csv" for name in ("stories", "questions")}
    trials = simulate(0, people=4).query("question_level == 2 and response_type == '2AFC'")
    study |= {"kind": "mindreading", "trials": trials.drop(columns="block_trial_index")}
    results = tomphi.run(study | {"scores": [scored, chat]}, tmp_path / "run")

    assert results.scores["log_odds"].isna().tolist() == [False] * 16 + [True] * 16
    tests = results.hypotheses.groupby(["model", "hypothesis"]).first()
    for name in ("2.1", "2.2"):
        assert tests["p"]["<chat>", name] == tests["p"]["base", name]
    for name in ("2.3", "2.4"):
        assert tests["p"]["base", name] > 0 and np.isnan(tests["p"]["<chat>", name])
        assert "no log-odds" in tests["note"]["<chat>", name]
    assert set(results.agreement["model"]) == {"base"}
    assert "<chat> gave choices and no log-odds, which leaves out" in results.findings[-1]
    assert "scores of base were computed" in results.methods
    assert "answers of <chat> were collected elsewhere, as choices" in results.methods
    page = (tmp_path / "run/report.html").read_text()
    assert "&lt;chat&gt; were imported as choices" in page and "<chat>" not in page

    again = tomphi.check(study | {"scores": tmp_path / "run/scores.csv"})["imported"]
    assert again["<chat>"] == again["base"] == {"scores": 16, "correct": (odds > 0).sum()}
