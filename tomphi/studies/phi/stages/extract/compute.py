"""Load a shard's model, and hand each stimulus's texts to the study's source."""

import operator
from functools import partial
from math import ceil

import h5py
import numpy as np

from tomphi.models.batches import in_threads
from tomphi.models.catalog import check_length
from tomphi.models.decoder import Decoder
from tomphi.models.hidden import hidden_states
from tomphi.models.loading import load_model, load_tokenizer
from tomphi.models.no_model import NoModel
from tomphi.models.rows import BATCH_TOKENS
from tomphi.runs.manifest import Run, Shard
from tomphi.runs.protocol import Resources
from tomphi.runs.shardfile import record_caution
from tomphi.settings.models import NO_MODEL, SHUFFLED_WORDS
from tomphi.studies.phi.baselines import shuffle_words
from tomphi.studies.phi.sources import Job
from tomphi.studies.phi.stages.extract.plan import ExtractTask, source_of
from tomphi.studies.phi.stored_inputs import TOKENS, Texts


def extract(run: Run, shard: Shard[ExtractTask], out: h5py.File, resources: Resources) -> None:
    """Write a group into `out` for each of the shard's tasks, under the task's key."""
    model = run.manifest.models[shard.tasks[0]["model"]]
    if model.baseline != NO_MODEL and any(task["layers"] != [TOKENS] for task in shard.tasks):
        decoder = load_model(model, head=False, device=resources.device)
    else:
        decoder = load_tokenizer(model)
    out.attrs["device"] = str(decoder.device)
    record_caution(out, decoder.caution)
    jobs, sizes = [], []  # for each stimulus that needs the model; and its texts' tokens
    for task in shard.tasks:
        stored: Texts = run.input(task["texts"])
        responses = stored["responses"]
        if model.baseline == SHUFFLED_WORDS:
            responses = [shuffle_words(text, model.baseline_seed) for text in responses]
        story, source, reading = stored["stimulus"], source_of(task), task.get("reading")
        story_tokens = 1 + len(decoder.tokens(story))
        check_length(model, story_tokens, f"the text that begins {story[:40]!r}")
        split = source.tokens(decoder, story, responses, reading)
        for text, (before, own) in zip(responses, split, strict=True):
            place = f"the response that begins {text[:40]!r}, with all that is read before it"
            check_length(model, len(before) + len(own), place)
        tokens = [[decoder.start_token, *own] for _, own in split]
        group = out.create_group(task["key"])
        if TOKENS in task["layers"]:
            ends = np.cumsum(list(map(len, tokens)))
            group.create_dataset("tokens", data=np.concatenate(tokens), fletcher32=True)
            group.create_dataset("token_ends", data=ends, fletcher32=True)
        if layers := [layer for layer in task["layers"] if layer != TOKENS]:
            how = resources.threads, bool(reading and reading["heads"]), task.get("held")
            jobs.append(partial(source.extract, Job(decoder, story, split, layers, *how), group))
            longest = max(story_tokens, *(len(before) + len(own) for before, own in split))
            sizes.append([longest, *map(len, tokens)])
    if (count := _side_by_side(decoder, sizes, resources.threads)) > 1:
        list(hidden_states(decoder, [[]], [0]))  # transformers installs its hooks on first use
        list(in_threads(operator.call, jobs, count))
    else:
        for job in jobs:
            job()


def _side_by_side(decoder: Decoder, sizes: list[list[int]], threads: int) -> int:
    """How many stimuli to take at once: enough to give each thread a few batches.

    No more, as each holds its results in memory until it is done.
    """
    if not sizes or isinstance(decoder, NoModel):
        return 1
    threads = decoder.threads(threads, max(map(max, sizes)))
    return min(threads, ceil(4 * threads * BATCH_TOKENS / max(map(sum, sizes))))
