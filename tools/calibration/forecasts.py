"""What `tomphi power` predicts from a small pilot, against the power on subsamples of a run.

The subsamples keep their real scores, the two highest. A shift is planted on top of their real
effect, so that the whole is one for which the pilot predicts a given power.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from tomphi.measures.catalog import PHI
from tomphi.network.method import SamplingMethod
from tomphi.network.sampling import Responses
from tomphi.stats import calibration, power
from tomphi.stats.criteria import seed_means
from tomphi.stats.limits import ALPHA, LEAST_PERMUTATIONS
from tomphi.studies.phi.followup import forecast, replay
from tools.calibration import trial
from tools.calibration.corpus import stories

PILOT, SIZES, STIMULI, POWERS = 50, (25, 50, 100), (5, 3), (0.5, 0.8)
VERSIONS, SEEDS = ("3.0", "4.0"), [42, 43]
FIRST_DRAW = 3000  # those before it had a part in the design of the forecast


def _subsample(random: np.random.Generator, responses: Responses, size: int) -> np.ndarray:
    cells = [np.flatnonzero(responses.scores == level) for level in responses.levels[-2:]]
    return np.sort(np.concatenate([random.permutation(cell)[:size] for cell in cells]))


@dataclass(frozen=True)
class _PilotSource(replay.Stimulus):
    members: np.ndarray

    def phi(
        self,
        methods: Sequence[SamplingMethod],
        permutations: range,
        part: tuple[np.ndarray, Responses] | None = None,
    ) -> np.ndarray:
        assert part
        return super().phi(methods, permutations, (self.members[part[0]], part[1]))


@dataclass(frozen=True)
class _Pilot(replay.Case):
    """The case, as if only some of its answers had been collected."""

    estimator: str

    @property
    def method(self) -> SamplingMethod:
        return super().method.updated(method=self.estimator)

    @cached_property
    def stimuli(self) -> list[replay.Stimulus]:
        random, found = np.random.default_rng(PILOT), []
        for one in replay.Case(self.run, self.row).stimuli:
            members = _subsample(random, one.responses, PILOT)
            few = one.responses.among(members, "pilot")
            how = one.version, SEEDS, one.measure
            found.append(_PilotSource(one.folder, one.fields, few, *how, members))
        return list(found)


def _draw(folder: Path, method: SamplingMethod, size: int, number: int) -> np.ndarray:
    """(3, labellings, stimuli): the slope of Φ in each version, and of a planted shift of 1."""
    random, case = np.random.default_rng([size, number]), []
    for story in stories(folder):
        members = _subsample(random, story.responses, size)
        case.append((story.part(members), story.responses.among(members, f"{size} {number}")))
    metrics = trial.metrics(case, method, SEEDS, versions=VERSIONS)
    planted = [
        [np.corrcoef(own.scores, own.shuffled(k))[0, 1] for _, own in case]
        for k in range(LEAST_PERMUTATIONS + 1)
    ]
    slopes = [calibration.rises(seed_means(metrics[PHI.column(one)])) for one in VERSIONS]
    return np.array([*slopes, planted])


def _found(slopes: np.ndarray, count: int) -> float:
    """The share of draws with p ≤ 0.05. Each takes `count` stimuli, in turn."""
    own = (np.roll(one, number, axis=1)[:, :count] for number, one in enumerate(slopes))
    nets = np.array([calibration.effect_of(one).net for one in own])
    return float((calibration.p_values(nets)[0] <= ALPHA).mean())


def _rows(folder: Path, estimator: str, draws: int) -> Iterator[dict[str, object]]:
    cases_ = [replay.find(folder, row) for row in range(len(VERSIONS))]
    pilots = [_Pilot(one.run, one.row, estimator) for one in cases_]
    measured = [forecast.measure(one, 1, False) for one in pilots]
    models = [power.Resampled(shape, LEAST_PERMUTATIONS) for _, shape in measured]
    for size in SIZES:
        numbers = tqdm(range(FIRST_DRAW, FIRST_DRAW + draws), mininterval=60)
        found = np.array([_draw(folder, pilots[0].method, size, number) for number in numbers])
        for (at, model), count in product(enumerate(models), STIMULI):
            real = np.nanmean(found[:, at, 0] - np.nanmean(found[:, at, 1:], axis=1))
            noise, valid = measured[at][0].set_index("responses").loc[size, ["noise", "valid"]]
            least = [model.least_size(count * valid, wanted, 2 * size) for wanted in POWERS]
            for effect in (real, *np.sign(real) * noise * np.array(least)):
                normal = abs(effect) / noise * np.sqrt(count * valid), LEAST_PERMUTATIONS
                yield {
                    "version": VERSIONS[at],
                    "responses": size,
                    "stimuli": count,
                    "planted": effect != real,
                    "effect": effect,
                    "if_normal": power.power(*normal),
                    "predicted": model.power(abs(effect) / noise, count * valid, 2 * size),
                    "found": _found(found[:, at] + (effect - real) * found[:, -1], count),
                }


def check(estimator: str, folder: Path, draws: int) -> Iterator[str]:
    table = pd.DataFrame(_rows(folder, estimator, draws))
    gaps = 100 * (table["found"] - table["predicted"])
    yield table.assign(gap=gaps).round(3).to_string(index=False)
    yield (
        f"{(gaps.abs() <= 10 + 1e-9).sum()} of {len(gaps)} are within 10 points; the gaps run from "
        f"{gaps.min():.1f} to {gaps.max():.1f}, with a mean of {gaps.mean():.1f}"
    )
