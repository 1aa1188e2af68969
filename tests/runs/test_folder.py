"""A run touches only its own files, says when they are gone, and can be recovered and moved."""

import errno
import fcntl
import shutil
import signal
import subprocess
import sys
import time

import pytest

import tomphi
from tests.runs.small import fresh
from tomphi.errors import InputError, RunError
from tomphi.runs.lock import locked
from tomphi.runs.manifest import Run

pytestmark = pytest.mark.xdist_group("runs")
NARROW = {"attention": ["standardized"], "controls": ["temporal"], "spans": ["entire"]}


def stamps(folder, pattern="shards/*/*.h5"):
    return {p.relative_to(folder): p.stat().st_mtime_ns for p in folder.glob(pattern)}


def scores_study(folder):
    rows = [
        f"one,{story},{kind},{level},narrative,narrative,{story * level - 2.5}"
        for story in (1, 2, 3)
        for kind in ("mental", "control")
        for level in (1, 2)
    ]
    head = "model,story_id,question_type,question_level,story_format,question_format,log_odds"
    (folder / "given.csv").write_text("\n".join([head, *rows]))
    (folder / "study.toml").write_text('kind = "mindreading"\nscores = "given.csv"\n')
    return folder / "study.toml"


def test_files_that_the_run_did_not_make_are_left_alone(tmp_path):
    names = ["figures/figure-2-final.svg", "figures/phi-mine.svg", "exclusions.csv", "notes.txt"]
    (tmp_path / "out/figures").mkdir(parents=True)
    for name in names:
        (tmp_path / "out" / name).write_text("mine")
    for _ in range(2):
        tomphi.run(scores_study(tmp_path), tmp_path / "out")
    tomphi.prune(tmp_path / "out")
    assert [(tmp_path / "out" / name).read_text() for name in names] == ["mine"] * 4
    assert (tmp_path / "out/figures/figure-2-one.svg").exists()


