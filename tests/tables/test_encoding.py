"""The sentences are model-written."""

import json

import pytest

from tests.studies.phi.corpus.conftest import tomphi  # noqa: F401
from tests.studies.phi.corpus.files import save_csv
from tomphi.errors import InputError
from tomphi.tables.encoding import read_text
from tomphi.tables.table import read_table

CZECH = "Nechtěl jí ublížit, a proto řekl, že se mu ten klobouk líbí."
OTHERS = [
    (CZECH, "cp1250"),
    ("Он не хотел её обидеть.", "cp1251"),
    ("彼女を傷つけたくなかった。", "cp932"),
    ("a naïve girl", "cp1252"),
    ("He didn’t want to hurt her.", "mac-roman"),
    *((CZECH, name) for name in ("utf-16", "utf-16-le", "utf-32")),
    ("plain words", "utf-16-be"),
]
HEADER = ["task", "stimulus", "response", "score"]


def saved(folder, text, encoding):
    return save_csv(folder / "t.csv", [HEADER, ["Hinting", 1, text, 1]], encoding)


@pytest.mark.parametrize(("text", "encoding"), OTHERS)
def test_another_encoding_is_refused_at_its_line_until_it_is_named(tmp_path, text, encoding):
    path, line = saved(tmp_path, text, encoding), 1 if "utf" in encoding else 2
    with pytest.raises(InputError, match=rf"t\.csv, line {line}: .*`encoding`.*cp1252.*utf-16"):
        read_table(path, HEADER)
    assert read_table(path, HEADER, encoding=encoding).texts("response") == [text]


@pytest.mark.parametrize("named", [None, "cp1251", "utf-16"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("text", [CZECH, "plain words"])
def test_utf_8_is_read_as_that_whatever_is_named(tmp_path, text, encoding, named):
    table = read_table(saved(tmp_path, text, encoding), HEADER, encoding=named)
    assert table.texts("response") == [text]


def test_a_wrong_name_is_refused_where_it_shows(tmp_path):
    with pytest.raises(InputError, match="line 2: is not ascii text"):
        read_table(saved(tmp_path, CZECH, "cp1250"), HEADER, encoding="ascii")


def test_line_ends_and_an_end_mark_are_no_text(tmp_path):
    (tmp_path / "t").write_bytes(b"a\r\nb\rc\r\r\n\x1a")
    assert read_text(tmp_path / "t") == "a\nb\nc\n"


def test_phi_takes_an_encoding(tomphi, tmp_path):  # noqa: F811
    rows = [["čelo", "µV"], *([n**3 % 31 + 0.5, n**2 % 37 + 0.5] for n in range(70))]
    path = save_csv(tmp_path / "a.csv", rows, "cp1257")
    assert "--encoding" in tomphi("phi", path).err
    named = tomphi("phi", path, "--version", "4.0", "--encoding", "cp1257", "--json")
    assert (json.loads(named.out)["nodes"], named.err) == (rows[0], "")
    assert "unknown encoding 'hex'" in tomphi("phi", path, "--encoding", "hex").err
