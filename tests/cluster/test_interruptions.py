"""A task is stopped in the middle of its third shard, in each way that Slurm has."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from submitit.core.utils import UncompletedJobError

from tests.cluster.harness import (
    WAYS,
    Stall,
    as_root,
    assert_nothing_lost,
    attempts,
    call,
    finished_files,
    job_of,
    log_of,
    settle,
    tomphi,
    until,
)
from tomphi.cluster import api, jobs, launch
from tomphi.runs.status import status

pytestmark = [pytest.mark.xdist_group("slurm-interruptions"), pytest.mark.usefixtures("slurm")]
WARNINGS = {"sbatch": ["--batch", "--signal=USR1"], "submitit": ["--signal=USR2"]}


def restarts(job):
    """Of each of its tasks, in their order."""
    rows = call("squeue", "-h", "-r", "-t", "all", "-j", job, "-O", "ArrayTaskID,RestartCnt")
    return [int(row.split()[1]) for row in sorted(rows.splitlines())]


class Held:
    """A submitted run, whose task has finished two shards and is in the third."""

    def __init__(self, run, way):
        self.run, self.way = run, way
        self.stall = Stall(run, 2)
        self.sent = WAYS[way](run)
        self.stall.reached()
        self.job, self.kept = job_of(run), finished_files(run)
        assert status(run).missing == {"phi": [2, 3]}

    def restarts(self):
        (times,) = restarts(self.job)
        return times

    def state(self):
        return attempts(self.run)[-1].state

    def restarted(self, times):
        until(lambda: self.restarts() == times and self.state() == "RUNNING", self.explain)
        self.stall.reached()

    def explain(self):
        return api.status(self.run) + log_of(self.run)

    def finish_by_itself(self, reference, times=(1,)):
        assert_nothing_lost(self.run, reference, self.kept)
        assert self.restarts() in times and self.state() == "COMPLETED"
        if self.way == "submitit":
            assert self.sent[0].result() is None

    def submit_again(self):
        self.stall.lift()
        WAYS[self.way](self.run)
        missing = [shard.id for shard in self.run.manifest.stage("phi").shards[2:]]
        assert attempts(self.run)[-1].shards == missing


def test_a_time_limit_requeues_the_task_or_is_reported(plan, reference, images):
    """All at once, because Slurm looks at the clock only every 30 s."""
    warned = [Held(plan(way, phi=images["phi"]), way) for way in WAYS]
    run = plan("unwarned")
    script = run.folder / "slurm" / "phi.sbatch"
    script.write_text(script.read_text().replace("#SBATCH --signal", "##"))
    unwarned = Held(run, "sbatch")
    for held in warned:
        held.stall.lift()
        as_root("scontrol", "update", f"JobId={held.job}", "EndTime=now+60")
    as_root("scontrol", "update", f"JobId={unwarned.job}", "EndTime=now+2")
    for held in warned:
        until(held.restarts, held.explain)
        as_root("scontrol", "update", f"JobId={held.job}", "TimeLimit=60")  # the cut would last

    settle(run)
    assert "_0 TIMEOUT, log" in api.status(run) and "DUE TO TIME LIMIT" in api.status(run)
    unwarned.submit_again()
    for held in warned:
        held.finish_by_itself(reference)
    assert_nothing_lost(run, reference, unwarned.kept)


def preempt_all():
    call("sbatch", "-p", "urgent", "-N", "2", "-c", "32", "-o", os.devnull, "--wrap=true")


def test_a_preempted_task_goes_on_whatever_the_site_does_with_it(plan, reference):
    """The partitions requeue, cancel, and signal a grace time before they requeue."""
    sites = ["test", "doomed", "warned"]
    every = [Held(plan(way + site, partition=site), way) for site in sites for way in WAYS]
    for held in every:
        held.stall.lift()
    preempt_all()
    for held in every[:4]:
        held.finish_by_itself(reference)
    for held in every[4:]:  # Slurm 24.11 runs any job that had a grace time again when it ends
        held.finish_by_itself(reference, times=(1, 2))
    assert all("DUE TO PREEMPTION" in log_of(held.run) for held in every[:5])


def write_program(path, *lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(["#!/bin/sh", *lines, ""]))
    path.chmod(0o755)
    return path


def test_a_preempted_task_goes_on_however_the_signals_fall(
    plan, reference, slurm, tmp_path, monkeypatch
):
    """Each order of events is forced here. On a busy node they come by chance."""
    # Slurm sends SIGTERM twice, and the second may find the client that requeues the task.
    hits = tmp_path / "hits"
    for client in ["squeue", "scontrol"]:
        write_program(
            tmp_path / "bin" / client,
            f'case "$*" in *PreemptTime* | requeue*) echo {client} >>{hits}; kill $$ ;; esac',
            f'exec {slurm / "bin" / client} "$@"',
        )
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    quick = [Held(plan(way, partition="doomed"), way) for way in WAYS]
    for held in quick:
        held.stall.lift()

    def once(name, condition):
        """A Python that outlasts SIGTERM, in place of the first attempt's."""
        return write_program(
            tmp_path / name,
            f'[ -z "$SLURM_RESTART_COUNT" ] && {condition} &&',
            "  trap '' TERM && echo stuck && exec sleep 600",
            f'exec {sys.executable} "$@"',
        )

    # The worker is slow to die. It is the last task, whose job id is that of its whole array.
    slow = once("slow", '[ "$SLURM_ARRAY_TASK_ID" = 1 ]')
    runs = [plan(f"slow-{way}", partition="doomed", max_tasks=2, python=slow) for way in WAYS]
    for run, send in zip(runs, WAYS.values(), strict=True):
        send(run)
        until(lambda run=run: attempts(run)[0].state == "COMPLETED")
    # submitit itself has not started yet.
    runs.append(plan("starting", partition="doomed"))
    starting = once("starting-python", "true")
    monkeypatch.setattr(launch, "host_python", lambda: [str(starting)])
    api.submit(runs[-1])
    for run in runs:
        until(lambda run=run: "stuck" in log_of(run))

    preempt_all()
    for held in quick:
        held.finish_by_itself(reference)
    for run, expected in zip(runs, [[0, 1], [0, 1], [1]], strict=True):
        assert_nothing_lost(run, reference)
        assert restarts(job_of(run)) == expected
    assert sorted(hits.read_text().split()) == ["scontrol"] * 5 + ["squeue"] * 5


