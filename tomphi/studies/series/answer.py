"""A series study's answer. Its main test is that of Φ in calibrated.csv, family-wise."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tomphi.measures.catalog import EXCESS, PHI, named
from tomphi.reporting import verdicts
from tomphi.runs.answer import Answer
from tomphi.stats.calibration import TESTED, Verdict
from tomphi.stats.formats import number, p_is
from tomphi.studies.series import findings
from tomphi.studies.series.analysis import CASE
from tomphi.studies.series.inputs import UNEQUAL_LENGTHS
from tomphi.studies.series.tables import Tables
from tomphi.tables.text import capitalized, in_words, quantity, quoted

RHYTHM = "each channel's own rhythm"


def answer(tables: Tables) -> Answer:
    samples, tests, pairs = tables.samples, tables.calibrated, tables.pairs
    warnings = findings.invalid(samples[samples["reason"] != "not_computed"])
    if tests is None or pairs is None or verdicts.tested(_of_phi(tests)).empty:
        why = f"No difference in Φ (integrated information) was tested, as {_why_untested(tables)}."
        return Answer.of([why, _contents(tables)], None, warnings)
    cases = findings.ranked(verdicts.tested(_of_phi(tests)))
    found = not verdicts.significant(cases).empty
    case = (verdicts.significant(cases) if found else cases).iloc[0]
    pair = _furthest_apart(pairs, case)
    sentences = [_verdict(cases, case, tables)]
    if pair is not None:
        sentences.append(_size(pair, tables))
        if found:
            sentences += _subjects_who_agree(pair, samples)
    lengths = samples.loc[samples["valid"], "transitions"]
    if found and lengths.max() > UNEQUAL_LENGTHS * lengths.min():
        sentences.append("Unequal lengths may explain it.")
    sentences.append(_rhythm(tests, pairs, case, pair))
    sentences += _other_measures(tests, case)
    return Answer.of(sentences, found, warnings)


def _of_phi(tests: pd.DataFrame) -> pd.DataFrame:
    return tests[tests["measure"] == PHI.name]


def _matching(table: pd.DataFrame, row: Any, columns: list[str]) -> pd.DataFrame:
    return table[(table[columns] == list(row[columns])).all(axis=1)]


def _why_untested(tables: Tables) -> str:
    if tables.missing:
        return "the run is not finished"
    if not tables.study.permutations:
        return "the study asks for no shuffles of the conditions"
    if tables.calibrated is None:
        return "that takes valid recordings in two conditions"
    outcomes = set(_of_phi(tables.calibrated)["verdict"])
    if Verdict.TOO_FEW_LABELLINGS in outcomes:
        return "there are too few subjects or recordings to tell one from chance"
    if Verdict.TOO_FEW_PERMUTATIONS in outcomes:
        return "the study asks for too few shuffles of the conditions to tell one from chance"
    return "the valid recordings do not vary in it"


def _contents(tables: Tables) -> str:
    samples = tables.samples
    return (
        f"The study has {quantity(len(samples) // samples['network'].nunique(), 'recording')} of "
        f"{quantity(samples['subject'].nunique(), 'subject')} in "
        f"{quantity(len(tables.conditions), 'condition')}."
    )


def _verdict(cases: pd.DataFrame, case: Any, tables: Tables) -> str:
    """`case` is the strongest of the tested `cases`."""
    verb, what = (
        ("follow", "the conditions' order")
        if tables.study.ordered
        else ("differ", "between conditions")
    )
    count = verdicts.significant(cases)["network"].nunique()
    claim = f"{verb}s {what}" if count else f"was not found to {verb} {what}"
    if len(tables.networks) > 1:
        claim += f" in {count or 'any'} of {quantity(cases['network'].nunique(), 'network')}"
    evidence = f"{quantity(case['subjects'], 'subject')}, corrected {p_is(case['p_familywise'])}"
    return f"Φ (integrated information) {claim} ({evidence})."


def _furthest_apart(pairs: pd.DataFrame, case: Any) -> Any:
    """The case's row of pairs.csv with the largest difference, or None."""
    sizes = _matching(pairs, case, CASE)["difference"].abs().dropna()
    return None if sizes.empty else pairs.loc[sizes.idxmax()]


def _size(pair: Any, tables: Tables) -> str:
    higher, lower, low, high = pair[["condition", "other", "low", "high"]]
    if pair["difference"] < 0:
        higher, lower, low, high = lower, higher, -high, -low
    samples, where = tables.samples, f"IIT {pair['version']}"
    if len(tables.networks) > 1:
        where = f"{quoted(pair['network'])}, {where}"
    mean = samples.loc[samples["network"] == pair["network"], PHI.column(pair["version"])].mean()
    details = f"mean Φ {number(mean, 2)}"
    if pd.notna(low):
        details = f"95% interval {number(low, 2)} to {number(high, 2)}; {details}"
    return (
        f"In the strongest case ({where}) it is {number(abs(pair['difference']), 2)} higher in "
        f"{quoted(higher)} than in {quoted(lower)} ({details})."
    )


def _rhythm(tests: pd.DataFrame, pairs: pd.DataFrame, case: Any, pair: Any) -> str:
    """Whether excess Φ does what Φ does."""
    excess = tests[(tests["measure"] == EXCESS.name) & tests["verdict"].isin(TESTED)]
    there = _matching(excess, case, ["network", "version"])
    subject = f"Excess Φ, which discounts {RHYTHM},"
    if there.empty:
        return f"Φ also changes with {RHYTHM}, which nothing here controls for."
    if case["verdict"] != Verdict.SIGNIFICANT:
        if count := verdicts.significant(excess)["network"].nunique():
            return f"{subject} does differ, in {quantity(count, 'network')}."
        return f"{subject} shows no clear difference either."
    if verdicts.significant(there).empty:
        return f"{subject} shows no clear difference: rhythm may explain it."
    if pair is not None:
        same = _matching(pairs, pair, ["network", "version", "condition", "other"])
        if (same.loc[same["measure"] == EXCESS.name, "difference"] * pair["difference"] < 0).any():
            return f"{subject} differs the opposite way: rhythm may explain it."
    return f"{subject} differs there too."


def _other_measures(tests: pd.DataFrame, case: Any) -> Iterator[str]:
    """Those that differ in the case's network."""
    others = verdicts.significant(_matching(tests, case, ["network"]))["measure"].unique()
    labels = [named(name).label for name in others if name not in (PHI.name, EXCESS.name)]
    if labels:
        verb = "differs" if len(labels) == 1 else "differ"
        subject = in_words(labels) if len(labels) <= 2 else f"{len(labels)} other measures"
        if case["verdict"] == Verdict.SIGNIFICANT:
            yield f"{capitalized(subject)} {verb} too."
        else:
            yield f"But {subject} {verb} there."


def _subjects_who_agree(pair: Any, samples: pd.DataFrame) -> Iterator[str]:
    """Of those who were recorded in both of the pair's conditions."""
    recordings = samples[samples["network"] == pair["network"]]
    means = recordings.groupby(["subject", "condition"])[PHI.column(pair["version"])].mean()
    by_condition = means.unstack()
    changes = (by_condition[pair["condition"]] - by_condition[pair["other"]]).dropna()
    if len(changes) > 1:
        agreeing = (changes * pair["difference"] > 0).sum()
        yield f"That holds in {agreeing:,} of {len(changes):,} subjects."
