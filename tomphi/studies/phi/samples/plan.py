"""The Φ shards: whatever finished ones leave uncovered, cut to length."""

from collections import defaultdict
from collections.abc import Iterator

from tomphi.errors import InputError
from tomphi.models.catalog import ModelInfo
from tomphi.runs.manifest import Shard, Stage, Task
from tomphi.runs.packing import pack, split
from tomphi.runs.protocol import Draft
from tomphi.runs.stored import digest
from tomphi.studies.phi.grid import PHI, Data, Recipe, Series, SeriesFields, series_at
from tomphi.studies.phi.samples import costs
from tomphi.studies.phi.settings import PhiStudy

MAX_TASKS = 1_000_000
Range = tuple[int, int]


class PhiTask(Task, SeriesFields):
    """One series, for some seeds and a range of permutations."""

    series: str
    seeds: list[int]
    permutations: list[int]  # start and stop; permutation 0 is the observed scores


def _gaps(done: list[Range], stop: int) -> tuple[Range, ...]:
    """The parts of range(stop) outside `done`, with the observed scores on their own."""
    gaps, start = [], 0
    for low, high in [*sorted(done), (stop, stop)]:
        low = min(low, stop)
        if start == 0 < low:
            gaps.append((0, 1))
            start = 1
        if start < low:
            gaps.append((start, low))
        start = max(start, high)
    return tuple(gaps)


def _cut(seeds: list[int], gap: Range, draws: int) -> Iterator[tuple[list[int], Range]]:
    """Blocks of seeds and permutations, each of at most `draws` pairs."""
    step = max(1, draws // len(seeds))
    for start in range(*gap, step):
        for first in range(0, len(seeds), draws):
            yield seeds[first : first + draws], (start, min(start + step, gap[1]))


def _series_tasks(
    draft: Draft[PhiStudy], model: ModelInfo, series: Series, done: list[PhiTask]
) -> Iterator[PhiTask]:
    study, recipe = draft.settings, Recipe.of(draft.settings)
    tokens = draft.data["stimuli"][series.stimulus]["tokens"][model.label]
    alike = defaultdict(list)
    for seed in study.seeds:
        own = [(t["permutations"][0], t["permutations"][1]) for t in done if seed in t["seeds"]]
        alike[_gaps(own, study.permutations + 1)].append(seed)
    for gaps, seeds in alike.items():
        for gap in gaps:
            observed, control = gap[0] == 0, series.fields["control"]
            each = costs.draw_seconds(recipe, model.width, tokens, control, observed)
            size = len(tokens["cells"]) * costs.sample_bytes(recipe, observed)
            for block, (start, stop) in _cut(seeds, gap, max(1, int(draft.shard_seconds / each))):
                draws = len(block) * (stop - start)
                work = {"series": series.key, "seeds": block, "permutations": [start, stop]}
                yield {
                    "key": digest(work),
                    "model": model.label,
                    "series": series.key,
                    "seeds": block,
                    "permutations": [start, stop],
                    **series.fields,
                    "seconds": round(draws * each, 4),
                    "bytes": draws * size,
                }


def arrange(draft: Draft[PhiStudy], finished: list[Shard[PhiTask]]) -> Stage:
    data: Data = draft.data
    study, done, holders = draft.settings, defaultdict(list), defaultdict(set)
    for shard in finished:
        for task in shard.tasks:
            wanted = task["permutations"][0] <= study.permutations
            if wanted and not set(task["seeds"]).isdisjoint(study.seeds):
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
            if len(tasks) > MAX_TASKS:
                raise InputError(
                    f"the grid makes over {MAX_TASKS:,} tasks; make the shards longer, "
                    "or the grid or `permutations` smaller"
                )
    kept, spare = split(finished, {shard for key in seen for shard in holders[key]})
    return Stage(PHI, False, kept + pack(tasks, draft.shard_seconds), spare)
