"""A view: one model, span, attention, control and comparison of scores, across the layers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tomphi.measures.catalog import Measure
from tomphi.stats.contrast import Contrast
from tomphi.studies.phi.analysis.cases import CASE, analysis_name, compared_scores
from tomphi.studies.phi.corpus.scoring.scale import Scale, Score
from tomphi.studies.phi.report.marks import Mark, marks_of
from tomphi.studies.phi.tables import Tables

KEYS = ["model", "span", "attention", "control", "task"]


@dataclass(frozen=True)
class View:
    tables: Tables
    cases: pd.DataFrame  # its rows of the criteria, under their own index
    samples: pd.DataFrame  # the valid samples that they were computed from
    invalid: pd.DataFrame  # and those that were left out

    @cached_property
    def layers(self) -> list[int]:
        return sorted(set(self.cases["layer"]))

    @cached_property
    def versions(self) -> list[str]:
        return sorted(set(self.cases["version"]))

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.tables.provenance["corpus"])

    @cached_property
    def scores(self) -> list[Score]:
        return _scores(self.tables, self.cases.iloc[0])

    @cached_property
    def marks(self) -> dict[Score, Mark]:
        return marks_of(self.scores, self.scale)

    @property
    def contrast(self) -> Contrast:
        gaps = not self.scale.is_papers(self.scores)
        return Contrast(len(self.scores), self.scale.ordered, gaps)

    def effect_name(self, version: str) -> str:
        """For an axis."""
        return self.contrast.name.replace("Φ", self.tables.study.main_measure(version).label)

    def of_version(self, version: str) -> pd.DataFrame:
        return self.cases[self.cases["version"] == version].sort_values("layer")

    def tests_of(self, measure: Measure, version: str) -> pd.DataFrame:
        """A measure's rows of measures.csv, by layer; none if it was not tested."""
        if (table := self.tables.measures) is None:
            return pd.DataFrame()
        tests = table[(table["measure"] == measure.name) & (table["version"] == version)]
        return tests.merge(self.cases[CASE[:-1]].drop_duplicates()).sort_values("layer")

    def groups(self, column: str) -> Iterator[tuple[int, int, np.ndarray]]:
        """The place of a layer, the place of a score, and their samples' values."""
        values, layers, scores = (np.asarray(self.samples[c]) for c in (column, "layer", "score"))
        for x, layer in enumerate(self.layers):
            for place, score in enumerate(self.scores):
                chosen = values[(layers == layer) & (scores == score)]
                yield x, place, chosen[~np.isnan(chosen)]


def _scores(tables: Tables, case: pd.Series) -> list[Score]:
    corpus = tables.provenance["corpus"]
    scale = Scale.of(corpus)
    (levels,) = (task["scores"] for task in corpus["tasks"] if task["task"] == case["task"])
    by_name = {analysis_name(s, scale.ordered): s for s in compared_scores(levels, scale)}
    return by_name[case["analysis"]]


def views(tables: Tables, cases: pd.DataFrame) -> Iterator[View]:
    rows_of = tables.samples.groupby(KEYS, observed=True).indices
    for key, own in cases.groupby([*KEYS, "analysis"], sort=False):
        planned = tables.samples.iloc[rows_of[key[:-1]]]
        view = View(tables, own, planned, planned)
        samples = view.samples[view.samples["score"].isin(view.scores)]
        held = samples.groupby("stimulus", observed=True)["score"].transform("nunique")
        counts = view.contrast.gaps | (held == len(view.scores))
        yield View(tables, own, samples[counts & samples["valid"]], samples[~samples["valid"]])
