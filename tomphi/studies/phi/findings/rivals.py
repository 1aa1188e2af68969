"""What else explains a difference in Φ: the baseline with no model, and simpler measures."""

from typing import Any

import pandas as pd

from tomphi.measures.catalog import named
from tomphi.reporting import verdicts
from tomphi.settings.models import NO_MODEL
from tomphi.stats.limits import ALPHA
from tomphi.studies.phi.analysis.cases import CASE
from tomphi.studies.phi.analysis.rivals import RIVALS
from tomphi.studies.phi.tables import Tables
from tomphi.tables.text import in_words, quantity


def label(rival: str) -> str:
    return "Φ with no model" if rival == NO_MODEL else named(rival).label


def tried(calibrated: pd.DataFrame) -> list[str]:
    """The rivals that a run has."""
    return [name for name in RIVALS if f"p_beyond_{name}" in calibrated]


def beside(tables: Tables, case: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A case's rows of measures.csv, and those of its model's baseline with no model, if any."""
    assert tables.measures is not None
    measures = tables.measures
    alike = measures[(measures[CASE[2:-1]] == case[CASE[2:-1]]).all(axis=1)]
    return (
        alike[(alike["model"] == case["model"]) & (alike["layer"] == case["layer"])],
        alike[alike["model"] == tables.study.without_model(case["model"])],
    )


def tests_of(tables: Tables, case: Any) -> dict[str, Any]:
    """Each rival's own row of measures.csv, in a case of calibrated.csv."""
    with_model, without = beside(tables, case)
    same = (without["measure"] == case["measure"]) & (without["version"] == case["version"])
    rows = {name: with_model[with_model["measure"] == name] for name in RIVALS}
    rows[NO_MODEL] = without[same]
    return {name: tests.iloc[0] for name, tests in rows.items() if len(tests)}


def beyond_each(tables: Tables) -> list[str]:
    """In how many of the cases that differ Φ goes beyond each rival, and beyond them all."""
    if tables.calibrated is None or not (names := tried(tables.calibrated)):
        return []
    if (differing := verdicts.significant(tables.calibrated)).empty:
        return []
    cases = f"{quantity(len(differing), 'case')} in which Φ differs"
    beyond = {label(name): (differing[f"p_beyond_{name}"] <= ALPHA).sum() for name in names}
    if not any(beyond.values()):
        return [f"Of {cases}, none differs clearly by more than {' or '.join(beyond)} does."]
    counts = [f"beyond {name} in {count:,}" for name, count in beyond.items()]
    if len(names) > 1:
        counts.append(f"beyond them all in {(differing['p_beyond'] <= ALPHA).sum():,}")
    return [f"Of {cases}, it does so {in_words(counts)}."]
