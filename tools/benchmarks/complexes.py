"""Complexes and the largest systems against PyPhi, in CPU seconds on one core.

Every state that PyPhi is timed on is also compared.
"""

import argparse
import functools
import time
from collections.abc import Callable

import numpy as np

from tomphi import iit
from tomphi.iit import limits
from tools import compare_complexes, networks
from tools.benchmarks.engine import (
    SAMPLED_STATES,
    Row,
    as_row,
    native_seconds,
    pyphi_states,
    recorded,
)

COMPLEX_STATES = {"3.0": 8, "4.0": 60, "4.0-2026": 60}
LARGE_STATES = 4


def maximal(version: str, args: argparse.Namespace) -> Row:
    cases = "--states", str(COMPLEX_STATES[version])
    rows = recorded(str(args.pyphi_python), "tools.record_complexes", version, *cases)
    for row in rows:
        if fields := list(compare_complexes.disagreements(row)):
            raise RuntimeError(f"{row['name']}, state {row['state']}: PyPhi disagrees on {fields}")
    tpms, visited = networks.read_counts(networks.COUNTS)
    found = iit.maximal_complex(tpms, version, visited)
    sizes = [mask.bit_count() for mask in found.nodes[np.isfinite(found.phi)].tolist()]
    states = len(sizes)
    ours = native_seconds(tpms, version, visited, iit.maximal_complex) / states
    what = f"IIT {version}, the maximal complex of a state of four nodes, against PyPhi"
    note = f"PyPhi on {len(rows)} seeded states; ours on all {states:,}, with each complex's Φ"
    note += f"; complexes of 0 to 4 nodes: {np.bincount(sizes, minlength=5).tolist()}"
    return as_row(what, float(np.mean([row["seconds"] for row in rows])), ours, note)


def largest(version: str, args: argparse.Namespace) -> Row:
    cases = "--counts", str(networks.COUNTS), "--states", str(SAMPLED_STATES[version])
    rows, nodes = pyphi_states(str(args.pyphi_python), version, *cases), limits.MAX_NODES[version]
    iit.compile_kernels()
    seconds = []
    for seed in range(LARGE_STATES):
        families = networks.families(nodes, seed)
        for tpm in (families["long walk"], families["generic"]):
            state = np.random.default_rng(seed).choice(np.flatnonzero(networks.reachable(tpm)))
            start = time.process_time()
            iit.structure(tpm, state, version).relation_counts()
            seconds.append(time.process_time() - start)
    what = f"IIT {version}, the structure of one state of {nodes} nodes, against PyPhi on four"
    note = (
        f"PyPhi on {len(rows)} seeded states; ours on {len(seconds)} dense generated networks, "
        f"counted and random, of which the slowest takes {max(seconds):.2g} s"
    )
    baseline = float(np.mean([row["seconds"] for row in rows]))
    return as_row(what, baseline, float(np.mean(seconds)), note)


ROWS: dict[str, Callable[[argparse.Namespace], Row]] = {
    "complex-iit3": functools.partial(maximal, "3.0"),
    "complex-iit4": functools.partial(maximal, "4.0"),
    "complex-2026": functools.partial(maximal, "4.0-2026"),
    "six-nodes-iit3": functools.partial(largest, "3.0"),
    "eight-nodes": functools.partial(largest, "4.0"),
}
