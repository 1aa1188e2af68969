"""Whole studies at the paper's width, from stored states to report; the demo; start-up."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import h5py

import tomphi
from tomphi import iit
from tomphi.compile import compile_all
from tomphi.runs.local import run_locally
from tomphi.runs.manifest import Run
from tomphi.runs.planning import plan_run
from tomphi.studies.phi.stages.samples.compute import compute_samples
from tomphi.studies.phi.stages.samples.plan import SHUFFLED, group_of
from tools.benchmarks import generated, search
from tools.benchmarks.engine import Row, cold_copy

DEFAULT: dict[str, Any] = {"method": "ensemble", "baselines": []}
PAPER: dict[str, Any] = {"method": "paper", "attention": ["standardized"]}


@contextmanager
def _extracted(stimuli: int, shard_seconds: float, **settings: Any) -> Iterator[Run]:
    """One layer. Each stimulus has two scores, of a hundred answers each."""
    compile_all()
    with tempfile.TemporaryDirectory() as name:
        folder, tasks = Path(name), {"generated": (stimuli, 2)}
        model = str(generated.write_model(folder / "model", search.WIDTH, depth=1))
        study = generated.write_study(
            folder, tasks, generated.POOL_TOKENS, models=[model], layers=[1], **settings
        )
        run = plan_run(study, folder / "run", shard_seconds)
        for index in range(len(run.manifest.stage("extract").shards)):
            tomphi.shard(run, "extract", index)
        yield run


def phi_stage(settings: dict[str, Any], args: argparse.Namespace) -> Row:
    with _extracted(5, 30, **settings) as run:
        shards, start = run.manifest.stage("phi").shards, time.process_time()
        for index in range(len(shards)):
            tomphi.shard(run, "phi", index)
        seconds = time.process_time() - start
    return {
        "what": f"the Φ stage of 5 stimuli at D = {search.WIDTH}, method {settings['method']!r}",
        "ours_s": seconds,
        "note": f"generated states; `plan` says {sum(shard.seconds for shard in shards):.0f} s",
    }


def _time_shuffles(run: Run) -> tuple[float, float, int]:
    """The seconds of a run's shuffles, with storing; those within the engine; and the networks."""
    phi, calls = iit.phi, []

    def timed(tpms: Any, *arguments: Any, **options: Any) -> iit.PhiResult:
        start = time.process_time()
        result = phi(tpms, *arguments, **options)
        calls.append((time.process_time() - start, len(tpms) * (result.version == "3.0")))
        return result

    start = time.process_time()
    for shard in run.manifest.stage("phi").shards:
        if tasks := [task for task in shard.tasks if group_of(task) == SHUFFLED]:
            with patch.object(iit, "phi", timed), h5py.File(run.folder / "timed.h5", "w") as out:
                compute_samples(run, replace(shard, tasks=tasks), out)
    seconds, networks = map(sum, zip(*calls, strict=True))
    return time.process_time() - start, seconds, networks


def shuffle(args: argparse.Namespace) -> Row:
    with _extracted(2, 30, **DEFAULT) as run:
        seconds, engine, networks = _time_shuffles(run)
    return {
        "what": f"a subnetwork under one shuffle, at D = {search.WIDTH}",
        "ours_s": seconds / networks,
        "note": f"of {networks:,}; all else takes {seconds / engine - 1:.0%} of the engine's time",
    }


def demo(args: argparse.Namespace) -> Row:
    with cold_copy() as python:
        start = time.perf_counter()
        python("-m", "tomphi", "demo")
        seconds = time.perf_counter() - start
    note = f"wall time on {os.cpu_count()} cores, with the model downloaded"
    return {"what": "tomphi demo, from cold kernels to its report", "ours_s": seconds, "note": note}


def two_workers(args: argparse.Namespace) -> Row:
    seconds = {}
    with _extracted(4, 1, **DEFAULT) as run:
        for workers in (1, 2):
            shutil.rmtree(run.folder / "shards" / "phi", ignore_errors=True)
            start = time.perf_counter()
            run_locally(run, workers, progress=False)
            seconds[workers] = time.perf_counter() - start
    return {
        "what": "the Φ stage on two workers, against one",
        "baseline_s": seconds[1],
        "ours_s": seconds[2],
        "ratio": seconds[1] / seconds[2],
        "note": f"wall time for 4 stimuli at D = {search.WIDTH}, the workers' start included",
    }


def start_up(args: argparse.Namespace) -> Row:
    def seconds(*arguments: str | Path) -> float:
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "tomphi", *arguments], capture_output=True, check=True
        )
        return time.perf_counter() - start

    with _extracted(2, 1, **DEFAULT) as run:
        commands: list[list[str | Path]] = [["--help"], ["status", run.folder]]
        times = [statistics.median(seconds(*command) for _ in range(5)) for command in commands]
    return {
        "what": "start-up",
        "ours_s": max(times),
        "note": f"--help {times[0]:.2f} s, status {times[1]:.2f} s; medians of five",
    }


ROWS = {
    "shuffle": shuffle,
    "study": partial(phi_stage, DEFAULT),
    "paper-study": partial(phi_stage, PAPER),
    "workers": two_workers,
    "demo": demo,
    "start": start_up,
}
