"""The score stage. A task is one model, one context and all of the options that follow it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from tomphi.models.catalog import ModelInfo, check_length, count_tokens
from tomphi.runs import shardfile
from tomphi.runs.manifest import Run, Shard, digest
from tomphi.runs.pipeline import Resources
from tomphi.studies.mindreading.items.battery import OPTIONS, Battery
from tomphi.studies.mindreading.scores import log_odds

if TYPE_CHECKING:
    import h5py

STAGE = "score"
CORE_FLOPS = 60e9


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

    def key(self, model: ModelInfo) -> str:
        return digest([STAGE, model.identity, self.texts])


def passages(battery: Battery, premise: str, separator: str) -> Iterator[Passage]:
    formats = battery.stories.groupby("story_id")
    for story_id, questions in battery.questions.groupby("story_id", sort=False):
        options = sorted({separator + text for name in OPTIONS for text in questions[name]})
        for story in formats.get_group(story_id).itertuples():
            yield Passage(story_id, story.story_format, story.story_text, options)
        yield Passage(story_id, None, premise, options)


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


def tasks(model: ModelInfo, all_passages: list[Passage]) -> Iterator[dict[str, Any]]:
    tokens = token_counts(model, all_passages)
    for one in all_passages:
        count = tokens[one.context] + sum(tokens[text] for text in one.continuations)
        flops = 2.0 * model.parameters * count
        yield {
            "key": one.key(model),
            "model": model.label,
            "input": digest(one.texts),
            "place": one.place,
            "flops": flops,
            "seconds": flops / CORE_FLOPS,
            "bytes": 4096 + 16 * len(one.continuations),
        }


def compute(run: Run, shard: Shard, out: "h5py.File", resources: Resources) -> None:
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
    for index, shard in enumerate(run.manifest.stage(STAGE).shards):
        if index not in missing:
            with shardfile.reading(run, STAGE, shard) as file:
                for key, group in file.items():
                    pairs = list(zip(group["logp"][:], group["tokens"][:], strict=True))
                    found[key] = (pairs, int(group.attrs["parameters"]))
    return found


def merge(run: Run, battery: Battery, missing: list[int]) -> pd.DataFrame | None:
    """A row for each model and condition, but for those that need a missing shard."""
    study = run.manifest.study
    results = _results(run, missing)
    all_passages = list(passages(battery, study["premise"], study["separator"]))
    conditions = battery.conditions().to_dict("records")
    rows = []
    for label in (spec["label"] for spec in study["models"]):
        scored, size = {}, None
        for one in all_passages:
            if found := results.get(one.key(run.manifest.models[label])):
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
                    text = study["separator"] + condition[f"option_{side}"]
                    row[f"logp_{side}"], row[f"tokens_{side}"] = story[text]
                    row[f"premise_logp_{side}"] = premise[text][0]
                rows.append(row)
    return log_odds(pd.DataFrame(rows)) if rows else None
