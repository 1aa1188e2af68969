"""A wide table: a row a participant, and for each stimulus a column of answers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.readers.exports import participants_rows
from tomphi.tables.filters import RowFilter
from tomphi.tables.sheets import HEADER_ROWS, Sheet
from tomphi.tables.table import Table, Wanted, find_tables
from tomphi.tables.text import listing, name_key

SLOT = "{stimulus}"
_WORDS = {
    "response": ("", "text", "answer", "response"),
    "score": ("points", "code", "accuracy", "correct", "rating", "score"),
}


def has_slot(wanted: Wanted) -> bool:
    return any(SLOT in heading for heading in wanted.columns.values())


def _matching(header: list[str], role: str, wanted: Wanted) -> dict[str, tuple[str, list[str]]]:
    """By key, each stimulus and the headings that could be its column."""
    usual = [form for word in _WORDS[role] for form in (f"{word} {SLOT}", f"{SLOT} {word}")]
    found: dict[str, tuple[str, list[str]]] = {}
    for pattern in [wanted.columns[role]] if role in wanted.columns else usual:
        parts = re.findall(rf"{re.escape(SLOT)}|[^\W_]+", pattern)
        regex = r"[\W_]*".join("(.{1,100}?)" if one == SLOT else one for one in parts)
        for heading in header if SLOT in parts else ():
            if fits := re.fullmatch(rf"[\W_]*{regex}[\W_]*", heading, re.IGNORECASE):
                name = heading if parts == [SLOT] else fits[1]
                headings = found.setdefault(name_key(name), (name, []))[1]
                if heading not in headings:
                    headings.append(heading)
    return found


def _only(sheet: Sheet, stimulus: str, role: str, headings: list[str]) -> str:
    if len(headings) > 1:
        pattern = re.sub(re.escape(stimulus), SLOT, headings[0], count=1, flags=re.IGNORECASE)
        raise InputError(
            f"{sheet.title}: {listing(headings)} could each be the {role} to {stimulus!r}. Give "
            f'the right ones\' pattern under [columns] in the study file, as {role} = "{pattern}".'
        )
    return headings[0]


def items(
    header: list[str], wanted: Wanted, known: Sequence[str]
) -> dict[str, dict[str, list[str]]]:
    """Each stimulus's candidate columns, under its name among the `known` stimuli if it is there.

    With no column of scores for each, one column holds the participant's score or condition.
    """
    if "response" in wanted.locate(header):
        return {}
    answers, scores = (_matching(header, role, wanted) for role in _WORDS)
    names = {name_key(name): name for name in known}
    paired = {
        names.get(key, name): {"response": headings, "score": scores[key][1]}
        for key, (name, headings) in answers.items()
        if key in scores and headings != scores[key][1]
    }
    shared = "score" in wanted.locate(header) or "score" not in wanted.required
    if (paired and "score" in wanted.required) or not shared:
        return paired
    return {names[k]: {"response": own} for k, (_, own) in answers.items() if k in names} or paired


def long_tables(
    sheet: Sheet, wanted: Wanted, known: Sequence[str], rows: RowFilter, notes: list[str]
) -> Iterator[Table]:
    """A table for each stimulus, as if the sheet had a row a response; none if it is not wide."""
    headers = ((row, items(row, wanted, known)) for row in sheet.rows[:HEADER_ROWS])
    header, found = next((pair for pair in headers if pair[1]), ([], {}))
    if (unknown := [name for name in found if name not in known]) and len(unknown) < len(found):
        notes.append(f"{sheet.path.name}: did not read {listing(unknown)}, which are not stimuli.")
        found = {name: own for name, own in found.items() if name in known}
    if not found:
        return
    keys = set(map(name_key, header))
    if unscored := [name for name in known if name_key(name) in keys and name not in found]:
        notes.append(f"{sheet.path.name}: did not read {listing(unscored)}, which have no scores.")
    own = {
        f"{role} {name}": _only(sheet, name, role, one)
        for name, two in found.items()
        for role, one in two.items()
    }
    per_item = {"stimulus", *next(iter(found.values()))}
    shared = [
        [one for one in part if one not in per_item] for part in (wanted.required, wanted.optional)
    ]
    mapped = {role: one for role, one in wanted.columns.items() if role not in per_item}
    asked = Wanted(
        [*own, *(one for one in shared[0] if one != "task")],
        [*shared[1], "task"],
        mapped | own,
        wanted.aliases,
    )
    table = participants_rows(find_tables([sheet], asked)[0], rows, notes)
    common = {role: role for role in (*shared[0], *shared[1]) if role in table}
    notes.append(f"{sheet.path.name}: read as a wide table, of the stimuli {listing(found)}.")
    for name, two in found.items():
        columns = common | {role: f"{role} {name}" for role in two}
        frame = pd.DataFrame({role: table.frame[one] for role, one in columns.items()})
        if "participant" not in frame:
            frame["participant"] = [f"{sheet.path.name}, {line}" for line in table.lines]
        headings = {role: table.headings[one] for role, one in columns.items()}
        yield replace(table, frame=frame.assign(stimulus=name), headings=headings)
