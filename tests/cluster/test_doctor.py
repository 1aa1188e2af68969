import os
import re

import pytest

from tests.cluster.harness import as_root, tomphi, write_toml
from tomphi.cluster import api, doctor, probe, scheduler

pytestmark = [pytest.mark.xdist_group("slurm-sites"), pytest.mark.usefixtures("slurm")]


@pytest.fixture
def examine(tmp_path):
    """What fails in one stage, with some keys of a profile."""

    def failures(stage="phi", wait_min=4, out=tmp_path, **keys):
        elsewhere = {one: {"partition": "nowhere"} for one in probe.STAGES if one != stage}
        found = api.doctor(
            write_toml(tmp_path / "site.toml", elsewhere | {stage: keys}), out, wait_min
        )
        assert not list(out.glob("tomphi-doctor-*"))
        return "\n".join(one.text for one in found if (one.stage, one.verdict) == (stage, "FAILED"))

    return failures


def test_a_good_profile_is_ready(images, tmp_path):
    (tmp_path / "data").mkdir()
    runs = tmp_path / """100% "my" runs"""
    runs.mkdir()
    profile = write_toml(tmp_path / "site.toml", images | {"binds": ["data:/mnt"]})
    said = tomphi("doctor", "--profile", profile, cwd=runs)
    assert said.endswith("Every stage is ready.\n") and os.listdir(runs) == []
    for line in [
        r"extract: ok: offline, mixtral in bfloat16, 4bit on the CPU",
        r"extract: warning: models will run on CPUs",
        r"phi: ok: the compiled kernels run",
        r"phi: ok: /mnt is bound",
        r"aggregate: ok: apptainer version",
        r"aggregate: ok: a figure can be drawn",
    ]:
        assert re.search(f"(?m)^{line}", said), said


def test_a_stage_with_no_image(examine):
    assert examine() == ""


@pytest.mark.parametrize(
    ("stage", "keys", "message"),
    [
        ("phi", {"partition": "whole"}, "set it to false"),
        ("phi", {"image": "absent.sif"}, "there is no image"),
        ("phi", {"image": "site.toml"}, r"(?s)tomphi did not start.*FATAL"),
        ("phi", {"image": "phi", "apptainer": "podman0"}, "cannot run podman0|has singularity"),
        ("phi", {"image": "phi", "binds": ["/no/such"]}, "does not see /no/such; check `binds`"),
        ("phi", {"modules": ["apptainer"]}, "`module load apptainer` fails on the node"),
        ("phi", {"python": "/no/python"}, "does not see /no/python"),
        ("phi", {"setup": ["export TMPDIR=/proc"]}, "scratch folder /proc.*export TMPDIR"),
        ("extract", {"image": "phi"}, "no torch.*give it the extract image"),
        ("extract", {"image": "extract", "gpus": 1}, "GPU cannot be used.*not a CUDA build"),
    ],
)
def test_each_fault_names_what_to_change(examine, images, stage, keys, message):
    assert re.search(message, examine(stage, **keys | images.get(keys.get("image"), {})))


def test_an_image_of_another_tomphi_is_noticed(examine, images, monkeypatch):
    monkeypatch.setattr(probe, "sources", lambda: "edited since")
    assert "has another tomphi; build it again" in examine(**images["phi"])


def test_a_full_disk(examine, tmp_path):
    (small := tmp_path / "small").mkdir()
    as_root("mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", small)
    try:
        assert re.search("No space left.*--out", examine(out=small))
    finally:
        as_root("umount", "--lazy", small)


def test_a_folder_that_the_node_does_not_see(examine, monkeypatch):
    """The node cannot write the job's log, as if the folder were on the login node's disk."""
    follow = doctor._follow

    def without_a_log(job, *arguments):
        os.mkdir(scheduler.call("squeue", "-h", "-j", str(job), "-o", "%Z").strip() + "/phi.log")
        scheduler.call("scontrol", "release", str(job))
        return follow(job, *arguments)

    monkeypatch.setattr(doctor, "_follow", without_a_log)
    monkeypatch.setattr(scheduler, "FILE_DELAY_S", 1)
    assert "left no log: the node cannot write in" in examine(sbatch=["--hold"])


def test_a_job_that_waits_is_shortened_and_then_cancelled(examine):
    job = re.search(r"job (\d+) was still pending", examine(wait_min=0.02, sbatch=["--hold"]))[1]
    assert scheduler.call("squeue", "-ht", "all", "-j", job, "-o", "%T %l") == "CANCELLED 10:00\n"


def test_the_command_fails_if_a_stage_does(tmp_path):
    profile = write_toml(tmp_path / "site.toml", {"partition": "nowhere"})
    said = tomphi("doctor", "--profile", profile, "--out", tmp_path / "not" / "yet", code=1)
    assert said.count("check `partition`") == 3 and "not ready: aggregate, extract, phi" in said
