"""The study's one stage. A task measures some of a sample's sets of channels, or their windows."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NotRequired

import numpy as np

from tomphi.iit.limits import seconds_under
from tomphi.measures import catalog
from tomphi.network.method import Step
from tomphi.network.scales import Scale
from tomphi.runs import packing, shardfile
from tomphi.runs.manifest import Run, Shard, Stage, Task
from tomphi.runs.protocol import Draft, Resources, StageCode
from tomphi.runs.stored import digest
from tomphi.studies.series.settings import SeriesStudy
from tomphi.studies.series.stored import Data, Sample, read_signals, upgraded

if TYPE_CHECKING:
    import h5py

PHI = "phi"
IN_EVERY_KEY = {"versions", "system", "surrogates", "seed"}  # even at their defaults
IN_THE_SCALE = {"lag", "downsample", "rate", "window", "window_step"}
SECONDS_A_VALUE = 4e-8  # to make one time point of one node, and count it


class SeriesTask(Task):
    states: str
    nodes: int
    lag: NotRequired[int]  # in format 2, the study's
    pack: NotRequired[str]  # the input that holds a binary series; in format 2, `states` is one
    signals: NotRequired[str]  # or the one that holds signals
    sets: NotRequired[list[int]]  # the sample's number of sets, and this task's range of them
    windows: NotRequired[dict[str, int]]  # the fields of its `Scale`, if it is of Φ over time


def _deciding(study: SeriesStudy, lag: int, binary: bool) -> dict[str, Any]:
    """The settings that decide a task's values. Some have had their effect on a `binary` series."""
    keys, options = study.model_dump(include=IN_EVERY_KEY) | {"lag": lag}, study.options()
    for name, value in study.changed().items():
        if name not in IN_THE_SCALE and not (binary and options[name].step == Step.NODES):
            keys[name] = value
    if further := [one.name for one in study.stored if one not in (catalog.PHI, catalog.EXCESS)]:
        keys["measures"] = further
    return keys


def _seconds(study: SeriesStudy, versions: Sequence[str], nodes: int, points: int) -> float:
    """For one network."""
    engine = seconds_under(versions, nodes, study.system, study.engine)
    return engine + SECONDS_A_VALUE * nodes * points


def tasks_of(sample: Sample, data: Data, study: SeriesStudy, version: int) -> Iterator[SeriesTask]:
    """In the order of the sample's sets. A key is of its series and all that decides its values."""
    from tomphi.measures.controls import SURROGATES, mixed_surrogates

    states, nodes = sample["states"], sample["nodes"]
    lag, points = sample["lag"], sample["time_points"]
    task = partial(SeriesTask, states=states, nodes=nodes, lag=lag)
    per_set = (1 + study.surrogates) * _seconds(study, study.versions, nodes, points)
    if states not in data["signals"]:
        key = digest([states, nodes, _deciding(study, lag, binary=True)], version)
        seconds = round(1e-3 + per_set + 3e-5 * sample["epochs"], 5)
        binary = task(key=key, seconds=seconds, bytes=1000)
        if data["packs"]:
            binary["pack"] = data["packs"][states]
        yield binary
        return
    if study.controls:
        networks = 1 + SURROGATES + mixed_surrogates(sample["sets"])
        per_set += networks * _seconds(study, [study.controlled_version], nodes, points)
    scale = scale_of(sample, data, study)
    windows = len(scale.windows(points))
    deciding = [states, nodes, _deciding(study, lag, binary=False)]
    most = max(1, 256 // 16 ** max(0, nodes - 4))  # sets in a task; each node more costs far more
    for first in range(0, sample["sets"], most):
        count = min(most, sample["sets"] - first)
        sets = [sample["sets"], first, first + count]
        part = partial(task, signals=data["signals"][states], sets=sets)
        key = digest([*deciding, sets, study.controls], version)
        yield part(key=key, seconds=round(5e-3 + count * per_set, 5), bytes=1000 + 200 * count)
        if windows:
            per_window = 1e-3 + count * _seconds(study, study.versions, nodes, scale.window or 0)
            yield part(
                key=digest([*deciding, sets, asdict(scale)], version),
                windows=asdict(scale),
                seconds=round(windows * per_window, 5),
                bytes=1000 + 24 * windows,
            )


def scale_of(sample: Sample, data: Data, study: SeriesStudy) -> Scale:
    """With its windows."""
    (scale,) = study.updated(lag=sample["lag"], downsample=sample["downsample"]).scales(
        data["rate"]
    )
    return scale


def _plan(draft: Draft[SeriesStudy], finished: list[Shard[Any]]) -> Stage | None:
    study, version = draft.settings, draft.versions.of(PHI)
    data = upgraded(draft.data, study)
    valid = (sample for sample in data["samples"] if sample["states"])
    tasks = {
        task["key"]: task for sample in valid for task in tasks_of(sample, data, study, version)
    }
    # A finished task's series may have moved to another pack, and `prune` deletes the old one.
    finished = [Shard(s.id, [tasks.get(task["key"], task) for task in s.tasks]) for s in finished]
    return packing.arrange(PHI, False, list(tasks.values()), finished, draft.shard_seconds)


def _compute(run: Run, shard: Shard[SeriesTask], out: "h5py.File", resources: Resources) -> None:
    """A task is stored under its key: a record for each set or window, with a field a column."""
    from tomphi.measures.windows import phi_over_time
    from tomphi.network.sets import channel_sets
    from tomphi.studies.series import measuring

    study = SeriesStudy.from_stored(run.manifest.study, run.manifest_path)
    read_binary = lru_cache(maxsize=1)(run.input)
    read_pack = lru_cache(maxsize=1)(partial(read_signals, run))
    for task in shard.tasks:
        states, nodes, lag = task["states"], task["nodes"], task.get("lag", study.lag)
        if "signals" in task:
            signals, (count, first, last) = read_pack(task["signals"])[states], task["sets"]
            sets = channel_sets(signals[0].shape[1], nodes, count, study.seed)
            if "windows" in task:
                values = phi_over_time(*signals, sets[first:last], Scale(**task["windows"]), study)
            else:
                values = measuring.of_signals(signals, sets, slice(first, last), lag, study)
        else:
            stored = read_binary(task["pack"])[states] if "pack" in task else read_binary(states)
            values = measuring.of_binary(stored, nodes, lag, study)
        out[task["key"]] = np.rec.fromarrays(list(values.values()), [(n, float) for n in values])


def finished_tasks(run: Run, unfinished: list[int]) -> dict[str, np.ndarray]:
    """Each finished task's records by its key. `unfinished` are the indices of shards."""
    records = {}
    skipped = set(unfinished)
    for index, shard in enumerate(run.manifest.stage(PHI).shards):
        if index not in skipped:
            with shardfile.reading(run, PHI, shard) as file:
                for key in (task["key"] for task in shard.tasks):
                    records[key] = np.atleast_1d(file[key][()])
    return records


STAGE = StageCode(PHI, _plan, _compute)
