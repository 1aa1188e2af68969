"""Each row's score, from however it was written: a number on a scale, or a named level."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.readers.files import Raw
from tomphi.studies.phi.corpus.scoring.scale import plain
from tomphi.studies.phi.corpus.settings import HUMAN, MAX_CONDITIONS, MAX_LEVELS
from tomphi.tables.numbers import MISSING, parse_numbers, readings
from tomphi.tables.text import excerpt, label_key, listing, name_key, natural, suggestion

HALVES = (0, 0.5, 1, 2)  # the paper's scales, 0/1 and 0/1/2, and 0/0.5/1
LONGEST_GUESSED = 21  # of a scale in even steps; with more values it is continuous
FEWEST_CONTINUOUS = 13
_HALF = {"½": "0.5"}
Recode = Mapping[str, int | float | str]


def spelling(cell: object) -> float | str:
    """`1`, `1.0` and `1,0` are one score, and so are `Yes` and `yes`."""
    if not isinstance(cell, str):
        return float(cell)  # type: ignore[arg-type]
    found = readings(_HALF.get(cell, cell))
    return min(found.values(), key=abs) if found else label_key(cell)


def _recoded(raw: Raw, recode: Recode) -> pd.Series:
    """The scores as text, with "" where there is none. A key that matches nothing gets a note."""
    cells, meanings = raw.rows["score"].unique().tolist(), dict[float | str, str]()
    present = set(map(spelling, cells))
    for written, meaning in recode.items():
        own = "" if meaning == "drop" else str(meaning)
        if meanings.setdefault(spelling(written), own) != own:
            raise InputError(f"recode: {written!r} is listed twice, with different meanings")
        if spelling(written) not in present:
            raw.notes.append(
                f"[recode] has the key {written!r}, which matches no score"
                f"{suggestion(written, cells)}, and so changes nothing."
            )
    new = {cell: meanings.get(spelling(cell), _HALF.get(cell, cell)) for cell in cells}
    return raw.rows["score"].map(new).astype(object)


def _refusal(raw: Raw, which: pd.Series, fault: str, otherwise: str) -> InputError:
    cell = excerpt(raw.rows.at[(index := which.idxmax()), "score"])
    return InputError(
        f"{raw.place(index, 'score')}: the score {cell!r} {fault}. Under [recode] in the study "
        f'file, say what it means, or "{cell}" = "drop". {otherwise}'.strip()
    )


def is_continuous(values: np.ndarray) -> bool:
    """By a task's distinct scores, in rising order."""
    if len(values) < FEWEST_CONTINUOUS:
        return False
    return len(values) > LONGEST_GUESSED or not _in_even_steps(values)


def _in_even_steps(values: np.ndarray) -> bool:
    steps = np.diff(values) / np.diff(values).min()
    return bool((np.abs(steps - steps.round()) < np.minimum(0.05 * steps, 0.15)).all())


def strays(scores: pd.Series) -> list[float]:
    """The scores of one task that stand apart from the rest, as a 99 for "missing" does."""
    counts = scores.value_counts().sort_index()
    values = counts.index.to_numpy(float)
    if len(values) < 2 or set(values) <= set(HALVES):
        return []
    gaps = np.diff(values)
    below, above = np.split(values, [gaps.argmax() + 1])
    rest, apart = (below, above) if counts[below].sum() >= counts[above].sum() else (above, below)
    if is_continuous(values):
        return apart.tolist() if gaps.max() > np.ptp(rest) / 2 else []
    if not _in_even_steps(values):
        return [float(counts.idxmin())]
    step = gaps.min() if len(values) > 3 else min(gaps.min(), 1)
    return apart.tolist() if gaps.max() > 2.5 * step else []


