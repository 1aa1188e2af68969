"""Write a file so that readers see all of it or none of it."""

import os
import shutil
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tomphi.errors import RunError


def temporary_name(path: Path) -> Path:
    """A unique hidden name beside `path`, which tells `sweep` whose it is."""
    mark = f"{socket.gethostname()}~{os.getpid()}~{uuid.uuid4().hex[:8]}"
    return path.with_name(f".{path.name}~{mark}.tmp")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary name beside `path`; flush and rename it if the block succeeds."""
    temporary = temporary_name(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise RunError(f"{path}: cannot write it: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def update(path: Path, content: bytes) -> None:
    """Write a file, unless it holds this already."""
    with suppress(OSError):
        if path.read_bytes() == content:
            return
    write_bytes(path, content)


def sweep(folder: Path, everyones: bool = False) -> None:
    """Remove what killed processes of this host, or of any, left under `folder`."""
    import psutil

    for path in list(folder.rglob(".*~*~*~*.tmp")):
        host, pid = path.name.split("~")[-3:-1]
        here = host == socket.gethostname()
        if pid.isdigit() and (not psutil.pid_exists(int(pid)) if here else everyones):
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()
