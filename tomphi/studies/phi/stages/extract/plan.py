"""The extraction shards: whatever finished ones leave uncovered, cut to length."""

from math import inf
from typing import NotRequired

from tomphi.errors import InputError
from tomphi.models.catalog import ModelInfo
from tomphi.runs.manifest import Shard, Stage, Task
from tomphi.runs.packing import pack, split
from tomphi.runs.protocol import Draft
from tomphi.runs.stored import digest
from tomphi.settings.models import NO_MODEL
from tomphi.studies.phi import sources
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.stages import nodes
from tomphi.studies.phi.stages.grid import states_key, story_of
from tomphi.studies.phi.stored_inputs import EXTRACT, TOKENS, Data, Reading, StimulusEntry

MAX_STIMULUS_BYTES = 8 * 2**30
TOKENS_A_RESPONSE = 15  # for the estimate of disk alone
MODEL_FLOPS = 110e9  # a second on one core of an AMD EPYC (Zen 5), counting shared tokens anew


class ExtractTask(Task):
    """One stimulus's texts at some layers."""

    states: str
    layers: list[int]
    texts: str
    reading: NotRequired[Reading]  # unless the source is the attended one
    held: NotRequired[list[int]]  # the dimensions to store, unless that is all


def source_of(task: ExtractTask) -> type[sources.ModelSource]:
    source = sources.named(task["reading"]["source"] if "reading" in task else sources.ATTENDED)
    assert issubclass(source, sources.ModelSource)
    return source


def breadth(task: ExtractTask) -> float:
    """Of the tasks with the same states and layer, each holds all that a narrower one does."""
    return len(task["held"]) if "held" in task else inf


def check_size(size: int, stimulus: StimulusEntry) -> None:
    """Refuse to store so many bytes of one stimulus."""
    if size > MAX_STIMULUS_BYTES:
        raise InputError(
            f"stimulus {stimulus['stimulus']!r}: its stored states take {size / 2**30:.0f} GiB, "
            "and the limit is 8; use fewer layers or responses, or add the layers over several "
            "runs into the same folder"
        )


def _task(
    study: PhiStudy,
    model: ModelInfo,
    stimulus: StimulusEntry,
    states: str,
    layers: list[int],
    held: list[int] | None,
) -> ExtractTask:
    tokens, texts = stimulus["tokens"][model.label], story_of(model, stimulus)["texts"]
    stored, width = len(set(layers) - {TOKENS}), nodes.width_of(study, model)
    parameters = model.parameters
    if model.baseline == NO_MODEL or not stored:  # attention alone, which takes next to no time
        parameters = model.width * tokens["stimulus"]
    flops = 2.0 * parameters * (tokens["stimulus"] + tokens["responses"])
    size = stored * sources.named(study.states).layer_bytes(len(held or []) or width, tokens)
    check_size(size, stimulus)
    work = {"states": states, "layers": layers, "texts": texts}
    task = ExtractTask(
        key=digest(work | {"held": held} if held else work),
        model=model.label,
        states=states,
        layers=layers,
        texts=texts,
        seconds=round(flops / MODEL_FLOPS, 3),
        flops=flops,
        bytes=size + 4 * stored * width * tokens["responses"] // TOKENS_A_RESPONSE,
    )
    if held:
        task["held"] = held
    if study.reading:
        task["reading"] = study.reading
    return task


def _lacks(task: ExtractTask, needed: list[int] | None) -> bool:
    return "held" in task and (needed is None or not set(needed) <= set(task["held"]))


def arrange(draft: Draft[PhiStudy], finished: list[Shard[ExtractTask]]) -> Stage | None:
    """The stage's shards: the `finished` ones that the study needs, and new ones for the rest."""
    data: Data = draft.data
    study = draft.settings
    if study.activations is not None:
        return None
    done = [(shard.id, task) for shard in finished for task in shard.tasks]
    holder = {  # the broadest
        (task["states"], layer): (shard, task)
        for shard, task in sorted(done, key=lambda pair: breadth(pair[1]))
        for layer in task["layers"]
    }
    tasks = []
    labels: dict[str, str] = {}  # of the finished shards that are used
    for label, model in draft.models.items():
        needed = nodes.needed(study, nodes.width_of(study, model))
        wanted = data["layers"][label]
        if any(measure.of_text for measure in study.stored):
            wanted = [TOKENS, *wanted]
        for stimulus in data["stimuli"]:
            states = states_key(model, stimulus, draft.versions, study.reading)
            before = {
                layer: holder[states, layer][1] for layer in wanted if (states, layer) in holder
            }
            narrow = [n for n, task in before.items() if n != TOKENS and _lacks(task, needed)]
            if layers := [layer for layer in wanted if layer not in before or layer in narrow]:
                held = needed and sorted(set(needed).union(*(before[n]["held"] for n in narrow)))
                tasks.append(_task(study, model, stimulus, states, layers, held))
                holder |= {(states, layer): ("", tasks[-1]) for layer in layers}
            labels |= {holder[states, layer][0]: label for layer in wanted}
    for shard in finished:  # the study may have renamed the model
        for task in shard.tasks:
            task["model"] = labels.get(shard.id, task["model"])
    kept, spare = split(finished, set(labels))
    return Stage(EXTRACT, True, kept + pack(tasks, draft.shard_seconds), spare)
