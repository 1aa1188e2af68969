"""The study's one stage: Φ of each binary series, of its surrogates, and its assumptions."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any, NotRequired

import numpy as np

from tomphi.runs import packing, shardfile
from tomphi.runs.manifest import Run, Shard, Stage, Task
from tomphi.runs.protocol import Draft, Resources, StageCode
from tomphi.runs.stored import digest
from tomphi.studies.series.settings import SeriesStudy

if TYPE_CHECKING:
    import h5py

PHI = "phi"
METHOD = {"versions", "system", "lag", "surrogates", "seed"}  # the keys that a series leaves open


class SeriesTask(Task):
    states: str
    pack: NotRequired[str]  # the stored input that holds them; in format 2, `states` is its own
    nodes: int


def key_of(states: str, nodes: int, study: SeriesStudy, version: int) -> str:
    return digest([states, nodes, study.model_dump(include=METHOD)], version)


def _plan(draft: Draft[SeriesStudy], finished: list[Shard[Any]]) -> Stage | None:
    from tomphi.iit.limits import seconds_under

    study, tasks = draft.settings, {}
    for sample in (one for one in draft.data["samples"] if one["states"]):
        states, nodes = sample["states"], sample["nodes"]
        network = seconds_under(study.versions, nodes, study.system)
        each = network + 1e-7 * sample["time_points"] + 3e-5 * sample["epochs"]
        key = key_of(states, nodes, study, draft.versions.of(PHI))
        seconds = round(1e-3 + (1 + study.surrogates) * each, 5)
        tasks[key] = SeriesTask(key=key, states=states, nodes=nodes, seconds=seconds, bytes=1000)
        if "packs" in draft.data:
            tasks[key]["pack"] = draft.data["packs"][states]
    # A finished task's series may have moved to another pack, and `prune` deletes the old one.
    finished = [Shard(s.id, [tasks.get(task["key"], task) for task in s.tasks]) for s in finished]
    return packing.arrange(PHI, False, list(tasks.values()), finished, draft.shard_seconds)


def _compute(run: Run, shard: Shard[SeriesTask], out: "h5py.File", resources: Resources) -> None:
    """A task is stored under its key, as one record with a field for each column."""
    from tomphi.studies.series.measures import measure

    study = SeriesStudy.model_validate(run.manifest.study)
    read = lru_cache(maxsize=1)(run.input)
    for task in shard.tasks:
        stored = read(task["pack"])[task["states"]] if "pack" in task else read(task["states"])
        found = measure(stored, task["nodes"], study)
        out[task["key"]] = np.array(tuple(found.values()), [(name, float) for name in found])


def finished_tasks(run: Run, unfinished: list[int]) -> dict[str, dict[str, float]]:
    found, skipped = {}, set(unfinished)
    for index, shard in enumerate(run.manifest.stage(PHI).shards):
        if index not in skipped:
            with shardfile.reading(run, PHI, shard) as file:
                for key in (task["key"] for task in shard.tasks):
                    record = file[key][()]
                    found[key] = dict(zip(record.dtype.names, record.tolist(), strict=True))
    return found


STAGE = StageCode(PHI, _plan, _compute)
