"""Measure the permutation test's false positives and power, and the bias of excess Φ."""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from tools.calibration import excess, null, planted


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.calibration", description=__doc__)
    parser.add_argument("experiment", choices=["null", "power", "length", "excess"])
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--run", type=Path, help="for null: a run whose states are extracted")
    args = parser.parse_args()
    if args.experiment == "null" and not args.run:
        parser.error("null needs --run")
    experiments = {
        "null": lambda draws: null.false_positives(args.run, draws),
        "power": planted.power,
        "length": planted.length_alone,
        "excess": excess.excess,
    }
    with threadpool_limits(1):
        for line in experiments[args.experiment](args.draws):
            print(line, flush=True)


if __name__ == "__main__":
    main()
