"""A table with named columns, found in a sheet, that can say where each cell came from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.tables.numbers import is_number, parse_numbers
from tomphi.tables.sheets import HEADER_ROWS, Sheet, read_sheets
from tomphi.tables.text import label_key, listing, name_key, suggestion, without_point_zero
from tomphi.tables.write import GUARDED, remove_guard

_QUALTRICS = ("startdate", "recordeddate", "responseid")
_FOOTER = "END OF FILE"  # Gorilla's


def _keyword(cell: str) -> str:
    """Punctuation counts in a number: -1 and .1 are not 1."""
    return label_key(cell).strip("+'\"") if (key := name_key(cell)).isdecimal() else key


@dataclass(frozen=True)
class Table:
    """Text cells under the names that the caller asked for. Rows count from 0."""

    sheet: Sheet
    frame: pd.DataFrame
    lines: np.ndarray  # each row's line in the file, or row in the sheet
    headings: dict[str, str]  # each column's name in the file

    def __len__(self) -> int:
        return len(self.frame)

    def __contains__(self, column: str) -> bool:
        return column in self.frame

    def place(self, row: int, column: str | None = None) -> str:
        """File, line and column, to begin a message with."""
        place = self.sheet.place(int(self.lines[row]))
        return place if column is None else f"{place}, column {self.headings[column]!r}"

    def texts(self, column: str, blank: bool = False) -> list[str]:
        """A column's cells. An empty one is refused unless `blank`."""
        cells: list[str] = self.frame[column].tolist()
        if not blank and "" in cells:
            raise InputError(f"{self.place(cells.index(''), column)}: is empty")
        return cells

    def labels(self, column: str, blank: bool = False) -> list[str]:
        """A column of identifiers, in which a spreadsheet's `7.0` is `7`."""
        return list(map(without_point_zero, self.texts(column, blank)))

    def numbers(self, column: str, blank: bool = False) -> np.ndarray:
        """A column of finite floats; with `blank`, NaN for an empty cell."""
        cells = self.texts(column, True)
        return parse_numbers(cells, lambda row: self.place(row, column), blank, self.sheet.decimal)

    def choices(self, column: str, allowed: Mapping[str, str] | Sequence[str]) -> list[str]:
        """A column of keywords in any case or spacing. A mapping gives each spelling's meaning."""
        spellings = allowed if isinstance(allowed, Mapping) else {word: word for word in allowed}
        meaning = {_keyword(spelling): word for spelling, word in spellings.items()}
        cells = self.labels(column, blank="" in spellings)
        keys = {cell: _keyword(cell) for cell in dict.fromkeys(cells)}
        for cell, key in keys.items():
            if key not in meaning:
                place, words = self.place(cells.index(cell), column), filter(None, spellings)
                raise InputError(f"{place}: {cell!r} is not one of {listing(words)}")
        return [meaning[keys[cell]] for cell in cells]

    def select(self, keep: np.ndarray) -> "Table":
        """The rows that a mask keeps, still knowing their lines."""
        return replace(self, frame=self.frame[keep].reset_index(drop=True), lines=self.lines[keep])


@dataclass(frozen=True)
class Wanted:
    """The columns that a reader needs, and the headings that they may stand under."""

    required: Sequence[str]
    optional: Sequence[str]
    columns: Mapping[str, str]
    aliases: Mapping[str, Sequence[str]]  # a name that is its own alias does not outrank the rest

    def spellings(self, name: str) -> list[str]:
        if name in self.columns:
            return [self.columns[name]]
        taken = {name_key(heading) for heading in self.columns.values()}
        return [s for s in (name, *self.aliases.get(name, ())) if name_key(s) not in taken]

    def all_spellings(self) -> list[str]:
        return [s for name in (*self.required, *self.optional) for s in self.spellings(name)]

    def locate(self, row: list[str]) -> dict[str, int]:
        """The position of each wanted column that `row` names."""
        keys = [name_key(cell) for cell in row]
        found = {}
        for name in (*self.required, *self.optional):
            present = [key for key in map(name_key, self.spellings(name)) if key in keys]
            if present:
                found[name] = keys.index(present[0])
        return found

    def positions(self, header: list[str], place: str) -> dict[str, int]:
        """`locate`, in a header that must leave no doubt."""
        found, keys = self.locate(header), [name_key(cell) for cell in header]
        for name, at in found.items():
            if keys.count(keys[at]) > 1:
                raise InputError(f"{place}: two columns are named {header[at]!r}; rename one")
            spellings = set(map(name_key, self.spellings(name)))
            rivals = [cell for cell, key in zip(header, keys, strict=True) if key in spellings]
            outranks = keys[at] == name_key(name) and name not in self.aliases.get(name, ())
            if len(rivals) > 1 and not outranks:
                raise InputError(
                    f"{place}: {listing(rivals)} could each be the column `{name}`. Name one in "
                    f'the study file, as {name} = "..." under [columns], or rename the other.'
                )
        return found

    def missing(self, row: list[str]) -> list[str]:
        """A column that the mapping names is needed, even if it is otherwise optional."""
        needed = [*self.required, *(name for name in self.optional if name in self.columns)]
        found = self.locate(row)
        return [name for name in needed if name not in found]


