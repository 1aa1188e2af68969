import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cluster import harness
from tomphi.cluster import api, jobs
from tomphi.runs import finish
from tomphi.runs.execute import run_shard
from tomphi.runs.planning import plan_run
from tools.slurm import private_cluster


@pytest.fixture(scope="session")
def _cluster(need):
    need(Path("/usr/sbin/slurmctld").exists(), "Slurm: .ci/cluster")
    root = os.geteuid() == 0 or subprocess.run("sudo -n true", shell=True).returncode == 0
    need(root, "root, or sudo with no password")
    with private_cluster(harness.MAX_ARRAY_SIZE) as folder:
        yield folder


@pytest.fixture
def slurm(_cluster, monkeypatch):
    """The folder of a cluster with no sacct, whose clients are first on PATH."""
    monkeypatch.setenv("PATH", f"{_cluster / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setattr(jobs.Job, "watcher", jobs.QueueWatcher(delay_s=1))
    monkeypatch.setattr(jobs.Job, "_results_timeout_s", 0)  # it allows for a slow NFS
    yield _cluster
    harness.call(_cluster / "bin" / "scancel", f"--user={os.getuid()}")


@pytest.fixture
def no_slurm(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))


@pytest.fixture(scope="session")
def images(need):
    folder = Path(os.environ.get("TOMPHI_TEST_IMAGES", "nowhere"))
    need(shutil.which("apptainer") and folder.is_dir(), "Apptainer and the images: .ci/cluster")
    return {name: {"image": folder / f"{name}.sif"} for name in ("extract", "phi")}


@pytest.fixture(scope="session")
def study(tiny_model, tmp_path_factory):
    return harness.write_study(tmp_path_factory.mktemp("study"), tiny_model)


@pytest.fixture(scope="session")
def reference(study, tmp_path_factory):
    """The study, run with no scheduler and no fault."""
    run = plan_run(study, tmp_path_factory.mktemp("reference"), harness.FINEST)
    for stage in run.manifest.stages:
        assert len(stage.shards) == 4
        for index in range(4):
            run_shard(run, stage.name, index)
    finish.merge(run, with_report=False)
    return run


@pytest.fixture
def plan(study, reference, tmp_path):
    """Plan the study with some keys of a profile, and give it the reference's extraction.

    To save time, a stage is one task and the aggregation is held, unless the keys say otherwise.
    """

    def planned(name="run", **keys):
        keys = {"max_tasks": 1, "aggregate": {"sbatch": ["--hold"]}} | keys
        profile = harness.write_toml(tmp_path / f"{name}.toml", keys)
        run = api.plan(study, tmp_path / name, profile, harness.FINEST).run
        shutil.copytree(reference.folder / "shards/extract", run.folder / "shards/extract")
        return run

    return planned
