"""Shard files: whether one is finished, and how it is written and read."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tomphi.errors import RunError
from tomphi.runs import hdf5
from tomphi.runs.manifest import Manifest, Run, Shard, package_versions
from tomphi.runs.stored import READABLE

if TYPE_CHECKING:
    import h5py

State = Literal["done", "missing", "truncated", "foreign"]


def state(run: Run, stage: str, shard: Shard[Any]) -> State:
    """By the label alone. The rest is checked when it is read."""
    try:
        with run.shard_path(stage, shard).open("rb") as file:
            label = hdf5.label_in(file.read(hdf5.LABEL_BYTES))
            size = os.fstat(file.fileno()).st_size
    except (FileNotFoundError, NotADirectoryError):
        return "missing"
    if size < hdf5.LABEL_BYTES:
        return "truncated"
    if label.get("format_version") not in READABLE or label.get("id") != shard.id:
        return "foreign"
    return "done" if label.get("size") == size else "truncated"


def finished(run: Run, manifest: Manifest | None) -> dict[str, list[Shard[Any]]]:
    """Each stage's finished shards, the spare ones too."""
    return {
        stage.name: [s for s in stage.shards + stage.spare if state(run, stage.name, s) == "done"]
        for stage in (manifest.stages if manifest else [])
    }


@contextmanager
def writing(run: Run, stage: str, shard: Shard[Any]) -> "Iterator[h5py.File]":
    import numpy as np

    with hdf5.building(run.shard_path(stage, shard), shard.id) as file:
        # HDF5 keeps text of a variable length where no checksum covers it.
        file.attrs["packages"] = np.bytes_(json.dumps(package_versions()))
        yield file


def set_aside(path: Path) -> RunError:
    """Rename a shard whose content is damaged, so that it counts as missing."""
    aside = path.with_suffix(".damaged")
    with suppress(OSError):  # another task was first, or the folder is read-only
        path.replace(aside)
    return RunError(f"{path} is damaged and is now {aside.name}; run or submit again to redo it")


@contextmanager
def reading(run: Run, stage: str, shard: Shard[Any], whole: bool = True) -> "Iterator[h5py.File]":
    """Open a finished shard, without a lock.

    All of it is checked first, unless `whole` is false: each array that is read must then have a
    checksum of its own. Format 1 has none for names and types, so it is always checked whole.
    """
    import h5py

    path = run.shard_path(stage, shard)
    if (found := state(run, stage, shard)) != "done":
        shards = run.manifest.stage(stage).shards
        name = f"{stage} shard {shards.index(shard)}" if shard in shards else "an earlier shard"
        raise RunError(f"{name} is {found} ({path}); it has to finish first")
    whole = whole or hdf5.label_in(hdf5.head_of(path)).get("format_version") == 1
    if whole and not hdf5.intact(path):
        raise set_aside(path)
    try:
        with h5py.File(path, locking=False) as file:
            yield file
    except Exception as error:  # h5py has many ways to say that a checksum failed
        if path.exists() and not hdf5.intact(path):
            raise set_aside(path) from error
        raise


def record_caution(file: "h5py.File", caution: str | None) -> None:
    """For the results and the report: a task's log is seldom read."""
    import numpy as np

    if caution:
        file.attrs["caution"] = np.bytes_(caution.encode())


def _finished_files(run: Run, stages: Iterable[str]) -> "Iterator[h5py.File]":
    for stage in stages:
        for shard in run.manifest.stage(stage).shards:
            if state(run, stage, shard) == "done":
                with reading(run, stage, shard, whole=False) as file:
                    yield file


def cautions(run: Run) -> list[str]:
    """What the shards that ran a model have recorded."""
    files = _finished_files(run, [stage.name for stage in run.manifest.stages if stage.uses_model])
    texts = [file.attrs["caution"].decode() for file in files if "caution" in file.attrs]
    return list(dict.fromkeys(texts))


def packages_of(file: "h5py.File") -> set[str]:
    return {" ".join(pair) for pair in json.loads(file.attrs["packages"]).items()}


def packages_used(run: Run, stages: Iterable[str]) -> set[str]:
    """Those here, and those that computed these stages, which may have run in an image."""
    found = {" ".join(pair) for pair in package_versions().items()}
    return found.union(*map(packages_of, _finished_files(run, stages)))
