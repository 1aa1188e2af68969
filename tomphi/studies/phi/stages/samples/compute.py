"""Search for each sample's network, then compute Φ of many of them together."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, groupby, product
from operator import itemgetter

import h5py
import numpy as np

from tomphi.measures.phi import MeanPhi, mean_phi, surrogate_phi
from tomphi.network import independence, streams
from tomphi.network.method import REASONS
from tomphi.network.sampling import Responses, draw, draw_half
from tomphi.network.search import Network
from tomphi.network.transitions import with_prior
from tomphi.runs.manifest import Run, Shard
from tomphi.studies.phi.sources.attended.attention import Pool
from tomphi.studies.phi.sources.attended.stored import StoredAttention, stored_attention
from tomphi.studies.phi.stages.grid import Recipe, ScoredResponses, SeriesFields
from tomphi.studies.phi.stages.samples import columns, probes, shards
from tomphi.studies.phi.stages.samples.plan import HALVES, LADDER, SAMPLES, PhiTask, group_of

NETWORKS_A_CALL = 2048


@dataclass(frozen=True)
class Sample:
    """A valid sample."""

    network: Network
    identity: tuple[object, ...]  # what its random streams come from
    lengths: np.ndarray  # the tokens of each of its responses, though matching may cut the last
    paraphrases: np.ndarray  # which of its responses are

    @cached_property
    def occupancy(self) -> np.ndarray:
        return np.bincount(self.network.states, minlength=len(self.network.counts))

    @property
    def independence_p(self) -> float:
        return independence.p_value(self.network.counts)

    @property
    def augmented(self) -> np.ndarray:
        """Which of its tokens come from a paraphrase."""
        return np.repeat(self.paraphrases, self.lengths)[: len(self.network.states)]


@dataclass(frozen=True)
class Integrated:
    """Valid samples under one version of IIT."""

    samples: list[Sample]
    version: str
    recipe: Recipe

    @cached_property
    def mean(self) -> MeanPhi:
        counts = np.array([one.network.counts for one in self.samples], np.uint32)
        occupancy = np.array([one.occupancy for one in self.samples], np.uint32)
        how = self.version, self.recipe.engine, self.recipe.system
        return mean_phi(with_prior(counts, self.recipe.prior), occupancy, *how)

    def surrogate_phi(self) -> np.ndarray:
        recipe, found = self.recipe, []
        for one in self.samples:
            key, own = streams.stream(*one.identity, "surrogates"), one.network
            how = recipe.surrogates, key, recipe.engine, own.counted, recipe.prior, recipe.system
            found.append(surrogate_phi(own.states, recipe.nodes, self.version, *how))
        return np.array(found)


def responses_of(scored: ScoredResponses) -> Responses:
    task, stimulus = scored["identity"]
    people = np.array(scored["people"]) if "people" in scored else None
    scores, origin = np.array(scored["scores"]), np.array(scored["origin"])
    return Responses((task, stimulus), scores, origin, people, scored.get("roster", 0))


def drawn(
    pool: Pool,
    responses: Responses,
    recipe: Recipe,
    series: SeriesFields,
    seed: int,
    permutation: int = 0,
    half: bool = False,
) -> Iterator[Sample | str]:
    """For each score, a sample or the reason that there is none. With `half`, of that half."""
    networks = (draw_half if half else draw)(
        pool, responses, recipe, series["control"], seed, permutation
    )
    for level, network in zip(responses.levels.tolist(), networks, strict=True):
        if isinstance(network, str):
            yield network
        else:
            identity, own = (*responses.identity, series["control"], seed, level), network.responses
            yield Sample(network, identity, pool.lengths[own], responses.augmented[own])


def _pools(
    run: Run, stored: StoredAttention, tasks: Iterable[PhiTask]
) -> Iterator[tuple[PhiTask, ScoredResponses, Pool]]:
    for _, alike in groupby(tasks, lambda task: (task["pool"], task["span"])):
        same = list(alike)
        scored: ScoredResponses = run.input(same[0]["pool"])
        pool = stored.pool(same[0], scored["responses"])
        yield from ((task, scored, pool) for task in same)


def _table(batch: list[Sample | str], recipe: Recipe, observed: bool) -> columns.Table:
    table, reasons = columns.blank((len(batch),), recipe, observed), list(REASONS)
    table["reason"][:] = [reasons.index(one if isinstance(one, str) else "") for one in batch]
    valid = [one for one in batch if isinstance(one, Sample)]
    integrated = {version: Integrated(valid, version, recipe) for version in recipe.versions}
    rows = table["reason"] == 0
    for name, (column, version) in columns.chosen(recipe, observed).items() if valid else ():
        if column.measure:
            table[name][rows] = [column.measure(sample) for sample in valid]
        elif column.integrate:
            table[name][rows] = column.integrate(integrated[version])
    if observed:
        joined = [np.empty(0, np.int32), *(sample.network.responses for sample in valid)]
        table["order"] = np.concatenate(joined).astype(np.int32)
    return table


class _Rows:
    """One group's samples, whose Φ is computed a batch at a time."""

    def __init__(self, recipe: Recipe, observed: bool, tasks: int) -> None:
        self.recipe, self.observed, self.sizes = recipe, observed, [0] * tasks
        self._waiting: list[Sample | str] = []
        self._parts: list[columns.Table] = []
        self._order: list[np.ndarray] = []

    def _flush(self) -> None:
        if self._waiting:
            self._parts.append(_table(self._waiting, self.recipe, self.observed))
            self._waiting = []

    def add(self, position: int, task: PhiTask, pool: Pool, responses: Responses) -> None:
        """A seed's permutations are drawn together, and stored apart."""
        numbers, half = range(*task["permutations"]), group_of(task) == HALVES
        for seed, number in product(task["seeds"], numbers):
            self._waiting += drawn(pool, responses, self.recipe, task, seed, number, half)
            if len(self._waiting) >= NETWORKS_A_CALL:
                self._flush()
        shape = len(task["seeds"]), len(numbers), len(responses.levels)
        rows = np.arange(np.prod(shape)).reshape(shape).swapaxes(0, 1).ravel()
        self._order.append(sum(self.sizes) + rows)
        self.sizes[position] = len(rows)

    def table(self) -> columns.Table:
        self._flush()
        whole = {name: np.concatenate([p[name] for p in self._parts]) for name in self._parts[0]}
        order = np.concatenate(self._order)
        return whole if self.observed else {name: own[order] for name, own in whole.items()}


def compute_samples(run: Run, shard: Shard[PhiTask], out: h5py.File) -> None:
    recipe = Recipe.read(run.input(shard.tasks[0]["method"]))
    groups = {name: _Rows(recipe, name == SAMPLES, len(shard.tasks)) for name in shards.TABLES}
    positions = count()
    for source, sharing in groupby(shard.tasks, itemgetter("states", "layer", "attention")):
        with stored_attention(run, *source) as stored:  # around every read, to catch damage
            for task, scored, pool in _pools(run, stored, sharing):
                position, responses = next(positions), responses_of(scored)
                if group_of(task) == LADDER:
                    means, labellings = stored.means(scored["responses"]), task["permutations"][1]
                    how = recipe, task["control"], labellings, scored.get("trend", False)
                    probed = probes.probe(pool, responses, means, *how, scored["responses"])
                    probed.write(out.create_group(task["key"]))
                else:
                    groups[group_of(task)].add(position, task, pool, responses)
    for name, rows in groups.items():
        if any(rows.sizes):
            shards.write(out, rows.observed, rows.table(), rows.sizes, name)
