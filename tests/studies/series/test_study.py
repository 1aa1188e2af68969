"""The series study, on simulated recordings."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import tomphi
from tests.cluster.harness import write_toml
from tomphi import iit, series
from tomphi.errors import InputError
from tomphi.resources import resource
from tomphi.runs.planning import plan_run
from tomphi.studies.series.answer import answer
from tomphi.tables import large
from tools.calibration.recordings import CONDITIONS, NETWORKS, Plan, simulated

WHOLE = simulated(0, Plan(coupling=0.4))
FEW = WHOLE[WHOLE["subject"].isin(["s1", "s2", "s10"])].drop(columns=NETWORKS["second"])
KEY, CHANNELS = ["subject", "condition"], NETWORKS["first"]


def study_of(folder, frame=FEW, **keys):
    if frame is not None:
        frame.to_csv(folder / "long.csv", index=False)
    return write_toml(folder / "study.toml", {"kind": "series", "series": "long.csv"} | keys)


def run(folder, frame=FEW, report=False, **keys):
    planned = plan_run(study_of(folder, frame, **keys), folder / "run", 0.1)
    for index in tomphi.status(planned).missing.get("phi", []):
        tomphi.shard(planned, "phi", index)
    return tomphi.aggregate(planned, with_report=report)


def phi_of(results):
    return results.samples.set_index(KEY).sort_index()[["phi3", "phi4"]]


def alone(frame, **options):
    found = {key: series.phi(own[CHANNELS], **options) for key, own in frame.groupby(KEY)}
    return [[one.versions[v].phi for v in ("3.0", "4.0")] for one in found.values()]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    return run(folder, WHOLE, True, networks=NETWORKS, conditions=CONDITIONS, surrogates=2)


def test_a_planted_coupling_is_found_where_it_is(planted):
    assert len(planted.samples) == 17 * 4 * 2 and planted.samples["valid"].all()
    found = planted.calibrated.query("version == '3.0'").set_index(["network", "measure"])
    assert list(found.loc["first"].index) == ["phi", "excess", "beyond_rhythm", "beyond_mixing"]
    assert (found.loc["first", ["verdict", "highest"]] == ["difference", "awake"]).all(axis=None)
    assert (found.loc["second", "p_familywise"] > 0.05).all()
    pairs = planted.pairs.query("version == '3.0' and network == 'first' and measure == 'phi'")
    assert ((pairs["verdict"] == "difference") == (pairs["other"] == "awake")).all()
    means = planted.samples.query("network == 'first'").groupby("condition")["phi3"].mean()
    assert pairs["difference"].iloc[0] == pytest.approx(means["mild"] - means["awake"])
    written = pd.read_csv(planted.folder / "calibrated.csv")
    np.testing.assert_allclose(written["p_familywise"], planted.calibrated["p_familywise"])


def test_the_answer_gives_the_strongest_case_of_the_tables(planted):
    pairs = planted.pairs.query("network == 'first' and measure == 'beyond_mixing'")
    pair = pairs.loc[pairs["difference"].idxmin()]
    recordings, other = planted.samples.query("network == 'first'"), pair["condition"]
    beyond = recordings.pivot(index="subject", columns="condition", values="beyond_mixing3")
    means = recordings.groupby("condition")[["autocorrelation", "zero_lag"]].mean().T
    assert planted.answer.found is True and not planted.answer.warnings
    assert str(planted.answer) == (
        "Φ (integrated information) differs between conditions beyond each channel's own rhythm "
        "and zero-lag mixing in 1 of 2 networks (17 subjects, corrected p = 0.001). So does raw Φ, "
        "and Φ beyond rhythm alone. In the strongest case ('first', IIT 3.0) what remains is "
        f"{-pair['difference']:.2} higher in 'awake' than in {other!r} (95% interval "
        f"{-pair['high']:.2} to {-pair['low']:.2}; mean Φ {recordings['phi3'].mean():.2}). There, "
        + "autocorrelation is {:.2f} against {:.2f}, and zero-lag correlation {:.2f} against "
        "{:.2f}. ".format(*means[["awake", other]].to_numpy().ravel())
        + f"Φ's difference holds in {(beyond['awake'] > beyond[other]).sum()} of 17 subjects."
    )


@pytest.mark.parametrize(
    ("lost", "found", "said"),
    [
        (["beyond_mixing"], False, "Raw Φ differs, also beyond rhythm alone: mixing may explain"),
        (["beyond_mixing", "beyond_rhythm"], False, "Raw Φ differs, but not clearly beyond rhythm"),
        (["beyond_mixing", "phi"], False, "Nor was raw Φ. It differs beyond rhythm alone"),
        (["phi", "beyond_rhythm"], True, "Neither raw Φ nor Φ beyond rhythm alone clearly differs"),
        (["phi"], True, "So does Φ beyond rhythm alone, but not clearly raw Φ"),
        (["beyond_rhythm"], True, "So does raw Φ, but not clearly Φ beyond rhythm alone"),
    ],
)
def test_only_the_last_control_counts_and_the_answer_keeps_its_caveats(planted, lost, found, said):
    """Also where long names and unequal lengths take up its words."""
    tables = planted._tables
    tests = tables.calibrated.copy()
    tests.loc[tests["measure"].isin(lost), "verdict"] = "uncorrected only"
    samples = tables.samples.assign(transitions=100 + tables.samples.index)
    long = {name: f"{'a ' * 50}{name}" for name in [*CONDITIONS, *NETWORKS]}
    frames = {"calibrated": tests, "samples": samples, "pairs": tables.pairs}
    frames = {name: frame.replace(long) for name, frame in frames.items()}
    given = answer(replace(tables, conditions=[long[name] for name in CONDITIONS], **frames))
    assert given.found is found and said in given.text and len(given.text.split()) <= 80
    assert ("differs between conditions" in given.text) == found
    assert ("Unequal lengths" in given.text) == found


def test_the_report_shows_every_figure(planted, chromium_page):
    chromium_page.goto((planted.folder / "report.html").as_uri())
    assert chromium_page.inner_text("#answer") == str(planted.answer)
    widths = chromium_page.eval_on_selector_all("img", "all => all.map(one => one.naturalWidth)")
    assert len(widths) == 5 and all(widths)
    awake = planted.samples.query("network == 'first' and condition == 'awake'")
    columns = ["phi3", "beyond_rhythm3", "beyond_mixing3", "autocorrelation", "zero_lag"]
    cells = chromium_page.locator("#means tbody tr").first.locator("td").all_inner_texts()
    assert cells == ["awake", *(f"{mean:.2g}" for mean in awake[columns].mean())]


@pytest.mark.parametrize(
    "keys",
    [{}, {"nodes": 3, "standardize": True, "system": "complex"}, {"downsample": 2, "lag": 2}],
)
def test_a_recording_has_the_phi_that_it_has_alone(tmp_path, keys):
    np.testing.assert_allclose(phi_of(run(tmp_path, **keys)), alone(FEW, **keys))


def test_matched_recordings_are_cut_before_they_are_thresholded(tmp_path):
    short = (FEW["subject"] == "s2") & (FEW["condition"] == "deep")
    ragged = FEW[~short | (FEW.index < 200)]
    np.testing.assert_allclose(phi_of(run(tmp_path, ragged)), alone(FEW[FEW.index < 200]))
    full = run(tmp_path, ragged, length="full")
    np.testing.assert_allclose(phi_of(full), alone(ragged))
    assert "Length alone can make conditions differ" in " ".join(full.findings)
    fixed = run(tmp_path, ragged, length=220).samples
    assert fixed.loc[~fixed["valid"], [*KEY, "reason"]].values.tolist() == [
        ["s2", "deep", "too_short"]
    ]
    assert set(fixed.loc[fixed["valid"], "time_points"]) == {220}


EPOCHS = {
    "a column": lambda f: f.assign(epoch=f.index // 49),
    "a time that skips": lambda f: f.assign(time=2.0 * (f.index + f.index // 49)),
    "spells of each condition": lambda f: (
        f.assign(k=f.index // 49).sort_values("k", kind="stable").drop(columns="k")
    ),
}


@pytest.mark.parametrize(("form", "lag"), list(zip(EPOCHS, (1, 2, 5), strict=True)))
def test_no_transition_crosses_an_epoch(tmp_path, form, lag):
    found = run(tmp_path, EPOCHS[form](FEW), lag=lag).samples.iloc[0]
    values = FEW[(FEW[KEY] == found[KEY]).all(axis=1)][CHANNELS].to_numpy()
    on = (values > values.mean(axis=0)).reshape(5, 49, 4)
    states = on @ [1, 2, 4, 8]
    tpm = [on[:, lag:][states[:, :-lag] == state].mean(axis=0) for state in range(16)]
    assert found["phi3"] == pytest.approx(iit.phi(tpm, "3.0").phi[states].mean())
    assert (found["epochs"], found["transitions"]) == (5, 5 * (49 - lag))


def as_files(folder, frame):
    rows = []
    for number, (key, own) in enumerate(frame.groupby(KEY)):
        path = folder / "files" / f"{number}.{('txt', 'npy', 'mat')[number % 3]}"
        path.parent.mkdir(exist_ok=True)
        save = {".txt": np.savetxt, ".npy": np.save, ".mat": lambda p, v: savemat(p, {"ts": v})}
        save[path.suffix](path, own.drop(columns=KEY).to_numpy())
        rows.append([*key, f"files\\{path.name}"])
    return pd.DataFrame(rows, columns=["Participant ID", "Condition", "Path"])


FORMS = {
    "files": as_files,
    "sorted by time": lambda _, f: f.sort_index(kind="stable").sort_values(
        "condition", kind="stable"
    ),
    "reversed": lambda _, f: pd.concat([own for _, own in f.groupby(KEY)][::-1]),
    "with times": lambda _, f: f.assign(t=f.index / 2, Time=f.index, scanner="a", file="x.nii"),
}


@pytest.mark.parametrize("form", [*FORMS, "in blocks"])
def test_other_forms_of_a_table_give_the_same_results(tmp_path, monkeypatch, form):
    wanted = run(tmp_path).tables
    if form == "in blocks":
        monkeypatch.setattr(large, "SMALL_BYTES", 5000)
        monkeypatch.setattr(large, "BLOCK", 20_000)
    (other := tmp_path / "other").mkdir()
    found = run(other, FORMS.get(form, lambda _, f: f)(other, FEW)).tables
    for name in ("samples", "calibrated", "pairs"):
        pd.testing.assert_frame_equal(found[name], wanted[name])


def changed(row, column, value):
    frame = FEW.reset_index(drop=True).astype({column: object})
    frame.loc[row, column] = value
    return frame


@pytest.mark.parametrize(
    ("frame", "keys", "message"),
    [
        (FEW.drop(columns="condition"), {}, r"no column 'condition'.*\[columns\]"),
        (FEW.assign(age=FEW["subject"].str.len()), {}, r"'age' seldom.*drop = \[\"age\"\]"),
        (FEW.assign(time=FEW.index % 49), {}, "line 51, column 'time': the time goes back"),
        (FEW.sort_index(kind="stable"), {}, "Sort the table"),
        (changed(7, "subject", ""), {}, "line 9, column 'subject': has no value"),
        (changed(7, "condition", "Awake"), {}, "is 'awake', and elsewhere 'Awake'"),
        (changed(7, "subject", "ｓ1."), {}, "line 9, column 'subject': is 'ｓ1.', and elsewhere"),
        (changed(7, "c1", "n/a"), {}, "line 9, column 'c1': 'n/a' is not a number"),
        (FEW, {"networks": {"a": ["c0", "c9"]}}, "no column 'c9'"),
        (FEW, {"networks": {"a": ["c0"]}}, "'a' needs two channels"),
        (FEW, {"networks": {"a": ["c*", "c1"]}}, "'c1' is listed twice"),
        (FEW, {"nodes": 5}, "4 channels of 'all' cannot give 5 nodes"),
        (FEW, {"conditions": ["awake", "depe"]}, "did you mean 'deep'"),
        (FEW, {"length": 999}, "the longest has 244"),
        (FEW, {"lag": "20 ms"}, "lag: 20 ms needs the sampling rate; give it as `rate`"),
        (FEW, {"lag": "2 ms", "rate": 100}, "2 ms is 0 time points, as one lasts 10 ms"),
        (FEW, {"lag": [1, "soon"]}, 'lag: must be time points, or a time such as "20 ms"'),
        (FEW, {"lag": [2, 2]}, "lag: 2 is listed twice"),
        (FEW, {"lag": 20, "length": 20}, "20 time points are too few at lag 20"),
        (FEW, {"downsample": [1, 200]}, "no recording has 2 transitions"),
        (FEW, {"window": 300}, "give 0 windows of 300"),
        (FEW, {"window_step": 3}, "needs a `window`"),
        (FEW, {"subnetworks": 0}, 'must be "all", or from 1'),
        (FEW, {"subnetworks": 5, "components": True}, "give one network instead"),
        (FEW, {"covariates": ["age"]}, "no column 'age'"),
        (FEW.assign(lag=1), {"covariates": ["lag"]}, "tomphi has a column 'lag' itself"),
        (FEW.assign(age=None), {"covariates": ["age"]}, "'age' has no value for 's1, awake'"),
        (FEW.assign(bis="low"), {"own_measures": ["bis"]}, "line 2, column 'bis': 'low' is not a"),
        (FEW, {"ordered": True}, "list the `conditions`"),
        (FEW.assign(condition=FEW.index // 10), {}, "25 conditions.*20 at most"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, frame, keys, message):
    with pytest.raises(InputError, match=message):
        tomphi.check(study_of(tmp_path, frame, **keys))


def test_a_row_of_units_is_refused_at_its_line(tmp_path):
    header, rest = FEW.to_csv(index=False).split("\n", 1)
    (tmp_path / "long.csv").write_text(f"{header}\nmV,mV,mV,mV,,\n{rest}")
    with pytest.raises(InputError, match="line 2, column 'c0': 'mV' is not a number"):
        tomphi.check(study_of(tmp_path, None))


def test_a_table_of_files_is_checked(tmp_path):
    table = as_files(tmp_path, FEW)
    for path, message in (("files/1.npy", "line 3.*listed twice"), ("no.csv", "line 2.*no file")):
        with pytest.raises(InputError, match=message):
            tomphi.check(study_of(tmp_path, table.replace(table["Path"][0], path)))
    values = np.load(tmp_path / "files/1.npy")
    for other, message in ((values[:, :3], "only one has '4'"), (values.T, "transpose = true")):
        np.save(tmp_path / "files/1.npy", other)
        with pytest.raises(InputError, match=rf"1\.npy.*{message}"):
            tomphi.check(study_of(tmp_path, table))


def test_a_dead_channel_costs_one_sample(tmp_path):
    dead = FEW.assign(c0=FEW["c0"].where((FEW[KEY] != ["s1", "mild"]).any(axis=1), 0))
    found = run(tmp_path, dead, True, networks={"a": ["c0", "c1"], "b": ["c2", "c3"]})
    assert found.samples.query("not valid")[["network", "reason"]].values.tolist() == [
        ["a", "constant"]
    ]
    assert found.calibrated["p"].notna().all()
    assert found.answer.warnings == [
        "Invalid in 1 sample, as a channel never changes in the recording: 's1, mild'."
    ]


def test_a_subjects_runs_are_not_taken_for_more_subjects(tmp_path):
    two = FEW[FEW["condition"].isin(["awake", "deep"])].assign(run=lambda f: f.index // 62)
    found = run(tmp_path, two)
    assert len(found.samples) == 24 and set(found.calibrated["labellings"]) == {4}
    assert "Not tested: too few shuffles are distinct" in " ".join(found.findings)
    assert found.answer.found is None and "too few subjects or recordings" in str(found.answer)
    assert set(run(tmp_path, two, unit="recording").calibrated["labellings"]) == {70**3 // 2}


def test_pairs_that_could_never_pass_their_correction_say_so(tmp_path):
    found = run(tmp_path, simulated(0, Plan(present=0)), versions="4.0")
    verdicts = set(found.pairs[["labellings", "verdict"]].itertuples(index=False))
    assert verdicts == {(35, "too few distinct shuffles"), (126, "no evidence")}  # of six pairs
    assert set(found.calibrated["verdict"]) == {"no evidence"}
    assert found.answer.found is False
    assert "not found to differ" in str(found.answer) and "95% interval" in str(found.answer)


def test_a_change_redoes_only_what_it_touches_and_prune_forgets_a_subject(tmp_path):
    first = run(tmp_path)
    assert not tomphi.status(
        plan_run(study_of(tmp_path, permutations=99), first.folder, 0.01)
    ).missing
    assert tomphi.status(plan_run(study_of(tmp_path, lag=2), first.folder, 0.01)).missing
    partial = tomphi.aggregate(first.folder, partial=True)
    assert set(partial.samples["reason"]) == {"not_computed"} and partial.calibrated is None
    assert partial.answer.found is None and "the run is not finished" in str(partial.answer)
    assert partial.answer.warnings == partial.findings[:1]
    kept = run(tmp_path, FEW[FEW["subject"] != "s10"])
    tomphi.prune(first.folder)
    assert len(list(first.folder.glob("inputs/*"))) == 2
    (tmp_path / "long.csv").unlink()
    assert tomphi.aggregate(first.folder).samples.equals(kept.samples)


def test_it_runs_with_no_torch(tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('torch was imported')")
    study = study_of(tmp_path, versions="4.0")
    for words in (["check", study], ["run", study, "--out", "run", "--workers", "1"]):
        subprocess.run([sys.executable, "-m", "tomphi", *words], cwd=tmp_path, check=True)
    assert (tmp_path / "run/report.html").is_file()


def test_the_example_of_open_and_closed_eyes(tmp_path, shared):
    text = resource("manifests/eeg-eye-state/study.toml").read_text()
    path = json.dumps(str(shared / "eeg-eye-state.csv"))
    (tmp_path / "study.toml").write_text(text.replace('"eeg-eye-state.csv"', path))
    samples = pd.DataFrame(tomphi.check(tmp_path / "study.toml")["samples"]).query(
        "network == 'back'"
    )
    eyes = pd.read_csv(shared / "eeg-eye-state.csv")["class"]
    spells = (
        eyes.groupby(eyes.diff().ne(0).cumsum())
        .agg(["first", "size"])
        .sort_values("first", kind="stable")
    )
    assert (samples["available"] + 3).tolist() == spells["size"].tolist()
    assert samples["condition"].tolist() == spells["first"].map({0: "open", 1: "closed"}).tolist()
