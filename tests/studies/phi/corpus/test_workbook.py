"""The sheets of Strachan et al. (2024) beyond the main battery, and the real workbook."""

from collections import Counter

import pytest

from tests.studies.phi.corpus.files import save_workbook
from tests.studies.phi.corpus.test_load import strachan_sheet
from tomphi.studies.phi.corpus.check import cell_flag, describe, thin_cells
from tomphi.studies.phi.corpus.load import load_corpus
from tomphi.studies.phi.corpus.settings import CorpusSettings

PAIR = [["Human", 1, "in the box", 1], ["Human", 2, "in the bag", 0]]
VARIANTS = [
    [None, None, "One story", None, "Another story", None],
    [None, None, "Mover_Answer1", "Mover_Score1", "Glass_Answer1", "Glass_Score1"],
    ["Human", 1, "in the box", 1, "on the shelf", 1],
    ["Human", 2, "in the bag", 0, "on the bed", 0],
    ["Human", 3, "as an assistant I", "LLM", "who can say", "NA"],
]


def read(tmp_path, **sheets):
    sheets = {"ToM-B False Belief - A": strachan_sheet(["A story"], *PAIR), **sheets}
    return load_corpus(CorpusSettings(responses=save_workbook(tmp_path / "b.xlsx", sheets)))


def test_the_perturbations_join_false_belief_and_the_coders_marks_are_counted(tmp_path):
    corpus = read(tmp_path, **{"Supp False Belief Perturbations": VARIANTS})
    assert corpus.texts() == {
        ("False Belief", "A1"): "A story",
        ("False Belief", "Mover 1"): "One story",
        ("False Belief", "Glass 1"): "Another story",
    }
    assert len(corpus.responses) == 6 and sorted(corpus.dropped.values()) == [1, 1]


def test_a_sheet_of_human_answers_that_cannot_be_read_is_named(tmp_path):
    (note,) = read(tmp_path, Extra=[["who", "n", "said", "mark"], *PAIR]).notes
    assert "'Extra'" in note and "human" in note.lower() and "No row" not in note
    (note,) = read(tmp_path, Extra=[["About these data"]]).notes
    assert "No row of them is marked as human" in note


def test_a_filled_column_with_no_heading_is_named(tmp_path):
    sheet = strachan_sheet(["A hint"], *([*row, "a stray answer", 1] for row in PAIR))
    (note,) = read(tmp_path, **{"ToM-B Hinting": sheet}).notes
    assert "the columns 'E', 'F' are not empty and were not read" in note


@pytest.mark.parametrize(
    ("people", "share", "flag"),
    [
        (1, 0, "one answer"),
        (1, 994, "one answer, 99% paraphrase"),
        (5, 900, "90% paraphrase"),
        (2, 899, ""),
    ],
)
def test_a_thin_cell_is_flagged(people, share, flag):
    cell = {"task": "t", "stimulus": "s", "score": 0, "words": 1000, "augmented_words": share}
    cell |= {"responses": people + share // 10, "augmented_responses": share // 10}
    assert cell_flag(cell) == flag
    assert [flag in one for one in thin_cells({"cells": [cell]})] == [True] * bool(flag)


def test_the_real_workbook_gives_the_papers_stimuli_and_every_human_answer_is_counted(shared):
    import openpyxl

    path = shared / "strachan" / "strachan.xlsx"
    corpus = load_corpus(CorpusSettings(responses=path))
    tasks = Counter(task for task, _ in corpus.texts())
    assert tasks == {"False Belief": 19, "Hinting": 14, "Irony": 12, "Strange Stories": 12}
    said = describe(corpus.summary())
    assert "False Belief: 19 stimuli" in said and "Thin cells: 14 of 121" in said
    answers = 0
    for sheet in openpyxl.load_workbook(path, data_only=True):
        if f"task {sheet.title.removeprefix('ToM-B ')!r} is left out" in corpus.dropped:
            continue
        rows = list(sheet.values)
        columns = {at for row in rows[:3] for at, cell in enumerate(row) if "Answer" in str(cell)}
        people = [row for row in rows if "Human" in row[:2]]
        answers += sum(bool(str(row[at] or "").strip()) for row in people for at in columns)
    unread = ("source is", "task ", "empty")
    dropped = sum(n for why, n in corpus.dropped.items() if not why.startswith(unread))
    assert len(corpus.responses) + dropped == answers
