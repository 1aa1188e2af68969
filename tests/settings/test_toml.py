import pytest

from tomphi.cluster.profile import read_profile
from tomphi.errors import InputError
from tomphi.runs.kinds import load_study

CLEAN = 'responses = "café.csv"\nmodels = ["m"]\nseeds = [1, 2]\n\n[columns]\nscore = "Mark"\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
    ],
)
def test_a_study_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "study.toml").write_bytes(content)
    study = load_study(tmp_path / "study.toml")
    assert (study.responses, study.seeds) == (tmp_path / "café.csv", [1, 2])
    assert study.columns.score == "Mark"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "seed", "unknown key 'seed' .did you mean 'seeds'"),
        ("score =", "nodes =", "unknown key 'columns.nodes'; it belongs above"),
        ("[1, 2]", '[1, "two"]', "seeds: .*not 'two'"),
        ('models = ["m"]', "", "the key 'models' is required"),
        ('"Mark"', "“Mark”", "line 6.*use straight quotes"),
        ("café.csv", r"C:\Users\me.csv", "line 1.*forward slashes"),
        ("seeds =", "seeds\xa0=", "not valid TOML.*line 3, column 6"),
        ("seeds", "#" * 10**6, "1,000,000 bytes at most"),
    ],
    ids=range(8),
)
def test_a_refusal_names_the_place_and_the_fix(tmp_path, old, new, message):
    (tmp_path / "study.toml").write_text(CLEAN.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load_study(tmp_path / "study.toml")


@pytest.mark.parametrize(
    "value",
    [
        "= " + "[" * 5000 + "]" * 5000,
        ".a" * 2000 + " = 1",
        "= " + "9" * 5000,
        "= [0x" + "f" * 5000 + "]",
        "= " + "9" * 4000,
        '= "' + "9" * 5000 + '"',
    ],
    ids=range(6),
)
@pytest.mark.parametrize(("read", "key"), [(load_study, "seeds"), (read_profile, "cpus")])
def test_deep_brackets_and_long_numbers_are_refused(tmp_path, read, key, value):
    (tmp_path / "file.toml").write_text(f"{key} {value}\n")
    with pytest.raises(InputError, match=rf"file\.toml: (not valid TOML|{key})"):
        read(tmp_path / "file.toml")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_study_file_is_utf_8(tmp_path, encoding):
    (tmp_path / "study.toml").write_text(CLEAN, encoding=encoding)
    with pytest.raises(InputError, match="line 1: the encoding is not UTF-8"):
        load_study(tmp_path / "study.toml")


@pytest.mark.parametrize("name", ["czech", "hex", "", "a\\u0000", "idna"])
@pytest.mark.parametrize("study", [CLEAN, 'kind = "mindreading"\ntrials = "t.csv"'], ids=range(2))
def test_an_unknown_encoding_is_refused(tmp_path, study, name):
    (tmp_path / "study.toml").write_text(f'encoding = "{name}"\n{study}', encoding="utf-8")
    with pytest.raises(InputError, match="encoding: unknown encoding"):
        load_study(tmp_path / "study.toml")
