"""A view: one model, span, attention, control and comparison of scores, across the layers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tomphi.stats.contrast import Contrast
from tomphi.studies.phi.corpus.scoring.scale import Scale, Score
from tomphi.studies.phi.report.marks import Mark, marks_of
from tomphi.studies.phi.tables import Results

KEYS = ["model", "span", "attention", "control", "task"]


@dataclass(frozen=True)
class View:
    results: Results
    cases: pd.DataFrame  # its rows of the criteria, under their own index
    samples: pd.DataFrame  # the valid samples that they were computed from

    @cached_property
    def layers(self) -> list[int]:
        return sorted(set(self.cases["layer"]))

    @cached_property
    def versions(self) -> list[str]:
        return sorted(set(self.cases["version"]))

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.results.provenance["corpus"])

    @cached_property
    def scores(self) -> list[Score]:
        return _scores(self.results, self.cases.iloc[0])

    @cached_property
    def marks(self) -> dict[Score, Mark]:
        return marks_of(self.scores, self.scale)

    @property
    def contrast(self) -> Contrast:
        gaps = not self.scale.is_papers(self.scores)
        return Contrast(len(self.scores), self.scale.ordered, gaps)

    def of_version(self, version: str) -> pd.DataFrame:
        return self.cases[self.cases["version"] == version].sort_values("layer")

    def groups(self, column: str) -> Iterator[tuple[int, int, np.ndarray]]:
        """The place of a layer, the place of a score, and their samples' values."""
        values, layers, scores = (np.asarray(self.samples[c]) for c in (column, "layer", "score"))
        for x, layer in enumerate(self.layers):
            for place, score in enumerate(self.scores):
                yield x, place, values[(layers == layer) & (scores == score)]


def _scores(results: Results, case: pd.Series) -> list[Score]:
    corpus = results.provenance["corpus"]
    (own,) = (one["scores"] for one in corpus["tasks"] if one["task"] == case["task"])
    return list(own[-int(case["analysis"].split()[0]) :])


def views(results: Results, cases: pd.DataFrame) -> Iterator[View]:
    rows_of = results.samples.groupby(KEYS, observed=True).indices
    for key, own in cases.groupby([*KEYS, "analysis"], sort=False):
        view = View(results, own, results.samples.iloc[rows_of[key[:-1]]])
        samples = view.samples[view.samples["score"].isin(view.scores)]
        held = samples.groupby("stimulus", observed=True)["score"].transform("nunique")
        counts = view.contrast.gaps | (held == len(view.scores))
        yield View(results, own, samples[counts & samples["valid"]])
