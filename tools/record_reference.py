"""Record PyPhi's values, a JSON line a state. Run it again and it resumes.

python -m tools.record_reference OUT.jsonl 4.0 --states 1000
python -m tools.record_reference OUT.jsonl 3.0 --nodes 3 --seeds 3 --states 2
"""

import argparse
import itertools
import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from tomphi.iit import reference
from tools import networks

FORMAT = 1
Record = dict[str, Any]


def read(path: Path) -> list[Record]:
    """The finished lines of a recording."""
    lines = path.read_text().splitlines(keepends=True)
    return [json.loads(line) for line in lines if line.endswith("\n")]


def record(path: Path, version: str, cases: Iterable[networks.Case]) -> None:
    """Append the cases that `path` does not hold yet, each with the CPU seconds that it took."""
    reference.analyse(networks.families(2, 0)["generic"], 0, version)  # imports are not timed
    with path.open("a+") as file:
        file.truncate(path.read_bytes().rfind(b"\n") + 1)
        done = {(row["version"], row["name"], row["state"]) for row in read(path)}
        for name, tpm, state in cases:
            if (version, name, state) in done:
                continue
            start = time.process_time()
            found = reference.analyse(tpm, state, version)
            seconds = round(time.process_time() - start, 4)
            if found is None:
                raise SystemExit(f"{name}: PyPhi finds state {state} unreachable")
            row = {"format": FORMAT, "version": version, "name": name, "state": state}
            row |= {"seconds": seconds, **found._asdict(), "tpm": tpm}
            print(json.dumps(row, separators=(",", ":"), default=_plain), file=file, flush=True)


def _plain(value: Any) -> Any:
    return np.asarray(value).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("version", choices=["3.0", "4.0"])
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--counts",
        type=Path,
        default=networks.COUNTS,
        help="other counted networks, a JSON line each",
    )
    source.add_argument("--nodes", type=int, help="the seeded families, at this size")
    parser.add_argument("--states", type=int, default=1, help="in all, or of each family's network")
    parser.add_argument("--seeds", type=int, default=1, help="networks of each family")
    parser.add_argument("--family", action="append", help="keep to these families")
    parser.add_argument("--only", action="append", metavar="NAME:STATE", help="keep to these cases")
    args = parser.parse_args()
    cases: Iterable[networks.Case]
    if args.nodes is None:
        cases = itertools.islice(networks.counted_cases(args.counts, seed=0), args.states)
    else:
        cases = networks.family_cases(args.nodes, args.seeds, args.states)
    if args.family:
        cases = (case for case in cases if case.name.partition(",")[0] in args.family)
    if args.only:
        cases = (case for case in cases if f"{case.name}:{case.state}" in args.only)
    record(args.out, args.version, cases)


if __name__ == "__main__":
    main()
