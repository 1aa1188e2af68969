"""Every test of every case, built up one model and layer at a time."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from tomphi.iit.limits import TAGS
from tomphi.measures.catalog import PHI, by_version
from tomphi.stats import calibration, reliability
from tomphi.stats.criteria import seed_means
from tomphi.stats.labellings import ways_in_all
from tomphi.studies.phi import baselines
from tomphi.studies.phi.analysis import cases, pairs
from tomphi.studies.phi.analysis.comparisons import ByStimulus
from tomphi.studies.phi.analysis.ladder import table as ladder
from tomphi.studies.phi.analysis.ladder.networks import NetworkSteps
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.settings import Recipe
from tomphi.studies.phi.stages.samples.columns import Table
from tomphi.studies.phi.stages.samples.gather import Gatherer, Layer
from tomphi.studies.phi.stages.samples.probes import PROBED, Probed
from tomphi.studies.phi.stages.samples.sample import responses_of

# Columns of criteria.csv that calibrated.csv repeats, before its own and after them.
BEFORE = [*cases.CASE, "criteria_met", "criterion3_grouped"]
AFTER = ["mean_phi", "reliability", "reliability_net", "baseline"]


class _Case:
    """One setting and one comparison of scores. Of each shuffle it keeps only a few means."""

    def __init__(self, setting: tuple[int, ...], analysis: cases.Analysis, recipe: Recipe) -> None:
        self.setting = setting  # positions on the axes of span, attention and control
        self.analysis = analysis
        self.contrast = analysis.contrast
        tested = by_version(recipe.tested, recipe.versions)
        self._means: dict[str, list[np.ndarray]] = {m.column(v): [] for m, v in tested}
        self.met: dict[str, list[bool]] = {version: [] for version in recipe.versions}
        self.steps = {version: NetworkSteps(version, self.contrast) for version in recipe.versions}

    def metrics(self, table: Table) -> cases.Metrics:
        """Its part of a table of some draws, as (draws, stimuli, scores, seeds)."""
        place: Any = (slice(None), *self.setting)
        return {name: self.analysis.select(values[place]) for name, values in table.items()}

    def add(self, table: Table, shuffled: bool) -> None:
        block = self.metrics(table)
        for column, means in self._means.items():
            # In one layout, so that sums run in one order whatever the size of the block.
            means.append(seed_means(np.ascontiguousarray(block[column])))
        for steps in self.steps.values():
            steps.add(block)
        if shuffled:
            for number, version in product(range(len(block["reason"])), self.met):
                draw = {name: values[number] for name, values in block.items()}
                self.met[version].append(cases.meets_all(draw, version, self.contrast))

    def means(self, column: str) -> np.ndarray:
        """(labellings, stimuli, scores): a measure's means over seeds, the real scores first."""
        return np.concatenate(self._means[column])

    def terms(self, column: str) -> np.ndarray:
        return self.contrast.terms(self.means(column))

    def level(self, column: str) -> np.ndarray:
        """Each stimulus's value of a measure, averaged over the scores."""
        return self.contrast.level(self._means[column][0][0])

    def reliability(self, halves: Table, version: str) -> dict[str, float]:
        metrics = self.metrics(halves)
        phi = metrics[PHI.column(version)]
        shape = (len(phi) // 2, 2, self.analysis.cells.size)
        tokens = seed_means(np.where(np.isnan(phi), np.nan, metrics["tokens"]))
        plain, net, cells = reliability.split_half(
            seed_means(phi).reshape(shape), tokens.reshape(shape)
        )
        return {"reliability": plain, "reliability_net": net, "reliability_cells": cells}


@dataclass(frozen=True)
class _Test:
    """One measure in one case."""

    row: dict[str, Any]  # what names it in measures.csv
    effect: calibration.Effect
    labellings: int


class Tests:
    """Give it each layer with `add`, and then take its tables."""

    def __init__(self, gatherer: Gatherer) -> None:
        self._gatherer = gatherer
        self._recipe = gatherer.recipe
        # A permutation test on whichever shuffles happened to finish would not be one.
        self.with_shuffles = bool(gatherer.study.permutations) and gatherer.whole
        self._scale = Scale.of(gatherer.data["corpus"])
        self._analyses = list(cases.analyses(gatherer.cells, self._scale))
        stimuli = [responses_of(pool) for pool in gatherer.pools]
        self._levels = [responses.levels.tolist() for responses in stimuli]
        self._ways = [responses.labellings for responses in stimuli]
        self._stimulus_of_cell = np.repeat(range(len(stimuli)), list(map(len, self._levels)))
        self.criteria: list[dict[str, Any]] = []
        self.pairs: list[pd.DataFrame] = []
        self.by_stimulus: ByStimulus = {}
        self._tests: list[_Test] = []
        self._met: list[list[bool]] = []
        self._step_rows: list[dict[str, Any]] = []
        self._steps: list[tuple[ladder.Step, ladder.Step]] = []

    def add(self, layer: Layer, depth: int) -> None:
        """Test every case of one model at the layer numbered `depth`."""
        gatherer = self._gatherer
        axes = list(gatherer.axes.values())
        planned = [
            _Case(setting, analysis, self._recipe)
            for setting, analysis in product(np.ndindex(*map(len, axes)), self._analyses)
            if layer.planned[setting][0, analysis.task_cells].any()
        ]
        observed = {name: values[None] for name, values in layer.samples.items()}
        for case in planned:
            case.add(observed, shuffled=False)
        probes = {}
        if self.with_shuffles:
            for block in gatherer.shuffles(layer):
                for case in planned:
                    case.add(block, shuffled=True)
            probes = gatherer.probes(layer)
        halves = gatherer.halves(layer)
        baseline = {"baseline": layer.model.baseline or baselines.NONE}
        for case in planned:
            setting = [axis[position] for axis, position in zip(axes, case.setting, strict=True)]
            key = (layer.model.label, depth, *setting, case.analysis.task, case.analysis.name)
            names = dict(zip(cases.CASE, key, strict=False))
            self._add_criteria(case, observed, halves, names, baseline)
            self.by_stimulus[key] = self._by_stimulus(case)
            if self.with_shuffles:
                tests = self._test_measures(case, names | baseline)
                self.by_stimulus[key] |= self._climb_ladder(case, tests, probes, names | baseline)

    def _add_criteria(
        self,
        case: _Case,
        observed: Table,
        halves: Table,
        names: dict[str, Any],
        baseline: dict[str, str],
    ) -> None:
        metrics = {name: values[0] for name, values in case.metrics(observed).items()}
        scores = case.analysis.scores
        for row in cases.evaluate(metrics, scores, self._recipe.versions, case.contrast):
            version = row["version"]
            column = PHI.column(version)
            row["scores"] = self._scale.listed(scores)
            row["mean_phi"] = float(seed_means(case.level(column)))
            row |= cases.integration(metrics, version, case.contrast)
            row |= case.reliability(halves, version)
            self.criteria.append(names | row | baseline)
            if case.contrast.gaps:
                table = pairs.table(metrics[column], case.means(column), scores, self._scale)
                named = pd.DataFrame(names | {"version": version}, table.index)
                self.pairs.append(named.join(table).assign(**baseline))

    def _by_stimulus(self, case: _Case) -> dict[str, np.ndarray]:
        """Each stimulus's Φ and its effect, by which models are compared."""
        values = {}
        for version in self._recipe.versions:
            column = PHI.column(version)
            slopes = case.contrast.sizes(case.terms(column))
            chance = seed_means(slopes[1:].T) if self.with_shuffles else 0.0
            values[column] = case.level(column)
            values[f"effect{TAGS[version]}"] = slopes[0] - chance
        return values

    def _stimuli_of(self, case: _Case) -> np.ndarray:
        return np.asarray(self._stimulus_of_cell[case.analysis.cells.max(axis=1)])

    def _labellings(self, stimuli: np.ndarray) -> int:
        together = self._gatherer.study.shuffle == "participants"
        return ways_in_all((self._ways[stimulus] for stimulus in stimuli), shared=together)

    def _test_measures(self, case: _Case, names: dict[str, Any]) -> dict[str, _Test]:
        """Gives the tests by their columns too."""
        tests = {}
        for measure, version in by_version(self._recipe.tested, self._recipe.versions):
            column = measure.column(version)
            level = case.level(column)
            row = {"measure": measure.name, "version": version, "mean": float(seed_means(level))}
            effect = case.contrast.effect(case.terms(column))
            labellings = self._labellings(self._stimuli_of(case)[~np.isnan(level)])
            tests[column] = _Test(names | row, effect, labellings)
        self._tests += tests.values()
        self._met += case.met.values()
        return tests

    def _climb_ladder(
        self,
        case: _Case,
        tests: dict[str, _Test],
        probes: dict[tuple[int, ...], Probed],
        names: dict[str, Any],
    ) -> dict[str, np.ndarray]:
        """Gives each stimulus's AUC at the steps that the model decides."""
        stimuli = self._stimuli_of(case)
        probed: list[tuple[Probed, list[float]] | None] = []
        for stimulus in stimuli.tolist():
            probe = probes.get((*case.setting, stimulus))
            probed.append((probe, self._levels[stimulus]) if probe else None)
        steps = ladder.probed_steps(
            probed,
            case.analysis.scores,
            labellings=1 + self._gatherer.study.permutations,
            trend=case.contrast.gaps and case.contrast.ordered,
        )
        ways = {name: self._labellings(stimuli[plain.read]) for name, (plain, _) in steps.items()}
        for version, network_steps in case.steps.items():
            test = tests[PHI.column(version)]
            for name, pair in network_steps.steps(test.effect).items():
                steps[name] = pair
                ways[name] = test.labellings
        for name in sorted(steps, key=lambda name: name.startswith(PHI.name)):  # Φ comes last
            self._step_rows.append(names | {"step": name, "labellings": ways[name]})
            self._steps.append(steps[name])
        return {name: steps[name][0].aucs for name in PROBED[1:]}

    def null_effects(self) -> np.ndarray:
        """(cases, 1 + permutations): Φ's effect under each labelling, the real scores first."""
        return np.array([t.effect.net for t in self._tests if t.row["measure"] == PHI.name])

    def null_meets_criteria(self) -> np.ndarray:
        """(cases, permutations): whether a shuffle met every criterion that applies."""
        return np.array(self._met, dtype=bool)

    def measures(self) -> pd.DataFrame:
        """measures.csv. Each measure is a family of tests, and its baselines are another."""
        rows = pd.DataFrame([test.row for test in self._tests])
        parts = []
        for _, of_measure in rows.groupby("measure"):
            for family in baselines.families(of_measure):
                tests = [self._tests[row] for row in of_measure.index[family]]
                effects = [test.effect for test in tests]
                labellings = [test.labellings for test in tests]
                parts.append(calibration.table(of_measure[family], effects, labellings))
        table = pd.concat(parts).sort_index()
        last = ["mean", "baseline"]
        return table[[*table.columns.drop(last), *last]]

    def calibrated(self, measures: pd.DataFrame) -> pd.DataFrame:
        """calibrated.csv: Φ's rows of `measures`, beside what the paper's criteria say of them."""
        criteria = pd.DataFrame(self.criteria)
        of_phi = measures[measures["measure"] == PHI.name].reset_index(drop=True)
        tests = of_phi.drop(columns=[*cases.CASE, "measure", "mean", "baseline"])
        chance = self.null_meets_criteria().mean(axis=1)
        tests.insert(list(tests).index("labellings"), "chance_of_all_three", chance)
        return pd.concat([criteria[BEFORE], tests, criteria[AFTER]], axis=1)

    def signal(self) -> pd.DataFrame:
        """signal.csv."""
        return ladder.table(self._step_rows, self._steps)
