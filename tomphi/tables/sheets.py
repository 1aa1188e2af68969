"""Any table file as sheets of text cells, before a header is looked for.

The csv module splits text, since pandas cannot give a row's line and drops a stray quotation mark.
"""

import csv
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from tomphi.errors import InputError
from tomphi.tables import parquet
from tomphi.tables.encoding import decode
from tomphi.tables.files import MAX_FILE_BYTES, read_bytes, refuse_other_format
from tomphi.tables.frames import FramePath
from tomphi.tables.text import name_key, quantity

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".jsonl", ".ndjson")
HEADER_ROWS = 50
"""A header is looked for in this many of a sheet's first rows that are not empty."""

_FENCE = re.compile(r"\A\s*(```\w*\n)(.*)\n```\s*\Z", re.DOTALL)
_JSON = re.compile(r'[\s\[]*\{\s*["}]|\s*\[{3}')
_WRAPPED = re.compile(r'\A\s*\{\s*"data"\s*:\s*\[(\s*\{.*\}\s*)\]\s*\}\s*\Z', re.DOTALL)
_SEPARATOR_LINE = re.compile(r'\A"?sep=(.)"?[ ,;\t]*(?=\n)', re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """The rows that hold something, each with its number in the file."""

    path: Path
    name: str | None  # a workbook's sheets have names
    rows: list[list[str]]
    lines: list[int]
    separator: str | None = None  # of delimited text
    hidden: int = 0  # of a workbook's rows

    @property
    def notes(self) -> list[str]:
        rows = quantity(self.hidden, "hidden row")
        return (
            [f"The workbook has {rows}. Hiding a row does not leave it out."] if self.hidden else []
        )

    @property
    def title(self) -> str:
        return str(self.path) if self.name is None else f"{self.path}, sheet {self.name!r}"

    @property
    def decimal(self) -> str | None:
        """The decimal mark, where the source leaves no doubt of it."""
        return self.path.decimal if isinstance(self.path, FramePath) else None

    def row_at(self, line: int) -> str:
        if isinstance(self.path, FramePath):
            return self.path.row_at(line)
        return f"{'line' if self.name is None else 'row'} {line}"

    def place(self, line: int) -> str:
        return f"{self.title}, {self.row_at(line)}"


def read_sheets(
    path: Path, expected: Collection[str] = (), encoding: str | None = None
) -> list[Sheet]:
    """Read a file by what it holds, whatever its name says.

    Cells are text, trimmed and in Unicode's composed form. `expected` column names settle the
    separator where the cells are themselves full of commas or semicolons.
    """
    data = read_bytes(path)
    refuse_other_format(data, path)
    if data.startswith(parquet.BEGINNING):
        frame = parquet.read_parquet(data, path)
        rows = frame.astype(object).where(frame.notna(), None).to_numpy()
        return [_sheet(path, None, enumerate(map(_texts, [frame.columns, *rows])))]
    if data.startswith(b"PK\x03\x04"):
        from tomphi.tables.workbook import read_workbook

        return [
            replace(_sheet(path, name, ((n, _texts(rows[n])) for n in sorted(rows))), hidden=hidden)
            for name, rows, hidden in read_workbook(data, path)
        ]
    return [text_sheet(decode(data, path, encoding), path, expected)]


def text_sheet(text: str, path: Path, expected: Collection[str] = ()) -> Sheet:
    text = unicodedata.normalize("NFC", text)
    if fenced := _FENCE.match(text):
        text = text[: fenced.start(1)] + "\n" + fenced[2]
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    if _JSON.match(text) or path.suffix.lower() in (".jsonl", ".ndjson"):
        return _read_json(text, path)
    return _read_delimited(text, path, {name_key(name) for name in expected})


def _sheet(
    path: Path, name: str | None, rows: Iterable[tuple[int, list[str]]], sep: str | None = None
) -> Sheet:
    filled = [(line, row) for line, row in rows if any(row)]
    return Sheet(path, name, [row for _, row in filled], [line for line, _ in filled], sep)


def _read_delimited(text: str, path: Path, expected: set[str]) -> Sheet:
    csv.field_size_limit(MAX_FILE_BYTES)
    if isinstance(path, FramePath):
        separator = ","
    elif hint := _SEPARATOR_LINE.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = max("\t;,|", key=lambda mark: _fit(text[: 2**20], mark, expected))
    if separator == "\t" and (plain := _unquoted_tabs(text, path)):
        return plain
    return _sheet(path, None, split_rows(text, separator, path), separator)


def _fit(text: str, separator: str, expected: set[str]) -> tuple[int, int]:
    """How many expected names a row holds, then how many rows share one width above 1."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = list(islice(filter(any, reader), 2 * HEADER_ROWS))
    named = max((len(expected & set(map(name_key, row))) for row in rows if expected), default=0)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return named, max(widths.values(), default=0)


def split_rows(
    text: str, separator: str, path: Path, first: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Each row with its line, where the text begins at line `first`."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = first
    try:
        for row in reader:
            yield line, [cell.strip() for cell in row]
            line = reader.line_num + first
    except csv.Error:
        raise InputError(
            f"{path}, line {line}: a cell opens with a quotation mark and does not end with one. "
            "Unless the file is cut off there, "
            'put the whole cell in quotes and double the marks inside it: """Stop"", he said".'
        ) from None


def _unquoted_tabs(text: str, path: Path) -> Sheet | None:
    """Tab-separated text whose quotation marks belong to the cells, if that is what it is."""
    reader = csv.reader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE)
    rows = [[cell.strip() for cell in row] for row in reader]
    if len({len(row) for row in rows if any(row)}) != 1:
        return None
    opened = (cell for row in rows for cell in row if cell.startswith('"'))
    if all(re.fullmatch(r'"([^"]|"")*"', cell) for cell in opened):
        return None
    return _sheet(path, None, enumerate(rows, 1), "\t")


def _read_json(text: str, path: Path) -> Sheet:
    """JSON Lines, or one array of objects, alone or as "data". The keys are a header at line 0."""
    decoder = json.JSONDecoder()
    gap = re.compile(r"[\s,]*")
    position, end = 0, len(text.rstrip())
    if wrapped := _WRAPPED.match(text):
        position, end = wrapped.span(1)
    elif text.lstrip().startswith("[") and text[end - 1] == "]":
        position, end = text.index("[") + 1, end - 1
    records, line, counted = [], 1, 0
    while (skipped := gap.match(text, position)) and (start := skipped.end()) < end:
        line, counted = line + text.count("\n", counted, start), start
        try:
            record, position = decoder.raw_decode(text, start)
            if isinstance(record, dict):
                records.append((line, dict(zip(record, _texts(record.values()), strict=True))))
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: not JSON: {error.msg}") from None
        except (RecursionError, ValueError) as error:
            raise InputError(f"{path}, line {line}: not readable JSON: {error}") from None
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {line}: expected an object, {{...}}, on each line")
    names = list(dict.fromkeys(name for _, record in records for name in record))
    rows = [(line, [record.get(name, "") for name in names]) for line, record in records]
    return _sheet(path, None, [(0, names), *rows])


def _texts(values: Iterable[Any]) -> list[str]:
    return ["" if value is None else cell_text(value) for value in values]


def cell_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    text = str(value).replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\0", "")
    if text.isascii():
        return text.strip()
    text = text.encode("utf-8", "replace").decode()  # half an emoji, cut off in JSON
    return unicodedata.normalize("NFC", text).strip()
