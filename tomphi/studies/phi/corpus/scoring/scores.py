"""Each row's score, from however it was written: a number on a scale, or a named level."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.readers.raw import Raw
from tomphi.studies.phi.corpus.scoring.scale import plain
from tomphi.studies.phi.corpus.settings import HUMAN, MAX_CONDITIONS, MAX_LEVELS
from tomphi.tables.numbers import MISSING, parse_numbers, readings
from tomphi.tables.text import excerpt, label_key, listing, name_key, natural, suggestion

HALVES = (0, 0.5, 1, 2)  # the paper's scales, 0/1 and 0/1/2, and 0/0.5/1
LONGEST_GUESSED = 21  # of a scale in even steps; with more values it is continuous
FEWEST_CONTINUOUS = 13
_HALF = {"½": "0.5"}
Recode = Mapping[str, int | float | str]


def score_key(cell: object) -> float | str:
    """Return the number in a cell, or else a key that the spellings of its label share.

    `1`, `1.0` and `1,0` are one score, and so are `Yes` and `yes`.
    """
    if not isinstance(cell, str):
        return float(cell)  # type: ignore[arg-type]
    numbers = readings(_HALF.get(cell, cell))
    return min(numbers.values(), key=abs) if numbers else label_key(cell)


def _recoded(raw: Raw, recode: Recode) -> pd.Series:
    """Return the scores as text, with "" for none. A key that matches nothing gets a note."""
    cells = raw.rows["score"].unique().tolist()
    present = set(map(score_key, cells))
    meanings: dict[float | str, str] = {}
    for written, meaning in recode.items():
        replacement = "" if meaning == "drop" else str(meaning)
        if meanings.setdefault(score_key(written), replacement) != replacement:
            raise InputError(f"recode: {written!r} is listed twice, with different meanings")
        if score_key(written) not in present:
            raw.notes.append(
                f"[recode] has the key {written!r}, which matches no score"
                f"{suggestion(written, cells)}, and so changes nothing."
            )
    replacements = {cell: meanings.get(score_key(cell), _HALF.get(cell, cell)) for cell in cells}
    return raw.rows["score"].map(replacements).astype(object)


def _refusal(raw: Raw, faulty: pd.Series, fault: str, advice: str = "") -> InputError:
    index = faulty.idxmax()
    cell = excerpt(raw.rows.at[index, "score"])
    return InputError(
        f"{raw.place(index, 'score')}: the score {cell!r} {fault}. Under [recode] in the study "
        f'file, say what it means, or "{cell}" = "drop". {advice}'.strip()
    )


def is_continuous(values: np.ndarray) -> bool:
    """Tell whether a task's scores look continuous, from its distinct `values` in rising order."""
    if len(values) < FEWEST_CONTINUOUS:
        return False
    return len(values) > LONGEST_GUESSED or not _in_even_steps(values)


def _in_even_steps(values: np.ndarray) -> bool:
    steps = np.diff(values) / np.diff(values).min()
    return bool((np.abs(steps - steps.round()) < np.minimum(0.05 * steps, 0.15)).all())


def strays(scores: pd.Series) -> list[float]:
    """Return those of one task's `scores` that stand apart, as a 99 for "missing" does."""
    counts = scores.value_counts().sort_index()
    values = counts.index.to_numpy(float)
    if len(values) < 2 or set(values) <= set(HALVES):
        return []
    gaps = np.diff(values)
    below, above = np.split(values, [gaps.argmax() + 1])
    if counts[below].sum() >= counts[above].sum():
        rest, apart = below, above
    else:
        rest, apart = above, below
    if is_continuous(values):
        return apart.tolist() if gaps.max() > np.ptp(rest) / 2 else []
    if not _in_even_steps(values):
        return [float(counts.idxmin())]
    step = gaps.min() if len(values) > 3 else min(gaps.min(), 1)
    return apart.tolist() if gaps.max() > 2.5 * step else []


def read_scores(
    raw: Raw, kept: pd.Series, recode: Recode, levels: Sequence[float] = (), declared: bool = False
) -> pd.Series:
    """Return the score of every row of `raw` as a number, or NaN where it has none.

    Args:
        kept: a mask of the rows whose score can be refused. The other rows still show their
            task's scale: the only 0.5 may be a model's.
        recode: the meaning of each score that is written otherwise, or "drop".
        levels: the only scores allowed, if any are listed.
        declared: whether the study says what kind of scale it has. With neither this nor
            `levels`, a score that stands apart is refused.
    """
    scores = _as_numbers(raw, kept, _recoded(raw, recode))
    scores = scores.where(kept | scores.isin(HALVES))
    if levels:
        unlisted = kept & scores.notna() & ~scores.isin(levels)
        if unlisted.any():
            raise _refusal(raw, unlisted, "is not among the `levels`")
    elif not declared:
        for task in raw.rows.loc[kept, "task"].unique():
            _refuse_strays(raw, scores, kept & (raw.rows["task"] == task))
            _double_halves(scores, task, raw)
    return scores


