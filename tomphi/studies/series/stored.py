"""What a run keeps of its recordings, many to a file.

A sample that is one network, with no controls or windows, is kept as its binary series, in JSON.
Any other needs its signals, which are kept in HDF5.
"""

import base64
import hashlib
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from tomphi.errors import InputError
from tomphi.runs import hdf5
from tomphi.runs.manifest import Run
from tomphi.runs.stored import Damaged, digest
from tomphi.studies.series.columns import Value
from tomphi.studies.series.settings import SeriesStudy

if TYPE_CHECKING:
    import h5py

PACK_BYTES = 2**21
Series = tuple[np.ndarray, np.ndarray]  # (time, channels), and the lengths of its epochs
REASONS = {
    "too_short": "the recording has too few transitions",
    "constant": "a channel never changes in the recording",
    "collapsed": "the channels vary in fewer directions than the network has nodes",
    "not_computed": "the shard is not finished",
}


class Sample(TypedDict):
    """One network in one recording, at one time scale."""

    subject: str
    condition: str
    recording: str
    network: str
    reason: str
    nodes: int
    time_points: int  # that are used
    transitions: int
    available: int  # the transitions that the recording has
    epochs: int
    states: str  # the digest of its binary series or signals; "" if there is a reason
    lag: int
    downsample: int
    sets: int  # of channels, that it is a mean over
    columns: dict[str, Value]  # its covariates, and the user's own measures


class Data(TypedDict):
    samples: list[Sample]
    conditions: list[str]
    networks: dict[str, list[str]]  # their channels
    notes: list[str]
    warnings: list[str]  # those of the notes that the user must act on
    rate: float | None
    differing: list[str]  # the unused columns that differ between the conditions
    packs: dict[str, str]  # by `states`, the JSON input that holds a binary series
    signals: dict[str, str]  # or the HDF5 input that holds signals


def upgraded(data: dict[str, Any], study: SeriesStudy) -> Data:
    """A run's data, with what format 2 left unsaid. There, each binary series is its own input."""
    unsaid = {"lag": study.lag, "downsample": 1, "sets": 1, "columns": {}}
    samples = [sample | unsaid if "lag" not in sample else sample for sample in data["samples"]]
    defaults: Any = {"rate": None, "differing": [], "packs": {}, "signals": {}}
    defaults["warnings"] = data["notes"]
    whole: Data = defaults | data | {"samples": samples}
    return whole


class Binary(TypedDict):
    states: str  # a byte a time point, zipped, in base 64
    epochs: list[int]  # their lengths


def packed(states: np.ndarray, epochs: np.ndarray) -> Binary:
    zipped = zlib.compress(states.astype(np.uint8).tobytes(), 1)
    return Binary(states=base64.b64encode(zipped).decode(), epochs=epochs.tolist())


def unpacked(stored: Binary) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(stored["states"])), np.uint8).astype(int)


def key_of(series: Series) -> str:
    values, lengths = series
    return digest([hashlib.sha256(values.tobytes()).hexdigest(), lengths.tolist()])


def _in_packs(sizes: dict[str, int]) -> Iterator[list[str]]:
    pack, size = list[str](), 0
    for key, more in sizes.items():
        pack.append(key)
        if (size := size + more) >= PACK_BYTES:
            yield pack
            pack, size = [], 0
    if pack:
        yield pack


@dataclass
class Store:
    """Collects what a run is to keep. Signals are read again as they are written."""

    _binary: dict[str, Binary] = field(default_factory=dict)
    _readers: dict[str, Callable[[], Series]] = field(default_factory=dict)
    _bytes: dict[str, int] = field(default_factory=dict)

    def add_binary(self, states: np.ndarray, lengths: np.ndarray) -> str:
        stored = packed(states, lengths)
        self._binary[key := digest(stored)] = stored
        return key

    def add_signals(self, series: Series, read_again: Callable[[], Series]) -> str:
        key = key_of(series)
        self._readers[key], self._bytes[key] = read_again, series[0].nbytes
        return key

    def binary_packs(self) -> dict[str, dict[str, Binary]]:
        """By their digests."""
        sizes = {key: len(b["states"]) + 5 * len(b["epochs"]) for key, b in self._binary.items()}
        packs = ({key: self._binary[key] for key in keys} for keys in _in_packs(sizes))
        return {digest(pack): pack for pack in packs}

    def signal_packs(self) -> dict[str, list[str]]:
        """By their digests, the keys that they hold."""
        return {digest(keys): keys for keys in _in_packs(self._bytes)}

    def writers(self) -> "dict[str, Callable[[h5py.File], None]]":
        return {name: partial(self._write, keys) for name, keys in self.signal_packs().items()}

    def _write(self, keys: list[str], file: "h5py.File") -> None:
        for key in keys:
            if key_of(series := self._readers[key]()) != key:
                raise InputError("a recording changed while it was being read; run the study again")
            file[f"{key}/values"], file[f"{key}/epochs"] = series


def read_signals(run: Run, pack: str) -> dict[str, Series]:
    """All that one HDF5 input holds, by key."""
    import h5py

    if not ((path := run.arrays_path(pack)).exists() and hdf5.intact(path)):
        raise Damaged(
            f"{path} is missing or damaged; run or plan the study file into the folder again"
        )
    with h5py.File(path, locking=False) as file:
        return {key: (group["values"][()], group["epochs"][()]) for key, group in file.items()}
