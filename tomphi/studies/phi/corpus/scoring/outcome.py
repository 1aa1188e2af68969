"""A study's outcome: its kind, as declared or as its scores show, and its bins."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.readers.raw import Raw
from tomphi.studies.phi.corpus.scoring.bins import binned
from tomphi.studies.phi.corpus.scoring.scale import Scale, plain
from tomphi.studies.phi.corpus.scoring.scores import (
    is_continuous,
    read_levels,
    read_scores,
    score_key,
)
from tomphi.studies.phi.corpus.settings import MAX_LEVELS, CorpusSettings

BINS = 3


def read_outcome(
    raw: Raw, kept: pd.Series, settings: CorpusSettings
) -> tuple[pd.Series, pd.Series]:
    """Return each row's number or label, and a mask of the rows whose condition is left out.

    `kept` is a mask of the rows of `raw` that count so far. Only their scores can be refused.
    """
    levels = [score_key(level) for level in settings.levels]
    rising_numbers = sorted(level for level in levels if not isinstance(level, str))
    if settings.unordered or rising_numbers != levels:
        return read_levels(raw, kept, settings.recode, settings.levels, not settings.unordered)
    declared = settings.outcome is not None or settings.bins is not None
    scores = read_scores(raw, kept, settings.recode, rising_numbers, declared)
    return scores, pd.Series(False, index=kept.index)


def in_bins(raw: Raw, scores: pd.Series, settings: CorpusSettings) -> tuple[pd.Series, Scale]:
    """Return the scores, in bins if any task's are continuous, and their scale.

    `scores` has a value for each row of `raw`, which is NaN where the row is dropped.
    """
    if isinstance(scores.dtype, pd.CategoricalDtype):
        kind = "unordered" if settings.unordered else "ordered"
        return scores, Scale(kind, list(scores.cat.categories))
    count_or_edges = settings.bins or BINS
    bins: dict[str, int | Sequence[float]] = {}
    any_continuous = False
    for task, task_scores in scores.dropna().groupby(raw.rows["task"]):
        values = np.unique(task_scores)
        guessed = settings.outcome is None and not settings.levels and is_continuous(values)
        if guessed or settings.outcome == "continuous" or settings.bins is not None:
            bins[str(task)] = count_or_edges
            any_continuous = True
        elif len(values) <= MAX_LEVELS:
            bins[str(task)] = MAX_LEVELS  # a bin for each value
        else:
            place = raw.place(task_scores.index[0], "score")
            raise InputError(
                f"{place}: task {task!r} has {len(values):,} scores, "
                f'and an ordered scale {MAX_LEVELS} at most. Set outcome = "continuous".'
            )
    if not any_continuous:
        return scores, Scale()
    labels = binned(scores, raw.rows["task"], bins)
    if isinstance(count_or_edges, int):
        where = f"in {count_or_edges} bins of about equal size, within each task"
    else:
        where = "in bins at the given edges"
    raw.notes.append(
        f"The scores are continuous, and are put {where}; `bins` sets their number or edges."
    )
    return labels, Scale("continuous", list(labels.cat.categories))


def scale_notes(responses: pd.DataFrame, scale: Scale) -> list[str]:
    """Return a note for each task that is not on the paper's scale, with its levels' counts."""
    nouns = {"ordered": "ordered scores", "continuous": "bins", "unordered": "conditions"}
    notes = []
    for task, scores in responses.groupby("task")["score"]:
        if not scale.is_papers(scores):
            counts = scores.value_counts().sort_index()
            levels = ", ".join(f"{plain(level)} ({n:,})" for level, n in counts.items() if n)
            notes.append(f"Task {task!r} has the {nouns[scale.outcome]} {levels}.")
    return notes
