"""Write a file so that readers see all of it or none of it."""

import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tomphi.errors import RunError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a unique temporary name beside `path`; flush and rename it if the block succeeds."""
    mark = f"{socket.gethostname()}~{os.getpid()}~{uuid.uuid4().hex[:8]}"
    temporary = path.with_name(f".{path.name}~{mark}.tmp")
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


def sweep(folder: Path) -> None:
    """Remove the temporary files that killed processes of this host left under `folder`."""
    import psutil

    for path in folder.rglob(".*~*~*~*.tmp"):
        host, pid = path.name.split("~")[-3:-1]
        if host == socket.gethostname() and pid.isdigit() and not psutil.pid_exists(int(pid)):
            path.unlink(missing_ok=True)
