"""Every test of every case, built up one model and layer at a time."""

from dataclasses import dataclass
from itertools import product
from math import ceil, prod
from typing import Any

import numpy as np
import pandas as pd

from tomphi.iit.limits import TAGS
from tomphi.measures.catalog import PHI, by_version
from tomphi.network import streams
from tomphi.stats import calibration
from tomphi.stats.criteria import seed_means
from tomphi.stats.labellings import ways_in_all
from tomphi.studies.phi import baselines
from tomphi.studies.phi.analysis import cases, pairs
from tomphi.studies.phi.analysis.comparisons import ByStimulus
from tomphi.studies.phi.analysis.labelled import LabelledCase
from tomphi.studies.phi.analysis.ladder import table as ladder
from tomphi.studies.phi.analysis.rivals import Rivals
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.stages.samples.columns import Table
from tomphi.studies.phi.stages.samples.gather import Gatherer, Layer
from tomphi.studies.phi.stages.samples.probes import PROBED, Probed
from tomphi.studies.phi.stages.samples.sample import responses_of

# Columns of criteria.csv that calibrated.csv repeats, before its own and after them.
BEFORE = [*cases.CASE, "criteria_met", "criterion3_grouped"]
AFTER = ["mean_phi", "reliability", "reliability_net", "baseline"]
LAST = ["mean", "reliability", "reliability_net", "baseline"]  # of measures.csv
MOST_CHANCE_DRAWS, ENOUGH_CHANCE_DRAWS = 5, 200  # of one case, and of all together


@dataclass(frozen=True)
class _Test:
    """One measure in one case."""

    row: dict[str, Any]  # what names it in measures.csv
    effect: calibration.Effect
    labellings: int
    main: bool  # the study's answer rests on it


