"""Draw each sample's networks, then measure many of them together."""

from collections.abc import Iterable, Iterator
from itertools import count, groupby, product
from operator import itemgetter

import h5py
import numpy as np

from tomphi.network.limits import REASONS
from tomphi.network.segments import Segments
from tomphi.runs.manifest import Run, Shard
from tomphi.studies.phi.settings import Recipe
from tomphi.studies.phi.sources import Source
from tomphi.studies.phi.stages.extract.states import (
    open_states,
    series_of,
    stored_rows,
    stored_tokens,
)
from tomphi.studies.phi.stages.samples import columns, probes, shards
from tomphi.studies.phi.stages.samples.plan import HALVES, LADDER, SAMPLES, PhiTask, group_of
from tomphi.studies.phi.stages.samples.sample import Sample, draw_samples, networks_of, responses_of
from tomphi.studies.phi.stored_inputs import ScoredResponses, names_of

NETWORKS_A_CALL = 2048


def _with_segments(
    run: Run, source: Source, tasks: Iterable[PhiTask]
) -> Iterator[tuple[PhiTask, ScoredResponses, Segments]]:
    """Neighbours share their segments, which remember what they have read."""
    for _, neighbours in groupby(
        tasks, lambda task: (task["pool"], task["span"], task.get("choice"))
    ):
        alike = list(neighbours)
        scored: ScoredResponses = run.input(alike[0]["pool"])
        segments = series_of(source, alike[0], scored)
        for task in alike:
            yield task, scored, segments


def _table(batch: list[Sample | str], recipe: Recipe, observed: bool) -> columns.Table:
    table = columns.blank((len(batch),), recipe, observed)
    reasons = list(REASONS)
    table["reason"][:] = [reasons.index(item if isinstance(item, str) else "") for item in batch]
    valid = [item for item in batch if isinstance(item, Sample)]
    if valid:
        rows = table["reason"] == 0
        networks = networks_of(valid, recipe)
        for column in columns.chosen(recipe, observed):
            target = table[column.name]
            if column.of_sample:
                values = np.array([column.of_sample(sample) for sample in valid])
            elif column.of_networks:
                values = np.asarray(column.of_networks(networks))
                values = values.reshape(len(valid), -1, *target.shape[1:]).mean(axis=1)
            values = values if target.dtype.kind == "f" else values.round()
            target[rows] = values.reshape(len(valid), *target.shape[1:])
    if observed:
        joined = [np.empty(0, np.int32), *(sample.responses for sample in valid)]
        table["order"] = np.concatenate(joined).astype(np.int32)
    return table


class _Group:
    """The samples of one of a shard's tables, which are measured a batch at a time."""

    def __init__(self, recipe: Recipe, observed: bool, tasks: int) -> None:
        self.recipe = recipe
        self.observed = observed
        self.sizes = [0] * tasks  # the rows of each of the shard's tasks
        self._waiting: list[Sample | str] = []
        self._parts: list[columns.Table] = []
        self._order: list[np.ndarray] = []

    def _flush(self) -> None:
        if self._waiting:
            self._parts.append(_table(self._waiting, self.recipe, self.observed))
            self._waiting = []

    def add(
        self, run: Run, position: int, task: PhiTask, segments: Segments, scored: ScoredResponses
    ) -> None:
        """A seed's permutations are drawn together, and stored apart."""
        responses = responses_of(scored)
        tokens = None
        if any(measure.of_text for measure in self.recipe.stored):
            tokens = stored_tokens(run, task["states"], scored, segments)
        networks = self.recipe.subnetworks if self.recipe.is_ensemble else 1
        numbers = range(*task["permutations"])
        half = group_of(task) == HALVES
        for seed, number in product(task["seeds"], numbers):
            self._waiting += draw_samples(
                segments, responses, self.recipe, task["control"], seed, number, half, tokens
            )
            if len(self._waiting) * networks >= NETWORKS_A_CALL:
                self._flush()
        shape = len(task["seeds"]), len(numbers), len(responses.levels)
        order = np.arange(np.prod(shape)).reshape(shape).swapaxes(0, 1).ravel()
        self._order.append(sum(self.sizes) + order)
        self.sizes[position] = len(order)

    def table(self) -> columns.Table:
        self._flush()
        names = self._parts[0]
        whole = {name: np.concatenate([part[name] for part in self._parts]) for name in names}
        if self.observed:  # one permutation, so it is in order
            return whole
        order = np.concatenate(self._order)
        return {name: values[order] for name, values in whole.items()}


def compute_samples(run: Run, shard: Shard[PhiTask], out: h5py.File) -> None:
    """Do a shard's tasks, and write them into `out` as `shards.py` lays down."""
    identity = run.input(shard.tasks[0]["method"])
    # One plan made all of a shard's tasks, so those of a group have the same measures.
    measures = {group_of(task): task.get("measures", []) for task in shard.tasks}
    groups = {
        name: _Group(Recipe.from_identity(identity, names), name == SAMPLES, len(shard.tasks))
        for name, names in measures.items()
    }
    positions = count()
    for _, neighbours in groupby(shard.tasks, itemgetter("states", "layer", "attention")):
        tasks = list(neighbours)
        with open_states(run, tasks[0]) as source:
            for task, scored, segments in _with_segments(run, source, tasks):
                position = next(positions)
                group = groups[group_of(task)]
                if group_of(task) != LADDER:
                    group.add(run, position, task, segments, scored)
                    continue
                probed = probes.probe(
                    segments,
                    responses_of(scored),
                    means=source.means(stored_rows(scored)),
                    method=group.recipe,
                    control=task["control"],
                    labellings=task["permutations"][1],
                    as_trend=scored.get("trend", False),
                    texts=scored["responses"] if all(scored["responses"]) else names_of(scored),
                    seeds=task["seeds"],
                )
                probed.write(out.create_group(task["key"]))
    for name, group in groups.items():
        if any(group.sizes):
            shards.write(out, name, group.table(), group.sizes)
