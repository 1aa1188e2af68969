"""Python's cycle collector, for the processes that are tomphi's own. A caller's is left alone."""

import atexit
import gc


def collect_seldom() -> None:
    """Libraries leave a million objects on import, and scanning them takes a third of its time."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # the last scan would free only what the system is about to
