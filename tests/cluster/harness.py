"""The test cluster, and ways to drive and disturb a run on it."""

import json
import os
import shutil
import subprocess
import sys
import time

import pandas as pd

from tomphi import atomic
from tomphi.cluster import api
from tomphi.cluster.progress import progress
from tomphi.resources import resource
from tomphi.runs import finish
from tomphi.runs.status import status

MAX_ARRAY_SIZE = 3
PATIENCE_S = 240
WAYS = {"sbatch": api.sbatch, "submitit": api.submit}
FINEST = 1e-9  # seconds a shard: one stimulus, or one draw


def call(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def as_root(program, *words):
    return call(*["sudo", "-n"] * (os.geteuid() != 0), shutil.which(program), *words)


def tomphi(*words, code=0, **options):
    """What the command prints."""
    done = subprocess.run(
        [sys.executable, "-m", "tomphi", *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=2 * PATIENCE_S,
        **options,
    )
    assert done.returncode == code, done.stdout
    return done.stdout


def until(condition, explain=lambda: ""):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.3)
    return found


def write_toml(path, keys):
    lines = [f"{k} = {json.dumps(v, default=str)}" for k, v in keys.items() if type(v) is not dict]
    for name, table in keys.items():
        if type(table) is dict:
            lines += [f"{name}.{k} = {json.dumps(v, default=str)}" for k, v in table.items()]
    path.write_text("\n".join(lines) + "\n")
    return path


def write_study(folder, model, **changes):
    """Four stimuli; at the finest cut, four shards in each stage."""
    demo = resource("manifests/demo")
    keys = {
        "responses": demo / "responses.csv",
        "stimuli": demo / "stimuli.csv",
        "tasks": ["False belief"],
        "models": [str(model)],
        "layers": [2],
        "attention": ["standardized"],
        "controls": ["temporal"],
        "seeds": [42],
        "versions": ["4.0"],
        "budgets": [50, 100, 150],
        "markov_df": "full",
        "splits": 0,
    }
    return write_toml(folder / "study.toml", keys | changes)


def attempts(run, stage="phi"):
    return [attempt for attempt in progress(run).attempts if attempt.stage == stage]


def job_of(run, stage="phi"):
    return attempts(run, stage)[-1].job


def log_of(run, stage="phi"):
    return "".join(attempt.log.read_text() for attempt in attempts(run, stage) if attempt.log)


def settle(run):
    """Wait until no shard is in the queue."""
    until(
        lambda: all(attempt.stage == "aggregate" for attempt in progress(run).live),
        lambda: api.status(run),
    )


def finished_files(run):
    """A shard that is written again gets another inode."""
    return {path: path.stat().st_ino for path in run.folder.glob("shards/*/*.h5")}


def assert_same_samples(folder, expected):
    ours, theirs = (pd.read_csv(one / "samples.csv") for one in (folder, expected))
    assert theirs["valid"].sum() >= 4 and theirs["phi4"].nunique() >= 4
    pd.testing.assert_frame_equal(ours, theirs, rtol=0, atol=1e-9)


def assert_nothing_lost(run, reference, kept=None):
    """The run gives the samples of an undisturbed one, and redid none of the `kept` files."""
    settle(run)
    assert not status(run).missing, api.status(run)
    assert (kept or {}).items() <= finished_files(run).items()
    finish.merge(run, with_report=False)
    assert_same_samples(run.folder, reference.folder)


class Stall:
    """Hold a Φ shard in the middle of its work: an input that it alone reads becomes a pipe."""

    def __init__(self, run, index):
        self.run, self.pipe = run, None
        key = run.manifest.stage("phi").shards[index].tasks[0]["pool"]
        self.path = run.folder / "inputs" / f"{key}.json"
        self.content = self.path.read_bytes()
        self.path.unlink()
        os.mkfifo(self.path)

    def _open(self):
        try:
            return os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:  # nobody reads yet
            return None

    def reached(self):
        """Wait until a task is held."""
        pipe = until(self._open, lambda: api.status(self.run) + log_of(self.run))
        if self.pipe:
            os.close(self.pipe)
        self.pipe = pipe

    def lift(self):
        """Let later tasks through; the one that is held stays so."""
        atomic.write_text(self.path, self.content.decode())

    def release(self):
        """Let the task that is held go on."""
        os.write(self.pipe, self.content)
        os.close(self.pipe)
