"""Collect the samples of one model and layer from whichever shards hold them."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from tomphi.models.catalog import ModelInfo
from tomphi.runs import shardfile
from tomphi.runs.manifest import Run, Shard
from tomphi.studies.phi import columns
from tomphi.studies.phi.grid import series_at


@dataclass(frozen=True)
class Layer:
    """Arrays of (spans, attention, controls, seeds, cells); `shuffled` has permutations first."""

    planned: np.ndarray  # false where a stimulus lacks the span
    samples: columns.Table
    shuffled: columns.Table
    orders: np.ndarray  # each sample's responses, as rows of the run's table of responses


def _packages(file: h5py.File) -> set[str]:
    return {" ".join(pair) for pair in json.loads(file.attrs["packages"]).items()}


class Gatherer:
    def __init__(self, run: Run, unfinished: list[int]) -> None:
        self.run, self.study = run, run.manifest.study
        self.data = run.input(run.manifest.data)
        stimuli = self.data["stimuli"]
        self.cells = [(s["task"], s["stimulus"], score) for s in stimuli for score in s["scores"]]
        self.pools = [run.input(stimulus["pool"]) for stimulus in stimuli]
        self._first_cell = np.cumsum([0, *(len(stimulus["scores"]) for stimulus in stimuli)])
        self._first_response = np.cumsum([0, *(len(pool["scores"]) for pool in self.pools)])
        self.cpu_seconds: dict[str, float] = {}  # by shard
        self.packages: set[str] = set()
        self._shards = run.manifest.stage("phi").shards
        self._holders: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for index in sorted(set(range(len(self._shards))) - set(unfinished)):
            for position, task in enumerate(self._shards[index].tasks):
                self._holders[task["series"]].append((index, position))

    def _read(self, shard: Shard) -> dict[str, columns.Table]:
        with shardfile.reading(self.run, "phi", shard) as file:
            self.cpu_seconds[shard.id] = float(file.attrs["cpu_seconds"])
            self.packages |= _packages(file)
            content = {name: {c: v[()] for c, v in group.items()} for name, group in file.items()}
        if "samples" in content:
            samples = content["samples"]
            samples["order_rows"] = np.concatenate([[0], np.cumsum(samples["responses"])])
        return content

    def extraction_packages(self) -> set[str]:
        found = set()
        for shard in self.run.manifest.stage("extract").shards:
            if shardfile.state(self.run, "extract", shard) == "done":
                with shardfile.reading(self.run, "extract", shard, whole=False) as file:
                    found |= _packages(file)
        return found

    def _place(
        self,
        layer: Layer,
        content: dict[str, columns.Table],
        task: dict[str, Any],
        position: int,
        where: tuple[int, int, int, int],
    ) -> None:
        """Copy a task's rows to their places, less the seeds and permutations not now wanted."""
        setting: Any = where[:3]
        stimulus = where[3]
        start, stop = task["permutations"]
        source = content[columns.GROUPS[start == 0]]
        rows: np.ndarray = np.arange(*source["task_rows"][position : position + 2])
        rows = rows.reshape(stop - start, len(task["seeds"]), -1)
        rows = rows[: max(0, self.study["permutations"] + 1 - start)]
        wanted = [seed for seed in task["seeds"] if seed in self.study["seeds"]]
        rows = rows[:, [task["seeds"].index(seed) for seed in wanted]]
        seeds = [self.study["seeds"].index(seed) for seed in wanted]
        cells = slice(*self._first_cell[stimulus : stimulus + 2])
        if start:
            for name, target in layer.shuffled.items():
                block = target[(slice(start - 1, start - 1 + len(rows)), *setting)]
                block[:, seeds, cells] = source[name][rows]
            return
        for name, target in layer.samples.items():
            target[(*setting, seeds, cells)] = source[name][rows[0]]
        for seed, own in zip(seeds, rows[0], strict=True):
            for cell, row in enumerate(own, cells.start):
                order = source["order"][slice(*source["order_rows"][row : row + 2])]
                layer.orders[(*setting, seed, cell)] = order + self._first_response[stimulus]

    def gather(self, model: ModelInfo, depth: int) -> Layer:
        axes = {
            "span": self.data["spans"],
            "attention": self.study["attention"],
            "control": self.study["controls"],
        }
        shape = (*map(len, axes.values()), len(self.study["seeds"]), len(self.cells))
        layer = Layer(
            np.zeros(shape, dtype=bool),
            columns.blank(shape, self.study, observed=True),
            columns.blank((self.study["permutations"], *shape), self.study, observed=False),
            np.empty(shape, dtype=object),
        )
        by_shard = defaultdict(list)
        for series in series_at(self.study, self.data, model, depth):
            span, attention, control = (v.index(series.fields[k]) for k, v in axes.items())
            cells = slice(*self._first_cell[series.stimulus : series.stimulus + 2])
            layer.planned[span, attention, control, :, cells] = True
            for index, position in self._holders[series.key]:
                by_shard[index].append((position, (span, attention, control, series.stimulus)))
        for index, places in by_shard.items():
            shard = self._shards[index]
            content = self._read(shard)
            for position, where in places:
                self._place(layer, content, shard.tasks[position], position, where)
        return layer
