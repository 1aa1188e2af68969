"""What Li's criteria say of a run's cases, and what its shuffles say."""

import pandas as pd

from tomphi.measures.catalog import PHI, SUM_PHI_D, Measure
from tomphi.reporting import verdicts
from tomphi.stats.criteria import MET, NOT_MET, enough
from tomphi.stats.formats import p_is
from tomphi.stats.limits import ALPHA
from tomphi.studies.phi.analysis.cases import COUNTED, applicable, fully_tested
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.tables import Tables
from tomphi.tables.text import capitalized, quantity


def denominators(criteria: pd.DataFrame) -> pd.Series:
    """Of criterion 1. Results of the Φ stage's version 1 counted the valid stimuli alone."""
    return criteria["total_stimuli" if "total_stimuli" in criteria else "stimuli"]


def all_criteria(criteria: pd.DataFrame) -> str:
    """The words for every criterion that these cases can meet."""
    return "all three criteria" if applicable(criteria) == 3 else "both criteria that apply"


def _chance_of_all(cases: pd.DataFrame) -> float | None:
    """How many cases meet every criterion by chance: from all the shuffles, where there are any."""
    columns = [name for name in ("chance_of_all_three", "chance_criteria") if name in cases]
    return float(cases[columns[0]].sum()) if columns else None


def meeting_all(cases: pd.DataFrame) -> list[str]:
    """How many cases meet every criterion, beside how many would by chance."""
    tested = cases[fully_tested(cases)]
    if tested.empty:
        return [f"No case has enough data to test {all_criteria(cases)} of Li (2025)."]
    if (chance := _chance_of_all(tested)) is None:
        return []
    met = (tested["criteria_met"] == applicable(cases)).sum()
    return [
        f"{capitalized(all_criteria(cases))} of Li (2025) are met in {met:,} of "
        f"{quantity(len(tested), 'case')}, where chance gives {chance:.1f}."
    ]


def by_criteria(cases: pd.DataFrame) -> list[str]:
    """How many cases meet each criterion. No count is given without its chance level."""
    sentences: list[str] = []
    if "chance_criteria" not in cases:
        return [
            "These results have no chance level for each criterion; `tomphi aggregate` adds it."
        ]
    counts = []
    for name in COUNTED:
        testable = cases[cases[name].isin([MET, NOT_MET])]
        if len(testable):
            label = name.replace("criterion", "criterion ").replace("_grouped", " without leakage")
            met, chance = (testable[name] == MET).sum(), testable[f"chance_{name}"].sum()
            counts.append(f"{label} in {met:,} of {len(testable):,} (by chance, {chance:.1f})")
    if counts:
        sentences.append(f"Met, among the cases that can be tested: {'; '.join(counts)}.")
    if applicable(cases) < 3:
        return [*sentences, "Criterion 1 is not applicable, as the conditions have no order."]
    stimuli = zip(cases["stimuli"], denominators(cases), strict=True)
    if out_of_reach := sum(valid > 0 and not enough(valid, total) for valid, total in stimuli):
        sentences.append(
            f"In {out_of_reach:,} cases criterion 1 was out of reach: it counts all of a task's "
            "stimuli, and a fifth or more had no valid sample at some score."
        )
    return sentences


def claim(tables: Tables, measure: Measure = PHI) -> str:
    """What the permutation test of a measure could find."""
    if Scale.of(tables.provenance["corpus"]).ordered:
        return f"{measure.label} differs with the score"
    return f"{measure.label} differs between the conditions"


def shuffles_headline(tables: Tables) -> str:
    """Whether Φ differs beyond chance, in a sentence."""
    if tables.calibrated is not None:
        return verdicts.headline(tables.calibrated, claim(tables))
    if tables.study.permutations:
        return "Not tested: the permutation test waits for every shard."
    return "Not tested against chance."


def is_main(measures: pd.DataFrame, study: PhiStudy) -> pd.Series:
    """Which rows of measures.csv the answer rests on."""
    main = {version: study.main_measure(version).name for version in study.versions}
    return measures["measure"] == measures["version"].map(main)


def other_measures(tables: Tables) -> list[str]:
    """The verdict of each measure that the answer does not rest on, as a family of its own."""
    if tables.measures is None:
        return []
    sentences = []
    study = tables.study
    others = tables.measures[~is_main(tables.measures, study)]
    for measure in study.tested:
        cases = others[others["measure"] == measure.name]
        if len(tested := verdicts.tested(cases)):
            what = claim(tables, measure)
            if measure is PHI:
                what = what.replace("Φ", "IIT 4.0's Φ itself")
            sentences.append(
                f"{verdicts.headline(cases, what)[:-1]} "
                f"(least corrected {p_is(tested['p_familywise'].min())})."
            )
    return sentences


def by_shuffles(tables: Tables) -> list[str]:
    """What `shuffles_headline` rests on."""
    table, study = tables.calibrated, tables.study
    if table is None:
        if study.permutations:
            return []
        return [
            "The criteria can be met by chance, and make no correction for the number of cases. "
            "Set `permutations` to test whether a difference in Φ is real."
        ]
    shuffled = "the scores"
    if study.shuffle == "participants":
        shuffled += ", each participant's together"
    sentences = verdicts.evidence(table, study.permutations, shuffled)
    differing = verdicts.significant(table)
    common = differing[differing["p_direction"] <= ALPHA] if study.is_ensemble else differing
    effects = common["effect"]
    if len(differing) and Scale.of(tables.provenance["corpus"]).ordered:
        mixed = len(differing) - len(common)
        sentences.append(
            f"Where it differs, Φ rises with the score in {(effects > 0).sum():,} and falls in "
            f"{(effects < 0).sum():,}"
            + (f"; in {mixed:,} the stimuli have no common direction." if mixed else ".")
        )
    if study.is_ensemble and study.versions != ["3.0"]:
        sentences.append(
            f"Under IIT 4.0, tests, effects and reliabilities are of {SUM_PHI_D.label}, "
            f"{SUM_PHI_D.meaning}."
        )
    advice = "Paraphrases and permutations do not help; more original answers do."
    sentences += verdicts.repeated_shuffles(table, study.permutations, advice)
    return sentences
