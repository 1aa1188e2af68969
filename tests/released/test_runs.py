"""Runs that 0b66371 stored open, report, merge and resume, and give the tables that it gave."""

import io
import json
import re
import tarfile

import pandas as pd
import pytest

import tomphi
from tests.released.remake import ARCHIVE
from tests.released.unpacked import (
    agreeing,
    assert_same_tables,
    compute,
    keep_the_old_test,
    packed,
    shards,
    tables,
)
from tomphi.errors import RunError
from tomphi.runs.manifest import Run
from tomphi.runs.planning import planned

pytestmark = pytest.mark.xdist_group("released")
kinds = pytest.mark.parametrize("kind", ["phi", "mindreading"])
MAIN = {"phi": "samples", "mindreading": "scores"}


TOO_FEW = {
    r"Too few permutations to conclude: with 3, .* reach 0.05.": (
        "Not tested: too few shuffles gave a result. It takes 19 to reach p ≤ 0.05."
    )
}
NO_CHANCE = "These results have no chance level for each criterion; `tomphi aggregate` adds it."
# What its findings counted though it was never tested, and what they have gained since.
REWORDED = {
    r"Of the paper's criteria, all three are met in 0 of 6 .* In 6 there is too little.*": (
        "No case has enough data to test all three criteria of Li (2025)."
    ),
    r"Met, among the cases .*": NO_CHANCE,
    r"With scores shuffled, 0.0 cases meet all three .*": "",
    r"(2AFC .*) level 1, level 3\.": r"\1 levels 1, 3. Control: 88%.",
    r"(TF .*)": r"\1 Control: 92%.",
    **TOO_FEW,
    "Not calibrated": "Not tested",
}
BEATEN = " On mental questions, 100% of the 2AFC participants beat it."


def findings(old, name):
    sentences = json.loads((old / "findings.json").read_text())[name]
    for pattern, new in REWORDED.items():
        sentences = [re.sub(pattern, new, one) for one in sentences]
    sentences[-1] += BEATEN * name.startswith("people")
    return list(filter(None, sentences))


def contents(run):
    return {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


def test_the_archive_is_small_and_of_format_1_and_names_no_folder_of_its_maker():
    assert ARCHIVE.stat().st_size < 1e6
    with tarfile.open(fileobj=io.BytesIO(packed())) as archive:
        stored = [one for one in archive if re.search(r"manifest\.json|shards/.*h5", one.name)]
        heads = {archive.extractfile(one).read(20) for one in stored}
    assert heads == {b'{"format_version": 1'}
    assert not re.search(rb"/(work|root|home|Users)/", packed())


@pytest.mark.parametrize(
    "name",
    [*(f"{kind}/{name}" for kind in MAIN for name in ("finished", "partial")), "people/finished"],
)
def test_merged_results_open_whole_and_reading_changes_nothing(old, name):
    run, state = old / name, "partial" if "partial" in name else "current"
    before, results, status = contents(run), tomphi.load_results(run), tomphi.status(run)
    corrected = name.startswith("phi")
    assert status.results == ("outdated" if corrected else state)
    assert bool(status.missing) == (state == "partial") and len(results.notices) == 3 * corrected
    assert [one for one in results.findings if one not in results.notices] == findings(old, name)
    for table, wanted in tables(run).items():
        found = pd.read_csv(io.StringIO(results.tables[table].to_csv(index=False)))
        found = found.replace(r"^([-=+@\t\r])", r"'\1", regex=True)  # as the CSV file guards them
        assert agreeing(found, wanted[list(found)]).all() and set(wanted) <= {*found, "partial"}
    assert "tomphi 0.1.0" in results.methods and results.figure(results.figure_names()[0]).axes
    assert len(results.samples) > 5 and contents(run) == before


def test_its_arrays_and_each_sample_can_be_read(old):
    run, wanted = old / "phi/finished", tables(old / "phi/finished")["samples"]
    results = tomphi.load_results(run)
    valid = wanted["valid"].to_numpy()
    assert valid.sum() == 14 and results.null_effect.shape == (len(results.calibrated), 4)
    assert results.array("vector4").sum(axis=1)[valid] == pytest.approx(wanted["phi4"][valid])
    row = int(valid.argmax())
    assert wanted["stimulus"][row] in str(tomphi.load_results(run).sample(row))


@kinds
def test_a_report_takes_the_place_of_the_old_one_and_of_no_other_file(old, kind):
    run = old / kind / "finished"
    (run / "figures/mine.svg").write_text("mine")
    figures, before = set(run.glob("figures/*")), tables(run)
    stamp = (run / "report.html").stat().st_ino
    page = tomphi.report(run)
    assert page.stat().st_ino != stamp and ("OUTDATED" in page.read_text()) == (kind == "phi")
    renamed = {path.with_name(path.name.replace("-pooled", "-last_layer")) for path in figures}
    (opening,) = run.glob("figures/*-effect.svg")
    assert set(run.glob("figures/*")) == renamed | {opening} and len(figures) >= 2
    assert tomphi.status(run).results == ("outdated" if kind == "phi" else "current")
    assert_same_tables(tables(run), before)


@pytest.mark.parametrize("edit", ["", "<!-- mine -->"])
def test_figures_that_outlived_their_page_stop_no_report_and_are_not_lost(old, edit):
    """0b66371 left them so after `aggregate --no-report`."""
    run = old / "mindreading/finished"
    (run / "report.html").unlink()
    (figure,) = run.glob("figures/*")
    figure.write_text(before := figure.read_text() + edit)
    (mine := run / "figures/mine.svg").write_text("mine")
    for _ in range(2):
        tomphi.aggregate(run)
    assert (run / "report.html").exists() and mine.read_text() == "mine"
    assert before in [path.read_text() for path in run.glob("figures/*")]
    assert "mine" not in figure.read_text()


@pytest.mark.parametrize("name", ["finished", "partial"])
def test_merging_again_gives_the_same_tables(old, name, kind="mindreading"):
    run, main = old / kind / name, old / kind / name / f"{MAIN[kind]}.csv"
    before, text, kept = tables(run), main.read_bytes(), shards(run)
    assert tomphi.aggregate(run, name == "partial", False).findings == findings(
        old, f"{kind}/{name}"
    )
    assert_same_tables(tables(run), before)
    assert main.read_bytes() == text and shards(run) == kept


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("finished", "itself"),
        ("finished", "a moved study file"),
        ("half", "its study file"),
        ("half", "itself"),
        ("partial", "a moved study file"),
    ],
)
def test_a_run_resumes_with_every_finished_shard(old, tmp_path, name, source, kind="mindreading"):
    wanted = tables(old / kind / "finished")
    if source == "a moved study file":
        old = old.rename(tmp_path / "moved")
    run, study = old / kind / name, old / f"{kind}.toml"
    if source == "itself":
        for path in [*old.glob("*.toml"), *old.glob("*.csv")]:
            path.unlink()
    before, stages = shards(run), Run(run).manifest.stages
    with planned(run if source == "itself" else study, run, None, 10) as resumed:
        assert bool(compute(resumed)) == (name != "finished")
    tomphi.aggregate(run, with_report=False)
    assert before.items() <= shards(run).items() and len(before) > 3
    used = {shard.id for stage in Run(run).manifest.stages for shard in stage.shards}
    assert used >= {path.stem for path in before}
    assert len(shards(run)) == len(used) <= sum(len(stage.shards) for stage in stages)
    assert tomphi.status(run).results == "current"
    assert_same_tables(tables(run), wanted)


