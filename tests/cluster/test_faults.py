"""Limits, failed shards, bad files and leaking environments, on the real scheduler."""

import json
import os
import re
import shlex
import site
import subprocess
import sys
import venv
from pathlib import Path

import pandas as pd
import pytest

from tests.cluster import harness
from tests.cluster.harness import (
    MAX_ARRAY_SIZE,
    WAYS,
    Stall,
    as_root,
    assert_nothing_lost,
    attempts,
    call,
    finished_files,
    log_of,
    settle,
    tomphi,
    until,
)
from tests.conftest import ROOT
from tomphi.cluster import api
from tomphi.errors import InputError, RunError
from tomphi.runs import finish
from tomphi.runs.execute import run_shard
from tomphi.runs.manifest import Run
from tomphi.runs.status import status
from tools.slurm import private_cluster

pytestmark = [pytest.mark.xdist_group("slurm"), pytest.mark.usefixtures("slurm")]


def shard_path(run, stage, index):
    return run.shard_path(stage, run.manifest.stage(stage).shards[index])


def finish_here(run, *indices):
    for index in indices:
        run_shard(run, "phi", index)


def test_more_shards_than_max_array_size(plan, reference, monkeypatch):
    with monkeypatch.context() as patch:  # planned on a laptop, so `submit` has to find the limit
        patch.setenv("PATH", "")
        run = plan(max_tasks=1000)
    refusal = subprocess.run(["sbatch", run.folder / "slurm/phi.sbatch"], capture_output=True)
    assert b"Invalid job array specification" in refusal.stderr
    assert f"4 shards in {MAX_ARRAY_SIZE} array tasks" in tomphi("submit", run.folder)
    assert_nothing_lost(run, reference)


def test_more_shards_than_the_submit_limit(plan, reference, monkeypatch):
    def limit(jobs, room):
        as_root("sacctmgr", "-i", "modify", "qos", "normal", "set", f"MaxSubmitJobsPerUser={jobs}")
        trial = ["sbatch", "--test-only", f"--array=0-{room}", "--wrap=true"]
        until(lambda: b"MaxSubmit" in subprocess.run(trial, capture_output=True).stderr)

    with private_cluster(1001, accounting=True) as folder:
        monkeypatch.setenv("PATH", f"{folder / 'bin'}:{os.environ['PATH']}")
        limit(3, room=3)
        first, second = plan("first", max_tasks=9), plan("second", aggregate={})
        stalls = [Stall(first, 0), Stall(first, 2)]
        sent = api.sbatch(first).sent
        assert [(one.stage, one.tasks, one.shards) for one in sent] == [
            ("phi", 2, 4),
            ("aggregate", 1, 0),
        ]
        with pytest.raises(RunError, match="room for no job"):
            api.submit(second)
        for stall in stalls:
            stall.reached()
            stall.lift()
            stall.release()
        assert_nothing_lost(first, reference)

        limit(2, room=1)  # the held aggregation takes one, so the stages have to take turns
        said = tomphi("submit", second.folder, "--wait")
        assert "no room for aggregate" in said and (second.folder / "report.html").exists()
        harness.assert_same_samples(second.folder, reference.folder)


@pytest.mark.parametrize("way", WAYS)
def test_a_failed_shard_strands_nothing(plan, reference, way):
    """Extraction of one stimulus fails. Every Φ shard that can do without it finishes."""
    run = plan(extract={"setup": ["echo the node is on fire", "exit 3"]})
    saved = shard_path(run, "extract", 1).rename(run.folder / "saved")
    WAYS[way](run)
    settle(run)
    assert status(run).missing == {"extract": [1], "phi": [1]}
    said = tomphi("status", run.folder)
    for stage, cause in [("extract", "the node is on fire"), ("phi", "extract shard 1 is missing")]:
        (attempt,) = attempts(run, stage)
        heading = f"{stage} 1: job {attempt.job}_0 FAILED, log {attempt.log}\n"
        assert cause in said.split(heading)[1].split("shards done")[0]

    saved.rename(shard_path(run, "extract", 1))
    kept, stall = finished_files(run), Stall(run, 1)
    WAYS[way](run)
    assert attempts(run)[-1].shards == [run.manifest.stage("phi").shards[1].id]
    assert "Nothing to submit: the rest is queued" in tomphi("submit", run.folder)
    assert api.submit(run) == []
    # The aggregation that was queued already now waits for the new job.
    (merging,) = attempts(run, "aggregate")
    assert f"afterany:{attempts(run)[-1].job}" in call("squeue", "-j", merging.job, "-o", "%E")
    stall.reached()
    stall.lift()  # first, since the task reads that input twice
    stall.release()
    assert_nothing_lost(run, reference, kept)


