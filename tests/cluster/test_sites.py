"""Sites that differ from the plainest one: limits, several clusters, wrappers and slow disks."""

import os
import shutil
import threading
import time

import pytest

from tests.cluster.harness import (
    WAYS,
    Stall,
    as_root,
    assert_nothing_lost,
    assert_same_samples,
    attempts,
    call,
    job_of,
    log_of,
    settle,
    tomphi,
    until,
    write_toml,
)
from tomphi.cluster import api, dry_run, scheduler
from tomphi.cluster.progress import progress
from tomphi.errors import InputError, RunError
from tomphi.runs import finish
from tomphi.runs.execute import run_shard
from tools.slurm import private_cluster

pytestmark = [pytest.mark.xdist_group("slurm-sites"), pytest.mark.usefixtures("slurm")]
LIMITS = {
    "walled": ["MaxWall=10", "Flags=DenyOnLimit"],
    "narrow": ["MaxTRESPerJob=gres/gpu=1", "Flags=DenyOnLimit"],
    "lenient": ["MaxWall=10"],
}


@pytest.fixture(scope="module")
def _accounted(_cluster):
    with private_cluster(1001, accounting=True) as folder:
        for name, limits in LIMITS.items():
            as_root(folder / "bin" / "sacctmgr", "-i", "add", "qos", name, *limits)
        allowed = ["modify", "account", "root,lab", "set", f"qos=normal,{','.join(LIMITS)}"]
        as_root(folder / "bin" / "sacctmgr", "-i", *allowed)
        yield folder


@pytest.fixture
def accounted(_accounted, slurm, monkeypatch):
    """Two clusters, `test` and `other`, with accounting and the LIMITS."""
    monkeypatch.setenv("PATH", f"{_accounted / 'bin'}:{os.environ['PATH']}")
    yield
    for cluster in ("test", "other"):
        call(_accounted / "bin" / "scancel", f"--clusters={cluster}", f"--user={os.getuid()}")


def live_jobs(cluster=None):
    return {entry.job for entry in scheduler.queue(cluster=cluster) if entry.live}


@pytest.fixture
def wrapper(slurm, tmp_path, monkeypatch):
    """Put a site's script, in which $sbatch is the real one, in the place of sbatch."""

    def wrap(text):
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin" / "sbatch").write_text(
            f"#!/bin/sh\nsbatch={shutil.which('sbatch')}\n{text}"
        )
        (tmp_path / "bin" / "sbatch").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")

    return wrap


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"aggregate": {"qos": "walled"}}, "aggregate job: QOSMaxWallDur.*lower `time_min`"),
        ({"phi": {"qos": "walled"}}, "job: QOSMaxWallDurationPerJobLimit; lower `time_min`"),
        ({"extract": {"qos": "narrow", "gpus": 2}}, "extract job: QOSMaxGRESPerJob; change `gpus`"),
        ({"aggregate": {"mem_gb": 999}}, "Memory specification can not be.*change `mem_gb`"),
        ({"aggregate": {"partition": "whole"}}, "do not ask for memory.*set it to false"),
    ],
)
def test_slurms_own_reason_is_given_before_any_job(accounted, plan, way, keys, message):
    run = plan(**keys)
    shutil.rmtree(run.folder / "shards" / "extract")
    before = live_jobs()
    with pytest.raises(InputError, match=message) as refusal:
        WAYS[way](run)
    assert "submit limit" not in str(refusal.value)
    assert progress(run).attempts == [] and live_jobs() <= before


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"qos": "lenient"}, "QOSMaxWallDurationPerJobLimit"),
        ({"partition": "brief"}, "Partition"),
    ],
)
def test_a_job_that_slurm_takes_and_never_starts(accounted, plan, tmp_path, keys, reason):
    run = plan(**keys)
    said = tomphi("submit", run.folder, "--wait", code=1)
    assert f"never start the phi job: {reason}" in said and "`time_min`" in api.status(run)
    api.cancel(run)
    found = api.doctor(write_toml(tmp_path / "site.toml", keys), tmp_path)
    failed = [one.text for one in found if one.verdict == "FAILED"]
    assert len(failed) == 3 and all(reason in text and "`time_min`" in text for text in failed)
    until(lambda: not live_jobs())


def test_a_job_is_not_given_up_while_one_of_its_partitions_could_take_it(plan):
    run = plan(partition="doomed,brief")
    as_root("scontrol", "update", "PartitionName=doomed", "State=DOWN")
    try:
        api.sbatch(run)
        until(lambda: scheduler.HOPELESS.search(attempts(run)[0].reason), lambda: api.status(run))
        assert progress(run).stuck == []
        api.cancel(run)
    finally:
        as_root("scontrol", "update", "PartitionName=doomed", "State=UP")


def test_nodes_that_are_down_are_no_refusal(plan):
    run = plan()
    as_root("scontrol", "update", "NodeName=test[1-2]", "State=drain", "Reason=repairs")
    try:
        sent = api.sbatch(run).sent
        assert live_jobs() == {one.job for one in sent} and len(sent) == 2
        api.cancel(run)
    finally:
        as_root("scontrol", "update", "NodeName=test[1-2]", "State=resume")


def test_an_accounting_refusal_with_no_reason_is_not_called_a_full_queue(plan, wrapper):
    message = (
        "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
    )
    wrapper(f'echo "allocation failure: {message}" >&2; exit 1')
    with pytest.raises(InputError, match=r"violates accounting.*sacctmgr show qos"):
        api.sbatch(plan())


