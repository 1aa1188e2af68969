"""Aggregation, criteria and report on a grid of the paper's size and shape.

The shards are filled with rows drawn at random from a small real run, since only their number
matters here.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tomphi import api
from tomphi.runs import shardfile
from tomphi.runs.manifest import Run
from tomphi.runs.planning import plan_run
from tools.benchmarks import generated

TASKS = {"first": (7, 2), "second": (7, 2), "third": (7, 2), "fourth": (4, 3)}
MODELS, DEPTH, WIDTH, POOL_TOKENS = 6, 30, 64, 300


def _real_rows(folder: Path, model: str) -> dict[str, np.ndarray]:
    settings = {"models": [model], "layers": [1], "attention": ["standardized"]}
    study = generated.write_study(folder, {"real": (8, 2)}, POOL_TOKENS, **settings)
    run = plan_run(study, folder / "real", 1e6)
    for stage in ("extract", "phi"):
        api.shard(run, stage, 0)
    with shardfile.reading(run, "phi", run.manifest.stage("phi").shards[0]) as file:
        return {n: c[()] for n, c in file["samples"].items() if n not in ("order", "task_rows")}


def _fill(run: Run, real: dict[str, np.ndarray]) -> int:
    random, total = np.random.default_rng(0), 0
    scores = {one["pool"]: len(one["scores"]) for one in run.input(run.manifest.data)["stimuli"]}
    for shard in run.manifest.stage("extract").shards:
        with shardfile.writing(run, "extract", shard):
            pass
    for shard in run.manifest.stage("phi").shards:
        sizes = [len(task["seeds"]) * scores[task["pool"]] for task in shard.tasks]
        rows = random.integers(len(real["reason"]), size=sum(sizes))
        with shardfile.writing(run, "phi", shard) as out:
            for name, column in real.items():
                out[f"samples/{name}"] = column[rows]
            out["samples/order"] = np.zeros(real["responses"][rows].sum(), np.int32)
            out["samples/task_rows"] = np.cumsum([0, *sizes])
            out.attrs["cpu_seconds"] = 0.0
        total += len(rows)
    return total


def build(folder: Path, seeds: int) -> tuple[Run, int]:
    models = [str(generated.write_model(folder / str(n), WIDTH, DEPTH, n)) for n in range(MODELS)]
    real = _real_rows(folder, models[0])
    study = generated.write_study(
        folder, TASKS, POOL_TOKENS, models=models, seeds=list(range(seeds))
    )
    run = plan_run(study, folder / "run", 10)
    return run, _fill(run, real)


def _row(seeds: int, target: str, args: argparse.Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        run, samples = build(Path(folder), seeds)
        start = time.perf_counter()
        command = [sys.executable, "-m", "tomphi", "aggregate", str(run.folder)]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, failed, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if failed:
            raise RuntimeError("tomphi aggregate failed")
        page = (run.folder / "report.html").stat().st_size
    return {
        "what": f"aggregation, criteria and report of {samples:,} samples",
        "ours_s": usage.ru_utime + usage.ru_stime,
        "target": target,
        "note": f"CPU time; {seconds:.0f} s of wall time; {seeds} seeds; "
        f"peak memory {usage.ru_maxrss / 2**20:.2f} GB; report.html {page / 1e6:.0f} MB",
    }


ROWS = {
    "aggregate": partial(_row, 10, "under 600 s and 4 GB"),
    "aggregate-x10": partial(_row, 100, "under ten times that"),
}
