"""The columns that name a question, read alike from every table of the study."""

import re
import unicodedata
from collections.abc import Container, Sequence
from itertools import takewhile
from string import ascii_lowercase

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.tables.table import Table
from tomphi.tables.text import excerpt, name_key, two_spellings

ITEM = ["story_id", "question_type", "question_level"]  # one question, in whatever format
QUESTION = ["story_id", "question_format", "question_type", "question_level"]
CONDITION = ["story_id", "story_format", "question_format", "question_type", "question_level"]
PAIR = "pair"  # stories that share its value are versions of one another
TYPES = ["mental", "control"]
MAX_LEVEL = 100
MAX_OPTIONS = 100
LETTERS = [first + last for first in ["", *"abc"] for last in ascii_lowercase][:MAX_OPTIONS]
NO_ANSWER = "no answer"  # in place of a letter, where a chat model chose none
RESPONSE_TYPES = {"2AFC": "2AFC", "TF": "TF", "true/false": "TF"}
# An id that a recruiting site did not fill in: {{%PROLIFIC_PID%}}, ${e://Field/id}, %SURVEY_CODE%,
# [id]. The page reads this pattern too.
PLACEHOLDER = r"\{\{|\}\}|\$\{|[A-Z]%$|^%.*%$|^[{\[<][A-Za-z_ ]+[}\]>]$|^(?:undefined|null)$"
TRUTH = {
    **dict.fromkeys(["1", "true", "yes", "y", "t"], "1"),
    **dict.fromkeys(["0", "false", "no", "n", "f"], "0"),
}


def letters_of(columns: Container[str], prefix: str) -> list[str]:
    """a, b, c and so on, for as long as there is a column of that option."""
    return list(takewhile(lambda letter: prefix + letter in columns, LETTERS))


def refuse_stray_options(table: Table, prefix: str) -> None:
    """Refuse a column that looks like one more option's, and would not be read as one."""
    read = [prefix + letter for letter in letters_of(table.frame, prefix)]
    last = "|cw" * (len(read) == MAX_OPTIONS)
    for name in table.frame.columns.difference(read):
        looks = re.fullmatch(rf"{name_key(prefix)}([a-z]|\d+{last})", name_key(name))
        if looks and any(table.frame[name]):
            raise InputError(
                f"{table.sheet.title}: the column {table.headings[name]!r} does not follow "
                f"{read[-1]!r}. Options are lettered a to z, aa and so on, with no gap, "
                f"and {MAX_OPTIONS} at most"
            )


def whole_numbers(table: Table, column: str, least: int, most: int) -> np.ndarray:
    values = table.numbers(column)
    for row in np.flatnonzero((values % 1 != 0) | (values < least) | (values > most)).tolist():
        raise InputError(
            f"{table.place(row, column)}: must be a whole number from {least} to {most:,}, "
            f"not {values[row]:g}"
        )
    return values.astype(int)


def _plain(label: str) -> str:
    return unicodedata.normalize("NFKC", label).lower().removesuffix(".")


def _refuse_respellings(table: Table, column: str, labels: list[str]) -> None:
    if pair := two_spellings(labels):
        place = table.place(labels.index(pair[0]), column)
        raise InputError(f"{place}: {pair[0]!r} is also spelt {pair[1]!r}; use one spelling")


def read_format(table: Table, column: str) -> list[str]:
    return [_plain(label) for label in table.labels(column)]


def read_keys(table: Table, names: Sequence[str]) -> pd.DataFrame:
    """Those of the columns in `CONDITION` that are asked for, in one spelling each."""

    def read(name: str) -> Sequence[str] | np.ndarray:
        if name == "question_level":
            return whole_numbers(table, name, 0, MAX_LEVEL)
        if name == "question_type":
            return table.choices(name, TYPES)
        if name.endswith("_format"):
            return read_format(table, name)
        labels = table.labels(name)
        if name == "model":
            _refuse_respellings(table, name, labels)
        return labels

    return pd.DataFrame({name: read(name) for name in names})


def cells_of(table: Table) -> pd.DataFrame:
    """A table's text, but for the columns that name a question."""
    return table.frame.drop(columns=CONDITION, errors="ignore")


def name_row(row: pd.Series, names: Sequence[str]) -> str:
    return ", ".join(f"{name} {excerpt(str(row[name]))}" for name in names)


def refuse_repeats(table: Table, frame: pd.DataFrame, names: list[str]) -> None:
    for row in np.flatnonzero(frame.duplicated(names)).tolist():
        first = int((frame[names] == frame[names].iloc[row]).all(axis=1).argmax())
        raise InputError(
            f"{table.place(row)}: repeats {table.sheet.row_at(table.lines[first])} "
            f"({name_row(frame.iloc[row], names)}); keep one"
        )


def refuse_size(table: Table, most: int, what: str) -> None:
    if len(table) > most:
        raise InputError(f"{table.place(most)}: a study holds {most:,} {what} at most")
