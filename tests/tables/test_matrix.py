import numpy as np
import pandas as pd
import pytest

from tomphi.errors import InputError
from tomphi.tables.grid import FileOptions
from tomphi.tables.matrix import Choice, matrix_of, read_grid

VALUES = np.random.default_rng(0).normal(size=(70, 3)).round(4)
FRAME = pd.DataFrame(VALUES, columns=["V1", "left PFC", "T3"])
NAMED = FRAME.set_axis(["a", "b", "c"], axis=1)


def read_matrix(path, columns=(), **saved):
    return matrix_of(read_grid(path, FileOptions(**saved)), Choice(columns))


def save_array(path):
    with path.open("wb") as file:
        np.save(file, VALUES)


def save_as_r(path):
    rows = (f'"{at + 1}" ' + " ".join(map(str, row)) for at, row in enumerate(VALUES))
    path.write_text("\n".join(['"a" "b" "c"', *rows]))


SAVED = {
    "named": lambda p: FRAME.to_csv(p, index=False),
    "pandas index": FRAME.to_csv,
    "numbered columns": lambda p: pd.DataFrame(VALUES).to_csv(p, index=False),
    "numbered both ways": pd.DataFrame(VALUES).to_csv,
    "no header": lambda p: FRAME.to_csv(p, index=False, header=False),
    "counter, no header": lambda p: FRAME.to_csv(p, header=False),
    "time last": lambda p: FRAME.assign(**{"Time (s)": np.arange(70) / 2}).to_csv(p, index=False),
    "labels": lambda p: FRAME.assign(condition="rest", notes="").to_csv(p, index=False),
    "decimal commas": lambda p: FRAME.to_csv(p, index=False, sep=";", decimal=","),
    "the same, no header": lambda p: FRAME.to_csv(p, index=0, header=False, sep=";", decimal=","),
    "title": lambda p: p.write_text("Subject 4\n\n" + FRAME.to_csv(index=False)),
    "savetxt": lambda p: np.savetxt(p, VALUES),
    "savetxt, names": lambda p: np.savetxt(p, VALUES, header="a b c"),
    "savetxt, comment": lambda p: np.savetxt(p, VALUES, header="made on the scanner at noon"),
    "aligned": lambda p: p.write_text(NAMED.to_string(index=False)),
    "R": save_as_r,
    "JSON Lines": lambda p: FRAME.to_json(p, orient="records", lines=True),
    "workbook": lambda p: FRAME.to_excel(p, index=False, engine="openpyxl"),
    "array": save_array,
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_numbers(tmp_path, form):
    SAVED[form](tmp_path / "series")
    np.testing.assert_array_equal(read_matrix(tmp_path / "series").values, VALUES)


def test_columns_are_chosen_by_name_or_number_and_rows_can_be_channels(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv", index=False)
    chosen = read_matrix(tmp_path / "a.csv", ["t3", "1"])
    assert chosen.names == ["T3", "V1"]
    np.testing.assert_array_equal(chosen.values, VALUES[:, [2, 0]])
    for header in (False, True):
        FRAME.T.to_csv(tmp_path / "b.csv", header=header)
        turned = read_matrix(tmp_path / "b.csv", transpose=True)
        assert turned.names == list(FRAME)
        np.testing.assert_array_equal(turned.values, VALUES)


def test_a_slow_wave_is_no_counter(tmp_path):
    time = np.arange(4000) / 500
    np.savetxt(tmp_path / "a.txt", np.c_[np.sin(time), np.cos(time)])
    assert read_matrix(tmp_path / "a.txt").values.shape == (4000, 2)


def test_what_is_left_out_is_said(tmp_path):
    FRAME.rename_axis("time").assign(dead="").to_csv(tmp_path / "a.csv")
    assert "'time', 'dead'" in read_matrix(tmp_path / "a.csv").notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1.5,2\n3,\n", "line 3, column 'b': is empty"),
        ("a,b\nNaN,NaN\n1.5,2\n", "line 2, column 'a': 'NaN' is not a number"),
        ("a,b\nmV,mV\n1.5,2\n", "line 2, column 'a': 'mV' is not a number"),
        ("oops,0.2,0.4\n1.5,2,3\n", "line 1, column '1': 'oops' is not a number"),
        ("NaN,NaN,NaN\n1.5,2,3\n", "line 1, column '1': 'NaN' is not a number"),
        ("a,b\n1,2\n1,2,3\n", "line 3: has 3 cells"),
        ("1001,1002,1007\n0.1,0.2,0.3\n", "--header or --no-header"),
        ("t,a,b\n1,.1,.2\n2,.3,.1\n3,.2,.1\nTotal,.6,.4\n", "line 5, column 't': this last row"),
        ("a\n1\n2\n", "at least two columns"),
    ],
)
def test_a_doubtful_row_is_refused_and_never_dropped(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_matrix(tmp_path / "a.csv")


def test_a_pickled_array_is_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}], dtype=object))
    with pytest.raises(InputError, match="not a readable array"):
        read_matrix(tmp_path / "a.npy")
