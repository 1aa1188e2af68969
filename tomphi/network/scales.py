"""Time scales. A length of time is a number of time points, or a text such as "20 ms".

The command line loads this file, so it imports no numpy.
"""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import PlainValidator

from tomphi.errors import InputError
from tomphi.tables.text import quantity

MOST_POINTS = 100_000_000
SECONDS = {"ms": 0.001, "s": 1.0}


def whole(value: Any) -> int:
    """Validate a number of time points."""
    if not (re.fullmatch(r"\d{1,9}(\.0)?", str(value)) and 1 <= float(value) <= MOST_POINTS):
        raise ValueError(f"must be a whole number from 1 to {MOST_POINTS:,}; not {value!r:.40}")
    return int(float(value))


def duration(value: Any) -> int | str:
    """Validate a length of time."""
    if not isinstance(value, str) or value.isdecimal():
        return whole(value)
    if not (time := re.fullmatch(r"(\d{0,9}\.?\d{1,9}) ?(ms|s)", value.strip())):
        raise ValueError(f'must be time points, or a time such as "20 ms"; not {value!r:.40}')
    return f"{time[1]} {time[2]}"


Duration = Annotated[int | str, PlainValidator(duration)]


def in_points(key: str, length: int | str, rate: float | None, downsample: int) -> int:
    """The nearest number of time points, after downsampling."""
    if isinstance(length, int):
        return length
    if rate is None:
        raise InputError(f"{key}: {length} needs the sampling rate; give it as `rate`, in Hz")
    number, unit = length.split()
    points = int(float(number) * SECONDS[unit] * rate / downsample + 0.5)
    if not 1 <= points <= MOST_POINTS:
        raise InputError(
            f"{key}: {length} is {points:,} time points, as one lasts "
            f"{1000 * downsample / rate:.4g} ms"
        )
    return points


def worded(length: int | str) -> str:
    """As it stands in a sentence."""
    return length if isinstance(length, str) else quantity(length, "time point")


@dataclass(frozen=True)
class Scale:
    """All but `downsample` count the time points that downsampling leaves."""

    downsample: int
    lag: int
    window: int | None = None
    step: int = 1

    def milliseconds(self, rate: float | None) -> float | None:
        """Of the lag."""
        return 1000 * self.lag * self.downsample / rate if rate else None

    def name(self, rate: float | None) -> str:
        """Such as "lag 20 ms" or "lag 2, downsampled by 4"."""
        lag = f"lag {self.milliseconds(rate):,.6g} ms" if rate else f"lag {self.lag}"
        return f"{lag}, downsampled by {self.downsample}" if self.downsample > 1 else lag

    def windows(self, points: int) -> range:
        """The first time point of each."""
        return range(0, points - self.window + 1, self.step) if self.window else range(0)
