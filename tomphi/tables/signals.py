"""Whether a matrix's columns are signals, and time runs down them: judged by their values."""

from dataclasses import dataclass, replace

import numpy as np

from tomphi.errors import InputError
from tomphi.tables.arrays import smoothness
from tomphi.tables.matrix import Choice, Matrix
from tomphi.tables.numbers import is_number

SAMPLE = 20_000  # values of a column that show its kind
LEAST_STEPS = 20  # of fewer, any pattern may be chance
FEW_VALUES = 16
MANY_CHANNELS = 5  # past so many, components are taken, which a constant does not change
MOST_REGIONS = 1000  # of an atlas; with more rows, its shape says nothing of a table
LEAST_TIMES = 48  # for a table to be a series when it is turned
_COUNTS = "runs like a counter or a time"
_SELDOM = "seldom changes, like a marker or the number of a subject or an epoch"


def _numbers_rows(column: np.ndarray) -> bool:
    """As a clock with jitter does, or a row's number after the rows have been reordered."""
    spread = column[:: 1 + len(column) // SAMPLE]
    if np.ptp(spread) and abs(np.corrcoef(spread, np.arange(len(spread)))[0, 1]) > 0.998:
        return True
    return bool(np.ptp(column) == len(column) - 1 and (np.diff(np.sort(column)) == 1).all())


@dataclass(frozen=True)
class _Traits:
    changes: int
    distinct: int
    continuous: bool
    counts: bool

    @classmethod
    def of(cls, column: np.ndarray) -> "_Traits":
        moved = np.flatnonzero(column[1:] != column[:-1])
        some = moved[:SAMPLE]
        steps, seen = column[some + 1] - column[some], np.unique(column[np.r_[0, some + 1]])
        counts = False
        if len(steps) >= LEAST_STEPS and len(seen) > 2:
            usual = np.median(steps)
            one_way, even = steps * usual > 0, np.abs(steps - usual) <= 0.35 * abs(usual)
            counts = bool(one_way.mean() >= 0.95 or even.mean() >= 0.65)
        counts |= len(column) > LEAST_STEPS and len(seen) > 2 and _numbers_rows(column)
        continuous = len(seen) >= (LEAST_STEPS if (seen % 1).any() else 100)
        return cls(len(moved), len(seen), continuous, counts)


def faults(values: np.ndarray) -> dict[int, str]:
    """Why each column that does not look like a signal does not.

    Binary channels and spike counts are signals too, so a column is held against the others.
    """
    traits = [_Traits.of(column) for column in values.T]
    rest = [one for one in traits if not one.counts]
    busiest = max((one.changes for one in rest), default=0)
    richest = max((one.distinct for one in rest if one.continuous), default=0)
    seldom = busiest / 2.5 if richest else min(busiest / 10, len(values) / 20)

    def fault(own: _Traits) -> str:
        if not own.changes:
            return "never changes"
        if own.counts:
            return _COUNTS
        if own.changes < seldom and busiest >= LEAST_STEPS:
            return _SELDOM
        if own.distinct <= FEW_VALUES and 4 * own.distinct <= richest:
            return f"has only {own.distinct} values, like a marker or a label"
        return ""

    found = {at: why for at, own in enumerate(traits) if (why := fault(own))}
    return found or _summary(values[:SAMPLE])


def _summary(values: np.ndarray) -> dict[int, str]:
    """A column of totals; or of means, where it would be a node of its own."""
    width, totals = values.shape[1], values.sum(axis=1)
    shares = {"sum": 2} | ({"mean": width} if width <= MANY_CHANNELS + 1 else {})
    for name, share in shares.items() if width > 2 and len(values) > LEAST_STEPS else ():
        near = [np.abs(own - totals / share).max() < 0.01 * own.std() for own in values.T]
        if sum(near) == 1:
            return {near.index(True): f"is the {name} of the others"}
    return {}


def refuse_missing(matrix: Matrix) -> None:
    finite = np.isfinite(np.atleast_1d(matrix.values))
    if not finite.all():
        at = [int(one) for one in np.unravel_index(finite.argmin(), finite.shape)]
        named = f", in the column {matrix.name(at[1])!r}" if matrix.headed else ""
        raise InputError(f"{matrix.title}: the value at index {at} is missing or infinite{named}")


def only_signals(matrix: Matrix, choice: Choice) -> Matrix:
    """Refuse every column that is none. A constant among many channels is left out."""
    width, vouched = matrix.values.shape[1], matrix.vouched
    if len(vouched) == width:
        return matrix
    found = {at: why for at, why in faults(matrix.values).items() if at not in vouched}
    if not found:
        return matrix
    names = [matrix.name(at) for at in found]
    if set(found.values()) == {"never changes"} and width - len(found) > MANY_CHANNELS:
        return matrix.without(found, "as they never change")
    causes = [f"channel {matrix.name(at)!r} {why}" for at, why in found.items()]
    more = f"; and {len(causes) - 6} more" if causes[6:] else ""
    it, they = ("them", "they are signals") if causes[1:] else ("it", "it is a signal")
    marks = [matrix.name(at) for at, why in found.items() if why in (_COUNTS, _SELDOM)]
    epochs = (
        f" If {marks[0]!r} marks epochs, say {choice.spell('epoch', marks[:1])}." if marks else ""
    )
    raise InputError(
        f"{matrix.title}: {'; '.join(causes[:6])}{more}.{epochs} Leave {it} out with "
        f"{choice.spell('drop', names)}. If {they}, say {choice.spell('keep', names)}."
    )


def upright(matrix: Matrix, choice: Choice) -> Matrix:
    """Refuse a table that seems to have a row a channel, and note one that may have."""
    rows, width = matrix.values.shape
    if rows < 2 or width < min(LEAST_TIMES, 2 * rows + 1) or len(matrix.vouched) == width:
        return matrix
    down, along = smoothness(matrix.values)
    named = matrix.headed and not any(map(is_number, matrix.names or ()))
    if labels := matrix.labels:
        named &= len(set(labels)) < len(labels) or not labels[0][:1].isalpha()
    flat = width > 2 * rows and rows <= MOST_REGIONS and not named
    turn, stay = choice.spell("transpose", ()), choice.spell("no-transpose", ())
    if along > down + 0.3 or (flat and down < along + 0.1):
        raise InputError(
            f"{matrix.title}: as it stands it has {rows:,} time points of {width:,} channels, and "
            f"it seems to have a row a channel. If so, say {turn}; if not, {stay}."
        )
    note = f"There are more channels than time points. If a row is a channel, say {turn}."
    return replace(matrix, notes=[*matrix.notes, note]) if width > rows and not named else matrix
