"""The workbook of Strachan et al. (2024): a sheet a test, a pair of columns an item."""

import re
from dataclasses import dataclass

from tomphi.errors import InputError
from tomphi.tables.sheets import HEADER_ROWS, Sheet
from tomphi.tables.text import listing, name_key

_HEADING = re.compile(r"(?P<variant>.*?)(?P<role>answer|score)(?P<number>\d{1,100})")
_SHEET_NAME = re.compile(r"(?:ToM[- ]?[A-Z]\s+)?(?P<task>.+?)(?:\s*[-–]\s*(?P<list>[A-Z]))?")
_JOINED = {"suppfalsebeliefperturbations": "False Belief"}  # as Li counts them (3.2)

# The faux pas test, which Li leaves out, and its extension; as `name_key` spells them.
FAUX_PAS = ("fauxpas", "belieflikelihood")
# What the workbook's coders wrote in place of a score. "LMM" is in it too, for "LLM".
_SUSPECT = "its coders suspect that a model wrote it (LLM)"
MARKS = {"na": "its coders could not score it (NA)", "llm": _SUSPECT, "lmm": _SUSPECT}

Columns = dict[tuple[str, int, str], int]  # positions, by variant, number and "answer" or "score"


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
    """Return a sheet's items, or none if it has no row of `Answer1`, `Score1`, ... headings.

    `ToM-B False Belief - A` is list A of the task `False Belief`, with stimuli A1, A2, ...
    `Mover_Answer1` is the stimulus `Mover 1`. Columns that are filled and unread go in `notes`.
    """
    located = _find_headings(sheet)
    if located is None:
        return []
    header_row, columns = located
    header_place = sheet.place(sheet.lines[header_row])
    task, list_letter = _task_and_list(sheet)
    first_column = min(columns.values())
    if first_column < 2:
        raise InputError(
            f"{header_place}: the answers must come after two columns, "
            "the respondent type and the session"
        )
    source, session = first_column - 2, first_column - 1
    width = max(map(len, sheet.rows))
    rows = [row + [""] * (width - len(row)) for row in sheet.rows]
    header = rows[header_row]
    body = list(zip(sheet.lines[header_row + 1 :], rows[header_row + 1 :], strict=True))
    answer_columns = [position for (_, _, role), position in columns.items() if role == "answer"]
    text_rows = [row for row in rows[:header_row] if any(row[c] for c in answer_columns)]
    other_columns = sorted(set(range(first_column, width)) - set(columns.values()))
    unread = [_column_name(c + 1) for c in other_columns if any(row[c] for _, row in body)]
    if unread and notes is not None:
        notes.append(
            f"{sheet.title}: the columns {listing(unread)} are not empty and were not read, "
            "since they have no heading such as Answer1 or Score1."
        )

    items = []
    for variant, number in sorted({key[:2] for key in columns}):
        for role, partner in (("answer", "score"), ("score", "answer")):
            if (variant, number, role) not in columns:
                prefix = _prefix(header[columns[variant, number, partner]])
                heading = f"{prefix}{role.title()}{number}"
                raise InputError(f"{header_place}: no column {heading!r}")
        answer = columns[variant, number, "answer"]
        score = columns[variant, number, "score"]
        stimulus = f"{list_letter}{number}"
        if variant:
            stimulus = f"{_prefix(header[answer]).strip('_- ')} {stimulus}"
        item = Item(
            task,
            stimulus,
            text=text_rows[-1][answer] if text_rows else "",
            column=_column_name(answer + 1),
            score_column=_column_name(score + 1),
            answers=[
                (line, row[source], row[session].removesuffix(".0"), row[answer], row[score])
                for line, row in body
                if row[answer] or row[score]
            ],
        )
        items.append(item)
    return items


def _task_and_list(sheet: Sheet) -> tuple[str, str]:
    match = _SHEET_NAME.fullmatch((sheet.name or sheet.path.stem).strip())
    task = match["task"] if match else sheet.path.stem
    list_letter = match["list"] if match else None
    return _JOINED.get(name_key(task), task), list_letter or ""


def _column_name(number: int) -> str:
    """As a spreadsheet letters it: 1 is A, and 27 is AA."""
    before, last = divmod(number - 1, 26)
    return (_column_name(before) if before else "") + chr(ord("A") + last)


def _prefix(heading: str) -> str:
    return re.sub(r"(?i)(answer|score)[\W_]*\d+\W*$", "", heading)


def _find_headings(sheet: Sheet) -> tuple[int, Columns] | None:
    """Return the index of the row of headings, and its columns.

    Variants count only in a row of nothing else: `rater_score1` may be any table's column.
    """
    for index, row in enumerate(sheet.rows[:HEADER_ROWS]):
        matches = [_HEADING.fullmatch(name_key(cell)) for cell in row]
        plain_roles = {match["role"] for match in matches if match and not match["variant"]}
        has_variants = len(plain_roles) < 2 and all(
            match or not cell for match, cell in zip(matches[2:], row[2:], strict=True)
        )
        columns: Columns = {}
        for position, match in enumerate(matches):
            if match and (not match["variant"] or (has_variants and position >= 2)):
                key = match["variant"], int(match["number"]), match["role"]
                if columns.setdefault(key, position) != position:
                    place = sheet.place(sheet.lines[index])
                    raise InputError(
                        f"{place}: two columns are named {row[position]!r}; rename one"
                    )
        answered = {variant for variant, _, role in columns if role == "answer"}
        scored = {variant for variant, _, role in columns if role == "score"}
        if answered & scored:
            return index, columns
    return None
