"""The columns of a table of numbers, before any is chosen, wherever they come from."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.tables.numbers import parse_numbers
from tomphi.tables.text import excerpt, listing, name_key, quantity, suggestion

Column = Sequence[str] | np.ndarray  # its cells as text, or as numbers
NAME_THE_MARK = 'Name the decimal mark: decimal = "," in a study file, or --decimal , for `phi`.'


@dataclass(frozen=True)
class FileOptions:
    """What the user says of a file of numbers, in the options of these names."""

    header: bool | None = None
    sheet: str | None = None
    transpose: bool | None = None
    encoding: str | None = None
    decimal: str | None = None


@dataclass
class Grid:
    title: str
    headings: list[str]  # "" where a column has none
    columns: Sequence[Column]  # of a large file, only the first rows
    row_place: Callable[[int], str] | None = None
    index: list[str] | None = None  # the rows' labels, where they are no column
    array: np.ndarray | None = None  # all the columns, where they came as one
    whole: bool = True  # false for a large file
    decimal: str | None = None  # the mark, where the user names it
    notes: Sequence[str] = ()
    # Only a source that is known to be a recording has these.
    joined: np.ndarray | None = None  # whether the next row is the next time point of an epoch
    rate: float | None = None  # time points a second
    unfit: dict[int, str] = field(default_factory=dict)  # by position, why to leave a channel out
    files: Sequence[Path] = ()  # all that were read, where a format has several

    def __post_init__(self) -> None:
        self.names = [heading or str(at) for at, heading in enumerate(self.headings, 1)]

    @cached_property
    def _known(self) -> dict[str, list[int]]:
        known: dict[str, list[int]] = {}
        for at, name in enumerate(self.names):
            known.setdefault(name_key(name), []).append(at)
        return known

    def place(self, row: int, column: int) -> str:
        where = self.row_place(row) if self.row_place else f"{self.title}, row {row + 1}"
        return f"{where}, column {self.names[column]!r}"

    def positions(self, wanted: Sequence[str | int], option: str) -> list[int]:
        """Of columns that are given by name, or by number from 1. An int is a position."""
        found = dict.fromkeys(one for one in wanted if isinstance(one, int))
        for column in (one for one in wanted if isinstance(one, str)):
            alike = self._known.get(name_key(column), [])
            alike = [at for at in alike if self.names[at] == column] or alike
            if len(alike) > 1:
                raise InputError(f"{self.title}: two columns are named {column!r}; give its number")
            if not alike and not (column.isdecimal() and 1 <= float(column) <= len(self.names)):
                raise InputError(
                    f"{self.title}: no column {excerpt(column)!r}{suggestion(column, self.names)}. "
                    f"It has {quantity(len(self.names), 'column')}: {listing(self.names)}."
                )
            if (at := alike[0] if alike else int(float(column)) - 1) in found:
                raise InputError(f"{option}: {column!r} is listed twice")
            found[at] = None
        return list(found)

    def texts(self, column: int, most: int | None = None) -> list[str]:
        cells = self.columns[column][:most]
        return [f"{one:.15g}" for one in cells] if isinstance(cells, np.ndarray) else list(cells)

    def last_row(self) -> tuple[int, Sequence[str | float]]:
        """Its number and cells. A large file knows them once it has been read."""
        return len(self.columns[0]) - 1, [cells[-1] for cells in self.columns]

    def labels(self, chosen: Sequence[int]) -> list[pd.Categorical]:
        return [pd.Categorical(self.texts(at)) for at in chosen]

    def numbers(self, chosen: Sequence[int]) -> np.ndarray:
        """(rows, chosen). An array that is taken whole is not copied."""
        if self.array is not None:
            whole = list(chosen) == list(range(len(self.columns)))
            return self.array if whole else self.array[:, chosen]
        written = [at for at in chosen if not isinstance(self.columns[at], np.ndarray)]
        parsed = parse_columns(self.columns, written, self.place, self.decimal)
        if len(written) == len(chosen):
            return parsed
        own = dict(zip(written, parsed.T, strict=True))
        return np.column_stack([own.get(at, self.columns[at]) for at in chosen])


def parse_columns(
    columns: Sequence[Column],
    chosen: Sequence[int],
    place: Callable[[int, int], str],
    decimal: str | None,
) -> np.ndarray:
    """Columns of text as (rows, chosen). They share a decimal mark; the first fault is named."""
    rows, width = len(columns[0]), len(chosen)
    flat = [""] * (rows * width)
    for offset, at in enumerate(chosen):
        flat[offset::width] = columns[at]
    values = parse_numbers(
        flat, lambda i: place(i // width, chosen[i % width]), decimal=decimal, advice=NAME_THE_MARK
    )
    return values.reshape(rows, width)


def of_array(values: np.ndarray, title: str) -> Grid:
    """`values` has two axes, of real numbers."""
    return Grid(title, [""] * values.shape[1], list(values.T), array=values)


def of_epochs(values: np.ndarray, title: str) -> Grid:
    """`values` is (epochs, channels, time)."""
    epochs, channels, points = values.shape
    grid = of_array(values.transpose(0, 2, 1).reshape(-1, channels), title)
    return replace(grid, joined=np.arange(1, epochs * points) % points > 0)


def of_frame(frame: pd.DataFrame, title: str) -> Grid:
    """As its file would be read. True and False are numbers only where nothing else is."""
    kinds = "iuf" if any(dtype.kind in "iuf" for dtype in frame.dtypes) else "b"

    def cells(column: pd.Series) -> Column:
        if column.dtype.kind in kinds:
            return np.asarray(column.to_numpy(float, na_value=np.nan))
        return list(column.astype(object).where(column.notna(), "").map(str).str.strip())

    def heading(name: object) -> str:
        text = "".join(map(str, name)) if isinstance(name, tuple) else str(name).strip()
        return "" if re.fullmatch(r"Unnamed: \d+", text) else text  # pandas' name for none

    index = None if frame.index.equals(pd.RangeIndex(len(frame))) else frame.index[:300]
    return Grid(
        title,
        list(map(heading, frame.columns)),
        [cells(column) for _, column in frame.items()],
        index=None if index is None else list(map(str, index)),
    )
