"""Search for each sample's network, then compute Φ of many of them together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, groupby, islice, product

import h5py
import numpy as np

from tomphi.network import independence, streams
from tomphi.network.attention import Pool
from tomphi.network.integration import MeanPhi, mean_phi, surrogate_phi
from tomphi.network.method import REASONS
from tomphi.network.sampling import Responses, draw
from tomphi.network.search import Network
from tomphi.runs.manifest import Run, Shard
from tomphi.studies.phi.extract.states import stored_attention
from tomphi.studies.phi.grid import Recipe, ScoredResponses, SeriesFields
from tomphi.studies.phi.samples import columns, shards
from tomphi.studies.phi.samples.plan import PhiTask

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
        return mean_phi(counts, occupancy, self.version, self.recipe.engine)

    def surrogate_phi(self) -> np.ndarray:
        recipe, found = self.recipe, []
        for one in self.samples:
            key, states = streams.stream(*one.identity, "surrogates"), one.network.states
            found.append(
                surrogate_phi(
                    states, recipe.nodes, self.version, recipe.surrogates, key, recipe.engine
                )
            )
        return np.array(found)


def responses_of(scored: ScoredResponses) -> Responses:
    task, stimulus = scored["identity"]
    return Responses((task, stimulus), np.array(scored["scores"]), np.array(scored["origin"]))


def drawn(
    pool: Pool,
    responses: Responses,
    recipe: Recipe,
    series: SeriesFields,
    seed: int,
    permutation: int = 0,
) -> Iterator[Sample | str]:
    """For each score, a sample or the reason that there is none."""
    networks = draw(pool, responses, recipe, series["control"], seed, permutation)
    for level, network in zip(responses.levels.tolist(), networks, strict=True):
        if isinstance(network, str):
            yield network
        else:
            identity, own = (*responses.identity, series["control"], seed, level), network.responses
            yield Sample(network, identity, pool.lengths[own], responses.augmented[own])


def _draw_tasks(run: Run, tasks: list[PhiTask], recipe: Recipe) -> Iterator[Sample | str]:
    for source, sharing in groupby(tasks, lambda t: (t["states"], t["layer"], t["attention"])):
        with stored_attention(run, *source) as stored:
            for _, alike in groupby(sharing, lambda task: (task["pool"], task["span"])):
                same = list(alike)
                scored: ScoredResponses = run.input(same[0]["pool"])
                pool, responses = stored.pool(same[0], scored["responses"]), responses_of(scored)
                for task in same:
                    for permutation, seed in product(range(*task["permutations"]), task["seeds"]):
                        yield from drawn(pool, responses, recipe, task, seed, permutation)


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


def compute_samples(run: Run, shard: Shard[PhiTask], out: h5py.File) -> None:
    recipe = Recipe(**run.input(shard.tasks[0]["method"]))
    levels = {key: len(set(run.input(key)["scores"])) for key in {t["pool"] for t in shard.tasks}}
    for observed in shards.GROUPS:
        own = [(task["permutations"][0] == 0) == observed for task in shard.tasks]
        samples = _draw_tasks(run, list(compress(shard.tasks, own)), recipe)
        parts = []
        while batch := list(islice(samples, NETWORKS_A_CALL)):
            parts.append(_table(batch, recipe, observed))
        if parts:
            table = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
            sizes = [
                mine * len(range(*task["permutations"])) * len(task["seeds"]) * levels[task["pool"]]
                for task, mine in zip(shard.tasks, own, strict=True)
            ]
            shards.write(out, observed, table, sizes)
