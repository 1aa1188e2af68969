"""Responses and stimuli as their files give them, before any filter."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from tomphi.tables.sheets import Sheet

Key = tuple[str, str]
"""A stimulus is identified by its task and its name together."""

ALIASES = {
    "response": ("response", "answer"),
    "stimulus": ("stimulus id", "question"),
    "participant": ("participant id", "child id", "subject", "subject id", "response id"),
    "source": ("respondent type",),
}
"""The other headings under which a column is found without a mapping."""


@dataclass(frozen=True)
class Part:
    """Rows that come from one table, or from one item of a Strachan sheet."""

    sheet: Sheet
    response_column: str
    score_column: str
    strachan: bool = False
    names_participants: bool = True  # whether the file itself says who answered


@dataclass
class Raw:
    """Every row of the input, as text, with the stimuli's `texts` and `notes` for the user.

    `rows` has task, stimulus, response, score, participant and source, which is None where the
    file has no such column. Its `part`, an index of `parts`, and its `line` say where each row is.
    """

    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    parts: list[Part] = field(default_factory=list)
    texts: dict[Key, str] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    lines: list[list[int]] = field(default_factory=list)  # of each long table, before any filter

    def place(self, index: int, column: str | None = None) -> str:
        """Say where the row with this index is. `column` is "response" or "score"."""
        part = self.parts[self.rows.at[index, "part"]]
        place = part.sheet.place(self.rows.at[index, "line"])
        if column is None:
            return place
        return f"{place}, column {part.score_column if column == 'score' else part.response_column}"
