"""What `series.phi` is given, as a TPM or as the series of its nodes."""

from dataclasses import replace
from typing import Any

import numpy as np

from tomphi.errors import InputError
from tomphi.network import channels, tpm_forms
from tomphi.network.method import RecordingMethod
from tomphi.tables import epochs, signals
from tomphi.tables.grid import Grid
from tomphi.tables.matrix import Choice, Matrix, matrix_of

FEW_ROWS = 64  # a longer table is a TPM by its shape only if it also holds fractions of 1


def as_names(names: Any) -> list[str]:
    """From a list, or from text with commas, as the command takes them."""
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return [] if names is None else [str(names)] if np.isscalar(names) else list(map(str, names))


def finite_matrix(grid: Grid | Matrix, choice: Choice) -> Matrix:
    marks = epochs.epoch_columns(grid, choice) if isinstance(grid, Grid) else []
    matrix = matrix_of(grid, choice, marks)
    matrix = replace(matrix, values=np.asarray(matrix.values, float))
    signals.refuse_missing(matrix)
    return matrix


def is_tpm(matrix: Matrix) -> bool:
    """By its shape; or a few rows of fractions, as is a TPM that has lost a row or a column.

    A longer table that may be either is refused.
    """
    values = matrix.values
    if values.ndim < 2 or not values.size:
        return False
    fractions = bool(values.min() >= 0 and values.max() <= 1 and (values % 1).any())
    shaped, possible = tpm_forms.nodes_of(values.shape) is not None, tpm_forms.could_be_tpm(values)
    if shaped and (fractions or len(values) <= FEW_ROWS):
        return True
    if possible:
        what = "If it is one, say --tpm" if shaped else "It is not binary, which tomphi requires"
        raise InputError(
            f"{matrix.title}: looks like a TPM of {len(values):,} states. {what}. "
            "If it is a series, say --series."
        )
    return fractions and len(values) <= FEW_ROWS


def as_signals(
    grid: Grid | Matrix, matrix: Matrix, choice: Choice, transpose: bool | None
) -> tuple[Matrix, np.ndarray]:
    """The channels, and whether each next row goes on in the same epoch."""
    shape = matrix.values.shape
    if len(shape) == 2 and transpose is None:
        matrix = signals.upright(matrix, choice)
    if isinstance(grid, Matrix) or shape[0] < 3 or shape[1] < 2:
        notes = "".join(f". {note.removesuffix('.')}" for note in matrix.notes)
        raise InputError(
            f"{matrix.title}: expected time by channels, at least 3 by 2, got shape {shape}{notes}"
        )
    matrix, joined = epochs.divide(grid, matrix, choice)
    return signals.only_signals(matrix, choice), joined


def node_series(
    matrix: Matrix, nodes: int, method: RecordingMethod
) -> tuple[np.ndarray, list[str], list[str]]:
    """The nodes' values, their names, and notes."""
    names = list(map(matrix.name, range(matrix.values.shape[1])))
    try:
        series = channels.node_series(matrix.values, names, nodes, method.standardize)
    except channels.NoNodes as error:
        raise InputError(f"{matrix.title}: {error}") from None
    notes = [*matrix.notes, *channels.cautions(matrix.values, names, nodes, method)]
    return series, names if nodes == len(names) else [f"PC{n + 1}" for n in range(nodes)], notes
