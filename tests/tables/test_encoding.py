"""The sentences are model-written."""

import json

import pytest

from tests.studies.phi.corpus.conftest import tomphi  # noqa: F401
from tests.studies.phi.corpus.files import save_csv
from tomphi import series
from tomphi.errors import InputError
from tomphi.tables import read_table, read_text

CZECH = "Nechtěl jí ublížit, a proto řekl, že se mu ten klobouk líbí."
SENTENCES = {
    CZECH: ["cp1250", "iso8859-2"],
    "nechtěl": ["cp1250"],
    "Nie chciał jej zranić, więc powiedział, że kapelusz mu się podoba.": ["cp1250", "iso8859-2"],
    "Он не хотел её обидеть и сказал, что шляпа ему нравится.": ["cp1251", "koi8-r", "cp866"],
    "потому что": ["cp1251"],
    "Νομίζει ότι τα κλειδιά είναι ακόμα στο συρτάρι.": ["cp1253", "iso8859-7"],
    "Onu kırmak istemediği için şapkayı beğendiğini söyledi.": ["cp1254"],
    "彼女を傷つけたくなかったので、帽子が気に入ったと言った。": ["cp932", "euc_jp", "iso2022_jp"],
    "Elle croit que les clés sont déjà là où sa sœur les a laissées.": ["cp1252", "mac-roman"],
    "Sie glaubt, dass die Schlüssel noch draußen liegen.": ["cp1252", "mac-roman"],
    "He didn’t want to hurt her, so he said “lovely”.": ["cp1252", "mac-roman"],
}
HEADER = ["task", "stimulus", "response", "score"]


def saved(folder, texts, encoding):
    rows = [["Hinting", 1, text, 1] for text in texts]
    return save_csv(folder / "t.csv", [HEADER, *rows], encoding)


@pytest.mark.parametrize(
    ("text", "encoding"), [(text, name) for text, names in SENTENCES.items() for name in names]
)
def test_a_legacy_encoding_is_read_and_shown(tmp_path, caplog, text, encoding):
    assert read_table(saved(tmp_path, [text], encoding), HEADER).texts("response") == [text]
    (notice,) = caplog.messages
    assert "t.csv: not Unicode, so read as " in notice and "`encoding` overrules it" in notice
    assert "Line 2" in notice and text in notice


@pytest.mark.parametrize("named", [None, "cp1251"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_unicode_is_read_in_silence_whatever_is_named(tmp_path, caplog, encoding, named):
    table = read_table(saved(tmp_path, [CZECH], encoding), HEADER, encoding=named)
    assert (table.texts("response"), caplog.messages) == ([CZECH], [])


@pytest.mark.parametrize("text", ["+AGEAYgBj-", "~{<:Ky2;S{#,NpJ)l6HK!#~}", "a\x1b[0mb"])
def test_ascii_stays_ascii(tmp_path, caplog, text):
    (tmp_path / "t").write_text(f"{text}\n\x1a")
    assert (read_text(tmp_path / "t"), caplog.messages) == (f"{text}\n", [])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("last", ["in the café", "he didn’t", "for €5"])
def test_one_character_at_the_end_of_a_big_file(tmp_path, encoding, last):
    texts = [*["He wants her to close the window, I think."] * 8000, last]
    assert read_table(saved(tmp_path, texts, encoding), HEADER).texts("response") == texts


def test_another_language_at_the_end_of_a_big_file(tmp_path):
    texts = [*["He wants her to close the window, I think."] * 8000, CZECH]
    assert read_table(saved(tmp_path, texts, "cp1250"), HEADER).texts("response") == texts


@pytest.mark.parametrize(
    "text", ["a naïve girl in a café", "for £5", "half, ½", "Åsa and Søren", "he\xa0went\xa0out"]
)
def test_windows_text_with_little_to_go_by(tmp_path, text):
    assert read_table(saved(tmp_path, [text], "cp1252"), HEADER).texts("response") == [text]


def test_the_notice_shows_the_part_that_is_most_likely_garbled(tmp_path, caplog):
    garbled = "so " * 60 + "he didn’t"
    lines = "a café by the river\n".encode("cp1252") + garbled.encode()
    (tmp_path / "joined").write_bytes(lines)
    last = read_text(tmp_path / "joined").split("\n")[1]
    assert "Line 2" in caplog.text and last[-12:] in caplog.text


def test_a_named_encoding_overrules_the_guess(tmp_path, caplog):
    path = saved(tmp_path, ["ไม่อยาก"], "cp874")
    assert read_table(path, HEADER, encoding="cp874").texts("response") == ["ไม่อยาก"]
    assert caplog.messages == []
    with pytest.raises(InputError, match=r"t\.csv, line 2: the text's encoding is not utf-8"):
        read_table(path, HEADER, encoding="utf-8")


def test_phi_shows_its_guess_and_takes_an_encoding(tomphi, tmp_path):  # noqa: F811
    rows = [["čelo", "µV"], *([n**3 % 31 + 0.5, n**2 % 37 + 0.5] for n in range(70))]
    path = save_csv(tmp_path / "a.csv", rows, "cp1257")
    assert tomphi("phi", path, "--version", "4.0").err.count("`encoding` overrules it") == 1
    named = tomphi("phi", path, "--version", "4.0", "--encoding", "cp1257", "--json")
    assert (json.loads(named.out)["nodes"], named.err) == (rows[0], "")
    assert series.phi(path, versions="4.0", encoding="cp1257").nodes == rows[0]
    assert "unknown encoding 'hex'" in tomphi("phi", path, "--encoding", "hex").err
