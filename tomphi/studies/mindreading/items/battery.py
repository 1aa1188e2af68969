"""A battery: stories in several formats, and two-option questions about them."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.mindreading.columns import (
    CONDITION,
    QUESTION,
    name_row,
    read_keys,
    refuse_repeats,
    refuse_size,
)
from tomphi.tables import Table, read_table

log = logging.getLogger(__name__)

STORY = ["story_id", "story_format"]
OPTIONS = ["option_a", "option_b"]
MAX_QUESTIONS = 100_000
MAX_CHARACTERS = 200_000
UNBALANCED = 0.75


@dataclass(frozen=True)
class Battery:
    stories: pd.DataFrame  # STORY, story_text, source
    questions: pd.DataFrame  # QUESTION, OPTIONS, correct_option, source

    def conditions(self) -> pd.DataFrame:
        """Each question with each format of its story."""
        both = self.stories.drop(columns="source").merge(self.questions, on="story_id")
        return both[[*CONDITION, "story_text", *OPTIONS, "correct_option"]]

    @property
    def sources(self) -> list[str]:
        """Who wrote the items, as far as their `source` column says."""
        return sorted({*self.stories["source"], *self.questions["source"]} - {""})

    def warnings(self) -> list[str]:
        found = []
        questions = self.questions
        same = questions[questions["option_a"] == questions["option_b"]]
        if len(same):
            found.append(
                f"{len(same)} questions have the same text for both options, so they tie and "
                f"count as wrong; the first is {name_row(same.iloc[0], QUESTION)}"
            )
        key = questions["correct_option"].value_counts()
        if len(questions) >= 8 and key.iloc[0] > UNBALANCED * len(questions):
            found.append(
                f"the right option is {key.index[0]!r} in {key.iloc[0]} of {len(questions)} "
                "questions; tomphi's scoring and experiment do not depend on that, but a prompt "
                "that shows both options would"
            )
        if unasked := sorted(set(self.stories["story_id"]) - set(questions["story_id"])):
            found.append(f"{len(unasked)} stories have no questions, such as {unasked[0]!r}")
        return found

    def to_json(self) -> dict[str, Any]:
        return {name: frame.to_dict("list") for name, frame in vars(self).items()}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Battery":
        return cls(**{name: pd.DataFrame(columns) for name, columns in content.items()})


def _passages(table: Table, column: str) -> list[str]:
    """Text in which backslash-n is a line break. Space at its ends would change its tokens."""
    texts = [
        text.replace("\\n", "\n").replace("\r\n", "\n").strip() for text in table.texts(column)
    ]
    for row, text in enumerate(texts):
        if not text:
            raise InputError(f"{table.place(row, column)}: is empty")
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                f"{table.place(row, column)}: a text holds {MAX_CHARACTERS:,} characters at most"
            )
    if hard := [row for row, text in enumerate(texts) if "\xa0" in text or "\u202f" in text]:
        log.warning(
            f"{table.place(hard[0], column)}: holds a no-break space, as in {len(hard)} of "
            f"{len(texts)} rows. It is kept, and a model reads it as other tokens than a space."
        )
    return texts


def _read(
    path: Path, encoding: str | None, keys: list[str], texts: list[str], *more: str
) -> tuple[Table, pd.DataFrame]:
    table = read_table(path, [*keys, *texts, *more], ["source"], encoding=encoding, unguard=False)
    refuse_size(table, MAX_QUESTIONS, "rows of stories or questions")
    frame = read_keys(table, keys)
    refuse_repeats(table, frame, keys)
    for column in texts:
        frame[column] = _passages(table, column)
    frame["source"] = table.texts("source", blank=True) if "source" in table else ""
    return table, frame


def read_battery(stories_path: Path, questions_path: Path, encoding: str | None = None) -> Battery:
    """Read the layout of Jones et al.'s `stories.csv` and `questions.csv`."""
    _, stories = _read(stories_path, encoding, STORY, ["story_text"])
    table, questions = _read(questions_path, encoding, QUESTION, OPTIONS, "correct_option")
    spellings = {"a": "a", "b": "b", "option_a": "a", "option_b": "b"}
    questions["correct_option"] = table.choices("correct_option", spellings)
    for row in np.flatnonzero(~questions["story_id"].isin(stories["story_id"])).tolist():
        raise InputError(
            f"{table.place(row, 'story_id')}: {stories_path} has no story "
            f"{questions['story_id'][row]!r}"
        )
    return Battery(stories, questions)
