"""A binary series as a run stores it."""

import base64
import zlib
from typing import TypedDict

import numpy as np


class Stored(TypedDict):
    states: str  # a byte a time point, zipped, in base 64
    epochs: list[int]  # their lengths


def packed(states: np.ndarray, epochs: np.ndarray) -> Stored:
    zipped = zlib.compress(states.astype(np.uint8).tobytes(), 1)
    return Stored(states=base64.b64encode(zipped).decode(), epochs=epochs.tolist())


def unpacked(stored: Stored) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(stored["states"])), np.uint8).astype(int)
