"""A file of numbers, a column a channel: a table with or without a header, or a NumPy array."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tomphi.errors import InputError
from tomphi.tables.encoding import check_encoding
from tomphi.tables.numbers import parse_numbers, readings
from tomphi.tables.sheets import HEADER_ROWS, Sheet, read_sheets
from tomphi.tables.table import choose_sheets
from tomphi.tables.text import excerpt, listing, name_key, quantity, read_bytes, suggestion

_COUNTERS = re.compile(
    r"(time|t)(s|ms|sec|seconds|stamp|point|step)?|index|idx|row|samples?|frame|step|volume|tr"
    r"|date|datetime|state|unnamed0"
)
_MISSING = {"", "na", "nan", "null", "none", "inf"}


@dataclass(frozen=True)
class Matrix:
    title: str
    values: np.ndarray
    names: list[str] | None = None
    row_place: Callable[[int], str] | None = None
    labels: list[str] | None = None  # the cells of a first column that was left out
    notes: list[str] = field(default_factory=list)

    def place(self, row: int) -> str:
        return self.row_place(row) if self.row_place else f"{self.title}, row {row + 1}"


def read_matrix(
    path: Path,
    columns: Sequence[str] = (),
    header: bool | None = None,
    sheet: str | None = None,
    transpose: bool = False,
    encoding: str | None = None,
) -> Matrix:
    """`columns` are names or numbers from 1; without them, all that hold measurements."""
    check_encoding(encoding, "encoding: ")
    data = read_bytes(path)
    if data.startswith(b"\x93NUMPY"):
        return _from_array(data, path, columns, transpose)
    found = _numeric_sheet(path, sheet, encoding)
    rows, lines, notes = *_without_title(found), []
    if transpose:
        rows = [list(column) for column in zip(*_padded(found, rows, lines), strict=True)]
    if header is None:
        header = _has_header(rows, found.place(lines[0]))
    if header and len(rows) > 1 and len(rows[0]) == len(rows[1]) - 1 and rows[1][-1]:
        rows[0] = ["", *rows[0]]  # R gives the column of row names no heading
    rows = rows if transpose else _padded(found, rows, lines)
    headings, body = (rows[0], rows[1:]) if header else ([""] * len(rows[0]), rows)
    if not body:
        raise InputError(f"{found.title}: has a header and no rows")
    names = [heading or str(number) for number, heading in enumerate(headings, 1)]
    cells = list(zip(*body, strict=True))

    def place(row: int, column: int) -> str:
        if transpose:
            return f"{found.place(lines[column])}, cell {row + header + 1}"
        return f"{found.place(lines[row + header])}, column {names[column]!r}"

    if columns:
        chosen = _positions(columns, names, found.title)
    else:
        used = [at for at in range(len(names)) if headings[at] or any(cells[at])]
        unnamed_first = used[0] if header and not headings[used[0]] and any(headings) else None
        chosen = [
            at
            for at in used
            if at != unnamed_first and _measures(headings[at], cells[at], first=at == used[0])
        ]
        if left_out := [names[at] for at in used if at not in chosen]:
            notes.append(f"Left out, as empty or as times, counters or text: {listing(left_out)}.")
    if not chosen:
        raise InputError(f"{found.title}: has no column of measurements")
    for at in set(range(len(names))) - set(chosen):
        if len(body) > 2 and not _is_number(cells[at][-1]) and all(map(_is_number, cells[at][:-1])):
            raise InputError(f"{place(len(body) - 1, at)}: this last row is no time point or state")
    flat = [cells[at][row] for row in range(len(body)) for at in chosen]
    values = parse_numbers(flat, lambda i: place(i // len(chosen), chosen[i % len(chosen)]))
    return Matrix(
        found.title,
        values.reshape(len(body), len(chosen)),
        [names[at] for at in chosen],
        None if transpose else lambda row: found.place(lines[row + bool(header)]),
        None if 0 in chosen else list(cells[0]),
        notes,
    )


def _from_array(data: bytes, path: Path, columns: Sequence[str], transpose: bool) -> Matrix:
    try:
        values = np.load(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise InputError(f"{path}: not a readable array of numbers ({error})") from None
    values = values.T if transpose else values
    if not columns or values.ndim != 2:
        return Matrix(str(path), values)
    names = [str(number + 1) for number in range(values.shape[1])]
    chosen = _positions(columns, names, str(path))
    return Matrix(str(path), values[:, chosen], [names[at] for at in chosen])


def _numeric_sheet(path: Path, name: str | None, encoding: str | None) -> Sheet:
    sheets = choose_sheets(read_sheets(path, encoding=encoding), name)
    sheets = [_split_at_spaces(sheet) for sheet in sheets if sheet.rows]
    numeric = [s for s in sheets if any(_numbers_in(row) > 1 for row in s.rows[:HEADER_ROWS])]
    if not numeric:
        raise InputError(f"{path}: expected a table with at least two columns of numbers")
    if len(numeric) > 1:
        names = listing(str(sheet.name) for sheet in numeric)
        raise InputError(f"{path}: the sheets {names} each hold numbers; choose one with --sheet")
    return numeric[0]


def _split_at_spaces(sheet: Sheet) -> Sheet:
    """Columns set apart by spaces, as NumPy, MATLAB, R, FSL and AFNI write them."""
    if sheet.separator is None:
        return sheet
    last = sheet.separator.join(sheet.rows[-1]).split()
    spaced = len(last) > 1 and all(_is_number(cell.strip('"')) for cell in last)
    if not spaced or (sheet.separator == "\t" and len(sheet.rows[-1]) > 1):
        return sheet
    rows = [sheet.separator.join(row).removeprefix("#").split() for row in sheet.rows]
    return replace(sheet, rows=[[cell.strip('"') for cell in row] for row in rows], separator=" ")


def _is_number(cell: str) -> bool:
    return bool(readings(cell))


def _numbers_in(row: Sequence[str]) -> int:
    return sum(map(_is_number, row))


def _without_title(sheet: Sheet) -> tuple[list[list[str]], list[int]]:
    """From the header on: the row above the first of numbers, if it is about as wide."""
    first = next(at for at, row in enumerate(sheet.rows) if _numbers_in(row) > 1)
    while first and any(_is_number(c) for c in sheet.rows[first - 1]) and _as_wide(sheet, first):
        first -= 1  # a row of data with gaps, which must not pass for a header
    first -= bool(first and _as_wide(sheet, first))
    if first and _as_wide(sheet, first) and not _numbers_in(sheet.rows[first]):
        first -= 1  # nor may one with no number left, or a row of units
    return sheet.rows[first:], sheet.lines[first:]


def _as_wide(sheet: Sheet, at: int) -> bool:
    above, own = (sum(map(bool, row)) for row in sheet.rows[at - 1 : at + 1])
    is_comment = sheet.separator == " " and above not in (own, own - 1)
    return not is_comment and (_numbers_in(sheet.rows[at - 1]) > 0 or above >= max(2, own - 1))


def _padded(sheet: Sheet, rows: list[list[str]], lines: list[int]) -> list[list[str]]:
    width = len(rows[0]) if sheet.separator else max(map(len, rows))
    for row, line in zip(rows, lines, strict=True):
        if any(row[width:]):
            raise InputError(
                f"{sheet.place(line)}: has {len(row)} cells, and the first row {width}"
            )
    return [(row + [""] * width)[:width] for row in rows]


def _has_header(rows: list[list[str]], place: str) -> bool:
    """Text above numbers is a header, and so are the column numbers that pandas writes."""
    first, below = rows[0], rows[-1]
    if any(
        name_key(cell) not in _MISSING and not _is_number(cell) and _is_number(under)
        for cell, under in zip(first, below, strict=False)
    ):
        return not any(_is_number(cell) and not cell.isdecimal() for cell in first)
    cells = [cell for cell in first if cell]
    if not all(cell.isdecimal() for cell in cells) or len(set(cells)) < len(cells):
        return False
    whole_below = all(cell.isdecimal() for row in rows[1:HEADER_ROWS] for cell in row if cell)
    if cells in ([str(n + start) for n in range(len(cells))] for start in (0, 1)):
        return len(cells) > 2 or not whole_below or not first[0]
    if whole_below or len(cells) < 3 or any(cell.isdecimal() for cell in below[1:]):
        return False
    raise InputError(f"{place}: this row could be data or names; say --header or --no-header")


def _measures(heading: str, cells: Sequence[str], first: bool) -> bool:
    """Not so for a column named like a time, one of text alone, or a first that only counts."""
    if _COUNTERS.fullmatch(name_key(heading)) and (first or len(heading) > 2):
        return False
    if not any(map(_is_number, cells)):
        return any(cells) and all(name_key(cell) in _MISSING for cell in cells)
    spread = cells[:: 1 + len(cells) // 200]
    if first and len(cells) >= 4 and all(map(_is_number, spread)):
        values = np.array([min(readings(cell).values(), key=abs) for cell in spread])
        steps, could_be_probabilities = np.diff(values), len(cells) <= 64 and values[-1] <= 1
        return bool(could_be_probabilities or not 0 < steps.max() < 1.5 * steps.min())
    return True


def _positions(columns: Sequence[str], names: list[str], title: str) -> list[int]:
    keys = [name_key(name) for name in names]
    positions = []
    for column in columns:
        if keys.count(name_key(column)) > 1:
            raise InputError(f"{title}: two columns are named {column!r}; give its number")
        if name_key(column) in keys:
            positions.append(keys.index(name_key(column)))
        elif column.isdecimal() and 1 <= float(column) <= len(names):
            positions.append(int(float(column)) - 1)
        else:
            raise InputError(
                f"{title}: no column {excerpt(column)!r}{suggestion(column, names)}. "
                f"It has {quantity(len(names), 'column')}: {listing(names)}."
            )
        if positions[-1] in positions[:-1]:
            raise InputError(f"--columns: {column!r} is listed twice")
    return positions
