"""A table's further columns, such as age or motion: one value for each recording."""

from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.series.settings import SeriesStudy
from tomphi.tables.numbers import MISSING, is_number, parse_numbers
from tomphi.tables.sheets import cell_text
from tomphi.tables.text import name_key

Value = float | str | None
Cells = tuple[pd.Categorical, Callable[[int], str]]  # a column, and the place of each of its rows


def named(study: SeriesStudy) -> list[str]:
    """The columns that the study uses."""
    return [*study.covariates, *study.own_measures]


def _values(column: Cells, numeric: bool, decimal: str | None) -> np.ndarray:
    """By row: numbers with NaN where one is missing or, if most cells are words, text with ""."""
    cells, place = column
    texts = ["" if name_key(text) in MISSING else text for text in map(cell_text, cells.categories)]
    if not numeric and 2 * sum(map(is_number, texts)) < sum(map(bool, texts)):
        return np.array(texts, object)[cells.codes]
    numbers = parse_numbers(
        texts, lambda code: place(int((cells.codes == code).argmax())), True, decimal
    )
    return np.asarray(numbers[cells.codes])


def read(
    columns: Mapping[str, Cells], study: SeriesStudy, decimal: str | None
) -> dict[str, np.ndarray]:
    """Each column's values by row. A fault in one that the study does not use only skips it."""
    values = {}
    for name, column in columns.items():
        if name in named(study):
            values[name] = _values(column, name in study.own_measures, decimal)
        else:
            with suppress(InputError):
                values[name] = _values(column, False, decimal)
    return values


def of_recording(columns: dict[str, np.ndarray], rows: np.ndarray) -> dict[str, Value]:
    """The mean over a recording's rows, or their labels. None where it has neither."""
    values: dict[str, Value] = {}
    for name, column in columns.items():
        cells = column[rows]
        if cells.dtype == object:
            values[name] = " and ".join(sorted(set(cells) - {""})) or None
        else:
            known = cells[~np.isnan(cells)]  # and a constant's mean is exactly itself
            values[name] = float(known[0] + (known - known[0]).mean()) if len(known) else None
    return values
