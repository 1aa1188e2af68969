"""One case of a finished run, drawn again from its stored states: no forward pass, no shard."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.measures import catalog
from tomphi.measures.networks import Networks
from tomphi.network.binary import BinarySeries
from tomphi.network.ensemble import sets_of_nodes
from tomphi.network.method import SamplingMethod
from tomphi.network.reduction import Reduction
from tomphi.network.sampling import Responses, draw_networks
from tomphi.network.segments import Part, Segments
from tomphi.runs import versions
from tomphi.runs.finish import load_tables
from tomphi.runs.manifest import Run
from tomphi.studies.phi.analysis import cases
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.stages.extract.states import open_states, series_of
from tomphi.studies.phi.stages.grid import series_at
from tomphi.studies.phi.stages.samples.sample import responses_of
from tomphi.studies.phi.stored_inputs import Data, SeriesFields
from tomphi.studies.phi.tables import Tables

SAMPLES_A_CALL = 1024
TIES = ("phi_min", "phi_max", "phi_s_zero")  # attributes of a `MeanPhi`
Subset = tuple[np.ndarray, Responses]  # some of a stimulus's responses, and their scores


@dataclass(frozen=True)
class Stimulus:
    """One stimulus of the case. It is small, and can be sent to a worker."""

    folder: Path
    fields: SeriesFields
    responses: Responses
    version: str
    seeds: list[int]
    measure: str  # the one that the run tests

    @contextmanager
    def _segments(self) -> Iterator[Segments]:
        run = Run(self.folder)
        with open_states(run, self.fields) as source:
            yield series_of(source, self.fields, run.input(self.fields["pool"]))

    def lengths(self) -> np.ndarray:
        """The tokens of each response."""
        with self._segments() as segments:
            return segments.lengths

    def has_dimensions(self, method: SamplingMethod) -> bool:
        """Whether its states have enough for this method's nodes, and the run has stored those."""
        with self._segments() as segments:
            joined = segments.join(np.arange(1))
        if len(among := joined.dimensions) < method.nodes:
            return False
        if joined.held is None or method.method != "ensemble":
            return True
        sets = [among[sets_of_nodes(len(among), method, seed)] for seed in self.seeds]
        return bool(np.isin(sets, joined.held).all())

    def phi(
        self, methods: Sequence[SamplingMethod], permutations: range, subset: Subset | None = None
    ) -> np.ndarray:
        """Its measure, (methods, permutations, scores, seeds), with NaN for an invalid sample."""
        return np.asarray(self.phi_with_ties(methods, permutations, subset)[0])

    def phi_with_ties(
        self, methods: Sequence[SamplingMethod], permutations: range, subset: Subset | None = None
    ) -> np.ndarray:
        """The same and then each of `TIES`, on a first axis.

        The `methods` may differ in how they draw and count, but not in how they compute Φ.
        """
        members, responses = subset or (np.arange(len(self.responses.scores)), self.responses)
        shape = len(methods), len(permutations), len(responses.levels), len(self.seeds)
        values = np.full((1 + len(TIES), *shape), np.nan)
        native = methods[0].updated(engine="native")
        # By their number of nodes, and not by method: many repeat, and the engine sees that.
        waiting: dict[int, dict[tuple[int, ...], Sequence[BinarySeries]]] = defaultdict(dict)

        def measure_waiting() -> None:
            for samples in waiting.values():
                networks = Networks([n for sample in samples.values() for n in sample], native)
                measured = catalog.named(self.measure).compute(networks, self.version)
                ties = [getattr(networks.mean_phi(self.version), name) for name in TIES]
                places = tuple(np.array(list(samples)).T)
                for target, by_network in zip(values, [measured, *ties], strict=True):
                    target[places] = np.reshape(by_network, (len(samples), -1)).mean(axis=1)
            waiting.clear()

        control = self.fields["control"]
        with self._segments() as whole:
            segments = Part(whole, members)
            for (s, seed), (k, number) in product(enumerate(self.seeds), enumerate(permutations)):
                kept: dict[Hashable, Reduction] = {}
                for m, method in enumerate(methods):
                    drawn = draw_networks(segments, responses, method, control, seed, number, kept)
                    for score, sample in enumerate(drawn):
                        if not isinstance(sample, str):
                            waiting[method.nodes][m, k, score, s] = sample
                if sum(map(len, waiting.values())) >= SAMPLES_A_CALL:
                    measure_waiting()
        measure_waiting()
        return values


