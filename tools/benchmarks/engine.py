"""The native Φ engine against PyPhi and iitx, in CPU seconds on one core.

PyPhi runs through `tools.record_reference`, and every state that it is timed on is also compared.
Run on its own, this prints the costs that `limits.seconds_per_network` estimates.
"""

import argparse
import functools
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tomphi import iit
from tomphi.iit import limits
from tools import networks
from tools.compare_pyphi import disagreements, native
from tools.record_reference import Record, read

ROOT = Path(__file__).parents[2]
SAMPLED_STATES = {"3.0": 12, "4.0": 40}
FIVE_NODES = ("--nodes", "5", "--family", "long walk", "--states", "2")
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


def _pyphi_network(args: argparse.Namespace, version: str) -> tuple[float, str]:
    """PyPhi's seconds for the visited states of a counted network, from a sample of states."""
    tpms, visited = networks.read_counts(args.counts)
    states = (visited & np.array([networks.reachable(tpm) for tpm in tpms])).sum(axis=1).mean()
    cases = "--counts", str(Path(args.counts).resolve()), "--states", str(SAMPLED_STATES[version])
    rows = pyphi_states(str(args.pyphi_python), version, *cases)
    note = f"PyPhi on {len(rows)} seeded states, scaled to the {states:.1f} that a network visits"
    return float(np.mean([row["seconds"] for row in rows]) * states), note


def four_nodes(version: str, args: argparse.Namespace) -> Row:
    baseline, note = _pyphi_network(args, version)
    tpms, visited = networks.read_counts(args.counts)
    ours = native_seconds(tpms, version, visited) / len(tpms)
    what = f"IIT {version}, a four-node network, against PyPhi"
    return as_row(what, baseline, ours, f"{note}; ours on all {len(tpms)} networks")


def against_iitx(args: argparse.Namespace) -> Row:
    tpms = networks.read_counts(args.counts)[0]
    tpms = tpms[np.random.default_rng(0).permutation(len(tpms))[:4]]
    command = [str(args.iitx_python), str(Path(__file__).with_name("iitx_peer.py"))]
    done = subprocess.run(
        command, input=json.dumps(tpms.tolist()), stdout=subprocess.PIPE, text=True, check=True
    )
    theirs = json.loads(done.stdout)
    phi = iit.phi(tpms, "4.0").phi
    same = np.isclose(phi, theirs["phi"], rtol=1e-6).sum()
    note = (
        f"{len(tpms)} seeded networks; iitx jitted and batched over states, compilation not "
        f"counted; its Φ is ours in {same} of {np.isfinite(phi).sum()} reachable states"
    )
    what = "IIT 4.0, all 16 states of a network, against iitx"
    return as_row(what, theirs["seconds"], native_seconds(tpms, "4.0") / len(tpms), note)


def five_nodes(version: str, args: argparse.Namespace) -> Row:
    rows = pyphi_states(str(args.pyphi_python), version, *FIVE_NODES)
    states = np.isin(np.arange(32), [row["state"] for row in rows])
    ours = native_seconds(rows[0]["tpm"], version, states)
    what = f"IIT {version}, two states of a five-node network, against PyPhi"
    note = "counted from a generated series of 384 steps; both engines do these two states alone"
    return as_row(what, sum(row["seconds"] for row in rows), ours, note)


def six_nodes(args: argparse.Namespace) -> Row:
    baseline, note = _pyphi_network(args, "4.0")
    tpms = [networks.walk(6, 1000, np.random.default_rng(seed)) for seed in range(4)]
    what = "IIT 4.0, all 64 states of six nodes, against PyPhi on four nodes"
    note += f"; ours on {len(tpms)} networks counted from generated series of 1,000 steps"
    return as_row(what, baseline, native_seconds(tpms, "4.0") / len(tpms), note)


ROWS: dict[str, Callable[[argparse.Namespace], Row]] = {
    "iit3": functools.partial(four_nodes, "3.0"),
    "iit4": functools.partial(four_nodes, "4.0"),
    "iitx": against_iitx,
    "five-nodes-iit3": functools.partial(five_nodes, "3.0"),
    "five-nodes-iit4": functools.partial(five_nodes, "4.0"),
    "six-nodes": six_nodes,
}


def main() -> None:
    for version in ("3.0", "4.0"):
        for nodes in range(limits.MIN_NODES, limits.MAX_NODES[version] + 1):
            seeds = range(100 if nodes < 5 else 4 if nodes < limits.MAX_NODES[version] else 1)
            tpms = np.array([networks.walk(nodes, 500, np.random.default_rng(s)) for s in seeds])
            measured = native_seconds(tpms, version) / len(tpms)
            estimate = limits.seconds_per_network(version, nodes)
            print(f"IIT {version}, {nodes} nodes: {measured:.2g} s a network, estimated {estimate}")


if __name__ == "__main__":
    main()
