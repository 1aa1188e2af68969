"""A run's stimuli in memory, for experiments that draw from them many times."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np

from tomphi.network.sampling import Responses
from tomphi.network.segments import Joined, Part, Segments
from tomphi.runs.manifest import Run
from tomphi.studies.phi.sources.attended import Attended
from tomphi.studies.phi.sources.attended.attention import Pool
from tomphi.studies.phi.stages.extract.states import open_states, stored_rows, stored_tokens
from tomphi.studies.phi.stages.grid import series_at
from tomphi.studies.phi.stages.samples.sample import responses_of
from tomphi.studies.phi.stored_inputs import SeriesFields
from tomphi.studies.phi.study import STUDY


@dataclass(frozen=True)
class Story:
    pool: Pool
    responses: Responses
    means: np.ndarray
    texts: list[str]
    tokens: list[np.ndarray]  # of each response; none unless the run measures repetition

    def of_score(self, score: float) -> np.ndarray:
        return np.flatnonzero(self.responses.scores == score)

    def part(self, members: np.ndarray) -> Segments:
        return Part(self.pool, members)


class Mixed:
    """Responses as one model read them, and then others as its baseline did."""

    def __init__(self, first: Segments, second: Segments) -> None:
        self._parts = [(own, at) for own in (first, second) for at in range(len(own.lengths))]
        self.lengths = np.r_[first.lengths, second.lengths]

    def join(self, chosen: np.ndarray) -> Joined:
        each = [self._parts[one][0].join(np.array([self._parts[one][1]])) for one in chosen]
        coordinates = np.concatenate([one.coordinates for one in each])
        return Joined(coordinates, np.concatenate([one.rows for one in each]), each[0].basis)


def open_attended(run: Run, states: str, layer: int, mode: str) -> AbstractContextManager[Attended]:
    fields = cast(SeriesFields, {"states": states, "layer": layer, "attention": mode})
    return cast(AbstractContextManager[Attended], open_states(run, fields))


@cache
def stories(folder: Path, baseline: str | None = None) -> list[Story]:
    """At the first model, or that baseline of it, and the first setting of its first layer."""
    run = Run(folder)
    data, study = run.input(run.manifest.data), STUDY.settings_of(run)
    model = next(one for one in run.manifest.models.values() if one.baseline == baseline)
    found: dict[int, Story] = {}
    for series in series_at(
        study, data, model, data["layers"][model.label][0], run.manifest.versions
    ):
        if series.stimulus not in found:
            fields, scored = series.fields, run.input(series.fields["pool"])
            rows = stored_rows(scored)
            with open_attended(
                run, fields["states"], fields["layer"], fields["attention"]
            ) as source:
                pool, means = source.segments(fields, rows), source.means(rows)
                pool.join(np.arange(len(pool.lengths)))  # while the file is open
            assert means is not None
            tokens = []
            if "repetition" in study.measures:
                joined = stored_tokens(run, fields["states"], scored, pool)
                tokens = np.split(joined, np.cumsum(pool.lengths)[:-1])
            texts = scored["responses"]
            found[series.stimulus] = Story(pool, responses_of(scored), means, texts, tokens)
    return list(found.values())