def _as_numbers(raw: Raw, kept: pd.Series, cells: pd.Series) -> pd.Series:
    # `or 0.0` turns a negative zero into zero.
    values = {cell: (score_key(cell) or 0.0) if cell else math.nan for cell in cells.unique()}
    is_text = kept & cells.map(lambda cell: isinstance(values[cell], str))
    if is_text.any():
        too_long = cells[is_text.idxmax()].isdecimal()
        fault = "is not on the scale" if too_long else "is not a number"
        advice = 'For named levels, list `levels` in order, or set outcome = "unordered".'
        raise _refusal(raw, is_text, fault, advice)
    distinct = cells[kept & (cells != "")].drop_duplicates()
    if any(values[cell] not in HALVES for cell in distinct):  # `1,250` could be either number
        exact = parse_numbers(
            distinct.tolist(),
            lambda i: raw.place(distinct.index[i], "score"),
            decimal=raw.parts[0].sheet.decimal,
        )
        values.update(zip(distinct, exact.tolist(), strict=True))
    numbers = {cell: value for cell, value in values.items() if not isinstance(value, str)}
    return cells.map(numbers).astype(float)


def _refuse_strays(raw: Raw, scores: pd.Series, in_task: pd.Series) -> None:
    if apart := strays(scores[in_task]):
        rest = scores[in_task & ~scores.isin(apart)]
        raise _refusal(
            raw,
            in_task & scores.isin(apart),
            f"is not on the scale of the others, {plain(rest.min())} to {plain(rest.max())}",
            'If it is a score like them, set outcome = "ordered" or "continuous".',
        )


def read_levels(
    raw: Raw, kept: pd.Series, recode: Recode, levels: Sequence[str], ordered: bool
) -> tuple[pd.Series, pd.Series]:
    """Return each row's named level, as a categorical, and a mask of those that `levels` lacks.

    `kept` and `recode` are as in `read_scores`. With no `levels`, every name is one. If they are
    `ordered`, a score that they lack is refused.
    """
    cells = _recoded(raw, recode)
    keys = cells.map({cell: score_key(cell) for cell in cells.unique()})
    written = sorted(
        set(cells[kept]) - {""}, key=lambda cell: (name_key(cell) not in HUMAN, natural(cell))
    )
    names: dict[float | str, str] = {}
    for cell in levels or written:
        key = score_key(cell)
        names.setdefault(key, cell if levels or isinstance(key, str) else str(plain(key)))
    if absent := [name for key, name in names.items() if key not in set(keys[kept])]:
        hint = suggestion(absent[0], written)
        raw.notes.append(f"`levels` has {listing(absent)}, which no response has{hint}.")
    unlisted = kept & (cells != "") & ~keys.isin(list(names))
    if ordered and unlisted.any():
        raise _refusal(raw, unlisted, "is not among the `levels`")
    blanks = [cell for cell in written if name_key(cell) in MISSING - {"none"}]
    if blanks and not levels:
        advice = "If it is a condition, list all of them as `levels`."
        raise _refusal(raw, kept & cells.isin(blanks), "looks like a missing value", advice)
    limit = MAX_LEVELS if ordered else MAX_CONDITIONS
    if len(names) > limit:
        raise InputError(
            f"{raw.place(kept.idxmax(), 'score')}: the column has {len(names):,} levels "
            f"({listing(names.values(), 5)}), and the limit is {limit}. Group them under [recode]."
        )
    return keys.map(names).astype(pd.CategoricalDtype(list(names.values()), ordered)), unlisted


def _double_halves(scores: pd.Series, task: str, raw: Raw) -> None:
    """Put a task scored 0/0.5/1 on 0/1/2. Its sheets or files may each use either scale."""
    task_scores = scores[raw.rows["task"] == task].dropna()
    if not ((task_scores == 0.5).any() and task_scores.isin(HALVES).all()):
        return
    if not (task_scores == 2).any():
        scores[task_scores.index] *= 2
    else:
        parts = raw.rows.loc[task_scores.index, "part"]
        titles = parts.map(lambda part: raw.parts[part].sheet.title)
        for title, sheet_scores in task_scores.groupby(titles, sort=False):
            halves = sheet_scores == 0.5
            twos = sheet_scores == 2
            if halves.any() and twos.any():
                raise InputError(
                    f"{raw.place(halves.idxmax(), 'score')}: task {task!r} has the score 0.5 here "
                    f"and 2 at {raw.place(twos.idxmax())}. Use 0/0.5/1 or 0/1/2 throughout."
                )
            if halves.any():
                scores[sheet_scores.index] *= 2
            elif not twos.any() and sheet_scores.any():
                raise InputError(
                    f"{title}: has only the scores 0 and 1, while task {task!r} is scored both "
                    "0/0.5/1 and 0/1/2 elsewhere. Use one scale throughout."
                )
    raw.notes.append(f"Task {task!r}: the scores 0/0.5/1 are read as 0/1/2.")
