"""The Φ shards: whatever finished ones leave uncovered, cut to length."""

from collections import defaultdict
from collections.abc import Iterator
from math import ceil
from typing import Any, NotRequired, cast

from tomphi.errors import InputError
from tomphi.measures import catalog
from tomphi.models.catalog import ModelInfo
from tomphi.runs.manifest import Shard, Stage, Task
from tomphi.runs.packing import pack, split
from tomphi.runs.protocol import Draft
from tomphi.runs.stored import digest
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.stages.grid import Series, series_at
from tomphi.studies.phi.stages.samples import costs
from tomphi.studies.phi.stored_inputs import PHI, Data, SeriesFields, Tokens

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
    measures: NotRequired[list[str]]  # those of `further_measures`, if any


def group_of(task: PhiTask) -> str:
    """Where a shard keeps the task's result."""
    return task.get("group") or (SHUFFLED if task["permutations"][0] else SAMPLES)


def further_measures(study: PhiStudy, group: str) -> list[str]:
    """The measures that a study needs of a group, beyond those that every such task has."""
    if group == SHUFFLED:
        return [measure.name for measure in study.tested if measure is not catalog.PHI]
    if group == SAMPLES:
        always = catalog.PHI, catalog.EXCESS
        return [measure.name for measure in study.stored if measure not in always]
    return []


def _ladder_seeds(study: PhiStudy) -> list[int]:
    """In an ensemble, the ladder reads the subnetworks of one seed."""
    return [min(study.seeds)] if study.is_ensemble else []


def wanted(task: PhiTask, study: PhiStudy) -> bool:
    """Whether a finished task holds anything that the study needs of its series."""
    start, stop = task["permutations"]
    group = group_of(task)
    if group == LADDER:
        return 0 < study.permutations < stop and task["seeds"] == _ladder_seeds(study)
    needed = study.halves if group == HALVES else study.permutations + 1
    return (
        start < needed
        and not set(task["seeds"]).isdisjoint(study.seeds)
        and set(further_measures(study, group)) <= set(task.get("measures", []))
    )


def _gaps(done: list[Range], stop: int, first_alone: bool) -> tuple[Range, ...]:
    """The parts of range(stop) outside `done`. With `first_alone`, 0 is a part of its own."""
    gaps = []
    start = 0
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
    seeds: list[int], gap: Range, draw_seconds: float, seed_seconds: float, seconds: float
) -> Iterator[tuple[list[int], Range]]:
    """Blocks that last about `seconds`. A seed's permutations stay together: they share work."""
    first, stop = gap
    fitting = int(max(seconds - seed_seconds, seed_seconds) / draw_seconds)
    most = min(MOST_PERMUTATIONS, max(1, fitting))
    step = ceil((stop - first) / ceil((stop - first) / most))
    seeds_a_block = max(1, int(seconds / (seed_seconds + step * draw_seconds)))
    for start in range(first, stop, step):
        for first_seed in range(0, len(seeds), seeds_a_block):
            yield seeds[first_seed : first_seed + seeds_a_block], (start, min(start + step, stop))


def _task(
    study: PhiStudy, model: ModelInfo, series: Series, seeds: list[int], numbers: Range, group: str
) -> PhiTask:
    work: Any = {"series": series.key, "seeds": seeds, "permutations": list(numbers)}
    if group in (HALVES, LADDER):
        work["group"] = group
    if measures := further_measures(study, group):
        work["measures"] = measures
    return cast(PhiTask, {"key": digest(work), "model": model.label, **work, **series.fields})


def _tokens(draft: Draft[PhiStudy], model: ModelInfo, series: Series) -> Tokens:
    """For the costs, where `stimulus` stands for the rank of the series that is worked on."""
    tokens: Tokens = draft.data["stimuli"][series.stimulus]["tokens"][model.label].copy()
    if not draft.settings.attends:
        tokens["stimulus"] = draft.settings.nodes if draft.settings.is_ensemble else model.width
    return tokens


def _sample_tasks(
    draft: Draft[PhiStudy], model: ModelInfo, series: Series, done: list[PhiTask], halves: bool
) -> Iterator[PhiTask]:
    """Of the `halves`; or else of the real scores and their shuffles."""
    study = draft.settings
    recipe = study.recipe.updated(measures=[]) if halves else study.recipe
    tokens = _tokens(draft, model, series)
    control = series.fields["control"]
    stop = study.halves if halves else study.permutations + 1
    done = [task for task in done if task.get("group") == (HALVES if halves else None)]
    seeds_by_gaps = defaultdict(list)
    for seed in study.seeds:
        ranges = [(t["permutations"][0], t["permutations"][1]) for t in done if seed in t["seeds"]]
        seeds_by_gaps[_gaps(ranges, stop, first_alone=not halves)].append(seed)
    for gaps, seeds in seeds_by_gaps.items():
        for gap in gaps:
            group = HALVES if halves else SHUFFLED if gap[0] else SAMPLES
            observed = group == SAMPLES
            if halves:
                per_draw, per_seed = costs.half_seconds(recipe, model.width, tokens, control), 0.0
            else:
                per_draw = costs.draw_seconds(recipe, model.width, tokens, control, observed)
                per_seed = costs.seed_seconds(recipe, model.width, tokens, control, observed)
            size = len(tokens["cells"]) * costs.sample_bytes(recipe, observed)
            for block, (start, end) in _cut(seeds, gap, per_draw, per_seed, draft.shard_seconds):
                task = _task(study, model, series, block, (start, end), group)
                task["seconds"] = round(len(block) * (per_seed + (end - start) * per_draw), 4)
                task["bytes"] = len(block) * (end - start) * size
                yield task


def _series_tasks(
    draft: Draft[PhiStudy], model: ModelInfo, series: Series, done: list[PhiTask]
) -> Iterator[PhiTask]:
    yield from _sample_tasks(draft, model, series, done, halves=False)
    yield from _sample_tasks(draft, model, series, done, halves=True)
    permutations = draft.settings.permutations
    if permutations and LADDER not in map(group_of, done):
        tokens = _tokens(draft, model, series)
        seeds = _ladder_seeds(draft.settings)
        task = _task(draft.settings, model, series, seeds, (0, permutations + 1), LADDER)
        seconds = costs.ladder_seconds(model.width, tokens, series.fields["control"], permutations)
        task["seconds"] = round(seconds, 4)
        task["bytes"] = 40 * len(tokens["cells"]) * permutations
        yield task


def arrange(draft: Draft[PhiStudy], finished: list[Shard[PhiTask]]) -> Stage:
    """The stage's shards: the `finished` ones that the study needs, and new ones for the rest."""
    data: Data = draft.data
    study = draft.settings
    done = defaultdict(list)  # by series, its finished tasks
    holders = defaultdict(set)  # and their shards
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
            if len(tasks) > MAX_TASKS and sum("group" not in task for task in tasks) > MAX_TASKS:
                raise InputError(
                    f"the grid makes over {MAX_TASKS:,} tasks; make the shards longer, "
                    "or the grid or `permutations` smaller"
                )
    kept, spare = split(finished, {shard for key in seen for shard in holders[key]})
    return Stage(PHI, False, kept + pack(tasks, draft.shard_seconds), spare)
