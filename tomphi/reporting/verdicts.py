"""The verdicts of a permutation test in words, for the terminal and the reports of both Φ studies.

A `table` has a row a case, with `verdict`, `p`, `p_familywise` and, in newer runs, `labellings`.
A `claim` is what the test could find, such as "Φ differs with the score".
"""

from typing import Any

import pandas as pd

from tomphi.stats.calibration import TESTED, Verdict
from tomphi.stats.formats import p_is, p_value
from tomphi.stats.limits import ALPHA, LEAST_PERMUTATIONS
from tomphi.tables.text import capitalized, quantity

# The first that a table has explains it.
WHY_UNTESTED = {
    Verdict.TOO_FEW_LABELLINGS: "too few shuffles are distinct",
    Verdict.TOO_FEW_PERMUTATIONS: "too few shuffles gave a result",
    Verdict.NOT_TESTABLE: "there are no valid samples that could differ",
}


def tested(table: pd.DataFrame) -> pd.DataFrame:
    """The cases in which a difference could have been found."""
    return table[table["verdict"].isin(TESTED)]


def significant(table: pd.DataFrame) -> pd.DataFrame:
    """The cases that beat their shuffles, family-wise."""
    return table[table["verdict"] == Verdict.SIGNIFICANT]


def _untested(verdict: Verdict) -> str:
    if verdict == Verdict.NOT_TESTABLE:
        return f"Not tested: {WHY_UNTESTED[verdict]}."
    return f"Not tested: {WHY_UNTESTED[verdict]}. It takes {LEAST_PERMUTATIONS} to reach p ≤ 0.05."


def of_case(verdict: str, claim: str) -> str:
    """One case's verdict as a sentence."""
    if verdict == Verdict.SIGNIFICANT:
        return f"{capitalized(claim)}, beyond chance."
    if verdict == Verdict.UNCORRECTED:
        return f"There is no evidence that {claim}, once all the cases are allowed for."
    if verdict == Verdict.NO_EVIDENCE:
        return f"There is no evidence that {claim}."
    return _untested(Verdict(verdict))


def headline(table: pd.DataFrame, claim: str) -> str:
    """All the cases' verdicts as a sentence. It counts only those that could be tested."""
    if tested(table).empty:
        verdicts = set(table["verdict"])
        return _untested(next(verdict for verdict in WHY_UNTESTED if verdict in verdicts))
    cases = quantity(len(tested(table)), "case")
    if count := len(significant(table)):
        return f"{capitalized(claim)} in {count:,} of {cases}."
    return f"There is no evidence that {claim}, in {cases}."


def evidence(table: pd.DataFrame, shuffles: int, shuffled: str) -> list[str]:
    """What the headline rests on. `shuffled` is what was dealt anew, such as "the scores"."""
    counted = tested(table)
    if counted.empty:
        return []
    sentences = [
        f"That is by {shuffles:,} shuffles of {shuffled}, corrected for the number of cases (least "
        f"family-wise {p_is(counted['p_familywise'].min())}). Without that correction, p ≤ 0.05 "
        f"in {(counted['p'] <= ALPHA).sum():,}, where chance alone gives about "
        f"{ALPHA * len(counted):.1f}."
    ]
    if len(left_out := table["verdict"].drop(counted.index).value_counts()):
        causes = ", ".join(f"{verdict} ({count:,})" for verdict, count in left_out.items())
        sentences.append(f"Not counted, as no difference could have been found: {causes}.")
    return sentences


def repeated_shuffles(table: pd.DataFrame, shuffles: int, advice: str) -> list[str]:
    """A sentence, and then the `advice`, if some cases have fewer labellings than `shuffles`."""
    if "labellings" not in table:
        return []
    ways = table.loc[table["p"].notna(), "labellings"]
    few = ways[ways <= max(shuffles, LEAST_PERMUTATIONS)]
    if few.empty:
        return []
    least = int(few.min())
    return [
        f"Too few shuffles are distinct in {quantity(len(few), 'case')}: the labels can be dealt "
        f"in as few as {quantity(least, 'way')}, so shuffles repeat, and a p under "
        f"{p_value(1 / least)} is luck. {advice}"
    ]


def title(case: Any) -> str:
    """One case's verdict, over the figure that opens a report. It is empty if there is no p."""
    if pd.isna(case.get("p_familywise")):
        return ""
    return f"{case['verdict']}: family-wise {p_is(case['p_familywise'])}"


def caption(p: float, p_familywise: float, separator: str = "; ") -> str:
    """One case's test, for a figure: its own p, and then the family-wise one."""
    if pd.isna(p):
        return "not tested"
    return f"{p_is(p)}{separator}family {p_value(p_familywise)}"
