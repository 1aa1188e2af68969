"""Arrange tasks in shards of a wanted duration."""

from collections.abc import Iterable
from itertools import groupby

from tomphi.runs.manifest import AnyTask, Shard, Stage
from tomphi.runs.stored import digest

MAX_SHARD_BYTES = 256 * 2**20  # a shard is built in memory


def shard_of(tasks: list[AnyTask]) -> Shard[AnyTask]:
    return Shard(digest([task["key"] for task in tasks]), tasks)


def pack(tasks: Iterable[AnyTask], shard_seconds: float) -> list[Shard[AnyTask]]:
    """Fill shards in order. Tasks of two models never share one."""
    shards = []
    for _, group in groupby(tasks, key=lambda task: task.get("model")):
        held: list[AnyTask] = []
        seconds = size = 0.0
        for task in group:
            full = seconds + task["seconds"] / 2 > shard_seconds
            if held and (full or size + task["bytes"] > MAX_SHARD_BYTES):
                shards.append(shard_of(held))
                held, seconds, size = [], 0.0, 0.0
            held.append(task)
            seconds += task["seconds"]
            size += task["bytes"]
        shards.append(shard_of(held))
    return shards


def split(
    finished: list[Shard[AnyTask]], used: set[str]
) -> tuple[list[Shard[AnyTask]], list[Shard[AnyTask]]]:
    """The shards with these ids, and the spare ones."""
    return [s for s in finished if s.id in used], [s for s in finished if s.id not in used]


def arrange(
    name: str,
    uses_model: bool,
    tasks: list[AnyTask],
    finished: list[Shard[AnyTask]],
    shard_seconds: float,
) -> Stage | None:
    """A stage of indivisible tasks: finished shards that hold any are kept, the rest are packed.

    A kept shard may hold tasks that are no longer wanted, so readers look results up by key.
    """
    if not (tasks or finished):
        return None
    wanted = {task["key"]: task for task in tasks}
    current = dict(wanted)
    kept, spare = [], []
    for shard in finished:
        useful = [task for task in shard.tasks if wanted.pop(task["key"], None)]
        if useful:
            kept.append(Shard(shard.id, [current.get(task["key"], task) for task in shard.tasks]))
        else:
            spare.append(shard)
    return Stage(name, uses_model, kept + pack(wanted.values(), shard_seconds), spare)
