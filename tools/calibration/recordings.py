"""The series study's test, on simulated recordings of 17 subjects, from a table to its tests.

Subjects differ in their own rhythm, in coupling and in scale. Two networks have four channels each.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import tomphi
from tomphi.runs.planning import plan_run
from tomphi.stats.limits import ALPHA
from tomphi.studies.series import measuring
from tomphi.studies.series.settings import SeriesStudy
from tomphi.studies.series.stored import packed
from tools.calibration.trial import rate

SUBJECTS, POINTS = 17, 245
CONDITIONS = ["awake", "mild", "deep", "recovery"]
NETWORKS = {"first": ["c0", "c1", "c2", "c3"], "second": ["c4", "c5", "c6", "c7"]}


@dataclass(frozen=True)
class Plan:
    coupling: float = 0.0  # added to the first network while awake
    present: float = 1.0  # the share of the recordings that were made; 0 is one a subject
    awake_points: int = POINTS


def simulated(number: int, plan: Plan) -> pd.DataFrame:
    """Each channel follows its own last value, and that of the next in its network's ring."""
    random = np.random.default_rng([number, round(100 * plan.coupling)])
    shape = SUBJECTS, len(CONDITIONS), 2, 4
    own, ring = (random.uniform(0, most, (SUBJECTS, 1, 2, 1)) for most in (0.4, 0.2))
    ring = ring + plan.coupling * np.outer(np.arange(4) == 0, [1, 0])[..., None]
    values = random.normal(size=(max(POINTS, plan.awake_points) + 20, *shape))
    for time in range(1, len(values)):
        values[time] += own * values[time - 1] + ring * np.roll(values[time - 1], 1, axis=-1)
    values = (values[20:] * random.lognormal(size=(SUBJECTS, 1, 2, 4))).round(4)
    made = random.random(shape[:2]) < plan.present
    made[np.arange(SUBJECTS), random.permutation(SUBJECTS) % len(CONDITIONS)] = True
    return pd.concat(
        pd.DataFrame(values[: POINTS if at else plan.awake_points, subject, at].reshape(-1, 8))
        .add_prefix("c")
        .assign(subject=f"s{subject + 1}", condition=CONDITIONS[at])
        for subject, at in np.argwhere(made).tolist()
    )


def finished(series: pd.DataFrame | Path, **keys: Any) -> tomphi.Results:
    """A whole study, in this process and with no report."""
    with tempfile.TemporaryDirectory() as folder:
        run = plan_run({"kind": "series", "series": series, **keys}, Path(folder, "run"), 1e6)
        tomphi.shard(run, "phi", 0)
        return tomphi.aggregate(run, with_report=False)


def trial(number: int, plan: Plan, **keys: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """calibrated.csv and pairs.csv, of raw Φ."""
    keys |= {"networks": NETWORKS, "conditions": CONDITIONS, "controls": False, "seed": number}
    results = finished(simulated(number, plan), **keys)
    return results.calibrated, results.pairs


def size(draws: int) -> Iterator[str]:
    designs: dict[str, tuple[Plan, dict[str, Any]]] = {
        "each subject in all four": (Plan(), {}),
        "the same, a trend": (Plan(), {"ordered": True}),
        "each in one": (Plan(present=0), {}),
        "each in one to four": (Plan(present=0.3), {}),
        "awake twice as long, matched": (Plan(awake_points=2 * POINTS), {}),
        "the same, full": (Plan(awake_points=2 * POINTS), {"length": "full"}),
    }
    yield "| design | p, IIT 3.0 | p, IIT 4.0 | any family-wise p | any pair's |"
    for name, (plan, keys) in designs.items():
        found = [trial(number, plan, **keys) for number in range(draws)]
        rates = [[table["p"][case] <= ALPHA for table, _ in found] for case in (0, 1)]
        rates += [[one[at]["p_familywise"].min() <= ALPHA for one in found] for at in (0, 1)]
        yield f"| {name} | {' | '.join(map(rate, rates))} |"


def in_epochs(draws: int) -> Iterator[str]:
    """Four uncoupled binary nodes, of which both assumptions hold, at any lag."""
    yield "| epochs | lag | Markov test | independence | mean Φ 3.0 | excess ± standard error |"
    for epochs, points, lag in ((1, 600, 1), (10, 60, 1), (60, 10, 1), (1, 600, 3), (10, 60, 3)):
        keys = {"kind": "series", "series": ".", "versions": "3.0", "lag": lag, "surrogates": 2}
        study, found = SeriesStudy.model_validate(keys), []
        for number in range(draws):
            chance = np.random.default_rng(number).random((epochs, points, 4))
            flips = chance < [0.4, 0.3, 0.2, 0.1]
            flips[:, 0] = chance[:, 0] < 0.5
            states = (flips.cumsum(axis=1) % 2 @ [1, 2, 4, 8]).ravel()
            stored = packed(states, np.full(epochs, points))
            found.append(pd.DataFrame(measuring.of_binary(stored, 4, lag, study)))
        own = pd.concat(found)
        rates = " | ".join(rate(own[name] <= ALPHA) for name in ("markov_p", "independence_p"))
        excess = f"{own['excess3'].mean():+.4f} ± {own['excess3'].sem():.4f}"
        yield f"| {epochs} of {points} | {lag} | {rates} | {own['phi3'].mean():.3f} | {excess} |"
