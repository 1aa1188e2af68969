"""What survey tools put around the answers: rows that are nobody's, and JSON."""

import ast
import json
import re
from contextlib import suppress

import numpy as np

from tomphi.errors import InputError
from tomphi.tables.filters import RowFilter
from tomphi.tables.sheets import cell_text
from tomphi.tables.table import Table
from tomphi.tables.text import listing, name_key, quantity

_WRAPPED = re.compile(r"""[{[]\s*["']""")
_QUALTRICS = {"responseid", "startdate", "recordeddate", "distributionchannel", "ipaddress"}
_NOBODYS_BITS = 1 | 2 | 8  # of Qualtrics' numeric Status: a preview, a test, spam
_EVENT_KINDS = ("zonetype", "responsetype")  # in Gorilla's first and second task builders


def _is_nobodys(status: str) -> bool:
    if status.isascii() and status.isdecimal() and len(status) < 4:
        return bool(int(status) & _NOBODYS_BITS)
    return bool(re.fullmatch("(.*(preview|spam).*|(survey)?test)", name_key(status)))


def _refuse_events(table: Table, column: str) -> None:
    """Gorilla logs a row for each event, and only the user knows which kind holds the answers."""
    kinds = table.frame[column].unique().tolist()
    if len(kinds) > 1:
        likely = max(kinds, key=lambda kind: ("text" in kind, kind == "response"))
        raise InputError(
            f"{table.sheet.title}, column {table.headings[column]!r}: the rows are events of "
            f"several kinds, {listing(kinds)}. Name the answers' own at the end of the study file:"
            f"\n[keep_rows]\n{json.dumps(table.headings[column])} = {json.dumps(likely)}"
        )


def participants_rows(table: Table, row_filter: RowFilter, notes: list[str]) -> Table:
    """Return `table` without filtered rows, Qualtrics' previews and jsPsych's other trials.

    A line about the previews or trials that were left out is added to `notes`.
    """
    table = row_filter.apply(table)
    columns = {name_key(heading): name for name, heading in table.headings.items()}
    kind_columns = [key for key in _EVENT_KINDS if key in columns]
    is_gorilla = kind_columns and ("zonetype" in kind_columns or "eventindex" in columns)
    if is_gorilla and not any(map(row_filter.names, kind_columns)):
        _refuse_events(table, columns[kind_columns[0]])
    left_out = np.zeros(len(table), bool)
    description = "previews, tests or spam"
    if columns.keys() & _QUALTRICS:
        for key in ("status", "distributionchannel"):
            if key in columns:
                statuses = table.labels(columns[key], blank=True)
                left_out |= np.array([_is_nobodys(status) for status in statuses], bool)
    if "trialtype" in columns and not row_filter.names("trialtype"):
        surveys = table.frame[columns["trialtype"]].str.fullmatch("survey(-text|-html-form)?")
        if surveys.any():
            left_out = ~surveys.to_numpy(bool)
            description = "trials that ask for no text"
    if left_out.any():
        notes.append(
            f"{table.sheet.path.name}: did not read {quantity(left_out.sum(), 'row')} of "
            f"{description}, from {table.sheet.row_at(table.lines[left_out][0])} on."
        )
    return table.select(~left_out)


def _parsed(cell: str) -> object:
    """Parse JSON, or what Python prints for it. Other text stays as it is."""
    if _WRAPPED.match(cell):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(cell)
    return cell


def answers(table: Table, key: str | None) -> list[str]:
    """Return each row's response as text.

    A cell such as {"Q0": "text"} gives its only field, or the one named `key` if it has several.
    """
    responses = []
    for row, cell in enumerate(table.texts("response", blank=True)):
        parsed = _parsed(cell)
        fields = dict(enumerate(parsed, 1)) if isinstance(parsed, list) else parsed
        if not isinstance(fields, dict):
            responses.append(cell)
            continue
        fields = {str(name): value for name, value in fields.items()}
        chosen = next(iter(fields)) if len(fields) == 1 else key
        if chosen not in fields or isinstance(fields[chosen], dict | list):
            raise InputError(
                f"{table.place(row, 'response')}: holds JSON with the fields {listing(fields)}. "
                'Name the one that is the answer\'s text in the study file: response_key = "...".'
            )
        text = "" if fields[chosen] is None else str(fields[chosen])
        responses.append(cell_text(text))
    return responses
