"""The series study's test, on simulated recordings of 17 subjects, from a CSV file to its tables.

Subjects differ in their own rhythm, in coupling and in scale. Two networks have four channels each.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi.stats.limits import ALPHA
from tomphi.studies.series import analysis, inputs, stage
from tomphi.studies.series.binary import packed
from tomphi.studies.series.settings import SeriesStudy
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


def trial(number: int, plan: Plan, **keys: Any) -> tuple[pd.DataFrame, ...]:
    """samples.csv, calibrated.csv and pairs.csv, through a run's own functions."""
    with tempfile.TemporaryDirectory() as folder:
        simulated(number, plan).to_csv(path := Path(folder, "long.csv"), index=False)
        given = {"series": path, "networks": NETWORKS, "conditions": CONDITIONS, "seed": number}
        study = SeriesStudy.model_validate({"kind": "series", **given, **keys})
        found = inputs.prepare(study)
    stored = {key: series for pack in found.parts for key, series in pack.items()}
    rows = found.data["samples"]
    samples = pd.DataFrame([r | stage.measure(stored[r["states"]], 4, study) for r in rows])
    tested = analysis.calibrated(samples, CONDITIONS, study)
    assert tested is not None
    return samples, tested[0], analysis.pairs(samples, CONDITIONS, study)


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
        found = [trial(number, plan, **keys)[1:] for number in range(draws)]
        rates = [[table["p"][case] <= ALPHA for table, _ in found] for case in (0, 1)]
        rates += [[one[at]["p_familywise"].min() <= ALPHA for one in found] for at in (0, 1)]
        yield f"| {name} | {' | '.join(map(rate, rates))} |"


def power(draws: int) -> Iterator[str]:
    yield "| coupling | IIT 3.0 | IIT 4.0 | the other network, either |"
    for coupling in (0.1, 0.2, 0.3):
        tables = (trial(number, Plan(coupling))[1] for number in range(draws))
        found = np.array([table["p_familywise"] <= ALPHA for table in tables])
        rates = map(rate, np.c_[found[:, :2], found[:, 2:].any(axis=1)].T)
        yield f"| {coupling} | {' | '.join(rates)} |"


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
            found.append(stage.measure(packed(states, np.full(epochs, points)), 4, study))
        own = pd.DataFrame(found)
        rates = " | ".join(rate(own[name] <= ALPHA) for name in ("markov_p", "independence_p"))
        excess = f"{own['excess3'].mean():+.4f} ± {own['excess3'].sem():.4f}"
        yield f"| {epochs} of {points} | {lag} | {rates} | {own['phi3'].mean():.3f} | {excess} |"
