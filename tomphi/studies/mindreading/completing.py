"""The contamination check's two stages: a model completes each story, and another compares."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any, NotRequired

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.models import corrected
from tomphi.models.catalog import ModelInfo, check_length, count_tokens
from tomphi.runs import packing, shardfile
from tomphi.runs.manifest import Run, Shard, Stage, Versions
from tomphi.runs.protocol import Change, Draft, Missing, Resources, StageCode
from tomphi.runs.stored import digest
from tomphi.studies.mindreading.contamination import PROMPTS, halves, measure
from tomphi.studies.mindreading.items.battery import Battery
from tomphi.studies.mindreading.materials import Materials
from tomphi.studies.mindreading.scoring import CORE_FLOPS, TextTask
from tomphi.studies.mindreading.settings import MindreadingStudy

if TYPE_CHECKING:
    import h5py

COMPLETE, COMPARE = "complete", "compare"
STEP_TOKENS = 12  # a generated token reads all of the weights, and takes as long as this many


class ProbeTask(TextTask):
    of: NotRequired[str]  # the key of the completion that it compares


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

    def keys(self, model: ModelInfo, judge: ModelInfo, versions: Versions) -> tuple[str, str]:
        """Of its completion, and of their comparison."""
        first = digest([COMPLETE, model.identity, self.texts], versions.of(COMPLETE, model.label))
        return first, digest([COMPARE, judge.identity, first], versions.of(COMPARE, model.label))


def probes(study: MindreadingStudy, battery: Battery | None) -> Iterator[Probe]:
    if not ((check := study.contamination) and battery):
        return
    for story in battery.stories.itertuples():
        if len(story.story_text.split()) < 2:
            raise InputError(f"story {story.story_id!r} has one word, so it has no first half")
        first, rest = halves(story.story_text, check.words)
        guided = check.guide.replace("{story_id}", story.story_id) + first
        yield Probe(story.story_id, story.story_format, [guided, first], rest)


def token_counts(model: ModelInfo, all_probes: list[Probe]) -> list[tuple[int, int]]:
    """The tokens that each probe reads and writes. Refuses text past the model's context."""
    texts = [text for probe in all_probes for text in (probe.prompts[0], probe.reference)]
    counts = count_tokens(model, texts)
    tokens = counts or [len(text) // 4 for text in texts]
    pairs = list(zip(tokens[::2], tokens[1::2], strict=True))
    for probe, (read, written) in zip(all_probes, pairs, strict=True) if counts else ():
        check_length(model, 1 + read + written, probe.place)
    return pairs


def _tasks(stage: str, draft: Draft[MindreadingStudy]) -> Iterator[ProbeTask]:
    study = draft.settings
    own = list(probes(study, Materials.from_json(draft.data).battery))
    for judge, spec in product(study.other_models, study.models):
        model, judging = draft.models[spec.label], draft.models[judge.label]
        for probe, (read, written) in zip(own, token_counts(model, own), strict=True):
            completion, comparison = probe.keys(model, judging, draft.versions)
            key, runner, count = completion, model, 2 * read + STEP_TOKENS * written
            if stage == COMPARE:
                key, runner, count = comparison, judging, 4 * written
            flops = 2.0 * runner.parameters * count
            task = ProbeTask(
                key=key,
                model=runner.label,
                input=digest(probe.texts),
                place=probe.place,
                bytes=4096 + 16 * written,
                flops=flops,
                seconds=flops / CORE_FLOPS,
            )
            yield {**task, "of": completion} if stage == COMPARE else task


def arrange(
    stage: str, draft: Draft[MindreadingStudy], finished: list[Shard[ProbeTask]]
) -> Stage | None:
    return packing.arrange(stage, True, list(_tasks(stage, draft)), finished, draft.shard_seconds)


def complete(run: Run, shard: Shard[ProbeTask], out: "h5py.File", resources: Resources) -> None:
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


def compare(run: Run, shard: Shard[ProbeTask], out: "h5py.File", resources: Resources) -> None:
    from tomphi.models.similarity import load_similarity

    completions = _completions(run, {task["of"] for task in shard.tasks}, [])
    for task in shard.tasks:
        if task["of"] in completions:  # a redone shard may list work that the study has dropped
            similarity = load_similarity(run.manifest.models[task["model"]])
            reference = run.input(task["input"])["reference"]
            out[task["key"]] = similarity(reference, completions[task["of"]])
            out[task["key"]].attrs["kind"] = similarity.kind


def merge(
    run: Run, study: MindreadingStudy, battery: Battery, missing: Missing
) -> pd.DataFrame | None:
    """A row a completion, but for those that need a missing shard."""
    models = run.manifest.models
    judge = models[study.other_models[0].label]
    wanted = [
        (spec, probe, *probe.keys(models[spec.label], judge, run.manifest.versions))
        for spec in study.models
        for probe in probes(study, battery)
    ]
    keys = {completion for *_, completion, _ in wanted}
    completions = _completions(run, keys, missing.get(COMPLETE, []))
    scores: dict[str, tuple[np.ndarray, str]] = {}
    for index, shard in enumerate(run.manifest.stage(COMPARE).shards):
        if index not in missing.get(COMPARE, []):
            with shardfile.reading(run, COMPARE, shard) as file:
                scores |= {key: (one[:], one.attrs["kind"]) for key, one in file.items()}
    rows = []
    for model, probe, completion, comparison in wanted:
        if completion in completions and comparison in scores:
            values, kind = scores[comparison]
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
                    PROMPTS, completions[completion], values, strict=True
                )
            ]
    return measure(pd.DataFrame(rows)) if rows else None


STAGES = [
    StageCode(
        COMPLETE,
        partial(arrange, COMPLETE),
        complete,
        [
            Change(2, corrected.STATES, corrected.states),
            Change(3, corrected.UNUSED, corrected.unused),
        ],
    ),
    StageCode(COMPARE, partial(arrange, COMPARE), compare),
]
