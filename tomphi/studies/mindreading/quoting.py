"""The sentence to quote from a mindreading study. A `test` is a row of the answer's main test."""

from typing import Any

import pandas as pd

from tomphi.stats.formats import p_is, percent
from tomphi.studies.mindreading.split_sentences import accuracies
from tomphi.tables.text import quantity

EXACT = "exact randomisation test"


def _evidence(test: Any, count: int) -> str:
    """`count` is the number of tests of which this is the strongest."""
    parts = [test["method"] if pd.notna(test.get("method")) else EXACT]
    if pd.notna(test.get("z")):
        parts.append(f"β = {test['estimate']:z.2f}, SE = {test['se']:.2f}, z = {test['z']:z.2f}")
    parts.append(f"corrected {p_is(test['p_holm'])}")
    if count > 1:
        parts.append(f"the strongest of {count:,} tests")
    return ", ".join(parts)


def _side(test: Any) -> str:
    if not test["differs"]:
        return "not significantly different from"
    return "significantly above" if test["above"] else "significantly below"


def against_guessing(tested: pd.DataFrame, who: str, questions: str) -> str:
    """Of the first of the `tested`."""
    test = tested.iloc[0]
    return (
        f"On {questions}, {percent(test['accuracy'])} of {test['n']:,} answers by {who} were "
        f"right, {_side(test)} the {percent(test['chance'])} of guessing "
        f"({_evidence(test, len(tested))})."
    )


def against_people(tested: pd.DataFrame, answers: pd.DataFrame, questions: str) -> str:
    """`answers` are the first model's and people's, to the items that both answered."""
    test = tested.iloc[0]
    people, model = (answers[answers["is_model"] == side] for side in (0, 1))
    count = quantity(people["participant"].nunique(), "person", "people")
    return (
        f"On {questions}, {percent(model['accuracy'].mean())} of {len(model):,} answers by "
        f"{test['model']} were right, {_side(test)} the {percent(people['accuracy'].mean())} of "
        f"{count} ({_evidence(test, len(tested))})."
    )


def of_parts(parts: pd.DataFrame) -> str:
    """Of one split. It is empty if no part was tested."""
    if parts["p"].isna().all():
        return ""
    part = parts.loc[parts["p"].idxmin()]
    return (
        f"Split {accuracies(parts)}; on {part['value']!r} that is {part['verdict']} "
        f"({EXACT} over {quantity(part['stories'], 'story', 'stories')}, corrected "
        f"{p_is(part['p_corrected'])})."
    )
