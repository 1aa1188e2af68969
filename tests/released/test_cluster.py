"""A run that 0b66371 planned and queued, whose jobs start after tomphi has been upgraded."""

import os
import pickle
import subprocess
from dataclasses import replace

import pytest

import tomphi
from tests.conftest import ROOT
from tests.released.unpacked import (
    agreeing,
    compute,
    keep_the_old_test,
    relocated,
    shards,
    spare,
    tables,
)
from tomphi.cluster import api as cluster
from tomphi.cluster.jobs import Task

pytestmark = pytest.mark.xdist_group("released")


@pytest.fixture
def run(old, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    keep_the_old_test(old / "phi.toml")
    return spare(old / "phi/cluster")


def queued(run, stage):
    """What submitit would call on the nodes."""
    paths = sorted(run.glob(f"logs/{stage}-*/*_submitted.pkl"))
    return [pickle.loads(path.read_bytes()).function for path in paths]


def run_script(run, stage, task):
    env = os.environ | {"SLURM_ARRAY_TASK_ID": str(task)}
    subprocess.run(["bash", run / f"slurm/{stage}.sbatch"], cwd=run, env=env, check=True)


def test_its_sbatch_scripts_and_a_task_that_submitit_pickled_finish_it(old, run):
    before = shards(run)
    tasks = {stage: queued(run, stage) for stage in ("extract", "phi", "aggregate")}
    assert [[type(one) for one in own] for own in tasks.values()] == [[Task], [Task] * 2, [Task]]
    run_script(run, "extract", 1)
    task = tasks["phi"][1]
    replace(task, line=relocated(task.line, old), folder=str(run))()
    assert {path.stem for path in run.glob("shards/phi/*.h5")} == set(task.shards) != set()
    run_script(run, "phi", 0)
    run_script(run, "aggregate", 0)
    assert len(before) == 1 and before.items() < shards(run).items()
    assert tomphi.status(run).results == "changed"  # its study file, by `keep_the_old_test`
    assert (run / "report.html").exists()
    found, wanted = (tables(one)["samples"] for one in (run, old / "phi/finished"))
    same = agreeing(found, wanted)
    # On another CPU, new states may put a component on the other side of its mean.
    assert same[found["task"] == "Hidden motives"].all() and same.mean() > 0.9


def test_with_the_wrong_markov_test_its_jobs_stop_and_say_what_to_do(old, monkeypatch, capfd):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    before = shards(run := old / "phi/cluster")
    with pytest.raises(subprocess.CalledProcessError):
        run_script(run, "phi", 0)
    assert "`tomphi plan`" in capfd.readouterr().err and shards(run) == before


def test_its_ledger_tells_what_became_of_a_task(run):
    (folder,) = {path.parent for path in run.glob("logs/extract-*/*.pkl")}
    (folder / "7_0.log").write_text("out of memory")
    assert "out of memory" in cluster.status(run)


def test_it_is_submitted_with_its_own_scripts_and_only_for_what_is_missing(run):
    sent = {one.stage: one.shards for one in cluster.sbatch(run).sent}
    assert sent == {"extract": 1, "phi": len(tomphi.status(run).shards["phi"]), "aggregate": 0}
    assert len(cluster.submit(run)) == 4


@pytest.mark.parametrize("source", ["phi.toml", "phi/cluster"])
def test_planned_again_it_keeps_its_profile_and_its_batches(old, run, source):
    before, batches = shards(run), set(run.glob("slurm/batches/*"))
    named = tomphi.status(run).shards
    plan = cluster.plan(old / source, run)
    assert all("--partition=far\n" in script.read_text() for script in plan.scripts)
    assert not list(run.glob("slurm/*.new")) and batches <= set(run.glob("slurm/batches/*"))
    assert tomphi.status(run).shards == named and compute(run) == ["extract", "phi"]
    assert before.items() < shards(run).items()
