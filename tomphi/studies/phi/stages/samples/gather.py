"""Collect the samples of one model and layer from whichever shards hold them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tomphi.errors import RunError
from tomphi.models.catalog import ModelInfo
from tomphi.runs import shardfile
from tomphi.runs.manifest import Run, Shard
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.stages.grid import series_at
from tomphi.studies.phi.stages.samples import columns, shards
from tomphi.studies.phi.stages.samples.plan import (
    HALVES,
    LADDER,
    SAMPLES,
    SHUFFLED,
    PhiTask,
    group_of,
    wanted,
)
from tomphi.studies.phi.stages.samples.probes import Probed
from tomphi.studies.phi.stored_inputs import EXTRACT, PHI, Data, ScoredResponses

BLOCK_BYTES = 2**27  # of shuffled samples, in memory at once


@dataclass(frozen=True)
class _Place:
    """A task of a shard, and where its samples go."""

    task: PhiTask
    position: int  # in its shard
    setting: tuple[int, ...]  # span, attention and control
    stimulus: int


@dataclass(frozen=True)
class Layer:
    """Arrays of (spans, attention, controls, seeds, cells)."""

    model: ModelInfo
    planned: np.ndarray  # false where a stimulus lacks the span
    samples: columns.Table
    orders: np.ndarray  # each sample's responses, as rows of the run's table of responses
    places: dict[int, list[_Place]]  # by shard


class Gatherer:
    """Reads a run's Φ shards, but for the `unfinished` ones, whose samples stay blank."""

    def __init__(self, run: Run, study: PhiStudy, unfinished: list[int]) -> None:
        self.run = run
        self.study = study
        self.recipe = study.recipe
        self.whole = not unfinished
        self.data: Data = run.input(run.manifest.data)
        stimuli = self.data["stimuli"]
        self.cells = [(s["task"], s["stimulus"], score) for s in stimuli for score in s["scores"]]
        self.pools: list[ScoredResponses] = [run.input(stimulus["pool"]) for stimulus in stimuli]
        self.axes = {
            "span": self.data["spans"],
            "attention": study.modes,
            "control": list(study.controls),
        }
        self._first_cell = np.cumsum([0, *(len(stimulus["scores"]) for stimulus in stimuli)])
        self._first_response = np.cumsum([0, *(len(pool["scores"]) for pool in self.pools)])
        self._seeds = {seed: position for position, seed in enumerate(study.seeds)}
        self.cpu_seconds: dict[str, float] = {}  # by shard
        self.packages: set[str] = set()
        self._shards: list[Shard[PhiTask]] = run.manifest.stage(PHI).shards
        self._holders: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for index in sorted(set(range(len(self._shards))) - set(unfinished)):
            for position, task in enumerate(self._shards[index].tasks):
                if wanted(task, study):
                    self._holders[task["series"]].append((index, position))

    def extraction_packages(self) -> set[str]:
        """The libraries, each with its version, that are here or that ran the models."""
        return shardfile.packages_used(self.run, [EXTRACT] if self.run.manifest.loadable else [])

    def _cells(self, stimulus: int) -> np.ndarray:
        return np.arange(*self._first_cell[stimulus : stimulus + 2])

    def _rows(self, place: _Place, first_row: int, numbers: range) -> tuple[np.ndarray, Any]:
        """A task's rows of the wanted permutations and seeds, and their index in the target."""
        start, stop = place.task["permutations"]
        seeds = place.task["seeds"]
        cells = self._cells(place.stimulus)
        permutations = np.arange(max(start, numbers.start), min(stop, numbers.stop))[:, None, None]
        in_task = [position for position, seed in enumerate(seeds) if seed in self._seeds]
        in_study = np.array([self._seeds[seeds[position]] for position in in_task], int)[:, None]
        draws = (permutations - start) * len(seeds) + np.array(in_task, int)[:, None]
        rows = first_row + draws * len(cells) + np.arange(len(cells))
        return rows, (permutations - numbers.start, *place.setting, in_study, cells)

    def _fill(self, layer: Layer, table: columns.Table, numbers: range, name: str) -> None:
        """Copy some permutations' samples of the group `name` into `table`, on its first axis."""

        def overlaps(task: PhiTask) -> bool:
            start, stop = task["permutations"]
            return group_of(task) == name and start < numbers.stop and numbers.start < stop

        for index, in_shard in layer.places.items():
            if not (places := [place for place in in_shard if overlaps(place.task)]):
                continue
            shard = self._shards[index]
            with shardfile.reading(self.run, PHI, shard) as file:
                if shard.id not in self.cpu_seconds:
                    self.cpu_seconds[shard.id] = float(file.attrs["cpu_seconds"])
                    self.packages |= shardfile.packages_of(file)
                group = file[name]
                first_rows = group["task_rows"][()]
                copies = [self._rows(p, first_rows[p.position], numbers) for p in places]
                needed = np.concatenate([rows.ravel() for rows, _ in copies])
                low, high = needed.min(), needed.max()
                for column, target in table.items():
                    values = group[column][low : high + 1]
                    for rows, where in copies:
                        target[where] = values[rows - low]
                if name == SAMPLES:
                    self._place_orders(layer, shards.orders(group), places, copies)
        lacking = (table["reason"][:, layer.planned] == columns.NOT_COMPUTED).any()
        if self.whole and lacking and name != HALVES:  # without which there is no reliability
            raise RunError(
                f"{self.run.manifest_path}: no shard holds some samples of {layer.model.label}"
            )

    def _place_orders(
        self,
        layer: Layer,
        orders: list[np.ndarray],
        places: list[_Place],
        copies: list[tuple[np.ndarray, Any]],
    ) -> None:
        for place, (rows, (*_, seeds, cells)) in zip(places, copies, strict=True):
            for (seed, cell), row in np.ndenumerate(rows[0]):
                order = orders[row] + self._first_response[place.stimulus]
                layer.orders[(*place.setting, seeds[seed, 0], cells[cell])] = order

    def gather(self, model: ModelInfo, depth: int) -> Layer:
        """The samples with the observed scores."""
        shape = (*map(len, self.axes.values()), len(self._seeds), len(self.cells))
        table = columns.blank((1, *shape), self.recipe, observed=True)
        samples = {name: values[0] for name, values in table.items()}
        layer = Layer(model, np.zeros(shape, bool), samples, np.empty(shape, object), {})
        versions = self.run.manifest.versions
        for series in series_at(self.study, self.data, model, depth, versions):
            fields: Any = series.fields
            setting = tuple(values.index(fields[name]) for name, values in self.axes.items())
            layer.planned[setting][:, self._cells(series.stimulus)] = True
            for index, position in self._holders[series.key]:
                task = self._shards[index].tasks[position]
                place = _Place(task, position, setting, series.stimulus)
                layer.places.setdefault(index, []).append(place)
        self._fill(layer, table, range(1), SAMPLES)
        return layer

    def shuffles(self, layer: Layer) -> Iterator[columns.Table]:
        """The samples with shuffled scores, a block of permutations at a time, which come first."""
        permutation_bytes = layer.planned.size * columns.row_bytes(self.recipe, observed=False)
        step = max(1, BLOCK_BYTES // permutation_bytes)
        end = self.study.permutations + 1
        for start in range(1, end, step):
            numbers = range(start, min(start + step, end))
            table = columns.blank((len(numbers), *layer.planned.shape), self.recipe, observed=False)
            self._fill(layer, table, numbers, SHUFFLED)
            yield table

    def halves(self, layer: Layer) -> columns.Table:
        """The samples of each half of the responses, which comes first."""
        count = self.study.halves
        shape = (count, *layer.planned.shape)
        blank = columns.blank(shape, self.recipe.updated(measures=[]), observed=False)
        table = {name: values for name, values in blank.items() if values.shape == shape}
        self._fill(layer, table, range(count), HALVES)
        return table

    def probes(self, layer: Layer) -> dict[tuple[int, ...], Probed]:
        """The ladder's, by span, attention, control and stimulus."""
        probed: dict[tuple[int, ...], Probed] = {}
        for index, in_shard in layer.places.items():
            if places := [place for place in in_shard if group_of(place.task) == LADDER]:
                with shardfile.reading(self.run, PHI, self._shards[index]) as file:
                    for place in places:
                        key = (*place.setting, place.stimulus)
                        probed[key] = Probed.read(file[place.task["key"]])
        return probed
