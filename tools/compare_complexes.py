"""Compare complexes and structures with recordings of PyPhi; exit 1 if any state disagrees.

python -m tools.compare_complexes RECORDING.jsonl...
"""

import argparse
import functools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tomphi import iit
from tomphi.errors import InputError
from tomphi.iit import limits
from tools import networks
from tools.record_reference import Record, read


@functools.cache
def _counted() -> networks.Tpm:
    return networks.read_counts(networks.COUNTS)[0]


def tpm_of(row: Record) -> networks.Tpm:
    return np.array(row["tpm"]) if "tpm" in row else _counted()[int(row["name"].split()[1]) - 1]


def group_of(row: Record) -> str:
    kind = "counted" if "tpm" not in row else "generated" if row["cm"] is None else "sparse"
    return f"{row['version']} {kind}"


def disagreements(row: Record) -> Iterator[str]:
    """What differs from PyPhi by more than the version's tolerance."""
    tpm, state, version, cm = tpm_of(row), row["state"], row["version"], row.get("cm")
    if [one.nodes for one in iit.complexes(tpm, state, version, cm=cm)] != row["complexes"]:
        yield "complexes"
    batch = iit.maximal_complex(tpm, version, np.arange(len(tpm)) == state, cm=cm)
    nodes = next(iter(row["complexes"]), 0)
    theirs = row["structures"].get(str(nodes), {"phi": 0, "system_phi": 0})
    close = (limits.agree(version, vars(batch)[f][state], theirs[f]) for f in ("phi", "system_phi"))
    if batch.nodes[state] != nodes or not all(close):
        yield "maximal complex"
    for mask, theirs in row["structures"].items():
        try:
            ours = iit.structure(tpm, state, version, int(mask), cm=cm)
        except InputError:
            ours = None
        if ours is None or theirs is None:
            yield from [f"{mask}: reachable"] * (ours is not theirs)
        else:
            yield from (f"{mask}: {field}" for field in _differences(ours, theirs))


def _differences(structure: iit.Structure, theirs: Record) -> Iterator[str]:
    ours = {
        **vars(structure),
        "range": [structure.phi_min, structure.phi_max],
        "relations": structure.relation_counts().to_numpy().tolist(),
        "strongest": structure.relations(5)["phi"].tolist(),
        "distinctions": [
            [d.mechanism, *([p.nodes, p.state or p.repertoire, p.phi] for p in (d.cause, d.effect))]
            for d in structure.distinctions
        ],
    }
    for field, value in theirs.items():
        if value is not None and not _same(structure.version, ours[field], value):
            yield field


def _same(version: str, ours: Any, theirs: Any) -> bool:
    if not isinstance(theirs, list):
        return bool(limits.agree(version, ours, theirs))
    pairs = zip(ours or (), theirs, strict=False)
    return len(ours or ()) == len(theirs) and all(_same(version, *pair) for pair in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recordings", type=Path, nargs="+")
    groups: dict[str, Counter[str]] = {}
    for row in (row for path in parser.parse_args().recordings for row in read(path)):
        if fields := list(disagreements(row)):
            print(f"DISAGREES on {fields}: {row['version']}, {row['name']}, state {row['state']}")
        structures = [one for one in row["structures"].values() if one]
        groups.setdefault(group_of(row), Counter()).update(
            {
                "states": 1,
                "complexes": len(row["complexes"]),
                "structures": len(structures),
                "purviews": 2 * sum(len(one["distinctions"]) for one in structures),
                "ranges": sum(bool(one.get("range")) for one in structures),
                "disagree": int(bool(fields)),
            }
        )
    for group, counts in sorted(groups.items()):
        print(f"IIT {group}: " + ", ".join(f"{count} {what}" for what, count in counts.items()))
    raise SystemExit(any(counts["disagree"] for counts in groups.values()))


if __name__ == "__main__":
    main()
