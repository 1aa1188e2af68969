"""Who began the experiment, who finished it, and which of a person's attempts counts."""

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.mindreading.columns import RESPONSE_TYPES, TRUTH, whole_numbers
from tomphi.tables.table import Table
from tomphi.tables.text import in_words, listing, quantity

COLUMNS = ["attempt", "started", "posts_start", "answers", "finished"]
OF_A_PERSON = ["participant_id", "response_type", "study_id", "session_id", "attempt"]
COPY_AGAIN = "Copy the file again, or remove it"


def _flags(table: Table, column: str, default: bool) -> np.ndarray:
    """Format 1 and other programs' tables have no such column, and only finished attempts."""
    if "posts_start" not in table or column not in table:
        return np.full(len(table), default)
    return np.array(table.choices(column, {**TRUTH, "": str(int(default))})) == "1"


def finished_rows(table: Table) -> Table:
    return table.select(_flags(table, "finished", default=True))


def _refuse_part_of_a_row(table: Table) -> None:
    """Each of the page's rows ends with its version."""
    blank = table.frame["format_version"] == ""
    cut = blank & (table.frame.get("attempt", "") != "")
    cut.iloc[-1] |= bool(blank.iloc[-1] and blank.sum() == 1)
    for row in np.flatnonzero(cut).tolist():
        raise InputError(
            f"{table.place(row)}: the file is cut off here, or the row is no trial. {COPY_AGAIN}."
        )


def _refuse_missing_rows(table: Table) -> None:
    """From format 2 on, each row says how many its post holds."""
    finished = finished_rows(table.select((table.frame["answers"] != "").to_numpy()))
    held = finished.frame.groupby("attempt")["attempt"].transform("size").to_numpy()
    posted = whole_numbers(finished, "answers", 0, 10**6)
    if len(short := np.flatnonzero(held < posted)):
        last = int(short[-1])
        raise InputError(
            f"{finished.place(last)}: the file is cut off, with {held[last]:,} of this attempt's "
            f"{posted[last]:,} answers. {COPY_AGAIN}; to leave rows out, use [drop_rows]."
        )


def refuse_cut_off(table: Table) -> None:
    """Only the page's files can show it."""
    if "format_version" in table:
        _refuse_part_of_a_row(table)
        if all(name in table for name in COLUMNS):
            _refuse_missing_rows(table)


def read_posts(table: Table) -> pd.DataFrame | None:
    """A row for each of the page's posts in the table; None if it has none."""
    if "format_version" not in table or "attempt" not in table:
        return None
    if not len(table := table.select((table.frame["attempt"] != "").to_numpy())):
        return None
    times = table.texts("started", blank=True) if "started" in table else [""] * len(table)
    started = pd.to_datetime(times, errors="coerce", utc=True, format="ISO8601")
    for row in np.flatnonzero(started.isna()).tolist():
        raise InputError(f"{table.place(row)}: `started` must be a time, as 2026-01-31T10:00:00Z")
    posts = {
        "participant_id": table.labels("participant_id"),
        "attempt": table.texts("attempt"),
        "started": started,
        "response_type": table.choices("response_type", RESPONSE_TYPES),
        "answers": table.numbers("answers", blank=True) if "answers" in table else np.nan,
        "finished": _flags(table, "finished", default=True),
        "posts_start": _flags(table, "posts_start", default=False),
    }
    return pd.DataFrame(posts).drop_duplicates()


def first_attempts(posts: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A row a person: their first attempt with answers, or their first, and how often they began.

    One who has answered on a story knows it, and would do better the second time.
    """
    attempts = posts.groupby(["participant_id", "attempt"], as_index=False).max()
    attempts["empty"] = attempts["answers"] == 0
    attempts["starts"] = attempts.groupby("participant_id")["attempt"].transform("size")
    people = attempts.sort_values(["empty", "started", "attempt"]).drop_duplicates("participant_id")
    people = people.sort_values(["started", "attempt"], ignore_index=True)
    if len(again := people["participant_id"][people["starts"] > 1]):
        notes.append(
            f"{quantity(len(again), 'participant')} took the experiment again "
            f"({listing(again)}); only the first attempt with answers counts, finished or not"
        )
    return people


def starts_table(people: pd.DataFrame) -> pd.DataFrame | None:
    """Those whose page posted its start. Of other pages, nobody knows who gave up."""
    known = people[people["posts_start"]].reset_index(drop=True)
    columns = ["participant_id", "response_type", "attempt", "starts", "answers", "finished"]
    return known[columns].astype({"answers": "Int64"}) if len(known) else None


def dropout(starts: pd.DataFrame, participants: int) -> str:
    """Who started and who finished, in words. `participants` counts all who finished."""
    groups = starts.groupby("response_type")["finished"]
    each = in_words(f"{done.sum():,} of {len(done):,} in {name}" for name, done in groups)
    finished = int(starts["finished"].sum())
    text = f"Of {quantity(len(starts), 'person', 'people')} who started, {finished:,} finished"
    text += f" ({each})"
    if again := int((starts["starts"] > 1).sum()):
        text += f"; {again:,} started more than once, and their first attempt with answers counted"
    if participants > finished:
        text += f"; {participants - finished:,} more finished where starts were not recorded"
    return f"{text}."
