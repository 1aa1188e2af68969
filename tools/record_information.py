"""Record hoi's decomposition and antropy's Lempel-Ziv phrases for a few seeded series.

hoi needs JAX, and antropy compiles for over 10 s on import, so the tests read their values.
In a venv of its own, after `pip install antropy hoi`:

python tools/record_information.py tests/measures/recorded.json
"""

import argparse
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

# hoi has no Φ_R. It is the sum of the atoms that hold synergy or pass from one node to the other.
REVISED_PHI_ATOMS = ["rts", "str", "sts", "stu1", "stu2", "u1ts", "u2ts", "u1tu2", "u2tu1"]
CASES = [  # nodes, length, and the chance that the next state is a random one
    (2, 200, 0.2),
    (2, 200, 0.6),
    (3, 200, 0.3),
    (4, 50, 1.0),
    (4, 300, 0.1),
    (4, 300, 0.5),
    (5, 300, 0.3),
    (8, 300, 0.2),
]


def series(nodes: int, length: int, noise: float, seed: int) -> np.ndarray:
    """States that follow a random rule, with noise."""
    rng = np.random.default_rng(seed)
    rule = rng.integers(2**nodes, size=2**nodes)
    states = rng.integers(2**nodes, size=length)
    for time in np.flatnonzero(rng.random(length - 1) > noise):
        states[time + 1] = rule[states[time]]
    return states


def record(states: np.ndarray, nodes: int) -> dict[str, Any]:
    """One series, a byte a state, with the libraries' values."""
    from antropy import lziv_complexity
    from hoi.metrics import AtomsPhiID

    def mean_atoms(atoms: list[str], on: np.ndarray) -> float:
        return float(AtomsPhiID(on, verbose=False).fit(method="binning", atoms=atoms).mean())

    on = states[:, None] >> np.arange(nodes) & 1
    # hoi 0.0.7 gives u2tu1 when asked for u2ts. With the nodes in reverse, that atom is u1ts.
    others = [atom for atom in REVISED_PHI_ATOMS if atom != "u2ts"]
    return {
        "nodes": nodes,
        "synergy": mean_atoms(["sts"], on),
        "revised_phi": mean_atoms(others, on) + mean_atoms(["u1ts"], on[:, ::-1]),
        "phrases": int(lziv_complexity(states)),
        "states": bytes(states.tolist()).hex(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    recorded = {
        "versions": {name: version(name) for name in ("antropy", "hoi")},
        "cases": [record(series(*case, seed), case[0]) for seed, case in enumerate(CASES)],
    }
    out.write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    main()
