"""What Qualtrics, jsPsych and SPSS save gives the corpus of the plain table."""

import json
import shutil

import pandas as pd
import pytest

from tests.conftest import ROOT
from tests.studies.phi.corpus.files import HEADER, ROWS, load, rows_of, save_csv, save_workbook
from tomphi.errors import InputError
from tomphi.runs.kinds import load_study
from tomphi.studies.phi.corpus.load import load_corpus

CASES = ROOT / "tests/cases/corpus"
WIDE = pd.read_csv(CASES / "wide.csv", skiprows=[1, 2])
LONG = [
    ["belief", q, *row] for q in ("Q1", "Q2") for row in WIDE[[q, f"{q}_score"]].values.tolist()
]


def read(folder, rows, **keys):
    path = save_csv(folder / "export.csv", rows)
    stimuli = shutil.copy(CASES / "stimuli.csv", folder / "texts.csv")
    return load(folder, responses=path, stimuli=stimuli, **keys)


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("wide.csv", LONG), ("three-header-rows.csv", LONG[:6]), ("json-responses.csv", LONG[:6])],
)
def test_an_export_goes_through_init(tomphi, tmp_path, name, wanted):
    assert "settle" not in tomphi("init", CASES / name, "--out", tmp_path / "study.toml").out
    corpus = load_corpus(load_study(tmp_path / "study.toml"))
    assert rows_of(corpus) == wanted and corpus.responses["participant"].nunique() == 6


def test_spss_is_named(tomphi, tmp_path):
    assert "an SPSS data file" in tomphi("init", CASES / "spss.sav", "--out", tmp_path / "a").err


def test_a_qualtrics_workbook_has_two_header_rows_and_a_preview(tmp_path):
    header, wording, _, *rows = pd.read_csv(CASES / "wide.csv", header=None).values.tolist()
    preview = [rows[0][0], "Survey Preview", "R_9", "asdf asdf", 1, "asdf asdf", 0]
    book = save_workbook(tmp_path / "b.xlsx", {"Sheet0": [header, wording, preview, *rows]})
    corpus = load(tmp_path, responses=book, stimuli=CASES / "stimuli.csv")
    assert rows_of(corpus) == LONG and "1 row of previews" in corpus.notes[0]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        (["q1", "Q1 Score", "q2", "Q2 Score"], {}),
        (["Q1_answer", "Q1_correct", "Q2_answer", "Q2_correct"], {}),
        (["response.Q1", "score.Q1", "response.Q2", "score.Q2"], {}),
        (
            ["Q1_TXT", "r2 (Q1)", "Q2_TXT", "r2 (Q2)"],
            {"response": "{stimulus}_txt", "score": "r2 {stimulus}"},
        ),
    ],
)
def test_wide_headings_of_other_forms(tmp_path, header, columns):
    rows = [[*row, 7, 30] for row in WIDE.iloc[:, 3:].values.tolist()]
    corpus = read(tmp_path, [[*header, "total_score", "age"], *rows], columns=columns)
    assert rows_of(corpus) == LONG and corpus.responses["participant"].nunique() == 6


def test_a_wide_table_with_one_condition_a_person(tomphi, tmp_path):
    frame = WIDE[["ResponseId", "Q1", "Q2"]].assign(Group=list("aabbcc"))
    frame.to_csv(tmp_path / "a.csv", index=False)
    words = "--stimuli", CASES / "stimuli.csv", "--out", tmp_path / "study.toml"
    tomphi("init", tmp_path / "a.csv", *words)
    found = rows_of(load_corpus(load_study(tmp_path / "study.toml")))
    assert found == [[*row[:3], group] for row, group in zip(LONG, "aabbcc" * 2, strict=True)]


def test_a_wide_tables_faults_have_their_place(tmp_path):
    header, rows = ["Q1", "Q1_score", "Q2", "Q2_score"], WIDE.iloc[:, 3:].values.tolist()
    with pytest.raises(InputError, match="line 8, column 'Q2_score': the score 'x'"):
        read(tmp_path, [header, *rows, ["so so", 1, "so so", "x"]])
    with pytest.raises(InputError, match="two columns are named 'Q1'"):
        read(tmp_path, [["Q1", "Q1_score", "Q1", "Q2_score"], *rows])
    with pytest.raises(InputError, match="no column fits the patterns"):
        read(tmp_path, [header, *rows], columns={"score": "mark {stimulus}"})
    assert "'Q2', which have no scores" in read(tmp_path, [[*header[:3], "x"], *rows]).notes[0]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda t: json.dumps({"why": t}, indent=1),
        lambda t: str({"Q0": t}),
        lambda t: json.dumps([t]),
    ],
)
def test_an_answer_is_taken_out_of_its_json(tmp_path, wrap):
    assert rows_of(load(tmp_path, [[*r[:2], wrap(r[2]), r[3]] for r in ROWS])) == ROWS


def test_json_of_several_fields_needs_its_key_and_other_text_stays(tmp_path):
    rows = [[*row[:2], json.dumps({"sure": 3, "why": row[2]}), row[3]] for row in ROWS]
    with pytest.raises(InputError, match=r"line 2.*'sure', 'why'.*response_key"):
        load(tmp_path, rows)
    assert rows_of(load(tmp_path, rows, response_key="why")) == ROWS
    braces = [[*row[:2], f'["{row[2]}" she said]', row[3]] for row in ROWS]
    assert rows_of(load(tmp_path, braces)) == braces


def test_jspsychs_other_trials_are_not_answers(tmp_path):
    rows = [["", "<p>Welcome</p>", "space bar", "", "html-keyboard-response"]]
    corpus = load(tmp_path, rows + [[*row, "survey-text"] for row in ROWS], [*HEADER, "trial_type"])
    assert rows_of(corpus) == ROWS and "1 row of trials" in corpus.notes[0]
