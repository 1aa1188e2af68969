"""Which of a table's columns is which: the guesses that `tomphi init` offers."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.readers import wide
from tomphi.studies.phi.corpus.readers.files import ALIASES
from tomphi.studies.phi.corpus.scoring.scores import spelling
from tomphi.studies.phi.corpus.text import count_words
from tomphi.tables.numbers import is_number
from tomphi.tables.sheets import read_sheets
from tomphi.tables.table import Table, Wanted, find_tables
from tomphi.tables.text import listing, name_key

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
"""Words that suggest a column, at either end of its heading or standing alone in it."""

Candidates = dict[str, list[str]]  # by column, the headings that it could stand under


def table_in(path: Path, encoding: str | None) -> Table:
    sheets = read_sheets(path, [word for words in _LIKELY.values() for word in words], encoding)
    largest = max(sheets, key=lambda sheet: len(sheet.rows))
    table = find_tables([largest], Wanted((), (), {}, {}))[0]
    columns = list(table.frame.items())
    numbered = any(is_number(name) and cells.map(is_number).mean() > 0.5 for name, cells in columns)
    if numbered or sum((cells == name).any() for name, cells in columns) > 1:
        raise InputError(
            f"{largest.title}: seems to have no header. Put a row of headings above its columns, "
            "such as stimulus, response and score."
        )
    return table


def _suggests(heading: str, name: str) -> bool:
    key, words = name_key(heading), _LIKELY[name]
    alone = set(re.findall("[a-z]+", heading.lower()))
    return key.startswith(words) or key.endswith(words) or not alone.isdisjoint(words)


def _guess(table: Table, names: list[str], longest: str = "response") -> Candidates:
    """Our own headings first, then suggestive ones, then by what a column holds."""
    spare, found = list(table.frame), Candidates()

    def offer(name: str, headings: Iterable[str]) -> None:
        if name in names and name not in found and (offered := list(dict.fromkeys(headings))):
            found[name] = offered
            if len(offered) == 1:
                spare.remove(offered[0])

    def holding(fits: Callable[[set[str]], bool]) -> list[str]:
        return [heading for heading in spare if fits(set(table.frame[heading]) - {""})]

    for name in (name for name in names if name != "text" or longest == "text"):
        if name != "response":  # which `answer` rivals
            offer(name, (one for one in spare if name_key(one) == name))
        usual = set(map(name_key, ALIASES.get(name, ())))
        offer(name, (one for one in spare if name_key(one) in usual))
    for name in names:
        like = [heading for heading in spare if _suggests(heading, name)]
        if name == "response":
            like = [heading for heading in like if _is_prose(table, heading)]
        elif name == "score" and like:
            unnamed = (h for h in holding(_up_to(2)) if not any(_suggests(h, n) for n in _LIKELY))
            like += unnamed
        offer(name, like)
    for name, fits in (("score", _up_to(2)), ("source", _some_human), ("score", _up_to(10))):
        offer(name, holding(fits))
    by_length = sorted(spare, key=lambda heading: -_length(table, heading))
    offer(longest, [h for h in by_length if _is_prose(table, h)] or by_length[:1])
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


def of_stimuli(table: Table) -> Candidates:
    return _guess(table, ["text", "stimulus", "task"], longest="text")


def of_responses(table: Table, stimuli: Path | None, encoding: str | None) -> Candidates:
    """A wide table's answers, scores and stimuli are found by their pattern, with no mapping."""
    known: list[str] = []
    if stimuli is not None:
        texts = table_in(stimuli, encoding)
        for name in of_stimuli(texts).get("stimulus", []):
            known += texts.labels(name, blank=True)
    header, long = list(table.frame), Wanted(["response", "score"], (), {}, ALIASES)
    if not wide.items(header, replace(long, required=["response"]), known):
        names = ["participant", "score", "response", "text", "stimulus", "task", "source"]
        return _guess(table, [*names, "condition"])
    pairs = wide.items(header, long, known).values()
    own = {heading for pair in pairs for headings in pair.values() for heading in headings}
    rest = replace(table, frame=table.frame.drop(columns=list(own)))
    found = _guess(rest, ["participant", "source", "condition", *["score"] * (not own)])
    return found | ({"score": ["score"]} if own else {})


def choose_outcome(
    responses: Path, table: Table | None, guesses: Candidates, compare: str | None
) -> dict[str, str]:
    """The keys that make conditions the outcome, where they are asked for or there is no score."""
    if compare is None and "score" not in guesses and "condition" in guesses:
        guesses["score"] = guesses["condition"]
        return {"outcome": "unordered"}
    if compare is None:
        return {}
    headings = {} if table is None else {name_key(heading): heading for heading in table.frame}
    heading = headings.get(name_key(compare))
    if heading and [heading] != guesses.get("source"):
        guesses["score"] = [heading]
        return {"outcome": "unordered"}
    if not heading and (
        name_key(compare) != "source" or not (table is None or "source" in guesses)
    ):
        raise InputError(
            f"--compare: {responses} has no column {compare!r}. "
            f"It can compare {listing(headings.values() or ['source'], most=30)}."
        )
    return {"compare": "source"}
