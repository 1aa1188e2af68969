"""The Φ stage: search for each sample's network, then compute Φ of all of them together."""

from dataclasses import dataclass
from itertools import groupby, product
from typing import Any

import h5py
import numpy as np

from tomphi.network import streams
from tomphi.network.integration import mean_phi, surrogate_phi
from tomphi.network.sampling import Responses, draw
from tomphi.network.search import REASONS, Method, Network
from tomphi.runs.manifest import Run, Shard
from tomphi.studies.phi import columns
from tomphi.studies.phi.extract.states import stored_attention

NETWORKS_A_CALL = 2048


@dataclass(frozen=True)
class Sample:
    network: Network | str
    identity: tuple[Any, ...]
    augmented_tokens: int = 0
    joined_tokens: int = 0  # of its responses whole, where matching cut the last one short


def _draw_shard(run: Run, shard: Shard, method: Method) -> list[list[Sample]]:
    """Each task's samples, by permutation, then seed, then score."""
    found: list[list[Sample]] = []
    by_states = groupby(shard.tasks, lambda t: (t["states"], t["layer"], t["attention"]))
    for source, tasks in by_states:
        with stored_attention(run, *source) as stored:
            for _, alike in groupby(tasks, lambda task: (task["pool"], task["span"])):
                same = list(alike)
                texts = run.input(same[0]["pool"])
                pool = stored.pool(same[0], texts["responses"])
                responses = Responses(
                    tuple(texts["identity"]), np.array(texts["scores"]), np.array(texts["origin"])
                )
                for task in same:
                    found.append([])
                    for permutation, seed in product(range(*task["permutations"]), task["seeds"]):
                        drawn = draw(pool, responses, method, task["control"], seed, permutation)
                        for level, network in zip(responses.levels.tolist(), drawn, strict=True):
                            identity = (*responses.identity, task["control"], seed, level)
                            found[-1].append(_sample(network, identity, pool.lengths, responses))
    return found


def _sample(
    network: Network | str, identity: tuple[Any, ...], lengths: np.ndarray, responses: Responses
) -> Sample:
    if isinstance(network, str):
        return Sample(network, identity)
    joined = lengths[network.responses]
    augmented = np.repeat(responses.augmented[network.responses], joined)[: len(network.states)]
    return Sample(network, identity, int(augmented.sum()), int(joined.sum()))


def _describe(sample: Sample, network: Network) -> dict[str, Any]:
    occupancy = np.bincount(network.states, minlength=len(network.counts))
    return {
        "budget": network.budget,
        "tokens": len(network.states),
        "responses": len(network.responses),
        "response_length": sample.joined_tokens / len(network.responses),
        "augmented_tokens": sample.augmented_tokens,
        "markov_p": network.tests.p,
        "independence_d": network.tests.d,
        "visited_states": np.count_nonzero(occupancy),
        "unvisited_rows": np.count_nonzero(~network.counts.any(axis=1)),
        "span_representation": network.span_representation,
        "counts": network.counts,
        "occupancy": occupancy,
    }


def _table(samples: list[Sample], settings: dict[str, Any], observed: bool) -> columns.Table:
    nodes, engine = settings["nodes"], settings["engine"]
    table = columns.blank((len(samples),), settings, observed=True)
    valid: dict[int, Network] = {}
    for row, sample in enumerate(samples):
        reason = sample.network if isinstance(sample.network, str) else ""
        table["reason"][row] = list(REASONS).index(reason)
        if isinstance(sample.network, Network):
            valid[row] = sample.network
            for name, value in _describe(sample, sample.network).items():
                table[name][row] = value
    for version in settings["versions"]:
        for start in range(0, len(valid), NETWORKS_A_CALL):
            rows = list(valid)[start : start + NETWORKS_A_CALL]
            mean = mean_phi(table["counts"][rows], table["occupancy"][rows], version, engine)
            table[f"phi{version[0]}"][rows] = mean.phi
            table[f"vector{version[0]}"][rows] = mean.by_mechanism
            table[f"tied_states{version[0]}"][rows] = mean.tied
            if version == "4.0":
                table["phi_s"][rows] = mean.system_phi
        for row, network in valid.items() if observed and settings["surrogates"] else ():
            key = streams.stream(*samples[row].identity, "surrogates")
            base = surrogate_phi(
                network.states, nodes, version, settings["surrogates"], key, engine
            )
            table[f"excess{version[0]}"][row] = table[f"phi{version[0]}"][row] - base
    kept = columns.blank((0,), settings, observed)
    table = {name: table[name].astype(empty.dtype) for name, empty in kept.items()}
    if observed:
        orders = [np.empty(0, np.int32), *(network.responses for network in valid.values())]
        table["order"] = np.concatenate(orders).astype(np.int32)
    return table


def compute_samples(run: Run, shard: Shard, out: h5py.File) -> None:
    settings = run.input(shard.tasks[0]["method"])
    method = Method(
        settings["nodes"],
        tuple(settings["budgets"]),
        settings["markov_df"],
        settings["unvisited"],
        settings["length"],
    )
    drawn = _draw_shard(run, shard, method)
    for observed, name in columns.GROUPS.items():
        own = [
            samples if (task["permutations"][0] == 0) == observed else []
            for task, samples in zip(shard.tasks, drawn, strict=True)
        ]
        if any(own):
            table = _table([sample for samples in own for sample in samples], settings, observed)
            table["task_rows"] = np.cumsum([0, *map(len, own)])
            for column, values in table.items():
                out[f"{name}/{column}"] = values
