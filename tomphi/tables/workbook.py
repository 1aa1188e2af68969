"""The cells of an .xlsx workbook, in time and memory that do not depend on how far out they are."""

import io
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl

# openpyxl's public readers, and pandas over them, make up every cell before the last of a row.
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from tomphi.errors import InputError
from tomphi.tables.files import MAX_FILE_BYTES
from tomphi.tables.text import listing, parser_limit

MAX_CELLS = 50_000_000
SMALL_SHEET_CELLS = 1_000_000
MAX_GAP = 256  # in a sheet that is not small, a longer run of empty columns is cut to this

Rows = list[tuple[int, list[Any]]]


class _Parser(WorkSheetParser):
    def parse_cell(self, element: Any) -> dict[str, Any]:
        """A formula that was never computed reads as it was typed, and so not as a blank."""
        cell: dict[str, Any] = super().parse_cell(element)
        formula = element.findtext(FORMULA_TAG)
        if cell["value"] is None and cell["data_type"] != "str" and formula is not None:
            cell["value"] = f"={formula}"
        return cell


def read_workbook(data: bytes, path: Path) -> dict[str, Rows]:
    """Each sheet's rows that hold something, with their numbers."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise InputError(f"{path}: unpacks to more than {MAX_FILE_BYTES >> 30} GiB")
            if "[Content_Types].xml" not in (names := archive.namelist()):
                raise InputError(f"{path}: a zip archive, of {listing(names, 3)}. Unpack it.")
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True)
            return {
                one.title: _rows(one, f"{path}, sheet {one.title!r}") for one in book.worksheets
            }
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error class of its own for a damaged file
        cause = parser_limit(error) or error
        raise InputError(f"{path}: not a readable .xlsx workbook ({cause})") from None


def _rows(sheet: Any, title: str) -> Rows:
    book = sheet.parent
    dates = book.epoch, book._date_formats, book._timedelta_formats
    with sheet._get_source() as source:
        rows = [
            (number, {cell["column"]: cell["value"] for cell in cells})
            for number, cells in _Parser(source, sheet._shared_strings, True, *dates).parse()
            if any(cell["value"] is not None for cell in cells)
        ]
    used = sorted({0, *(at for _, row in rows for at in row if row[at] is not None)})
    gap = MAX_GAP if len(rows) * used[-1] > SMALL_SHEET_CELLS else used[-1]
    places = np.diff(used, prepend=0).clip(max=gap + 1).cumsum().tolist()
    if len(rows) * places[-1] > MAX_CELLS:
        raise InputError(
            f"{title}: {len(rows):,} rows out to column {used[-1]:,} span more than "
            f"{MAX_CELLS:,} cells. Delete what is not part of the table."
        )
    column_at = dict(zip(places, used, strict=True))
    columns = [column_at.get(place, 0) for place in range(1, places[-1] + 2)]
    # Rows keep their own lengths, as a header that is one cell short has a meaning.
    lengths = np.interp([max(row) for _, row in rows], used, places, right=len(columns))
    return [
        (number, list(map(row.get, columns[: round(length)])))
        for (number, row), length in zip(rows, lengths, strict=True)
    ]
