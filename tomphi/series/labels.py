"""The labels of a TPM's rows."""

import re
from collections.abc import Callable

from tomphi.errors import InputError

MAX_LABEL_DIGITS = 600  # Python can be set to convert no more than 640


def state_label(state: int, nodes: int) -> str:
    """The nodes' values, first node first."""
    return "".join(str(state >> node & 1) for node in range(nodes))


def check_order(labels: list[str], nodes: int, place: Callable[[int], str]) -> None:
    """Rows that are labelled with their states, or numbered, must be in the engine's order."""
    bits = [re.sub(r"\D", "", label) for label in labels]
    for row, one in enumerate(bits):
        if len(one) > MAX_LABEL_DIGITS:
            raise InputError(f"{place(row)}: the row's label has too many digits to be a state")
    if all(bits) and [int(one) - int(bits[0]) for one in bits] == list(range(len(bits))):
        return
    if all(re.fullmatch(f"[01]{{1,{nodes}}}", one) for one in bits):
        for row, one in enumerate(bits):
            if one.zfill(nodes) != state_label(row, nodes):
                raise InputError(
                    f"{place(row)}: expected the state {state_label(row, nodes)}, not "
                    f"{labels[row]!r}. Order the rows so that the first node changes fastest."
                )
    elif all(label.isdecimal() for label in labels):
        raise InputError(f"{place(0)}: the rows are numbered, and are not in order")
