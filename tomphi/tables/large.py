"""A large file of delimited text, a block at a time, so that only its numbers stay in memory.

Its beginning is laid out as any small file is, and the rest must follow that layout.
"""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from tomphi.errors import InputError
from tomphi.tables.arrays import check_size
from tomphi.tables.encoding import decode, guess
from tomphi.tables.files import MAX_FILE_BYTES, opened, too_large
from tomphi.tables.grid import parse_columns
from tomphi.tables.layout import (
    Cells,
    cells_of,
    is_comment,
    numeric_sheet,
    split_at_spaces,
    too_many_cells,
)
from tomphi.tables.numbers import has_decimal_comma, parse_numbers
from tomphi.tables.sheets import Sheet, split_rows, text_sheet

SMALL_BYTES = 2**21
BLOCK = 2**21  # characters
FIRST_ROWS = 200  # that show the layout; or so many cells, of a file with a row a channel
MAX_LINE = 2**24  # characters of one time point


def is_large_text(beginning: bytes) -> bool:
    """`beginning` is a file's first bytes, one more than a small file has."""
    return len(beginning) > SMALL_BYTES and not re.match(rb"PK\x03\x04|.{0,8}[{`]", beginning)


def _blocks(path: Path, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """Whole lines, with the number of the first."""
    first, size = 1, 0
    with opened(path) as file:
        text = io.TextIOWrapper(file, encoding)
        try:
            while lines := text.readlines(BLOCK):
                if (size := size + sum(map(len, lines))) > MAX_FILE_BYTES:
                    raise too_large(path)
                yield first, lines
                first += len(lines)
        except UnicodeError:
            raise InputError(
                f"{path}, from line {first} on: the text's encoding is not {encoding}, as that of "
                "its beginning is. Name its `encoding`, or save the file as UTF-8."
            ) from None


def _lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    return chain.from_iterable(enumerate(own, first) for first, own in _blocks(path, encoding))


@dataclass
class _Long(Cells):
    """A row a time point."""

    encoding: str = field(kw_only=True)
    _last: list[Sequence[str]] = field(default_factory=list, kw_only=True)  # the last rows' columns

    def _plain(self, lines: list[str], **options: Any) -> pd.DataFrame | None:
        """By pandas, where each line is a full row with no quotes and no comment."""
        mark, width, text = str(self.sheet.separator), len(self.headings), "".join(lines)
        if any(one in text for one in '"#%') or mark * (width - 1) + "\n" in lines:
            return None
        if mark == " ":
            mark, widths = r"\s+", set(map(len, map(str.split, lines)))
        else:
            widths = {count + 1 for count in set(map(str.count, lines, repeat(mark)))}
        if widths != {width}:
            return None
        block = io.BytesIO(text.replace("\ufeff", "").encode())
        return pd.read_csv(
            block, sep=mark, header=None, na_filter=False, low_memory=False, **options
        )

    def _cells(self, lines: list[str], first: int) -> tuple[list[Sequence[str]], list[int]]:
        """Any block's columns, and its rows' lines."""
        mark, width = str(self.sheet.separator), len(self.headings)
        spaced = enumerate(map(split_at_spaces, lines), first)
        rows = spaced if mark == " " else split_rows("".join(lines), mark, self.sheet.path, first)
        kept = {line: row for line, row in rows if any(row) and not is_comment(row, width)}
        for line, row in ((line, row) for line, row in kept.items() if len(row) != width):
            if any(row[width:]):
                raise too_many_cells(self.sheet.place(line), len(row), width)
            kept[line] = (row + [""] * width)[:width]
        return list(zip(*kept.values(), strict=True)) or [()] * width, list(kept)

    def _body(self) -> Iterator[tuple[list[str], int]]:
        start = int(self.lines[0])
        for first, lines in _blocks(self.sheet.path, self.encoding):
            if lines := lines[max(start - first, 0) :]:
                yield lines, max(first, start)

    def _block_labels(
        self, lines: list[str], first: int, at: Sequence[int]
    ) -> list[pd.Categorical]:
        frame = self._plain(lines, usecols=at, dtype=str)
        columns = self._cells(lines, first)[0] if frame is None else frame
        return [pd.Categorical(pd.Series(columns[one], dtype=str).str.strip()) for one in at]

    def labels(self, chosen: Sequence[int]) -> list[pd.Categorical]:
        parts = [self._block_labels(*block, chosen) for block in self._body()]
        return [union_categoricals(own) for own in zip(*parts, strict=True)]

    def _block_numbers(
        self, lines: list[str], first: int, chosen: Sequence[int], decimal: str
    ) -> tuple[np.ndarray, list[int] | np.ndarray]:
        frame = self._plain(lines, usecols=chosen, decimal=decimal)
        if frame is not None and all(dtype.kind in "if" for dtype in frame.dtypes):
            values = frame[list(chosen)].to_numpy(float)
            if np.isfinite(values).all():
                self._last = self._cells(lines[-1:], first)[0]
                return values, np.arange(first, first + len(lines))
        columns, own = self._cells(lines, first)
        self._last = columns if own else self._last

        def place(row: int, at: int) -> str:
            return f"{self.sheet.place(own[row])}, column {self.names[at]!r}"

        return parse_columns(columns, chosen, place), own

    def numbers(self, chosen: Sequence[int]) -> np.ndarray:
        values, every = np.empty((0, len(chosen))), []
        comma = any(has_decimal_comma(self.texts(at)) for at in chosen[:20])
        for block in self._body():
            part, lines = self._block_numbers(*block, chosen, "," if comma else ".")
            check_size((start := len(values)) * len(chosen) + part.size, self.title)
            values.resize((start + len(part), len(chosen)), refcheck=False)  # with no copy
            values[start:] = part
            every.append(np.asarray(lines, np.int32))
        self.lines = np.concatenate(every)
        return values

    def last_row(self) -> tuple[int, list[str | float]]:
        return len(self.lines) - 1, [cells[-1] for cells in self._last]


@dataclass
class _Turned(Cells):
    """A row a channel."""

    encoding: str = field(kw_only=True)

    def _each_row(self, chosen: Sequence[int]) -> Iterator[tuple[int, Iterator[list[str]]]]:
        wanted = {self.lines[at]: at for at in chosen}
        for number, line in _lines(self.sheet.path, self.encoding):
            if number in wanted:
                yield wanted[number], self._pieces(line)

    def _pieces(self, line: str) -> Iterator[list[str]]:
        mark = None if self.sheet.separator == " " else self.sheet.separator
        start, line = 0, line.rstrip(f" \t\n{mark or ''}")
        while start < len(line):
            end = line.find(mark or " ", start + BLOCK) % (len(line) + 1)
            yield line[start:end].replace('"', "").split(mark)[self.header and not start :]
            start = end + 1

    def labels(self, chosen: Sequence[int]) -> list[pd.Categorical]:
        found = {
            at: union_categoricals([pd.Categorical(list(map(str.strip, one))) for one in pieces])
            for at, pieces in self._each_row(chosen)
        }
        return [found[at] for at in chosen]

    def _row(self, at: int, pieces: Iterator[list[str]]) -> np.ndarray:
        parts: list[np.ndarray] = []
        for cells in pieces:
            parts.append(parse_numbers(cells, lambda i: self.place(sum(map(len, parts)) + i, at)))
        return np.concatenate(parts)

    def numbers(self, chosen: Sequence[int]) -> np.ndarray:
        values, places = np.empty((0, 0)), {at: place for place, at in enumerate(chosen)}
        for at, pieces in self._each_row(chosen):
            row = self._row(at, pieces)
            if not values.size:
                check_size(len(row) * len(chosen), self.title)
                values = np.empty((len(row), len(chosen)))
            if len(row) != len(values):
                raise too_many_cells(self.sheet.place(self.lines[at]), len(row), len(values))
            values[:, places[at]] = row
        return values


def _first_rows(path: Path, encoding: str) -> Sheet:
    rows, size = [], 0
    for number, line in _lines(path, encoding):
        if len(line) > MAX_LINE:
            raise InputError(
                f"{path}, line {number}: longer than the limit of {MAX_LINE:,} characters. "
                "If the file has a row a channel, say --transpose."
            )
        rows.append(line)
        size += len(line)
        if len(rows) >= FIRST_ROWS or (size > 2 * BLOCK and len(rows) > 3):
            break
    return text_sheet("".join(rows).replace("\ufeff", ""), path)


def _first_cells(path: Path, encoding: str) -> Sheet:
    rows, marks = {}, {}
    for number, line in _lines(path, encoding):
        start = line[: 100 * FIRST_ROWS].replace("\ufeff", "").replace('"', "")
        mark = next((one for one in "\t;|," if start.count(one) > 5), " ")
        if any(cells := [cell.strip() for cell in start.split(None if mark == " " else mark)]):
            rows[number], marks[len(line)] = cells[:FIRST_ROWS], mark
    return Sheet(path, None, list(rows.values()), list(rows), marks[max(marks, default=0)])


def read_large(
    path: Path, beginning: bytes, header: bool | None, transpose: bool, encoding: str | None
) -> Cells:
    if b"\0" not in beginning:  # in UTF-16 and UTF-32 a line does not end at a byte
        beginning = beginning[: max(map(beginning.rfind, (b"\n", b"\r", b"0"))) + 1]
    beginning = beginning[:SMALL_BYTES]
    decode(beginning, path, encoding)  # for its refusals and its notice
    name = str(guess(beginning))
    if not name.startswith("utf"):
        name = encoding or ("utf-8" if beginning.isascii() else name)
    sheet = (_first_cells if transpose else _first_rows)(path, name)
    first = vars(cells_of(numeric_sheet([sheet], None, path), header, transpose))
    fields: dict[str, Any] = {key: first[key] for key in Cells.__dataclass_fields__}
    fields["whole"] = False
    return (_Turned if transpose else _Long)(**fields, encoding=name)
