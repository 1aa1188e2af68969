"""The native Φ engine against PyPhi, in CPU seconds on one core; its threads, sizes and start.

PyPhi runs through `tools.record_reference`, and every state that it is timed on is also compared.
"""

import argparse
import functools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tomphi import iit
from tomphi.iit import limits
from tomphi.runs.local import ONE_THREAD
from tools import networks
from tools.compare_pyphi import disagreements, native
from tools.record_reference import Record, read

ROOT = Path(__file__).parents[2]
SAMPLED_STATES = {"3.0": 6, "4.0": 20}
FIVE_NODES = ("--nodes", "5", "--family", "long walk", "--states", "1")
FIRST_CALLS = """
import time
from tomphi import iit
for version in ("3.0", "4.0"):
    start = time.perf_counter()
    iit.phi([[0.5] * 4] * 16, version)
    print(time.perf_counter() - start)
"""
Row = dict[str, Any]


def recorded(python: str, tool: str, version: str, *cases: str) -> list[Record]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "states.jsonl")
        subprocess.run([python, "-m", tool, str(out), version, *cases], cwd=ROOT, check=True)
        return read(out)


@functools.cache
def pyphi_states(python: str, version: str, *cases: str) -> list[Record]:
    """Have PyPhi analyse some states, and fail unless the native engine agrees on them."""
    rows = recorded(python, "tools.record_reference", version, *cases)
    for row in rows:
        if fields := disagreements(row, native(row)):
            raise RuntimeError(f"{row['name']}, state {row['state']}: PyPhi disagrees on {fields}")
    return rows


def native_seconds(tpms: Any, version: str, states: Any = None, compute: Any = iit.phi) -> float:
    """The median of five runs, after compilation."""
    iit.compile_kernels()
    seconds = []
    for _ in range(5):
        start = time.process_time()
        compute(tpms, version, states)
        seconds.append(time.process_time() - start)
    return float(np.median(seconds))


def as_row(what: str, baseline: float, ours: float, note: str) -> Row:
    times = {"baseline_s": baseline, "ours_s": ours, "ratio": baseline / ours}
    return {"what": what, **times, "note": note}


def _pyphi_network(args: argparse.Namespace, version: str, counts: Path) -> tuple[float, str]:
    """PyPhi's seconds for the visited states of a counted network, from a sample of states."""
    tpms, visited = networks.read_counts(counts)
    states = (visited & np.array([networks.reachable(tpm) for tpm in tpms])).sum(axis=1).mean()
    cases = "--counts", str(counts.resolve()), "--states", str(SAMPLED_STATES[version])
    rows = pyphi_states(str(args.pyphi_python), version, *cases)
    note = f"PyPhi on {len(rows)} seeded states, scaled to the {states:.1f} that a network visits"
    return float(np.mean([row["seconds"] for row in rows]) * states), note


def four_nodes(version: str, counts: Path | None, args: argparse.Namespace) -> Row:
    baseline, note = _pyphi_network(args, version, counts or args.counts)
    tpms, visited = networks.read_counts(counts or args.counts)
    ours = native_seconds(tpms, version, visited) / len(tpms)
    what = f"IIT {version}, a four-node network, against PyPhi"
    return as_row(what, baseline, ours, f"{note}; ours on all {len(tpms)} networks")


def five_nodes(version: str, args: argparse.Namespace) -> Row:
    (row,) = pyphi_states(str(args.pyphi_python), version, *FIVE_NODES)
    ours = native_seconds(row["tpm"], version, np.arange(32) == row["state"])
    what = f"IIT {version}, one state of a five-node network, against PyPhi"
    note = "counted from a generated series of 384 steps; both engines do this state alone"
    return as_row(what, row["seconds"], ours, note)


def sizes(args: argparse.Namespace) -> Row:
    """The costs that `limits.seconds_per_network` estimates."""
    lines = []
    for version in ("3.0", "4.0"):
        for nodes in range(limits.MIN_NODES, limits.MAX_NODES[version] + 1):
            seeds = range(100 if nodes < 5 else 4 if nodes < limits.MAX_NODES[version] else 1)
            tpms = np.array([networks.walk(nodes, 500, np.random.default_rng(s)) for s in seeds])
            measured = native_seconds(tpms, version) / len(tpms)
            estimate = limits.seconds_per_network(version, nodes)
            lines.append(f"IIT {version}, {nodes} nodes: {measured:.2g} s, estimated {estimate}")
    what = "all states of a network counted from a generated series of 500 steps"
    return {"what": what, "note": "\n  ".join(lines)}


def threads(args: argparse.Namespace) -> Row:
    """The two take turns. Each copy of a network is moved a little, so that it is computed."""
    tpms, visited = networks.read_counts(networks.SUBNETWORKS)
    tpms = tpms * np.linspace(0.99, 1, 32)[:, None, None, None]
    iit.compile_kernels()

    def seconds(workers: int) -> float:
        start = time.perf_counter()
        for version in ("3.0", "4.0"):
            iit.phi(tpms, version, visited, workers=workers)
        return time.perf_counter() - start

    one, two = np.median([[seconds(1), seconds(2)] for _ in range(5)], axis=0)
    what = f"Φ of {tpms[..., 0, 0].size:,} networks under both versions, two workers against one"
    return as_row(what, one, two, "wall time; medians of five turns")


@contextmanager
def cold_copy() -> Iterator[Callable[..., str]]:
    """A function that runs Python on a copy of the checkout that has compiled no kernel."""
    with tempfile.TemporaryDirectory() as name:
        for part in ("tomphi", "manifests", "slurm", "containers"):
            shutil.copytree(
                ROOT / part, Path(name, part), ignore=shutil.ignore_patterns("*.kernel")
            )
        unset = {"NUMBA_CACHE_DIR", *ONE_THREAD}
        environment = {key: value for key, value in os.environ.items() if key not in unset}
        environment.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
        environment["XDG_CACHE_HOME"] = str(Path(name, "cache"))
        run = functools.partial(subprocess.check_output, cwd=name, env=environment, text=True)
        yield lambda *arguments: str(run([sys.executable, *arguments]))


def first_phi(args: argparse.Namespace) -> Row:
    with cold_copy() as python:
        first, second = map(float, python("-c", FIRST_CALLS).split())
    note = f"wall time: {first:.1f} s for IIT 3.0, and then {second:.1f} s for 4.0"
    return {"what": "the first Φ after installing", "ours_s": first + second, "note": note}


ROWS: dict[str, Callable[[argparse.Namespace], Row]] = {
    "iit3": functools.partial(four_nodes, "3.0", None),
    "iit4": functools.partial(four_nodes, "4.0", None),
    "subnetwork-iit3": functools.partial(four_nodes, "3.0", networks.SUBNETWORKS),
    "subnetwork-iit4": functools.partial(four_nodes, "4.0", networks.SUBNETWORKS),
    "five-nodes-iit3": functools.partial(five_nodes, "3.0"),
    "five-nodes-iit4": functools.partial(five_nodes, "4.0"),
    "sizes": sizes,
    "threads": threads,
    "first-phi": first_phi,
}
