"""Why a test came out as it did, in words that need no knowledge of mixed models."""

from typing import Any

import pandas as pd
from scipy.special import expit

from tomphi.stats.formats import number, percent
from tomphi.stats.mixed import INTERCEPT
from tomphi.studies.mindreading.columns import ITEM
from tomphi.studies.mindreading.hypotheses import AT_CEILING, at_ceiling
from tomphi.studies.mindreading.orders import ABOVE, BELOW, UNEVEN, UNTOLD

AGAINST_CHANCE = {"supported": ABOVE, "contradicted": BELOW, "not supported": UNTOLD}
FEW_ITEMS = 8  # so many are listed one by one


def _by_item(row: dict[str, Any], scores: pd.DataFrame | None) -> str:
    """Of a model's answers at one level."""
    if scores is None or row["hypothesis"] != "2.1" or not row["subset"].startswith("level"):
        return ""
    own = scores[(scores["model"] == row["model"]) & (scores["question_type"] == "mental")]
    own = own[own["question_level"] == int(row["subset"].split()[1])]
    items = own.groupby(ITEM)["correct"].agg(["sum", "size"]).sort_values("sum", ascending=False)
    if len(items) > FEW_ITEMS or items["size"].max() == 1:
        return f"It rests on {len(items):,} items."
    return f"Right, item by item: {', '.join(f'{a}/{b}' for a, b in items.to_numpy())}."


def _sides(note: str) -> str:
    """The counts of a sign test."""
    return f"by {note.rpartition('; by ')[2]}"


def _reason(row: dict[str, Any]) -> str:
    if row["method"] == "none":
        return f"It cannot be tested: {row['note']}."
    if row["method"] == "sign test":
        return (
            "No mixed model fits, as happens where whole items or people are all right or all "
            f"wrong. So each only counts as above or below: {_sides(row['note'])}."
        )
    if at_ceiling(row):
        counted = f" Counted simply, {_sides(row['note'])}." * ("; by " in row["note"])
        return (
            "The few errors lie in so few items or people that this test cannot tell skill from "
            f"a lucky choice of those.{counted}"
        )
    ends = [row["estimate"] + side * 1.96 * row["se"] for side in (-1, 1)]
    side = "includes" if row["verdict"] == "not supported" else "excludes"
    if row["term"] != INTERCEPT:
        return f"β may be {number(ends[0], 2)} to {number(ends[1], 2)}, which {side} 0."
    low, high = map(percent, expit(ends))
    even = " where the model has no preference" * (row["hypothesis"] == "2.4")
    return f"Accuracy on a typical item{even} may be {low} to {high}, which {side} 50%."


def _is_whole(row: dict[str, Any], scores: pd.DataFrame | None) -> bool:
    """Whether a test takes all of a model's mental questions, as that of its only level does."""
    assert scores is not None
    mental = (scores["model"] == row["model"]) & (scores["question_type"] == "mental")
    return bool(row["n"] == mental.sum())


def explained(row: dict[str, Any], scores: pd.DataFrame | None, uneven: set[str]) -> dict[str, Any]:
    """A row of hypotheses.csv, with its `question`, what the page `says` of it, and `why`."""
    says, accuracy = row["verdict"], None  # a slope's rows have no one accuracy
    if row["term"] == INTERCEPT:
        says = AT_CEILING if at_ceiling(row) else AGAINST_CHANCE.get(says, says)
        accuracy = row["accuracy"]
    if says == UNTOLD and row["hypothesis"] == "2.1" and row["model"] in uneven:
        says = UNEVEN if _is_whole(row, scores) else says
    singular = "A variance is estimated as 0 (a singular fit)." if row["singular"] else ""
    why = " ".join(filter(None, [_by_item(row, scores), _reason(row), singular]))
    claim = row["claim"]
    question = f"Whether {claim[0].lower()}{claim[1:]}"
    return row | {"says": says, "why": why, "accuracy": accuracy, "question": question}
