import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.studies.phi.corpus.files import read_rows, save_csv, save_workbook
from tomphi.errors import InputError, RunError
from tomphi.tables.numbers import parse_numbers
from tomphi.tables.table import read_table
from tomphi.tables.write import write_csv

CELLS = [["café, then; tea", "0.5"], ["NA", "1"], ['say "no"\ntwice', "2"], ["None", "0"]]
NAMES = ["response", "score"]


def commas(rows):
    return [[text, score.replace(".", ",")] for text, score in rows]


SAVED = {
    "clean": lambda p: save_csv(p, [NAMES, *CELLS]),
    "semicolons": lambda p: save_csv(p, [NAMES, *commas(CELLS)], delimiter=";"),
    "tabs": lambda p: save_csv(p, [NAMES, *CELLS], delimiter="\t"),
    "byte-order mark": lambda p: save_csv(p, [NAMES, *CELLS], "utf-8-sig"),
    "header": lambda p: save_csv(p, [[" Response", "SCORE "], *CELLS]),
    "title": lambda p: save_csv(p, [["Wave 2"], [], NAMES, CELLS[0], ["", ""], *CELLS[1:], []]),
    "joined": lambda p: save_csv(p, [NAMES, *CELLS[:2], NAMES, *CELLS[2:]]),
    "workbook": lambda p: save_workbook(
        p, {"notes": [["hello"]], "data": [NAMES, *([t, float(s)] for t, s in CELLS)]}
    ),
    "JSON Lines": lambda p: p.write_text(
        "\n".join(json.dumps({"response": t, "score": float(s)}) for t, s in CELLS)
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    SAVED[form](tmp_path / "table")
    table = read_table(tmp_path / "table", NAMES)
    assert table.texts("response") == [text for text, _ in CELLS]
    assert table.numbers("score").tolist() == [0.5, 1, 2, 0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"response,score\n", "header and no rows"),
        (b"respnse,score\na,1\n", r"line 1: no column 'response' \(did you mean 'respnse'"),
        (b"response,score,Score\na,1,2\n", "two columns are named"),
        (b"response,score\na,1\nb, and c,1\n", "line 3: has 3 cells"),
        (b'response,score\n"a,1\nb,1\n', "line 2: a cell opens with a quotation mark"),
        (b'response,score\n"a\nb",1\nc,high\n', "line 4, column 'score': 'high' is not a number"),
        (b"\xef\xbb\xbfresponse,score\ncaf\xe9 noir,1\n", "line 2: is not utf-8 text"),
        (b'{"response": "a", "score": 1}\n{"response": ', "line 2: not JSON"),
        (b"PK\x03\x04broken", "not a readable .xlsx"),
        (b"\xd0\xcf\x11\xe0old", "Save it as .xlsx"),
    ],
)
def test_a_refusal_names_the_place_and_cause(tmp_path, content, message):
    (tmp_path / "table").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "table", NAMES).numbers("score")


def test_a_named_encoding_is_used(tmp_path):
    path = save_csv(tmp_path / "t.csv", [NAMES, ["потому что", 1]], "cp1251")
    assert read_table(path, NAMES, encoding="cp1251").texts("response") == ["потому что"]


def test_an_ambiguous_number_follows_its_column_or_is_refused():
    assert parse_numbers(["1,234", "0,5"], str).tolist() == [1.234, 0.5]
    assert parse_numbers(["1,234", "0.5"], str).tolist() == [1234, 0.5]
    with pytest.raises(InputError, match=r"could be 1\.234 or 1234"):
        parse_numbers(["1,234", "7"], str)
    assert parse_numbers(["1.234", "2.500", "0"], str).tolist() == [1.234, 2.5, 0]
    assert parse_numbers(["1.234", "7", "0.5"], str).tolist() == [1.234, 7, 0.5]
    assert parse_numbers(["1.234", "7"], str, decimal=",").tolist() == [1234, 7]
    for cells in (["1.234", "7"], ["1.234", "0.5", "0,5"]):
        with pytest.raises(InputError, match=r"could be 1234 or 1\.234"):
            parse_numbers(cells, str)


def test_formulas_are_written_as_text_and_numbers_as_numbers(tmp_path):
    texts = ["=1+1", "+x", "-x", "@SUM(A1)", "\t=1", "-1.5", "plain"]
    write_csv(pd.DataFrame({"text": texts, "value": -0.1}), tmp_path / "t.csv")
    rows = read_rows(tmp_path / "t.csv")
    assert [row["text"] for row in rows] == ["'" + text for text in texts[:5]] + texts[5:]
    assert {row["value"] for row in rows} == {"-0.1"}


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("ab=+-@'\",;\t\n é1", min_size=1).map(str.strip), min_size=1, max_size=4))
def test_what_is_written_is_read_back(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "round.csv"
    write_csv(pd.DataFrame({"row": range(len(texts)), "text": texts}), path, for_editing=True)
    assert read_table(path, ["row", "text"]).texts("text", blank=True) == texts


def test_a_failed_write_is_reported_and_leaves_nothing(tmp_path):
    (tmp_path / "t.csv").mkdir()
    with pytest.raises(RunError, match="cannot write"):
        write_csv(pd.DataFrame({"a": [1]}), tmp_path / "t.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_cells_and_headings_are_not_reinterpreted(tmp_path):
    cells = ["007", "NA", "null", "1e5", "TRUE", "0.1234567890123456789"]
    path = save_csv(tmp_path / "t.csv", [["text", "value"], *([c, cells[-1]] for c in cells)])
    table = read_table(path, ["text", "value"])
    assert table.texts("text") == cells
    assert set(table.numbers("value")) == {0.1234567890123456789}


def test_a_guarded_heading_is_read_back(tmp_path):
    write_csv(pd.DataFrame({"text": ["a"], "+/-": ["+"]}), tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv", ["text"]).texts("+/-") == ["+"]
