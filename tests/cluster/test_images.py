"""Whole studies in the images that .ci/cluster builds."""

import os
import shutil
import subprocess

import pandas as pd
import pytest

from tests.cluster.harness import (
    FINEST,
    assert_same_samples,
    attempts,
    call,
    log_of,
    settle,
    tomphi,
    write_study,
    write_toml,
)
from tests.runs.small import run_missing
from tomphi import aggregate, load_results
from tomphi.cluster import api
from tomphi.measures.catalog import MEASURES
from tomphi.resources import resource
from tomphi.runs.execute import run_shard
from tomphi.runs.planning import plan_run
from tomphi.runs.status import status
from tools.calibration.recordings import NETWORKS, Plan, simulated

pytestmark = [pytest.mark.xdist_group("slurm-images"), pytest.mark.usefixtures("slurm")]
AWKWARD = """it's a "run", $HOME; `id` é:#"""


@pytest.fixture
def unbound(monkeypatch):
    """Apptainer binds /tmp by itself, which would hide a bind that tomphi forgot."""
    monkeypatch.setenv("APPTAINER_NO_MOUNT", "tmp")


def in_hub_cache(model, cache, name, commit="0" * 40):
    """Lay a model out as the hub's client does: links to blobs."""
    repository = cache / f"models--{name.replace('/', '--')}"
    shutil.copytree(model, repository / "blobs")
    (repository / "snapshots" / commit).mkdir(parents=True)
    for file in os.listdir(model):
        (repository / "snapshots" / commit / file).symlink_to(f"../../blobs/{file}")


def test_three_ways_in_give_one_result(images, tiny_model, tmp_path, monkeypatch, unbound):
    """On awkward paths, behind links, with a hostile PYTHONPATH and no network."""
    work = tmp_path / AWKWARD
    work.mkdir()
    (tmp_path / "link").symlink_to(work)
    in_hub_cache(tiny_model, work / "real hub", "some/model")
    (work / "hub").symlink_to(work / "real hub")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "link" / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    grid = {"versions": ["3.0", "4.0"], "controls": ["temporal", "spatial"], "seeds": [42, 43]}
    grid |= {"attention": ["literal", "standardized"], "permutations": 1, "surrogates": 1}
    study = write_study(work, "some/model", splits=1, **grid)
    pinned = f'[{{name = "some/model", revision = "{"0" * 40}"}}]'
    study.write_text(study.read_text().replace('["some/model"]', pinned))
    (tmp_path / "leak").mkdir()
    (tmp_path / "leak" / "numpy.py").write_text("raise SystemExit('leaked in')")
    (tmp_path / "cache").mkdir()
    keys = {
        "max_tasks": 2,
        "setup": [f"export PYTHONPATH={tmp_path}/leak APPTAINERENV_XDG_CACHE_HOME=/mnt"],
        "binds": [f"{tmp_path}/cache:/mnt"],  # where a kernel would go, if a task compiled one
        "extract": {**images["extract"], "max_tasks": 1},
        "phi": images["phi"],
    }
    profile = write_toml(work / "site.toml", keys)
    runs = {"sbatch": tmp_path / "link" / "100% sbatch", "submitit": tmp_path / "link" / "submitit"}
    for (way, run), seconds in zip(runs.items(), (FINEST, 0.2), strict=True):
        (tmp_path / way).mkdir()
        run.mkdir()
        (run / "shards").symlink_to(tmp_path / way)  # as to a scratch file system
        tomphi("plan", study, "--out", run, "--profile", profile, "--shard-seconds", seconds)

    tomphi("submit", runs["sbatch"])
    jobs = api.submit(runs["submitit"])
    tomphi("run", study, "--out", work / "local", "--workers", 1)
    assert [job.result() for job in jobs] == [None] * len(jobs) and len(jobs) >= 3
    said = tomphi("submit", runs["sbatch"], "--wait")
    assert "Nothing to submit" in said and "Report: " in said and "arning" not in said
    for run in runs.values():
        assert_same_samples(run, work / "local")
        assert (run / "report.html").stat().st_size > 10_000
    assert pd.read_csv(work / "local" / "samples.csv")["phi3"].nunique() > 10
    assert not list((tmp_path / "cache").rglob("*.kernel"))

    moved = shutil.copytree(runs["sbatch"], tmp_path / "moved")
    verify = ["verify", "/mnt", "--samples=1", "--states=1"]
    image = ["apptainer", "run", "--cleanenv", "--no-home", "--bind", f"{moved}:/mnt"]
    assert "PyPhi agrees on all 2 states" in call(*image, images["phi"]["image"], *verify)


