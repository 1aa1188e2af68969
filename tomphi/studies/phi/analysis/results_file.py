"""results.h5: every sample and every table of a Φ study, a dataset a column."""

import difflib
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
from numpy.typing import ArrayLike

from tomphi.errors import InputError, RunError
from tomphi.runs import hdf5
from tomphi.runs.status import listing
from tomphi.runs.stored import Damaged, check_format
from tomphi.studies.phi.tables import Tables

FILE = "results.h5"
IDENTITY = ["model", "layer", "span", "attention", "control", "seed", "task", "stimulus", "score"]
FIRST = [*IDENTITY, "valid", "reason", "tokens", "phi3", "phi4"]
OPTIONAL_TABLES = ("calibrated", "measures", "signal", "comparisons", "pairs")


def append_samples(file: h5py.File, rows: dict[str, np.ndarray]) -> None:
    """Add a block of samples, given as an array a column, to the end of the file's."""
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
    """For each column of the samples that holds positions, the texts that they stand for."""
    for name, values in labels.items():
        file[f"labels/{name}"] = _strings(values)


def write_table(file: h5py.File, name: str, table: pd.DataFrame) -> None:
    """A group of this name, with a dataset for each column."""
    group = file.create_group(name, track_order=True)
    for column, values in table.items():
        numeric = pd.api.types.is_numeric_dtype(values)
        group[column] = values.to_numpy() if numeric else _strings(values)


def write_provenance(file: h5py.File, provenance: dict[str, Any]) -> None:
    """As JSON."""
    file["provenance"] = json.dumps(provenance)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    """Format 1 has no label, and so no checksum but those of the samples' columns."""
    damaged = Damaged(f"{path} is missing, damaged or edited; run `tomphi aggregate` again")
    try:
        head = hdf5.head_of(path)
        if not (head.startswith(hdf5.SIGNATURE) or hdf5.intact(path)):
            check_format(path, hdf5.label_in(head).get("format_version", 1))
            raise damaged
        with h5py.File(path, locking=False) as file:
            check_format(path, file.attrs.get("format_version"))
            yield file
    except (OSError, KeyError) as error:
        raise damaged from error


def _table(group: h5py.Group) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: column.asstr()[()] if column.dtype.kind == "O" else column[()]
            for name, column in group.items()
        }
    )


def _samples(file: h5py.File) -> pd.DataFrame:
    scalars = {
        name: column[()]
        for name, column in file["samples"].items()
        if column.ndim == 1 and name != "order"
    }
    valid = scalars["valid"] = scalars["reason"] == 0
    for name, labels in file["labels"].items():
        scalars[name] = pd.Categorical.from_codes(scalars[name], labels.asstr()[()])
    for name in set(scalars) - {*IDENTITY, "valid", "reason"}:
        if scalars[name].dtype.kind in "iu":  # an invalid sample has no counts
            scalars[name] = pd.arrays.IntegerArray(scalars[name], ~valid)
    return pd.DataFrame(scalars).reindex(columns=FIRST + sorted(set(scalars) - set(FIRST)))


def _array(path: Path, loaded: bytes, name: str, rows: ArrayLike | None = None) -> np.ndarray:
    with _opened(path) as file:
        if file["provenance"][()] != loaded:
            raise RunError(f"{path} has been written anew since these results; load them again")
        columns = file["samples"]
        if name not in list(columns):
            near = difflib.get_close_matches(str(name), list(columns), n=1)
            arrays = ", ".join(n for n, c in columns.items() if c.ndim > 1 or n == "order")
            advice = f"did you mean {near[0]!r}? " if near else ""
            raise InputError(f"the results have no array {name!r}; {advice}The arrays are {arrays}")
        column = columns[name]
        if rows is None:
            return np.asarray(column[()])
        try:
            chosen = np.arange(len(column))[np.asarray(rows) if np.size(rows) else []]
        except IndexError as error:
            raise InputError(f"{name} has rows 0 to {len(column) - 1:,}: {error}") from error
        if not chosen.size:
            return np.asarray(column[:0])
        return np.asarray(column[chosen.min() : chosen.max() + 1][chosen - chosen.min()])


def load_tables(folder: str | PathLike[str]) -> Tables:
    """Read the results.h5 of a folder, which need hold nothing else."""
    path = Path(folder).resolve() / FILE
    with _opened(path) as file:
        provenance = json.loads(file["provenance"][()])
        optional: dict[str, Any] = {
            name: _table(file[name]) for name in OPTIONAL_TABLES if name in file
        }
        if "calibrated" in file:
            optional["null_effect"] = file["null/effect"][()]
            optional["null_meets_criteria"] = file["null/meets_criteria"][()]
        if "null/size" in file:
            optional["null_size"] = file["null/size"][()]
        return Tables(
            folder=path.parent,
            provenance=provenance,
            missing=listing(provenance["missing"]),
            samples=_samples(file),
            criteria=_table(file["criteria"]),
            responses=_table(file["responses"]),
            array=partial(_array, path, file["provenance"][()]),
            **optional,
        )
