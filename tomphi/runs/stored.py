"""What every stored file shares: a format version, and a checksum that is tested when it is read.

A JSON file's last key is "crc32", of all the bytes before that key. Version 1 had none.
"""

import hashlib
import json
import os
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from tomphi import atomic
from tomphi.errors import InputError

FORMAT_VERSION = 3
READABLE = range(1, FORMAT_VERSION + 1)
DIGEST = "[0-9a-f]{24}"


class Damaged(InputError):
    """A stored file is missing, or is not as tomphi wrote it."""


def digest(content: Any, version: int = 1) -> str:
    """A name for JSON content that changes whenever the content does, or the code's `version`."""
    text = json.dumps([version, content], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def check_format(path: Path, version: object) -> None:
    if version not in READABLE:
        raise InputError(
            f"{path} has format version {version}, and this tomphi reads versions 1 to "
            f"{FORMAT_VERSION}; upgrade tomphi"
        )


def crc_of_rest(file: BinaryIO) -> int:
    crc = 0
    while block := file.read(2**22):
        crc = zlib.crc32(block, crc)
    return crc


@lru_cache(maxsize=4096)
def _crc(path: Path, start: int, stamp: tuple[int, ...]) -> int:
    with path.open("rb") as file:
        file.seek(start)
        return crc_of_rest(file)


def stamp_of(path: Path) -> list[int]:
    """It changes whenever the file is touched."""
    stat = os.stat(path)
    return [stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def file_crc(path: Path, start: int = 0) -> int:
    """The CRC-32 of a file from byte `start`. One that has not been touched is not read again."""
    return _crc(path, start, tuple(stamp_of(path)))


def _ending(body: bytes) -> bytes:
    return b', "crc32": "%08x"}' % zlib.crc32(body)


def encoded(content: object) -> bytes:
    """A dataclass or a table of fields as a stored JSON file."""
    fields = content if isinstance(content, dict) else vars(content)
    body = json.dumps({"format_version": FORMAT_VERSION, **fields}, default=vars)[:-1].encode()
    return body + _ending(body)


def store(path: Path, content: object) -> None:
    atomic.write_bytes(path, encoded(content))


def read_json(
    path: Path,
    if_unreadable: str = "; plan the run again",
    if_damaged: str = ", or tomphi did not write it",
) -> dict[str, Any]:
    """A stored JSON file's own fields. The arguments end the two error messages."""
    try:
        raw = path.read_bytes()
        content = dict(json.loads(raw))
        version = content.pop("format_version")
    except OSError as error:
        raise Damaged(f"{path}: cannot read it: {error.strerror}{if_unreadable}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise Damaged(f"{path} is damaged{if_damaged}") from error
    # The checksum comes first: the wrong bit may be in the version.
    checked = content.pop("crc32", None) or version in READABLE[1:]
    if checked and not raw.endswith(_ending(raw[: -len(_ending(b""))])):
        claim = "" if version in READABLE else f", which claims format version {version!r:.20},"
        raise Damaged(f"{path}{claim} is damaged{if_damaged}")
    check_format(path, version)
    return content