def read_table(
    path: str | Path,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    *,
    columns: Mapping[str, str] | None = None,
    aliases: Mapping[str, Sequence[str]] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    unguard: bool = True,
    allow_empty: bool = False,
) -> Table:
    """Read one table from CSV, TSV, xlsx or JSON Lines. Every cell is text; `NA` stays `NA`.

    The header is the first row that names all `required` columns, in any case and spacing.
    `columns` maps a wanted name to the user's heading, and `aliases` to other usual headings.
    Columns that were not asked for follow, under their own headings. `unguard` removes the
    apostrophe that `write_csv` puts before text that begins like a formula; without it, only
    those that `mark_guards` listed are removed.
    """
    path = Path(path) if isinstance(path, str) else path
    wanted = Wanted(required, optional, columns or {}, aliases or {})
    sheets = read_sheets(path, wanted.all_spellings(), encoding)
    tables = find_tables(choose_sheets(sheets, sheet), wanted, unguard)
    if len(tables) > 1:
        names = listing(str(table.sheet.name) for table in tables)
        raise InputError(f"{path}: the sheets {names} each hold such a table; keep one")
    if not allow_empty and not len(tables[0]):
        raise InputError(f"{tables[0].sheet.title}: has a header and no rows")
    return tables[0]


def choose_sheets(sheets: list[Sheet], name: str | None) -> list[Sheet]:
    """The sheet that the user named, or all of them."""
    if name is None or sheets[0].name is None:
        return sheets
    chosen = [sheet for sheet in sheets if name_key(str(sheet.name)) == name_key(name)]
    if not chosen:
        names = listing(str(sheet.name) for sheet in sheets)
        raise InputError(f"{sheets[0].path}: no sheet {name!r}; it has {names}")
    return chosen


def find_tables(sheets: Iterable[Sheet], wanted: Wanted, unguard: bool = False) -> list[Table]:
    """The table of each sheet that has the wanted columns; at least one must."""
    sheets = list(sheets)
    headers = [(sheet, header_row(sheet, wanted)) for sheet in sheets if sheet.rows]
    if not headers:
        raise InputError(f"{sheets[0].path}: the file is empty")
    tables = [_table(s, at, wanted, unguard) for s, at in headers if not wanted.missing(s.rows[at])]
    if tables:
        return tables
    sheet, at = min(headers, key=lambda pair: len(wanted.missing(pair[0].rows[pair[1]])))
    raise no_column(sheet.place(max(sheet.lines[at], 1)), sheet.rows[at], wanted)


class MissingColumnError(InputError):
    """No row of the file names all of the required columns."""


def no_column(place: str, header: list[str], wanted: Wanted) -> MissingColumnError:
    found = set(wanted.locate(header).values())
    spare = [cell for at, cell in enumerate(header) if at not in found]
    lacking = [wanted.columns.get(name, name) for name in wanted.missing(header)]
    # A row of data may hold a participant's name, so it is not quoted.
    is_data = not found and any(is_number(cell) or "@" in cell for cell in header)
    columns = "Has it a header?" if is_data else f"The columns are {listing(filter(None, header))}."
    return MissingColumnError(
        f"{place}: no column "
        + ", ".join(f"{name!r}{suggestion(name, spare)}" for name in lacking)
        + f". {columns}"
    )


def header_row(sheet: Sheet, wanted: Wanted) -> int:
    """The first row with the wanted names; failing that, the likeliest header."""
    rows = sheet.rows[:HEADER_ROWS]
    filled = [sum(map(bool, row)) for row in rows]
    typical = sorted(filled)[len(filled) // 2]
    return min(
        range(len(rows)),
        key=lambda at: (
            len(wanted.missing(rows[at])),
            filled[at] < typical and not (wanted.required and wanted.locate(rows[at])),
        ),
    )


def _further_headers(header: list[str], below: list[list[str]]) -> list[list[str]]:
    """Qualtrics repeats its header as the questions' wording and, in CSV, as their ids."""
    ids = [any(cell.startswith('{"ImportId"') for cell in row) for row in below]
    if any(ids):
        return below[: ids.index(True) + 1]
    pairs = zip(map(name_key, header), map(name_key, below[0] if below else ()), strict=False)
    return below[: any(own == under and own in _QUALTRICS for own, under in pairs)]


def _table(sheet: Sheet, at: int, wanted: Wanted, unguard: bool) -> Table:
    header = sheet.rows[at]
    positions = wanted.positions(header, sheet.place(max(sheet.lines[at], 1)))
    reserved = {*wanted.required, *wanted.optional}
    for position, heading in enumerate(map(remove_guard, header) if unguard else header):
        if heading and position not in positions.values() and heading not in reserved:
            positions.setdefault(heading, position)

    rows, lines = [], []
    headers = [header, *_further_headers(header, sheet.rows[at + 1 : at + 3])]
    for row, line in zip(sheet.rows[at + 1 :], sheet.lines[at + 1 :], strict=True):
        if sheet.separator and any(row[len(header) :]):
            raise InputError(
                f"{sheet.place(line)}: has {len(row)} cells, and the header {len(header)}. "
                f"A cell that holds {sheet.separator!r} must be in quotes."
            )
        if row not in headers and row[0] != _FOOTER:  # files may have been joined end to end
            rows.append(row)
            lines.append(line)
    cells = {name: [r[i] if i < len(r) else "" for r in rows] for name, i in positions.items()}
    marks = cells.pop(GUARDED, [""] * len(rows))
    for name, column in cells.items() if unguard or any(marks) else ():
        column[:] = (
            remove_guard(cell) if unguard or name in mark.split() else cell
            for cell, mark in zip(column, marks, strict=True)
        )
    headings = {name: header[position] for name, position in positions.items()}
    return Table(sheet, pd.DataFrame(cells, dtype=object), np.array(lines, dtype=int), headings)
