"""Which of a table's columns is which: the guesses that `tomphi init` offers."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.readers import wide
from tomphi.studies.phi.corpus.readers.raw import ALIASES
from tomphi.studies.phi.corpus.scoring.scores import score_key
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


def read_largest_table(path: Path, encoding: str | None) -> Table:
    """Read a file's largest sheet under its own headings. One with no header is refused."""
    sheets = read_sheets(path, [word for words in _LIKELY.values() for word in words], encoding)
    largest = max(sheets, key=lambda sheet: len(sheet.rows))
    table = find_tables([largest], Wanted((), (), {}, {}))[0]
    columns = list(table.frame.items())
    number_as_heading = any(
        is_number(heading) and cells.map(is_number).mean() > 0.5 for heading, cells in columns
    )
    headings_among_cells = sum((cells == heading).any() for heading, cells in columns)
    if number_as_heading or headings_among_cells > 1:
        raise InputError(
            f"{largest.title}: seems to have no header. Put a row of headings above its columns, "
            "such as stimulus, response and score."
        )
    return table


def _suggests(heading: str, name: str) -> bool:
    key = name_key(heading)
    likely = _LIKELY[name]
    words = set(re.findall("[a-z]+", heading.lower()))
    return key.startswith(likely) or key.endswith(likely) or not words.isdisjoint(likely)


def _guess(table: Table, names: list[str], longest: str = "response") -> Candidates:
    """Try our own headings first, then suggestive ones, and then what a column holds."""
    spare = list(table.frame)
    guesses: Candidates = {}

    def offer(name: str, headings: list[str]) -> None:
        """The first offer for a name stands, and a lone heading is then no longer spare."""
        if headings and name in names and name not in guesses:
            guesses[name] = list(dict.fromkeys(headings))
            if len(guesses[name]) == 1:
                spare.remove(headings[0])

    def holding(fits: Callable[[set[str]], bool]) -> list[str]:
        return [heading for heading in spare if fits(set(table.frame[heading]) - {""})]

    for name in names:
        if name == "text" and longest != "text":
            continue
        if name != "response":  # which `answer` rivals
            offer(name, [heading for heading in spare if name_key(heading) == name])
        usual = set(map(name_key, ALIASES.get(name, ())))
        offer(name, [heading for heading in spare if name_key(heading) in usual])
    for name in names:
        suggestive = [heading for heading in spare if _suggests(heading, name)]
        if name == "response":
            suggestive = [heading for heading in suggestive if _is_prose(table, heading)]
        elif name == "score" and suggestive:
            for heading in holding(_scores_up_to(2)):
                if not any(_suggests(heading, other) for other in _LIKELY):
                    suggestive.append(heading)
        offer(name, suggestive)
    offer("score", holding(_scores_up_to(2)))
    offer("source", holding(_some_human))
    offer("score", holding(_scores_up_to(10)))
    by_length = sorted(spare, key=lambda heading: -_length(table, heading))
    prose = [heading for heading in by_length if _is_prose(table, heading)]
    offer(longest, prose or by_length[:1])
    return guesses


def _is_prose(table: Table, heading: str) -> bool:
    """A column such as `ResponseId` or `response_time` has no answer of two words."""
    return any(count_words(cell) > 1 for cell in table.frame[heading]) and any(
        map(str.isalpha, "".join(table.frame[heading][:100]))
    )


def _scores_up_to(top: int) -> Callable[[set[str]], bool]:
    scale = {0.5, *range(top + 1)}
    return lambda cells: len(cells) > 1 and all(score_key(cell) in scale for cell in cells)


def _some_human(cells: set[str]) -> bool:
    return len(cells) <= 30 and "human" in map(name_key, cells)


def _length(table: Table, heading: str) -> int:
    return sum(map(len, table.frame[heading]))


def guess_stimulus_columns(table: Table) -> Candidates:
    """Return the candidate headings for text, stimulus and task in a table of stimuli."""
    return _guess(table, ["text", "stimulus", "task"], longest="text")


def guess_response_columns(table: Table, stimuli: Path | None, encoding: str | None) -> Candidates:
    """Return the candidate headings for each column of a table of responses.

    A wide table's answers, scores and stimuli are found by their pattern, with no mapping. The
    file `stimuli`, if there is one, has the names by which to recognise them.
    """
    known: list[str] = []
    if stimuli is not None:
        texts = read_largest_table(stimuli, encoding)
        for heading in guess_stimulus_columns(texts).get("stimulus", []):
            known += texts.labels(heading, blank=True)
    header = list(table.frame)
    if not wide.stimulus_columns(header, Wanted(["response"], (), {}, ALIASES), known):
        names = ["participant", "score", "response", "text", "stimulus", "task", "source"]
        return _guess(table, [*names, "condition"])
    scored = wide.stimulus_columns(header, Wanted(["response", "score"], (), {}, ALIASES), known)
    if not scored:
        return _guess(table, ["participant", "source", "condition", "score"])
    taken = set()
    for candidates in scored.values():
        for headings in candidates.values():
            taken.update(headings)
    rest = replace(table, frame=table.frame.drop(columns=list(taken)))
    return _guess(rest, ["participant", "source", "condition"]) | {"score": ["score"]}


def unusual(guesses: Candidates) -> Candidates:
    """Return the guesses that need a mapping: those with rivals, or under an unusual heading."""
    return {
        name: headings
        for name, headings in guesses.items()
        if len(headings) > 1
        or name_key(headings[0]) not in map(name_key, (name, *ALIASES.get(name, ())))
    }


def choose_outcome(
    responses: Path, table: Table | None, guesses: Candidates, compare: str | None
) -> dict[str, str]:
    """Return the study keys that make conditions the outcome, and point `guesses` at their column.

    Conditions are the outcome where `compare` names a column or "source", or there is no score.
    `table` is that of the file `responses`, or None for a workbook in Strachan's layout.
    """
    if compare is None:
        if "score" not in guesses and "condition" in guesses:
            guesses["score"] = guesses["condition"]
            return {"outcome": "unordered"}
        return {}
    headings = {} if table is None else {name_key(heading): heading for heading in table.frame}
    heading = headings.get(name_key(compare))
    if heading and [heading] != guesses.get("source"):
        guesses["score"] = [heading]
        return {"outcome": "unordered"}
    has_sources = table is None or "source" in guesses
    if heading or (name_key(compare) == "source" and has_sources):
        return {"compare": "source"}
    raise InputError(
        f"--compare: {responses} has no column {compare!r}. "
        f"It can compare {listing(headings.values() or ['source'], most=30)}."
    )
