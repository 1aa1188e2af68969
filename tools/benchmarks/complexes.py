"""Complexes against PyPhi, in CPU seconds on one core.

Every state that PyPhi is timed on is also compared.
"""

import argparse
import functools
from collections.abc import Callable

import numpy as np

from tomphi import iit
from tools import compare_complexes, networks
from tools.benchmarks.engine import (
    Row,
    as_row,
    native_seconds,
    recorded,
)

COMPLEX_STATES = {"3.0": 4, "4.0": 40, "4.0-2026": 40}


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


ROWS: dict[str, Callable[[argparse.Namespace], Row]] = {
    "complex-iit3": functools.partial(maximal, "3.0"),
    "complex-iit4": functools.partial(maximal, "4.0"),
    "complex-2026": functools.partial(maximal, "4.0-2026"),
}