def test_a_shard_that_runs_twice_at_once(plan, reference):
    run = plan()
    stall = Stall(run, 3)
    script = run.folder / "slurm" / "phi.sbatch"
    call("sbatch", script)
    stall.reached()
    stall.lift()
    assert [one.stage for one in api.sbatch(run).sent] == ["aggregate"]  # it knows that job
    call("sbatch", script)
    until(lambda: not status(run).missing)
    written = finished_files(run)
    stall.release()
    assert_nothing_lost(run, reference)
    assert log_of(run).count("phi 3: done") == 2 and finished_files(run) != written
    assert len(os.listdir(run.folder / "shards" / "phi")) == 4


def test_truncated_foreign_and_corrupt_files_are_redone(plan, reference):
    run = plan()
    finish_here(run, 0, 1, 2, 3)
    paths = [shard_path(run, "phi", index) for index in range(4)]
    whole = {paths[3]: paths[3].stat().st_ino}
    os.truncate(paths[0], paths[0].stat().st_size // 2)
    paths[1].write_bytes(paths[3].read_bytes())
    said = tomphi("status", run.folder)
    assert "truncated file: 0\n" in said and "foreign file: 1\n" in said
    paths[2].write_bytes(paths[2].read_bytes()[:-8] + b"bit rot!")
    with pytest.raises(RunError, match="damaged"):
        finish.merge(run, partial=True)
    assert api.sbatch(run).sent[0].shards == 3
    assert_nothing_lost(run, reference, whole)


def test_a_full_disk(plan, reference):
    run = plan()
    folder = run.folder / "shards" / "phi"
    folder.mkdir()
    as_root("mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", folder)
    try:
        finish_here(run, 0)
        kept, filler = finished_files(run), folder / "filler"
        filler.write_bytes(bytes(os.statvfs(folder).f_bavail * 4096 - 4096))
        api.sbatch(run)
        settle(run)
        assert "failed: 1-3" in api.status(run) and "No space left on device" in api.status(run)
        assert len(os.listdir(folder)) == 2
        filler.unlink()
        api.sbatch(run)
        assert_nothing_lost(run, reference, kept)
    finally:
        as_root("umount", "--lazy", folder)


def test_aggregation_with_shards_missing(plan, reference):
    run = plan()
    finish_here(run, 0, 2)
    script = run.folder / "slurm" / "aggregate.sbatch"
    script.write_text(script.read_text().replace("#SBATCH --hold\n", ""))
    call("sbatch", script)
    with pytest.raises(RunError, match="missing: 1,3"):
        api.wait(run)
    assert "not finished: phi 1,3" in log_of(run, "aggregate")
    assert not (run.folder / "samples.csv").exists()

    edited = " aggregate --partial --no-report /"
    script.write_text(script.read_text().replace(" aggregate /", edited))
    call("sbatch", script)
    with pytest.raises(RunError, match="results: partial"):
        api.wait(run)
    assert "PARTIAL RESULT, without these shards: phi 1,3" in log_of(run, "aggregate")
    partial, whole = (pd.read_csv(one.folder / "samples.csv") for one in (run, reference))
    assert len(partial) == len(whole) and (partial["reason"] == "not_computed").sum() == 4


@pytest.mark.parametrize("way", WAYS)
def test_a_parent_job_does_not_leak_in(plan, reference, tmp_path, way):
    run = plan(setup=[f"env >{tmp_path}/seen"])
    function = WAYS[way].__name__
    code = f"from tomphi.cluster import api; api.{function}({str(run.folder)!r})"
    parent = ["--array=2", "--ntasks=2", "--mem-per-cpu=99", "--gres=gpu:1", "-o", tmp_path / "log"]
    line = f"SBATCH_TIMELIMIT=7 SQUEUE_STATES=F {shlex.join([sys.executable, '-c', code])}"
    call("sbatch", *parent, "--wrap", line)
    until(lambda: attempts(run, "aggregate"), (tmp_path / "log").read_text)
    assert_nothing_lost(run, reference)
    seen = (tmp_path / "seen").read_text().splitlines()
    leaks = {"SLURM_ARRAY_TASK_ID=2", "SLURM_NTASKS=2", "SLURM_MEM_PER_CPU=99"}
    assert "SLURM_MEM_PER_NODE=4096" in seen and leaks.isdisjoint(seen)
    assert not any(line.startswith("CUDA_VISIBLE_DEVICES=0") for line in seen)
    assert call("squeue", "-h", "-t", "all", "-j", attempts(run)[0].job, "-o", "%l") == "1:00:00"


def test_the_home_folder_does_not_leak_in(plan, reference, tmp_path, monkeypatch):
    """Conda's Python and the system's read ~/.local, as does this one."""
    venv.create(tmp_path / "env", system_site_packages=True, symlinks=True)
    library = f"lib/python3.{sys.version_info.minor}/site-packages"
    ours = json.dumps(site.getsitepackages()[0])
    (tmp_path / "env" / library / "ours.pth").write_text(f"import site; site.addsitedir({ours})")
    leak = tmp_path / "home" / ".local" / library / "leak.pth"
    leak.parent.mkdir(parents=True)
    leak.write_text("import os; os._exit(9)")
    python = tmp_path / "env" / "bin" / "python"
    run = plan(python=python, setup=[f"export HOME={tmp_path / 'home'}"])
    assert subprocess.run([python, "-c", ""], env={"HOME": tmp_path / "home"}).returncode == 9
    api.sbatch(run)
    assert_nothing_lost(run, reference)


def test_what_slurm_would_refuse_is_refused_before_any_job(plan, slurm):
    run = plan(aggregate={"partition": "nowhere"})
    with pytest.raises(InputError, match=r"refuses the aggregate job.*invalid partition"):
        api.sbatch(run)
    assert attempts(run) == []


def test_a_new_plan_is_refused_while_jobs_are_queued(plan, study, tiny_model, tmp_path):
    run = plan(sbatch=["--hold"])
    api.sbatch(run)
    with pytest.raises(RunError, match="has jobs in the queue"):
        api.plan(study, run.folder, shard_seconds=100)
    other = harness.write_study(tmp_path, tiny_model, seeds=[1])
    for words in (["run", other, "--out"], ["prune"]):
        assert "has jobs in the queue" in harness.tomphi(*words, run.folder, code=1)
    assert len(api.plan(study, run.folder).run.manifest.stage("phi").shards) == 4


def test_the_python_of_the_docs_runs_a_study(reference, tiny_model, tmp_path):
    """With a tiny study in the demo's place."""
    (folder := tmp_path / "manifests/demo").mkdir(parents=True)
    harness.write_study(folder, tiny_model)
    harness.write_toml(tmp_path / "site.toml", {})
    page = (ROOT / "docs/how-to/cluster.md").read_text()
    code = "\n".join(re.findall(r"(?s)```python\n(.*?)```", page))
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "results: current" in done.stdout and "samples (8 rows)" in done.stdout
    assert "No difference in Φ was tested" in done.stdout
    harness.assert_same_samples(tmp_path / "run", reference.folder)


def test_a_silent_scheduler_ends_the_wait(plan, slurm, monkeypatch):
    run = plan(sbatch=["--hold"])
    job = api.submit(run)[0]
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    monkeypatch.setattr("tomphi.cluster.jobs.MAX_SILENCES", 2)
    with pytest.raises(RunError, match="no squeue"):
        job.result()
    with pytest.raises(RunError, match="gave up waiting"):
        api.wait(run)
    assert "0 of 4 shards done" in api.status(run)


def test_a_missing_model_or_image_is_reported_before_submission(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    name = "distilbert/distilgpt2"
    profile = harness.write_toml(tmp_path / "site.toml", {"phi": {"image": "absent.sif"}})
    study, run = harness.write_study(tmp_path, name), tmp_path / "run"
    assert "Next: tomphi prefetch" in tomphi("plan", study, "--out", run, "--profile", profile)
    with pytest.raises(InputError, match=r"holds no weights.*tomphi prefetch"):
        api.sbatch(run)
    ((model, folder),) = api.prefetch(run)  # into the cache that the run was planned with
    assert folder.is_relative_to(tmp_path) and folder.name == model.revision
    with pytest.raises(InputError, match=r"there is no image .*absent\.sif"):
        api.sbatch(run)
    assert attempts(Run(run), "extract") == []
