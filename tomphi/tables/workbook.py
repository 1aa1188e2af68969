"""The cells of an .xlsx workbook."""

import io
import re
import zipfile
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineSheet, CalamineWorkbook

from tomphi.errors import InputError
from tomphi.tables.files import check_unpacked_size, reading
from tomphi.tables.text import listing

MAX_CELLS = 50_000_000
Rows = dict[int, list[Any]]  # those that hold something, by their numbers


def read_workbook(data: bytes, path: Path) -> Iterator[tuple[str, Rows, int]]:
    """Each sheet's name, its rows, and how many of them are hidden."""
    with reading(path, ".xlsx workbook"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        check_unpacked_size(archive, path)
        if "[Content_Types].xml" not in (names := archive.namelist()):
            raise InputError(f"{path}: a zip archive, of {listing(names, 3)}. Unpack it.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name, part in _parts(archive):
            sheet = book.get_sheet_by_name(name)
            if prod(last + 1 for last in sheet.end or ()) > MAX_CELLS:
                raise InputError(
                    f"{path}, sheet {name!r}: spans more than {MAX_CELLS:,} cells. "
                    "Delete what is not part of the table."
                )
            rows = _rows(sheet)
            hidden = _restore(rows, ElementTree.fromstring(archive.read(part)))
            yield name, rows, hidden


def _rows(sheet: CalamineSheet) -> Rows:
    """A cell that is merged downwards stands in each of its rows."""
    left = [""] * (sheet.start or (0, 0))[1]
    numbered = enumerate(sheet.iter_rows() if sheet.start else (), 1)
    rows = {number: left + row for number, row in numbered if row.count("") < len(row)}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for number in range(top + 2, bottom + 2) if column < len(rows.get(top + 1, ())) else ():
            if number in rows:
                rows[number][column] = rows[top + 1][column]
    return rows


def _parts(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """Each worksheet's name, and the file that holds it."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    files = {
        one.get("Id"): one.attrib["Target"] for one in links if "worksheet" in one.attrib["Type"]
    }
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        if link in files:
            yield sheet.attrib["name"], "xl/" + files[link].removeprefix("/xl/")


def _restore(rows: Rows, sheet: ElementTree.Element) -> int:
    """Put in what calamine takes for empty: an error, or a formula that was never computed.

    Returns the number of hidden rows, which it does not tell of either.
    """
    for cell in sheet.iterfind(".//{*}c[@r]"):
        value, formula, kind = cell.findtext("{*}v"), cell.findtext("{*}f"), cell.get("t")
        if kind == "e" or (formula and not value and kind != "str"):
            letters, number = re.findall(r"[A-Z]+|\d+", cell.attrib["r"])
            column = sum((ord(one) - 64) * 26**at for at, one in enumerate(reversed(letters)))
            row = rows.setdefault(int(number), [])
            row += [""] * (column - len(row))
            row[column - 1] = value or f"={formula}"
    hidden = (row for row in sheet.iterfind(".//{*}row[@r]") if row.get("hidden") in ("1", "true"))
    return sum(int(row.attrib["r"]) in rows for row in hidden)