@dataclass(frozen=True)
class Case:
    """One row of a run's criteria.csv, with that of calibrated.csv if there is one."""

    run: Run
    row: pd.Series

    @cached_property
    def study(self) -> PhiStudy:
        return PhiStudy.from_stored(self.run.manifest.study, self.run.manifest_path)

    @property
    def method(self) -> SamplingMethod:
        return self.study.recipe

    @property
    def measure(self) -> catalog.Measure:
        return self.study.main_measure(self.row["version"])

    @cached_property
    def _data(self) -> Data:
        data: Data = self.run.input(self.run.manifest.data)
        return data

    @cached_property
    def analysis(self) -> cases.Analysis:
        stimuli = self._data["stimuli"]
        cells = [(s["task"], s["stimulus"], score) for s in stimuli for score in s["scores"]]
        every = cases.analyses(cells, Scale.of(self._data["corpus"]))
        by_name = {(analysis.task, analysis.name): analysis for analysis in every}
        return by_name[self.row["task"], self.row["analysis"]]

    @property
    def scores(self) -> list[float]:
        return self.analysis.scores

    def __str__(self) -> str:
        text = f"Case {self.row.name}: {cases.case_name(self.row)}, IIT {self.row['version']}"
        if self.measure is not catalog.PHI:
            text += f" ({self.measure.label})"
        return f"{text}, maximal complex" if self.study.system == "complex" else text

    @cached_property
    def stimuli(self) -> list[Stimulus]:
        """Those of its task that have its scores, at its setting."""
        run, row = self.run, self.row
        model = run.manifest.models[row["model"]]
        setting = dict(row[["span", "attention", "control"]])
        stimuli = []
        layer = int(row["layer"])
        for series in series_at(self.study, self._data, model, layer, run.manifest.versions):
            entry = self._data["stimuli"][series.stimulus]
            has_scores = self.analysis.contrast.gaps or set(self.scores) <= set(entry["scores"])
            at_setting = setting.items() <= series.fields.items()
            if entry["task"] == row["task"] and has_scores and at_setting:
                responses = responses_of(run.input(entry["pool"]))
                how = row["version"], self.study.seeds, self.measure.name
                stimuli.append(Stimulus(run.folder, series.fields, responses, *how))
        return stimuli


def find(folder: str | PathLike[str] | Run, case: int | None) -> Case:
    """A case by its row of criteria.csv; by default the strongest, as the report ranks them."""
    run = Run.existing(folder)
    if run.manifest.kind != "phi":
        raise InputError(f"{run.folder} is a {run.manifest.kind} study: it has no cases of Φ")
    versions.require_current(run)
    tables: Tables = load_tables(run)
    table = cases.joined(tables.criteria, tables.calibrated)
    if case is None:
        ranked = cases.ranked(table.loc[tables.without_baselines().criteria.index])
        case = int(ranked.index[(ranked["stimuli"] > 0).to_numpy().argmax()])
    if isinstance(case, bool) or not (isinstance(case, Integral) and 0 <= case < len(table)):
        raise InputError(f"case: {run.folder} has cases 0 to {len(table) - 1:,}, not {case!r:.40}")
    chosen = Case(run, table.iloc[case])
    if not chosen.row["stimuli"]:
        raise InputError(f"{chosen}, has no stimulus with a network at every score; name another")
    return chosen
