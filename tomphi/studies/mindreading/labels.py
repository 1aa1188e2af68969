"""The items' further columns, such as `condition`: those that accuracy is split by, and `pair`."""

import re
from collections.abc import Sequence

import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.mindreading.columns import CONDITION, PAIR, cells_of, name_row
from tomphi.studies.mindreading.scores import COLUMNS
from tomphi.tables.table import Table
from tomphi.tables.text import (
    label_key,
    listing,
    name_key,
    quantity,
    suggestion,
    without_point_zero,
)

EMPTY = "(empty)"
MOST_VALUES = 12
# What an item says, and what an answer is, are split by only on request.
CONTENT = re.compile(
    "story(text)?|passage|question|choices|answer|start|end|proof|correctoption|option[a-z]{1,2}"
    "|chosen|group|options(instory)?|aoverbbits|(premise)?logp[a-z]{1,2}|tokens[a-z]{1,2}"
)


def _values(cells: pd.Series) -> pd.Series:
    cells = cells.fillna("").astype(str)
    spelt = {cell: label_key(without_point_zero(cell)) or EMPTY for cell in cells.unique()}
    return cells.map(spelt)


def _heading(cells: pd.DataFrame, name: str) -> str | None:
    return next((heading for heading in cells if name_key(heading) == name_key(name)), None)


def _named(cells: pd.DataFrame, name: str, key: str) -> pd.Series:
    if (heading := _heading(cells, name)) is None:
        raise InputError(
            f"{key}: the items have no column {name!r}{suggestion(name, cells)}. "
            f"They have {listing(cells, most=30)}"
        )
    return _values(cells[heading])


def is_condition(name: str) -> bool:
    return name_key(name) == "condition"


def _is_factor(name: str, cells: pd.Series) -> bool:
    if name in CONDITION or CONTENT.fullmatch(name_key(name)):
        return False
    count = _values(cells).nunique()
    return count > 1 and (is_condition(name) or count <= min(MOST_VALUES, len(cells) / 2))


def choose(cells: pd.DataFrame, by: Sequence[str], pair: str | None) -> pd.DataFrame | None:
    """`CONDITION`, the columns to split by and any `PAIR`, from a row of `cells` a question.

    With no `by`, every column with a few values is taken.
    """
    pair = pair or _heading(cells, PAIR) or _heading(cells, "pair_id")
    names = by or [name for name in cells if name != pair and _is_factor(name, cells[name])]
    labels = {name: _named(cells, name, "by") for name in names if name not in CONDITION}
    if pair:
        labels[PAIR] = _named(cells, pair, "pair").replace(["na", "n/a", "nan"], EMPTY)
    return cells[CONDITION].join(pd.DataFrame(labels)) if labels else None


def warnings(labels: pd.DataFrame | None) -> list[str]:
    if labels is None or PAIR not in labels:
        return []
    stories = labels.drop_duplicates(["story_id", "story_format"])
    lone = stories[(stories[PAIR] == EMPTY) | ~stories[PAIR].duplicated(keep=False)]
    if lone.empty:
        return []
    return [
        f"the share with both versions right leaves out {quantity(len(lone), 'story', 'stories')} "
        f"that no other shares a `pair` with, such as {lone['story_id'].iloc[0]!r}"
    ]


def of_answers(table: Table, scores: pd.DataFrame, named: Sequence[str]) -> pd.DataFrame:
    """The cells of a table of imported answers, in a study that has no other table of items.

    Unless it is `named`, a column that tells which answers are right describes no item.
    """
    cells = cells_of(table).drop(columns=COLUMNS, errors="ignore")
    wanted = set(map(name_key, [*named, "condition"]))
    for name in list(cells):
        tells = scores["correct"].groupby(cells[name]).nunique().max() == 1
        if tells and name_key(name) not in wanted and not name_key(name).startswith(PAIR):
            del cells[name]
    return scores[CONDITION].join(cells)


def agreed(files: list[pd.DataFrame], named: Sequence[str]) -> pd.DataFrame:
    """A row a question, without the columns in which its answers differ."""
    if not files:
        return pd.DataFrame(columns=CONDITION)
    answers = pd.concat(files, ignore_index=True)
    questions = answers.groupby(CONDITION, sort=False)
    for name in answers.columns.difference(CONDITION):
        counts = answers[name].dropna().pipe(_values).groupby(questions.ngroup()).nunique()
        if counts.max() == 1:
            continue
        if is_condition(name) or name_key(name) in map(name_key, named):
            row = answers[questions.ngroup() == counts.idxmax()].iloc[0]
            raise InputError(
                f"scores: the column {name!r} has several values for {name_row(row, CONDITION)}; "
                "give each version of a story its own story_id or story_format"
            )
        answers = answers.drop(columns=name)
    return answers.groupby(CONDITION, sort=False, as_index=False).first()
