"""The workbook of Strachan et al. (2024): a sheet a test, a pair of columns an item."""

import re
from dataclasses import dataclass

from tomphi.errors import InputError
from tomphi.tables.sheets import HEADER_ROWS, Sheet
from tomphi.tables.text import listing, name_key

_HEADING = re.compile(r"(.*?)(answer|score)(\d{1,100})")
_SHEET_NAME = re.compile(r"(?:ToM[- ]?[A-Z]\s+)?(?P<task>.+?)(?:\s*[-–]\s*(?P<list>[A-Z]))?")
_JOINED = {"suppfalsebeliefperturbations": "False Belief"}  # as Li counts them (3.2)

# The faux pas test, which Li leaves out, and its extension; as `name_key` spells them.
FAUX_PAS = ("fauxpas", "belieflikelihood")
# What the workbook's coders wrote in place of a score. "LMM" is in it too, for "LLM".
_SUSPECT = "its coders suspect that a model wrote it (LLM)"
MARKS = {"na": "its coders could not score it (NA)", "llm": _SUSPECT, "lmm": _SUSPECT}

Columns = dict[tuple[str, int, str], int]  # the position of a variant, number and half


@dataclass(frozen=True)
class Item:
    """One stimulus of a sheet and what each respondent wrote under it."""

    task: str
    stimulus: str
    text: str
    column: str  # the letter of its answers' column
    score_column: str
    answers: list[tuple[int, str, str, str, str]]  # row, source, participant, response, score


def read_items(sheet: Sheet, notes: list[str] | None = None) -> list[Item]:
    """The items of a sheet; none if it has no row of `Answer1`, `Score1`, ... headings.

    `ToM-B False Belief - A` is list A of the task `False Belief`, with stimuli A1, A2, ...
    `Mover_Answer1` is the stimulus `Mover 1`. Columns that are filled and unread go in `notes`.
    """
    found = _find_headings(sheet)
    if found is None:
        return []
    at, columns = found
    name = _SHEET_NAME.fullmatch((sheet.name or sheet.path.stem).strip())
    task, which = (name["task"], name["list"] or "") if name else (sheet.path.stem, "")
    task = _JOINED.get(name_key(task), task)
    first = min(columns.values())
    if first < 2:
        raise InputError(
            f"{sheet.place(sheet.lines[at])}: the answers must come after two columns, "
            "the respondent type and the session"
        )
    width = max(map(len, sheet.rows))
    rows = [row + [""] * (width - len(row)) for row in sheet.rows]
    body = list(zip(sheet.lines[at + 1 :], rows[at + 1 :], strict=True))
    starts = [position for (*_, half), position in columns.items() if half == "answer"]
    above = [row for row in rows[:at] if any(row[position] for position in starts)]
    others = sorted(set(range(first, width)) - set(columns.values()))
    unread = [_column_name(c + 1) for c in others if any(row[c] for _, row in body)]
    if unread and notes is not None:
        notes.append(
            f"{sheet.title}: the columns {listing(unread)} are not empty and were not read, "
            "since they have no heading such as Answer1 or Score1."
        )

    items = []
    for variant, number in sorted({key[:2] for key in columns}):
        for half, other in (("answer", "score"), ("score", "answer")):
            if (variant, number, half) not in columns:
                prefix = _prefix(rows[at][columns[variant, number, other]])
                heading = f"{prefix}{half.title()}{number}"
                raise InputError(f"{sheet.place(sheet.lines[at])}: no column {heading!r}")
        answer, score = columns[variant, number, "answer"], columns[variant, number, "score"]
        answers = [
            (line, row[first - 2], row[first - 1].removesuffix(".0"), row[answer], row[score])
            for line, row in body
            if row[answer] or row[score]
        ]
        text = above[-1][answer] if above else ""
        label = _prefix(rows[at][answer]).strip("_- ") + " " if variant else ""
        letters = _column_name(answer + 1), _column_name(score + 1)
        items.append(Item(task, f"{label}{which}{number}", text, *letters, answers))
    return items


def _column_name(number: int) -> str:
    """As a spreadsheet letters it: 1 is A, and 27 is AA."""
    before, last = divmod(number - 1, 26)
    return (_column_name(before) if before else "") + chr(ord("A") + last)


def _prefix(heading: str) -> str:
    return re.sub(r"(?i)(answer|score)[\W_]*\d+\W*$", "", heading)


def _find_headings(sheet: Sheet) -> tuple[int, Columns] | None:
    """Variants count only in a row of nothing else: `rater_score1` may be any table's column."""
    for at, row in enumerate(sheet.rows[:HEADER_ROWS]):
        headings = [_HEADING.fullmatch(name_key(cell)) for cell in row]
        plain = {heading[2] for heading in headings if heading and not heading[1]}
        variants = len(plain) < 2 and all(
            heading or not cell for heading, cell in zip(headings[2:], row[2:], strict=True)
        )
        columns: Columns = {}
        for position, heading in enumerate(headings):
            if heading and (not heading[1] or (variants and position >= 2)):
                key = heading[1], int(heading[3]), heading[2]
                if columns.setdefault(key, position) != position:
                    place = sheet.place(sheet.lines[at])
                    raise InputError(
                        f"{place}: two columns are named {row[position]!r}; rename one"
                    )
        halves = {(variant, half) for variant, _, half in columns}
        if any((variant, "score") in halves for variant, half in halves if half == "answer"):
            return at, columns
    return None
