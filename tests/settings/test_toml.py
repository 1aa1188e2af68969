import pytest

from tomphi.errors import InputError
from tomphi.registry import load_study

CLEAN = 'responses = "café.csv"\nmodels = ["m"]\nseeds = [1, 2]\n\n[columns]\nscore = "Mark"\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace(" ", "\xa0").encode(),
        f"```toml\n{CLEAN}```\n".encode(),
    ],
)
def test_a_study_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "study.toml").write_bytes(content)
    study = load_study(tmp_path / "study.toml")
    assert (study.responses, study.seeds) == (tmp_path / "café.csv", [1, 2])
    assert study.columns.score == "Mark"


def test_a_no_break_space_within_a_string_is_kept(tmp_path):
    text = "# it's\n" + CLEAN.replace('= "Mark"', "=\xa0'a\xa0b'")
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    assert load_study(tmp_path / "study.toml").columns.score == "a\xa0b"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "seed", "line 3: unknown key 'seed'; did you mean 'seeds'"),
        ("score =", "nodes =", "line 6: unknown key 'columns.nodes'; it belongs above"),
        ("[1, 2]", '[1, "two"]', "line 3: seeds: .*not 'two'"),
        ('models = ["m"]', "", "the key 'models' is required"),
        ('"Mark"', "“Mark”", "line 6.*use straight quotes"),
        ("café.csv", r"C:\Users\me.csv", "line 1.*forward slashes"),
        ("seeds", "#" * 10**6, "1,000,000 bytes at most"),
    ],
    ids=range(7),
)
def test_a_refusal_names_the_line_and_the_fix(tmp_path, old, new, message):
    (tmp_path / "study.toml").write_text(CLEAN.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load_study(tmp_path / "study.toml")
