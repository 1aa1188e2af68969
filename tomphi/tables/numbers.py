"""Numbers as they are written in tables, with either decimal mark."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from tomphi.errors import InputError
from tomphi.tables.text import excerpt

MISSING = {"", "na", "nan", "null", "none", "inf"}  # as `name_key` spells them
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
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


def has_decimal_comma(cells: Sequence[str]) -> bool:
    """Whether one of the first cells can only be read so."""
    return any("," in cell and list(readings(cell)) == [","] for cell in cells[:200])


def _plain(cells: Sequence[str]) -> np.ndarray | None:
    """All at once, where every cell is a number with no thousands mark."""
    text = " ".join(cells)
    if "," in text and "." not in text and has_decimal_comma(cells):
        text, cells = text.replace(",", "."), [cell.replace(",", ".") for cell in cells]
    with suppress(ValueError):
        if _PLAIN_CHARACTERS.fullmatch(text):
            values = np.fromiter(map(float, cells), float, len(cells))
            return values if np.isfinite(values).all() else None
    return None


def parse_numbers(
    cells: Sequence[str], place: Callable[[int], str], blank: bool = False, advice: str = ""
) -> np.ndarray:
    """Finite floats, and NaN for an empty cell where `blank` allows it.

    `1,234` is read by the decimal mark that the other cells use, and refused if they use none.
    """
    if (plain := _plain(cells)) is not None:
        return plain
    distinct = dict.fromkeys(cells)
    meanings = {cell: readings(cell) for cell in distinct}
    marks = {mark for meaning in meanings.values() if len(meaning) == 1 for mark in meaning}
    values = {"": math.nan} if blank else {}
    for cell, meaning in meanings.items():
        if len(set(meaning.values())) == 1:
            values[cell] = next(iter(meaning.values()))
        elif meaning and len(marks) == 1:
            values[cell] = meaning[next(iter(marks))]
        elif meaning and not any("," in other for other in distinct):
            values[cell] = meaning["."]
        elif cell not in values:
            raise InputError(f"{place(list(cells).index(cell))}: {_fault(cell, meaning)}{advice}")
    return np.array([values[cell] for cell in cells], dtype=float)


def _fault(cell: str, meaning: dict[str, float]) -> str:
    if meaning:
        return (
            f"{cell!r} could be {meaning[',']:g} or {meaning['.']:g}. "
            "Write numbers with a decimal point and no thousands mark."
        )
    if _PLAIN.fullmatch(cell):
        return f"{excerpt(cell)!r} is too large a number."
    return f"{excerpt(cell)!r} is not a number." if cell else "is empty, and needs a number."
