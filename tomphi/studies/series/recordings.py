"""A study's recordings, from one long table, a table of files or a MATLAB cell array."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.network.segments import rows_of
from tomphi.settings.base import beside
from tomphi.studies.series import columns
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
from tomphi.tables.arrays import have_a_row_a_channel, holds_arrays, read_cells
from tomphi.tables.files import opened, read_bytes
from tomphi.tables.frames import FramePath, frame_path
from tomphi.tables.large import SMALL_BYTES
from tomphi.tables.neuro import is_recording
from tomphi.tables.sheets import read_sheets
from tomphi.tables.table import MissingColumnError, Table, find_tables
from tomphi.tables.text import listing, name_key, natural, quantity, suggestion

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
    further: dict[str, columns.Value] = field(default_factory=dict)  # its other columns

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.subject, self.condition, self.name]))


@dataclass
class Recordings:
    each: list[Recording] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)  # in the order in which they are shown


def _epochs(signals: Signals) -> tuple[np.ndarray, np.ndarray]:
    starts = np.r_[0, 1 + np.flatnonzero(~signals.joined)]
    return starts, np.diff(starts, append=len(signals.order))


def _of_long_table(study: SeriesStudy) -> Iterator[Recording]:
    roles = wanted(study, ["condition"], ["subject", "recording"])
    signals = read_signals(study.series, str(study.series), study, roles, long=True)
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
        further = columns.of_recording(
            signals.further, signals.order[rows_of(starts[own], lengths[own])]
        )
        yield Recording(*key, partial(Epochs, signals, starts[own], lengths[own]), further)


def _with_objects_named(path: Path) -> tuple[Path, dict[str, Any]]:
    """A DataFrame may hold recordings in place of files' names. They get names, and go by them."""
    objects: dict[str, Any] = {}

    def named(cell: Any) -> Any:
        if pd.api.types.is_scalar(cell) or isinstance(cell, PathLike):
            return cell
        objects[name := f"object {len(objects) + 1}"] = cell
        return name

    if not isinstance(path, FramePath) or len(path.frame) > MAX_RECORDINGS:
        return path, objects
    frame = path.frame.copy()
    for heading in frame.columns[frame.dtypes == np.dtype(object)]:
        frame[heading] = list(map(named, frame[heading]))
    return frame_path(frame, path.key) if objects else path, objects


def _table_of_files(path: Path, study: SeriesStudy) -> Table | None:
    """None if it is a long table, in which a column of file names would repeat them."""
    roles = wanted(study, ["condition"], ["subject", "recording", "file"])
    sheets = read_sheets(path, roles.all_spellings(), study.encoding)
    try:
        table = find_tables(sheets, roles)[0]
    except MissingColumnError as error:
        raise InputError(f"{error}{ADVICE}") from None
    return table if "file" in table and 2 * table.frame["file"].nunique() > len(table) else None


def _load(source: Any, title: str, study: SeriesStudy) -> Epochs:
    signals = read_signals(source, title, study, wanted(study, [], []), long=False)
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


def _further(table: Table, study: SeriesStudy) -> dict[str, np.ndarray]:
    """Every column but the labels and the file."""
    headings = list(table.frame.columns.drop([*LABELS, "file"], errors="ignore"))
    chosen = {heading: heading for heading in headings}
    for name in columns.named(study):
        alike = [heading for heading in headings if name_key(heading) == name_key(name)]
        if not alike:
            raise InputError(
                f"{table.sheet.title}: no further column {name!r}{suggestion(name, headings)}"
            )
        chosen[name] = chosen.pop(name if name in alike else alike[0])
    cells = {
        name: (pd.Categorical(table.frame[heading]), partial(table.place, column=heading))
        for name, heading in chosen.items()
    }
    return columns.read(cells, study, study.decimal or table.sheet.decimal)


def _of_files(
    table: Table, objects: dict[str, Any], study: SeriesStudy, files: list[Path]
) -> Iterator[Recording]:
    def labels(role: str) -> list[str]:
        if role not in table:
            return [""] * len(table)
        cells = pd.Categorical(table.texts(role, blank=True))
        return list(cleaned(cells, partial(table.place, column=role)))

    if "subject" not in table and not study.one_subject:
        _refuse_subjects_in_listing(table)
    keys, names = list(zip(*map(labels, LABELS), strict=True)), table.texts("file")
    repeated, seen, further = len(set(keys)) < len(keys), set(), _further(table, study)
    for row, ((subject, condition, name), written) in enumerate(zip(keys, names, strict=True)):
        if written in objects:
            source, title = objects[written], table.place(row, "file")
        else:
            source = beside(Path(written), study.series.parent)
            if source in seen or not source.is_file():
                cause = "is listed twice" if source in seen else f"is no file ({source})"
                raise InputError(f"{table.place(row, 'file')}: {written!r} {cause}")
            seen.add(source)
            files.append(source)
            title = str(source)
        name = f"{name} {written}".strip() if repeated else name
        load = partial(_load, source, title, study)
        yield Recording(subject, condition, name, load, columns.of_recording(further, np.r_[row]))


def _of_cells(study: SeriesStudy, notes: list[str]) -> Iterator[Recording]:
    """Subjects and conditions are numbered from 1, as in MATLAB."""
    if names := columns.named(study):
        raise InputError(f"{study.series}: a cell array has no column {names[0]!r}")
    cells = read_cells(read_bytes(study.series), study.series, study.sheet)
    notes.append("The cell array's rows are taken for subjects, and its columns for conditions.")
    if study.transpose is None:
        if not have_a_row_a_channel(list(cells.values())):
            raise InputError(
                f"{study.series}: its cells, of shape {next(iter(cells.values())).shape}, do not "
                "plainly have a row a channel. If they do, set transpose = true; if they have a "
                "row a time point, transpose = false."
            )
        notes.append("Each cell is taken to have a row a channel.")
        study = study.updated(transpose=True)
    for (row, column), values in cells.items():
        title = f"{study.series}, cell {{{row},{column}}}"
        yield Recording(str(row), str(column), "", partial(_load, values, title, study))


def _each(study: SeriesStudy, found: Recordings) -> Iterator[Recording]:
    """By the kind of file that `series` is."""
    path, objects = _with_objects_named(study.series)
    with opened(path) as file:
        beginning = file.read(SMALL_BYTES + 1)
    if beginning.startswith(b"MATLAB") and holds_arrays(beginning) and not is_recording(path):
        return _of_cells(study, found.notes)
    if holds_arrays(beginning) or is_recording(path):
        raise InputError(
            f"{path}: names no conditions. List it with the other recordings in a table, with the "
            "columns subject, condition and file, and give that as `series`."
        )
    if len(beginning) <= SMALL_BYTES and (table := _table_of_files(path, study)):
        return _of_files(table, objects, study, found.files)
    return _of_long_table(study)


def _recode(found: Recordings, study: SeriesStudy) -> None:
    """Recordings of conditions that are joined stay apart, under their old conditions' names."""
    present, new = {one.condition: None for one in found.each}, study.recode
    for key in (key for key in new if key not in present):
        hint = suggestion(key, present)
        found.warnings.append(f"[recode] has the key {key!r}, which matches no condition{hint}.")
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
    found = Recordings(files=[study.series])
    found.each = list(_each(study, found))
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
