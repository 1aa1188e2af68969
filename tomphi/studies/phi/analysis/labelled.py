"""One case under every labelling. Of each shuffle it keeps only a few means."""

from typing import Any

import numpy as np

from tomphi.measures.catalog import by_version
from tomphi.network import streams
from tomphi.stats import calibration, departures, reliability
from tomphi.stats.contrast import Contrast
from tomphi.stats.criteria import MET, seed_means
from tomphi.studies.phi.analysis import cases
from tomphi.studies.phi.analysis.ladder.networks import NetworkSteps
from tomphi.studies.phi.settings import Recipe
from tomphi.studies.phi.stages.samples.columns import Table


def effect_under(recipe: Recipe, contrast: Contrast, means: np.ndarray) -> calibration.Effect:
    """The ensemble tests any difference too. The other methods test a common one alone."""
    if recipe.is_ensemble:
        return departures.both_ways(means, contrast)
    return contrast.effect(contrast.terms(means))


class LabelledCase:
    """One setting and one comparison of scores, under every version of IIT.

    Args:
        setting: positions on the axes of span, attention and control.
        key: its random stream.
        permutations: how many shuffles `add` will be given.
        draws: how many give each criterion's chance level.
    """

    def __init__(
        self,
        setting: tuple[int, ...],
        analysis: cases.Analysis,
        recipe: Recipe,
        key: np.uint64,
        permutations: int,
        draws: int,
    ) -> None:
        self.setting = setting
        self.analysis = analysis
        self.contrast = analysis.contrast
        self._recipe = recipe
        self._key = key
        self._draws = draws
        tested = by_version(recipe.tested, recipe.versions)
        self._means: dict[str, list[np.ndarray]] = {m.column(v): [] for m, v in tested}
        self.main = {v: recipe.main_measure(v).column(v) for v in recipe.versions}  # the columns
        self.met: dict[str, list[bool]] = {version: [] for version in recipe.versions}
        self.steps = {v: NetworkSteps(v, self.contrast, self.main[v]) for v in recipe.versions}
        self._for_chance = streams.permutation(key, permutations)[:draws]
        self._by_chance: list[list[dict[str, Any]]] = []  # by draw and version, its criteria

    def metrics(self, table: Table) -> cases.Metrics:
        """Its part of a table of some draws, as (draws, stimuli, scores, seeds)."""
        place: Any = (slice(None), *self.setting)
        return {name: self.analysis.select(values[place]) for name, values in table.items()}

    def criteria(self, metrics: cases.Metrics) -> list[dict[str, Any]]:
        """A row for each version, from one draw."""
        return cases.evaluate(metrics, self.analysis.scores, self._recipe.versions, self.contrast)

    def add(self, table: Table, shuffled: bool) -> None:
        """The real scores' samples first, and then the shuffles' in their order."""
        block = self.metrics(table)
        for column, means in self._means.items():
            # In one layout, so that sums run in one order whatever the size of the block.
            means.append(seed_means(np.ascontiguousarray(block[column])))
        for steps in self.steps.values():
            steps.add(block)
        for number in range(len(block["reason"]) if shuffled else 0):
            draw = {name: values[number] for name, values in block.items()}
            if len(self.met[self._recipe.versions[0]]) in self._for_chance:
                self._by_chance.append(self.criteria(draw))
            for version, met in self.met.items():
                met.append(cases.meets_all(draw, version, self.contrast))

    def chance(self, observed: cases.Metrics) -> list[dict[str, float]]:
        """For each version, the share of some shuffles that meet each criterion.

        With no shuffles of the responses, each stimulus's finished cells are dealt to the scores.
        """
        draws = self._by_chance or [
            self.criteria(_dealt(observed, key)) for key in streams.numbers(self._key, self._draws)
        ]
        every = 3 if self.contrast.ordered else 2
        return [
            {f"chance_{c}": np.mean([row[c] == MET for row in rows]) for c in cases.COUNTED}
            | {"chance_criteria": np.mean([row["criteria_met"] == every for row in rows])}
            for rows in zip(*draws, strict=True)
        ]

    def means(self, column: str) -> np.ndarray:
        """(labellings, stimuli, scores): a measure's means over seeds, the real scores first."""
        return np.concatenate(self._means[column])

    def terms(self, column: str) -> np.ndarray:
        return self.contrast.terms(self.means(column))

    def effect(self, column: str) -> calibration.Effect:
        return effect_under(self._recipe, self.contrast, self.means(column))

    def departures(self, column: str) -> np.ndarray:
        """See `stats.departures`. They are kept until the end, and so are short."""
        return departures.of_means(self.means(column), self.contrast).astype(np.float32)

    def level(self, column: str) -> np.ndarray:
        """Each stimulus's value of a measure, averaged over the scores."""
        return self.contrast.level(self._means[column][0][0])

    def reliability(self, halves: Table, column: str) -> dict[str, float]:
        """An ensemble's cells of one stimulus are equally long, so its net r is within stimuli."""
        if column not in halves:
            return {"reliability": np.nan, "reliability_net": np.nan, "reliability_cells": 0}
        metrics = self.metrics(halves)
        values = metrics[column]
        shape = (len(values) // 2, 2, self.analysis.cells.size)
        tokens = seed_means(np.where(np.isnan(values), np.nan, metrics["tokens"]))
        means = seed_means(values).reshape(shape)
        plain, net, cells = reliability.split_half(means, tokens.reshape(shape))
        if self._recipe.is_ensemble:
            net = reliability.within(means, np.indices(self.analysis.cells.shape)[0].ravel())
        return {"reliability": plain, "reliability_net": net, "reliability_cells": cells}


def _dealt(metrics: cases.Metrics, key: np.uint64) -> cases.Metrics:
    """The same samples, with each stimulus's cells in a random order."""
    stimuli, scores = metrics["reason"].shape[:2]
    orders = [streams.permutation(number, scores) for number in streams.numbers(key, stimuli)]
    place = np.arange(stimuli)[:, None], np.array(orders, int).reshape(stimuli, scores)
    return {name: values[place] for name, values in metrics.items()}
