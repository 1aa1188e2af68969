"""Responses that are in the files twice, as where a table lies beside its own copy."""

import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.readers.raw import Raw
from tomphi.studies.phi.corpus.text import letters
from tomphi.tables.numbers import MISSING
from tomphi.tables.text import name_key, two_spellings

ANSWER = ["task", "stimulus", "source", "response"]
LEAST_SHARED = 3  # answers of two tables with no participants, for one to pass for a copy
MOSTLY = 0.8  # of the smaller table's answers


def repeated(raw: Raw, scores: pd.Series) -> pd.Series:
    """Return a mask over `raw.rows` of those that give a participant's answer again.

    `scores` holds only the rows that count. A copied table, two spellings of one participant and
    two scores for one answer are refused.
    """
    rows = raw.rows.loc[scores.index].assign(score=scores).fillna({"source": ""})
    rows["response"] = rows["response"].map(letters)
    named = rows["part"].map(lambda part: raw.parts[part].names_participants).astype(bool)
    named &= ~rows["participant"].map(name_key).isin(MISSING)
    if not named.all():
        _refuse_copies(raw, rows, named)
    rows = rows[named]
    for _, people in rows.groupby("source")["participant"]:
        if spellings := two_spellings(people.unique()):
            later, first = spellings
            later_place = raw.place((people == later).idxmax())
            first_place = raw.place((people == first).idxmax())
            raise InputError(
                f"{later_place}: the participant is {later!r}, and at {first_place} {first!r}. "
                "Use one spelling for one person, and other ids for two."
            )
    again = rows.duplicated([*ANSWER, "participant"])
    rescored = again & ~rows.duplicated([*ANSWER, "participant", "score"])
    if rescored.any():
        raise InputError(
            f"{raw.place(rescored.idxmax(), 'score')}: this participant's answer has another score "
            "in an earlier row. Keep one of the two, as by [keep_rows] in the study file."
        )
    return again.reindex(raw.rows.index, fill_value=False)


def _refuse_copies(raw: Raw, rows: pd.DataFrame, named: pd.Series) -> None:
    """With no participants to go by, two tables with mostly the same answers are one."""
    titles = rows["part"].map(lambda part: raw.parts[part].sheet.title)
    answers = rows.assign(table=titles).drop_duplicates([*ANSWER, "table"])
    sizes = answers["table"].value_counts()
    unnamed = set(titles[~named])
    answers["first"] = answers.groupby(ANSWER)["table"].transform("first")
    for (first, later), shared in answers.value_counts(["first", "table"]).items():
        mostly = shared >= max(LEAST_SHARED, MOSTLY * min(sizes[first], sizes[later]))
        if first != later and mostly and unnamed & {first, later}:
            raise InputError(
                f"{later}: {shared:,} of its answers are also in {first}, so one seems a copy. "
                "Take it out, or name one file as `responses`. If they are different people's, "
                "give each table a column `participant`."
            )
