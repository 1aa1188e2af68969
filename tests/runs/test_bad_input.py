"""Bad input is refused before the long work, by name, and leaves nothing behind."""

import subprocess
import sys

import pandas as pd
import pytest

import tomphi
from tests.runs.small import fresh
from tomphi.errors import InputError

pytestmark = pytest.mark.xdist_group("runs")


@pytest.fixture
def study(tmp_path, tiny_model):
    return fresh(tmp_path, tiny_model)


def refused(study, pattern, **changes):
    with pytest.raises(InputError, match=pattern):
        tomphi.run(study.write(**changes), study.out)
    assert not study.out.exists()


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        ({"layer": [1]}, r"study\.toml.*layer.*layers"),
        ({"layers": [4]}, "has layers 0 to 3, not 4"),
        ({"layers": ["middle"]}, "two-thirds"),
        ({"layers": [-1]}, "layers"),
        ({"seeds": [1, 1]}, "listed twice"),
        ({"nodes": 7}, "limited to 6 nodes, got 7.*estimated"),
        ({"nodes": 9, "versions": ["4.0"]}, "limited to 8 nodes, got 9"),
        ({"permutations": True}, "permutations"),
        ({"span_labels": None}, "no stimulus has a 'msv' label"),
        ({"models": ["./nowhere"]}, "nowhere"),
    ],
)
def test_a_bad_setting(study, changes, pattern):
    refused(study, pattern, **changes)


@pytest.mark.parametrize(
    ("column", "value", "pattern"),
    [
        ("score", "good", r"responses\.csv.*202.*good"),
        ("stimulus", "unheard of", r"responses\.csv.*202.*unheard of"),
        ("response", "far too long " * 900, r"responses\.csv.*202.*2,?048"),
    ],
    ids=["score", "stimulus", "context"],
)
def test_a_bad_response(study, column, value, pattern):
    table = pd.read_csv(study.folder / "responses.csv", dtype=str)
    table.loc[200, column] = value
    table.to_csv(study.folder / "responses.csv", index=False)
    refused(study, pattern)


def test_a_missing_column_exits_with_2_and_no_traceback(study):
    path = study.folder / "responses.csv"
    pd.read_csv(path).drop(columns="score").to_csv(path, index=False)
    command = [sys.executable, "-m", "tomphi", "run", study.write(), "--out", study.out]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert "responses.csv" in result.stderr
    assert "score" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_folder_with_other_peoples_results_is_left_alone(study):
    study.out.mkdir()
    (study.out / "samples.csv").write_text("mine")
    with pytest.raises(InputError, match=r"would replace its samples\.csv"):
        tomphi.run(study.write(), study.out)
    assert [path.name for path in study.out.iterdir()] == ["samples.csv"]
