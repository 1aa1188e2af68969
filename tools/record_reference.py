r"""Record PyPhi's values, a JSON line a state. Run it again and it resumes.

python -m tools.record_reference OUT.jsonl 4.0 --states 1000
python -m tools.record_reference OUT.jsonl 3.0 --nodes 3 --seeds 3 --states 2

These made the recording that the tests hold the engine against:

    record="python -m tools.record_reference tests/iit/recorded.jsonl"
    for version in 3.0 4.0; do
      $record $version --nodes 2 --seeds 3 --states 4
      $record $version --nodes 3 --seeds 3 --states 2
      $record $version --nodes 5 --family "long walk" --states 2
      $record $version --nodes 6 --family "long walk"
    done
    $record 4.0 --nodes 4 --seeds 3
    $record 3.0 --nodes 4
    # A state whose Φ depends on how a half is rounded.
    $record 3.0 --nodes 4 --seeds 99 --states 16 \
        --only "long walk, 4 nodes, seed 98:12"
    # Probabilities moved by a few millionths, so that ties are only just so.
    $record 3.0 --nodes 3 --blur --seeds 2
    $record 3.0 --nodes 3 --blur --seeds 17 --states 2 \
        --only "blurred copy ring, 3 nodes, seed 16:2"
    $record 3.0 --nodes 4 --blur --seeds 12 --states 2 \
        --only "blurred logic ring, 4 nodes, seed 11:11"
"""

import argparse
import itertools
import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from tomphi.iit import limits, reference
from tomphi.iit.connections import inputs_of
from tools import networks

FORMAT = 1
Record = dict[str, Any]


def read(path: Path) -> list[Record]:
    """The finished lines of a recording."""
    lines = path.read_text().splitlines(keepends=True)
    return [json.loads(line) for line in lines if line.endswith("\n")]


def record(version: str, case: networks.Case) -> Record:
    """One state's values, and the CPU seconds that they took."""
    inputs, start = None if case.cm is None else inputs_of(case.cm), time.process_time()
    found = reference.analyse(case.tpm, case.state, version, inputs)
    seconds = round(time.process_time() - start, 4)
    if found is None:
        raise SystemExit(f"{case.name}: PyPhi finds state {case.state} unreachable")
    return {"seconds": seconds, **found._asdict(), "tpm": case.tpm, "cm": case.cm}


def append(
    path: Path,
    version: str,
    cases: Iterable[networks.Case],
    analyse: Callable[[networks.Case], Record],
) -> None:
    """Append the cases that `path` does not hold yet."""
    analyse(networks.Case("", networks.families(2, 0)["generic"], 0))  # imports are not timed
    with path.open("a+") as file:
        file.truncate(path.read_bytes().rfind(b"\n") + 1)
        done = {(row["version"], row["name"], row["state"]) for row in read(path)}
        for case in cases:
            if (version, case.name, case.state) not in done:
                row = {"format": FORMAT, "version": version, "name": case.name, "state": case.state}
                line = json.dumps(row | analyse(case), separators=(",", ":"), default=_plain)
                print(line, file=file, flush=True)


def _plain(value: Any) -> Any:
    return np.asarray(value).tolist()


def arguments(doc: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=doc.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("version", choices=list(limits.MAX_NODES))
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
    parser.add_argument("--sparse", action="store_true", help="families with missing connections")
    parser.add_argument("--blur", action="store_true", help="move probabilities by millionths")
    return parser


def chosen_cases(args: argparse.Namespace) -> Iterable[networks.Case]:
    cases: Iterable[networks.Case]
    if args.nodes is None:
        cases = itertools.islice(networks.counted_cases(args.counts, seed=0), args.states)
    else:
        cases = networks.family_cases(args.nodes, args.seeds, args.states, args.sparse, args.blur)
    if args.family:
        cases = (case for case in cases if case.name.partition(",")[0] in args.family)
    if args.only:
        cases = (case for case in cases if f"{case.name}:{case.state}" in args.only)
    return cases


def main() -> None:
    args = arguments(__doc__).parse_args()
    append(args.out, args.version, chosen_cases(args), lambda case: record(args.version, case))


if __name__ == "__main__":
    main()
