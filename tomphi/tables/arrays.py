"""The array of a NumPy or MATLAB file."""

import io
import re
import zipfile
from collections.abc import Callable, Mapping
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from tomphi.errors import InputError
from tomphi.tables.files import MAX_FILE_BYTES, too_large
from tomphi.tables.text import listing

MAX_VALUES = 10**8
_ARRAYS = re.compile(rb"\x93NUMPY|MATLAB \d\.\d MAT|PK\x03\x04.{26}[^\0]+?\.npy", re.DOTALL)
_NUMERIC = re.compile(r"double|single|u?int\d+|logical|sparse")  # MATLAB's classes
Shapes = Mapping[str, tuple[int, ...]]
Variables = tuple[Shapes, Callable[[str], Any]]  # the numeric ones, and a way to load each


def holds_arrays(beginning: bytes) -> bool:
    return bool(_ARRAYS.match(beginning[:512]))


def check_size(count: int, title: object) -> None:
    if count > MAX_VALUES:
        raise InputError(f"{title}: holds more than the limit of {MAX_VALUES:,} numbers")


def read_array(data: bytes, path: Path, name: str | None = None) -> np.ndarray:
    """Of a file with several variables, the one of this name, or its only matrix."""
    file = io.BytesIO(data)
    try:
        if data.startswith(b"\x93NUMPY"):
            return np.asarray(np.load(file, allow_pickle=False))
        if data.startswith(b"PK"):
            shapes, load = _of_npz(file, path)
        else:
            shapes, load = (_of_hdf5 if data.startswith(b"MATLAB 7.3") else _of_mat)(file)
        name = _variable(shapes, name, path)
        check_size(prod(shapes[name]), path)
        found = load(name)
        return np.asarray(found.toarray() if hasattr(found, "toarray") else found)
    except InputError:
        raise
    except Exception as error:  # none of these libraries has one class for a damaged file
        raise InputError(f"{path}: not a readable array of numbers ({error})") from None


def _variable(shapes: Shapes, name: str | None, path: Path) -> str:
    matrices = [key for key, shape in shapes.items() if sum(size > 1 for size in shape) > 1]
    if name in matrices or (name is None and len(matrices) == 1):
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


def _of_npz(file: io.BytesIO, path: Path) -> Variables:
    if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_FILE_BYTES:
        raise too_large(path)
    file.seek(0)
    arrays = dict(np.load(file, allow_pickle=False))
    shapes = {name: one.shape for name, one in arrays.items() if one.dtype.kind in "biufc"}
    return shapes, arrays.__getitem__


def _of_mat(file: io.BytesIO) -> Variables:
    from scipy.io import loadmat, whosmat

    shapes = {name: shape for name, shape, kind in whosmat(file) if _NUMERIC.fullmatch(kind)}
    return shapes, lambda name: loadmat(file, variable_names=[name])[name]


def _of_hdf5(file: io.BytesIO) -> Variables:
    """MATLAB's version 7.3, which stores an array with its axes reversed."""
    import h5py

    opened = h5py.File(file)
    shapes = {
        name: one.shape
        for name, one in opened.items()
        if isinstance(one, h5py.Dataset)
        and _NUMERIC.fullmatch(np.bytes_(one.attrs.get("MATLAB_class", b"")).decode())
    }
    return shapes, lambda name: opened[name][()].T
