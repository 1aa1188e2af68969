"""signal.csv: each step's test, over the stimuli of a case and corrected over the whole run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from tomphi.stats import calibration
from tomphi.studies.phi.analysis.ladder import FOUND, NOT_STORED, PROBED, rung
from tomphi.studies.phi.baselines import families
from tomphi.studies.phi.stages.samples.probes import Probed


@dataclass(frozen=True)
class Step:
    statistic: np.ndarray  # for each labelling, the observed scores first
    auc: float
    stimuli: int
    two_sided: bool = False
    stored: bool = True
    aucs: np.ndarray = field(default_factory=lambda: np.empty(0))  # of each stimulus
    read: np.ndarray = field(default_factory=lambda: np.empty(0, bool))  # those in the statistic

    @property
    def size(self) -> np.ndarray:
        z = calibration.standardized(self.statistic[None])[0]
        return np.abs(z) if self.two_sided else z


def _weighted(values: np.ndarray, weights: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """The mean of the values that there are."""
    total = (weights * ~np.isnan(values)).sum(axes)
    return np.asarray(np.nansum(values * weights, axes) / np.where(total > 0, total, np.nan))


def probed_steps(
    stimuli: Sequence[tuple[Probed, list[float]] | None],
    scores: list[float],
    labellings: int,
    trend: bool = False,
) -> dict[str, tuple[Step, Step]]:
    """Plain and net of length, from each stimulus's probes and its own list of scores."""

    def places(levels: list[float]) -> dict[object, int]:
        return {None: 0} if trend else {pair: at for at, pair in enumerate(combinations(levels, 2))}

    pairs = places(scores)
    aucs = np.full((len(PROBED), 2, len(stimuli), len(pairs)), np.nan)
    statistics, weights = np.full((*aucs.shape, labellings), np.nan), np.zeros(aucs.shape[2:])
    stored = np.ones(len(PROBED), bool)
    for at, (probed, levels) in ((at, one) for at, one in enumerate(stimuli) if one):
        held = places(levels)
        into, own = ([one[pair] for pair in pairs if pair in held] for one in (pairs, held))
        statistics[:, :, at, into] = probed.statistics[:, :, own, :labellings]
        aucs[:, :, at, into], weights[at, into] = probed.aucs[:, :, own], probed.weights[own]
        stored &= probed.stored
    statistics[~stored], aucs[~stored] = np.nan, np.nan

    def step(at: int, net: int) -> Step:
        read = ~np.isnan(statistics[at, net, :, :, 0]).all(axis=1)
        return Step(
            _weighted(statistics[at, net], weights[..., None], (0, 1)),
            float(_weighted(aucs[at, net], weights, (0, 1))),
            int(read.sum()),
            stored=bool(stored[at]),
            aucs=_weighted(aucs[at, net], weights, (1,)),
            read=read,
        )

    return {name: (step(at, 0), step(at, 1)) for at, name in enumerate(PROBED)}


def _tests(table: pd.DataFrame, steps: list[Step], labellings: np.ndarray) -> dict[str, Any]:
    size = np.array([step.size for step in steps])
    p, familywise, within = np.full((3, len(steps)), np.nan)
    rungs = np.array([rung(step) for step in table["step"]])
    for family in families(table):
        p[family], familywise[family] = calibration.upper_tail(size[family])
        for name in set(rungs[family]):
            own = family & (rungs == name)
            within[own] = calibration.upper_tail(size[own])[1]
    # Φ is what the study set out to test, so it has the verdict of calibrated.csv.
    deciding = familywise.copy()
    deciding[rungs == "phi"] = within[rungs == "phi"]
    shuffles = ~np.isnan(size[:, 1:])
    verdicts = map(calibration.conclusion, p, deciding, shuffles.sum(axis=1), labellings)
    return {
        "verdict": [
            NOT_STORED if not step.stored else FOUND if verdict == calibration.REAL else verdict
            for step, verdict in zip(steps, verdicts, strict=True)
        ],
        "auc": [step.auc for step in steps],
        "z": size[:, 0],
        "p": p,
        "p_familywise": familywise,
        "p_step": within,
    }


def table(rows: list[dict[str, Any]], steps: list[tuple[Step, Step]]) -> pd.DataFrame:
    """`rows` name each pair of steps, and give its `baseline` and `labellings`."""
    named = pd.DataFrame(rows)
    labellings = named.pop("labellings").to_numpy()
    plain, net = (_tests(named, list(own), labellings) for own in zip(*steps, strict=True))
    columns = plain | {f"net_{name}": values for name, values in net.items()}
    found = named.assign(**columns, stimuli=[one.stimuli for one, _ in steps])
    return found[[*found.columns.drop("baseline"), "baseline"]]
