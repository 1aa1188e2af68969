"""The study's results in a few sentences, for the terminal and the top of the report."""

from collections.abc import Iterator

import pandas as pd

from tomphi.studies.mindreading.hypotheses import ALPHA

BLIND_MARGIN = 0.15  # how far from 50% accuracy without the story earns a remark
OVERALL = {
    "supported": "above chance",
    "contradicted": "below chance",
    "perfect, too few to test": "perfect",
}


def _levels(tests: pd.DataFrame) -> str:
    by_level = tests[tests["subset"].str.fullmatch(r"level \d+")]
    above = by_level["subset"][by_level["verdict"] == "supported"].str.removeprefix("level ")
    perfect = by_level["subset"][by_level["verdict"].str.startswith("perfect")]
    if len(above) == len(by_level) > 0:
        return "above chance at every level"
    where = f"level{'s' * (len(above) > 1)} {', '.join(above)}" if len(above) else "no level"
    more = f"; perfect, on too few items to test, at {', '.join(perfect)}" if len(perfect) else ""
    return f"above chance at {where}{more}"


def _of_people(tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    people = tables["exclusions"]
    yield f"{(~people['excluded']).sum()} of {len(people)} participants remain after exclusions."
    if people["excluded"].all():
        return
    cells, tests = tables["accuracy"], tables["hypotheses"]
    cells = cells[(cells["kind"] == "people") & (cells["question_type"] == "mental")]
    for form, own in cells.groupby("respondent"):
        levels = _levels(tests[tests["hypothesis"] == ("1.1" if form == "2AFC" else "1.8")])
        yield f"{form} participants, mental: {own['right'].sum() / own['n'].sum():.0%}, {levels}."


def _of_models(tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    tests = tables["hypotheses"]
    for model, own in tables["models"].groupby("model", sort=False):
        shares = ", ".join(f"{row.question_type} {row.accuracy:.0%}" for row in own.itertuples())
        mental = tests[(tests["model"] == model) & (tests["hypothesis"] == "2.1")]
        overall = OVERALL.get(mental["verdict"].iloc[0], "not told from chance")
        detail = f" Mental: {overall} overall; {_levels(mental)}." if mental["n"].sum() else ""
        blind = (own["no_story_accuracy"] * own["n"]).sum(skipna=False) / own["n"].sum()
        if abs(blind - 0.5) > BLIND_MARGIN:
            detail += f" Without the story it scores {blind:.0%}, so the options sway it."
        yield f"{model}: {shares}.{detail}"
    for row in tests[tests["hypothesis"] == "scaling"].itertuples():
        p = "" if pd.isna(row.p) else f" (p = {row.p:.2g})"
        yield f"That {row.subset} accuracy rises with model size is {row.verdict}{p}."


def _of_contamination(table: pd.DataFrame) -> Iterator[str]:
    for model, own in table.groupby("model", sort=False):
        helped, matches = own["metric"][own["p"] < ALPHA], own["near_exact"].iloc[0]
        guide = f"raises {' and '.join(helped)}" if len(helped) else "has no significant effect"
        yield f"Contamination, {model}: the guide {guide}; {matches} near-exact completions."


def findings(tables: dict[str, pd.DataFrame]) -> list[str]:
    found: list[str] = []
    if "exclusions" in tables:
        found += _of_people(tables)
    if "models" in tables:
        found += _of_models(tables)
    if "contamination" in tables:
        found += _of_contamination(tables["contamination"])
    return found or ["There are no scores and no trials to analyse."]
