"""signal.csv: each step's test, over the stimuli of a case and corrected over the whole run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from tomphi.stats import calibration
from tomphi.stats.calibration import Verdict
from tomphi.studies.phi.analysis.ladder import FOUND, NOT_STORED, rung
from tomphi.studies.phi.baselines import families
from tomphi.studies.phi.stages.samples.probes import PROBED, Probed


@dataclass(frozen=True)
class Step:
    """One step of one case, either plain or net of length."""

    statistic: np.ndarray  # for each labelling, the observed scores first
    auc: float
    stimuli: int
    two_sided: bool = False
    stored: bool = True
    anywhere: np.ndarray | None = None  # the size of a second test: see `calibration.Anywhere`
    aucs: np.ndarray = field(default_factory=lambda: np.empty(0))  # of each stimulus
    read: np.ndarray = field(default_factory=lambda: np.empty(0, bool))  # those in the statistic

    @property
    def size(self) -> np.ndarray:
        """The statistic standardised, so that a large value speaks against chance."""
        z = calibration.standardized(self.statistic[None])[0]
        size = np.abs(z) if self.two_sided else z
        return size if self.anywhere is None else np.fmax(size, self.anywhere)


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
        if trend:
            return {None: 0}
        return {pair: place for place, pair in enumerate(combinations(levels, 2))}

    pairs = places(scores)
    aucs = np.full((len(PROBED), 2, len(stimuli), len(pairs)), np.nan)
    statistics = np.full((*aucs.shape, labellings), np.nan)
    weights = np.zeros(aucs.shape[2:])
    stored = np.ones(len(PROBED), bool)
    for stimulus, entry in enumerate(stimuli):
        if entry is None:
            continue
        probed, levels = entry
        probed_pairs = places(levels)
        shared = [pair for pair in pairs if pair in probed_pairs]
        target = [pairs[pair] for pair in shared]
        source = [probed_pairs[pair] for pair in shared]
        statistics[:, :, stimulus, target] = probed.statistics[:, :, source, :labellings]
        aucs[:, :, stimulus, target] = probed.aucs[:, :, source]
        weights[stimulus, target] = probed.weights[source]
        stored &= probed.stored
    statistics[~stored] = aucs[~stored] = np.nan

    def step(number: int, net: int) -> Step:
        read = ~np.isnan(statistics[number, net, :, :, 0]).all(axis=1)
        return Step(
            statistic=_weighted(statistics[number, net], weights[..., None], (0, 1)),
            auc=float(_weighted(aucs[number, net], weights, (0, 1))),
            stimuli=int(read.sum()),
            stored=bool(stored[number]),
            aucs=_weighted(aucs[number, net], weights, (1,)),
            read=read,
        )

    return {name: (step(number, 0), step(number, 1)) for number, name in enumerate(PROBED)}


def _verdict(step: Step, verdict: Verdict) -> str:
    if not step.stored:
        return NOT_STORED
    return FOUND if verdict == Verdict.SIGNIFICANT else verdict


def _tests(table: pd.DataFrame, steps: list[Step], labellings: np.ndarray) -> dict[str, Any]:
    size = np.array([step.size for step in steps])
    p, familywise, within = np.full((3, len(steps)), np.nan)
    rungs = np.array([rung(step) for step in table["step"]])
    for family in families(table):
        p[family], familywise[family] = calibration.upper_tail(size[family])
        for name in set(rungs[family]):
            alike = family & (rungs == name)
            within[alike] = calibration.upper_tail(size[alike])[1]
    # Φ is what the study set out to test, so it has the verdict of calibrated.csv.
    deciding = familywise.copy()
    deciding[rungs == "phi"] = within[rungs == "phi"]
    shuffles = ~np.isnan(size[:, 1:])
    verdicts = map(calibration.conclusion, p, deciding, shuffles.sum(axis=1), labellings)
    return {
        "verdict": list(map(_verdict, steps, verdicts)),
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
    plain, net = (_tests(named, list(side), labellings) for side in zip(*steps, strict=True))
    columns = plain | {f"net_{name}": values for name, values in net.items()}
    signal = named.assign(**columns, stimuli=[step.stimuli for step, _ in steps])
    return signal[[*signal.columns.drop("baseline"), "baseline"]]
