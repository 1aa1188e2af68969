"""Measure tomphi against its baselines: one core against one core, in the same run."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from tomphi.runs.local import ONE_THREAD
from tools.networks import COUNTS

MODULES = [
    "engine",
    "complexes",
    "search",
    "solvers",
    "extraction",
    "mindreading",
    "study",
    "aggregation",
    "cluster",
    "series",
]


def _line(name: str, row: dict[str, Any]) -> str:
    figures = [
        f"{label} {row[key]:{form}}{unit}"
        for key, label, form, unit in (
            ("baseline_s", "baseline", ".4g", " s"),
            ("ours_s", "tomphi", ".4g", " s"),
            ("ratio", "ratio", ",.2f", ""),
        )
        if row.get(key) is not None
    ]
    return f"{name}: {row['what']}\n  {', '.join(figures)}\n  {row['note']}"


def main() -> None:
    if any(os.environ.get(name) != value for name, value in ONE_THREAD.items()):
        command = [sys.executable, "-m", "tools.benchmark", *sys.argv[1:]]
        os.execve(sys.executable, command, os.environ | ONE_THREAD)  # libraries read it on import
    rows: dict[str, Callable[[argparse.Namespace], dict[str, Any]]] = {}
    for module in MODULES:
        rows |= import_module(f"tools.benchmarks.{module}").ROWS
    parser = argparse.ArgumentParser(prog="python -m tools.benchmark", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: {' '.join(rows)}")
    parser.add_argument("--counts", type=Path, default=COUNTS, help="other networks, as JSON Lines")
    parser.add_argument("--pyphi-python", default=sys.executable, help="a Python with PyPhi")
    parser.add_argument("--study", type=Path, help="the Φ study whose texts extraction reads")
    parser.add_argument("--json", type=Path, help="a file to append each row to")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(rows):
        parser.error(f"no row {min(unknown)!r}; the rows are {', '.join(rows)}")
    for name in args.rows or rows:
        row = rows[name](args)
        print(_line(name, row), flush=True)
        if args.json:
            with args.json.open("a") as file:
                print(json.dumps({"row": name, **row}), file=file)


if __name__ == "__main__":
    main()
