"""Where the header and the numbers are in a sheet, among its titles and comments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tomphi.errors import InputError
from tomphi.tables.grid import FileOptions, Grid
from tomphi.tables.numbers import MISSING, is_number
from tomphi.tables.sheets import HEADER_ROWS, Sheet
from tomphi.tables.table import choose_sheets
from tomphi.tables.text import listing, name_key


@dataclass
class Cells(Grid):
    """`lines` has each row's line in the file; or each column's, where the file has a row each."""

    sheet: Sheet = field(kw_only=True)
    lines: Sequence[int] | np.ndarray = field(kw_only=True)
    turned: bool = field(kw_only=True)
    header: bool = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.turned:
            self.row_place = lambda row: self.sheet.place(self.lines[row])

    def place(self, row: int, column: int) -> str:
        if self.turned:
            return f"{self.sheet.place(self.lines[column])}, cell {row + self.header + 1}"
        return super().place(row, column)


def cells_of(sheet: Sheet, options: FileOptions) -> Cells:
    header, transpose = options.header, bool(options.transpose)
    rows, lines = _without_title(sheet, bool(header) and not transpose)
    if transpose:
        rows = [list(one) for one in zip(*_padded(sheet, rows, lines), strict=True) if any(one)]
    if header is None:
        header = _has_header(rows, sheet.place(lines[0]))
    if header and len(rows) > 1 and len(rows[0]) == len(rows[1]) - 1 and rows[1][-1]:
        rows[0] = ["", *rows[0]]  # R gives the column of row names no heading
    rows = rows if transpose else _padded(sheet, rows, lines)
    headings, body = (rows[0], rows[1:]) if header else ([""] * len(rows[0]), rows)
    if not body:
        raise InputError(f"{sheet.title}: has a header and no rows")
    return Cells(
        *(sheet.title, headings, list(zip(*body, strict=True))),
        decimal=options.decimal,
        notes=sheet.notes,
        sheet=sheet,
        lines=lines if transpose else lines[header:],
        turned=transpose,
        header=header,
    )


def numeric_sheet(sheets: list[Sheet], name: str | None, path: Path) -> Sheet:
    sheets = [_plain(sheet) for sheet in choose_sheets(sheets, name) if sheet.rows]
    numeric = [s for s in sheets if any(_numbers_in(row) > 1 for row in s.rows[:HEADER_ROWS])]
    if not numeric:
        raise InputError(f"{path}: expected a table with at least two columns of numbers")
    if len(numeric) > 1:
        names = listing(str(sheet.name) for sheet in numeric)
        raise InputError(f"{path}: the sheets {names} each hold numbers; choose one with --sheet")
    return numeric[0]


def are_states(labels: Sequence[str]) -> bool:
    """Whether these name every state of some binary nodes once: 00, 10, 01, 11."""
    nodes = max(len(labels).bit_length() - 1, 1)
    bits = {re.sub(r"[\s()\[\],]", "", label).zfill(nodes) for label in labels}
    return len(bits) == 2**nodes == len(labels) and all(
        re.fullmatch(f"[01]{{{nodes}}}", one) for one in bits
    )


def is_comment(row: Sequence[str], width: int) -> bool:
    """A full row that begins with a spreadsheet's `#N/A` is none."""
    return row[0].startswith(("#", "%")) and (not row[0][1:2].strip() or len(row) != width)


def split_at_spaces(line: str) -> list[str]:
    return [cell.strip('"') for cell in line.split()]


def padded(row: list[str], width: int, sheet: Sheet, line: int) -> list[str]:
    if any(row[width:]):
        raise InputError(f"{sheet.place(line)}: has {len(row)} cells, and the first row {width}")
    return (row + [""] * (width - len(row)))[:width]