@pytest.mark.parametrize("way", WAYS)
def test_a_site_that_refuses_mem(plan, reference, way):
    run = plan(partition="whole", mem_gb=False)
    assert [one.stage for one in progress(run).attempts] == [] and WAYS[way](run)
    assert_nothing_lost(run, reference)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("how", ["option", "SLURM_CLUSTERS", "SBATCH_CLUSTERS", "wrapper"])
def test_jobs_on_another_cluster_are_found(accounted, plan, wrapper, monkeypatch, way, how):
    held = ["--hold", *["--clusters=other"] * (how == "option")]
    run = plan(sbatch=held, aggregate={})
    with monkeypatch.context() as patch:
        if how == "wrapper":
            wrapper('exec $sbatch --clusters=other "$@"')
        elif how != "option":
            patch.setenv(how, "other")
        sent = WAYS[way](run)
    assert not live_jobs() and job_of(run) in live_jobs("other")
    WAYS[way](run)
    assert len(attempts(run)) == 1 and "(on other)" in api.status(run)
    if way == "submitit":
        assert sent[0].state == "PENDING" and not sent[0].done(force_check=True)
        sent[0].cancel()
        until(lambda: not attempts(run)[0].live)
    api.cancel(run)
    assert not live_jobs("other")


def test_stages_on_two_clusters_run_in_order(accounted, plan, reference):
    run = plan(phi={"cluster": "other"}, aggregate={"cluster": "test"})
    said = tomphi("submit", run.folder, "--wait")
    assert "cannot queue aggregate behind jobs on another cluster" in said
    assert "aggregate: job" not in said.split("cannot queue")[0]
    assert [(one.cluster, one.state) for one in progress(run).attempts] in (
        [("other", "COMPLETED"), ("test", "COMPLETED")],
        [("test", "COMPLETED"), ("other", "COMPLETED")],
    )
    assert_same_samples(run.folder, reference.folder)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "script",
    [
        'echo "This job 7 costs 2 units"; $sbatch "$@" && echo "Your balance is 99999 units"',
        '$sbatch "$@" && echo 99999',
    ],
    ids=["sentences", "number"],
)
def test_a_wrapper_may_say_more_than_the_job_id(plan, wrapper, way, script):
    wrapper(script)
    run = plan(sbatch=["--hold"])
    sent = WAYS[way](run)
    ids = [one.job for one in sent.sent] if way == "sbatch" else [int(one.job_id) for one in sent]
    assert ids == [job_of(run), job_of(run, "aggregate")]
    assert f"afterany:{ids[0]}" in call("squeue", "-j", ids[1], "-o", "%E")


def test_wait_allows_for_files_that_show_late(plan, reference, monkeypatch):
    """NFS cannot be mounted here: the files are out of sight when the job ends, and come back."""
    run = plan(aggregate={})
    for index in range(4):
        run_shard(run, "phi", index)
    api.sbatch(run)
    until(lambda: not progress(run).live)
    late = [run.folder / "report.html", next(run.folder.glob("logs/aggregate-*/*.log"))]
    hidden = [path.rename(path.with_suffix(".hidden")) for path in late]

    def show():
        time.sleep(3)
        for path, name in reversed(list(zip(hidden, late, strict=True))):
            path.rename(name)

    threading.Thread(target=show).start()
    assert api.wait(run) == [str(finish.merge(run, with_report=False).answer)]
    monkeypatch.setattr(scheduler, "FILE_DELAY_S", 1)
    with pytest.raises(RunError, match="not finished"):  # that aggregation left no report
        api.wait(run)


def test_cancel_ends_one_runs_jobs_and_loses_nothing(plan, reference, study):
    run, neighbour = plan(aggregate={}), plan("neighbour", sbatch=["--hold"])
    stall = Stall(run, 2)
    assert "Nothing to cancel" in tomphi("cancel", run.folder)
    api.sbatch(neighbour)
    api.sbatch(run)
    stall.reached()
    assert f"Cancelled: {job_of(run)} {job_of(run, 'aggregate')}\n" in tomphi("cancel", run.folder)
    assert [one.state for one in progress(run).attempts] == ["CANCELLED"] * 2
    assert log_of(run, "aggregate") == "" and len(progress(neighbour).live) == 2
    stall.lift()
    assert api.sbatch(run).sent[0].shards == 2
    call("scancel", job_of(run, "aggregate"))
    assert_nothing_lost(run, reference)


def test_tasks_of_one_array_run_on_both_nodes(plan, reference, tmp_path):
    both = f"touch {tmp_path}/on-$SLURMD_NODENAME; until [ -e {tmp_path}/go ]; do sleep 0.2; done"
    run = plan(max_tasks=2, setup=[both])
    api.sbatch(run)
    until(lambda: len(list(tmp_path.glob("on-*"))) == 2)
    (tmp_path / "go").touch()
    settle(run)
    assert_nothing_lost(run, reference)


@pytest.mark.parametrize(
    ("reason", "key"),
    [("AssocMaxMemPerJob", "mem_gb"), ("QOSMinGRES", "gpus"), ("Invalid account", "account")],
)
def test_a_reason_points_to_a_key(reason, key):
    assert f"`{key}`" in dry_run.remedy(reason)
