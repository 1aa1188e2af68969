"""Whose a recording is, and what is a series."""

import re

import h5py
import numpy as np
import pandas as pd
import pytest

import tomphi
from tests.faults.steps import append, run
from tests.studies.series import test_study as study
from tests.test_series import NOISY, chain_of
from tomphi import series
from tomphi.errors import InputError, RunError
from tomphi.studies.series import stored

FEW, KEY = study.FEW, study.KEY


def phi3(data, **options):
    return series.phi(data, versions="3.0", **options).versions["3.0"].phi


def test_subjects_under_another_heading_are_never_taken_for_one(case):
    case("subject-heading")
    with pytest.raises(InputError, match=r"files\.csv.*'ID' could name.*\[columns\].*one_subject"):
        tomphi.check("s.toml")
    append("s.toml", '[columns]\nsubject = "ID"')
    found = run().calibrated
    assert found.equals(run("right.toml").calibrated)
    assert found.query("measure == 'phi'")["p_familywise"].min() == 0.333


HIDDEN = {
    "text": (lambda _, f: f.rename(columns={"subject": "who"}), {}),
    "numbers": (lambda _, f: f.assign(who=f["subject"].str[1:]).drop(columns="subject"), {}),
    "dropped": (lambda _, f: f.rename(columns={"subject": "who"}), {"drop": ["who"]}),
    "in turn": (
        lambda _, f: HIDDEN["numbers"][0](_, study.FORMS["sorted by time"](_, f)),
        {"channels": study.CHANNELS},
    ),
    "paths": (
        lambda _, f: pd.DataFrame({"condition": "a", "file": ["sub-01/a.csv", "sub-02/a.csv"]}),
        {},
    ),
    "names in paths": (
        lambda _, f: pd.DataFrame({"condition": "a", "file": ["anna-1.csv", "bert-1.csv"]}),
        {},
    ),
    "sessions": (
        lambda _, f: f.assign(session=f["subject"] + "_ses-1").drop(columns="subject"),
        {},
    ),
}


@pytest.mark.parametrize("form", HIDDEN)
def test_any_column_that_could_name_subjects_is_a_question(tmp_path, form):
    change, keys = HIDDEN[form]
    with pytest.raises(InputError, match=r"'(who|file|session)' could name several"):
        tomphi.check(study.study_of(tmp_path, change(tmp_path, FEW), **keys))


def test_numbered_files_are_one_subjects(tmp_path):
    names = {f"{condition}_{number}.csv": condition for condition in "ab" for number in (1, 2)}
    for seed, name in enumerate(names):
        np.savetxt(tmp_path / name, np.random.default_rng(seed).normal(size=(99, 3)))
    table = pd.DataFrame(names.items(), columns=["file", "condition"])
    assert len(tomphi.check(study.study_of(tmp_path, table))["samples"]) == 4


def test_a_recordings_copy_is_refused(tmp_path):
    copy = FEW[FEW["subject"] == "s2"].assign(subject="s99")
    with pytest.raises(InputError, match="'s99, awake' holds the same numbers as 's2, awake'"):
        tomphi.check(study.study_of(tmp_path, pd.concat([FEW, copy])))


def test_one_subject_settles_it(tmp_path):
    table = study.as_files(tmp_path, FEW).rename(columns={"Participant ID": "day"})
    found = tomphi.check(study.study_of(tmp_path, table, one_subject=True))
    assert {sample["subject"] for sample in found["samples"]} == {""}


@pytest.mark.parametrize(
    ("name", "message"),
    [("subject-01-and-1", "line 502.*is '1', and elsewhere '01'"), ("subject-NA", "line 2.*'NA'")],
)
def test_a_doubtful_id_is_named(case, name, message):
    case(name)
    with pytest.raises(InputError, match=message):
        tomphi.check("s.toml")


def test_doses_that_differ_by_a_zero_are_two_conditions(tmp_path):
    doses = FEW.assign(condition=np.where(FEW["condition"] == "awake", "0.5", "0.05"))
    assert len(tomphi.check(study.study_of(tmp_path, doses))["conditions"]) == 2


