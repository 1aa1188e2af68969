"""A large file of delimited text, a block at a time, so that only its numbers stay in memory.

Its beginning is laid out as any small file is, and the rest must follow that layout.
"""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from tomphi.errors import InputError
from tomphi.tables.arrays import check_size
from tomphi.tables.encoding import codec, read_text
from tomphi.tables.files import MAX_FILE_BYTES, opened, too_large
from tomphi.tables.grid import NAME_THE_MARK, FileOptions, parse_columns
from tomphi.tables.layout import Cells, cells_of, is_comment, numeric_sheet, padded, split_at_spaces
from tomphi.tables.numbers import decimal_mark, parse_numbers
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
    with opened(path) as file, suppress(UnicodeError):
        text = io.TextIOWrapper(file, encoding)
        while (lines := text.readlines(BLOCK)) and "\0" not in lines[0]:
            if (size := size + sum(map(len, lines))) > MAX_FILE_BYTES:
                raise too_large(path)
            yield first, [lines[0].removeprefix("\ufeff"), *lines[1:]]
            first += len(lines)
        if not lines:
            return
    read_text(path, encoding)  # which names the line
    raise InputError(f"{path}: is not {encoding} text; name its `encoding` in full, as utf-16-le")


def _lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    return chain.from_iterable(enumerate(own, first) for first, own in _blocks(path, encoding))


@dataclass
class _Large(Cells):
    encoding: str = field(kw_only=True)

    def _rows(self, lines: list[str], first: int) -> Iterator[tuple[int, list[str]]]:
        if self.sheet.separator == " ":
            return enumerate(map(split_at_spaces, lines), first)
        return split_rows("".join(lines), str(self.sheet.separator), self.sheet.path, first)

    def _decimal(self, chosen: Sequence[int]) -> str | None:
        """The mark that is named, or that the first rows show. Their faults are refused first."""
        Cells.numbers(self, chosen)
        return self.decimal or decimal_mark(chain.from_iterable(map(self.texts, chosen)))


@dataclass
class _Long(_Large):
    """A row a time point."""

    _last: list[str] = field(default_factory=list, kw_only=True)

    def _regular(
        self, lines: list[str], types: dict[int, type], mark: str | None
    ) -> pd.DataFrame | None:
        """By pandas, where each line is a full row whose cells have these types."""
        text, separator = "".join(lines), str(self.sheet.separator).replace(" ", r"\s+")
        if "#" in text or "%" in text:  # perhaps a comment
            return None
        points = sum(str(cells[0]).count(".") for cells in self.columns)
        if mark is None and text.count(".") != points * len(lines):  # perhaps thousands marks
            return None
        try:
            frame = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=separator,
                header=None,
                dtype=types,
                decimal=mark or ".",
                keep_default_na=False,
                na_values=["", "inf", "-inf"],
                skipinitialspace=True,
                low_memory=False,
            )
        except ValueError:
            return None
        full = frame.shape == (len(lines), len(self.headings))
        return frame if full and frame[list(types)].notna().all(axis=None) else None

    def _frames(self, types: dict[int, type], mark: str | None = ".") -> Iterator[pd.DataFrame]:
        """Each block's rows, by their lines. An irregular block's cells are all text."""
        start, width = int(self.lines[0]), len(self.headings)
        for first, lines in _blocks(self.sheet.path, self.encoding):
            first, lines = max(first, start), lines[max(start - first, 0) :]
            if lines and (frame := self._regular(lines, types, mark)) is not None:
                yield frame.set_axis(range(first, first + len(lines)))
            elif rows := {
                line: padded(row, width, self.sheet, line)
                for line, row in self._rows(lines, first)
                if any(row) and not is_comment(row, width)
            }:
                yield pd.DataFrame(rows.values(), list(rows), dtype=object)

    def labels(self, chosen: Sequence[int]) -> list[pd.Categorical]:
        parts = [
            [pd.Categorical(frame[at].str.strip()) for at in chosen]
            for frame in self._frames(dict.fromkeys(chosen, object))
        ]
        return [union_categoricals(column) for column in zip(*parts, strict=True)]

    def _numbers_of(
        self, frame: pd.DataFrame, chosen: Sequence[int], mark: str | None
    ) -> np.ndarray:
        if frame[chosen[0]].dtype == float:
            return np.asarray(frame[list(chosen)])
        return parse_columns(
            [column.tolist() for _, column in frame.items()],
            chosen,
            lambda row, at: f"{self.sheet.place(frame.index[row])}, column {self.names[at]!r}",
            mark,
        )

    def numbers(self, chosen: Sequence[int]) -> np.ndarray:
        values, lines, mark = np.empty((0, len(chosen))), [], self._decimal(chosen)
        for frame in self._frames(dict.fromkeys(chosen, float), mark):
            start = len(values)
            check_size((start + len(frame)) * len(chosen), self.title)
            values.resize((start + len(frame), len(chosen)), refcheck=False)  # with no copy
            values[start:] = self._numbers_of(frame, chosen, mark)
            lines.append(np.asarray(frame.index, np.int32))
            self._last = list(map(str, frame.iloc[-1]))
        self.lines = np.concatenate(lines)
        return values

    def last_row(self) -> tuple[int, Sequence[str | float]]:
        return len(self.lines) - 1, self._last


@dataclass
class _Turned(_Large):
    """A row a channel. One row at a time is held as text."""

    def _channels(self, chosen: Sequence[int]) -> Iterator[tuple[int, list[str]]]:
        wanted = {self.lines[at]: at for at in chosen}
        for number, line in _lines(self.sheet.path, self.encoding):
            if number in wanted:
                ((_, cells),) = self._rows([line.rstrip(f" \t\n{self.sheet.separator}")], number)
                yield wanted[number], cells[self.header :]

    def labels(self, chosen: Sequence[int]) -> list[pd.Categorical]:
        found = {at: pd.Categorical(cells) for at, cells in self._channels(chosen)}
        return [found[at] for at in chosen]

    def numbers(self, chosen: Sequence[int]) -> np.ndarray:
        values, mark = np.empty((0, 0)), self._decimal(chosen)
        for at, cells in self._channels(chosen):
            if not values.size:
                check_size(len(cells) * len(chosen), self.title)
                values = np.empty((len(cells), len(chosen)))
            cells = padded(cells, len(values), self.sheet, self.lines[at])
            values[:, list(chosen).index(at)] = parse_numbers(
                cells, partial(self.place, column=at), decimal=mark, advice=NAME_THE_MARK
            )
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
    return text_sheet("".join(rows), path)


def _first_cells(path: Path, encoding: str) -> Sheet:
    rows, marks = {}, {}
    for number, line in _lines(path, encoding):
        start = line[: 100 * FIRST_ROWS].replace('"', "")
        mark = next((one for one in "\t;|," if start.count(one) > 5), " ")
        if any(cells := [cell.strip() for cell in start.split(None if mark == " " else mark)]):
            rows[number], marks[len(line)] = cells[:FIRST_ROWS], mark
    return Sheet(path, None, list(rows.values()), list(rows), marks[max(marks, default=0)])


def read_large(path: Path, options: FileOptions) -> Cells:
    with opened(path) as file:
        encoding = codec(file, options.encoding)
    sheet = (_first_cells if options.transpose else _first_rows)(path, encoding)
    first = cells_of(numeric_sheet([sheet], None, path), options)
    fields = {name: getattr(first, name) for name in Cells.__dataclass_fields__}
    fields["whole"] = False
    return (_Turned if options.transpose else _Long)(**fields, encoding=encoding)
