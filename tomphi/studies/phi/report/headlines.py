"""The two verdicts in a line each. They count what was tested, and feature nothing of chance's."""

from typing import NamedTuple

import pandas as pd

from tomphi.stats import calibration
from tomphi.studies.phi.analysis.cases import applicable, fully_tested
from tomphi.tables.text import quantity


class Headline(NamedTuple):
    text: str
    case: int | None = None  # the one that it leads to


def by_criteria(cases: pd.DataFrame) -> Headline:
    """`cases` are ranked, here and below."""
    every = "all three" if applicable(cases) == 3 else "both that apply"
    tested = cases[fully_tested(cases)]
    if tested.empty:
        return Headline(f"No case could be tested by {every}")
    met, total = tested[tested["criteria_met"] == applicable(cases)], quantity(len(tested), "case")
    if met.empty:
        return Headline(f"0 of {total} meet {every}", tested.index[0])
    if "verdict" not in met or not met["verdict"].isin(calibration.TESTED).any():
        return Headline(f"Some meet {every}, untested against chance", met.index[0])
    if (real := met[met["verdict"] == calibration.REAL]).empty:
        return Headline(f"No case meets {every} and beats chance too", met.index[0])
    return Headline(f"{len(real):,} of {total} meet {every} and beat chance too", real.index[0])


def by_shuffles(cases: pd.DataFrame) -> Headline:
    if "verdict" not in cases:
        return Headline("Not tested")
    tested = cases[cases["verdict"].isin(calibration.TESTED)]
    if tested.empty:
        few = cases["verdict"].isin([calibration.TOO_FEW, calibration.REPEATS]).any()
        return Headline("Too few shuffles to tell" if few else "No case could be tested")
    real = (tested["verdict"] == calibration.REAL).sum()
    total = quantity(len(tested), "case")
    return Headline(f"{real:,} of {total} differ beyond chance", tested.index[0])
