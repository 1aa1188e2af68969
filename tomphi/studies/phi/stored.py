"""results.h5: every sample and every table of a Φ study, a dataset a column."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.runs.manifest import FORMAT_VERSION, check_format
from tomphi.studies.phi.results import Results

FIRST = [
    "model",
    "layer",
    "span",
    "attention",
    "control",
    "seed",
    "task",
    "stimulus",
    "score",
    "valid",
    "reason",
    "tokens",
]
COUNTS = ["tokens", "budget", "responses", "augmented_tokens", "visited_states", "unvisited_rows"]


class _Patient(io.FileIO):
    """A file that holds back a failed write until HDF5, which can crash on one, has closed."""

    failure: OSError | None = None

    def write(self, content: Any) -> int:
        view = memoryview(content).cast("B")
        try:
            written = 0
            while written < len(view) and not self.failure:
                written += super().write(view[written:])
        except OSError as error:
            self.failure = error
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.failure else super().truncate(size)


@contextmanager
def creating(path: Path) -> Iterator[h5py.File]:
    with _Patient(path, "w+") as raw:
        try:
            with h5py.File(raw, "w") as file:
                file.attrs["format_version"] = FORMAT_VERSION
                yield file
        finally:
            if raw.failure:
                raise raw.failure


def append_samples(file: h5py.File, rows: dict[str, np.ndarray]) -> None:
    group = file.require_group("samples")
    for name, values in rows.items():
        shape = values.shape[1:]
        if name not in group:
            chunk = max(1, 2**16 // (values.itemsize * int(np.prod(shape))))
            group.create_dataset(
                name,
                (0, *shape),
                values.dtype,
                maxshape=(None, *shape),
                chunks=(chunk, *shape),
                compression="gzip" if values.dtype.kind != "f" else None,
                compression_opts=1 if values.dtype.kind != "f" else None,
                fletcher32=True,
            )
        start = len(group[name])
        group[name].resize(start + len(values), axis=0)
        group[name][start:] = values


def _strings(values: Any) -> np.ndarray:
    return np.array([text.replace("\0", "\ufffd") for text in values], dtype=h5py.string_dtype())


def write_labels(file: h5py.File, labels: dict[str, list[str]]) -> None:
    for name, values in labels.items():
        file[f"labels/{name}"] = _strings(values)


def write_table(file: h5py.File, name: str, table: pd.DataFrame) -> None:
    group = file.create_group(name, track_order=True)
    for column, values in table.items():
        numeric = pd.api.types.is_numeric_dtype(values)
        group[column] = values.to_numpy() if numeric else _strings(values)


def write_provenance(file: h5py.File, provenance: dict[str, Any]) -> None:
    file["provenance"] = json.dumps(provenance)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, locking=False) as file:
            check_format(path, file.attrs.get("format_version"))
            yield file
    except (OSError, KeyError) as error:
        raise InputError(f"{path} is missing or damaged; run `tomphi aggregate` again") from error


def _table(group: h5py.Group) -> pd.DataFrame:
    return pd.DataFrame(
        {name: (c.asstr() if c.dtype.kind == "O" else c)[()] for name, c in group.items()}
    )


def _samples(file: h5py.File) -> pd.DataFrame:
    scalars = {n: c[()] for n, c in file["samples"].items() if c.ndim == 1 and n != "order"}
    valid = scalars["valid"] = scalars["reason"] == 0
    for name, labels in file["labels"].items():
        scalars[name] = pd.Categorical.from_codes(scalars[name], labels.asstr()[()])
    for name in [*COUNTS, "tied_states3", "tied_states4"]:
        if name in scalars:
            scalars[name] = pd.arrays.IntegerArray(scalars[name], ~valid)
    first = [*FIRST, "phi3", "phi4"]
    return pd.DataFrame(scalars).reindex(columns=first + sorted(set(scalars) - set(first)))


def _array(path: Path, name: str, rows: np.ndarray | None = None) -> np.ndarray:
    with _opened(path) as file:
        column = file["samples"][name]
        if rows is None:
            return np.asarray(column[()])
        if not len(rows):
            return np.asarray(column[:0])
        return np.asarray(column[rows.min() : rows.max() + 1][rows - rows.min()])


def load_results(run: str | PathLike[str]) -> Results:
    """Read the results.h5 of a run folder."""
    path = Path(run) / "results.h5"
    with _opened(path) as file:
        calibrated = "calibrated" in file
        return Results(
            samples=_samples(file),
            criteria=_table(file["criteria"]),
            calibrated=_table(file["calibrated"]) if calibrated else None,
            null_effect=file["null/effect"][()] if calibrated else None,
            null_meets_criteria=file["null/meets_criteria"][()] if calibrated else None,
            responses=_table(file["responses"]),
            provenance=json.loads(file["provenance"][()]),
            array=partial(_array, path),
        )
