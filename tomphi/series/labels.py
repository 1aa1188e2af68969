"""The labels of a TPM's rows and columns."""

import re
from collections.abc import Callable

from tomphi.errors import InputError
from tomphi.tables.matrix import Matrix

MAX_LABEL_DIGITS = 600  # Python can be set to convert no more than 640


def state_label(state: int, nodes: int) -> str:
    """The nodes' values, first node first."""
    return "".join(str(state >> node & 1) for node in range(nodes))


def check_labels(matrix: Matrix, nodes: int) -> None:
    rows, columns = matrix.labels or [], matrix.names or []
    _check_order(rows, nodes, matrix.place, "row")
    if matrix.headed and len(columns) == 2**nodes:
        _check_order(columns, nodes, lambda at: f"{matrix.title}, column {columns[at]!r}", "column")
        if rows != columns and set(rows) == set(columns):
            raise InputError(f"{matrix.title}: the columns name the rows' states in another order")


def _check_order(labels: list[str], nodes: int, place: Callable[[int], str], what: str) -> None:
    """Those that are labelled with their states, or numbered, must be in the engine's order."""
    bits = [re.sub(r"\D", "", label) for label in labels]
    for row, one in enumerate(bits):
        if len(one) > MAX_LABEL_DIGITS:
            raise InputError(f"{place(row)}: the {what}'s label has too many digits to be a state")
    if all(bits) and [int(one) - int(bits[0]) for one in bits] == list(range(len(bits))):
        return
    if all(re.fullmatch(f"[01]{{1,{nodes}}}", one) for one in bits):
        for row, one in enumerate(bits):
            if one.zfill(nodes) != state_label(row, nodes):
                raise InputError(
                    f"{place(row)}: expected the state {state_label(row, nodes)}, not "
                    f"{labels[row]!r}. Order the {what}s so that the first node changes fastest."
                )
    elif all(label.isdecimal() for label in labels):
        raise InputError(f"{place(0)}: the {what}s are numbered, and are not in order")