def test_the_default_study(images, tiny_model, tmp_path, unbound):
    """With every measure, and no kernel left for a task to compile."""
    demo = resource("manifests/demo")
    keys = {name: demo / f"{name}.csv" for name in ("responses", "stimuli")}
    keys |= {"models": [tiny_model], "tasks": ["False belief"], "layers": [2], "nodes": 3}
    keys |= {"subnetworks": 2, "permutations": 19}
    keys |= {"measures": [measure.name for measure in MEASURES if not measure.needs]}
    study = write_toml(tmp_path / "study.toml", keys)
    (tmp_path / "cache").mkdir()
    site = {"setup": ["export APPTAINERENV_XDG_CACHE_HOME=/mnt"], "max_tasks": 1}
    profile = write_toml(
        tmp_path / "site.toml", images | site | {"binds": [f"{tmp_path}/cache:/mnt"]}
    )
    run = api.plan(study, tmp_path / "run", profile).run
    api.sbatch(run)

    here = plan_run(study, tmp_path / "here", 100)
    run_missing(here)
    api.wait(run)
    assert_same_samples(run.folder, here.folder)
    assert load_results(run).answer == load_results(here).answer
    assert load_results(run).answer.found is not None
    assert not list((tmp_path / "cache").rglob("*.kernel"))


def test_a_study_in_context(images, tiny_model, tmp_path, unbound):
    keys = {"states": "in_context", "method": "ensemble", "nodes": 3, "subnetworks": 2}
    study = write_study(tmp_path, tiny_model, **keys, window="last 12", baselines=["wrong_story"])
    profile = write_toml(tmp_path / "site.toml", images | {"max_tasks": 1})
    run = api.plan(study, tmp_path / "run", profile).run
    api.sbatch(run)

    here = plan_run(study, tmp_path / "here", 100)
    run_missing(here)
    api.wait(run)
    assert_same_samples(run.folder, here.folder)
    assert load_results(run).methods.count("The model read each response in the prompt") == 1


def test_a_mindreading_study(images, tiny_model, tmp_path, unbound):
    battery = resource("manifests/mindreading")
    for name in ("stories.csv", "questions.csv"):
        table = pd.read_csv(battery / name)
        table = table[(table["story_id"] == 1) & (table.get("question_level", 1) <= 2)]
        table.to_csv(tmp_path / name, index=False)
    keys = {"kind": "mindreading", "stories": "stories.csv", "questions": "questions.csv"}
    study = write_toml(tmp_path / "study.toml", keys | {"models": [tiny_model]})
    profile = write_toml(tmp_path / "site.toml", images | {"max_tasks": 1})
    run = api.plan(study, tmp_path / "run", profile, FINEST).run
    api.sbatch(run)

    here = plan_run(study, tmp_path / "here", 100)
    run_shard(here, "score", 0)
    aggregate(here, with_report=False)
    api.wait(run)
    ours, theirs = (pd.read_csv(one.folder / "scores.csv") for one in (run, here))
    assert len(ours) == 16 and ours["log_odds"].nunique() > 8
    pd.testing.assert_frame_equal(ours, theirs, rtol=0, atol=1e-9)
    assert log_of(run, "score").count(": done") == 3 and (run.folder / "report.html").exists()


