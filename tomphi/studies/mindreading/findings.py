"""The study's results in detail: a few sentences for each model and group of people."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tomphi.stats.formats import p_is, percent
from tomphi.studies.mindreading import orders, split_sentences
from tomphi.studies.mindreading.attempts import dropout
from tomphi.studies.mindreading.hypotheses import ALPHA, AT_CEILING, at_ceiling
from tomphi.studies.mindreading.scores import choosers
from tomphi.studies.mindreading.splits import uneven_models
from tomphi.tables.text import in_words, quantity

BLIND_MARGIN = 0.15  # how far from 50% accuracy without the story earns a remark
HABIT_MARGIN = 0.02  # and how far above guessing a habit does
OVERALL = {
    "supported": orders.ABOVE,
    "contradicted": orders.BELOW,
    "perfect, too few to test": "perfect",
    "not testable": "not testable",
}


def _at(levels: pd.Series) -> str:
    return f"level{'s' * (len(levels) > 1)} {', '.join(levels.str.removeprefix('level '))}"


def _levels(tests: pd.DataFrame, doubt: str = "") -> str:
    """`doubt` follows the levels that are above chance."""
    by_level = tests[tests["subset"].str.fullmatch(r"level \d+")]
    names, verdicts = by_level["subset"], by_level["verdict"]
    if len(above := names[verdicts == "supported"]) == len(names) > 0:
        return "above chance at every level"
    untested = {
        "perfect, on too few items to test,": names[verdicts.str.startswith("perfect")],
        AT_CEILING: names.loc[list(map(at_ceiling, by_level.to_dict("records")))],
        "not testable": names[verdicts == "not testable"],
    }
    parts = [f"{text} at {_at(own)}" for text, own in untested.items() if len(own)]
    if sum(map(len, untested.values())) < len(names):
        parts.insert(0, f"above chance at {_at(above) + doubt if len(above) else 'no level'}")
    return "; ".join(parts)


def _of_people(tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    people = tables["exclusions"]
    yield f"{(~people['excluded']).sum()} of {len(people)} participants remain after exclusions."
    if people["excluded"].all():
        return
    if dropped := people[~people["excluded"]].get("mistimed_trials", pd.Series()).sum():
        yield f"Of their trials, {dropped:,} are left out for their reaction time."
    cells, tests = tables["accuracy"], tables["hypotheses"]
    for form, own in cells[cells["kind"] == "people"].groupby("respondent"):
        sums = own.groupby("question_type")[["right", "n"]].sum()
        shares, parts = (sums["right"] / sums["n"]).map(percent), []
        if "mental" in shares:
            levels = _levels(tests[tests["hypothesis"] == ("1.1" if form == "2AFC" else "1.8")])
            parts.append(f"mental: {shares['mental']}, {levels}")
        if "control" in shares:
            parts.append(f"{'Control' if parts else 'control'}: {shares['control']}")
        yield f"{form} participants, {'. '.join(parts)}."
    for row in tables["first_trials"].itertuples() if "first_trials" in tables else ():
        if row.response_type == "TF":
            yield (
                "On the first question after a story, where no earlier one can help, TF "
                f"participants are right in {percent(row.accuracy)} ({row.right:,} of {row.n:,})."
            )


def easy_habits(row: Any) -> dict[str, float]:
    """The accuracy of each habit that beats guessing, from a row of orders.csv."""
    habits = {
        "guessing among the options that the story names": row["chance_in_story"],
        "always choosing the commonest right letter": row["best_letter"],
    }
    return {habit: share for habit, share in habits.items() if share > row["chance"] + HABIT_MARGIN}


def _against_guessing(rows: pd.DataFrame) -> str:
    whole, *parts = list[Any](rows.itertuples())
    found = (
        f"{percent(whole.accuracy)} of {quantity(whole.n, 'question')}, where guessing gives "
        f"{percent(whole.chance)}: {whole.verdict} ({p_is(whole.p)})."
    )
    if habits := easy_habits(rows.iloc[0]):
        lead = "Yet" if whole.accuracy <= max(habits.values()) else "With no reasoning,"
        each = (f"{habit} gives {percent(share)}" for habit, share in habits.items())
        found += f" {lead} {in_words(each)}."
    if parts:
        found += f" In parts: {'; '.join(f'{r.subset} {percent(r.accuracy)}' for r in parts)}."
    return found


def _by_the_paper(own: pd.DataFrame, tests: pd.DataFrame, uneven: bool) -> str:
    shares = ", ".join(f"{row.question_type} {percent(row.accuracy)}" for row in own.itertuples())
    mental = tests[tests["hypothesis"] == "2.1"]
    overall = OVERALL.get(mental["verdict"].iloc[0], orders.UNTOLD)
    doubt = ", perhaps by luck among so many tests" * (overall != orders.ABOVE and len(mental) > 2)
    detail = f" Mental: {overall} overall; {_levels(mental, doubt)}." if mental["n"].sum() else ""
    if uneven and overall in (orders.UNTOLD, "not testable"):
        detail = f" Mental: {orders.UNEVEN}."
    blind = (own["no_story_accuracy"] * own["n"]).sum(skipna=False) / own["n"].sum()
    if abs(blind - 0.5) > BLIND_MARGIN:
        detail += f" Without the story it scores {percent(blind)}, so the options sway it."
    for ahead in own[own["question_type"] == "mental"].get("people_ahead", pd.Series()).dropna():
        detail += f" On mental questions, {percent(ahead)} of the 2AFC participants beat it."
    return f"{shares}.{detail}"


def _of_models(tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    tests, guessing = tables.get("hypotheses"), tables.get("orders")
    for model, own in tables["models"].groupby("model", sort=False):
        if guessing is not None:
            yield f"{model}: {_against_guessing(guessing[guessing['model'] == model])}"
        elif tests is not None:
            uneven = model in uneven_models(tables.get("splits"))
            yield f"{model}: {_by_the_paper(own, tests[tests['model'] == model], uneven)}"
    for row in () if tests is None else tests[tests["hypothesis"] == "scaling"].itertuples():
        p = "" if pd.isna(row.p) else f" ({p_is(row.p)})"
        yield f"That {row.subset} accuracy rises with model size is {row.verdict}{p}."


def _of_choosers(names: list[str], with_people: bool) -> str:
    lost = ["accuracy without the story"]
    if with_people:
        lost += ["whether they predict people's answers"]
    return (
        f"{in_words(names)} gave choices and no log-odds, which leaves out {', and '.join(lost)}."
    )


def _of_contamination(table: pd.DataFrame) -> Iterator[str]:
    for model, own in table.groupby("model", sort=False):
        helped, matches = own["metric"][own["p"] < ALPHA], own["near_exact"].iloc[0]
        guide = f"raises {' and '.join(helped)}" if len(helped) else "has no significant effect"
        yield f"Contamination, {model}: the guide {guide}; {matches} near-exact completions."


def findings(tables: dict[str, pd.DataFrame]) -> list[str]:
    found: list[str] = []
    if "starts" in tables:
        found.append(dropout(tables["starts"], len(tables.get("exclusions", []))))
    if "exclusions" in tables:
        found += _of_people(tables)
    if "models" in tables:
        found += _of_models(tables)
    found += split_sentences.findings(tables)
    if "scores" in tables and (names := choosers(tables["scores"])):
        found.append(_of_choosers(names, "exclusions" in tables))
    if "contamination" in tables:
        found += _of_contamination(tables["contamination"])
    return found or ["There are no scores and no trials to analyse."]
