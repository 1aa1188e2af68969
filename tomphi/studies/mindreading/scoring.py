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
from tomphi.studies.mindreading.columns import LETTERS
from tomphi.studies.mindreading.items.battery import Battery
from tomphi.studies.mindreading.items.prompts import asked
from tomphi.studies.mindreading.materials import Materials
from tomphi.studies.mindreading.scores import log_odds, with_benchmark
from tomphi.studies.mindreading.settings import MindreadingStudy

if TYPE_CHECKING:
    import h5py

    from tomphi.models.logprobs import Opening

SCORE = "score"
CORE_FLOPS = 60e9


class TextTask(Task):
    input: str  # the stored input that holds its texts
    place: str  # for messages


@dataclass(frozen=True)
class Passage:
    """A story's prompt in one format, or the premise, with the options that may follow it."""

    story_id: str
    story_format: str | None  # None for the premise
    context: str
    continuations: list[str]
    opening: "Opening" = "start"

    @property
    def place(self) -> str:
        if self.story_format is None:
            return f"the premise, before story {self.story_id!r}"
        return f"story {self.story_id!r} ({self.story_format})"

    @property
    def texts(self) -> dict[str, Any]:
        other = {} if self.opening == "start" else {"opening": self.opening}
        return {"context": self.context, "continuations": self.continuations, **other}

    def key(self, model: ModelInfo, versions: Versions) -> str:
        return digest([SCORE, model.identity, self.texts], versions.of(SCORE, model.label))


def passages(study: MindreadingStudy, battery: Battery | None) -> Iterator[Passage]:
    if not (study.models and battery):
        return
    opening: Opening = "chat" if study.chat_template else "start" if study.start_token else "bare"
    stories: dict[str, dict[tuple[str | None, str], set[str]]] = {
        story_id: {} for story_id in battery.questions["story_id"]
    }
    for one in asked(study, battery):
        own = stories[one.condition["story_id"]]
        own.setdefault((one.condition["story_format"], one.context), set()).update(one.answers)
    for story_id, own in stories.items():
        own[None, study.premise] = set().union(*own.values())
        for (story_format, context), answers in own.items():
            yield Passage(story_id, story_format, context, sorted(answers), opening)


def token_counts(model: ModelInfo, all_passages: list[Passage]) -> dict[str, int]:
    """Each text's tokens, or a guess if there is no tokenizer. Refuses text past the context."""
    texts = list({text for one in all_passages for text in [one.context, *one.continuations]})
    counts = count_tokens(model, texts)
    if counts is None:
        return {text: len(text) // 4 for text in texts}
    tokens = dict(zip(texts, counts, strict=True))
    for one in all_passages:
        longest = tokens[one.context] + max(tokens[text] for text in one.continuations)
        longest += one.opening != "bare"  # a template's other tokens are counted on loading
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
        shardfile.record_caution(out, decoder.caution)
        texts = run.input(task["input"])
        group = out.create_group(task["key"])
        group["logp"], group["tokens"] = log_probabilities(
            decoder, threads=resources.threads, place=task["place"], **texts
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
    questions = list(asked(study, battery))
    rows = []
    for label in (spec.label for spec in study.models):
        scored, size = {}, None
        for one in all_passages:
            if found := results.get(one.key(run.manifest.models[label], run.manifest.versions)):
                pairs, size = found
                scored[one.story_id, one.story_format, one.context] = dict(
                    zip(one.continuations, pairs, strict=True)
                )
        for condition, context, answers in questions:
            story = scored.get((condition["story_id"], condition["story_format"], context))
            premise = scored.get((condition["story_id"], None, study.premise))
            if story and premise:
                row = {"model": label, **condition, "parameters": size}
                for letter, text in zip(LETTERS, answers, strict=False):
                    row[f"logp_{letter}"], row[f"tokens_{letter}"] = story[text]
                    row[f"premise_logp_{letter}"] = premise[text][0]
                rows.append(row)
    return with_benchmark(log_odds(pd.DataFrame(rows), study.pmi), battery) if rows else None


CHANGES = [
    Change(2, corrected.SCORES, corrected.scores),
    # It redoes nothing, and keeps an older image from a plan that it cannot follow.
    Change(3, "a context may be a chat, or have no start token", lambda model: False),
    Change(4, corrected.UNUSED, corrected.unused),
]
STAGE = StageCode(SCORE, arrange, compute, CHANGES)
