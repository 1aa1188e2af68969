"""What a run could have found, and how its models differ, in sentences."""

import numpy as np
import pandas as pd

from tomphi.stats.limits import ALPHA
from tomphi.studies.phi.analysis import comparisons
from tomphi.studies.phi.tables import Results
from tomphi.tables.text import in_words

RELIABLE = 0.8
KINDS = {
    comparisons.BASELINE: "between a model and its baseline",
    comparisons.MODELS: "between models",
    comparisons.SIZE: "in the trend over size",
}


def _medians(table: pd.DataFrame, values: pd.Series) -> pd.Series:
    return values.dropna().groupby(table["version"]).median()


def _joined(values: pd.Series, form: str) -> str:
    return in_words(f"{value:{form}}" for value in values)


def _by_version(values: pd.Series, form: str) -> str:
    return in_words(f"{value:{form}} under IIT {name}" for name, value in values.items())


def reliability(results: Results) -> list[str]:
    table = results.criteria
    if "reliability" not in table:
        return []
    if (medians := _medians(table, table["reliability"])).empty:
        return [
            "The reliability of Φ is not known: it takes splits above 0, and four cells that "
            "give a network from each half of their answers."
        ]
    net = _medians(table, table["reliability_net"])
    return [
        f"In the median case, two halves of a cell's answers agree on its Φ at r = "
        f"{_by_version(medians, 'z.2f')}; net of length, {_joined(net, 'z.2f')}."
    ]


def _is_pooled(results: Results) -> bool:
    return bool(results.provenance["study"].get("method") == "pooled")


def blind(results: Results) -> list[str]:
    """docs/estimators.md has the experiment behind this."""
    study = results.provenance["study"]
    if not _is_pooled(results) or study["versions"] == ["3.0"] or study.get("system") == "complex":
        return []
    return [
        "Under IIT 4.0 the pooled method could not tell shuffled words from intact ones when it "
        "was tried on real answers, so its null results say little. Read those of IIT 3.0."
    ]


def unreliable(results: Results) -> list[str]:
    table = results.criteria
    if "reliability" not in table:
        return []
    least = _medians(table, table[["reliability", "reliability_net"]].min(axis=1))
    if not (low := least.index[least < RELIABLE].tolist()):
        return []
    advice = ""
    whole = results.provenance["study"].get("system") != "complex"  # what was tried
    if whole and "3.0" in low and not _is_pooled(results):
        advice += ' Under IIT 3.0, method = "pooled" does better.'
    if whole and low != ["3.0"]:
        advice += " Under IIT 4.0, no method that was tried comes near it on real answers."
    return [
        f"Unreliable: under IIT {in_words(low)}, the split-half r of Φ is below {RELIABLE}, so "
        f"other answers would give a cell another Φ, and a null result is weak evidence.{advice}"
    ]


def detectable(results: Results) -> list[str]:
    table = results.calibrated
    if table is None or "detectable" not in table or table["detectable"].isna().all():
        return []
    phi = table["mean_phi"].where(table["mean_phi"] > 0)
    alone, corrected = (
        _medians(table, table[n] / phi) for n in ("detectable", "detectable_familywise")
    )
    return [
        "Four times in five, the median case would find a rise or fall for each step of score of "
        f"{_by_version(alone, '.0%')}, as shares of its mean Φ; corrected for the number of "
        f"cases, {_joined(corrected, '.0%')}. Smaller effects are not "
        "ruled out; the command tomphi power says what they would take."
    ]


def compared(table: pd.DataFrame | None) -> list[str]:
    sentences = []
    for kind, own in table.groupby("comparison", sort=False) if table is not None else ():
        differing = own[own["p_familywise"] <= ALPHA]
        measures = (
            f" (in {', '.join(dict.fromkeys(differing['measure']))})" if len(differing) else ""
        )
        sentences.append(
            f"Paired over stimuli, {len(differing):,} of {np.count_nonzero(own['p'].notna()):,} "
            f"tests find a difference {KINDS[str(kind)]}{measures}, corrected for their number."
        )
    return sentences
