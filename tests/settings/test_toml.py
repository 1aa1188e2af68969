import pytest

from tomphi.cluster.profile import read_profile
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


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("= " + "[" * 5000 + "]" * 5000, "brackets are nested too deep"),
        ("= " + "{a=" * 5000 + "1" + "}" * 5000, "brackets are nested too deep"),
        (".a" * 2000 + " = 1", "line 1: KEY: brackets or keys are nested too deep"),
        ("= " + "9" * 5000, "a number has too many digits"),
        ("= [0x" + "f" * 5000 + "]", "line 1: KEY: a number has too many digits"),
        ("= " + "9" * 4000, "line 1: KEY: a number has too many digits"),
        ('= "' + "9" * 5000 + '"', "line 1: KEY: "),
    ],
    ids=range(7),
)
@pytest.mark.parametrize(("read", "key"), [(load_study, "seeds"), (read_profile, "cpus")])
def test_deep_brackets_and_long_numbers_are_refused(tmp_path, read, key, value, message):
    (tmp_path / "file.toml").write_text(f"{key} {value}\n")
    with pytest.raises(InputError, match=r"file\.toml.*" + message.replace("KEY", key)):
        read(tmp_path / "file.toml")


def test_a_study_files_encoding_is_guessed_aloud_or_named_in_it(tmp_path, caplog):
    path, heading = tmp_path / "study.toml", "Nechtěl jí ublížit"
    path.write_text(CLEAN.replace("Mark", heading), encoding="cp1250")
    assert load_study(path).columns.score == heading
    (notice,) = caplog.messages
    assert "read as cp1250" in notice and f'score = "{heading}"' in notice
    path.write_text('encoding = "cp874"\nresponses = "ผล.csv"\nmodels = "m"', encoding="cp874")
    assert (load_study(path).responses.name, len(caplog.messages)) == ("ผล.csv", 1)


@pytest.mark.parametrize("name", ["czech", "hex", "", "a\\u0000", "idna"])
@pytest.mark.parametrize("study", [CLEAN, 'kind = "mindreading"\ntrials = "t.csv"'], ids=range(2))
def test_an_unknown_encoding_is_refused(tmp_path, study, name):
    (tmp_path / "study.toml").write_text(f'encoding = "{name}"\n{study}', encoding="utf-8")
    with pytest.raises(InputError, match="line 1: encoding: unknown encoding"):
        load_study(tmp_path / "study.toml")
