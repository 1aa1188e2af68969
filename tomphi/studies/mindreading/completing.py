"""The contamination check's two stages: a model completes each story, and another compares."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.models.catalog import ModelInfo, check_length, count_tokens
from tomphi.runs import shardfile
from tomphi.runs.manifest import Run, Shard, digest
from tomphi.runs.pipeline import Resources
from tomphi.studies.mindreading.contamination import PROMPTS, halves, measure
from tomphi.studies.mindreading.items.battery import Battery
from tomphi.studies.mindreading.scoring import CORE_FLOPS

if TYPE_CHECKING:
    import h5py

COMPLETE, COMPARE = "complete", "compare"
STEP_TOKENS = 12  # a generated token reads all of the weights, and takes as long as this many


@dataclass(frozen=True)
class Probe:
    """The first half of a story in one format, with and without the guide, and what follows."""

    story_id: str
    story_format: str
    prompts: list[str]  # in the order of PROMPTS
    reference: str

    @property
    def place(self) -> str:
        return f"story {self.story_id!r} ({self.story_format}) in the contamination check"

    @property
    def texts(self) -> dict[str, Any]:
        return {"prompts": self.prompts, "reference": self.reference}

    def key(self, model: ModelInfo, judge: ModelInfo | None = None) -> str:
        completion = digest([COMPLETE, model.identity, self.texts])
        return digest([COMPARE, judge.identity, completion]) if judge else completion


def probes(battery: Battery, guide: str, words: int) -> Iterator[Probe]:
    for story in battery.stories.itertuples():
        if len(story.story_text.split()) < 2:
            raise InputError(f"story {story.story_id!r} has one word, so it has no first half")
        first, rest = halves(story.story_text, words)
        guided = guide.replace("{story_id}", story.story_id) + first
        yield Probe(story.story_id, story.story_format, [guided, first], rest)


def tasks(
    model: ModelInfo, judge: ModelInfo, all_probes: list[Probe]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each task with its stage. Refuses text past the model's context."""
    texts = [text for probe in all_probes for text in (*probe.prompts, probe.reference)]
    counts = count_tokens(model, texts)
    tokens = dict(zip(texts, counts or [len(text) // 4 for text in texts], strict=True))
    for probe in all_probes:
        read, written = tokens[probe.prompts[0]], tokens[probe.reference]
        if counts:
            check_length(model, 1 + read + written, probe.place)
        shared = {"input": digest(probe.texts), "place": probe.place, "bytes": 4096 + 16 * written}
        for stage, runner, count, more in [
            (COMPLETE, model, 2 * read + STEP_TOKENS * written, {"key": probe.key(model)}),
            (COMPARE, judge, 4 * written, {"key": probe.key(model, judge), "of": probe.key(model)}),
        ]:
            flops = 2.0 * runner.parameters * count
            cost = {"flops": flops, "seconds": flops / CORE_FLOPS}
            yield stage, {**more, "model": runner.label, **shared, **cost}


def complete(run: Run, shard: Shard, out: "h5py.File", resources: Resources) -> None:
    from tomphi.models import complete as greedy
    from tomphi.models.loading import load_model

    for task in shard.tasks:
        decoder = load_model(run.manifest.models[task["model"]], device=resources.device)
        texts = run.input(task["input"])
        tokens = len(decoder.tokens(texts["reference"]))
        found = greedy.complete(decoder, texts["prompts"], tokens, task["place"])
        for prompt, text in zip(PROMPTS, found, strict=True):  # as bytes: it may hold a NUL
            out[f"{task['key']}/{prompt}"] = np.frombuffer(text.encode(), np.uint8)


def _completions(run: Run, keys: set[str], missing: list[int]) -> dict[str, list[str]]:
    found = {}
    for index, shard in enumerate(run.manifest.stage(COMPLETE).shards):
        if index not in missing and any(task["key"] in keys for task in shard.tasks):
            with shardfile.reading(run, COMPLETE, shard) as file:
                for key, group in file.items():
                    found[key] = [group[prompt][:].tobytes().decode() for prompt in PROMPTS]
    return found


def compare(run: Run, shard: Shard, out: "h5py.File") -> None:
    from tomphi.models.similarity import load_similarity

    completions = _completions(run, {task["of"] for task in shard.tasks}, [])
    for task in shard.tasks:
        if task["of"] in completions:  # a redone shard may list work that the study has dropped
            similarity = load_similarity(run.manifest.models[task["model"]])
            reference = run.input(task["input"])["reference"]
            out[task["key"]] = similarity(reference, completions[task["of"]])
            out[task["key"]].attrs["kind"] = similarity.kind


def merge(run: Run, battery: Battery, missing: dict[str, list[int]]) -> pd.DataFrame | None:
    """A row a completion, but for those that need a missing shard."""
    models, settings = run.manifest.models, run.manifest.study["contamination"]
    judge = models[settings["similarity"]["label"]]
    wanted = [
        (models[spec["label"]], probe)
        for spec in run.manifest.study["models"]
        for probe in probes(battery, settings["guide"], settings["words"])
    ]
    keys = {probe.key(model) for model, probe in wanted}
    completions = _completions(run, keys, missing.get(COMPLETE, []))
    scores: dict[str, tuple[np.ndarray, str]] = {}
    for index, shard in enumerate(run.manifest.stage(COMPARE).shards):
        if index not in missing.get(COMPARE, []):
            with shardfile.reading(run, COMPARE, shard) as file:
                scores |= {key: (one[:], one.attrs["kind"]) for key, one in file.items()}
    rows = []
    for model, probe in wanted:
        if probe.key(model) in completions and probe.key(model, judge) in scores:
            values, kind = scores[probe.key(model, judge)]
            rows += [
                {
                    "model": model.label,
                    "story_id": probe.story_id,
                    "story_format": probe.story_format,
                    "prompt": prompt,
                    "reference": probe.reference,
                    "completion": text,
                    "measure": f"{kind} of {judge.label}",
                    "similarity": value,
                }
                for prompt, text, value in zip(
                    PROMPTS, completions[probe.key(model)], values, strict=True
                )
            ]
    return measure(pd.DataFrame(rows)) if rows else None