def _plain(sheet: Sheet) -> Sheet:
    """Split at spaces, as NumPy, MATLAB, R, FSL and AFNI write columns, and without comments.

    A comment of one name a column, just above the numbers, is their header.
    """
    plain = (row for row in reversed(sheet.rows) if not row[0].startswith(("#", "%")))
    if sheet.separator is None or (last := next(plain, None)) is None:
        return sheet
    rows, separator = sheet.rows, sheet.separator
    spaced = split_at_spaces(separator.join(last))
    if len(spaced) > 1 and all(map(is_number, spaced)) and not (separator == "\t" and last[1:]):
        rows, last = [split_at_spaces(separator.join(row)) for row in rows], spaced
        separator = " "
    kept = {at: row for at, row in enumerate(rows) if not is_comment(row, len(last))}
    if (first := next(iter(kept))) and _numbers_in(kept[first]) > 1:
        mark, *names = rows[first - 1]
        names = names if mark in "#%" and separator == " " else [mark[1:].strip(), *names]
        if len(names) == len(last) and not _numbers_in(names):
            kept = {first - 1: names, **kept}
    lines = [sheet.lines[at] for at in kept]
    return replace(sheet, rows=list(kept.values()), lines=lines, separator=separator)


def _numbers_in(row: Sequence[str]) -> int:
    """Counted up to two."""
    found = filter(is_number, row)
    return bool(next(found, "")) + bool(next(found, ""))


def _without_title(sheet: Sheet, headed: bool) -> tuple[list[list[str]], list[int]]:
    """From the header on: the row above the first of numbers, if it is about as wide."""
    first = next(at for at, row in enumerate(sheet.rows) if _numbers_in(row) > 1)
    while first and any(is_number(c) for c in sheet.rows[first - 1]) and _as_wide(sheet, first):
        first -= 1  # a row of data with gaps, which must not pass for a header
    first -= bool(first and _as_wide(sheet, first))
    if first and _as_wide(sheet, first) and not _numbers_in(sheet.rows[first]):
        first -= 1  # nor may one with no number left, or a row of units
    full = [at for at in range(first) if sum(map(bool, sheet.rows[at])) >= len(sheet.rows[first])]
    if headed and full and _numbers_in(sheet.rows[first]) > 1:
        first = full[-1]  # above a row of units that only some columns have
    return sheet.rows[first:], sheet.lines[first:]


def _as_wide(sheet: Sheet, at: int) -> bool:
    above, own = (sum(map(bool, row)) for row in sheet.rows[at - 1 : at + 1])
    is_comment = sheet.separator == " " and above not in (own, own - 1)
    return not is_comment and (_numbers_in(sheet.rows[at - 1]) > 0 or above >= max(2, own - 1))


def _padded(sheet: Sheet, rows: list[list[str]], lines: list[int]) -> list[list[str]]:
    width = len(rows[0]) if sheet.separator else max(map(len, rows))
    return [padded(row, width, sheet, line) for row, line in zip(rows, lines, strict=True)]


def _has_header(rows: list[list[str]], place: str) -> bool:
    """Text above numbers is a header, and so are the column numbers that pandas writes."""
    first, below = rows[0], next(filter(_numbers_in, reversed(rows)), rows[-1])
    if any(
        name_key(cell) not in MISSING and not is_number(cell) and is_number(under)
        for row in (below, *rows[1:2])
        for cell, under in zip(first, row, strict=False)
    ):
        return not any(is_number(cell) and not cell.isdecimal() for cell in first)
    cells = [cell for cell in first if cell]
    if not all(cell.isdecimal() for cell in cells) or len(set(cells)) < len(cells):
        return False
    if len(cells) > 3 and are_states(cells):
        return True
    whole_below = all(cell.isdecimal() for row in rows[1:HEADER_ROWS] for cell in row if cell)
    if cells in ([str(n + start) for n in range(len(cells))] for start in (0, 1)):
        return len(cells) > 2 or not whole_below or not first[0]
    if whole_below or len(cells) < 3 or any(cell.isdecimal() for cell in below[1:]):
        return False
    raise InputError(f"{place}: this row could be data or names; say --header or --no-header")