def test_a_sites_srun_function_keeps_its_words_and_its_exit_code():
    script = f'srun() {{ printf "[%s]" "$@"; return 7; }}\n{jobs.AWAITED_SRUN}\nsrun a "b c"\n'
    done = subprocess.run(["bash"], input=script, capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("[a][b c]", 7)


def test_retries_are_capped(plan, reference):
    both = [Held(plan(way, retries=0), way) for way in WAYS]
    script, submitted = both

    def warn(held):
        call("scancel", *WARNINGS[held.way], held.job)

    # An attempt that finished a shard is free. For submitit, each finished shard earns one.
    for held in both:
        warn(held)
    for held in both:
        held.restarted(1)
        warn(held)
    submitted.restarted(2)
    warn(submitted)
    for held in both:
        settle(held.run)
        assert held.state() == "FAILED" and "gave up after" in api.status(held.run)
    assert (script.restarts(), submitted.restarts()) == (1, 2)
    assert "gave up after" in str(submitted.sent[0].exception())
    for held in both:
        held.submit_again()
    for held in both:
        assert_nothing_lost(held.run, reference, held.kept)


def test_requeues_by_slurm_itself_are_capped_too(plan):
    runs = {way: plan(way, retries=0, setup=["echo began; sleep 600"]) for way in WAYS}
    for way, run in runs.items():
        WAYS[way](run)
    for run in runs.values():
        until(lambda run=run: "began" in log_of(run))
        call("scontrol", "requeue", job_of(run))
    for run in runs.values():
        settle(run)
        assert "gave up after 1 " in api.status(run) and log_of(run).count("began") == 1


def kill_the_worker(held):
    """As the kernel does when memory runs out."""
    node = call("squeue", "-h", "-j", held.job, "-o", "%N")
    listing = as_root("scontrol", "listpids", held.job, node)
    pids = [row.split()[0] for row in listing.splitlines()[1:]]
    roots = [psutil.Process(int(pid)) for pid in pids if psutil.pid_exists(int(pid))]
    family = {member for root in roots for member in [root, *root.children(recursive=True)]}
    (worker,) = [member for member in family if "shard" in member.cmdline()]
    worker.send_signal(signal.SIGKILL)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("state", ["CANCELLED", "FAILED"], ids=["scancel", "sigkill"])
def test_a_killed_task_is_reported_without_sacct(plan, reference, way, state):
    assert subprocess.run(["sacct"], capture_output=True).returncode != 0
    held = Held(plan(aggregate={}), way)
    call("scancel", held.job) if state == "CANCELLED" else kill_the_worker(held)
    if way == "submitit":
        assert held.sent[0].exception() is not None
        assert held.sent[0].state == state
        if state == "CANCELLED":
            with pytest.raises(UncompletedJobError):
                held.sent[0].result()
    with pytest.raises(RuntimeError, match=f"(?s)failed: 2-3.*{state}, log .*phi 1: done"):
        api.wait(held.run)
    assert "phi 2-3" in log_of(held.run, "aggregate")
    assert "2 of 4 shards done" in tomphi("status", held.run.folder)

    held.submit_again()
    call("scancel", job_of(held.run, "aggregate"))
    assert_nothing_lost(held.run, reference, held.kept)
