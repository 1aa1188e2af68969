"""A matrix of numbers, a column a channel: from a table, a NumPy or MATLAB file, or memory."""

import re
import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.tables import arrays, large, neuro, parquet
from tomphi.tables.encoding import check_encoding
from tomphi.tables.files import opened, read_bytes, refuse_other_format
from tomphi.tables.frames import FramePath
from tomphi.tables.grid import Column, FileOptions, Grid, of_array, of_epochs, of_frame
from tomphi.tables.layout import are_states, cells_of, numeric_sheet
from tomphi.tables.numbers import MISSING, is_number, readings
from tomphi.tables.sheets import read_sheets
from tomphi.tables.text import listing, name_key

MOST_STATES = 256  # the rows of the largest TPM
_COUNTERS = re.compile(
    r"(time|t)(s|ms|sec|seconds|stamp|point|step)?|index|idx|row|samples?|frame|step|volume|tr"
    r"|date|datetime|state|unnamed0"
)


def as_flag(option: str, names: Sequence[str] = ()) -> str:
    """How a message spells an option and its columns."""
    return f"--{option} {shlex.quote(','.join(names))}" if names else f"--{option}"


@dataclass(frozen=True)
class Choice:
    """Columns by name, or by number from 1. Without `columns`, all that hold measurements."""

    columns: Sequence[str | int] = ()
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()  # taken for signals, whatever their names and values
    epoch: Sequence[str] = ()  # marks the epochs
    spell: Callable[[str, Sequence[str]], str] = as_flag

    def positions(self, grid: Grid, option: str) -> list[int]:
        return grid.positions(getattr(self, option), self.spell(option, ()))


@dataclass(frozen=True)
class Matrix:
    title: str
    values: np.ndarray
    names: list[str] | None = None
    row_place: Callable[[int], str] | None = None
    labels: list[str] | None = None  # of the rows: the cells of a first column that was left out
    notes: list[str] = field(default_factory=list)
    positions: Sequence[int] = ()  # of its columns, in the source
    named: frozenset[int] = frozenset()  # the positions that the user has named as signals
    headed: bool = False  # whether the names are the source's own
    unfit: Sequence[str] = ()  # the names of channels that were left out, as bad or constant

    def place(self, row: int) -> str:
        return self.row_place(row) if self.row_place else f"{self.title}, row {row + 1}"

    def name(self, column: int) -> str:
        return self.names[column] if self.names else str(column + 1)

    @property
    def vouched(self) -> set[int]:
        return {column for column, at in enumerate(self.positions) if at in self.named}

    def without(self, columns: Collection[int], why: str) -> "Matrix":
        kept = [at for at in range(self.values.shape[1]) if at not in columns]
        return replace(
            self,
            values=self.values.take(kept, axis=1),
            names=[self.name(at) for at in kept],
            positions=[self.positions[at] for at in kept if self.positions],
            unfit=[*self.unfit, *map(self.name, columns)],
            notes=[*self.notes, f"Left out, {why}: {listing(map(self.name, columns))}."],
        )


def read_grid(source: Any, options: FileOptions, title: str = "data") -> Grid | Matrix:
    """From a path, a DataFrame, an array or MNE. One with no columns to choose from is a `Matrix`.

    `title` is what messages call a source that is no file.
    """
    check_encoding(options.encoding, "encoding: ")
    if options.decimal not in (None, ".", ","):
        raise InputError(f"decimal: expected '.' or ',', got {options.decimal!r}")
    if isinstance(source, str | PathLike):
        return _of_file(source if isinstance(source, Path) else Path(source), options)
    if neuro.is_recording(source):
        return neuro.read_recording(source, title)
    if isinstance(source, pd.DataFrame) and source.size:
        return of_frame(_turned(source) if options.transpose else _with_index(source), title)
    return _of_array(source, options.transpose, title)


def _of_file(path: Path, options: FileOptions) -> Grid | Matrix:
    if isinstance(path, FramePath):
        options = replace(options, decimal=path.decimal)
    with opened(path) as file:
        beginning = file.read(large.SMALL_BYTES + 1)
    if neuro.is_recording(path):
        return neuro.read_recording(path, str(path))
    if beginning.startswith(parquet.BEGINNING):
        return read_grid(parquet.read_parquet(read_bytes(path), path), options, str(path))
    if arrays.holds_arrays(beginning):
        values = arrays.read_array(read_bytes(path), path, options.sheet)
        return _of_array(values, options.transpose, str(path))
    if large.is_large_text(beginning):
        refuse_other_format(beginning, path)
        return large.read_large(path, options)
    sheets = read_sheets(path, encoding=options.encoding)
    return cells_of(numeric_sheet(sheets, options.sheet, path), options)


