"""One file of signals: its labels, its channels, and which of its rows follow each other."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.network.tpm_forms import could_be_tpm
from tomphi.studies.series import columns
from tomphi.studies.series.settings import SeriesStudy
from tomphi.tables import epochs, signals
from tomphi.tables.grid import FileOptions, Grid
from tomphi.tables.large import FIRST_ROWS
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
from tomphi.tables.text import listing, two_spellings, without_point_zero

ALL = "all"  # the network of a study that names none
ALIASES = {
    "subject": ("subject id", "participant", "participant id", "sub"),
    "condition": ("group",),
    "recording": ("run", "session"),
    "file": ("path", "file name"),
}
_EPOCHS = re.compile("epoch|trial|segment|block", re.IGNORECASE)
_NUMBERED_SUBJECT = re.compile(
    r"(?<![a-z])(?:sub-[a-z]*\d*|(?:s|p|pp|id|sub|subj|subject|participant|patient)[-_ ]?\d+)"
)
_NONE = ("na", "n/a", "nan")
MOST_UNUSED_CELLS = 10**7  # of a long table, that are read only to compare the conditions
ADVICE = " Give your own headings under [columns] in the study file."


@dataclass(frozen=True)
class Signals:
    """`order` has the rows subject by subject, and `labels` and `joined` are in that order."""

    matrix: Matrix
    networks: dict[str, list[int]]  # each one's columns
    order: np.ndarray
    labels: dict[str, pd.Categorical]
    joined: np.ndarray  # whether the next row is the next time point of the same epoch
    rate: float | None = None  # as the file states it
    files: Sequence[Path] = ()  # where a format has several
    further: dict[str, np.ndarray] = field(default_factory=dict)  # a long table's other columns


def wanted(study: SeriesStudy, required: Sequence[str], optional: Sequence[str]) -> Wanted:
    """The columns of labels to look for, by their roles, under any headings of the study's."""
    headings = study.columns.model_dump(exclude_none=True, include={*required, *optional})
    return Wanted(required, optional, headings, ALIASES)


def _as_key(option: str, names: Sequence[str]) -> str:
    fixed = {"transpose": "transpose = true", "no-transpose": "transpose = false"}
    if option == "epoch" and names:
        return f"epoch = {json.dumps(names[0])} under [columns]"
    key = "channels" if option == "columns" else option
    return fixed.get(option) or (f"{key} = {json.dumps(list(names))}" if names else key)


def cleaned(cells: pd.Categorical, place: Callable[[int], str]) -> pd.Categorical:
    """Labels, in which a spreadsheet's `7.0` is `7`. None is empty, or another misspelt."""
    names = [without_point_zero(cell_text(name)) for name in cells.categories]
    faults = {
        name: f"is {name!r}, which marks a missing value; give it another label"
        for name in names
        if name.casefold() in _NONE
    }
    faults[""] = "has no value"
    if pair := two_spellings(names):
        faults[pair[0]] = f"is {pair[0]!r}, and elsewhere {pair[1]!r}; use one spelling"
    for code, name in enumerate(names):
        if name in faults:
            raise InputError(f"{place(int((cells.codes == code).argmax()))}: {faults[name]}")
    codes, distinct = pd.factorize(pd.Index(names))
    return pd.Categorical.from_codes(codes[cells.codes], distinct)


def _networks(grid: Grid, study: SeriesStudy) -> dict[str, list[int]]:
    """The positions of the channels that the study names, with `*` for any characters."""

    def positions(name: str, channels: Sequence[str]) -> list[int]:
        chosen: list[int] = []
        for channel in channels:
            pattern = channel.replace("[", "[[]")
            matches = [i for i, heading in enumerate(grid.names) if fnmatchcase(heading, pattern)]
            chosen += matches if matches and "*" in channel else grid.positions([channel], name)
        if len(set(chosen)) < len(chosen):
            twice = next(position for position in chosen if chosen.count(position) > 1)
            raise InputError(f"{name}: {grid.names[twice]!r} is listed twice")
        return chosen

    if study.channels:
        return {ALL: positions("channels", study.channels)}
    return {
        name: positions(f"networks.{name}", channels) for name, channels in study.networks.items()
    }


def subjects_unnamed(title: str, heading: str) -> InputError:
    """The refusal to take all recordings for one subject's."""
    return InputError(
        f"{title}: has no column `subject`, and {heading!r} could name several. Name the column "
        'that does, as subject = "..." under [columns]; or, if all the recordings are of one '
        "subject, set one_subject = true."
    )


def hold_several_subjects(names: Iterable[str]) -> bool:
    """Whether paths or recordings' names differ in a part such as `sub-01` or `P7`."""
    return len({tuple(_NUMBERED_SUBJECT.findall(name.lower())) for name in names}) > 1


def _like_labels(cells: list[str]) -> bool:
    """Whether they stand in long spells, or take turns, or are a few words."""
    count = len(set(cells))
    changes = sum(a != b for a, b in pairwise(cells))
    patterned = 10 * changes <= len(cells) or cells[count:] == cells[:-count]
    return "" not in cells and 2 * count <= len(cells) and (patterned or not holds_numbers(cells))


