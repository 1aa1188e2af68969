"""What the answer and the findings say of splits.csv and both_right.csv."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tomphi.stats.formats import p_is, percent
from tomphi.stats.limits import ALPHA
from tomphi.studies.mindreading import orders
from tomphi.studies.mindreading.columns import PAIR
from tomphi.studies.mindreading.labels import is_condition
from tomphi.studies.mindreading.splits import SPLIT
from tomphi.tables.text import in_words, listing, quantity, quoted

Frames = dict[str, pd.DataFrame]


def differs(parts: pd.DataFrame) -> bool:
    """Whether any part differs from guessing, once corrected."""
    return bool((parts["p_corrected"] <= ALPHA).any())


def is_uneven(parts: pd.DataFrame) -> bool:
    return bool(parts["uneven"].any())


def ranked(frames: Frames) -> list[pd.DataFrame]:
    """The parts of each split of the main test's questions, with the most telling split first."""
    if "splits" not in frames:
        return []
    main = frames["splits"][frames["splits"]["question_type"] != "control"]

    def weight(parts: pd.DataFrame) -> tuple[bool, bool, float]:
        return is_uneven(parts), is_condition(parts["column"].iloc[0]), np.ptp(parts["accuracy"])

    return sorted((parts for _, parts in main.groupby(SPLIT, sort=False)), key=weight, reverse=True)


def notable(frames: Frames) -> list[pd.DataFrame]:
    """The splits that are uneven, and those by the items' own `condition`."""
    return [
        parts
        for parts in ranked(frames)
        if is_uneven(parts) or is_condition(parts["column"].iloc[0])
    ]


def _who(part: Any) -> str:
    people = part["kind"] == "people"
    return f"the {part['respondent']} group of people" if people else quoted(part["respondent"])


def _on(part: Any) -> str:
    return f"on {listing([part['value']])}"


def accuracies(parts: pd.DataFrame) -> str:
    """Of the best part and the worst, with no full stop."""
    order = parts.sort_values("accuracy", ascending=False, kind="stable")
    best, worst = order.iloc[0], order.iloc[-1]
    ends = [
        f"{percent(best['accuracy'])} right {_on(best)}",
        f"{percent(worst['accuracy'])} {_on(worst)}",
    ]
    gets = " and ".join(ends) if len(parts) == 2 else f"from {' down to '.join(ends)}"
    return f"by {quoted(best['column'])}, {_who(best)} gets {gets}"


def verdicts(parts: pd.DataFrame) -> Iterator[str]:
    """Of the strongest part on each side of guessing, if any differs from it."""
    sides: list[str] = []
    for verdict, side in ((orders.ABOVE, "better"), (orders.BELOW, "worse")):
        if len(passed := parts[parts["verdict"] == verdict]):
            part = passed.loc[passed["p"].idxmin()]
            than = "" if sides else " than guessing"
            more = f" and {quantity(len(passed) - 1, 'other part')}" if len(passed) > 1 else ""
            p = p_is(part["p_corrected"])
            sides.append(f"{side}{than} {_on(part)} (corrected {p}){more}")
    if sides:
        yield f"That is {in_words(sides)}."
    if len(sides) == 2:
        yield "A fixed preference for one kind of answer can do this."


def of_pairs(frames: Frames, model: str, formats_too: bool = False) -> Iterator[str]:
    """A story's formats count as its versions only with `formats_too`."""
    for row in frames.get("both_right", pd.DataFrame()).to_dict("records"):
        wanted = row["versions"] == PAIR or formats_too
        if wanted and row["model"] == model and row["question_type"] != "control":
            both, unit = ("both", "pair") if row["most_versions"] == 2 else ("all", "set")
            yield (
                f"{quoted(model)} gets {both} versions of a story right in {percent(row['share'])} "
                f"of {quantity(row['pairs'], unit)}, where guessing gives {percent(row['chance'])}."
            )


def pairs_behind(frames: Frames, parts: pd.DataFrame) -> Iterator[str]:
    first = parts.iloc[0]
    if first["kind"] == "model":
        yield from of_pairs(frames, first["respondent"], first["column"] == "story_format")


def others_uneven(frames: Frames, parts: pd.DataFrame) -> Iterator[str]:
    """Of the other models and groups than the one whose `parts` were told."""
    uneven = {_who(other.iloc[0]) for other in notable(frames) if is_uneven(other)}
    if others := uneven - {_who(parts.iloc[0])}:
        who = others.pop() if len(others) == 1 else f"{len(others):,} others"
        yield f"Accuracy is uneven for {who} too: see splits.csv."


def findings(frames: Frames) -> Iterator[str]:
    splits = notable(frames)
    for parts in splits:
        yield " ".join([f"Split {accuracies(parts)}.", *verdicts(parts)])
    by_format = {p["respondent"].iloc[0] for p in splits if p["column"].iloc[0] == "story_format"}
    for model in frames["both_right"]["model"].unique() if "both_right" in frames else ():
        yield from of_pairs(frames, model, model in by_format)
