"""A study's outcome: its kind, as declared or as its scores show, and its bins."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.readers.files import Raw
from tomphi.studies.phi.corpus.scoring.bins import binned
from tomphi.studies.phi.corpus.scoring.scale import Scale, plain
from tomphi.studies.phi.corpus.scoring.scores import (
    is_continuous,
    read_levels,
    read_scores,
    spelling,
)
from tomphi.studies.phi.corpus.settings import MAX_LEVELS, CorpusSettings

BINS = 3


def read_outcome(
    raw: Raw, kept: pd.Series, settings: CorpusSettings
) -> tuple[pd.Series, pd.Series]:
    """Each row's number or label, and which rows have a condition that is left out."""
    levels = list(map(spelling, settings.levels))
    numbers = sorted(one for one in levels if not isinstance(one, str))
    if settings.unordered or numbers != levels:
        return read_levels(raw, kept, settings.recode, settings.levels, not settings.unordered)
    vouched = settings.outcome is not None or settings.bins is not None
    return read_scores(raw, kept, settings.recode, numbers, vouched), kept & False


def in_bins(raw: Raw, scores: pd.Series, settings: CorpusSettings) -> tuple[pd.Series, Scale]:
    """`scores` is NaN where a row is dropped. Only continuous ones change."""
    if isinstance(scores.dtype, pd.CategoricalDtype):
        kind = "unordered" if settings.unordered else "ordered"
        return scores, Scale(kind, list(scores.cat.categories))
    bins: dict[str, int | Sequence[float]] = {}
    continuous = []
    for task, own in scores.dropna().groupby(raw.rows["task"]):
        values, bins[str(task)] = np.unique(own), MAX_LEVELS  # a bin for each value
        guessed = settings.outcome is None and not settings.levels and is_continuous(values)
        if guessed or settings.outcome == "continuous" or settings.bins is not None:
            bins[str(task)] = settings.bins or BINS
            continuous.append(task)
        elif len(values) > MAX_LEVELS:
            raise InputError(
                f"{raw.place(own.index[0], 'score')}: task {task!r} has {len(values):,} scores, "
                f'and an ordered scale {MAX_LEVELS} at most. Set outcome = "continuous".'
            )
    if not continuous:
        return scores, Scale()
    labels, how = binned(scores, raw.rows["task"], bins), settings.bins or BINS
    cut = f"in {how} bins of about equal size, within each task" if isinstance(how, int) else ""
    raw.notes.append(
        f"The scores are continuous, and are put {cut or 'in bins at the given edges'}; "
        "`bins` sets their number or edges."
    )
    return labels, Scale("continuous", list(labels.cat.categories))


def described(responses: pd.DataFrame, scale: Scale) -> list[str]:
    """Every scale but the paper's is stated, with the responses at each level."""
    what = {"ordered": "ordered scores", "continuous": "bins", "unordered": "conditions"}
    notes = []
    for task, own in responses.groupby("task")["score"]:
        if not scale.is_papers(own):
            counts = own.value_counts().sort_index()
            levels = ", ".join(f"{plain(one)} ({n:,})" for one, n in counts.items() if n)
            notes.append(f"Task {task!r} has the {what[scale.outcome]} {levels}.")
    return notes
