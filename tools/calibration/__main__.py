"""Measure the error rates and power of the tests. The number of draws of each is fixed here."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from tools.calibration import (
    arrays,
    chains,
    confounds,
    covariates,
    ensemble,
    estimators,
    excess,
    forecasts,
    guesses,
    ladder,
    null,
    outcomes,
    planted,
    recordings,
    rivals,
    splits,
)

SIMULATED: dict[str, tuple[Callable[[int], Iterator[str]], int]] = {
    "assumptions-size": (chains.size, 1000),
    "assumptions-power": (chains.power, 1000),
    "power": (planted.power, 200),
    "length": (planted.length_alone, 200),
    "excess": (excess.excess, 1000),
    "excess-test": (planted.excess_test, 400),
    "outcomes-size": (outcomes.size, 400),
    "outcomes-power": (outcomes.power, 100),
    "guessing": (guesses.rates, 2000),
    "arrays-size": (arrays.size, 400),
    "arrays-power": (arrays.power, 50),
    "splits": (splits.rates, 400),
    "series-size": (recordings.size, 500),
    "series-epochs": (recordings.in_epochs, 1000),
    "series-confounds": (
        partial(confounds.rates, [*confounds.CONFOUNDS, *confounds.COUPLINGS]),
        200,
    ),
    "series-harder": (partial(confounds.rates, [*confounds.EPOCHS, *confounds.HARDER]), 100),
    "series-covariates": (covariates.rates, 2000),
}
# `estimators` needs a run with the baseline of shuffled words.
ON_A_RUN: dict[str, tuple[Callable[[Path, int], Iterator[str]], int]] = {
    "ensemble-size": (ensemble.false_positives, 400),
    "ensemble-power": (ensemble.power, 20),
    "ensemble-reliability": (ensemble.split_half, 10),
    "beyond": (rivals.rates, 100),
    "ladder": (ladder.null, 500),
    "ladder-probes": (ladder.probes_alone, 10_000),
    "ladder-length": (ladder.length_alone, 300),
    "estimators": (estimators.report, 20),
    "forecast-paper": (partial(forecasts.check, "paper"), 200),
    "forecast-pooled": (partial(forecasts.check, "pooled"), 200),
}
NULL_DRAWS = 400


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.calibration", description=__doc__)
    parser.add_argument("experiment", choices=["false-positives", *ON_A_RUN, *SIMULATED])
    parser.add_argument("--run", type=Path, help="for those on real states: a finished Φ run")
    args = parser.parse_args()
    if args.experiment in SIMULATED:
        experiment, draws = SIMULATED[args.experiment]
        lines = experiment(draws)
    elif args.run and args.experiment in ON_A_RUN:
        on_a_run, draws = ON_A_RUN[args.experiment]
        lines = on_a_run(args.run, draws)
    elif args.run:
        tables = (
            null.false_positives(args.run, s, range(NULL_DRAWS)) for s in null.SPLITS.values()
        )
        lines = (line for table in tables for line in table)
    else:
        parser.error(f"{args.experiment} needs --run")
    with threadpool_limits(1):
        for line in lines:
            print(line, flush=True)


if __name__ == "__main__":
    main()