def read_scores(
    raw: Raw, kept: pd.Series, recode: Recode, levels: Sequence[float] = (), vouched: bool = False
) -> pd.Series:
    """Every row's score, NaN where it has none. Only a `kept` row's score can be refused.

    The other rows still show their task's scale: the only 0.5 may be a model's. Unless the scale
    is `vouched` for, or has its `levels` listed, a score that stands apart is refused.
    """
    cells = _recoded(raw, recode)
    values = {cell: spelling(cell) or (0.0 if cell else math.nan) for cell in cells.unique()}
    if (text := kept & cells.map(lambda cell: isinstance(values[cell], str))).any():
        long = cells[text.idxmax()].isdecimal()
        advice = 'For named levels, list `levels` in order, or set outcome = "unordered".'
        raise _refusal(raw, text, "is not on the scale" if long else "is not a number", advice)
    own = cells[kept & (cells != "")].drop_duplicates()
    if any(values[cell] not in HALVES for cell in own):  # where `1,250` could be either number
        exact = parse_numbers(own.tolist(), lambda at: raw.place(own.index[at], "score"))
        values |= zip(own, exact.tolist(), strict=True)
    scores = cells.map({c: v for c, v in values.items() if not isinstance(v, str)}).astype(float)
    scores = scores.where(kept | scores.isin(HALVES))
    if levels and (other := kept & scores.notna() & ~scores.isin(levels)).any():
        raise _refusal(raw, other, "is not among the `levels`", "")
    for task in raw.rows.loc[kept, "task"].unique() if not (levels or vouched) else ():
        of_task = kept & (raw.rows["task"] == task)
        if apart := strays(scores[of_task]):
            rest = scores[of_task & ~scores.isin(apart)]
            raise _refusal(
                *(raw, of_task & scores.isin(apart)),
                f"is not on the scale of the others, {plain(rest.min())} to {plain(rest.max())}",
                'If it is a score like them, set outcome = "ordered" or "continuous".',
            )
        _double_halves(scores, task, raw)
    return scores


def read_levels(
    raw: Raw, kept: pd.Series, recode: Recode, levels: Sequence[str], ordered: bool
) -> tuple[pd.Series, pd.Series]:
    """Named scores, and which rows have a condition that `levels` leaves out."""
    cells = _recoded(raw, recode)
    keys = cells.map({cell: spelling(cell) for cell in cells.unique()})
    written = sorted(
        set(cells[kept]) - {""}, key=lambda cell: (name_key(cell) not in HUMAN, natural(cell))
    )
    names: dict[float | str, str] = {}
    for cell in levels or written:
        key = spelling(cell)
        names.setdefault(key, cell if levels or isinstance(key, str) else str(plain(key)))
    if absent := [name for key, name in names.items() if key not in set(keys[kept])]:
        hint = suggestion(absent[0], written)
        raw.notes.append(f"`levels` has {listing(absent)}, which no response has{hint}.")
    other = kept & (cells != "") & ~keys.isin(list(names))
    if ordered and other.any():
        raise _refusal(raw, other, "is not among the `levels`", "")
    blanks = [cell for cell in written if name_key(cell) in MISSING - {"none"} and not levels]
    if blanks:
        advice = "If it is a condition, list all of them as `levels`."
        raise _refusal(raw, kept & cells.isin(blanks), "looks like a missing value", advice)
    if len(names) > (most := MAX_LEVELS if ordered else MAX_CONDITIONS):
        raise InputError(
            f"{raw.place(kept.idxmax(), 'score')}: the column has {len(names):,} levels "
            f"({listing(names.values(), 5)}), and the limit is {most}. Group them under [recode]."
        )
    return keys.map(names).astype(pd.CategoricalDtype(list(names.values()), ordered)), other


def _double_halves(scores: pd.Series, task: str, raw: Raw) -> None:
    """Put a task scored 0/0.5/1 on 0/1/2. Its sheets or files may each use either scale."""
    own = scores[raw.rows["task"] == task].dropna()
    if not ((own == 0.5).any() and own.isin(HALVES).all()):
        return
    if not (own == 2).any():
        scores[own.index] *= 2
    else:
        titles = raw.rows.loc[own.index, "part"].map(lambda part: raw.parts[part].sheet.title)
        for title, group in own.groupby(titles, sort=False):
            halves, twos = group == 0.5, group == 2
            if halves.any() and twos.any():
                raise InputError(
                    f"{raw.place(halves.idxmax(), 'score')}: task {task!r} has the score 0.5 here "
                    f"and 2 at {raw.place(twos.idxmax())}. Use 0/0.5/1 or 0/1/2 throughout."
                )
            if halves.any():
                scores[group.index] *= 2
            elif not twos.any() and group.any():
                raise InputError(
                    f"{title}: has only the scores 0 and 1, while task {task!r} is scored both "
                    "0/0.5/1 and 0/1/2 elsewhere. Use one scale throughout."
                )
    raw.notes.append(f"Task {task!r}: the scores 0/0.5/1 are read as 0/1/2.")