def _of_array(source: Any, transpose: bool | None, title: str) -> Grid | Matrix:
    try:
        values = np.asarray(source)
    except ValueError as error:
        raise InputError(f"{title}: expected an array of numbers: {error}") from None
    if np.ma.is_masked(source):
        raise InputError(f"{title}: some of its values are masked, and nothing is filled in")
    if values.dtype.kind not in "biuf":
        raise InputError(f"{title}: expected real numbers, got {values.dtype}")
    arrays.check_size(values.size, title)
    values = values.astype(float, copy=False)
    if values.ndim == 3 and values.size and max(values.shape) > 2:  # and no TPM of two nodes
        return _of_epochs(values, transpose, title)
    values = values.T if transpose else values
    return of_array(values, title) if values.ndim == 2 and values.size else Matrix(title, values)


def _of_epochs(values: np.ndarray, transpose: bool | None, title: str) -> Grid:
    if transpose is None and not arrays.have_a_row_a_channel(list(values)):
        raise InputError(
            f"{title}: of shape {values.shape}, it is not plainly epochs by channels by time. If "
            "it is, say --transpose (transpose = true); if it is epochs by time by channels, "
            "--no-transpose (transpose = false). Put any other order of axes right first."
        )
    grid = of_epochs(values.transpose(0, 2, 1) if transpose is False else values, title)
    note = f"An array is read as {len(values):,} epochs of {len(grid.names):,} channels."
    return replace(grid, notes=[note] if transpose is None else [])


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that repeats, or has levels and is no TPM's, may mark epochs: it becomes columns."""
    if not (frame.index.has_duplicates or (frame.index.nlevels > 1 and len(frame) > MOST_STATES)):
        return frame
    return pd.concat([frame.reset_index(drop=True), frame.iloc[:, :0].reset_index()], axis=1)


def _turned(frame: pd.DataFrame) -> pd.DataFrame:
    """A first column of text names the channels, as it does in a file."""
    named = frame.dtypes.iloc[0].kind not in "biuf"
    return (frame.set_index(frame.columns[0]) if named else frame).T


def is_named_as_counter(grid: Grid, at: int, first: bool = False) -> bool:
    heading = grid.headings[at]
    return bool(_COUNTERS.fullmatch(name_key(heading))) and (first or len(heading) > 2)


def holds_numbers(cells: Column) -> bool:
    if isinstance(cells, np.ndarray):
        return not np.isnan(cells).all()
    return any(map(is_number, cells))


def _is_blank(cells: Column) -> bool:
    return not (holds_numbers(cells) if isinstance(cells, np.ndarray) else any(cells))


def _is_text(cells: Column) -> bool:
    """Or empty. A column of `n/a` is neither: it is a channel whose values are missing."""
    if isinstance(cells, np.ndarray) or holds_numbers(cells):
        return False
    return not any(cells) or not all(name_key(cell) in MISSING for cell in cells)


def _whole(cell: str) -> str:
    """A label that was saved as a real number, such as `110.0`, without its decimals."""
    value = readings(cell).get(".") if "." in cell else None
    return cell if value is None else f"{value:.15g}"


def _state_columns(grid: Grid, used: list[int]) -> tuple[list[int], list[str]]:
    """The columns that name the rows of a TPM, one for all nodes or one a node; and the names."""
    rows = len(grid.columns[0])
    nodes = rows.bit_length() - 1
    fits = grid.whole and 4 <= rows <= MOST_STATES and len(used) != rows
    for count in (1, nodes) if fits else ():
        if len(used) - count in (nodes, rows):
            cells = (map(_whole, grid.texts(at)) for at in used[:count])
            labels = list(map("".join, zip(*cells, strict=True)))
            if are_states(labels) or set(labels) == set(map(str, range(rows))):
                return used[:count], labels
    return [], []


