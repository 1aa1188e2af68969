"""Random numbers that depend on an identity alone: not on order, machine or NumPy's version."""

import hashlib
import json

import numpy as np

from tomphi.jit import kernel

STEP = np.uint64(0x9E3779B97F4A7C15)


def stream(*identity: object) -> np.uint64:
    return np.uint64(int(hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16], 16))


@kernel
def number(key: np.uint64, index: int) -> np.uint64:
    """The number at `index` in a stream: SplitMix64 (Steele, Lea and Flood 2014)."""
    value = key + STEP * np.uint64(index + 1)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def numbers(key: np.uint64, count: int) -> np.ndarray:
    values = np.empty(count, np.uint64)
    for index in range(count):
        values[index] = number(key, index)
    return values


@kernel
def permutation(key: np.uint64, count: int) -> np.ndarray:
    """A uniformly random order of 0 to count - 1 (Fisher and Yates)."""
    order = np.empty(count, np.int64)
    for index in range(count):
        draw = (number(key, index) >> np.uint64(32)) * np.uint64(index + 1)
        other = np.int64(draw >> np.uint64(32))
        order[index] = order[other]
        order[other] = index
    return order
