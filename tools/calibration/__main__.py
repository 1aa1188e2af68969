"""Measure the permutation test's false positives and power, and the bias of excess Φ."""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from tools.calibration import excess, null, planted


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.calibration", description=__doc__)
    parser.add_argument("experiment", choices=[*null.SPLITS, "power", "length", "excess"])
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--run", type=Path, help="for false positives: a finished Φ run")
    parser.add_argument("--first", type=int, default=0, help="for those: the first draw's number")
    args = parser.parse_args()
    if args.experiment in null.SPLITS:
        if not args.run:
            parser.error(f"{args.experiment} needs --run")
        draws = range(args.first, args.first + args.draws)
        lines = null.false_positives(args.run, null.SPLITS[args.experiment], draws)
    else:
        simulated = {
            "power": planted.power,
            "length": planted.length_alone,
            "excess": excess.excess,
        }
        lines = simulated[args.experiment](args.draws)
    with threadpool_limits(1):
        for line in lines:
            print(line, flush=True)


if __name__ == "__main__":
    main()
