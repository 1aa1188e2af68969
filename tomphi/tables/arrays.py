"""The array of a NumPy or MATLAB file, and which of an array's axes is time."""

import io
import re
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path

import numpy as np

from tomphi.errors import InputError
from tomphi.tables.files import check_unpacked_size, reading
from tomphi.tables.text import listing

MAX_VALUES = 10**8
_ARRAYS = re.compile(rb"\x93NUMPY|MATLAB \d\.\d MAT|PK\x03\x04.{26}[^\0]+?\.npy", re.DOTALL)
_NUMERIC = re.compile(r"double|single|u?int\d+|logical|sparse")  # MATLAB's classes


def holds_arrays(beginning: bytes) -> bool:
    return bool(_ARRAYS.match(beginning[:512]))


def check_size(count: int, title: object) -> None:
    if count > MAX_VALUES:
        raise InputError(f"{title}: holds more than the limit of {MAX_VALUES:,} numbers")


def read_array(data: bytes, path: Path, name: str | None = None) -> np.ndarray:
    """Of a file with several variables, the one of this name, or its only matrix."""
    with reading(path, "array of numbers"):
        if data.startswith(b"\x93NUMPY"):
            return np.asarray(np.load(io.BytesIO(data), allow_pickle=False))
        return (_of_npz if data.startswith(b"PK") else _of_mat)(data, path, name)


def _of_npz(data: bytes, path: Path, name: str | None) -> np.ndarray:
    check_unpacked_size(zipfile.ZipFile(io.BytesIO(data)), path)
    arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
    shapes = {key: array.shape for key, array in arrays.items() if array.dtype.kind in "biufc"}
    return np.asarray(arrays[_variable(shapes, name, path)])


@contextmanager
def _on_disk(data: bytes) -> Iterator[Path]:
    """pymatreader takes only a path, and none that is gzipped."""
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "series.mat")).write_bytes(data)
        yield copy


def _of_mat(data: bytes, path: Path, name: str | None) -> np.ndarray:
    from pymatreader import read_mat, whosmat

    with _on_disk(data) as copy:
        shapes = {key: shape for key, shape, kind in whosmat(copy) if _NUMERIC.fullmatch(kind)}
        name = _variable(shapes, name, path)
        found = read_mat(copy, [name])[name]
    return np.asarray(found.toarray() if hasattr(found, "toarray") else found)


def read_cells(data: bytes, path: Path, name: str | None) -> dict[tuple[int, int], np.ndarray]:
    """The matrices of a MATLAB cell array, by row and column from 1. Empty cells are left out."""
    from pymatreader import read_mat, whosmat

    with reading(path, "array of numbers"), _on_disk(data) as copy:
        shapes = {key: shape for key, shape, kind in whosmat(copy) if kind == "cell"}
        names = [key for key, shape in shapes.items() if len(shape) == 2 and min(shape) > 1]
        if not (name in names or (name is None and len(names) == 1)):
            raise InputError(
                f"{path}: a study takes a cell array with a row a subject and a column a "
                f"condition, which `sheet` may name. This file has {listing(names) or 'none'}."
            )
        name = name or names[0]
        cells, (rows, columns) = read_mat(copy, [name])[name], shapes[name]
    if len(cells) != rows:  # from version 7.3 they come in one list, column by column
        cells = [cells[row::rows] for row in range(rows)]
    matrices = {}
    for row, column in np.ndindex(rows, columns):
        cell = cells[row][column]
        if isinstance(cell, np.ndarray) and cell.ndim == 2 and cell.dtype.kind in "biuf":
            matrices[row + 1, column + 1] = cell
        elif not isinstance(cell, list | np.ndarray) or len(cell):
            raise InputError(f"{path}: {name}{{{row + 1},{column + 1}}} is no matrix of numbers")
    if not matrices:
        raise InputError(f"{path}: every cell of {name!r} is empty")
    check_size(sum(matrix.size for matrix in matrices.values()), path)
    return matrices


def smoothness(values: np.ndarray) -> tuple[float, float]:
    """The correlation of neighbours down the columns and along the rows, less both means."""
    corner = values[:1000, :1000]
    own = corner - corner.mean(axis=0) - corner.mean(axis=1, keepdims=True) + corner.mean()
    spread = (own**2).mean() or 1.0
    return (own[1:] * own[:-1]).mean() / spread, (own[:, 1:] * own[:, :-1]).mean() / spread


def have_a_row_a_channel(matrices: Sequence[np.ndarray]) -> bool:
    """Whether that is plain: they run more smoothly along their rows, or are far longer so."""
    some = [matrix.astype(float) for matrix in matrices[:100] if min(matrix.shape) > 1]
    if not some:
        return False
    down, along = np.nan_to_num([smoothness(matrix) for matrix in some]).mean(axis=0)
    long = all(matrix.shape[1] >= 2 * matrix.shape[0] for matrix in some)
    return bool(along > down + 0.1 or (long and along > down - 0.3))


def _variable(shapes: dict[str, tuple[int, ...]], name: str | None, path: Path) -> str:
    matrices = [key for key, shape in shapes.items() if sum(size > 1 for size in shape) > 1]
    if name in matrices or (name is None and len(matrices) == 1):
        check_size(prod(shapes[name or matrices[0]]), path)
        return name or matrices[0]
    if not matrices:
        raise InputError(
            f"{path}: none of its variables is a matrix of numbers. If the signals are inside a "
            "struct, or a vector each, save them as one variable. A cell array of subjects by "
            "conditions is a study's `series`."
        )
    lacking = "" if name is None else f"has no matrix {name!r}; it "
    raise InputError(
        f"{path}: {lacking}holds the matrices {listing(matrices)}; choose one with --sheet"
    )
