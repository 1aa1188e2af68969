import json
import re
import tomllib

from tests.studies.phi.corpus.files import (
    HEADER,
    ROWS,
    TEXTS,
    read_rows,
    save_csv,
    save_study,
    save_workbook,
)
from tests.studies.phi.corpus.test_load import strachan_sheet
from tomphi.resources import resource
from tomphi.runs.kinds import load_study
from tomphi.studies.phi.corpus.load import load_corpus


def test_check_gives_each_cell_as_json(tomphi, tmp_path):
    found = json.loads(tomphi("check", save_study(tmp_path), "--json").out)
    names = ["task", "stimulus", "score", "responses", "words"]
    assert [[cell[name] for name in names] for cell in found["cells"]] == [
        ["Hinting", "1", 0, 1, 9],
        ["Hinting", "1", 1, 2, 16],
        ["Stories", "hat", 0, 1, 4],
        ["Stories", "hat", 1, 1, 4],
        ["Stories", "hat", 2, 1, 4],
    ]


def test_check_says_what_was_dropped_and_what_is_short(tomphi, tmp_path):
    keys = 'target_words = 9\nmethod = "paper"'
    study = save_study(tmp_path, keys, rows=[*ROWS, ["Hinting", "1", "Cold", 0]])
    out = tomphi("check", study).out
    assert re.search(r"1  one-word response \(first at .*responses.csv, line 8\)", out)
    assert "Cells short of 9 words: 3 of 5" in out


def test_check_reads_a_mindreading_study_and_spans_refuses_it(tomphi):
    study = resource("manifests/mindreading/study.toml")
    assert "112 questions" in tomphi("check", study).out
    assert tomphi("spans", study).code == 2


def test_bad_input_exits_with_2(tomphi, tmp_path):
    result = tomphi("check", save_study(tmp_path, header=[*HEADER[:3], "mark"]))
    assert (result.code, result.out) == (2, "")
    assert "line 1: no column 'score'" in result.err


def test_init_guesses_columns_and_its_file_checks(tomphi, tmp_path):
    header = ["Test", "Item no.", 'What they "said"', "Final rating", "Story text"]
    table = save_csv(tmp_path / "wave 2.csv", [header, *([*r, TEXTS[r[0], r[1]]] for r in ROWS)])
    study = tmp_path / "studies" / "study.toml"
    assert "score is 'Final rating'" in tomphi("init", table, "--out", study).out
    found = json.loads(tomphi("check", study, "--json").out)
    assert (found["responses"], found["stimuli"], len(found["cells"])) == (6, 2, 5)
    before = study.read_text()
    assert tomphi("init", table, "--out", study).code == 2
    assert study.read_text() == before


def test_init_knows_scores_and_respondent_types_by_their_values(tomphi, tmp_path):
    rows = [[*row, "Human"] for row in ROWS] + [[*ROWS[0], "GPT-4"]]
    save_study(tmp_path, rows=rows, header=[*HEADER[:3], "Bewertung", "Gruppe"])
    tomphi("init", tmp_path / "responses.csv", "--out", tmp_path / "new.toml")
    found = json.loads(tomphi("check", tmp_path / "new.toml", "--json").out)
    assert (found["responses"], found["dropped"]) == (6, {"source is 'GPT-4'": 1})


def test_init_asks_for_what_it_cannot_know(tomphi, tmp_path):
    rows = [row[1:] for row in ROWS] + [["hat", "no idea at all", "?"]]
    table = save_csv(tmp_path / "pilot.csv", [HEADER[1:], *rows])
    out = tomphi("init", table, "--out", tmp_path / "study.toml").out
    assert "Put each stimulus's text in" in out
    stimuli = read_rows(tmp_path / "stimuli.csv")
    assert [list(row.values()) for row in stimuli] == [["pilot", "1", ""], ["pilot", "hat", ""]]
    assert '# "?" = "drop"' in (tmp_path / "study.toml").read_text()


def test_every_line_that_init_offers_is_a_setting_at_its_default(tomphi, tmp_path):
    sheet = strachan_sheet(["Story"], ["Human", 1, "in the box", 1], ["Human", 2, "a bag", 0])
    study = tmp_path / "study.toml"
    book = save_workbook(tmp_path / "b.xlsx", {"ToM-B Irony": sheet})
    assert "Still to settle" not in tomphi("init", book, "--out", study).out
    default = load_study(study)
    study.write_text(re.sub(r"(?m)^# (\w+ = )", r"\1", study.read_text()))
    assert len(tomllib.loads(study.read_text())) > 10
    changed = {key for key, value in load_study(study) if value != getattr(default, key)}
    assert changed == {"tasks", "span_labels", "augmented"} and default.method == "ensemble"


def test_the_stimuli_that_init_lists_are_found_again(tomphi, tmp_path):
    rows = [["+ToM", "-a", *row[2:]] for row in ROWS[:2]]
    study, stimuli = tmp_path / "study.toml", tmp_path / "stimuli.csv"
    tomphi("init", save_csv(tmp_path / "pilot.csv", [HEADER, *rows]), "--out", study)
    (row,) = read_rows(stimuli)
    assert (row["task"], row["stimulus"]) == ("'+ToM", "'-a")
    save_csv(stimuli, [list(row), (row | {"text": "'-Go,' he said."}).values()])
    assert load_corpus(load_study(study)).texts() == {("+ToM", "-a"): "'-Go,' he said."}