def _refuse_subjects_in_labels(grid: Grid, matrix: Matrix, taken: Sequence[int]) -> None:
    """Any column of labels could name them."""
    faults = signals.faults(matrix.values).keys() - matrix.vouched
    channels = {place for column, place in enumerate(matrix.positions) if column not in faults}
    for place in sorted(set(range(len(grid.names))) - channels - set(taken)):
        if is_named_as_counter(grid, place) or _EPOCHS.match(grid.headings[place]):
            continue
        if _like_labels(grid.texts(place)) and len(grid.labels([place])[0].categories) > 1:
            raise subjects_unnamed(grid.title, grid.names[place])


def _labels(grid: Grid, places: dict[str, int]) -> dict[str, pd.Categorical]:
    """By role, from the place of each role's column in the file."""
    labels = grid.labels(list(places.values())) if places else []
    return {
        role: cleaned(cells, partial(grid.place, column=place))
        for (role, place), cells in zip(places.items(), labels, strict=True)
    }


def _columns_of(named: dict[str, list[int]], matrix: Matrix) -> dict[str, list[int]]:
    """Each network's columns of the matrix, from its places in the file."""
    column_at = {place: column for column, place in enumerate(matrix.positions)}
    networks = {
        name: [column_at[place] for place in places if place in column_at]
        for name, places in (named or {ALL: list(column_at)}).items()
    }
    for name, channels in networks.items():
        if len(channels) < 2:
            raise InputError(
                f"{matrix.title}: the network {name!r} needs two channels, and has "
                f"{listing(map(matrix.name, channels)) or 'none'}. {' '.join(matrix.notes)}"
            )
    return networks


def _further(
    grid: Grid, places: dict[str, int], others: list[int], choice: Choice, study: SeriesStudy
) -> dict[str, np.ndarray]:
    """The columns at these `places`, and those `others` that are dropped or like labels."""
    dropped = choice.positions(grid, "drop")
    unused = [at for at in others if at in dropped or _like_labels(grid.texts(at, FIRST_ROWS))]
    unused = [at for at in unused if not is_named_as_counter(grid, at, first=not at)]
    if len(unused) * (grid.last_row()[0] + 1) <= MOST_UNUSED_CELLS:
        places = {grid.names[at]: at for at in unused} | places
    cells = grid.labels(list(places.values())) if places else []
    pairs = zip(places.items(), cells, strict=True)
    with_places = {name: (column, partial(grid.place, column=at)) for (name, at), column in pairs}
    return columns.read(with_places, study, grid.decimal)


def read_signals(source: Any, title: str, study: SeriesStudy, roles: Wanted, long: bool) -> Signals:
    """Read a file, or what stands for one under a `title`.

    `roles` are its columns of labels, and a `long` one holds many recordings.
    """
    header = True if long else study.header
    transpose = False if long else study.transpose
    options = FileOptions(header, study.sheet, transpose, study.encoding, study.decimal)
    grid = read_grid(source, options, title)
    if isinstance(grid, Matrix):
        raise InputError(f"{title}: expected time by channels, got shape {grid.values.shape}")
    if roles.missing(grid.headings):
        raise InputError(f"{no_column(grid.title, grid.headings, roles)}{ADVICE}")
    label_places = roles.positions(grid.headings, grid.title)
    taken = list(label_places.values())
    named = _networks(grid, study)
    listed = sorted({place for places in named.values() for place in places})
    epoch = [study.columns.epoch] if study.columns.epoch else []
    choice = Choice(listed, study.drop, study.keep, epoch, _as_key)
    names = columns.named(study) if long else []
    given = dict(zip(names, grid.positions(names, "covariates"), strict=True))
    marks = epochs.epoch_columns(grid, choice, [*taken, *given.values()])
    matrix = matrix_of(grid, choice, [*taken, *given.values(), *marks])
    signals.refuse_missing(matrix)
    labels = _labels(grid, label_places)
    if long and "subject" not in labels and not study.one_subject:
        _refuse_subjects_in_labels(grid, matrix, [*taken, *choice.positions(grid, "epoch")])
        if "recording" in labels and hold_several_subjects(labels["recording"].categories):
            raise subjects_unnamed(grid.title, grid.names[label_places["recording"]])
    is_recording = grid.joined is not None
    if not (long or study.keep or is_recording) and could_be_tpm(matrix.values):
        raise InputError(
            f"{title}: looks like a TPM of {len(matrix.values):,} states, and a study takes "
            "series; `tomphi phi` takes a TPM. If it is a series, name a channel under `keep`."
        )
    if not (long or is_recording) and study.transpose is None:
        matrix = signals.upright(matrix, choice)

    order = np.arange(len(matrix.values))
    if "subject" in labels:
        order = np.argsort(labels["subject"].codes, kind="stable")
    labels = {role: cells[order] for role, cells in labels.items()}
    joined = np.ones(len(order) - 1, bool)
    for cells in labels.values():
        joined &= cells.codes[1:] == cells.codes[:-1]
    taken += given.values()
    matrix, joined = epochs.divide(grid, matrix, choice, taken, order, joined)
    matrix = signals.only_signals(matrix, choice)
    others = sorted(set(range(len(grid.names))) - {*taken, *marks, *matrix.positions})
    further = _further(grid, given, others, choice, study) if long else {}
    networks = _columns_of(named, matrix)
    return Signals(matrix, networks, order, labels, joined, grid.rate, grid.files, further)
