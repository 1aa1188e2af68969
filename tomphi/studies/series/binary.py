"""A binary series as a run stores it."""

import base64
import zlib
from collections.abc import Iterable, Iterator
from typing import TypedDict

import numpy as np

from tomphi.runs.stored import digest

PACK_BYTES = 2**21


class Stored(TypedDict):
    states: str  # a byte a time point, zipped, in base 64
    epochs: list[int]  # their lengths


def packed(states: np.ndarray, epochs: np.ndarray) -> Stored:
    zipped = zlib.compress(states.astype(np.uint8).tobytes(), 1)
    return Stored(states=base64.b64encode(zipped).decode(), epochs=epochs.tolist())


def unpacked(stored: Stored) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(stored["states"])), np.uint8).astype(int)


def in_packs(series: Iterable[Stored]) -> Iterator[dict[str, Stored]]:
    """Many to a file, each under its digest."""
    pack, size = dict[str, Stored](), 0
    for stored in series:
        pack[digest(stored)] = stored
        size += len(stored["states"]) + 5 * len(stored["epochs"])
        if size >= PACK_BYTES:
            yield pack
            pack, size = {}, 0
    if pack:
        yield pack
