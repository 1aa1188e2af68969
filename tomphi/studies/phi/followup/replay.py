"""One case of a finished run, drawn again from its stored states: no forward pass, no shard."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.measures.phi import mean_phi
from tomphi.network.method import Method
from tomphi.network.reduction import Reduction
from tomphi.network.sampling import Responses, draw
from tomphi.network.search import Network
from tomphi.network.segments import Part, Segments
from tomphi.network.transitions import with_prior
from tomphi.runs import versions
from tomphi.runs.finish import load_results
from tomphi.runs.manifest import Run
from tomphi.studies.phi.analysis import cases
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.sources.attended.stored import stored_attention
from tomphi.studies.phi.stages.grid import Data, Recipe, SeriesFields, series_at
from tomphi.studies.phi.stages.samples.compute import responses_of
from tomphi.studies.phi.study import STUDY
from tomphi.studies.phi.tables import Results

NETWORKS_A_CALL = 1024
MEASURES = ("phi", "phi_min", "phi_max", "phi_s_zero")


@dataclass(frozen=True)
class Source:
    """One stimulus of the case. It is small, and can be sent to a worker."""

    folder: Path
    fields: SeriesFields
    responses: Responses
    version: str
    seeds: list[int]
    system: str = field(default="whole", kw_only=True)

    @contextmanager
    def _pool(self) -> Iterator[Segments]:
        run, own = Run(self.folder), self.fields
        with stored_attention(run, own["states"], own["layer"], own["attention"]) as stored:
            yield stored.pool(own, run.input(own["pool"])["responses"])

    def lengths(self) -> np.ndarray:
        """The tokens of each response."""
        with self._pool() as pool:
            return pool.lengths

    def phi(
        self,
        methods: Sequence[Method],
        permutations: range,
        part: tuple[np.ndarray, Responses] | None = None,
    ) -> np.ndarray:
        """(methods, permutations, scores, seeds). `part` is some responses, and their scores."""
        return self.measures(methods, permutations, part)[0]

    def measures(
        self,
        methods: Sequence[Method],
        permutations: range,
        part: tuple[np.ndarray, Responses] | None = None,
    ) -> np.ndarray:
        """The same for each of `MEASURES`."""
        control = self.fields["control"]
        members, responses = part or (np.arange(len(self.responses.scores)), self.responses)
        shape = len(methods), len(permutations), len(responses.levels), len(self.seeds)
        found = np.full((len(MEASURES), *shape), np.nan)
        counted: list[dict[tuple[int, ...], tuple[np.ndarray, np.ndarray]]] = [{} for _ in methods]

        def integrate() -> None:
            for nodes in {method.nodes for method in methods}:  # together: many networks repeat
                own = [
                    waiting for waiting, m in zip(counted, methods, strict=True) if m.nodes == nodes
                ]
                if networks := {place: one for waiting in own for place, one in waiting.items()}:
                    counts, occupancy = map(np.array, zip(*networks.values(), strict=True))
                    mean = mean_phi(counts, occupancy, self.version, system=self.system)
                    for values, name in zip(found, MEASURES, strict=True):
                        values[tuple(np.array(list(networks)).T)] = getattr(mean, name)
            for waiting in counted:
                waiting.clear()

        with self._pool() as whole:
            pool = Part(whole, members)
            for (s, seed), (k, number) in product(enumerate(self.seeds), enumerate(permutations)):
                kept: dict[Hashable, Reduction] = {}
                for m, method in enumerate(methods):
                    drawn = draw(pool, responses, method, control, seed, number, kept)
                    for score, one in enumerate(drawn):
                        if isinstance(one, Network):
                            occupancy = np.bincount(one.states, minlength=len(one.counts))
                            counted[m][m, k, score, s] = (
                                with_prior(one.counts, method.prior),
                                occupancy,
                            )
                if sum(map(len, counted)) >= NETWORKS_A_CALL:
                    integrate()
        integrate()
        return found


@dataclass(frozen=True)
class Case:
    run: Run
    row: pd.Series  # of criteria.csv, with that of calibrated.csv if there is one

    @cached_property
    def study(self) -> PhiStudy:
        return STUDY.settings_of(self.run)

    @property
    def recipe(self) -> Recipe:
        return Recipe.of(self.study)

    @cached_property
    def analysis(self) -> cases.Analysis:
        data: Data = self.run.input(self.run.manifest.data)
        cells = [(s["task"], s["stimulus"], one) for s in data["stimuli"] for one in s["scores"]]
        every = cases.analyses(cells, Scale.of(data["corpus"]))
        return next(a for a in every if [a.task, a.name] == self.row[["task", "analysis"]].tolist())

    @property
    def scores(self) -> list[float]:
        return self.analysis.scores

    def __str__(self) -> str:
        form = "Case {}: {}, layer {}, {}, {}, {}, {} ({}), IIT {}"
        form += ", maximal complex" * (self.study.system == "complex")
        return form.format(self.row.name, *self.row[cases.CASE])

    @cached_property
    def sources(self) -> list[Source]:
        run, row, found = self.run, self.row, []
        data: Data = run.input(run.manifest.data)
        model, setting = run.manifest.models[row["model"]], dict(row[cases.SETTING[2:]])
        for one in series_at(self.study, data, model, int(row["layer"]), run.manifest.versions):
            stimulus = data["stimuli"][one.stimulus]
            has_scores = self.analysis.contrast.gaps or set(self.scores) <= set(stimulus["scores"])
            if (
                stimulus["task"] == row["task"]
                and has_scores
                and setting.items() <= one.fields.items()
            ):
                responses = responses_of(run.input(stimulus["pool"]))
                how = responses, row["version"], self.study.seeds
                found.append(Source(run.folder, one.fields, *how, system=self.study.system))
        return found


def find(folder: str | PathLike[str] | Run, case: int | None) -> Case:
    """A case by its row of criteria.csv; by default the strongest, as the report ranks them."""
    run = Run.existing(folder)
    if run.manifest.kind != "phi":
        raise InputError(f"{run.folder} is a {run.manifest.kind} study: it has no cases of Φ")
    versions.require_current(run)
    results = load_results(run)
    assert isinstance(results, Results)
    table = cases.joined(results.criteria, results.calibrated)
    if case is None:
        own = cases.ranked(table.loc[results.without_baselines().criteria.index])
        case = int(own.index[(own["stimuli"] > 0).to_numpy().argmax()])
    if isinstance(case, bool) or not (isinstance(case, Integral) and 0 <= case < len(table)):
        raise InputError(f"case: {run.folder} has cases 0 to {len(table) - 1:,}, not {case!r:.40}")
    found = Case(run, table.iloc[case])
    if not found.row["stimuli"]:
        raise InputError(f"{found}, has no stimulus with a network at every score; name another")
    return found
