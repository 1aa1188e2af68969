"""A battery: stories in several formats, and multiple-choice questions about them."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.runs.stored import digest
from tomphi.studies.mindreading.columns import (
    CONDITION,
    LETTERS,
    QUESTION,
    cells_of,
    letters_of,
    name_row,
    read_keys,
    refuse_repeats,
    refuse_size,
    refuse_stray_options,
)
from tomphi.tables.table import Table, read_table

log = logging.getLogger(__name__)

STORY = ["story_id", "story_format"]
OPTIONS = ["option_a", "option_b"]  # every question has these, and may have more
MORE_OPTIONS = [f"option_{letter}" for letter in LETTERS[2:]]
MAX_QUESTIONS = 100_000
MAX_CHARACTERS = 200_000
UNBALANCED = 0.75


@dataclass(frozen=True)
class Battery:
    stories: pd.DataFrame  # STORY, story_text, source
    # QUESTION, each option, correct_option, source; at times `question`, and some of `carried`
    questions: pd.DataFrame
    # CONDITION, and every other column of the files as text. A run stores those that it splits by.
    cells: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=CONDITION))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"stories": self.stories, "questions": self.questions}

    @property
    def letters(self) -> list[str]:
        return letters_of(self.questions, "option_")

    @property
    def options(self) -> list[str]:
        """Their columns. A question with fewer options has "" in the last ones."""
        return [f"option_{letter}" for letter in self.letters]

    @property
    def carried(self) -> list[str]:
        """A benchmark's last columns, from `group` on, which its scores repeat."""
        names = list(self.questions)
        return names[names.index("group") :] if "group" in names else []

    def require_two_options(self, what: str) -> None:
        if "option_c" in self.questions:
            row = self.questions[self.questions["option_c"] != ""].iloc[0]
            raise InputError(
                f"{what} takes questions with two options, and {name_row(row, QUESTION)} has more"
            )

    def conditions(self) -> pd.DataFrame:
        """Each question with each format of its story."""
        both = self.stories.drop(columns="source").merge(self.questions, on="story_id")
        more = [*["question"] * ("question" in both), *self.carried]
        return both[[*CONDITION, "story_text", *self.options, "correct_option", *more]]

    def hashes(self) -> list[str]:
        """A mark of each condition's story, right option and wrong ones, in whatever order."""
        found, columns = [], self.options
        for row in self.conditions().to_dict("records"):
            texts = [row["story_text"], row[f"option_{row['correct_option']}"]]
            texts += [*sorted(row[name] for name in columns), row.get("question", "")]
            # The letter keeps a spreadsheet from reading it as a number.
            found.append("h" + digest([text.split() for text in texts])[:11])
        return found

    @property
    def sources(self) -> list[str]:
        """Who wrote the items, as far as their `source` column says."""
        return sorted({*self.stories["source"], *self.questions["source"]} - {""})

    def warnings(self) -> list[str]:
        found = []
        questions = self.questions
        rows = questions[self.options].to_numpy().tolist()
        keys = map(LETTERS.index, questions["correct_option"])
        same = questions[[row.count(row[key]) > 1 for row, key in zip(rows, keys, strict=True)]]
        if len(same):
            found.append(
                f"{len(same)} questions have the same text for the right option and another, so "
                f"they tie and count as wrong; the first is {name_row(same.iloc[0], QUESTION)}"
            )
        key = questions["correct_option"].value_counts()
        if len(questions) >= 8 and key.iloc[0] > UNBALANCED * len(questions):
            found.append(
                f"the right option is {key.index[0]!r} in {key.iloc[0]} of {len(questions)} "
                "questions; tomphi's scoring and experiment do not depend on that, but a prompt "
                "that shows the options would"
            )
        if unasked := sorted(set(self.stories["story_id"]) - set(questions["story_id"])):
            found.append(f"{len(unasked)} stories have no questions, such as {unasked[0]!r}")
        return found

    def to_json(self) -> dict[str, Any]:
        return {name: frame.to_dict("list") for name, frame in self.tables.items()}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Battery":
        return cls(**{name: pd.DataFrame(columns) for name, columns in content.items()})


def read_passages(table: Table, column: str, blank: bool = False) -> list[str]:
    """Text in which backslash-n is a line break. Space at its ends would change its tokens."""
    cells = table.texts(column, blank)
    texts = [text.replace("\\n", "\n").replace("\r\n", "\n").strip() for text in cells]
    for row, text in enumerate(texts):
        if not (text or blank):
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
    optional = ["source", *MORE_OPTIONS]
    table = read_table(path, [*keys, *texts, *more], optional, encoding=encoding, unguard=False)
    refuse_size(table, MAX_QUESTIONS, "rows of stories or questions")
    frame = read_keys(table, keys)
    refuse_repeats(table, frame, keys)
    for column in texts:
        frame[column] = read_passages(table, column)
    frame["source"] = table.texts("source", blank=True) if "source" in table else ""
    return table, frame


def _add_options(table: Table, questions: pd.DataFrame) -> None:
    """Those after the second, and the key."""
    refuse_stray_options(table, "option_")
    letters = letters_of(table.frame, "option_")
    before = np.ones(len(table), bool)
    for name in MORE_OPTIONS[: len(letters) - 2]:
        texts = read_passages(table, name, blank=True)
        filled = np.array(list(map(bool, texts)))
        for row in np.flatnonzero(filled & ~before).tolist():
            raise InputError(f"{table.place(row, name)}: follows an empty option; close the gap")
        if (before := filled).any():
            questions[name] = texts
    spellings = {prefix + letter: letter for prefix in ("", "option_") for letter in letters}
    questions["correct_option"] = table.choices("correct_option", spellings)
    for row, letter in enumerate(questions["correct_option"]):
        if f"option_{letter}" not in questions or not questions[f"option_{letter}"].iat[row]:
            raise InputError(f"{table.place(row, 'correct_option')}: option {letter} is empty")


def read_battery(
    stories_path: Path, questions_path: Path, encoding: str | None = None, asked: bool = False
) -> Battery:
    """Read the layout of Jones et al.'s `stories.csv` and `questions.csv`.

    With `asked`, each question has its own wording, in the column `question`.
    """
    of_stories, stories = _read(stories_path, encoding, STORY, ["story_text"])
    texts = [*OPTIONS, *["question"] * asked]
    table, questions = _read(questions_path, encoding, QUESTION, texts, "correct_option")
    _add_options(table, questions)
    for row in np.flatnonzero(~questions["story_id"].isin(stories["story_id"])).tolist():
        raise InputError(
            f"{table.place(row, 'story_id')}: {stories_path} has no story "
            f"{questions['story_id'][row]!r}"
        )
    cells = (
        stories[STORY]
        .join(cells_of(of_stories))
        .merge(
            questions[QUESTION].join(cells_of(table)), on="story_id", suffixes=(" of the story", "")
        )
    )
    return Battery(stories, questions, cells)
