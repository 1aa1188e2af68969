"""Compare the native engine with recordings of PyPhi; exit 1 if any state disagrees.

python -m tools.compare_pyphi RECORDING.jsonl...
"""

import argparse
from pathlib import Path

import numpy as np

from tomphi import iit
from tomphi.iit import limits
from tools.record_reference import Record, read

NUMBERS = ("phi", "system_phi", "mechanism_phi", "by_mechanism")


def native(row: Record) -> Record:
    """The native engine's values for a recorded state."""
    wanted = np.arange(len(row["tpm"])) == row["state"]
    result = iit.phi(row["tpm"], row["version"], wanted, cm=row.get("cm"))
    return {name: values[row["state"]] for name, values in result.arrays().items()}


def disagreements(row: Record, ours: Record) -> list[str]:
    """The fields on which the two engines differ by more than the version's tolerance."""
    fields = [f for f in NUMBERS if not limits.agree(row["version"], row[f], ours[f]).all()]
    return fields + ["tied"] * bool(row["tied"] != ours["tied"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recordings", type=Path, nargs="+")
    groups: dict[tuple[str, str, int], list[Record]] = {}
    for path in parser.parse_args().recordings:
        for row in read(path):
            groups.setdefault((path.name, row["version"], len(row["tpm"][0])), []).append(row)

    failures = 0
    for (file, version, nodes), rows in sorted(groups.items()):
        pairs = [(row, native(row)) for row in rows]
        worst = {f: max(np.abs(ours[f] - row[f]).max() for row, ours in pairs) for f in NUMBERS}
        print(
            f"{file}: IIT {version}, {nodes} nodes: {len(rows)} states of "
            f"{len({row['name'] for row in rows})} networks, {sum(r['tied'] for r in rows)} tied, "
            f"{np.mean([row['seconds'] for row in rows]):.3g} s a state in PyPhi\n"
            "  largest differences: " + ", ".join(f"{f} {gap:.1e}" for f, gap in worst.items())
        )
        for row, ours in pairs:
            if fields := disagreements(row, ours):
                failures += 1
                print(
                    f"  DISAGREES on {', '.join(fields)}: {row['name']}, state {row['state']} "
                    f"(Φ {ours['phi']:.9g}, PyPhi {row['phi']:.9g})"
                )
    raise SystemExit(f"{failures} states disagree" if failures else 0)


if __name__ == "__main__":
    main()
