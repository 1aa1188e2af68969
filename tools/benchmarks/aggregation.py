"""Aggregation, criteria and report on a grid of the paper's size.

The shards are filled with rows drawn at random from a small real run, since only their number
matters here.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import tomphi
from tomphi.runs import shardfile
from tomphi.runs.manifest import Run
from tomphi.runs.planning import plan_run
from tools.benchmarks import generated

TASKS = {"first": (7, 2), "second": (7, 2), "third": (7, 2), "fourth": (4, 3)}
MODELS, DEPTH, WIDTH, POOL_TOKENS = 6, 30, 64, 300
# A child's peak memory starts from its parent's, so a small process stands between the two.
MEASURED = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "tomphi", *sys.argv[1:]], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def _real_rows(folder: Path, model: str) -> dict[str, np.ndarray]:
    settings = {"models": [model], "layers": [1], "attention": ["standardized"], "splits": 0}
    study = generated.write_study(folder, {"real": (8, 2)}, POOL_TOKENS, **settings)
    run = plan_run(study, folder / "real", 1e6)
    for stage in ("extract", "phi"):
        tomphi.shard(run, stage, 0)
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


def build(folder: Path) -> tuple[Run, int]:
    models = [str(generated.write_model(folder / str(n), WIDTH, DEPTH, n)) for n in range(MODELS)]
    real = _real_rows(folder, models[0])
    study = generated.write_study(folder, TASKS, POOL_TOKENS, models=models, splits=0)
    run = plan_run(study, folder / "run", 10)
    return run, _fill(run, real)


def aggregate(args: argparse.Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        run, samples = build(Path(folder))
        command = [sys.executable, "-c", MEASURED, "aggregate", str(run.folder)]
        seconds, peak_kb = map(float, subprocess.check_output(command).split()[-2:])
        page = (run.folder / "report.html").stat().st_size
    return {
        "what": f"aggregation, criteria and report of {samples:,} samples",
        "ours_s": seconds,
        "note": f"peak memory {peak_kb / 2**20:.2f} GB; report.html {page / 1e6:.0f} MB",
    }


ROWS = {"aggregate": aggregate}