@pytest.mark.parametrize(("name", "mark"), [("de.csv", ","), ("en.csv", ".")])
def test_a_thousands_mark_is_refused_until_the_decimal_one_is_named(case, name, mark):
    case("thousands-points")
    with pytest.raises(InputError, match=r"line 2, column 'insula'.*could be.*--decimal"):
        phi3(name)
    assert phi3(name, decimal=mark) == phi3("ref.csv") == pytest.approx(0.2026, abs=5e-5)


def test_one_short_recording_is_left_out_and_named_but_not_in_the_report(case):
    case("one-short-recording")
    results = run(report=True)
    assert "too few transitions: 's03, awake'" in str(results)
    assert set(results.samples.query("valid")["transitions"]) == {299}
    assert set(results.calibrated["verdict"]) == {"difference"}
    page = (results.folder / "report.html").read_text()
    assert "<tr><td>4</td><td>awake</td>" in page and "s03" not in re.sub(r"base64,\S+", "", page)


@pytest.mark.parametrize(
    ("short", "length", "invalid", "transitions"),
    [
        (["s2", "deep"], 150, 1, 244),
        (["s2", "deep"], 220, 0, 219),
        ([None, "deep"], 100, 0, 99),
    ],
)
def test_what_may_cut_the_others(tmp_path, short, length, invalid, transitions):
    cut = (FEW["condition"] == short[1]) & (FEW["subject"] == (short[0] or FEW["subject"]))
    found = tomphi.check(study.study_of(tmp_path, FEW[~cut | (FEW.index < length)]))["samples"]
    assert sorted(one["transitions"] for one in found) == [0] * invalid + [transitions] * (
        12 - invalid
    )


def test_a_tpm_that_is_not_binary_is_no_series(case):
    case("tpms")
    by_node = np.random.default_rng(0).dirichlet([1, 1, 1], (81, 4)).reshape(81, 12)
    chain = np.loadtxt("ternary.csv", delimiter=",")
    for data in ("ternary.csv", chain.T, (1000 * chain).round(), by_node):
        with pytest.raises(InputError, match=r"TPM of 81 states.*not binary"):
            series.phi(data)


def test_a_tpm_of_dependent_nodes_is_converted_only_when_asked(case):
    case("tpms")
    with pytest.raises(InputError, match=r"line 1: .*not conditionally independent.*--convert"):
        series.phi("dependent.csv")
    found = series.phi("dependent.csv", convert=True)
    assert (
        found.tpm.tolist() == [[0.5, 0.5]] * 2 + [[0.8, 0.8]] * 2 and "converted" in found.notes[0]
    )
    assert phi3(chain_of(NOISY).round(3)) == pytest.approx(phi3(NOISY), abs=0.01)


@pytest.mark.parametrize("shape", [(64, 6), (16, 16)])
def test_a_tpm_is_no_recording_of_a_study(tmp_path, shape):
    values = np.random.default_rng(0).dirichlet(np.ones(shape[1]), shape[0])
    np.save(tmp_path / "a.npy", values)
    table = pd.DataFrame({"subject": ["a"], "condition": "x", "file": "a.npy"})
    with pytest.raises(InputError, match=rf"a\.npy: looks like a TPM of {shape[0]} states"):
        tomphi.check(study.study_of(tmp_path, table))


EPOCHS = {
    "as saved": (lambda f: f, {}),
    "dropped": (lambda f: f, {"drop": "epoch"}),
    "not among the columns": (lambda f: f, {"columns": "Fz,Cz,Pz,Oz"}),
    "a trial's number": (lambda f: f.rename(columns={"epoch": "Trial No"}), {}),
    "text": (lambda f: f.drop(columns="time").assign(epoch="e" + f["epoch"].astype(str)), {}),
    "named": (lambda f: f.rename(columns={"epoch": "sweep"}), {"epoch": "sweep"}),
    "a time alone": (lambda f: f.drop(columns="epoch"), {"epoch": "time"}),
    "a time that skips": (
        lambda f: f.assign(time=f["time"] + f["epoch"]).drop(columns="epoch"),
        {},
    ),
}


