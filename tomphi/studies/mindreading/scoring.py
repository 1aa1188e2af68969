"""The score stage. A task is one model, one context and all of the options that follow it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from tomphi.models import corrected
from tomphi.models.catalog import ModelInfo, check_length, count_tokens
from tomphi.runs import packing, shardfile
from tomphi.runs.manifest import Run, Shard, Stage, Task, Versions
from tomphi.runs.protocol import Change, Draft, Resources, StageCode
from tomphi.runs.stored import digest
from tomphi.studies.mindreading.items.battery import OPTIONS, Battery
from tomphi.studies.mindreading.materials import Materials
from tomphi.studies.mindreading.scores import log_odds
from tomphi.studies.mindreading.settings import MindreadingStudy

if TYPE_CHECKING:
    import h5py

SCORE = "score"
CORE_FLOPS = 60e9


class TextTask(Task):
    input: str  # the stored input that holds its texts
    place: str  # for messages


@dataclass(frozen=True)
class Passage:
    """A story in one format, or the premise, with the options of that story's questions."""

    story_id: str
    story_format: str | None  # None for the premise
    context: str
    continuations: list[str]

    @property
    def place(self) -> str:
        if self.story_format is None:
            return f"the premise, before story {self.story_id!r}"
        return f"story {self.story_id!r} ({self.story_format})"

    @property
    def texts(self) -> dict[str, Any]:
        return {"context": self.context, "continuations": self.continuations}

    def key(self, model: ModelInfo, versions: Versions) -> str:
        return digest([SCORE, model.identity, self.texts], versions.of(SCORE, model.label))


def passages(study: MindreadingStudy, battery: Battery | None) -> Iterator[Passage]:
    if not (study.models and battery):
        return
    formats = battery.stories.groupby("story_id")
    for story_id, questions in battery.questions.groupby("story_id", sort=False):
        options = sorted({study.separator + text for name in OPTIONS for text in questions[name]})
        for story in formats.get_group(story_id).itertuples():
            yield Passage(story_id, story.story_format, story.story_text, options)
        yield Passage(story_id, None, study.premise, options)


def token_counts(model: ModelInfo, all_passages: list[Passage]) -> dict[str, int]:
    """Each text's tokens, or a guess if there is no tokenizer. Refuses text past the context."""
    texts = list({text for one in all_passages for text in [one.context, *one.continuations]})
    counts = count_tokens(model, texts)
    if counts is None:
        return {text: len(text) // 4 for text in texts}
    tokens = dict(zip(texts, counts, strict=True))
    for one in all_passages:
        longest = 1 + tokens[one.context] + max(tokens[text] for text in one.continuations)
        check_length(model, longest, f"{one.place} with its longest option")
    return tokens


def _tasks(model: ModelInfo, all_passages: list[Passage], versions: Versions) -> Iterator[TextTask]:
    tokens = token_counts(model, all_passages)
    for one in all_passages:
        count = tokens[one.context] + sum(tokens[text] for text in one.continuations)
        flops = 2.0 * model.parameters * count
        yield {
            "key": one.key(model, versions),
            "model": model.label,
            "input": digest(one.texts),
            "place": one.place,
            "flops": flops,
            "seconds": flops / CORE_FLOPS,
            "bytes": 4096 + 16 * len(one.continuations),
        }


def arrange(draft: Draft[MindreadingStudy], finished: list[Shard[TextTask]]) -> Stage | None:
    own = list(passages(draft.settings, Materials.from_json(draft.data).battery))
    models = [draft.models[spec.label] for spec in draft.settings.models]
    tasks = [task for model in models for task in _tasks(model, own, draft.versions)]
    return packing.arrange(SCORE, True, tasks, finished, draft.shard_seconds)


def compute(run: Run, shard: Shard[TextTask], out: "h5py.File", resources: Resources) -> None:
    from tomphi.models.loading import load_model
    from tomphi.models.logprobs import log_probabilities

    for task in shard.tasks:
        decoder = load_model(run.manifest.models[task["model"]], device=resources.device)
        texts = run.input(task["input"])
        group = out.create_group(task["key"])
        group["logp"], group["tokens"] = log_probabilities(
            decoder, texts["context"], texts["continuations"], resources.threads, task["place"]
        )
        group.attrs["parameters"] = decoder.network.num_parameters()


def _results(run: Run, missing: list[int]) -> dict[str, tuple[list[Any], int]]:
    found = {}
    for index, shard in enumerate(run.manifest.stage(SCORE).shards):
        if index not in missing:
            with shardfile.reading(run, SCORE, shard) as file:
                for key, group in file.items():
                    pairs = list(zip(group["logp"][:], group["tokens"][:], strict=True))
                    found[key] = (pairs, int(group.attrs["parameters"]))
    return found


def merge(
    run: Run, study: MindreadingStudy, battery: Battery, missing: list[int]
) -> pd.DataFrame | None:
    """A row for each model and condition, but for those that need a missing shard."""
    results = _results(run, missing)
    all_passages = list(passages(study, battery))
    conditions = battery.conditions().to_dict("records")
    rows = []
    for label in (spec.label for spec in study.models):
        scored, size = {}, None
        for one in all_passages:
            if found := results.get(one.key(run.manifest.models[label], run.manifest.versions)):
                pairs, size = found
                scored[one.story_id, one.story_format] = dict(
                    zip(one.continuations, pairs, strict=True)
                )
        for condition in conditions:
            story = scored.get((condition["story_id"], condition["story_format"]))
            premise = scored.get((condition["story_id"], None))
            if story and premise:
                row = {"model": label, **condition, "parameters": size}
                for side in "ab":
                    text = study.separator + condition[f"option_{side}"]
                    row[f"logp_{side}"], row[f"tokens_{side}"] = story[text]
                    row[f"premise_logp_{side}"] = premise[text][0]
                rows.append(row)
    return log_odds(pd.DataFrame(rows)) if rows else None


STAGE = StageCode(SCORE, arrange, compute, [Change(2, corrected.SCORES, corrected.scores)])
