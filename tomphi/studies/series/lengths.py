"""How much of each recording is used. Φ falls as a series grows, so by default all give as much."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.network.limits import TRANSITIONS_A_STATE
from tomphi.network.scales import Scale
from tomphi.studies.series.settings import SeriesStudy
from tomphi.tables.text import quantity

UNEQUAL = 1.05  # the longest over the shortest, past which length may sway Φ


def transitions(epochs: np.ndarray, scale: Scale) -> np.ndarray:
    """Of each epoch, from its time points before any downsampling."""
    return np.asarray(np.maximum(epochs // scale.downsample - scale.lag, 0))


def first_transitions(epochs: np.ndarray, scale: Scale, count: int | None) -> np.ndarray:
    """The time points of each epoch, once downsampled, that give so many transitions, or all."""
    held = transitions(epochs, scale)
    taken = held if count is None else np.clip(count - (np.cumsum(held) - held), 0, held)
    return np.asarray(np.where(taken > 0, taken + scale.lag, 0))


def _least_that_may_cut(conditions: list[str], held: list[int]) -> float:
    """A recording that falls far short of the rest is left out. A short condition is not."""
    lengths = pd.Series(held)
    median = lengths.groupby(np.array(conditions)).quantile(0.5, "higher").min()
    return float(max(median / 2, 0.8 * min(median, lengths.quantile(0.25, "higher"))))


def limits(
    held: list[int], conditions: list[str], nodes: int, lag: int, study: SeriesStudy
) -> tuple[float, int | None]:
    """The transitions that a recording must have, and those that are used of it; None is all.

    `held` and `conditions` have each recording's transitions and condition.
    """
    if isinstance(study.length, int) and study.length < lag + 2:
        raise InputError(f"length: {study.length} time points are too few at lag {lag}")
    asked = study.length - lag if isinstance(study.length, int) else None
    least = asked or max(2, min(TRANSITIONS_A_STATE * 2**nodes, np.median(held) / 2))
    if study.length == "matched":
        least = max(least, _least_that_may_cut(conditions, held))
    if max(held) < least:
        raise InputError(
            f"{study.series}: no recording has {least:,.0f} transitions within its epochs at lag "
            f"{lag}; the longest has {max(held):,}. Lower `length`, `lag` or `downsample`."
        )
    common = min(count for count in held if count >= least)
    return least, common if study.length == "matched" else asked


def are_unequal(samples: pd.DataFrame) -> bool:
    """Whether valid samples of one time scale differ in length by enough to sway Φ."""
    used = samples[samples["reason"] == ""].groupby(["lag", "downsample"])["transitions"]
    return bool((used.max() > UNEQUAL * used.min()).any())


def notes(samples: pd.DataFrame, study: SeriesStudy) -> Iterator[str]:
    valid = samples[samples["reason"] == ""]
    _, first_scale = next(iter(valid.groupby(["lag", "downsample"], sort=False)))
    used, held = first_scale["transitions"], first_scale["available"].median()
    if study.length == "matched" and 2 * used.max() < held:
        yield (
            f"The shortest recordings cut all to {used.max():,} transitions, where the median has "
            f"{held:,.0f}. A number for `length` leaves the short ones out instead."
        )
    if are_unequal(samples):
        yield (
            f"The recordings have {used.min():,} to {used.max():,} transitions, and Φ falls with "
            'length. Length alone can make conditions differ: set length = "matched".'
        )
    if few := int((valid["transitions"] < TRANSITIONS_A_STATE * 2 ** valid["nodes"]).sum()):
        yield (
            f"In {quantity(few, 'sample')} there are under {TRANSITIONS_A_STATE} transitions for "
            "each state, so Φ is inflated. Use fewer nodes or longer recordings."
        )