@pytest.mark.parametrize("form", EPOCHS)
def test_epochs_are_never_joined(case, form):
    case("epochs")
    (change, options), frame = EPOCHS[form], pd.read_csv("epochs.csv")
    change(frame).to_csv("a.csv", index=False)
    found = series.phi("a.csv", versions="3.0", **options)
    on = (frame.iloc[:, 3:] > frame.iloc[:, 3:].mean()).to_numpy().reshape(150, 8, 4)
    states = on @ [1, 2, 4, 8]
    tpm = [on[:, 1:][states[:, :-1] == state].mean(axis=0) for state in range(16)]
    np.testing.assert_allclose(found.tpm, tpm)
    assert found.versions["3.0"].phi == pytest.approx(0.1043, abs=5e-5)
    assert "1,050 transitions lie within 150 epochs." in found.notes


def test_a_frames_index_may_hold_its_epochs(case):
    case("epochs")
    frame = pd.read_csv("epochs.csv")
    assert phi3(frame.set_index(["epoch", "time"])) == phi3(frame)
    stacked = frame.iloc[:, 3:].set_axis(frame.index % 8)
    with pytest.raises(InputError, match="--epoch index"):
        phi3(stacked)
    assert phi3(stacked, epoch="index") == phi3(frame)


def test_what_may_mark_epochs_is_a_question(case):
    case("epochs")
    frame = pd.read_csv("epochs.csv").rename(columns={"epoch": "sweep"})
    untimed = frame.drop(columns="time")
    for data in (
        frame.drop(columns="sweep"),
        untimed,
        untimed.astype({"sweep": str}).replace(r"^", "s", regex=True),
    ):
        with pytest.raises(InputError, match=r"--epoch (sweep|time)"):
            series.phi(data)


def test_a_count_of_epochs_is_a_question_also_where_the_channels_are_named(case):
    case("epochs")
    frame = pd.read_csv("epochs.csv").drop(columns="time").rename(columns={"epoch": "sweep"})
    frame["trigger"], channels = np.arange(len(frame)) // 50 % 2, ["Fz", "Cz", "Pz", "Oz"]
    with pytest.raises(InputError, match=r"row 9, column 'sweep'.*--epoch sweep"):
        phi3(frame, columns=channels)
    assert phi3(frame, columns=channels, epoch="sweep") == phi3("epochs.csv")


def test_a_tpm_in_percent_is_no_series():
    with pytest.raises(InputError, match="TPM of 27 states"):
        phi3(np.round(100 * np.random.default_rng(0).dirichlet(np.ones(27), 27), 1))


@pytest.mark.parametrize("controls", [False, True])
def test_a_study_keeps_few_inputs_and_none_of_a_withdrawn_subject(tmp_path, monkeypatch, controls):
    keys = {"networks": {f"n{a}{b}": [f"c{a}", f"c{b}"] for a in range(4) for b in range(a)}}
    whole = study.run(tmp_path, controls=controls, **keys)
    first_inputs = set(whole.folder.glob("inputs/*"))
    assert len(whole.samples) == 72 and len(first_inputs) == 2
    monkeypatch.setattr(stored, "PACK_BYTES", 50_000 if controls else 2000)
    rest = study.run(tmp_path, FEW[FEW["subject"] != "s10"], controls=controls, **keys)
    tomphi.prune(rest.folder)
    binary = "".join(path.read_text() for path in rest.folder.glob("inputs/*.json"))
    signals = sum(len(h5py.File(path)) for path in rest.folder.glob("inputs/*.h5"))
    assert (binary.count('"epochs": ['), signals) == ((0, 48) if controls else (48, 0))
    assert not any(path.exists() for path in first_inputs)
    for index in range(len(tomphi.status(rest.folder).shards["phi"])):
        tomphi.shard(rest.folder, "phi", index, force=True)
    assert tomphi.aggregate(rest.folder, with_report=False).samples.equals(rest.samples)


def test_damaged_signals_are_refused_and_the_study_file_restores_them(tmp_path):
    whole = study.run(tmp_path)
    (path,) = whole.folder.glob("inputs/*.h5")
    path.write_bytes(path.read_bytes()[:-8] + bytes(range(8)))
    with pytest.raises((InputError, RunError), match=r"\.h5 is missing or damaged; run or plan"):
        tomphi.shard(whole.folder, "phi", 0, force=True)
    study.run(tmp_path)
    tomphi.shard(whole.folder, "phi", 0, force=True)
    assert tomphi.aggregate(whole.folder, with_report=False).samples.equals(whole.samples)
