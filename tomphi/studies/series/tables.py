"""One file of signals: its labels, its channels, and which of its rows follow each other."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.series.settings import SeriesStudy
from tomphi.tables import signals
from tomphi.tables.grid import Grid
from tomphi.tables.matrix import (
    Choice,
    Matrix,
    holds_numbers,
    is_named_as_counter,
    matrix_of,
    read_grid,
)
from tomphi.tables.sheets import cell_text
from tomphi.tables.table import Wanted, no_column
from tomphi.tables.text import label_key, listing

ALL = "all"  # the network of a study that names none
ALIASES = {
    "subject": ("subject id", "participant", "participant id", "sub"),
    "condition": ("group",),
    "recording": ("run", "session"),
    "epoch": ("trial", "segment"),
    "file": ("path", "file name"),
}
ADVICE = " Give your own headings under [columns] in the study file."


@dataclass(frozen=True)
class Signals:
    """`order` has the rows subject by subject, and `labels` and `joined` are in that order."""

    matrix: Matrix
    networks: dict[str, list[int]]  # each one's columns
    order: np.ndarray
    labels: dict[str, pd.Categorical]
    joined: np.ndarray  # whether the next row is the next time point of the same epoch


def wanted(study: SeriesStudy, required: Sequence[str], optional: Sequence[str]) -> Wanted:
    own = study.columns.model_dump(exclude_none=True, include={*required, *optional})
    return Wanted(required, optional, own, ALIASES)


def _as_key(option: str, names: Sequence[str]) -> str:
    fixed = {"transpose": "transpose = true", "no-transpose": "transpose = false"}
    key = "channels" if option == "columns" else option
    return fixed.get(option) or (f"{key} = {json.dumps(list(names))}" if names else key)


def cleaned(cells: pd.Categorical, place: Callable[[int], str]) -> pd.Categorical:
    """Labels, in which a spreadsheet's `7.0` is `7`. None is empty, or another misspelt."""
    names = [re.sub(r"^(-?\d+)[.,]0$", r"\1", cell_text(name)) for name in cells.categories]
    seen: dict[str, str] = {}
    for code, name in enumerate(names):
        other = seen.setdefault(label_key(name), name)
        if name.casefold() in ("", "na", "n/a", "nan") or other != name:
            cause = f"is {name!r}, and elsewhere {other!r}" if other != name else "has no value"
            raise InputError(f"{place(int((cells.codes == code).argmax()))}: {cause}")
    codes, distinct = pd.factorize(pd.Index(names))
    return pd.Categorical.from_codes(codes[cells.codes], distinct)


def _networks(grid: Grid, study: SeriesStudy) -> dict[str, list[int]]:
    """The positions of the channels that the study names, with `*` for any characters."""

    def positions(name: str, channels: Sequence[str]) -> list[int]:
        found: list[int] = []
        for channel in channels:
            pattern = channel.replace("[", "[[]")
            alike = [at for at, own in enumerate(grid.names) if fnmatchcase(own, pattern)]
            found += alike if alike and "*" in channel else grid.positions([channel], name)
        if len(set(found)) < len(found):
            twice = next(at for at in found if found.count(at) > 1)
            raise InputError(f"{name}: {grid.names[twice]!r} is listed twice")
        return found

    if study.channels:
        return {ALL: positions("channels", study.channels)}
    return {name: positions(f"networks.{name}", own) for name, own in study.networks.items()}


