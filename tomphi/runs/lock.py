"""Let one command at a time change a folder, where its file system has locks."""

import errno
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tomphi.errors import RunError

PATIENCE_S = 3
NO_LOCKS = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP}
log = logging.getLogger("tomphi")


@contextmanager
def locked(folder: Path, wait: bool = False) -> Iterator[None]:
    """A thread may take the lock that it holds. The system frees that of a killed process."""
    from filelock import FileLock, Timeout

    # The library's other kind of lock is a marker file, which a killed job would leave behind.
    lock = FileLock(folder / ".tomphi.lock", is_singleton=True, fallback_to_soft=False)
    with ExitStack() as held:
        try:
            try:
                held.enter_context(lock.acquire(PATIENCE_S))
            except Timeout:
                if not wait:
                    raise RunError(
                        f"{folder} is in use by another tomphi command; let that end, or choose "
                        "another folder"
                    ) from None
                log.info(f"Waiting for another tomphi command that is using {folder}")
                held.enter_context(lock.acquire())
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise RunError(f"{folder}: cannot write there: {error.strerror}") from error
        yield
