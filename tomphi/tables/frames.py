"""A DataFrame or arrays in place of a file. A DataFrame is read as its CSV would be, in memory."""

import csv
import io
import re
from bisect import bisect_left
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tomphi.errors import InputError
from tomphi.tables.text import listing

if TYPE_CHECKING:
    import pandas as pd


class FramePath(type(Path())):  # type: ignore[misc]  # Path itself takes subclasses from 3.12 on
    """A path that `tomphi.tables` can open and that is on no disk. `frame_path` makes one."""

    key: str
    frame: "pd.DataFrame"

    def __repr__(self) -> str:
        return "a DataFrame"

    def __reduce__(self) -> tuple[Any, ...]:
        return frame_path, (self.frame, self.key)

    def exists(self) -> bool:
        return True

    @property
    def parent(self) -> Path:
        """What the paths in its cells are relative to."""
        return Path.cwd()

    @cached_property
    def content(self) -> bytes:
        """UTF-8, which a study's `encoding` leaves alone. A NUL would make it pass for UTF-16."""
        file = io.BytesIO()
        # With this line end, a cell that holds either of its characters is put in quotes.
        self.frame.to_csv(file, index=False, lineterminator="\r\n", errors="replace")
        return file.getvalue().replace(b"\0", b"")

    @cached_property
    def decimal(self) -> str | None:
        """A point, unless some text looks like `1,234`: then the cells must show which it is."""
        return None if re.search(rb'"\s*[+-]?[\d.]+,\d+\s*"', self.content) else "."

    @cached_property
    def _last_lines(self) -> list[int]:
        reader = csv.reader(io.TextIOWrapper(io.BytesIO(self.content), "utf-8"))
        return [reader.line_num for _ in reader]

    def row_at(self, line: int) -> str:
        """What a line of the CSV is in the DataFrame, where a cell may span several lines."""
        row = bisect_left(self._last_lines, line) - 1
        return "header" if row < 0 else f"row {row} (iloc)"


class ArraysPath(type(Path())):  # type: ignore[misc]
    """The same for arrays. `arrays_path` makes one."""

    key: str
    arrays: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return arrays_path, (self.arrays, self.key)


def arrays_path(arrays: object, key: str) -> ArraysPath:
    """The arrays under a study's key."""
    path = ArraysPath(f"{key} (arrays)")
    path.key, path.arrays = key, arrays
    return path


def frame_path(frame: "pd.DataFrame", key: str) -> FramePath:
    """The DataFrame under a study's key. An index with a name or with levels becomes columns."""
    path = FramePath(f"{key} (DataFrame)")
    if frame.empty:
        raise InputError(f"{path}: is empty, with shape {frame.shape}")
    if frame.columns.nlevels > 1:
        raise InputError(f"{path}: its columns have several levels; give each column one name")
    names = frame.index.names
    levels = [
        level for level, name in enumerate(names) if name is None or name not in frame.columns
    ]
    if levels and names != [None]:
        frame = frame.reset_index(levels, allow_duplicates=True)
    if (headings := frame.columns.map(lambda name: str(name).strip())).has_duplicates:
        repeated = listing(headings[headings.duplicated()].unique())
        raise InputError(f"{path}: more than one column is named {repeated}; rename or drop one")
    path.key, path.frame = key, frame.reset_index(drop=True)
    return path
