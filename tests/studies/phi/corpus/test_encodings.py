"""A corpus that is not Unicode. The Czech is model-written."""

import pandas as pd
import pytest

from tests.studies.phi.corpus.files import HEADER, save_csv
from tomphi.runs.kinds import load_study
from tomphi.studies.phi.corpus.load import load_corpus

STORY = "Petr věří, že klíče jsou pořád v šuplíku."
ANSWERS = ["Nechtěl jí ublížit", "Myslí si, že se mu líbí"]


@pytest.fixture
def table(tmp_path):
    rows = [["Úloha", "1", text, score, STORY] for score, text in enumerate(ANSWERS)]
    return save_csv(tmp_path / "czech.csv", [[*HEADER, "story text"], *rows], "cp1250")


def test_init_asks_for_the_encoding_and_writes_nothing(tomphi, table):
    refused = tomphi("init", table, "--out", table.with_name("study.toml"))
    assert refused.code == 2 and "czech.csv, line 2" in refused.err and "--encoding" in refused.err
    assert list(table.parent.iterdir()) == [table]


def test_init_writes_the_encoding_that_it_is_given(tomphi, table):
    study = table.with_name("study.toml")
    refused = tomphi("init", table, "--out", study, "--encoding", "czech")
    assert (refused.code, study.exists()) == (2, False)
    assert "unknown encoding 'czech'" in refused.err
    assert tomphi("init", table, "--out", study, "--encoding", "cp1250").err == ""
    assert (load_study(study).encoding, tomphi("check", study).err) == ("cp1250", "")


@pytest.mark.parametrize("saved_as", ["utf-8-sig", "utf-8", "cp1250"])
def test_reviewed_files_are_read_as_written_or_as_saved_again(tomphi, table, saved_as):
    study, key = table.with_name("study.toml"), {"task": ["Úloha"], "stimulus": "1"}
    tomphi("init", table, "--out", study, "--encoding", "cp1250")
    keys = 'span_labels = "spans.csv"\naugmented = "more.csv"\n'
    study.write_bytes(keys.encode() + study.read_bytes())
    for name, columns in {
        "spans.csv": {"kind": "msv", "label": "Petr [[věří]]"},
        "more.csv": {"original": ANSWERS[0], "paraphrase": "Nepřál si ji zranit"},
    }.items():
        pd.DataFrame(key | columns).to_csv(table.with_name(name), index=False, encoding=saved_as)
    assert tomphi("check", study).err == ""
    corpus = load_corpus(load_study(study))
    (span,) = corpus.spans["Úloha", "1"]
    assert STORY[span.start : span.end] == "věří"
    assert corpus.responses["response"].tolist() == [*ANSWERS, "Nepřál si ji zranit"]
