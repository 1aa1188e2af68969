"""A whole study at the paper's width, from stored states to report; two workers; start-up."""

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
from pathlib import Path
from typing import Any

import numpy as np

import tomphi
from tomphi.network.transitions import state_by_node
from tomphi.runs.local import run_locally
from tomphi.runs.manifest import Run
from tomphi.runs.planning import plan_run
from tomphi.studies.phi.analysis.results_file import load_tables
from tools.benchmarks import generated, search

PYPHI_STATES = {"3.0": 8, "4.0": 24}
PYPHI_SECONDS = """
import sys, time, numpy as np
from tomphi import iit
given = np.load(sys.argv[1])
iit.phi(np.full((4, 2), 0.5), sys.argv[2], engine="pyphi")
start = time.process_time()
iit.phi(given["tpms"], sys.argv[2], given["states"], "pyphi")
print(time.process_time() - start)
"""


@contextmanager
def _extracted(stimuli: int, layers: int, shard_seconds: float) -> Iterator[Run]:
    """40 samples for each stimulus and layer, half of them spatial."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study = generated.write_study(
            folder,
            {"generated": (stimuli, 2)},
            generated.POOL_TOKENS,
            models=[str(generated.write_model(folder / "model", search.WIDTH, layers))],
            layers=list(range(1, layers + 1)),
            attention=["standardized"],
        )
        run = plan_run(study, folder / "run", shard_seconds)
        for index in range(len(run.manifest.stage("extract").shards)):
            tomphi.shard(run, "extract", index)
        yield run


def _cpu_seconds() -> float:
    return sum(os.times()[:4])  # of this process and its finished children


def _pyphi_seconds(run: Run, python: str) -> tuple[float, int]:
    """PyPhi's mean for a sample, from random visited states; and the number of valid samples."""
    results = load_tables(run.folder)
    networks, states = np.nonzero(results.array("occupancy"))
    tpms, total = state_by_node(results.array("counts")), 0.0
    for version, count in PYPHI_STATES.items():
        chosen = np.random.default_rng(0).choice(len(states), count, replace=False)
        path = run.folder / "states.npz"
        np.savez(path, tpms=tpms[networks[chosen]], states=np.eye(16, dtype=bool)[states[chosen]])
        seconds = subprocess.check_output([python, "-c", PYPHI_SECONDS, path, version])
        total += float(seconds.split()[-1]) / count * len(states)
    return total / len(tpms), len(set(networks))


def whole_study(args: argparse.Namespace) -> dict[str, Any]:
    with _extracted(stimuli=21, layers=12, shard_seconds=30) as run:
        planned = sum(shard.seconds for shard in run.manifest.stage("phi").shards)
        start = _cpu_seconds()
        command = [sys.executable, "-m", "tomphi", "run", run.manifest.study_path]
        subprocess.run([*command, "--out", run.folder], capture_output=True, check=True)
        ours = _cpu_seconds() - start
        samples = len(load_tables(run.folder).samples)
        pyphi, valid = _pyphi_seconds(run, args.pyphi_python)
    baseline = pyphi + statistics.mean(search.with_scikit_learn(c)[0] for c in search.CONTROLS)
    return {
        "what": f"{samples:,} samples at D = {search.WIDTH}, stored states to report, a sample",
        "baseline_s": baseline,
        "ours_s": ours / samples,
        "ratio": baseline * samples / ours,
        "note": f"generated states; {valid:,} valid; {ours:.0f} CPU seconds in all, and the plan "
        f"estimated {planned:.0f}; PyPhi is scaled from {PYPHI_STATES} states of this run",
    }


def two_workers(args: argparse.Namespace) -> dict[str, Any]:
    seconds = {}
    with _extracted(stimuli=6, layers=4, shard_seconds=1) as run:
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
        "note": f"wall time for 960 samples at D = {search.WIDTH}, the workers' start included",
    }


def start_up(args: argparse.Namespace) -> dict[str, Any]:
    def seconds(*arguments: str | Path) -> float:
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "tomphi", *arguments], capture_output=True, check=True
        )
        return time.perf_counter() - start

    with _extracted(stimuli=2, layers=1, shard_seconds=1) as run:
        commands: list[list[str | Path]] = [["--help"], ["status", run.folder]]
        times = [statistics.median(seconds(*command) for _ in range(5)) for command in commands]
    return {
        "what": "start-up",
        "ours_s": max(times),
        "note": f"--help {times[0]:.2f} s, status {times[1]:.2f} s; medians of five",
    }


ROWS = {"study": whole_study, "workers": two_workers, "start": start_up}
