"""Scores that were computed elsewhere."""

from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.mindreading.choices import read_choices
from tomphi.studies.mindreading.columns import (
    CONDITION,
    LETTERS,
    name_row,
    read_keys,
    refuse_repeats,
    refuse_size,
    refuse_stray_options,
)
from tomphi.studies.mindreading.items.battery import OPTIONS, Battery
from tomphi.studies.mindreading.scores import BY_OPTION, judge, log_odds, with_benchmark
from tomphi.tables.table import Table, read_table
from tomphi.tables.text import name_key

MAX_SCORES = 1_000_000


def refuse_unknown(table: Table, frame: pd.DataFrame, battery: Battery) -> None:
    """Refuse a row that names a question, or a format of it, that the battery lacks."""
    names = [name for name in CONDITION if name in frame]
    known = pd.MultiIndex.from_frame(battery.conditions()[names])
    for row in np.flatnonzero(~pd.MultiIndex.from_frame(frame[names]).isin(known)).tolist():
        raise InputError(
            f"{table.place(row)}: the study's stories and questions have no "
            f"{name_row(frame.iloc[row], names)}"
        )


def _parameters(table: Table, models: pd.Series) -> np.ndarray:
    sizes = table.numbers("parameters", blank=True)
    first = pd.Series(sizes).groupby(models).transform("first").to_numpy()
    odd = (sizes < 1) | (sizes > 1e15) | (sizes % 1 > 0) | ((sizes != first) & ~np.isnan(sizes))
    for row in np.flatnonzero(odd).tolist():
        raise InputError(
            f"{table.place(row, 'parameters')}: a model has one size, a whole number such as 2.7e9"
        )
    return first


def _log_probabilities(letters: list[str]) -> list[str]:
    return [kind + letter for kind in BY_OPTION[:2] for letter in letters]


def _given_odds(table: Table, frame: pd.DataFrame, letters: list[str]) -> pd.DataFrame:
    each = _log_probabilities(letters)
    for name in ("raw_log_odds", "premise_log_odds", *each):
        if name in table:
            frame[name] = table.numbers(name, blank=True)
    frame["log_odds"] = table.numbers("log_odds")
    if letters[2:]:
        if "chosen" not in table:
            raise InputError(
                f"{table.sheet.title}: with more than two options, `log_odds` needs the column "
                "'chosen', the letter of the model's answer"
            )
        frame["chosen"] = table.choices("chosen", letters)
        hit, odds = frame["chosen"] == frame["correct_option"], frame["log_odds"]
        for row in np.flatnonzero(hit != (odds > 0)).tolist():
            raise InputError(
                f"{table.place(row, 'chosen')}: must be the study's `correct_option` where "
                "`log_odds` is above 0, and another option where it is not"
            )
    return judge(frame)


def _given_parts(table: Table, frame: pd.DataFrame, letters: list[str]) -> pd.DataFrame:
    """`frame` has the battery's options, where there is one."""
    wanted = _log_probabilities(letters)
    if not all(name in table for name in wanted):
        raise InputError(
            f"{table.sheet.title}: needs the column 'log_odds', or 'chosen', or all of "
            f"{', '.join(wanted)}"
        )
    if "correct_option" in table:  # the table's own options may be in another order
        frame["correct_option"] = table.choices("correct_option", letters)
    elif "correct_option" not in frame:
        raise InputError(
            f"{table.sheet.title}: needs the column 'correct_option', or the study's `questions`"
        )
    for name in wanted:
        option = f"option_{name.rpartition('_')[2]}"
        frame[name] = table.numbers(name, blank=option not in OPTIONS)
        for row in np.flatnonzero(frame[name] > 0).tolist():
            raise InputError(f"{table.place(row, name)}: a log-probability cannot be above 0")
        if option not in OPTIONS:
            absent = frame[option] == ""
            for row in np.flatnonzero(frame[name].isna() != absent).tolist():
                cause = "the question has no such option" if absent[row] else "is empty"
                raise InputError(f"{table.place(row, name)}: {cause}")
            right = "option_" + frame["correct_option"] == option
            for row in np.flatnonzero(absent & right).tolist():
                raise InputError(f"{table.place(row, name)}: the right option is empty")
    return frame


def _refuse_more_options(table: Table, battery: Battery | None, letters: list[str]) -> None:
    if "logp_a" in table:
        refuse_stray_options(table, "logp_")
    chosen = set(map(name_key, table.frame.get("chosen", ()))) & set(LETTERS[len(letters) :])
    more = [one for one in LETTERS[len(letters) :] if any(table.frame.get(f"logp_{one}", ()))]
    if chosen or more:
        cause = "its questions have no" if battery else "name its `questions` too, as it has an"
        raise InputError(
            f"{table.sheet.path}: does not fit the study: {cause} option {min({*chosen, *more})}"
        )


def _only_chooses(table: Table, models: pd.Series) -> np.ndarray:
    """Which rows are of a model that has a choice, and in no row a number to score it by."""
    if "chosen" not in table:
        return np.zeros(len(table), bool)
    numbers = table.frame.filter(regex="^(log_odds|logp_[a-z]+)$")
    scored = (numbers != "").any(axis=1)
    return ~models.isin(models[scored]).to_numpy()


def open_scores(path: Path, battery: Battery | None, encoding: str | None = None) -> Table:
    """A benchmark has one question a story, so there `story_id` is enough to name it."""
    keys = ["story_id"] if battery and battery.carried else CONDITION
    optional = [name for name in CONDITION if name not in keys]
    optional += ["log_odds", *_log_probabilities(LETTERS), "correct_option", "chosen", "parameters"]
    aliases = {"chosen": ["choice"]}
    table = read_table(path, ["model", *keys], optional, aliases=aliases, encoding=encoding)
    refuse_size(table, MAX_SCORES, "scores in a file")
    return table


def read_scores(table: Table, battery: Battery | None, pmi: bool = True) -> pd.DataFrame:
    """Each model's `log_odds`, the log-probabilities behind them, or else its choices."""
    keys = ["model", *(name for name in CONDITION if name in table)]
    frame = read_keys(table, keys)
    refuse_repeats(table, frame, keys)
    if "parameters" in table:
        frame["parameters"] = _parameters(table, frame["model"])
    letters = battery.letters if battery else LETTERS[:2]
    if battery:
        refuse_unknown(table, frame, battery)
        questions = battery.conditions()[[*CONDITION, *battery.options, "correct_option"]]
        frame = frame.merge(questions, how="left")
    chooses, parts = _only_chooses(table, frame["model"]), []
    if not chooses.all():
        scored, rows = table.select(~chooses), frame[~chooses].reset_index(drop=True)
        _refuse_more_options(scored, battery, letters)
        if "log_odds" in table:
            parts.append(_given_odds(scored, rows, letters))
        else:
            parts.append(log_odds(_given_parts(scored, rows, letters), pmi))
    if chooses.any():
        parts.append(read_choices(table.select(chooses), frame[chooses], letters))
    if battery:
        parts = [with_benchmark(part, battery) for part in parts]
    scores = pd.concat(parts, ignore_index=True)
    return scores.set_axis(np.argsort(chooses, kind="stable")).sort_index()  # as in the table
