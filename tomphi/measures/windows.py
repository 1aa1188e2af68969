"""Φ over time, in sliding windows."""

import numpy as np

from tomphi.errors import InputError
from tomphi.measures.catalog import PHI
from tomphi.measures.networks import Networks
from tomphi.network.method import Method
from tomphi.network.scales import Scale
from tomphi.network.sets import in_batches, on_or_off, series_of, states_of

MAX_WINDOWS = 10_000  # of one recording


def check_windows(scale: Scale, points: int, title: object) -> None:
    """Refuse windows of which none fits in so many time points, or too many do."""
    count = len(scale.windows(points))
    if scale.window and not 0 < count <= MAX_WINDOWS:
        raise InputError(
            f"window: the {points:,} time points of {title} give {count:,} windows of "
            f"{scale.window:,}, and there must be 1 to {MAX_WINDOWS:,}; change `window` or "
            "`window_step`"
        )


def window_times(scale: Scale, points: int, rate: float | None) -> dict[str, np.ndarray]:
    """Each window's first time point, from 0, and its middle in seconds. Gaps take no time."""
    starts = np.array(scale.windows(points))
    middles = (starts + (scale.window or 0) / 2) * scale.downsample
    return {"start": starts, "seconds": middles / (rate or np.nan)}


def phi_over_time(
    values: np.ndarray, lengths: np.ndarray, sets: np.ndarray, scale: Scale, method: Method
) -> dict[str, np.ndarray]:
    """By column name, Φ in each window, as a mean over the `sets` of channels.

    `values` is (time, channels), in epochs of these `lengths`. A window has thresholds of its own.
    One that holds no transition has NaN.
    """
    starts, edges = scale.windows(len(values)), np.r_[0, np.cumsum(lengths)]
    totals = np.zeros((len(method.versions), len(starts)))
    for number, start in enumerate(starts):
        stop = start + (scale.window or 0)
        pieces = np.diff(np.unique(edges.clip(start, stop)))
        if pieces.max() <= scale.lag:
            totals[:, number] = np.nan
            continue
        on = on_or_off(values[start:stop], method)
        for batch in in_batches(sets, stop - start):
            series = series_of(states_of(on[batch]), pieces, sets.shape[1], scale.lag)
            networks = Networks(series, method)
            totals[:, number] += [networks.mean_phi(name).phi.sum() for name in method.versions]
    return dict(zip(map(PHI.column, method.versions), totals / len(sets), strict=True))