def test_a_series_study(images, tmp_path, unbound):
    simulated(0, Plan(coupling=0.4)).to_csv(tmp_path / "long.csv", index=False)
    keys = {"kind": "series", "series": "long.csv", "networks": NETWORKS}
    study = write_toml(tmp_path / "study.toml", keys)
    profile = write_toml(tmp_path / "site.toml", {"phi": images["phi"], "max_tasks": 2})
    run = api.plan(study, tmp_path / "run", profile, 0.1).run
    here = plan_run(study, tmp_path / "here", 100)
    (tmp_path / "long.csv").unlink()
    api.sbatch(run)

    run_shard(here, "phi", 0)
    aggregate(here, with_report=False)
    api.wait(run)
    for name in ("samples.csv", "calibrated.csv"):
        ours, theirs = (pd.read_csv(one.folder / name) for one in (run, here))
        pd.testing.assert_frame_equal(ours, theirs, rtol=0, atol=1e-9)
    assert ours["verdict"][0] == "difference" and len(attempts(run)) == 2
    assert (run.folder / "report.html").exists()


def test_a_stage_that_asked_for_a_gpu_is_told_which_and_fails_without(images, study, tmp_path):
    keys = {"max_tasks": 1, "extract": {**images["extract"], "gpus": 2}}
    run = api.plan(study, tmp_path / "run", write_toml(tmp_path / "site.toml", keys)).run
    call("sbatch", run.folder / "slurm" / "extract.sbatch")
    settle(run)
    assert attempts(run, "extract")[0].state == "FAILED" and "extract" in status(run).missing
    assert "sees none with CUDA_VISIBLE_DEVICES=0,1;" in api.status(run)


def test_singularity_too_is_told_which_gpus(images, study, tmp_path, monkeypatch):
    singularity = images["extract"]["image"].with_name("singularity") / "bin" / "singularity"
    assert "singularity-ce" in call(singularity, "--version")
    monkeypatch.setenv("SINGULARITY_DROP_CAPS", os.environ.get("APPTAINER_DROP_CAPS", ""))
    keys = {"max_tasks": 1, "extract": {**images["extract"], "gpus": 1, "apptainer": singularity}}
    run = api.plan(study, tmp_path / "run", write_toml(tmp_path / "site.toml", keys)).run
    call("sbatch", run.folder / "slurm" / "extract.sbatch")
    settle(run)
    assert "sees none with CUDA_VISIBLE_DEVICES=0;" in api.status(run)


def test_the_self_test_does_not_pass_on_the_cpu_beside_a_gpu(images):
    test = ["apptainer", "test", "--cleanenv", "--no-home", images["extract"]["image"]]
    given = os.environ | {"APPTAINERENV_CUDA_VISIBLE_DEVICES": "0"}
    failed = subprocess.run(test, env=given, capture_output=True)
    assert failed.returncode == 1 and b"FAILED: the GPU cannot be used" in failed.stdout


def test_a_shard_in_the_foreground_with_the_debugger(images, plan):
    run = plan(phi=images["phi"])
    shutil.rmtree(run.folder / "shards" / "extract")
    for where, prefix in ([["--in-image"], "/opt/venv"], [[], None]):
        asked = "import sys; print('in', sys.prefix, 'at', stage, 'of', len(shards))\nquit\n"
        said = tomphi("shard", run.folder, "phi", 1, "--pdb", *where, code=1, input=asked)
        assert "extract shard 1 is missing" in said and "at extract of 4" in said
        assert ("in /opt/venv" in said) == bool(prefix)


def test_the_self_test_notices_kernels_that_are_not_compiled(images):
    image = images["phi"]["image"]
    options = ["--cleanenv", "--no-home"]
    assert call("apptainer", "test", *options, image).count("ok: ") == 4
    without = ["env", "NUMBA_CACHE_DIR=/nowhere", "python", "/opt/selftest.py", "phi"]
    failed = subprocess.run(["apptainer", "exec", *options, image, *without], capture_output=True)
    assert failed.returncode == 1 and b"FAILED: every kernel is compiled" in failed.stdout
