"""From log-probabilities to answers, by domain-conditional PMI (Holtzman et al. 2021)."""

from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.mindreading.columns import (
    CONDITION,
    QUESTION,
    name_row,
    read_keys,
    refuse_repeats,
    refuse_size,
)
from tomphi.studies.mindreading.items.battery import Battery
from tomphi.tables import Table, read_table

LOG_PROBABILITIES = ["logp_a", "logp_b", "premise_logp_a", "premise_logp_b"]
COLUMNS = [
    "model",
    *CONDITION,
    "log_odds",
    "correct",
    "tie",
    "raw_log_odds",
    "premise_log_odds",
    "correct_option",
    *LOG_PROBABILITIES,
    "tokens_a",
    "tokens_b",
    "parameters",
]
MAX_SCORES = 1_000_000


def judge(frame: pd.DataFrame) -> pd.DataFrame:
    """Mark each answer: right where its log-odds are above 0, so a tie is never right."""
    judged = frame.assign(correct=frame["log_odds"] > 0, tie=frame["log_odds"] == 0)
    return judged.reindex(columns=COLUMNS)


def log_odds(frame: pd.DataFrame) -> pd.DataFrame:
    """PMI(o) = log P(o | story) - log P(o | premise), and log_odds = PMI(right) - PMI(wrong)."""
    sign = np.where(frame["correct_option"] == "a", 1.0, -1.0)
    raw = sign * (frame["logp_a"] - frame["logp_b"]) + 0.0  # adding 0 turns -0 into 0
    premise = sign * (frame["premise_logp_a"] - frame["premise_logp_b"]) + 0.0
    return judge(frame.assign(raw_log_odds=raw, premise_log_odds=premise, log_odds=raw - premise))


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


def read_scores(path: Path, battery: Battery | None, encoding: str | None = None) -> pd.DataFrame:
    """Import scores computed elsewhere: `log_odds`, or the four log-probabilities behind them."""
    optional = ["log_odds", *LOG_PROBABILITIES, "correct_option", "parameters"]
    table = read_table(path, ["model", *CONDITION], optional, encoding=encoding)
    refuse_size(table, MAX_SCORES, "scores in a file")
    frame = read_keys(table, ["model", *CONDITION])
    refuse_repeats(table, frame, ["model", *CONDITION])
    if "parameters" in table:
        frame["parameters"] = _parameters(table, frame["model"])
    if battery:
        refuse_unknown(table, frame, battery)
        frame = frame.merge(battery.questions[[*QUESTION, "correct_option"]], how="left")
    if "log_odds" in table:
        for name in ("raw_log_odds", "premise_log_odds", *LOG_PROBABILITIES):
            if name in table:
                frame[name] = table.numbers(name, blank=True)
        return judge(frame.assign(log_odds=table.numbers("log_odds")))
    if not all(name in table for name in LOG_PROBABILITIES):
        raise InputError(
            f"{path}: needs the column 'log_odds', or all of {', '.join(LOG_PROBABILITIES)}"
        )
    if "correct_option" in table:  # the table's own a and b may be in another order
        frame["correct_option"] = table.choices("correct_option", ["a", "b"])
    elif not battery:
        raise InputError(f"{path}: needs the column 'correct_option', or the study's `questions`")
    for name in LOG_PROBABILITIES:
        frame[name] = table.numbers(name)
        for row in np.flatnonzero(frame[name] > 0).tolist():
            raise InputError(f"{table.place(row, name)}: a log-probability cannot be above 0")
    return log_odds(frame)
