"""A study's recordings, from one long table or from a table of files."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.settings.base import beside
from tomphi.studies.series.settings import MAX_CONDITIONS, SeriesStudy
from tomphi.studies.series.signal_files import (
    ADVICE,
    Signals,
    cleaned,
    hold_several_subjects,
    read_signals,
    subjects_unnamed,
    wanted,
)
from tomphi.tables.arrays import holds_arrays
from tomphi.tables.files import opened
from tomphi.tables.large import SMALL_BYTES
from tomphi.tables.sheets import read_sheets
from tomphi.tables.table import MissingColumnError, Table, find_tables
from tomphi.tables.text import listing, natural, quantity, suggestion

MAX_RECORDINGS = 100_000
LABELS = ("subject", "condition", "recording")


@dataclass(frozen=True)
class Epochs:
    """Runs of a file's rows, each unbroken in time."""

    signals: Signals
    starts: np.ndarray  # in the signals' order
    lengths: np.ndarray


@dataclass(frozen=True)
class Recording:
    subject: str
    condition: str
    name: str  # tells apart those of one subject and condition
    load: Callable[[], Epochs]  # a file of its own is read anew each time


@dataclass
class Recordings:
    each: list[Recording] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)  # in the order in which they are shown


def _epochs(signals: Signals) -> tuple[np.ndarray, np.ndarray]:
    starts = np.r_[0, 1 + np.flatnonzero(~signals.joined)]
    return starts, np.diff(starts, append=len(signals.order))


def _of_long_table(study: SeriesStudy) -> Iterator[Recording]:
    roles = wanted(study, ["condition"], ["subject", "recording"])
    signals = read_signals(study.series, study, roles, long=True)
    starts, lengths = _epochs(signals)
    if 2 * len(starts) > len(signals.order):
        raise InputError(
            f"{study.series}: most rows have another condition, recording or epoch than the "
            "subject's row before. Sort the table so that each recording's rows stand together."
        )
    blank = [""] * len(starts)
    labels = [signals.labels[one][starts] if one in signals.labels else blank for one in LABELS]
    groups: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    blocks, before = Counter[tuple[str, ...]](), None
    for epoch, key in enumerate(zip(*labels, strict=True)):
        subject, condition, name = key
        blocks[key] += key != before
        before, name = key, f"{name} block {blocks[key]}".strip() if study.blocks else name
        groups[subject, condition, name].append(epoch)
    for key, own in groups.items():
        yield Recording(*key, partial(Epochs, signals, starts[own], lengths[own]))


def _table_of_files(study: SeriesStudy) -> Table | None:
    """None if it is a long table, in which a column of file names would repeat them."""
    with opened(study.series) as file:
        beginning = file.read(SMALL_BYTES + 1)
    if len(beginning) > SMALL_BYTES or holds_arrays(beginning):
        return None
    roles = wanted(study, ["condition"], ["subject", "recording", "file"])
    sheets = read_sheets(study.series, roles.all_spellings(), study.encoding)
    try:
        table = find_tables(sheets, roles)[0]
    except MissingColumnError as error:
        raise InputError(f"{error}{ADVICE}") from None
    return table if "file" in table and 2 * table.frame["file"].nunique() > len(table) else None


def _load_file(path: Path, study: SeriesStudy) -> Epochs:
    signals = read_signals(path, study, wanted(study, [], []), long=False)
    return Epochs(signals, *_epochs(signals))


def _refuse_subjects_in_listing(table: Table) -> None:
    """A further column could name them, and so could files such as sub-01/rest or anna-rest."""
    for column in [*table.frame.columns.drop(["condition", "file"]), "file"]:
        cells = table.frame[column]
        several = cells.nunique() > 1
        if column in ("recording", "file"):
            several = hold_several_subjects(cells)
        if column == "file" and "recording" not in table:
            words = cells.str.replace(r"[\W\d_]", "", regex=True).str.lower()
            several |= words.groupby(table.frame["condition"]).nunique().max() > 1
        if several:
            raise subjects_unnamed(table.sheet.title, table.headings[column])


def _of_files(table: Table, study: SeriesStudy, files: list[Path]) -> Iterator[Recording]:
    def labels(role: str) -> list[str]:
        if role not in table:
            return [""] * len(table)
        cells = pd.Categorical(table.texts(role, blank=True))
        return list(cleaned(cells, partial(table.place, column=role)))

    if "subject" not in table and not study.one_subject:
        _refuse_subjects_in_listing(table)
    keys, names = list(zip(*map(labels, LABELS), strict=True)), table.texts("file")
    repeated, seen = len(set(keys)) < len(keys), set()
    for row, ((subject, condition, name), written) in enumerate(zip(keys, names, strict=True)):
        path = beside(Path(written), study.series.parent)
        if path in seen or not path.is_file():
            cause = "is listed twice" if path in seen else f"is no file ({path})"
            raise InputError(f"{table.place(row, 'file')}: {written!r} {cause}")
        seen.add(path)
        files.append(path)
        name = f"{name} {written}".strip() if repeated else name
        yield Recording(subject, condition, name, partial(_load_file, path, study))


def _recode(found: Recordings, study: SeriesStudy) -> None:
    """Recordings of conditions that are joined stay apart, under their old conditions' names."""
    present, new = {one.condition: None for one in found.each}, study.recode
    for key in (key for key in new if key not in present):
        hint = suggestion(key, present)
        found.notes.append(f"[recode] has the key {key!r}, which matches no condition{hint}.")
    joined = len({new.get(name, name) for name in present}) < len(present)
    found.each = [
        replace(
            one,
            condition=new.get(one.condition, one.condition),
            name=f"{one.condition} {one.name}".strip() if joined else one.name,
        )
        for one in found.each
        if new.get(one.condition) != "drop"
    ]
    if not found.each:
        raise InputError(f"{study.series}: [recode] drops every condition")


def _choose_conditions(found: Recordings, study: SeriesStudy) -> None:
    present = list(dict.fromkeys(one.condition for one in found.each))
    for name in study.conditions:
        if name not in present:
            raise InputError(
                f"conditions: {study.series} has no condition {name!r}"
                f"{suggestion(name, present)}. Its conditions are {listing(present)}."
            )
    found.conditions = list(study.conditions) or sorted(present, key=natural)
    if others := [name for name in present if name not in found.conditions]:
        found.notes.append(f"Left out, as they are not among `conditions`: {listing(others)}.")
        found.each = [one for one in found.each if one.condition in found.conditions]
    if len(found.conditions) > MAX_CONDITIONS:
        raise InputError(
            f"{study.series}: has {len(found.conditions):,} conditions ({listing(present, 5)}), "
            f"and a study compares {MAX_CONDITIONS} at most. Group them, or list `conditions`."
        )


def read_recordings(study: SeriesStudy) -> Recordings:
    """In the order of their names, so that the order of a table's recordings changes nothing."""
    found, table = Recordings(files=[study.series]), _table_of_files(study)
    found.each = list(_of_files(table, study, found.files) if table else _of_long_table(study))
    if len(found.each) > MAX_RECORDINGS:
        count = quantity(len(found.each), "recording")
        raise InputError(f"{study.series}: has {count}, and the limit is {MAX_RECORDINGS:,}")
    if not found.each[0].subject:
        found.notes.append("There is no column `subject`, so all recordings are one subject's.")
    _recode(found, study)
    _choose_conditions(found, study)
    place = found.conditions.index
    found.each.sort(
        key=lambda r: (natural(r.subject), r.subject, place(r.condition), natural(r.name))
    )
    return found
