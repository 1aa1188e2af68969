"""What the two files that people review, span labels and paraphrases, have in common."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.tables.table import Table, read_table
from tomphi.tables.write import write_csv

FORMAT = 1


def read_reviewed(
    path: Path,
    command: str,
    required: Sequence[str],
    optional: Sequence[str],
    aliases: Mapping[str, Sequence[str]] | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a table that `tomphi COMMAND` wrote and someone may have edited, or written anew."""
    if not path.exists():
        raise InputError(f"{path}: no such file. `tomphi {command} STUDY` writes it.")
    table = read_table(
        path, required, [*optional, "format"], aliases=aliases, encoding=encoding, allow_empty=True
    )
    if "format" in table:
        versions = table.numbers("format", blank=True)
        for row in np.flatnonzero(~np.isnan(versions) & (versions != FORMAT))[:1]:
            raise InputError(
                f"{table.place(row, 'format')}: written in format {versions[row]:g}, "
                f"and this version of tomphi reads format {FORMAT}"
            )
    return table


def require_csv(path: Path) -> None:
    """Refuse, before the work is done, a file that `write_reviewed` would spoil."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path}: tomphi writes this table as CSV; give it a name ending in .csv")


def write_reviewed(frame: pd.DataFrame, path: Path) -> None:
    require_csv(path)
    write_csv(frame.assign(format=FORMAT), path, for_editing=True)
