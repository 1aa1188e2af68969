"""Arrange tasks in shards of a wanted duration."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from tomphi.runs.manifest import Shard, Stage, digest

MAX_SHARD_BYTES = 256 * 2**20  # a shard is built in memory


def _shard(tasks: list[dict[str, Any]]) -> Shard:
    return Shard(digest([task["key"] for task in tasks]), tasks)


def pack(tasks: Iterable[dict[str, Any]], shard_seconds: float, by: str = "model") -> list[Shard]:
    """Fill shards in order. Tasks that differ in `by` never share one."""
    shards = []
    for _, group in groupby(tasks, key=lambda task: task.get(by)):
        held: list[dict[str, Any]] = []
        seconds = size = 0.0
        for task in group:
            full = seconds + task["seconds"] / 2 > shard_seconds
            if held and (full or size + task["bytes"] > MAX_SHARD_BYTES):
                shards.append(_shard(held))
                held, seconds, size = [], 0.0, 0.0
            held.append(task)
            seconds += task["seconds"]
            size += task["bytes"]
        shards.append(_shard(held))
    return shards


def arrange(
    name: str,
    uses_model: bool,
    tasks: list[dict[str, Any]],
    finished: list[Shard],
    shard_seconds: float,
) -> Stage:
    """A stage of indivisible tasks: finished shards that hold any are kept, the rest are packed.

    A kept shard may hold tasks that are no longer wanted, so readers look results up by key.
    """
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
