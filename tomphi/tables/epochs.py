"""Which rows of a table follow each other in time. No transition may lead from epoch to epoch."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.tables.grid import Grid
from tomphi.tables.large import FIRST_ROWS
from tomphi.tables.matrix import Choice, Matrix, holds_numbers, is_named_as_counter
from tomphi.tables.signals import LEAST_STEPS
from tomphi.tables.text import name_key

_MARKS = re.compile(
    r"(epoch|trial|segment|block|run|session|recording|condition|subject|participant)s?"
    r"(id|no|nr|num|number|index|idx)?"
)


def epoch_columns(grid: Grid, choice: Choice, taken: Collection[int] = ()) -> list[int]:
    """Those whose change ends an epoch: the one that the user names, and any named like one."""
    others = {*taken, *choice.positions(grid, "columns"), *choice.positions(grid, "keep")}
    alike = (at for at, name in enumerate(grid.headings) if _MARKS.fullmatch(name_key(name)))
    return sorted({*choice.positions(grid, "epoch"), *(at for at in alike if at not in others)})


def _times(grid: Grid, unused: list[int]) -> list[int]:
    """The columns that are named like a time, and the rows' own numbers."""
    named = [at for at in unused if is_named_as_counter(grid, at, first=not at)]
    if 0 in unused and any(grid.headings) and not grid.headings[0]:
        named.append(0)
    return [at for at in named if name_key(grid.headings[at]) != "state"]


def _gaps(grid: Grid, at: int, choice: Choice, order: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """Where a regular time skips points. One that goes back within an epoch is refused."""
    steps, name = np.diff(grid.numbers([at])[order, 0]), [grid.names[at]]
    if (back := joined & (steps < 0)).any():
        raise InputError(
            f"{grid.place(order[back.argmax() + 1], at)}: the time goes back. Put the rows in time "
            f"order or, if an epoch begins there, say {choice.spell('epoch', name)}. If this "
            f"column is no time, say {choice.spell('drop', name)}."
        )
    usual = np.median(steps[joined]) if joined.any() else 0
    regular = usual and (np.abs(steps[joined] - usual) < 0.35 * usual).mean() > 0.8
    return np.asarray(joined & (steps > 1.5 * usual) & bool(regular))


def _ends(grid: Grid, at: int, choice: Choice, order: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """Where a label changes. A column that counts rows ends an epoch where it starts again."""
    ends = joined & (np.diff(grid.labels([at])[0].codes[order]) != 0)
    if 2 * ends.sum() <= joined.sum():
        return np.asarray(ends)
    if holds_numbers(grid.columns[at]):
        ends = joined & (np.diff(grid.numbers([at])[order, 0]) < 0)
    if 4 * ends.sum() > joined.sum():
        raise InputError(
            f"{grid.title}: most rows have another {grid.names[at]!r} than the row before. Sort "
            "the table so that each epoch's rows stand together."
        )
    return np.asarray(ends)


def _refuse_spells(
    grid: Grid, at: int, choice: Choice, order: np.ndarray, joined: np.ndarray
) -> None:
    """Words that change now and then may name epochs, and so may numbers that never come back."""
    numeric, first = holds_numbers(grid.columns[at]), list(grid.columns[at][:FIRST_ROWS])
    restless = 2 * sum(a != b for a, b in pairwise(first)) > len(first)
    if "" in first or (numeric and restless):
        return  # markers or a signal, which need not be read
    (labels,), name = grid.labels([at]), [grid.names[at]]
    steps = np.diff(pd.factorize(labels.codes[order])[0])  # under 0 where a value comes back
    if numeric and (steps[joined] < 0).any():
        return
    changes = joined & (steps != 0)
    if 0 < 2 * changes.sum() <= joined.sum() and "" not in labels.categories:
        raise InputError(
            f"{grid.place(order[changes.argmax() + 1], at)}: this label changes here. If an epoch "
            f"ends where it does, say {choice.spell('epoch', name)}; if time runs on, "
            f"{choice.spell('drop', name)}."
        )


def divide(
    grid: Grid,
    matrix: Matrix,
    choice: Choice,
    taken: Sequence[int] = (),
    order: np.ndarray | None = None,
    joined: np.ndarray | None = None,
) -> tuple[Matrix, np.ndarray]:
    """The matrix without its clocks, and whether each next row goes on in the same epoch.

    A caller that has `taken` columns for labels gives the rows' `order`, and what is `joined` yet.
    """
    order = np.arange(len(matrix.values)) if order is None else order
    joined = np.ones(len(order) - 1, bool) if joined is None else joined
    if grid.joined is not None:
        joined = joined & grid.joined
    marks, notes = epoch_columns(grid, choice, taken), list(matrix.notes)
    settled = {*taken, *marks, *matrix.positions, *grid.unfit, *choice.positions(grid, "drop")}
    unused = [at for at in range(len(grid.names)) if at not in settled]
    times = _times(grid, unused)
    for at in [*marks, *(at for at in times if holds_numbers(grid.columns[at]))]:
        find, verb = (_ends, "changes") if at in marks else (_gaps, "skips")
        if (ends := find(grid, at, choice, order, joined)).any():
            joined = joined & ~ends
            notes.append(f"Where {grid.names[at]!r} {verb}, an epoch ends.")
    for at in unused:
        if at not in times:
            _refuse_spells(grid, at, choice, order, joined)
    return _without_clocks(replace(matrix, notes=notes), order, joined), joined


def _without_clocks(matrix: Matrix, order: np.ndarray, joined: np.ndarray) -> Matrix:
    """A time may begin again in each epoch."""
    if joined.sum() < LEAST_STEPS or joined.all():
        return matrix
    rising = [(np.diff(column[order]) > 0)[joined].all() for column in matrix.values.T]
    clocks = [at for at in np.flatnonzero(rising).tolist() if at not in matrix.vouched]
    return matrix.without(clocks, "as they rise throughout each epoch") if clocks else matrix
