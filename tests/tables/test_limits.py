"""Small files that ask for vast tables, deep recursion or endless numbers."""

import re
import tracemalloc
import zipfile

import openpyxl
import pytest
from openpyxl.styles import Font

from tests.studies.phi.corpus.conftest import tomphi  # noqa: F401
from tests.studies.phi.corpus.files import ROWS, save_csv, save_study, save_workbook
from tests.tables.test_matrix import read_matrix
from tomphi.errors import InputError
from tomphi.tables.table import read_table

NAMES = ["response", "score"]
BODY = [[f"answer {n}", n % 2] for n in range(300)]
DIGITS = "9" * 5000
DEEP = "[" * 5000 + "]" * 5000
LAST_ROW, LAST_COLUMN = 1_048_576, 16_384


def rewrite(path, pattern, replacement):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = "xl/worksheets/sheet1.xml"
    parts[name], count = re.subn(pattern.encode(), replacement.encode(), parts[name], count=1)
    assert count == 1
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def with_cells(path, places, value=None):
    book = openpyxl.load_workbook(path)
    for row, column in places:
        book.active.cell(row, column, value).font = Font(bold=True)
    book.save(path)


FAR = {
    "formatted column": lambda p: with_cells(p, [(n, LAST_COLUMN) for n in range(1, 900)]),
    "formatted corner": lambda p: with_cells(p, [(LAST_ROW, LAST_COLUMN)]),
    "dimension too large": lambda p: rewrite(p, 'ref="A1:B301"', 'ref="A1:XFD1048576"'),
    "dimension too small": lambda p: rewrite(p, 'ref="A1:B301"', 'ref="A1"'),
    "merged to the corner": lambda p: rewrite(
        p, "</sheetData>", '</sheetData><mergeCells><mergeCell ref="D1:XFD1048576"/></mergeCells>'
    ),
}


@pytest.mark.parametrize("form", FAR)
def test_far_cells_change_nothing_and_take_no_memory(tmp_path, form):
    path = save_workbook(tmp_path / "b.xlsx", {"S": [NAMES, *BODY]})
    FAR[form](path)
    tracemalloc.start()
    try:
        table = read_table(path, NAMES)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert table.texts("response") == [text for text, _ in BODY]
    assert table.numbers("score").tolist() == [score for _, score in BODY]
    assert peak < 10_000_000  # a list of the cells out to the last column takes 39 MB


def test_a_note_in_the_last_column_changes_nothing(tmp_path):
    path = save_workbook(tmp_path / "b.xlsx", {"S": [NAMES, *BODY[:9]]})
    with_cells(path, [(1, LAST_COLUMN), (5, LAST_COLUMN)], "note")
    assert read_table(path, NAMES).texts("response") == [text for text, _ in BODY[:9]]


@pytest.mark.parametrize(
    "row", ['<row r="4000000000"/>', '<row><c r="XFD1048576"><v>1</v></c></row>']
)
def test_a_sheet_past_all_bounds_is_refused(tmp_path, row):
    path = save_workbook(tmp_path / "b.xlsx", {"S": [NAMES, *BODY]})
    rewrite(path, "</sheetData>", f"{row}</sheetData>")
    with pytest.raises(InputError, match=r"b\.xlsx: not a readable \.xlsx workbook"):
        read_table(path, NAMES)


def test_a_table_that_stands_apart_keeps_its_places_and_its_errors(tmp_path):
    rows = [[], [None, *NAMES], [None, "a", 1], [None, "b", "#N/A"]]
    with pytest.raises(InputError, match="row 4, column 'score': '#N/A' is not a number"):
        read_table(save_workbook(tmp_path / "b.xlsx", {"S": rows}), NAMES).numbers("score", True)


def test_a_far_row_keeps_its_number(tmp_path):
    path = save_workbook(tmp_path / "b.xlsx", {"S": [NAMES, *BODY]})
    with_cells(path, [(LAST_ROW, 2)], "high")
    with pytest.raises(InputError, match="row 1048576, column 'score': 'high' is not a number"):
        read_table(path, NAMES).numbers("score", blank=True)


def test_a_formatted_cell_beside_the_header_still_ends_it(tmp_path):
    rows = [[0.5, 0.25, 3.5], [0.1, 0.75, 1.5]]
    path = save_workbook(tmp_path / "b.xlsx", {"S": [["a", "b"], *rows]})
    with_cells(path, [(1, LAST_COLUMN)])
    assert read_matrix(path).values.tolist() == rows


