"""HDF5 behind a 512-byte label, so that 10,000 files can be listed in a second, and each checked.

The label is HDF5's user block, which every HDF5 reader skips. It holds one line of JSON: the
format version, an id, the file's size and the CRC-32 of the rest.
"""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypedDict, cast

from tomphi import atomic
from tomphi.runs.stored import FORMAT_VERSION, crc_of_rest, file_crc

if TYPE_CHECKING:
    import h5py

LABEL_BYTES = 512
SIGNATURE = b"\x89HDF\r\n\x1a\n"  # how a file with no label begins


class Label(TypedDict, total=False):
    format_version: int
    id: str
    size: int
    crc32: int


def label_in(head: bytes) -> Label:
    """Empty, if the first bytes of a file hold none."""
    try:
        return cast(Label, dict(json.loads(head)))
    except (ValueError, TypeError):
        return {}


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(LABEL_BYTES)


def intact(path: Path) -> bool:
    return file_crc(path, LABEL_BYTES) == label_in(head_of(path)).get("crc32")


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
def _labelled(raw: BinaryIO, name: str) -> "Iterator[h5py.File]":
    import h5py

    # From HDF5 1.10 on, names, types and shapes have checksums, for a reader of parts.
    with h5py.File(raw, "w", userblock_size=LABEL_BYTES, libver=("v110", "v110")) as file:
        file.attrs["format_version"] = FORMAT_VERSION
        yield file
    raw.seek(LABEL_BYTES)
    crc = crc_of_rest(raw)
    label = Label(format_version=FORMAT_VERSION, id=name, size=raw.tell(), crc32=crc)
    raw.seek(0)
    raw.write((json.dumps(label) + "\n").encode().ljust(LABEL_BYTES))


@contextmanager
def building(path: Path, name: str) -> "Iterator[h5py.File]":
    """Build a file in memory, and write it whole."""
    buffer = io.BytesIO()
    with _labelled(buffer, name) as file:
        yield file
    atomic.write_bytes(path, buffer.getbuffer())


@contextmanager
def streaming(path: Path, name: str) -> "Iterator[h5py.File]":
    """Write a file that may be larger than memory. It appears whole, or not at all."""
    with atomic.replacing(path) as temporary, _Patient(temporary, "w+") as raw:
        try:
            with _labelled(raw, name) as file:
                yield file
        finally:
            if raw.failure:
                raise raw.failure
