"""The study's one stage: the measures of each binary series, and its assumptions."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any, NotRequired

import numpy as np

from tomphi.measures import catalog
from tomphi.network.method import Step
from tomphi.runs import packing, shardfile
from tomphi.runs.manifest import Run, Shard, Stage, Task
from tomphi.runs.protocol import Draft, Resources, StageCode
from tomphi.runs.stored import digest
from tomphi.studies.series.binary import Stored, unpacked
from tomphi.studies.series.settings import SeriesStudy

if TYPE_CHECKING:
    import h5py

PHI = "phi"
IN_EVERY_KEY = {"versions", "system", "lag", "surrogates", "seed"}  # even at their defaults


class SeriesTask(Task):
    states: str
    pack: NotRequired[str]  # the stored input that holds them; in format 2, `states` is its own
    nodes: int


def key_of(states: str, nodes: int, study: SeriesStudy, version: int) -> str:
    """A task's name, from the digest of its binary series and all that then decides its values."""
    keys = study.model_dump(include=IN_EVERY_KEY)
    options = study.options()
    for name, value in study.changed().items():
        if options[name].step > Step.NODES:  # the others have had their effect on `states`
            keys[name] = value
    if further := [
        measure.name for measure in study.stored if measure not in (catalog.PHI, catalog.EXCESS)
    ]:
        keys["measures"] = further
    return digest([states, nodes, keys], version)


def measure(stored: Stored, nodes: int, study: SeriesStudy) -> dict[str, float]:
    """One sample's values in samples.csv, by column."""
    from tomphi.measures.networks import Networks
    from tomphi.network.binary import BinarySeries

    series = BinarySeries.of_epochs(unpacked(stored), np.array(stored["epochs"]), nodes, study.lag)
    networks = Networks([series], study, [(stored["states"], study.seed)])
    values = catalog.values_of(networks, study.stored, details=True)
    values["markov_p"], values["independence_p"] = series.test_assumptions(study.markov_df)
    return values | {"visited_states": float(np.count_nonzero(series.occupancy))}


def _plan(draft: Draft[SeriesStudy], finished: list[Shard[Any]]) -> Stage | None:
    from tomphi.iit.limits import seconds_under

    study = draft.settings
    tasks = {}
    for sample in draft.data["samples"]:
        if not sample["states"]:
            continue
        states, nodes = sample["states"], sample["nodes"]
        network = seconds_under(study.versions, nodes, study.system, study.engine)
        per_series = network + 1e-7 * sample["time_points"] + 3e-5 * sample["epochs"]
        key = key_of(states, nodes, study, draft.versions.of(PHI))
        seconds = round(1e-3 + (1 + study.surrogates) * per_series, 5)
        tasks[key] = SeriesTask(key=key, states=states, nodes=nodes, seconds=seconds, bytes=1000)
        if "packs" in draft.data:
            tasks[key]["pack"] = draft.data["packs"][states]
    # A finished task's series may have moved to another pack, and `prune` deletes the old one.
    finished = [Shard(s.id, [tasks.get(task["key"], task) for task in s.tasks]) for s in finished]
    return packing.arrange(PHI, False, list(tasks.values()), finished, draft.shard_seconds)


def _compute(run: Run, shard: Shard[SeriesTask], out: "h5py.File", resources: Resources) -> None:
    """A task is stored under its key, as one record with a field for each column."""
    study = SeriesStudy.from_stored(run.manifest.study, run.manifest_path)
    read = lru_cache(maxsize=1)(run.input)
    for task in shard.tasks:
        stored = read(task["pack"])[task["states"]] if "pack" in task else read(task["states"])
        values = measure(stored, task["nodes"], study)
        out[task["key"]] = np.array(tuple(values.values()), [(name, float) for name in values])


def finished_tasks(run: Run, unfinished: list[int]) -> dict[str, dict[str, float]]:
    """Each finished task's values by its key. `unfinished` are the indices of shards."""
    values = {}
    skipped = set(unfinished)
    for index, shard in enumerate(run.manifest.stage(PHI).shards):
        if index not in skipped:
            with shardfile.reading(run, PHI, shard) as file:
                for key in (task["key"] for task in shard.tasks):
                    record = file[key][()]
                    values[key] = dict(zip(record.dtype.names, record.tolist(), strict=True))
    return values


STAGE = StageCode(PHI, _plan, _compute)