@pytest.mark.parametrize("name", ["finished", "half", "partial"])
def test_with_the_old_markov_test_named_a_phi_run_is_redone_to_the_same_tables(old, tmp_path, name):
    wanted, old = tables(old / "phi/finished"), old.rename(tmp_path / "moved")
    run = old / "phi" / name
    before, data = shards(run), Run(run).manifest.data
    with planned(keep_the_old_test(old / "phi.toml"), run, None, 10) as resumed:
        assert compute(resumed) == ["phi"] and resumed.manifest.data == data
    tomphi.aggregate(run, with_report=False)
    assert before.items() < shards(run).items() and tomphi.status(run).results == "current"
    assert_same_tables(tables(run), wanted)


@pytest.mark.parametrize("kind", ["mindreading", "people"])
def test_an_unchanged_study_is_read_as_it_was_and_its_results_stay_current(old, kind):
    before = Run(old / kind / "finished").manifest
    with planned(old / f"{kind}.toml", old / kind / "finished", None, 10) as run:
        assert (run.manifest.data, run.manifest.stages) == (before.data, before.stages)
    assert tomphi.status(run).results == "current" and run.copy_path.exists()


def test_a_run_is_finished_in_the_pool(old):
    run = old / "phi/half"
    with pytest.raises(RunError, match="no merged results yet"):
        tomphi.load_results(run)
    before = shards(run)
    sentences = tomphi.run(
        keep_the_old_test(old / "phi.toml"), run, workers=1, progress=False
    ).findings
    assert set(findings(old, "phi/finished")) - set(sentences) == {NO_CHANCE}
    assert re.search(r"criterion 1 in 3 of 6 \(by chance.*2 in 0 of 2 \(by", " ".join(sentences))
    assert (run / "report.html").exists()
    assert before.items() < shards(run).items()


@kinds
def test_a_study_that_grows_keeps_its_old_shards_and_can_be_pruned(old, kind):
    run, study = old / kind / "finished", old / f"{kind}.toml"
    wanted = tables(run)
    if kind == "phi":
        with planned(keep_the_old_test(study), run, None, 10) as corrected:
            compute(corrected)
        tomphi.prune(run)
    before = shards(run)
    text = study.read_text()
    study.write_text(text.replace("[42, 43]", "[42, 43, 44]").replace("words = 5", "words = 6"))
    with planned(study, run, None, 10) as grown:
        assert compute(grown) == {"phi": ["phi"], "mindreading": ["complete", "compare"]}[kind]
    study.write_text(text)
    with planned(study, run, None, 10) as shrunk:
        assert compute(shrunk) == []
    assert tomphi.prune(run).files and shards(run) == before
    tomphi.aggregate(run, with_report=False)
    assert_same_tables(tables(run), wanted)


def test_an_older_run_says_which_steps_of_the_ladder_it_lacks(old):
    run = old / "phi/finished"
    assert tomphi.load_results(run).signal is None
    assert "lacks every step of the ladder" in tomphi.report(run).read_text()
    with planned(run, None, None, 10) as again:
        assert compute(again) == ["phi"]
    results = tomphi.aggregate(run)
    lacking = results.signal[results.signal["verdict"] == "not stored"]
    assert set(lacking["step"]) == {"hidden"} and lacking["p"].isna().all()
    assert results.signal.query("step == 'attended'")["p"].notna().any()
    assert "lacks the step of the hidden states" in " ".join(results.findings)
    assert "lacks the step of the hidden states" in (run / "report.html").read_text()


def test_a_users_file_with_a_later_tables_name_is_not_taken_for_the_runs(old):
    (mine := old / "phi/finished/signal.csv").write_text("mine")
    with pytest.raises(tomphi.InputError, match=r"did not make .*signal\.csv"):
        tomphi.run(mine.parent)
    assert mine.read_text() == "mine"
