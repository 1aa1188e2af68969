"""The shards of a Φ study: whatever finished shards leave uncovered, cut to length.

An extraction task is one stimulus's texts at some layers. A Φ task is one series for some
seeds and a range of permutations, where permutation 0 is the observed scores.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from tomphi.errors import InputError
from tomphi.models.catalog import ModelInfo
from tomphi.runs.manifest import Shard, Stage, digest
from tomphi.runs.packing import pack
from tomphi.runs.pipeline import Inputs
from tomphi.studies.phi import costs
from tomphi.studies.phi.grid import Series, series_at, states_key
from tomphi.studies.phi.settings import PhiStudy

MAX_STIMULUS_BYTES = 8 * 2**30
MAX_TASKS = 1_000_000
Task = dict[str, Any]
Range = tuple[int, int]


def _stage(name: str, finished: list[Shard], used: set[str], new: list[Shard]) -> Stage:
    kept = [shard for shard in finished if shard.id in used]
    spare = [shard for shard in finished if shard.id not in used]
    return Stage(name, name == "extract", kept + new, spare)


def _extract_stage(
    data: dict[str, Any], models: dict[str, ModelInfo], finished: list[Shard], seconds: float
) -> Stage:
    holder = {
        (task["states"], layer): shard.id
        for shard in finished
        for task in shard.tasks
        for layer in task["layers"]
    }
    tasks, used = [], set()
    labels: dict[str, str] = {}
    for label, model in models.items():
        for stimulus in data["stimuli"]:
            states = states_key(model, stimulus)
            wanted = data["layers"][label]
            layers = [layer for layer in wanted if (states, layer) not in holder]
            holder |= {(states, layer): "" for layer in layers}
            found = {holder[states, layer] for layer in wanted}
            used |= found
            labels |= dict.fromkeys(found, label)
            cost = costs.extraction(model, stimulus["tokens"][label], len(layers))
            if cost["bytes"] > MAX_STIMULUS_BYTES:
                raise InputError(
                    f"stimulus {stimulus['stimulus']!r}: its attention scores under {label} take "
                    f"{cost['bytes'] / 2**30:.0f} GiB, and the limit is 8; use fewer layers or "
                    "responses, or add the layers over several runs into the same folder"
                )
            if layers:
                work = {"states": states, "layers": layers, "texts": stimulus["texts"]}
                tasks.append({"key": digest(work), "model": label, **work, **cost})
    for shard in finished:  # the study may have renamed the model
        for task in shard.tasks:
            task["model"] = labels.get(shard.id, task["model"])
    return _stage("extract", finished, used, pack(tasks, seconds))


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
    study: dict[str, Any],
    model: ModelInfo,
    tokens: dict[str, Any],
    series: Series,
    done: list[Task],
    seconds: float,
) -> Iterator[Task]:
    alike = defaultdict(list)
    for seed in study["seeds"]:
        own = [tuple(task["permutations"]) for task in done if seed in task["seeds"]]
        alike[_gaps(own, study["permutations"] + 1)].append(seed)
    for gaps, seeds in alike.items():
        for gap in gaps:
            observed = gap[0] == 0
            each = costs.draw_seconds(study, model, tokens, series.fields["control"], observed)
            for block, permutations in _cut(seeds, gap, max(1, int(seconds / each))):
                draws = len(block) * (permutations[1] - permutations[0])
                work = {"series": series.key, "seeds": block, "permutations": list(permutations)}
                yield {
                    "key": digest(work),
                    "model": model.label,
                    **work,
                    **series.fields,
                    "seconds": round(draws * each, 4),
                    "bytes": draws * len(tokens["cells"]) * costs.sample_bytes(study, observed),
                }


def _phi_stage(
    study: dict[str, Any],
    data: dict[str, Any],
    models: dict[str, ModelInfo],
    finished: list[Shard],
    seconds: float,
) -> Stage:
    done = defaultdict(list)
    for shard in finished:
        for task in shard.tasks:
            wanted = task["permutations"][0] <= study["permutations"]
            if wanted and not set(task["seeds"]).isdisjoint(study["seeds"]):
                done[task["series"]].append({**task, "shard": shard.id})
    tasks: list[Task] = []
    seen: set[str] = set()  # two labels may name one model
    for label, model in models.items():
        for layer in data["layers"][label]:
            for series in series_at(study, data, model, layer):
                if series.key not in seen:
                    seen.add(series.key)
                    tokens = data["stimuli"][series.stimulus]["tokens"][label]
                    tasks += _series_tasks(study, model, tokens, series, done[series.key], seconds)
            if len(tasks) > MAX_TASKS:
                raise InputError(
                    f"the grid makes over {MAX_TASKS:,} tasks; make the shards longer, "
                    "or the grid or `permutations` smaller"
                )
    used = {task["shard"] for key in seen for task in done[key]}
    return _stage("phi", finished, used, pack(tasks, seconds))


def stages(
    study: PhiStudy,
    models: dict[str, ModelInfo],
    inputs: Inputs,
    finished: dict[str, list[Shard]],
    shard_seconds: float,
) -> list[Stage]:
    settings = study.model_dump(mode="json")
    return [
        _extract_stage(inputs.data, models, finished.get("extract", []), shard_seconds),
        _phi_stage(settings, inputs.data, models, finished.get("phi", []), shard_seconds),
    ]
