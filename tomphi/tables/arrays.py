"""The array of a NumPy or MATLAB file."""

import io
import re
import tempfile
import zipfile
from math import prod
from pathlib import Path

import numpy as np

from tomphi.errors import InputError
from tomphi.tables.files import check_unpacked_size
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
    try:
        if data.startswith(b"\x93NUMPY"):
            return np.asarray(np.load(io.BytesIO(data), allow_pickle=False))
        return (_of_npz if data.startswith(b"PK") else _of_mat)(data, path, name)
    except InputError:
        raise
    except Exception as error:  # none of these libraries has one class for a damaged file
        raise InputError(f"{path}: not a readable array of numbers ({error})") from None


def _of_npz(data: bytes, path: Path, name: str | None) -> np.ndarray:
    check_unpacked_size(zipfile.ZipFile(io.BytesIO(data)), path)
    arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
    shapes = {key: array.shape for key, array in arrays.items() if array.dtype.kind in "biufc"}
    return np.asarray(arrays[_variable(shapes, name, path)])


def _of_mat(data: bytes, path: Path, name: str | None) -> np.ndarray:
    from pymatreader import read_mat, whosmat

    with tempfile.TemporaryDirectory() as folder:  # it takes only a path, and none that is gzipped
        (copy := Path(folder, "series.mat")).write_bytes(data)
        shapes = {key: shape for key, shape, kind in whosmat(copy) if _NUMERIC.fullmatch(kind)}
        name = _variable(shapes, name, path)
        found = read_mat(copy, [name])[name]
    return np.asarray(found.toarray() if hasattr(found, "toarray") else found)


def _variable(shapes: dict[str, tuple[int, ...]], name: str | None, path: Path) -> str:
    matrices = [key for key, shape in shapes.items() if sum(size > 1 for size in shape) > 1]
    if name in matrices or (name is None and len(matrices) == 1):
        check_size(prod(shapes[name or matrices[0]]), path)
        return name or matrices[0]
    if not matrices:
        raise InputError(
            f"{path}: none of its variables is a matrix of numbers. If the signals are inside a "
            "struct or a cell array, or a vector each, save them as one variable."
        )
    lacking = "" if name is None else f"has no matrix {name!r}; it "
    raise InputError(
        f"{path}: {lacking}holds the matrices {listing(matrices)}; choose one with --sheet"
    )
