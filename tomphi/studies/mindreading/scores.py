"""From log-probabilities to answers, by domain-conditional PMI (Holtzman et al. 2021)."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tomphi.studies.mindreading.columns import (
    CONDITION,
    letters_of,
)
from tomphi.studies.mindreading.items.battery import Battery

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
BY_OPTION = ["logp_", "premise_logp_", "tokens_"]


def in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns of scores.csv. Those that are unknown are empty."""
    more = [kind + letter for kind in BY_OPTION for letter in letters_of(frame, kind)[2:]]
    if "chosen" in frame:
        more.append("chosen")
    return frame.reindex(columns=[*COLUMNS, *more])


def judge(frame: pd.DataFrame) -> pd.DataFrame:
    """Mark each answer: right where its log-odds are above 0, so a tie is never right."""
    return in_order(frame.assign(correct=frame["log_odds"] > 0, tie=frame["log_odds"] == 0))


def choosers(scores: pd.DataFrame) -> list[str]:
    """The models whose answers are choices, with no log-odds."""
    return list(scores.loc[scores["log_odds"].isna(), "model"].unique())


def log_odds(frame: pd.DataFrame, pmi: bool = True) -> pd.DataFrame:
    """PMI(o) = log P(o | story) - log P(o | premise); log_odds = PMI(right) - max PMI(wrong).

    Without `pmi`, the premise is left out of that.
    """
    letters, rows = letters_of(frame, "logp_"), np.arange(len(frame))
    key = pd.Index(letters).get_indexer(frame["correct_option"])
    story, premise = (
        frame[[kind + letter for letter in letters]].to_numpy(float) for kind in BY_OPTION[:2]
    )

    def rival(values: np.ndarray) -> np.ndarray:
        return np.nanargmax(np.where(np.arange(len(letters)) == key[:, None], np.nan, values), 1)

    def lead(values: np.ndarray, over: np.ndarray) -> np.ndarray:
        return values[rows, key] - values[rows, over]

    best = rival(story - premise if pmi else story)
    odds = lead(story, best) - pmi * lead(premise, best)
    found = frame.assign(
        raw_log_odds=lead(story, rival(story)),
        premise_log_odds=lead(premise, rival(premise)),
        log_odds=odds,
    )
    if letters[2:]:
        found["chosen"] = np.array(letters)[np.where(odds > 0, key, best)]
    return judge(found)


def _named(question: dict[str, Any], options: list[str]) -> int:
    """How many options the story names, if it names the right one; else how many there are."""
    named = [
        text
        for text in options
        if re.search(rf"(?<!\w){re.escape(text)}(?!\w)", question["story_text"])
    ]
    return len(named if question[f"option_{question['correct_option']}"] in named else options)


def with_benchmark(scores: pd.DataFrame, battery: Battery) -> pd.DataFrame:
    """Add what it takes to set a benchmark's scores against chance; others stay as they are."""
    if not (battery.letters[2:] or battery.carried):
        return scores
    rows = battery.conditions()
    options = [list(filter(None, own)) for own in rows[battery.options].to_numpy().tolist()]
    rows = rows[[*CONDITION, *battery.carried]].assign(
        options=list(map(len, options)),
        options_in_story=list(map(_named, rows.to_dict("records"), options)),
    )
    if "chosen" not in scores:
        scores = scores.assign(
            chosen=np.where(scores["correct"] == (scores["correct_option"] == "a"), "a", "b")
        )
    if not battery.letters[2:]:
        scores = scores.assign(a_over_b_bits=(scores["logp_a"] - scores["logp_b"]) / np.log(2))
    return scores.merge(rows, on=CONDITION)
