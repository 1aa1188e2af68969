"""CSV that appears whole or not at all, and that a spreadsheet opens without running anything."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.atomic import replacing

GUARDED = "apostrophe_added"
_CHUNK_ROWS = 100_000
# Text that already begins with apostrophes gets one more, so that the guard can be undone.
_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r])")
_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def add_guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def remove_guard(text: str) -> str:
    """The inverse of `add_guard`."""
    return text[1:] if text.startswith("'") and add_guard(text[1:]) == text else text


def mark_guards(frame: pd.DataFrame) -> pd.DataFrame:
    """For a table that is read back as someone's own, in which an apostrophe is text.

    Where writing will guard a cell, a further column names that cell's column.
    """
    guarded = frame.map(lambda cell: add_guard(str(cell)) != str(cell))
    marks = [" ".join(frame.columns[row]) for row in guarded.to_numpy(dtype=bool)]
    return frame.assign(**{GUARDED: marks}) if any(marks) else frame


def write_csv(frame: pd.DataFrame, path: str | Path, *, for_editing: bool = False) -> None:
    """Write a frame without its index: floats in full, and a missing value as an empty cell.

    `for_editing` adds the byte-order mark without which Excel misreads UTF-8, and saves it so.
    """
    encoding = "utf-8-sig" if for_editing else "utf-8"
    with replacing(Path(path)) as new, new.open("w", encoding=encoding, newline="") as file:
        file.writelines(_lines(frame))


def _lines(frame: pd.DataFrame) -> Iterator[str]:
    yield ",".join(_cell(name) for name in frame.columns) + "\n"
    for start in range(0, len(frame), _CHUNK_ROWS):
        chunk = frame.iloc[start : start + _CHUNK_ROWS]
        columns = [_column(column) for _, column in chunk.items()]
        yield "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def _column(column: pd.Series) -> list[str]:
    """Each distinct value is formatted once: a result table's labels repeat endlessly."""
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        return ["" if value is None or value is pd.NA else _cell(value) for value in column]
    codes, values = pd.factorize(column)
    spell = repr if column.dtype.kind in "fiub" else _cell
    return np.array([*map(spell, values.tolist()), ""], dtype=object)[codes].tolist()


def _cell(value: object) -> str:
    if isinstance(value, float) and np.isnan(value):
        return ""
    text = add_guard(str(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