def _counters(values: np.ndarray, first: bool) -> np.ndarray:
    """Which columns rise in even steps. `first` says that column 0 is the table's first."""
    rows, width = values.shape
    spread = values[:: 1 + rows // 200]
    if len(spread) < 4:
        return np.zeros(width, bool)
    steps = np.diff(spread, axis=0)
    even = (steps.min(axis=0) > 0) & (steps.max(axis=0) < 1.5 * steps.min(axis=0))
    exact = np.ptp(steps, axis=0) <= 1e-6 * steps.min(axis=0)
    even[first:] &= (rows >= 16) | (exact[first:] & (rows >= 6))  # or it may be chance
    square = rows == width <= MOST_STATES  # a TPM, which may hold counts
    may_be_tpm = rows <= 64 or rows == 2**width <= MOST_STATES
    return np.asarray(even & (not square) & ~(may_be_tpm & (spread[-1] <= 1)))


def _refuse_empty(grid: Grid, chosen: list[int], choice: Choice) -> None:
    empty = [at for at in chosen if not holds_numbers(grid.columns[at])]
    if names := [grid.names[at] for at in empty]:
        raise InputError(
            f"{grid.place(0, empty[0])}: no numbers in {listing(names)}. "
            f"Leave {'them' if names[1:] else 'it'} out with {choice.spell('drop', names)}."
        )


def _refuse_totals(grid: Grid, others: list[int]) -> None:
    row, last = grid.last_row()
    for at in others:
        cells, cell = grid.columns[at], last[at]
        ends_in_text = row > 1 and isinstance(cell, str) and not is_number(cell)
        if ends_in_text and all(map(is_number, cells[:row])):
            raise InputError(f"{grid.place(row, at)}: this last row is no time point or state")


def _notes_on_unfit(grid: Grid, unfit: dict[int, str]) -> Iterator[str]:
    for why in dict.fromkeys(unfit.values()):
        names = [grid.names[at] for at in unfit if unfit[at] == why]
        yield f"Left out, {why}: {listing(names, 100)}."


def matrix_of(grid: Grid | Matrix, choice: Choice, taken: Sequence[int] = ()) -> Matrix:
    """The chosen columns, of those that the caller has not `taken` for something else."""
    if isinstance(grid, Matrix):
        if choice.columns or choice.drop or choice.keep or choice.epoch:
            raise InputError(f"{grid.title}: of shape {grid.values.shape}, it has no columns")
        return grid
    listed, dropped, kept = (choice.positions(grid, name) for name in ("columns", "drop", "keep"))
    gone, vouched = {*dropped, *taken}, {*listed, *kept}
    used = [at for at, one in enumerate(grid.columns) if grid.headings[at] or not _is_blank(one)]
    used = list(range(len(grid.columns))) if grid.array is not None else used
    states, labels = _state_columns(grid, [at for at in used if at not in gone])

    def measures(at: int) -> bool:
        first = at == used[0]
        row_names = first and not grid.headings[at] and any(grid.headings)
        no_signal = row_names or at in states or is_named_as_counter(grid, at, first)
        return at in vouched or not (no_signal or _is_text(grid.columns[at]))

    unfit = {at: why for at, why in grid.unfit.items() if at not in gone and at not in kept}
    unfit = {at: why for at, why in unfit.items() if at in listed or not listed}
    gone |= unfit.keys()
    notes = [*grid.notes, *_notes_on_unfit(grid, unfit)]
    chosen = [at for at in listed or filter(measures, used) if at not in gone]
    if not chosen:
        raise InputError(f"{grid.title}: has no column of measurements. {' '.join(notes)}".strip())
    _refuse_empty(grid, chosen, choice)
    values = grid.numbers(chosen)
    arrays.check_size(values.size, grid.title)
    _refuse_totals(grid, sorted(set(used) - set(chosen) - set(taken)))
    signals = ~_counters(values, chosen[0] == used[0]) | np.isin(chosen, list(vouched))
    if not signals.all():
        values, chosen = values.compress(signals, axis=1), np.compress(signals, chosen).tolist()
    left_out = [] if listed else sorted(set(used) - set(chosen) - gone - set(states))
    note = "Left out, as empty or as times, counters or text: "
    note += f"{listing(grid.names[at] for at in left_out)}."
    first_cells = grid.index if 0 in chosen else grid.texts(0) if len(values) <= 300 else None
    return Matrix(
        grid.title,
        values,
        [grid.names[at] for at in chosen],
        grid.row_place,
        labels or first_cells,
        [note, *notes] if left_out else notes,
        chosen,
        frozenset(vouched),
        any(grid.headings[at] for at in chosen),
        [grid.names[at] for at in unfit],
    )
