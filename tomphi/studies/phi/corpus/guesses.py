"""Which of a table's columns is which: the guesses that `tomphi init` offers."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tomphi.errors import InputError
from tomphi.studies.phi.corpus import wide
from tomphi.studies.phi.corpus.read import ALIASES
from tomphi.studies.phi.corpus.scores import spelling
from tomphi.studies.phi.corpus.text import count_words
from tomphi.tables import Table, name_key
from tomphi.tables.sheets import read_sheets
from tomphi.tables.table import Wanted, find_tables
from tomphi.tables.text import listing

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


def _guess(table: Table, names: list[str], longest: str = "response") -> dict[str, str]:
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


def of_stimuli(table: Table) -> dict[str, str]:
    return _guess(table, ["text", "stimulus", "task"], longest="text")


def of_responses(table: Table, stimuli: Path | None, encoding: str | None) -> dict[str, str]:
    """A wide table's answers, scores and stimuli are found by their pattern, with no mapping."""
    known: list[str] = []
    if stimuli is not None:
        texts = table_in(stimuli, encoding)
        name = of_stimuli(texts).get("stimulus")
        known = texts.labels(name, blank=True) if name else []
    header, long = list(table.frame), Wanted(["response", "score"], (), {}, ALIASES)
    if not wide.items(header, replace(long, required=["response"]), known):
        names = ["participant", "score", "response", "text", "stimulus", "task", "source"]
        return _guess(table, [*names, "condition"])
    own = {heading for two in wide.items(header, long, known).values() for heading in two.values()}
    rest = replace(table, frame=table.frame.drop(columns=list(own)))
    found = _guess(rest, ["participant", "source", "condition", *["score"] * (not own)])
    return found | ({"score": "score"} if own else {})


def choose_outcome(
    responses: Path, table: Table | None, guesses: dict[str, str], compare: str | None
) -> dict[str, str]:
    """The keys that make conditions the outcome, where they are asked for or there is no score."""
    if compare is None and "score" not in guesses:
        compare = guesses.get("condition")
    if compare is None:
        return {}
    headings = {} if table is None else {name_key(heading): heading for heading in table.frame}
    heading = headings.get(name_key(compare))
    if heading and heading != guesses.get("source"):
        guesses["score"] = heading
        return {"outcome": "unordered"}
    if not heading and (
        name_key(compare) != "source" or not (table is None or "source" in guesses)
    ):
        raise InputError(
            f"--compare: {responses} has no column {compare!r}. "
            f"It can compare {listing(headings.values() or ['source'], most=30)}."
        )
    return {"compare": "source"}
