"""Which of a table's columns is which: the guesses that `tomphi init` offers."""

from collections.abc import Callable
from pathlib import Path

from tomphi.studies.phi.corpus.read import ALIASES
from tomphi.studies.phi.corpus.scores import spelling
from tomphi.studies.phi.corpus.text import count_words
from tomphi.tables import Table, name_key
from tomphi.tables.sheets import read_sheets
from tomphi.tables.table import Wanted, find_tables

_LIKELY = {
    "score": ("score", "rating", "correct", "accuracy", "points", "mark", "grade"),
    "response": ("response", "answer", "reply", "transcript"),
    "text": ("stimulustext", "storytext", "itemtext", "prompt", "passage", "vignette"),
    "stimulus": ("stimulus", "item", "story", "question", "scenario"),
    "task": ("task", "test"),
    "source": (),
    "participant": (),
    "condition": ("condition", "group"),
}
"""Beginnings and ends of headings that suggest a column."""


def table_in(path: Path, encoding: str | None) -> Table:
    sheets = read_sheets(path, [word for words in _LIKELY.values() for word in words], encoding)
    largest = max(sheets, key=lambda sheet: len(sheet.rows))
    return find_tables([largest], Wanted((), (), {}, {}))[0]


def guess(table: Table, names: list[str], longest: str = "response") -> dict[str, str]:
    """Our own headings first, then suggestive ones, then by what a column holds."""
    spare = {name_key(heading): heading for heading in table.frame}
    found = {}
    for name in names:
        own = [key for key in map(name_key, (name, *ALIASES.get(name, ()))) if key in spare]
        if own and (name != "text" or longest == "text"):
            found[name] = spare.pop(own[0])
    for name in names:
        words = _LIKELY[name]
        like = [key for key in spare if key.startswith(words) or key.endswith(words)]
        like = [key for key in like if name != "response" or _is_prose(table, spare[key])]
        if name not in found and like:
            by_length = sorted(like, key=lambda key: _length(table, spare[key]))
            found[name] = spare.pop(by_length[-1 if name in ("response", "text") else 0])
    for name, fits in (("score", _up_to(2)), ("source", _some_human), ("score", _up_to(10))):
        like = [key for key, heading in spare.items() if fits(set(table.frame[heading]) - {""})]
        if name in names and name not in found and len(like) == 1:
            found[name] = spare.pop(like[0])
    if longest in names and longest not in found and spare:
        found[longest] = max(spare.values(), key=lambda heading: _length(table, heading))
    return found


def _is_prose(table: Table, heading: str) -> bool:
    """A column such as `ResponseId` or `response_time` has no answer of two words."""
    return any(count_words(cell) > 1 for cell in table.frame[heading]) and any(
        map(str.isalpha, "".join(table.frame[heading][:100]))
    )


def _up_to(top: int) -> Callable[[set[str]], bool]:
    scale = {0.5, *range(top + 1)}
    return lambda cells: len(cells) > 1 and all(spelling(cell) in scale for cell in cells)


def _some_human(cells: set[str]) -> bool:
    return len(cells) <= 30 and "human" in map(name_key, cells)


def _length(table: Table, heading: str) -> int:
    return sum(map(len, table.frame[heading]))
