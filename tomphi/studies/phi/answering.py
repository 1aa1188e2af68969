"""Have a study's model answer its stories, and score the answers where there is a key."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from tqdm import tqdm

from tomphi.errors import InputError
from tomphi.models.catalog import check_chat_template, check_length, describe
from tomphi.runs.stored import digest
from tomphi.settings.models import ModelSpec
from tomphi.studies.phi import sources
from tomphi.studies.phi.corpus.readers.stimuli import stimulus_table
from tomphi.studies.phi.corpus.text import plain_spaces, straighten
from tomphi.studies.phi.settings import PhiStudy
from tomphi.tables.sheets import cell_text
from tomphi.tables.text import listing, quantity
from tomphi.tables.write import mark_guards, write_csv

if TYPE_CHECKING:
    from tomphi.models.prompts import FilledPrompt

AT_ONCE = 32  # answers. A seed's draws depend on it.
COLUMNS = ["task", "stimulus", "response", "score", "finished", "same_tokens"]


def _mentions(answer: str, phrases: str) -> bool:
    """Any of those between the bars, as whole words in any case."""
    each = (straighten(phrase).split() for phrase in phrases.split("|"))
    patterns = [r"\s+".join(map(re.escape, words)) for words in each if words]
    either = rf"(?<!\w)({'|'.join(patterns)})(?!\w)"
    return bool(patterns and re.search(either, straighten(answer), re.IGNORECASE))


def score(answer: str, right: str, wrong: str, finished: bool = True) -> int | None:
    """1 if it has a `right` phrase, and 0 if a `wrong` one; None where that does not settle it.

    With no wrong phrases, an answer that has `finished` without a right one is wrong.
    """
    if not right:
        return None
    is_right = _mentions(answer, right)
    is_wrong = _mentions(answer, wrong) if wrong else finished and not is_right
    return None if is_right == is_wrong else int(is_right)


@dataclass(frozen=True)
class Sampling:
    answers: int  # to each story
    tokens: int  # the most of one answer
    temperature: float
    seed: int


def _answers(filled: "FilledPrompt", how: Sampling, place: str) -> Iterator[dict[str, Any]]:
    """To one story. They depend on its text and the seed, and on no other story."""
    from tomphi.models.generate import sample_tokens

    decoder, question = filled.decoder, filled.question()
    check_length(decoder.info, len(question) + how.tokens, f"{place}, with its longest answer")
    memo: dict[tuple[int, ...], Any] = {}
    for start in range(0, how.answers, AT_ONCE):
        prompts = [question] * min(AT_ONCE, how.answers - start)
        seed = int(digest([how.seed, filled.story, start])[:15], 16)
        for drawn, ended in sample_tokens(
            decoder, prompts, how.tokens, how.temperature, seed, memo
        ):
            text = decoder.tokenizer.decode(drawn, skip_special_tokens=True).strip()
            if not filled.chat:  # a text goes on past its answer, which ends with its line
                text, newline, _ = text.partition("\n")
                ended = ended or bool(newline)
            text = plain_spaces(cell_text(text))  # as the table will be read
            before, own = filled.split(text)
            read = before + own
            same = read == (question + drawn)[: len(read)]
            yield {"response": text, "finished": int(ended), "same_tokens": int(same)}


def _model(study: PhiStudy, label: str | None) -> ModelSpec:
    models = [model for model in study.models if label in (None, model.label)]
    if len(models) != 1:
        labels = listing(model.label for model in study.models)
        raise InputError(f"--model: name the one that answers, of {labels}")
    return models[0]


def write_answers(
    study: PhiStudy, how: Sampling, label: str | None = None, device: str = "auto"
) -> pd.DataFrame:
    """Write the study's `responses`, which must not exist yet, and return that table."""
    from tomphi.models.loading import load_model
    from tomphi.models.prompts import FilledPrompt

    if study.states != sources.IN_CONTEXT or study.stimuli is None or not study.reads_story:
        raise InputError(
            f'answering takes a study with `stimuli` and states = "{sources.IN_CONTEXT}", so that '
            "the model reads its answers in the prompt in which it gave them"
        )
    path = study.responses
    if path.exists() or path.suffix.lower() != ".csv":
        raise InputError(f"{path}: `responses` must name a .csv file that does not exist yet")
    stories = stimulus_table(study.stimuli, study, study.task_name or "all")
    stories = stories.reindex(columns=["task", "stimulus", "text", "right", "wrong"], fill_value="")
    model = describe(_model(study, label))
    if study.chat:
        check_chat_template(model)
    decoder = load_model(model, device=device)
    rows = []
    for story in tqdm(list(stories.itertuples()), "answer", unit="story"):
        filled = FilledPrompt(decoder, study.prompt, study.chat, plain_spaces(story.text))
        for answer in _answers(filled, how, f"{study.stimuli}, stimulus {story.stimulus!r}"):
            points = score(answer["response"], story.right, story.wrong, answer["finished"])
            rows.append(answer | {"task": story.task, "stimulus": story.stimulus, "score": points})
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"score": "Int64"})
    table = table.assign(model=model.author, seed=how.seed)
    write_csv(mark_guards(table), path, for_editing=True)
    return table


def describe_answers(table: pd.DataFrame, path: Path) -> str:
    """What `tomphi answer` prints."""
    scores = table["score"]
    lines = [
        f"Wrote {quantity(len(table), 'answer')} of {table['model'].iloc[0]} to {path}: "
        f"{(scores == 1).sum():,} right, {(scores == 0).sum():,} wrong and "
        f"{scores.isna().sum():,} to score. A run leaves out those with no score."
    ]
    if cut := (table["finished"] == 0).sum():
        lines.append(f"{cut:,} were cut off at --max-tokens.")
    if other := (table["same_tokens"] == 0).sum():
        lines.append(
            f"{other:,} are read as other tokens than the model drew, so their states will not "
            "be those that it had in answering; `same_tokens` is 0 for them."
        )
    return "\n".join(lines)
