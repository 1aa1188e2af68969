"""The Φ shards: whatever finished ones leave uncovered, cut to length."""

from collections import defaultdict
from collections.abc import Iterator
from math import ceil
from typing import Any, NotRequired, cast

from tomphi.errors import InputError
from tomphi.models.catalog import ModelInfo
from tomphi.runs.manifest import Shard, Stage, Task
from tomphi.runs.packing import pack, split
from tomphi.runs.protocol import Draft
from tomphi.runs.stored import digest
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.stages.grid import PHI, Data, Recipe, Series, SeriesFields, series_at
from tomphi.studies.phi.stages.samples import costs

MAX_TASKS = 1_000_000
MOST_PERMUTATIONS = 250  # of a task, so that aggregation can read a few at a time
SAMPLES, SHUFFLED, HALVES, LADDER = "samples", "shuffled", "halves", "ladder"
Range = tuple[int, int]


class PhiTask(Task, SeriesFields):
    """One series, for some seeds and a range of permutations."""

    series: str
    seeds: list[int]
    permutations: list[int]  # start and stop; permutation 0 is the observed scores
    group: NotRequired[str]  # HALVES, whose numbers `permutations` then holds; or LADDER


def group_of(task: PhiTask) -> str:
    """Where a shard keeps the task's result."""
    return task.get("group") or (SHUFFLED if task["permutations"][0] else SAMPLES)


def _gaps(done: list[Range], stop: int, first_alone: bool = True) -> tuple[Range, ...]:
    """The parts of range(stop) outside `done`, with the observed scores on their own."""
    gaps, start = [], 0
    for low, high in [*sorted(done), (stop, stop)]:
        low = min(low, stop)
        if start == 0 < low and first_alone:
            gaps.append((0, 1))
            start = 1
        if start < low:
            gaps.append((start, low))
        start = max(start, high)
    return tuple(gaps)


def _cut(
    seeds: list[int], gap: Range, each: float, setup: float, seconds: float
) -> Iterator[tuple[list[int], Range]]:
    """Blocks that last about `seconds`. A seed's permutations stay together: they share work."""
    most = min(MOST_PERMUTATIONS, max(1, int(max(seconds - setup, setup) / each)))
    step = ceil((gap[1] - gap[0]) / ceil((gap[1] - gap[0]) / most))
    count = max(1, int(seconds / (setup + step * each)))
    for start in range(*gap, step):
        for first in range(0, len(seeds), count):
            yield seeds[first : first + count], (start, min(start + step, gap[1]))


def _task(
    model: ModelInfo, series: Series, seeds: list[int], numbers: Range, group: str | None
) -> PhiTask:
    work: Any = {"series": series.key, "seeds": seeds, "permutations": list(numbers)}
    work |= {"group": group} if group else {}
    return cast(PhiTask, {"key": digest(work), "model": model.label, **work, **series.fields})


def _sample_tasks(
    draft: Draft[PhiStudy], model: ModelInfo, series: Series, done: list[PhiTask], group: str | None
) -> Iterator[PhiTask]:
    study, recipe = draft.settings, Recipe.of(draft.settings)
    tokens = draft.data["stimuli"][series.stimulus]["tokens"][model.label]
    alike, stop = defaultdict(list), study.halves if group else study.permutations + 1
    done = [task for task in done if task.get("group") == group]
    for seed in study.seeds:
        own = [(t["permutations"][0], t["permutations"][1]) for t in done if seed in t["seeds"]]
        alike[_gaps(own, stop, not group)].append(seed)
    for gaps, seeds in alike.items():
        for gap in gaps:
            observed = gap[0] == 0 and not group
            what = recipe, model.width, tokens, series.fields["control"]
            each = costs.half_seconds(*what) if group else costs.draw_seconds(*what, observed)
            setup = 0 if group else costs.seed_seconds(*what, observed)
            size = len(tokens["cells"]) * costs.sample_bytes(recipe, observed)
            for block, (start, end) in _cut(seeds, gap, each, setup, draft.shard_seconds):
                task = _task(model, series, block, (start, end), group)
                task["seconds"] = round(len(block) * (setup + (end - start) * each), 4)
                task["bytes"] = len(block) * (end - start) * size
                yield task


def _series_tasks(
    draft: Draft[PhiStudy], model: ModelInfo, series: Series, done: list[PhiTask]
) -> Iterator[PhiTask]:
    for group in (None, HALVES):
        yield from _sample_tasks(draft, model, series, done, group)
    if (count := draft.settings.permutations) and LADDER not in map(group_of, done):
        tokens = draft.data["stimuli"][series.stimulus]["tokens"][model.label]
        task = _task(model, series, [], (0, count + 1), LADDER)
        seconds = costs.ladder_seconds(model.width, tokens, series.fields["control"], count)
        task["seconds"], task["bytes"] = round(seconds, 4), 40 * len(tokens["cells"]) * count
        yield task


def wanted(task: PhiTask, study: PhiStudy) -> bool:
    """Whether a finished task holds anything that the study needs of its series."""
    start, stop = task["permutations"]
    if group_of(task) == LADDER:
        return 0 < study.permutations < stop
    needed = study.halves if group_of(task) == HALVES else study.permutations + 1
    return start < needed and not set(task["seeds"]).isdisjoint(study.seeds)


def arrange(draft: Draft[PhiStudy], finished: list[Shard[PhiTask]]) -> Stage:
    data: Data = draft.data
    study, done, holders = draft.settings, defaultdict(list), defaultdict(set)
    for shard in finished:
        for task in shard.tasks:
            if wanted(task, study):
                done[task["series"]].append(task)
                holders[task["series"]].add(shard.id)
    tasks: list[PhiTask] = []
    seen: set[str] = set()  # two labels may name one model
    for label, model in draft.models.items():
        for layer in data["layers"][label]:
            for series in series_at(study, data, model, layer, draft.versions):
                if series.key not in seen:
                    seen.add(series.key)
                    tasks += _series_tasks(draft, model, series, done[series.key])
            if len(tasks) > MAX_TASKS and sum("group" not in one for one in tasks) > MAX_TASKS:
                raise InputError(
                    f"the grid makes over {MAX_TASKS:,} tasks; make the shards longer, "
                    "or the grid or `permutations` smaller"
                )
    kept, spare = split(finished, {shard for key in seen for shard in holders[key]})
    return Stage(PHI, False, kept + pack(tasks, draft.shard_seconds), spare)
