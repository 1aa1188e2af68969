"""Aggregation, criteria and report on a grid of the paper's size, and with many shuffles.

The shards are filled with rows drawn at random from a small real run, since only their number
matters here.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import tomphi
from tomphi.resources import resource
from tomphi.runs import shardfile
from tomphi.runs.manifest import Run
from tomphi.runs.planning import plan_run
from tomphi.studies.phi.stages.samples import shards
from tomphi.studies.phi.stages.samples.plan import LADDER, SHUFFLED, group_of
from tomphi.studies.phi.stages.samples.probes import PROBED, Probed
from tools.benchmarks import generated

TASKS = {"first": (7, 2), "second": (7, 2), "third": (7, 2), "fourth": (4, 3)}
MODELS, DEPTH, WIDTH, POOL_TOKENS = 6, 30, 64, 300
SHUFFLES = 9999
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


def build(folder: Path, seeds: int) -> tuple[Run, int]:
    models = [str(generated.write_model(folder / str(n), WIDTH, DEPTH, n)) for n in range(MODELS)]
    real = _real_rows(folder, models[0])
    study = generated.write_study(
        folder, TASKS, POOL_TOKENS, models=models, seeds=list(range(seeds)), splits=0
    )
    run = plan_run(study, folder / "run", 10)
    return run, _fill(run, real)


def build_shuffled(folder: Path) -> tuple[Run, int]:
    """The demo, really run, and then with more shuffles that repeat its own at random."""
    shutil.copytree(resource("manifests/demo"), folder, dirs_exist_ok=True)
    study = folder / "paper.toml"
    real = Run(tomphi.run(study, folder / "run", progress=False).folder)
    known = {}
    for shard in real.manifest.stage("phi").shards:
        with shardfile.reading(real, "phi", shard) as file:
            table = {name: column[()] for name, column in file.get("shuffled", {}).items()}
        for position, task in enumerate(shard.tasks):
            if group_of(task) == SHUFFLED:
                own = np.arange(*table["task_rows"][position : position + 2])
                count = len(range(*task["permutations"])) * len(task["seeds"])
                known[task["series"]] = table, own.reshape(count, -1)
    more = f"permutations = {SHUFFLES}\nsplits = 1"
    study.write_text(re.sub(r"permutations = \d+", more, study.read_text()))
    run, random = plan_run(study, real.folder, 300), np.random.default_rng(0)
    for index in tomphi.status(run).missing["phi"]:
        shard, parts = run.manifest.stage("phi").shards[index], []
        for task in shard.tasks:
            table, rows = known[task["series"]]
            drawn = random.choice(
                rows, len(range(*task["permutations"])) * len(task["seeds"])
            ).ravel()
            parts.append({name: v[drawn] for name, v in table.items() if name != "task_rows"})
        with shardfile.writing(run, "phi", shard) as out:
            joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
            shards.write(out, SHUFFLED, joined, [len(part["reason"]) for part in parts])
            out.attrs["cpu_seconds"] = 0.0
            for task in (task for task in shard.tasks if group_of(task) == LADDER):
                pairs = comb(len(set(run.input(task["pool"])["scores"])), 2)
                statistics = random.normal(size=(len(PROBED), 2, pairs, 1 + SHUFFLES))
                made_up = statistics.astype(np.float32), statistics[..., 0], np.ones(pairs)
                Probed(*made_up, np.ones(len(PROBED), bool)).write(out.create_group(task["key"]))
    return run, len(pd.read_csv(run.folder / "samples.csv")) * (1 + SHUFFLES)


def _row(
    make: Callable[[Path], tuple[Run, int]], how: str, args: argparse.Namespace
) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        run, samples = make(Path(folder))
        start = time.perf_counter()
        command = [sys.executable, "-c", MEASURED, "aggregate", str(run.folder)]
        seconds, peak_kb = map(float, subprocess.check_output(command).split()[-2:])
        wall, page = time.perf_counter() - start, (run.folder / "report.html").stat().st_size
    return {
        "what": f"aggregation, criteria and report of {samples:,} samples",
        "ours_s": seconds,
        "note": f"CPU time; {wall:.0f} s of wall time; {how}; "
        f"peak memory {peak_kb / 2**20:.2f} GB; report.html {page / 1e6:.0f} MB",
    }


ROWS = {
    "aggregate": partial(_row, partial(build, seeds=10), "10 seeds"),
    "aggregate-x10": partial(_row, partial(build, seeds=100), "100 seeds"),
    "aggregate-shuffles": partial(_row, build_shuffled, f"the demo with {SHUFFLES:,} shuffles"),
}