def _chance_draws(gatherer: Gatherer, analyses: int) -> int:
    """Of each case. A chance level is a sum over the cases, so a large grid needs few of each."""
    layers = sum(len(gatherer.data["layers"][model.label]) for model in gatherer.study.studied)
    settings = layers * prod(map(len, gatherer.axes.values()))
    return min(MOST_CHANCE_DRAWS, ceil(ENOUGH_CHANCE_DRAWS / (settings * analyses)))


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
        self._chance_draws = _chance_draws(gatherer, len(self._analyses))
        self.criteria: list[dict[str, Any]] = []
        self.pairs: list[pd.DataFrame] = []
        self.by_stimulus: ByStimulus = {}
        self._tests: list[_Test] = []
        self._rivals = Rivals(gatherer.study)
        self._met: list[list[bool]] = []
        self._step_rows: list[dict[str, Any]] = []
        self._steps: list[tuple[ladder.Step, ladder.Step]] = []

    def add(self, layer: Layer, depth: int) -> None:
        """Test every case of one model at the layer numbered `depth`."""
        gatherer = self._gatherer
        axes = list(gatherer.axes.values())
        permutations = gatherer.study.permutations if self.with_shuffles else 0

        def named(setting: tuple[int, ...], analysis: cases.Analysis) -> tuple[Any, ...]:
            values = [axis[position] for axis, position in zip(axes, setting, strict=True)]
            return depth, *values, analysis.task, analysis.name

        planned = [
            LabelledCase(
                setting,
                analysis,
                self._recipe,
                streams.stream(*named(setting, analysis)),
                permutations,
                self._chance_draws,
            )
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
            key = (layer.model.label, *named(case.setting, case.analysis))
            names = dict(zip(cases.CASE, key, strict=False))
            self._add_criteria(case, observed, halves, names, baseline)
            self.by_stimulus[key] = self._by_stimulus(case)
            if self.with_shuffles:
                tests = self._test_measures(case, halves, names | baseline)
                self._rivals.add(key, case)
                self.by_stimulus[key] |= self._climb_ladder(case, tests, probes, names | baseline)

    def _add_criteria(
        self,
        case: LabelledCase,
        observed: Table,
        halves: Table,
        names: dict[str, Any],
        baseline: dict[str, str],
    ) -> None:
        metrics = {name: values[0] for name, values in case.metrics(observed).items()}
        scores = case.analysis.scores
        for row, chance in zip(case.criteria(metrics), case.chance(metrics), strict=True):
            version = row["version"]
            column = case.main[version]
            row["scores"] = self._scale.listed(scores)
            row["mean_phi"] = float(seed_means(case.level(PHI.column(version))))
            row |= cases.integration(metrics, version, case.contrast)
            row |= case.reliability(halves, column) | chance
            self.criteria.append(names | row | baseline)
            if case.contrast.gaps:
                table = pairs.table(metrics[column], case.means(column), scores, self._scale)
                named = pd.DataFrame(names | {"version": version}, table.index)
                self.pairs.append(named.join(table).assign(**baseline))

    def _by_stimulus(self, case: LabelledCase) -> dict[str, np.ndarray]:
        """Each stimulus's main measure and its effect, by which models are compared."""
        values = {}
        for version, column in case.main.items():
            slopes = case.contrast.sizes(case.terms(column))
            chance = seed_means(slopes[1:].T) if self.with_shuffles else 0.0
            values[column] = case.level(column)
            values[f"effect{TAGS[version]}"] = slopes[0] - chance
        return values

    def _stimuli_of(self, case: LabelledCase) -> np.ndarray:
        return np.asarray(self._stimulus_of_cell[case.analysis.cells.max(axis=1)])

    def _labellings(self, stimuli: np.ndarray) -> int:
        together = self._gatherer.study.shuffle == "participants"
        return ways_in_all((self._ways[stimulus] for stimulus in stimuli), shared=together)

    def _test_measures(
        self, case: LabelledCase, halves: Table, names: dict[str, Any]
    ) -> dict[str, _Test]:
        """Gives the tests by their columns too."""
        tests = {}
        for measure, version in by_version(self._recipe.tested, self._recipe.versions):
            column = measure.column(version)
            level = case.level(column)
            row = {"measure": measure.name, "version": version, "mean": float(seed_means(level))}
            row |= case.reliability(halves, column)
            labellings = self._labellings(self._stimuli_of(case)[~np.isnan(level)])
            main = column in case.main.values()
            tests[column] = _Test(names | row, case.effect(column), labellings, main)
        self._tests += tests.values()
        self._met += case.met.values()
        return tests

    def _climb_ladder(
        self,
        case: LabelledCase,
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
        if not self._gatherer.study.attends:
            del steps["attended"]
        ways = {name: self._labellings(stimuli[plain.read]) for name, (plain, _) in steps.items()}
        for version, network_steps in case.steps.items():
            test = tests[case.main[version]]
            for name, pair in network_steps.steps(test.effect).items():
                steps[name] = pair
                ways[name] = test.labellings
        for name in sorted(steps, key=lambda name: name.startswith(PHI.name)):  # Φ comes last
            self._step_rows.append(names | {"step": name, "labellings": ways[name]})
            self._steps.append(steps[name])
        return {name: steps[name][0].aucs for name in PROBED[1:] if name in steps}

    def null_effects(self) -> np.ndarray:
        """(cases, 1 + permutations): the effect under each labelling, the real scores first."""
        return np.array([test.effect.net for test in self._tests if test.main])

    def null_sizes(self) -> np.ndarray:
        """The same for the statistic that the family-wise p is judged by."""
        return np.array([test.effect.size for test in self._tests if test.main])

    def null_meets_criteria(self) -> np.ndarray:
        """(cases, permutations): whether a shuffle met every criterion that applies."""
        return np.array(self._met, dtype=bool)

    def measures(self) -> pd.DataFrame:
        """measures.csv. A family is the main tests, or another measure's; baselines stand apart."""
        rows = pd.DataFrame([test.row for test in self._tests])
        parts = []
        main = np.array([test.main for test in self._tests])
        for _, of_measure in rows.groupby(rows["measure"].mask(main, "")):
            for family in baselines.families(of_measure):
                tests = [self._tests[row] for row in of_measure.index[family]]
                effects = [test.effect for test in tests]
                labellings = [test.labellings for test in tests]
                parts.append(calibration.table(of_measure[family], effects, labellings))
        table = pd.concat(parts).sort_index()
        return table[[*table.columns.drop(["reliability_cells", *LAST]), *LAST]]

    def calibrated(self, measures: pd.DataFrame) -> pd.DataFrame:
        """calibrated.csv: the main rows of `measures`, beside what the paper's criteria say."""
        criteria = pd.DataFrame(self.criteria)
        main = measures[[test.main for test in self._tests]].reset_index(drop=True)
        tests = main.drop(columns=[*cases.CASE, "measure", *LAST])
        chance = self.null_meets_criteria().mean(axis=1)
        tests.insert(list(tests).index("labellings"), "chance_of_all_three", chance)
        beyond = self._rivals.columns(main)
        parts = [criteria[BEFORE], tests, beyond, main[["measure", "mean"]], criteria[AFTER]]
        return pd.concat(parts, axis=1)

    def signal(self) -> pd.DataFrame:
        """signal.csv."""
        return ladder.table(self._step_rows, self._steps)
