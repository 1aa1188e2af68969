"""A view: one model, span, attention, control and comparison of scores, across the layers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tomphi.studies.phi.results import Results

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
    def scores(self) -> list[int]:
        return [int(score) for score in self.cases["scores"].iloc[0].split()]

    def of_version(self, version: str) -> pd.DataFrame:
        return self.cases[self.cases["version"] == version].sort_values("layer")

    def groups(self, column: str) -> Iterator[tuple[int, int, np.ndarray]]:
        """The place of a layer, the place of a score, and their samples' values."""
        values, layers, scores = (self.samples[c].to_numpy() for c in (column, "layer", "score"))
        for x, layer in enumerate(self.layers):
            for place, score in enumerate(self.scores):
                yield x, place, values[(layers == layer) & (scores == score)]


def views(results: Results, cases: pd.DataFrame) -> Iterator[View]:
    rows_of = results.samples.groupby(KEYS, observed=True).indices
    for key, own in cases.groupby([*KEYS, "analysis"], sort=False):
        scores = [int(score) for score in own["scores"].iloc[0].split()]
        samples = results.samples.iloc[rows_of[key[:-1]]]
        samples = samples[samples["score"].isin(scores)]
        whole = samples.groupby("stimulus", observed=True)["score"].transform("nunique")
        yield View(results, own, samples[(whole == len(scores)) & samples["valid"]])
