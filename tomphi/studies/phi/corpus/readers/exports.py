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


def participants_rows(table: Table, rows: RowFilter, notes: list[str]) -> Table:
    """Without what the study filters out, Qualtrics' previews, and jsPsych's other trials."""
    table = rows.apply(table)
    columns = {name_key(heading): name for name, heading in table.headings.items()}
    kinds = [key for key in _EVENT_KINDS if key in columns]
    if (
        kinds
        and ("zonetype" in kinds or "eventindex" in columns)
        and not any(map(rows.names, kinds))
    ):
        _refuse_events(table, columns[kinds[0]])
    other, what = np.zeros(len(table), bool), "previews, tests or spam"
    for key in ("status", "distributionchannel") if columns.keys() & _QUALTRICS else ():
        if key in columns:
            other |= np.array(list(map(_is_nobodys, table.labels(columns[key], blank=True))), bool)
    if "trialtype" in columns and not rows.names("trialtype"):
        surveys = table.frame[columns["trialtype"]].str.fullmatch("survey(-text|-html-form)?")
        if surveys.any():
            other, what = ~surveys.to_numpy(bool), "trials that ask for no text"
    if other.any():
        notes.append(
            f"{table.sheet.path.name}: did not read {quantity(other.sum(), 'row')} of {what}, "
            f"from line {table.lines[other][0]} on."
        )
    return table.select(~other)


def _parsed(cell: str) -> object:
    """JSON, or what Python prints for it. Other text stays as it is."""
    for parse in (json.loads, ast.literal_eval) if _WRAPPED.match(cell) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell)
    return cell


def answers(table: Table, key: str | None) -> list[str]:
    """The responses. Of one such as {"Q0": "text"}, the text: under `key`, if there are several."""
    found, cells = [], table.texts("response", blank=True)
    for row, cell in enumerate(cells):
        parsed = _parsed(cell)
        fields = dict(enumerate(parsed, 1)) if isinstance(parsed, list) else parsed
        if not isinstance(fields, dict):
            found.append(cell)
            continue
        fields = {str(name): value for name, value in fields.items()}
        only = next(iter(fields)) if len(fields) == 1 else key
        if only not in fields or isinstance(fields[only], dict | list):
            raise InputError(
                f"{table.place(row, 'response')}: holds JSON with the fields {listing(fields)}. "
                'Name the one that is the answer\'s text in the study file: response_key = "...".'
            )
        text = "" if fields[only] is None else str(fields[only])
        found.append(cell_text(text))
    return found
