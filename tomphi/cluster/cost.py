"""What a run will cost, and how its shards are dealt to array tasks."""

from itertools import groupby

from tomphi.cluster.site import AGGREGATE, Request
from tomphi.runs.manifest import Manifest, Shard, Stage
from tomphi.runs.status import Status

# Of the whole stage, for an 8B model on an H100: docs/validation/performance.md.
GPU_FLOPS = 1e13
STORAGE_BYTES_PER_S = 3e8  # a guess for a cluster's shared disk
WORK_PER_LOAD = 3  # a task should work this many times as long as its model takes to load


def seconds(shard: Shard, stage: Stage, request: Request) -> float:
    """How long a shard takes with what its stage asks for."""
    if not stage.uses_model:
        return shard.seconds
    if not request.gpus:
        return shard.seconds / request.cpus
    flops = sum(task.get("flops", 0) for task in shard.tasks)
    return float(flops / GPU_FLOPS + shard.bytes / STORAGE_BYTES_PER_S)


def _model(shard: Shard) -> str | None:
    return shard.tasks[0].get("model")


def _load_seconds(manifest: Manifest, label: str | None) -> float:
    model = manifest.models.get(label or "")
    return 2 * model.parameters / STORAGE_BYTES_PER_S if model else 0


def fill(
    manifest: Manifest, stage: Stage, shards: list[Shard], request: Request
) -> list[list[Shard]]:
    """Deal shards to tasks that last about the planned time of a shard.

    Shards are sized for one CPU core, so on a GPU or on many cores a task takes several.
    """
    if not stage.uses_model or (request.cpus == 1 and not request.gpus):
        return [[shard] for shard in shards]
    tasks: list[list[Shard]] = []
    for label, group in groupby(shards, key=_model):
        wanted = manifest.shard_seconds
        if (load := _load_seconds(manifest, label)) > 10:
            wanted = max(wanted, WORK_PER_LOAD * load)
        held = float("inf")
        for shard in group:
            lasts = seconds(shard, stage, request)
            if held + lasts / 2 > wanted:
                tasks.append([])
                held = 0
            tasks[-1].append(shard)
            held += lasts
    return tasks


def fold(tasks: list[list[Shard]], limit: int) -> list[list[str]]:
    """Join neighbouring tasks evenly until there are `limit` at most; give their shards' ids."""
    count = min(len(tasks), limit)
    folded: list[list[str]] = [[] for _ in range(count)]
    for position, task in enumerate(tasks):
        folded[position * count // len(tasks)] += [shard.id for shard in task]
    return folded


def extent(shards: int, tasks: int) -> str:
    return f"{shards:,} shard{'s' * (shards != 1)} in {tasks:,} array task{'s' * (tasks != 1)}"


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"


def _hours(seconds: float) -> str:
    return f"{seconds / 3600:,.2f}" if seconds >= 36 or not seconds else "under 0.01"


def estimate(
    manifest: Manifest, files: Status, requests: dict[str, Request], tasks: dict[str, int]
) -> list[str]:
    """Lines that say what is left to do, and warn of requests that cannot hold it."""
    lines, warnings = [], []
    for stage in manifest.stages:
        request = requests[stage.name]
        left = [stage.shards[index] for index in files.missing.get(stage.name, [])]
        times = [seconds(shard, stage, request) for shard in left]
        cost = f"{_hours(sum(times) * request.cpus)} core-hours"
        if request.gpus:
            cost = f"{_hours(sum(times) * request.gpus)} GPU-hours (a rough guess, less loading)"
        done = f" ({len(stage.shards) - len(left):,} done)" if len(left) < len(stage.shards) else ""
        lines.append(
            f"{stage.name}: {extent(len(stage.shards), tasks[stage.name])}{done}, "
            f"{cost}, {_size(sum(shard.bytes for shard in left))} of disk"
        )
        if max(times, default=0) > 30 * request.time_min:
            warnings.append(
                f"Warning: a shard of {stage.name} may take {max(times) / 60:,.0f} minutes, and "
                f"time_min is {request.time_min}; a shard that is cut off starts afresh"
            )
    merged = sum(shard.bytes for stage in manifest.stages[-1:] for shard in stage.shards)
    lines.append(f"{AGGREGATE}: 1 job, about {_size(merged)} of disk")
    on_gpu = any(request.gpus for request in requests.values())
    for label, model in manifest.loadable.items():
        lines.append(f"{label}: about {model.memory_gb:.1f} GB of GPU memory, or of RAM on a CPU")
    if manifest.loadable and not on_gpu:
        lines.append("Models will run on CPUs; for GPUs, set `gpus` under [extract] in a profile.")
    return lines + warnings
