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

Candidates = dict[str, list[str]]  # by role, the headings that could be one stimulus's column


def has_slot(wanted: Wanted) -> bool:
    """Tell whether any of the user's headings is a pattern, with `{stimulus}` in it."""
    return any(SLOT in heading for heading in wanted.columns.values())


def _matching(header: list[str], role: str, wanted: Wanted) -> dict[str, tuple[str, list[str]]]:
    """Return each stimulus's name and the headings that could be its column, by `name_key`."""
    if role in wanted.columns:
        patterns = [wanted.columns[role]]
    else:
        patterns = [form for word in _WORDS[role] for form in (f"{word} {SLOT}", f"{SLOT} {word}")]
    stimuli: dict[str, tuple[str, list[str]]] = {}
    for pattern in patterns:
        parts = re.findall(rf"{re.escape(SLOT)}|[^\W_]+", pattern)
        if SLOT not in parts:
            continue
        regex = r"[\W_]*".join("(.{1,100}?)" if part == SLOT else part for part in parts)
        for heading in header:
            if match := re.fullmatch(rf"[\W_]*{regex}[\W_]*", heading, re.IGNORECASE):
                name = heading if parts == [SLOT] else match[1]
                _, headings = stimuli.setdefault(name_key(name), (name, []))
                if heading not in headings:
                    headings.append(heading)
    return stimuli


def _only_heading(sheet: Sheet, stimulus: str, role: str, headings: list[str]) -> str:
    if len(headings) > 1:
        pattern = re.sub(re.escape(stimulus), SLOT, headings[0], count=1, flags=re.IGNORECASE)
        raise InputError(
            f"{sheet.title}: {listing(headings)} could each be the {role} to {stimulus!r}. Give "
            f'the right ones\' pattern under [columns] in the study file, as {role} = "{pattern}".'
        )
    return headings[0]


def stimulus_columns(
    header: list[str], wanted: Wanted, known: Sequence[str]
) -> dict[str, Candidates]:
    """Return each stimulus's candidate columns in `header`, or none if the table is not wide.

    A stimulus goes by its name among the `known` ones if it is there. With no column of scores
    for each stimulus, one column holds the participant's score or condition.
    """
    located = wanted.locate(header)
    if "response" in located:
        return {}
    answers = _matching(header, "response", wanted)
    scores = _matching(header, "score", wanted)
    known_names = {name_key(name): name for name in known}
    paired = {
        known_names.get(key, name): {"response": headings, "score": scores[key][1]}
        for key, (name, headings) in answers.items()
        if key in scores and headings != scores[key][1]
    }
    if "score" in wanted.required and (paired or "score" not in located):
        return paired
    answers_only = {
        known_names[key]: {"response": headings}
        for key, (_, headings) in answers.items()
        if key in known_names
    }
    return answers_only or paired


def long_tables(
    sheet: Sheet, wanted: Wanted, known: Sequence[str], row_filter: RowFilter, notes: list[str]
) -> Iterator[Table]:
    """Yield a table for each stimulus, with a row a response, or none if `sheet` is not wide.

    `known` names the study's stimuli. What was read and what was not is added to `notes`.
    """
    stimuli = _stimuli_to_read(sheet, wanted, known, notes)
    if not stimuli:
        return
    stimulus_headings = {
        f"{role} {name}": _only_heading(sheet, name, role, headings)
        for name, candidates in stimuli.items()
        for role, headings in candidates.items()
    }
    # The other roles, such as the participant, have one column for all the stimuli.
    per_stimulus = {"stimulus", *next(iter(stimuli.values()))}
    required = [role for role in wanted.required if role not in per_stimulus]
    optional = [role for role in wanted.optional if role not in per_stimulus]
    mapped = {role: heading for role, heading in wanted.columns.items() if role not in per_stimulus}
    wide_columns = Wanted(
        required=[*stimulus_headings, *(role for role in required if role != "task")],
        optional=[*optional, "task"],
        columns=mapped | stimulus_headings,
        aliases=wanted.aliases,
    )
    table = participants_rows(find_tables([sheet], wide_columns)[0], row_filter, notes)
    shared = {role: role for role in required + optional if role in table}
    notes.append(f"{sheet.path.name}: read as a wide table, of the stimuli {listing(stimuli)}.")
    for name, candidates in stimuli.items():
        columns = shared | {role: f"{role} {name}" for role in candidates}
        frame = pd.DataFrame({role: table.frame[column] for role, column in columns.items()})
        if "participant" not in frame:
            frame["participant"] = [f"{sheet.path.name}, {line}" for line in table.lines]
        headings = {role: table.headings[column] for role, column in columns.items()}
        yield replace(table, frame=frame.assign(stimulus=name), headings=headings)


def _stimuli_to_read(
    sheet: Sheet, wanted: Wanted, known: Sequence[str], notes: list[str]
) -> dict[str, Candidates]:
    for header in sheet.rows[:HEADER_ROWS]:
        stimuli = stimulus_columns(header, wanted, known)
        if stimuli:
            break
    else:
        return {}
    unknown = [name for name in stimuli if name not in known]
    if 0 < len(unknown) < len(stimuli):
        notes.append(f"{sheet.path.name}: did not read {listing(unknown)}, which are not stimuli.")
        stimuli = {name: candidates for name, candidates in stimuli.items() if name in known}
    header_keys = set(map(name_key, header))
    unscored = [name for name in known if name_key(name) in header_keys and name not in stimuli]
    if unscored:
        notes.append(f"{sheet.path.name}: did not read {listing(unscored)}, which have no scores.")
    return stimuli