def _gaps(grid: Grid, at: int, order: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """Where a regular time skips points. One that goes back within an epoch is refused."""
    steps = np.diff(grid.numbers([at])[order, 0])
    if (back := joined & (steps < 0)).any():
        raise InputError(
            f"{grid.place(order[back.argmax() + 1], at)}: the time goes back. Put the rows in time "
            "order, or mark their epochs in a column `epoch`. If this column is no time, say "
            f"{_as_key('drop', [grid.names[at]])}."
        )
    usual = np.median(steps[joined]) if joined.any() else 0
    regular = usual and (np.abs(steps[joined] - usual) < 0.35 * usual).mean() > 0.8
    return np.asarray(joined & (steps > 1.5 * usual) & bool(regular))


def _without_times(matrix: Matrix, order: np.ndarray, joined: np.ndarray) -> Matrix:
    """A time may begin again in each epoch."""
    if joined.sum() < signals.LEAST_STEPS:
        return matrix
    rising = [(np.diff(column[order]) > 0)[joined].all() for column in matrix.values.T]
    times = [at for at in np.flatnonzero(rising).tolist() if at not in matrix.vouched]
    return matrix.without(times, "as they rise throughout each epoch") if times else matrix


def _labels(grid: Grid, found: dict[str, int]) -> dict[str, pd.Categorical]:
    cells = grid.labels(list(found.values())) if found else []
    return {
        role: cleaned(own, partial(grid.place, column=at))
        for (role, at), own in zip(found.items(), cells, strict=True)
    }


def _times(grid: Grid, study: SeriesStudy, others: list[int]) -> list[int]:
    """The columns that are named like a time, and that the study does not name."""
    named = {*others, *grid.positions(study.drop, "drop"), *grid.positions(study.keep, "keep")}
    alike = (at for at in range(len(grid.names)) if is_named_as_counter(grid, at, not at))
    return [at for at in alike if at not in named and holds_numbers(grid.columns[at])]


def _columns_of(named: dict[str, list[int]], matrix: Matrix) -> dict[str, list[int]]:
    """Each network's columns of the matrix, from its positions in the file."""
    place = {at: column for column, at in enumerate(matrix.positions)}
    networks = {name: [place[at] for at in own if at in place] for name, own in named.items()}
    for name, own in (networks := networks or {ALL: list(place.values())}).items():
        if len(own) < 2:
            raise InputError(
                f"{matrix.title}: the network {name!r} needs two channels, and has "
                f"{listing(map(matrix.name, own)) or 'none'}. {' '.join(matrix.notes)}"
            )
    return networks


def read_signals(path: Path, study: SeriesStudy, roles: Wanted, long: bool) -> Signals:
    """`roles` are the columns that hold labels. A `long` table holds many recordings."""
    how = (True, study.sheet, False) if long else (study.header, study.sheet, bool(study.transpose))
    grid = read_grid(path, *how, study.encoding)
    if isinstance(grid, Matrix):
        raise InputError(f"{path}: expected time by channels, got shape {grid.values.shape}")
    if roles.missing(grid.headings):
        raise InputError(f"{no_column(grid.title, grid.headings, roles)}{ADVICE}")
    found, named = roles.locate(grid.headings), _networks(grid, study)
    listed = sorted({at for own in named.values() for at in own})
    choice = Choice(listed, study.drop, study.keep, _as_key)
    matrix = matrix_of(grid, choice, list(found.values()))
    signals.refuse_missing(matrix)
    if not long and study.transpose is None:
        matrix = signals.upright(matrix, choice)

    labels, order = _labels(grid, found), np.arange(len(matrix.values))
    if "subject" in labels:
        order = np.argsort(labels["subject"].codes, kind="stable")
    labels = {role: own[order] for role, own in labels.items()}
    joined = np.ones(len(order) - 1, bool)
    for own in labels.values():
        joined &= own.codes[1:] == own.codes[:-1]
    for at in _times(grid, study, [*found.values(), *listed]):
        if (gaps := _gaps(grid, at, order, joined)).any():
            joined &= ~gaps
            note = f"Where {grid.names[at]!r} skips, an epoch ends."
            matrix = replace(matrix, notes=[*matrix.notes, note])
    matrix = signals.only_signals(_without_times(matrix, order, joined), choice)
    return Signals(matrix, _columns_of(named, matrix), order, labels, joined)
