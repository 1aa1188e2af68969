"""A file that is read in blocks gives what it gives when it is read whole."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from tests.tables.test_matrix import FRAME, SAVED, VALUES, read_matrix
from tomphi.errors import InputError
from tomphi.tables import arrays, large
from tomphi.tables.grid import FileOptions
from tomphi.tables.matrix import read_grid

TEXT = FRAME.to_csv(index=False)
MORE = {
    "gzip": lambda p: p.write_bytes(gzip.compress(TEXT.encode())),
    "byte-order mark": lambda p: p.write_text(TEXT, "utf-8-sig"),
    "old Mac": lambda p: p.write_text(TEXT, newline="\r"),
    "empty rows": lambda p: p.write_text(TEXT.replace("\n", "\n\n,,\n")),
    "trailing commas": lambda p: p.write_text(TEXT.replace("\n", ",\r\n")),
    "padded": lambda p: p.write_text(TEXT.replace(",", " , ")),
    "quoted": lambda p: FRAME.assign(c="a, b").to_csv(p, index=False, quoting=1),
    "comments": lambda p: p.write_text(f"# rate 200 gain 24\n{TEXT}# end, at 3"),
}


@pytest.fixture
def blocks(monkeypatch):
    for name, value in (("SMALL_BYTES", 500), ("BLOCK", 150), ("FIRST_ROWS", 20)):
        monkeypatch.setattr(large, name, value)


@pytest.mark.parametrize("form", SAVED | MORE)
def test_every_form(tmp_path, request, form):
    (SAVED | MORE)[form](tmp_path / "a")
    whole = read_matrix(tmp_path / "a")
    request.getfixturevalue("blocks")
    found = read_matrix(tmp_path / "a")
    np.testing.assert_array_equal(found.values, VALUES)
    assert (found.names, found.notes) == (whole.names, whole.notes)
    assert found.place(69) == whole.place(69)


@pytest.mark.parametrize("marks", [",.", ";,", "\t.", " ."])
@pytest.mark.parametrize("header", [True, False])
def test_a_row_a_channel(tmp_path, blocks, marks, header):
    frame = FRAME.set_axis(["a|x", "b", "c"], axis=1).T
    options = {"sep": marks[0], "decimal": marks[1], "lineterminator": f"{marks[0]}\n"}
    frame.to_csv(tmp_path / "a", header=False, index=header, **options)
    assert isinstance(read_grid(tmp_path / "a", FileOptions(transpose=True)), large._Turned)
    np.testing.assert_array_equal(read_matrix(tmp_path / "a", transpose=True).values, VALUES)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("70,1,,3", "line 72, column 'left PFC': is empty"),
        ("70,1,2,nan", "line 72, column 'T3': 'nan' is not a number"),
        ("70,1_0,2,3", "line 72, column 'V1': '1_0' is not a number"),
        ("70,1,2,3,4\n71,1,2", "line 72: has 5 cells"),
        ("#N/A,#N/A,#N/A,#N/A", "line 72, column 'V1': '#N/A' is not a number"),
        ("Total,1,2,3", "line 72, column 'time': this last row"),
    ],
)
@pytest.mark.parametrize("in_blocks", [False, True])
def test_a_late_fault_has_its_line(tmp_path, request, row, message, in_blocks):
    if in_blocks:
        request.getfixturevalue("blocks")
    (tmp_path / "a").write_text(FRAME.rename_axis("time").to_csv() + row)
    with pytest.raises(InputError, match=message):
        read_matrix(tmp_path / "a")


def test_the_first_letter_beyond_ascii_may_come_late(tmp_path, blocks):
    text = FRAME.assign(state=["awake"] * 69 + ["réveillé"]).to_csv(index=False)
    for saved, named in (
        ("utf-8", None),
        ("utf-8", "cp1252"),
        ("utf-16", "utf-16"),
        ("cp1252", "cp1252"),
    ):
        (tmp_path / "a").write_text(text, saved)
        assert (
            read_grid(tmp_path / "a", FileOptions(encoding=named)).labels([3])[0][-1] == "réveillé"
        )
    with pytest.raises(InputError, match=r"line 71: is not utf-8 text.*`encoding`"):
        read_matrix(tmp_path / "a")


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("large_first", [False, True])
def test_thousands_marks_that_change_late_are_refused_until_named(
    tmp_path, blocks, transpose, large_first
):
    whole = np.random.default_rng(0).integers(100, 999, (70, 3)) + 1000 * large_first
    whole[60:, 1] += -1000 if large_first else 1000
    cells = pd.DataFrame(whole).map(lambda number: f"{number:,}".replace(",", "."))
    (cells.T if transpose else cells).to_csv(tmp_path / "a", sep=";", header=False, index=False)
    with pytest.raises(InputError, match=r"could be 1\d{3} or.*--decimal"):
        read_matrix(tmp_path / "a", transpose=transpose)
    found = read_matrix(tmp_path / "a", transpose=transpose, decimal=",")
    np.testing.assert_array_equal(found.values, whole)


def test_the_limit_holds(tmp_path, blocks, monkeypatch):
    monkeypatch.setattr(arrays, "MAX_VALUES", 200)
    (tmp_path / "a").write_text(TEXT)
    with pytest.raises(InputError, match="limit of 200 numbers"):
        read_matrix(tmp_path / "a")


def test_memory_follows_the_numbers_and_not_the_text(tmp_path, monkeypatch):
    monkeypatch.setattr(large, "BLOCK", 2**16)
    values = np.random.default_rng(0).normal(size=(200_000, 4))
    pd.DataFrame(values).to_csv(tmp_path / "a.csv", index=False)
    grid = read_grid(tmp_path / "a.csv", FileOptions())
    tracemalloc.start()
    try:
        found, peak = grid.numbers(range(4)), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    np.testing.assert_array_equal(found, values)
    assert peak < 2.5 * values.nbytes  # as cells of text, it takes ten times
