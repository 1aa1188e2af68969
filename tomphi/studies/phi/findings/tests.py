"""What Li's criteria say of a run's cases, and what its shuffles say."""

import numpy as np
import pandas as pd

from tomphi.measures.catalog import PHI, Measure
from tomphi.reporting import verdicts
from tomphi.stats.criteria import MET, NOT_TESTABLE, enough
from tomphi.stats.formats import p_value
from tomphi.studies.phi.analysis.cases import CRITERIA, applicable, fully_tested
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.tables import Tables
from tomphi.tables.text import quantity


def denominators(criteria: pd.DataFrame) -> pd.Series:
    """Of criterion 1. Results of the Φ stage's version 1 counted the valid stimuli alone."""
    return criteria["total_stimuli" if "total_stimuli" in criteria else "stimuli"]


def all_criteria(criteria: pd.DataFrame) -> str:
    """The words for every criterion that these cases can meet."""
    return "all three criteria" if applicable(criteria) == 3 else "both criteria that apply"


def criteria_headline(cases: pd.DataFrame) -> tuple[str, int | None]:
    """The criteria's verdict in a line, and the case that it leads to. `cases` are ranked.

    It counts only the cases that could be tested, and features none that chance could explain.
    """
    every = "all three" if applicable(cases) == 3 else "both that apply"
    tested = cases[fully_tested(cases)]
    if tested.empty:
        return f"No case could be tested by {every}", None
    met = tested[tested["criteria_met"] == applicable(cases)]
    total = quantity(len(tested), "case")
    if met.empty:
        return f"0 of {total} meet {every}", tested.index[0]
    if "verdict" not in met or verdicts.tested(met).empty:
        return f"Some meet {every}, untested against chance", met.index[0]
    if (beyond := verdicts.significant(met)).empty:
        return f"No case meets {every} and beats chance too", met.index[0]
    return f"{len(beyond):,} of {total} meet {every} and beat chance too", beyond.index[0]


def _counts_of_criteria(criteria: pd.DataFrame) -> str:
    tested = criteria[fully_tested(criteria)]
    if tested.empty:
        return f"No case has enough data to test {all_criteria(criteria)} of the paper."
    met = np.bincount(tested["criteria_met"], minlength=4)
    total = f"of {len(tested):,} cases"
    if applicable(criteria) == 3:
        every = "all three"
        most = f"all three are met in {met[3]:,} {total}, two in {met[2]:,}"
    else:
        every = "both"
        most = (
            "the first is not applicable, as the conditions have no order. "
            f"Both others are met in {met[2]:,} {total}"
        )
    sentence = f"Of the paper's criteria, {most}, one in {met[1]:,} and none in {met[0]:,}."
    if rest := len(criteria) - len(tested):
        sentence += f" In {rest:,} more there is too little data to test {every}."
    return sentence


def by_criteria(criteria: pd.DataFrame) -> list[str]:
    """How many cases meet how many of the criteria, and each one."""
    sentences = [_counts_of_criteria(criteria)]
    counts = []
    for name in CRITERIA[-applicable(criteria) :]:
        if testable := (criteria[name] != NOT_TESTABLE).sum():
            met = (criteria[name] == MET).sum()
            counts.append(f"criterion {name[-1]} in {met:,} of {testable:,}")
    if counts:
        sentences.append(f"Met, among the cases that can be tested: {'; '.join(counts)}.")
    stimuli = zip(criteria["stimuli"], denominators(criteria), strict=True)
    out_of_reach = sum(valid > 0 and not enough(valid, total) for valid, total in stimuli)
    if out_of_reach and applicable(criteria) == 3:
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


def _criteria_by_chance(criteria: pd.DataFrame, null_meets_criteria: np.ndarray) -> str:
    counts = null_meets_criteria.sum(axis=0)
    low, high = np.quantile(counts, [0.025, 0.975], method="nearest")
    real = (criteria["criteria_met"] == applicable(criteria)).sum()
    return (
        f"With scores shuffled, {counts.mean():.1f} cases meet {all_criteria(criteria)} on average "
        f"({low} to {high} in 95% of shuffles), against {real:,} with the real scores."
    )


def _other_measures(tables: Tables) -> list[str]:
    if tables.measures is None:
        return []
    sentences = []
    for measure in tables.study.tested[1:]:
        cases = tables.measures[tables.measures["measure"] == measure.name]
        if len(tested := verdicts.tested(cases)):
            sentences.append(
                f"{verdicts.headline(cases, claim(tables, measure))} Corrected over that "
                f"measure's cases alone, the least p is {p_value(tested['p_familywise'].min())}."
            )
    return sentences


def by_shuffles(tables: Tables) -> list[str]:
    """What `shuffles_headline` rests on, and the verdicts of the other measures."""
    table, chance, study = tables.calibrated, tables.null_meets_criteria, tables.study
    if table is None or chance is None:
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
    effects = verdicts.significant(table)["effect"]
    if len(effects) and Scale.of(tables.provenance["corpus"]).ordered:
        sentences.append(
            f"Where it differs, Φ rises with the score in {(effects > 0).sum():,} and falls in "
            f"{(effects < 0).sum():,}."
        )
    if fully_tested(tables.criteria).any():
        sentences.append(_criteria_by_chance(tables.criteria, chance))
    advice = "Paraphrases and permutations do not help; more original answers do."
    sentences += verdicts.repeated_shuffles(table, study.permutations, advice)
    return sentences + _other_measures(tables)
