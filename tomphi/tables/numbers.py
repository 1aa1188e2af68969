"""Numbers as they are written in tables, with either decimal mark."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np

from tomphi.errors import InputError
from tomphi.tables.text import excerpt

MISSING = {"", "na", "nan", "null", "none", "inf"}  # as `name_key` spells them
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_POINTED = re.compile(r"[+-]?\d+\.\d+")
_PLAIN_CHARACTERS = re.compile(r"[\d+\-.eE ]*", re.ASCII)
# By decimal mark: a number whose thousands are set off by the other mark or by spaces.
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?"),
}


def readings(cell: str) -> dict[str, float]:
    """What a cell means under each decimal mark that can explain it; empty for no number."""
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    found = {}
    for mark, other in (".,", ",."):
        digits = re.sub(f"[{other} ']", "", cell) if _GROUPED[mark].fullmatch(cell) else cell
        if other not in digits and _PLAIN.fullmatch(digits := digits.replace(mark, ".")):
            found[mark] = float(digits)
    return {mark: value for mark, value in found.items() if math.isfinite(value)}


def is_number(cell: str) -> bool:
    return bool(readings(cell))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """That of the first cell which only one mark can explain, as `0,5` or `1.25`."""
    marked = (readings(cell) for cell in cells if "." in cell or "," in cell)
    return next((mark for meaning in marked if len(meaning) == 1 for mark in meaning), None)


def _plain(cells: Sequence[str], decimal: str | None) -> np.ndarray | None:
    """All at once, where every cell is a number with no thousands mark."""
    text = " ".join(cells)
    if "." in text and decimal != ".":
        return None
    if decimal == ",":
        text, cells = text.replace(",", "."), [cell.replace(",", ".") for cell in cells]
    with suppress(ValueError):
        if _PLAIN_CHARACTERS.fullmatch(text):
            values = np.fromiter(map(float, cells), float, len(cells))
            return values if np.isfinite(values).all() else None
    return None


def parse_numbers(
    cells: Sequence[str],
    place: Callable[[int], str],
    blank: bool = False,
    decimal: str | None = None,
    advice: str = "Write numbers with a decimal point and no thousands mark.",
) -> np.ndarray:
    """Finite floats, and NaN for an empty cell where `blank` allows it.

    `1,234` and `1.234` are read by the `decimal` mark, or by the one that other cells show, and
    are otherwise refused. Only where every number has a point is that taken for a decimal one.
    """
    pointed = (_POINTED.fullmatch(cell) for cell in cells if cell not in ("", "0"))
    mark = decimal or ("." if all(pointed) else decimal_mark(cells))
    if (plain := _plain(cells, mark)) is not None:
        return plain
    meanings = {cell: readings(cell) for cell in dict.fromkeys(cells)}
    if not decimal and len({next(iter(m)) for m in meanings.values() if len(m) == 1}) > 1:
        mark = None  # the cells show both
    values = {"": math.nan} if blank else {}
    for cell, meaning in meanings.items():
        if len(set(meaning.values())) == 1:
            values[cell] = next(iter(meaning.values()))
        elif meaning and mark:
            values[cell] = meaning[mark]
        elif cell not in values:
            raise InputError(f"{place(list(cells).index(cell))}: {_fault(cell, meaning, advice)}")
    return np.array([values[cell] for cell in cells], dtype=float)


def _fault(cell: str, meaning: dict[str, float], advice: str) -> str:
    if meaning:
        return f"{cell!r} could be {meaning[',']:g} or {meaning['.']:g}. {advice}"
    if _PLAIN.fullmatch(cell):
        return f"{excerpt(cell)!r} is too large a number."
    return f"{excerpt(cell)!r} is not a number." if cell else "is empty, and needs a number."
