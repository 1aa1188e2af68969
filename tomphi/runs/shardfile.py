"""Shard files: HDF5 behind a 512-byte label, so that 10,000 can be checked in a second.

The label is HDF5's user block, which every HDF5 reader skips. It holds one line of JSON: the
format version, the shard's id, the file's size and the CRC-32 of the rest.
"""

import io
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tomphi import atomic
from tomphi.errors import RunError
from tomphi.runs.manifest import FORMAT_VERSION, Run, Shard, package_versions

if TYPE_CHECKING:
    import h5py

LABEL_BYTES = 512
State = Literal["done", "missing", "truncated", "foreign"]


def _label(head: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(head))
    except (ValueError, TypeError):
        return {}


def state(run: Run, stage: str, shard: Shard) -> State:
    try:
        with run.shard_path(stage, shard).open("rb") as file:
            label = _label(file.read(LABEL_BYTES))
            size = os.fstat(file.fileno()).st_size
    except (FileNotFoundError, NotADirectoryError):
        return "missing"
    if size < LABEL_BYTES:
        return "truncated"
    if (label.get("format_version"), label.get("id")) != (FORMAT_VERSION, shard.id):
        return "foreign"
    return "done" if label.get("size") == size else "truncated"


@contextmanager
def writing(run: Run, stage: str, shard: Shard) -> "Iterator[h5py.File]":
    """Build a shard in memory, then write it whole: HDF5 does not survive a full disk well."""
    import h5py

    buffer = io.BytesIO()
    with h5py.File(buffer, "w", userblock_size=LABEL_BYTES) as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["packages"] = json.dumps(package_versions())
        yield file
    content = buffer.getbuffer()
    label = {
        "format_version": FORMAT_VERSION,
        "id": shard.id,
        "size": len(content),
        "crc32": zlib.crc32(content[LABEL_BYTES:]),
    }
    content[:LABEL_BYTES] = (json.dumps(label) + "\n").encode().ljust(LABEL_BYTES)
    with atomic.replacing(run.shard_path(stage, shard)) as temporary:
        temporary.write_bytes(content)


def set_aside(path: Path) -> RunError:
    """Rename a shard whose content is damaged, so that it counts as missing."""
    aside = path.with_suffix(".damaged")
    if path.exists():
        path.replace(aside)
    return RunError(f"{path} is damaged and is now {aside.name}; run or submit again to redo it")


@contextmanager
def reading(run: Run, stage: str, shard: Shard, whole: bool = True) -> "Iterator[h5py.File]":
    """Open a finished shard, without a lock. `whole` reads all of it and checks its CRC."""
    import h5py

    path = run.shard_path(stage, shard)
    if (found := state(run, stage, shard)) != "done":
        shards = run.manifest.stage(stage).shards
        name = f"{stage} shard {shards.index(shard)}" if shard in shards else "an earlier shard"
        raise RunError(f"{name} is {found} ({path}); it has to finish first")
    if whole:
        content = path.read_bytes()
        if zlib.crc32(content[LABEL_BYTES:]) != _label(content[:LABEL_BYTES]).get("crc32"):
            raise set_aside(path)
    try:
        file = h5py.File(io.BytesIO(content)) if whole else h5py.File(path, locking=False)
    except OSError as error:
        raise set_aside(path) from error
    with file:
        yield file
