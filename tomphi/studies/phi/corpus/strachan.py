"""The workbook of Strachan et al. (2024): a sheet a test, a pair of columns an item."""

import re
from dataclasses import dataclass

from tomphi.errors import InputError
from tomphi.tables.sheets import HEADER_ROWS, Sheet
from tomphi.tables.text import name_key

_HEADING = re.compile(r"(answer|score)(\d{1,100})")
_SHEET_NAME = re.compile(r"(?:ToM[- ]?[A-Z]\s+)?(?P<task>.+?)(?:\s*[-–]\s*(?P<list>[A-Z]))?")


@dataclass(frozen=True)
class Item:
    """One stimulus of a sheet and what each respondent wrote under it."""

    task: str
    stimulus: str
    text: str
    column: str  # the letter of its answers' column
    score_column: str
    answers: list[tuple[int, str, str, str, str]]  # row, source, participant, response, score


def read_items(sheet: Sheet) -> list[Item]:
    """The items of a sheet; none if it has no row of `Answer1`, `Score1`, ... headings.

    `ToM-B False Belief - A` is list A of the task `False Belief`, with stimuli A1, A2, ...
    """
    from openpyxl.utils import get_column_letter

    found = _find_headings(sheet)
    if found is None:
        return []
    at, columns = found
    name = _SHEET_NAME.fullmatch((sheet.name or sheet.path.stem).strip())
    task, which = (name["task"], name["list"] or "") if name else (sheet.path.stem, "")
    first = min(columns.values())
    if first < 2:
        raise InputError(
            f"{sheet.place(sheet.lines[at])}: the answers must come after two columns, "
            "the respondent type and the session"
        )
    width = max(map(len, sheet.rows))
    rows = [row + [""] * (width - len(row)) for row in sheet.rows]
    body = list(zip(sheet.lines[at + 1 :], rows[at + 1 :], strict=True))
    starts = [position for (half, _), position in columns.items() if half == "answer"]
    above = [row for row in rows[:at] if any(row[position] for position in starts)]

    items = []
    for number in sorted({number for _, number in columns}):
        for half in ("answer", "score"):
            if (half, number) not in columns:
                heading = f"{half.title()}{number}"
                raise InputError(f"{sheet.place(sheet.lines[at])}: no column {heading!r}")
        answer, score = columns["answer", number], columns["score", number]
        answers = [
            (line, row[first - 2], row[first - 1].removesuffix(".0"), row[answer], row[score])
            for line, row in body
            if row[answer] or row[score]
        ]
        text = above[-1][answer] if above else ""
        letters = get_column_letter(answer + 1), get_column_letter(score + 1)
        items.append(Item(task, f"{which}{number}", text, *letters, answers))
    return items


def _find_headings(sheet: Sheet) -> tuple[int, dict[tuple[str, int], int]] | None:
    for at, row in enumerate(sheet.rows[:HEADER_ROWS]):
        columns: dict[tuple[str, int], int] = {}
        for position, cell in enumerate(row):
            heading = _HEADING.fullmatch(name_key(cell))
            if heading and columns.setdefault((heading[1], int(heading[2])), position) != position:
                place = sheet.place(sheet.lines[at])
                raise InputError(f"{place}: two columns are named {cell!r}; rename one")
        if {half for half, _ in columns} == {"answer", "score"}:
            return at, columns
    return None
