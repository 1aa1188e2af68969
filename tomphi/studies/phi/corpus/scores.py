"""Scores on the study's two scales, 0/1 and 0/1/2, from however they were written."""

import math
from collections.abc import Mapping

import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.read import Raw
from tomphi.tables.numbers import readings
from tomphi.tables.text import excerpt

_ADVICE = 'Under [recode] in the study file, say what it means: "{}" = 0, 1, 2 or "drop".'


def read_scores(raw: Raw, kept: pd.Series, recode: Mapping[str, int | str]) -> pd.Series:
    """Every row's score, NaN where it has none. Only a `kept` row's score can be refused.

    The other rows still show their task's scale: the only 0.5 may be a model's.
    """
    meanings = {_spelling(written): meaning for written, meaning in recode.items()}
    values = {}
    for cell in raw.rows["score"].unique():
        meaning = meanings.get(_spelling(cell), _spelling(cell))
        if meaning == "" or (meaning == "drop" and _spelling(cell) in meanings):
            values[cell] = math.nan
        elif meaning in (0, 0.5, 1, 2):
            values[cell] = float(meaning)
    refused = kept & ~raw.rows["score"].isin(values)
    if refused.any():
        index = refused.idxmax()
        cell = excerpt(raw.rows.at[index, "score"])
        is_number = readings(cell) or raw.rows.at[index, "score"].isdecimal()
        fault = "is not on the scale 0/1, 0/1/2 or 0/0.5/1" if is_number else "is not a number"
        place = raw.place(index, "score")
        raise InputError(f"{place}: the score {cell!r} {fault}. {_ADVICE.format(cell)}")
    scores = raw.rows["score"].map(values).astype(float)
    for task in raw.rows.loc[kept, "task"].unique():
        _double_halves(scores, task, raw)
    return scores


def _spelling(cell: str) -> float | str:
    """`1`, `1.0` and `1,0` are one score, and so are `Yes` and `yes`."""
    found = readings({"½": "0.5"}.get(cell, cell))
    return min(found.values(), key=abs) if found else cell.strip().casefold()


def _double_halves(scores: pd.Series, task: str, raw: Raw) -> None:
    """Put a task scored 0/0.5/1 on 0/1/2. Its sheets or files may each use either scale."""
    own = scores[raw.rows["task"] == task].dropna()
    if not (own == 0.5).any():
        return
    if not (own == 2).any():
        scores[own.index] *= 2
    else:
        titles = raw.rows.loc[own.index, "part"].map(lambda part: raw.parts[part].sheet.title)
        for title, group in own.groupby(titles, sort=False):
            halves, twos = group == 0.5, group == 2
            if halves.any() and twos.any():
                raise InputError(
                    f"{raw.place(halves.idxmax(), 'score')}: task {task!r} has the score 0.5 here "
                    f"and 2 at {raw.place(twos.idxmax())}. Use 0/0.5/1 or 0/1/2 throughout."
                )
            if halves.any():
                scores[group.index] *= 2
            elif not twos.any() and group.any():
                raise InputError(
                    f"{title}: has only the scores 0 and 1, while task {task!r} is scored both "
                    "0/0.5/1 and 0/1/2 elsewhere. Use one scale throughout."
                )
    raw.notes.append(f"Task {task!r}: the scores 0/0.5/1 are read as 0/1/2.")
