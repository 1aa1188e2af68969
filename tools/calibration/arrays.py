"""The answer's error rate and power on a user's arrays, each draw a whole study."""

import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import tomphi
from tomphi.runs.planning import plan_run
from tomphi.stats.limits import LEAST_PERMUTATIONS
from tools.calibration.trial import rate

WIDTH = 8
MEMORY = 0.4  # of each dimension's own last value


def series(random: np.random.Generator, tokens: int, coupling: float, width: int = WIDTH) -> Any:
    """(tokens, width): each dimension follows itself, and by `coupling` its neighbour in a ring."""
    values = random.normal(size=(tokens, width))
    for time in range(1, tokens):
        values[time] += MEMORY * values[time - 1] + coupling * np.roll(values[time - 1], 1)
    return values


def generated(seed: int, coupling: float = 0.0, longer: int = 0) -> dict[str, Any]:
    """Two stimuli with 20 arrays a score. Those of score 1 are coupled, or `longer`."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"stimulus": np.repeat(["a", "b"], 40), "score": np.tile([0, 1], 40)})
    arrays = [
        series(random, int(random.integers(15, 30)) + longer * score, coupling * score)
        for score in table["score"]
    ]
    return {"responses": table, "activations": arrays}


def _found(study: dict[str, Any], seed: int) -> bool:
    quick = {"subnetworks": 2, "seeds": [seed], "permutations": LEAST_PERMUTATIONS, "splits": 0}
    with tempfile.TemporaryDirectory() as folder:
        run = plan_run(study | quick, folder, 1000)
        tomphi.shard(run, "phi", 0)
        return bool(tomphi.aggregate(run, with_report=False).answer.found)


def size(draws: int) -> Iterator[str]:
    """With no coupling."""
    yield "no difference: " + rate([_found(generated(seed), seed) for seed in range(draws)])
    ends = (generated(seed, longer=10) | {"window": "last 20"} for seed in range(draws))
    yield "10 tokens longer, last 20: " + rate(list(map(_found, ends, range(draws))))


def power(draws: int) -> Iterator[str]:
    hits = [_found(generated(seed, coupling=0.4), seed) for seed in range(draws)]
    yield f"a coupling of 0.4: {rate(hits)}"