@pytest.mark.parametrize(
    "name", ["hypotheses.csv", "results.json", "aggregated.json", "report.html", "manifest.json"]
)
def test_a_file_that_the_run_would_replace_is_refused_before_anything_is_written(tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("{}")
    with pytest.raises(InputError, match=f"would replace its {name}"):
        tomphi.run(scores_study(tmp_path), tmp_path / "out")
    assert [(p.name, p.read_text()) for p in (tmp_path / "out").iterdir()] == [(name, "{}")]


def test_a_users_figure_of_the_same_name_stops_the_report_alone(tmp_path):
    (tmp_path / "out/figures").mkdir(parents=True)
    (mine := tmp_path / "out/figures/figure-2-one.svg").write_text("mine")
    with pytest.raises(InputError, match=r"did not make .*figure-2-one\.svg"):
        tomphi.run(scores_study(tmp_path), tmp_path / "out")
    assert mine.read_text() == "mine" and tomphi.status(tmp_path / "out").results == "current"


def test_a_file_put_into_a_run_is_the_users_too(small):
    (mine := small.out / "calibrated.csv").write_text("mine")
    small.compute(**NARROW)
    with pytest.raises(InputError, match=r"would replace its calibrated\.csv"):
        small.plan(**NARROW, permutations=1)
    assert mine.read_text() == "mine"
    mine.unlink()
    small.compute(**NARROW, permutations=1)
    assert mine.exists()
    small.compute(**NARROW)
    assert not mine.exists()


def test_an_output_that_was_edited_is_kept_under_another_name(small, caplog):
    before = small.text()
    for mark in ("changed", "changed-2"):
        (small.out / "samples.csv").write_text(mark)
        assert tomphi.status(small.out).results == "damaged"
        tomphi.aggregate(small.out, with_report=False)
        assert (small.text(), small.text(f"samples.{mark}")) == (before, mark)
    assert "it is now samples.changed.csv" in caplog.text


@pytest.mark.parametrize("name", ["results.h5", "samples.csv", "criteria.csv"])
def test_deleted_results_are_not_current(small, name):
    assert tomphi.status(small.out).results == "current"
    (small.out / name).unlink()
    found = tomphi.status(small.out)
    assert found.results == "damaged" and f"deleted or changed: {name}" in str(found)
    tomphi.aggregate(small.out, with_report=False)
    assert tomphi.status(small.out).results == "current"


def test_arrays_never_come_from_other_results_than_the_tables(small):
    results = tomphi.load_results(small.out)
    small.plan(seeds=[43])
    with pytest.raises(RunError, match="earlier form of the study"):
        tomphi.load_results(small.out)
    tomphi.aggregate(small.out, with_report=False)
    with pytest.raises(RunError, match="written anew"):
        results.array("counts")


def test_a_second_study_cannot_take_a_folder_that_is_in_use(tmp_path, tiny_model):
    study = fresh(tmp_path, tiny_model)
    other = shutil.copy(study.write(**NARROW, seeds=[1]), tmp_path / "other.toml")
    command = [sys.executable, "-m", "tomphi", "run", "--out", study.out]
    first = subprocess.Popen(
        [*command, study.write(**NARROW, layers=[1])], stdout=subprocess.PIPE, text=True
    )
    try:
        while first.poll() is None and not (study.out / "manifest.json").exists():
            time.sleep(0.01)
        first.send_signal(signal.SIGSTOP)
        for second in (tomphi.run, tomphi.plan):
            with pytest.raises(RunError, match="in use by another tomphi command"):
                second(other, study.out)
    finally:
        first.send_signal(signal.SIGCONT)
    assert "Report: " in first.communicate()[0] and len(study.table()) == 24
    assert set(study.table()["seed"]) == {42, 43}


def test_a_file_system_without_locks_is_done_without(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    with locked(tmp_path):
        assert len(tomphi.run(scores_study(tmp_path), tmp_path / "out").samples) == 12


@pytest.mark.parametrize("lost", ["manifest.json", "manifest.copy.json", "manifest*.json"])
def test_a_truncated_manifest_costs_no_shard(small, lost):
    small.forget("phi")
    small.compute(**NARROW, seconds=0.03)
    tomphi.prune(small.out)
    small.forget("extract")
    small.compute(**NARROW, seconds=0.03)
    before, shards = small.text(), stamps(small.out)
    for path in small.out.glob(lost):
        path.write_bytes(path.read_bytes()[:-200])
    if "*" in lost:
        with pytest.raises(InputError, match="run or plan its study file into the folder again"):
            tomphi.status(small.out)
    else:
        assert tomphi.status(small.out).results == "current"
    tomphi.run(small.folder / "study.toml", small.out)
    assert (small.text(), stamps(small.out)) == (before, shards)
    run = Run(small.out)
    assert run.manifest_path.read_bytes() == run.copy_path.read_bytes()


def test_a_run_that_moved_without_its_sources_goes_on(tmp_path, tiny_model):
    model = shutil.copytree(tiny_model, tmp_path / "study/model")
    study = fresh(tmp_path / "study", model)
    study.compute(**NARROW, layers=[1])
    (profile := study.folder / "site.toml").write_text('partition = "far"')
    tomphi.plan(study.folder / "study.toml", study.out, profile, 0.1)
    before, moved = study.text(), study.out.rename(tmp_path / "moved")
    shutil.rmtree(study.folder)
    shutil.rmtree(moved / "shards/phi")
    with pytest.raises(InputError, match="name the run in place of the study"):
        tomphi.run(study.folder / "study.toml", moved)
    with pytest.raises(InputError, match=f"run `tomphi plan {moved}`"):
        tomphi.submit(moved)
    script = tomphi.plan(moved).scripts[1].read_text()
    assert f"--chdir={moved}\n" in script and "--partition=far\n" in script
    tomphi.run(moved)
    assert (moved / "samples.csv").read_text() == before
    with pytest.raises(InputError, match="goes on in its own folder"):
        tomphi.run(moved, tmp_path / "elsewhere")
