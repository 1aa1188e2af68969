"""The extraction shards: whatever finished ones leave uncovered, cut to length."""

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
from tomphi.studies.phi.stages.grid import states_key
from tomphi.studies.phi.stored_inputs import EXTRACT, TOKENS, Data, StimulusEntry

MAX_STIMULUS_BYTES = 8 * 2**30
TOKENS_A_RESPONSE = 15  # for the estimate of disk alone
MODEL_FLOPS = 110e9  # a second on one core of an AMD EPYC (Zen 5), counting shared tokens anew


class ExtractTask(Task):
    """One stimulus's texts at some layers."""

    states: str
    layers: list[int]
    texts: str
    source: NotRequired[str]  # unless it is the attended one


def _task(
    model: ModelInfo, stimulus: StimulusEntry, states: str, layers: list[int], source: str
) -> ExtractTask:
    tokens = stimulus["tokens"][model.label]
    stored = len(set(layers) - {TOKENS})
    parameters = model.parameters
    if model.baseline == NO_MODEL or not stored:  # attention alone, which takes next to no time
        parameters = model.width * tokens["stimulus"]
    flops = 2.0 * parameters * (tokens["stimulus"] + tokens["responses"])
    size = stored * sources.named(source).layer_bytes(model.width, tokens)
    if size > MAX_STIMULUS_BYTES:
        raise InputError(
            f"stimulus {stimulus['stimulus']!r}: its stored states under {model.label} take "
            f"{size / 2**30:.0f} GiB, and the limit is 8; use fewer layers or "
            "responses, or add the layers over several runs into the same folder"
        )
    task = ExtractTask(
        key=digest({"states": states, "layers": layers, "texts": stimulus["texts"]}),
        model=model.label,
        states=states,
        layers=layers,
        texts=stimulus["texts"],
        seconds=round(flops / MODEL_FLOPS, 3),
        flops=flops,
        bytes=size + 4 * stored * model.width * tokens["responses"] // TOKENS_A_RESPONSE,
    )
    if source != sources.ATTENDED:
        task["source"] = source
    return task


def arrange(draft: Draft[PhiStudy], finished: list[Shard[ExtractTask]]) -> Stage:
    """The stage's shards: the `finished` ones that the study needs, and new ones for the rest."""
    data: Data = draft.data
    source = draft.settings.states
    holder = {
        (task["states"], layer): shard.id
        for shard in finished
        for task in shard.tasks
        for layer in task["layers"]
    }
    tasks = []
    labels: dict[str, str] = {}  # of the finished shards that are used
    for label, model in draft.models.items():
        for stimulus in data["stimuli"]:
            states = states_key(model, stimulus, draft.versions, source)
            wanted = data["layers"][label]
            if any(measure.of_text for measure in draft.settings.stored):
                wanted = [TOKENS, *wanted]
            if layers := [layer for layer in wanted if (states, layer) not in holder]:
                holder |= {(states, layer): "" for layer in layers}
                tasks.append(_task(model, stimulus, states, layers, source))
            labels |= {holder[states, layer]: label for layer in wanted}
    for shard in finished:  # the study may have renamed the model
        for task in shard.tasks:
            task["model"] = labels.get(shard.id, task["model"])
    kept, spare = split(finished, set(labels))
    return Stage(EXTRACT, True, kept + pack(tasks, draft.shard_seconds), spare)