def test_cells_strewn_over_a_sheet_are_refused(tmp_path):
    path = save_workbook(tmp_path / "b.xlsx", {"S": [NAMES]})
    with_cells(path, [(n, 4 * n) for n in range(1, 4000)], 1)
    with pytest.raises(InputError, match="sheet 'S': spans more than 50,000,000"):
        read_table(path, NAMES)


def test_a_formula_gives_its_value_or_else_its_text(tmp_path):
    rows = [NAMES, ["a", "=1+1"], ["b", "=2+1"], ["c", "=3+1"]]
    path = save_workbook(tmp_path / "b.xlsx", {"S": rows})
    rewrite(path, r"<f>1\+1</f><v ?/>", "<f>1+1</f><v>2</v>")
    rewrite(path, r'"B3"><f>2\+1</f>', '"B3" t="str"><f>""</f>')
    assert read_table(path, NAMES).texts("score", blank=True) == ["2", "", "=3+1"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.json", DEEP, "line 1: not readable JSON"),
        ("t.json", f'[{{"response": {DEEP}, "score": 1}}]', "line 1: not readable JSON"),
        ("t.jsonl", "{}\n" + '{"a":' * 5000 + "1" + "}" * 5000, "line 2: not readable JSON"),
        ("t.jsonl", f'{{"response": "a", "score": {DIGITS}}}', "line 1: not readable JSON"),
        ("t.jsonl", f'{{"response": "a", "score": {DIGITS}.5}}', "line 1, column 'score'"),
        ("t.csv", f"response,score\na,{DIGITS}\n", "line 2, column 'score'.* too large a number"),
    ],
    ids=range(6),
)
def test_deep_brackets_and_long_numbers_are_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}, {message}"):
        read_table(tmp_path / name, NAMES).numbers("score")


def test_no_depth_of_brackets_gives_a_traceback(tmp_path):
    outcomes = set()
    for depth in range(850, 1010):
        cell = "[" * depth + "]" * depth
        (tmp_path / "t.jsonl").write_text(f'{{"response": {cell}, "score": 1}}')
        try:
            outcomes.add(read_table(tmp_path / "t.jsonl", NAMES).texts("response") == [cell])
        except InputError as error:
            outcomes.add("not readable JSON" in str(error))
    assert outcomes == {True}


def test_a_long_number_in_a_workbook_is_refused(tmp_path):
    path = save_workbook(tmp_path / "b.xlsx", {"S": [NAMES, ["a", 77]]})
    rewrite(path, "<v>77</v>", f"<v>{DIGITS}</v>")
    with pytest.raises(InputError, match=r"b\.xlsx.*row 2.*not a number"):
        read_table(path, NAMES).numbers("score")


def test_a_long_number_as_a_column_or_a_state_is_refused(tomphi, tmp_path):  # noqa: F811
    rows = [["state", "a", "b"], *([label, 0.1, 0.2] for label in (0, 1, DIGITS, 3))]
    path = save_csv(tmp_path / "tpm.csv", rows)
    assert "tpm.csv, line 4: the row's label has too many digits" in tomphi("phi", path).err
    with pytest.raises(InputError, match=r"tpm\.csv: no column '9+\.\.\.'"):
        read_matrix(path, [DIGITS])


def test_a_long_score_or_heading_is_refused(tomphi, tmp_path):  # noqa: F811
    study = save_study(tmp_path, rows=[*ROWS, [*ROWS[0][:3], DIGITS]])
    assert re.search("responses.csv, line 8.*not on the scale", tomphi("check", study).err)
    save_csv(tmp_path / "responses.csv", [["", "", f"Answer{DIGITS}", f"Score{DIGITS}"]])
    assert "responses.csv, line 1: no column 'stimulus'" in tomphi("check", study).err


@pytest.mark.parametrize(
    "option",
    ["phi --nodes", "phi --surrogates", "augment --seed", "augment --patience"],
)
def test_a_long_number_as_an_option_is_refused(tomphi, option):  # noqa: F811
    result = tomphi(*option.split(), DIGITS, "file")
    assert result.code == 2 and f"Invalid value for '{option.split()[1]}'" in result.err
