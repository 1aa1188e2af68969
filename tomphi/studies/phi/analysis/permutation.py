"""Every test of every case, built up one model and layer at a time."""

from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from tomphi.iit.limits import TAGS
from tomphi.stats import calibration, reliability
from tomphi.stats.criteria import seed_means
from tomphi.studies.phi import baselines
from tomphi.studies.phi.analysis import cases, pairs
from tomphi.studies.phi.analysis.comparisons import ByStimulus
from tomphi.studies.phi.analysis.ladder import PROBED
from tomphi.studies.phi.analysis.ladder import table as ladder
from tomphi.studies.phi.analysis.ladder.networks import Networks
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.stages.samples.columns import Table
from tomphi.studies.phi.stages.samples.compute import responses_of
from tomphi.studies.phi.stages.samples.gather import Gatherer, Layer
from tomphi.studies.phi.stages.samples.probes import Probed

MANY_LABELLINGS = 10**9  # where their count stops
REPEATED = ["criteria_met", "criterion3_grouped"]  # in calibrated.csv, before its own columns
APPENDED = ["mean_phi", "reliability", "reliability_net", "baseline"]  # and after them


class _Case:
    """One setting and one comparison of scores. Of each shuffle it keeps only a few means."""

    def __init__(self, at: tuple[int, ...], analysis: cases.Analysis, versions: list[str]) -> None:
        self.at, self.analysis, self.contrast = at, analysis, analysis.contrast
        self.means: dict[str, list[np.ndarray]] = {version: [] for version in versions}
        self.met: dict[str, list[bool]] = {version: [] for version in versions}
        self.networks = {version: Networks(version, self.contrast) for version in versions}

    def metrics(self, table: Table) -> cases.Metrics:
        """Its part of a table of some draws, as (draws, stimuli, scores, seeds)."""
        place: Any = (slice(None), *self.at)
        return {name: self.analysis.select_each(own[place]) for name, own in table.items()}

    def add(self, table: Table, shuffled: bool) -> None:
        block = self.metrics(table)
        draws = [{name: own[k] for name, own in block.items()} for k in range(len(block["reason"]))]
        for version, means in self.means.items():
            # In one layout, so that sums run in one order whatever the size of the block.
            means.append(seed_means(np.ascontiguousarray(block[cases.scalar(version)])))
            self.met[version] += [
                cases.meets_all(one, version, self.contrast) for one in draws if shuffled
            ]
            self.networks[version].add(block)

    def terms(self, version: str) -> np.ndarray:
        return self.contrast.terms(np.concatenate(self.means[version]))

    def level(self, version: str) -> np.ndarray:
        """Each stimulus's Φ, averaged over the scores."""
        return self.contrast.level(self.means[version][0][0])

    def reliability(self, halves: Table, version: str) -> dict[str, float]:
        own = self.metrics(halves)
        phi, shape = (
            own[cases.scalar(version)],
            (len(own["tokens"]) // 2, 2, self.analysis.cells.size),
        )
        tokens = seed_means(np.where(np.isnan(phi), np.nan, own["tokens"]))
        found = reliability.split_half(seed_means(phi).reshape(shape), tokens.reshape(shape))
        return dict(
            zip(["reliability", "reliability_net", "reliability_cells"], found, strict=True)
        )


class Tested:
    def __init__(self, gatherer: Gatherer) -> None:
        self._gatherer, self._versions = gatherer, list(gatherer.recipe.versions)
        # A permutation test on whichever shuffles happened to finish would not be one.
        self.calibrate = bool(gatherer.study.permutations) and gatherer.whole
        self._scale = Scale.of(gatherer.data["corpus"])
        self._analyses = list(cases.analyses(gatherer.cells, self._scale))
        pools = [responses_of(pool) for pool in gatherer.pools]
        self._levels = [one.levels.tolist() for one in pools]
        self._ways = np.array([one.labellings for one in pools], dtype=object)
        self._stimulus_of = np.repeat(range(len(pools)), [len(own) for own in self._levels])
        self.rows: list[dict[str, Any]] = []
        self.pairs: list[dict[str, Any]] = []
        self.effects: list[calibration.Effect] = []
        self.met: list[np.ndarray] = []
        self.by_stimulus: ByStimulus = {}
        self._labellings: list[float] = []
        self._step_rows: list[dict[str, Any]] = []
        self._steps: list[tuple[ladder.Step, ladder.Step]] = []

    def add(self, layer: Layer, depth: int) -> None:
        gatherer, axes = self._gatherer, self._gatherer.axes.values()
        own = [
            _Case(at, analysis, self._versions)
            for at, analysis in product(np.ndindex(*map(len, axes)), self._analyses)
            if layer.planned[at][0, analysis.task_cells].any()
        ]
        observed = {name: values[None] for name, values in layer.samples.items()}
        for case in own:
            case.add(observed, shuffled=False)
        for block in gatherer.shuffles(layer) if self.calibrate else ():
            for case in own:
                case.add(block, shuffled=True)
        halves, probes = gatherer.halves(layer), gatherer.probes(layer) if self.calibrate else {}
        for case in own:
            setting = [axis[i] for axis, i in zip(axes, case.at, strict=True)]
            names = (layer.model.label, depth, *setting, case.analysis.task, case.analysis.name)
            metrics = {name: values[0] for name, values in case.metrics(observed).items()}
            named = dict(zip(cases.CASE, names, strict=False))
            baseline = {"baseline": layer.model.baseline or baselines.NONE}
            self._add_rows(case, metrics, halves, named, baseline)
            self.by_stimulus[names] = measures = {}
            for version in self._versions:
                slopes = case.contrast.sizes(case.terms(version))
                chance = seed_means(slopes[1:].T) if self.calibrate else 0.0
                measures[cases.scalar(version)] = case.level(version)
                measures[f"effect{TAGS[version]}"] = slopes[0] - chance
            if self.calibrate:
                measures |= self._calibrate(case, probes, named | baseline)

    def _add_rows(
        self,
        case: _Case,
        metrics: cases.Metrics,
        halves: Table,
        named: dict[str, Any],
        baseline: dict[str, str],
    ) -> None:
        analysis, scores = case.analysis, {"scores": self._scale.listed(case.analysis.scores)}
        for row in cases.evaluate(metrics, analysis.scores, self._versions, case.contrast):
            version = row["version"]
            level = {"mean_phi": float(seed_means(case.level(version)))}
            level |= cases.integration(metrics, version, case.contrast)
            level |= case.reliability(halves, version)
            self.rows.append(named | row | scores | level | baseline)
            if case.contrast.gaps:
                phi, means = metrics[cases.scalar(version)], np.concatenate(case.means[version])
                each = pairs.rows(phi, means, analysis, self._scale)
                self.pairs += [named | {"version": version} | one | baseline for one in each]

    def _ways_of(self, stimuli: np.ndarray) -> float:
        """One shuffle of the people serves every stimulus, so their ways do not multiply."""
        ways = self._ways[stimuli].tolist()
        together = self._gatherer.study.shuffle == "participants"
        return min(max(ways, default=1) if together else prod(ways), MANY_LABELLINGS)

    def _calibrate(
        self, case: _Case, probes: dict[tuple[int, ...], Probed], named: dict[str, Any]
    ) -> dict[str, np.ndarray]:
        """Gives each stimulus's AUC at the steps that the model decides."""
        stimuli = self._stimulus_of[case.analysis.cells.max(axis=1)]
        found = [(probes.get((*case.at, one)), self._levels[one]) for one in stimuli.tolist()]
        probed = ladder.probed_steps(
            [(own, levels) if own else None for own, levels in found],
            case.analysis.scores,
            1 + self._gatherer.study.permutations,
            case.contrast.gaps and case.contrast.ordered,
        )
        ways = {name: self._ways_of(stimuli[own[0].read]) for name, own in probed.items()}
        networks: dict[str, tuple[ladder.Step, ladder.Step]] = {}
        for version in self._versions:
            self.effects.append(case.contrast.effect(case.terms(version)))
            self.met.append(np.array(case.met[version], dtype=bool))
            self._labellings.append(self._ways_of(stimuli[~np.isnan(case.level(version))]))
            networks |= (own := case.networks[version].steps(self.effects[-1]))
            ways |= dict.fromkeys(own, self._labellings[-1])
        for name in [*probed, *sorted(networks, key=lambda name: name.startswith("phi"))]:
            self._step_rows.append(named | {"step": name, "labellings": ways[name]})
            self._steps.append((probed | networks)[name])
        return {name: probed[name][0].aucs for name in PROBED[1:]}

    def calibrated(self) -> pd.DataFrame:
        criteria, met, ways = (
            pd.DataFrame(self.rows),
            np.array(self.met),
            np.array(self._labellings),
        )
        parts = [
            calibration.table(
                criteria.loc[family, [*cases.CASE, *REPEATED]],
                [self.effects[row] for row in np.flatnonzero(family)],
                met[family],
                ways[family],
            )
            for family in baselines.families(criteria)
        ]
        return pd.concat(parts).sort_index().join(criteria[APPENDED])

    def signal(self) -> pd.DataFrame:
        return ladder.table(self._step_rows, self._steps)
