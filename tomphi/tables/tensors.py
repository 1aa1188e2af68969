"""Arrays of a model's numbers, from Python, NumPy or safetensors, read one at a time."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tomphi.errors import InputError
from tomphi.tables.frames import ArraysPath, FramePath
from tomphi.tables.text import listing, suggestion

SUFFIXES = (".npz", ".npy", ".safetensors")


def _dense(value: Any) -> np.ndarray:
    if isinstance(value, FramePath):
        return np.asarray(value.frame)
    if isinstance(value, list | tuple) and value and getattr(value[0], "ndim", 0) > 1:  # layers
        return np.stack([_dense(layer) for layer in value])
    if hasattr(value, "detach"):  # torch's, whose narrow floats NumPy lacks
        value = value.detach().cpu().to_dense()
        return np.asarray((value.float() if value.element_size() < 4 else value).numpy())
    return np.asarray(value.toarray() if hasattr(value, "toarray") else value)


def as_floats(value: Any, place: str) -> np.ndarray:
    """Finite float32, or float64 where that could lose digits."""
    try:
        array = _dense(value)
        array = array.astype(np.result_type(array.dtype, np.float32), copy=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"{place}: is not an array of numbers ({error})") from None
    if array.dtype.kind != "f":
        raise InputError(f"{place}: is not an array of real numbers, but of {array.dtype}")
    if not (finite := np.isfinite(array)).all():
        at = np.unravel_index(finite.argmin(), array.shape)
        value = "NaN" if np.isnan(array[at]) else "infinity"
        raise InputError(f"{place}: holds {value}, first at {list(map(int, at))}")
    return array if array.itemsize <= 8 else array.astype(np.float64)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        near = [other.name for other in path.parent.glob("*")]
        raise InputError(f"{path}: no such file{suggestion(path.name, near)}") from None
    except Exception as error:  # neither library has one class for a damaged file
        raise InputError(f"{path}: its arrays cannot be read ({error})") from None


def _named(path: Path) -> tuple[list[str], Callable[[str], Any]]:
    """The names of a file's arrays, and what reads one."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: arrays are read from {listing(SUFFIXES)} files")
    with _reading(path):
        if path.suffix.lower() == ".safetensors":
            import ml_dtypes  # noqa: F401  (it gives NumPy bfloat16)
            from safetensors import safe_open

            tensors = safe_open(path, "numpy")
            names, read = list(tensors.keys()), tensors.get_tensor
        elif isinstance(file := np.load(path, mmap_mode="r", allow_pickle=False), np.ndarray):
            names, read = [path.stem], lambda _: file
        else:
            names, read = list(file), file.__getitem__

    def checked(name: str) -> Any:
        with _reading(path):
            return read(name)

    return names, checked


def one_array(path: Path) -> np.ndarray:
    """The only array of a file, or the one that was given in Python."""
    if isinstance(path, ArraysPath):
        return as_floats(path.arrays, str(path))
    names, read = _named(path)
    if len(names) != 1:
        raise InputError(f"{path}: must hold one array, and it holds {listing(names) or 'none'}")
    return as_floats(read(names[0]), str(path))


def _in_order(names: list[str], path: Path) -> list[str]:
    """By the numbers in their names. A file's own order is no guide: safetensors sorts as text."""
    by_number: dict[int, str] = {}
    for name in names:
        numbers = re.findall(r"[0-9]{1,18}", name)
        if len(numbers) != 1 or by_number.setdefault(int(numbers[0]), name) != name:
            raise InputError(
                f"{path}: {name!r:.60} does not name a row of its own. Each array's name must hold "
                "one number, that of its row, as in arr_0; layers go on an array's first axis"
            )
    first = min(1, min(by_number, default=0))
    rows = range(first, first + len(names))
    for row in rows:
        if row not in by_number:
            raise InputError(f"{path}: has no array for row {row}, and one for {max(by_number)}")
    return [by_number[row] for row in rows]


class Rows:
    """A list of arrays: a file's numbered ones, or the parts of one array along its first axis."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._names: list[str] = []
        if isinstance(path, ArraysPath):
            self._whole = path.arrays
        else:
            names, self._read = _named(path)
            if len(names) == 1:
                self._whole = self._read(names[0])
            else:
                self._whole = self._names = _in_order(names, path)
        if not isinstance(self._whole, list) and getattr(self._whole, "ndim", 0) < 3:
            shape = getattr(self._whole, "shape", None)
            what = f"one of shape {tuple(shape)}" if shape else f"a {type(self._whole).__name__}"
            raise InputError(f"{path}: must have an array for each row; it is {what}")

    def __len__(self) -> int:
        return len(self._whole)

    def place(self, row: int) -> str:
        """To begin a message with. Rows count from 0."""
        name = f" (array {self._names[row]!r})" if self._names else ""
        return f"{self.path}, row {row}{name}"

    def __getitem__(self, row: int) -> np.ndarray:
        value = self._read(self._names[row]) if self._names else self._whole[row]
        return as_floats(value, self.place(row))
