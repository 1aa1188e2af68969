"""What survey tools put around the answers: rows that are nobody's, and JSON."""

import ast
import json
import re
from contextlib import suppress

import numpy as np

from tomphi.errors import InputError
from tomphi.tables import Table, name_key
from tomphi.tables.sheets import cell_text
from tomphi.tables.text import listing, quantity

_WRAPPED = re.compile(r"""[{[]\s*["']""")
_NOBODYS = {  # in Qualtrics: a column, and its values in rows that no participant made
    "status": {"surveypreview", "surveytest", "spam"},
    "distributionchannel": {"preview", "test"},
}


def participants_rows(table: Table, notes: list[str]) -> Table:
    """Without Qualtrics' previews, and jsPsych's trials that ask for no text."""
    columns = {name_key(heading): name for name, heading in table.headings.items()}
    other, what = np.zeros(len(table), bool), "previews, tests or spam"
    for column in columns.keys() & _NOBODYS.keys() if "responseid" in columns else ():
        other |= table.frame[columns[column]].map(name_key).isin(_NOBODYS[column]).to_numpy()
    if "trialtype" in columns:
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
