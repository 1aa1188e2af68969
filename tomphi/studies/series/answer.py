"""A series study's answer. Its main test is that of Φ beyond rhythm and mixing, family-wise."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tomphi.iit.limits import TAGS
from tomphi.measures.catalog import PHI
from tomphi.reporting import verdicts
from tomphi.runs.answer import Answer
from tomphi.stats.calibration import Verdict
from tomphi.stats.formats import number, p_is
from tomphi.studies.series import findings, lengths, outcomes
from tomphi.studies.series.analysis import CASE
from tomphi.studies.series.exclusions import counted
from tomphi.studies.series.findings import of_measure
from tomphi.studies.series.tables import Tables
from tomphi.tables.text import capitalized, in_words, listing, quantity, quoted

BEYOND = "beyond each channel's own rhythm and zero-lag mixing"
NO_CONTROLS = (
    "This run has no controls, so it cannot tell coupling from each channel's own rhythm or from "
    "zero-lag mixing. Set controls = true, and run the study file again."
)


def answer(tables: Tables) -> Answer:
    samples, tests, pairs, study = tables.samples, tables.calibrated, tables.pairs, tables.study
    warnings = findings.invalid(samples[samples["reason"] != "not_computed"])
    if tables.differing:
        warnings.append(
            f"The conditions also differ in {listing(tables.differing)}: see `covariates`."
        )
    main = outcomes.main(study)
    if tests is None or pairs is None or verdicts.tested(of_measure(main, tests)).empty:
        why = f"No difference in Φ (integrated information) was tested, as {_why_untested(tables)}."
        return Answer.of([why, _contents(tables)], None, warnings)

    cases = findings.ranked(verdicts.tested(of_measure(main, tests)))
    differs = not verdicts.significant(cases).empty
    case = (verdicts.significant(cases) if differs else cases).iloc[0]
    pair = _furthest_apart(pairs, case)
    sentences = [_verdict(cases, case, tables)]
    if study.controls:
        sentences.append(_survival(tests, differs))
    else:
        sentences.append("With no controls, that says nothing of coupling.")
        warnings.append(NO_CONTROLS)
    if differs:
        sentences += _other_causes(tables)
    if pair is not None:
        sentences += _turns(pairs, pair)
        sentences.append(_size(pair, tables))
        if study.controls:
            sentences.append(_correlations(pair, tables))
        if differs and not study.covariates:
            sentences += _subjects_who_agree(pair, tables)
    sentences += _other_measures(tests)
    found = differs if study.controls else None
    return Answer.of(sentences, found, warnings, _quote(cases, case, pair, tables))


def _quote(cases: pd.DataFrame, case: Any, pair: Any, tables: Tables) -> str:
    """`case` is the strongest of the tested `cases`, and `pair` its widest, if it has one."""
    study, used = tables.study, findings.at_scale(tables.samples[tables.samples["valid"]], case)
    verb = "followed" if study.ordered else "differed"
    if case["verdict"] != Verdict.SIGNIFICANT:
        verb = "was not found to " + ("follow" if study.ordered else "differ")
    what = "the conditions' order" if study.ordered else "between the conditions"
    among = f", the strongest of {len(cases):,} cases" if len(cases) > 1 else ""
    given = f", given {_few(study.covariates, 'covariate')}" if study.covariates else ""
    sentence = (
        f"In {counted(used)}, {findings.name_of(case, tables)} {verb} {what} (permutation test "
        f"with {study.permutations:,} shuffles{given}{among}, family-wise "
        f"{p_is(case['p_familywise'])})"
    )
    if pair is None:
        return f"{sentence}."
    column = pair["measure"] + TAGS[pair["version"]]
    means = findings.condition_means(tables, pair, [column])[column]
    later, earlier = pair["condition"], pair["other"]
    ends = ""
    if pd.notna(pair["low"]):
        ends = f" (95% interval {number(pair['low'], 2)} to {number(pair['high'], 2)})"
    return (
        f"{sentence}: its mean was {number(means[later], 2)} in {quoted(later)} and "
        f"{number(means[earlier], 2)} in {quoted(earlier)}, and the "
        f"{'adjusted' if study.covariates else 'estimated'} difference "
        f"{number(pair['difference'], 2)}{ends}."
    )


def _matching(table: pd.DataFrame, row: Any, columns: list[str]) -> pd.DataFrame:
    return table[(table[columns] == list(row[columns])).all(axis=1)]


def _why_untested(tables: Tables) -> str:
    if tables.missing:
        return "the run is not finished"
    if not tables.study.permutations:
        return "the study asks for no shuffles of the conditions"
    if tables.calibrated is None:
        return "that takes valid recordings in two conditions"
    said = set(of_measure(outcomes.main(tables.study), tables.calibrated)["verdict"])
    if Verdict.TOO_FEW_LABELLINGS in said:
        return "there are too few subjects or recordings to tell one from chance"
    if Verdict.TOO_FEW_PERMUTATIONS in said:
        return "the study asks for too few shuffles of the conditions to tell one from chance"
    if tables.study.covariates:
        return "the covariates leave nothing by which to tell the conditions apart"
    return "the valid recordings do not vary in it"


def _contents(tables: Tables) -> str:
    samples = tables.samples
    return f"The study has {counted(samples)} in {quantity(len(tables.conditions), 'condition')}."


def _verdict(cases: pd.DataFrame, case: Any, tables: Tables) -> str:
    """`case` is the strongest of the tested `cases`."""
    study = tables.study
    verb, what = (
        ("follow", "the conditions' order") if study.ordered else ("differ", "between conditions")
    )
    count = verdicts.significant(cases)["network"].nunique()
    claim = f"{verb}s {what}" if count else f"was not found to {verb} {what}"
    if study.controls:
        claim += f" {BEYOND}"
    if len(tables.networks) > 1:
        claim += f" in {count or 'any'} of {quantity(cases['network'].nunique(), 'network')}"
    evidence = f"{quantity(case['subjects'], 'subject')}, corrected {p_is(case['p_familywise'])}"
    if study.covariates:
        evidence += f", given {_few(study.covariates, 'covariate')}"
    return f"{'Φ' if study.controls else 'Raw Φ'} (integrated information) {claim} ({evidence})."


def _few(names: Any, kind: str) -> str:
    return quoted(names[0]) if len(names) == 1 else quantity(len(names), kind)


def _survival(tests: pd.DataFrame, differs: bool) -> str:
    """How far a difference gets before the last control."""
    raw, rhythm = (
        not verdicts.significant(of_measure(name, tests)).empty
        for name in (PHI.name, outcomes.RHYTHM)
    )
    if raw and rhythm:
        if differs:
            return "So does raw Φ, and Φ beyond rhythm alone."
        return "Raw Φ differs, also beyond rhythm alone: mixing may explain that."
    if raw:
        if differs:
            return "So does raw Φ, but not clearly Φ beyond rhythm alone."
        return "Raw Φ differs, but not clearly beyond rhythm, which may explain that."
    if rhythm:
        if differs:
            return "So does Φ beyond rhythm alone, but not clearly raw Φ."
        return "Nor was raw Φ. It differs beyond rhythm alone: mixing may explain that."
    return "Neither raw Φ nor Φ beyond rhythm alone clearly differs."


def _other_causes(tables: Tables) -> Iterator[str]:
    causes = ["unequal lengths"] if lengths.are_unequal(tables.samples) else []
    if tables.differing:
        causes.append(f"the difference in {_few(tables.differing, 'unused column')}")
    if causes:
        yield f"{capitalized(' or '.join(causes))} may explain it."


def _furthest_apart(pairs: pd.DataFrame, case: Any) -> Any:
    """The case's row of pairs.csv with the largest difference, or None."""
    sizes = _matching(pairs, case, CASE)["difference"].abs().dropna()
    return None if sizes.empty else pairs.loc[sizes.idxmax()]


def _turns(pairs: pd.DataFrame, pair: Any) -> Iterator[str]:
    same = _matching(pairs, pair, ["network", "version", "measure", "condition", "other"])
    differences = verdicts.significant(same)["difference"]
    if (differences > 0).any() and (differences < 0).any():
        yield "The direction turns with the time scale."


def _higher_first(pair: Any) -> tuple[str, str]:
    names = pair["condition"], pair["other"]
    return names if pair["difference"] >= 0 else names[::-1]


def _size(pair: Any, tables: Tables) -> str:
    (higher, lower), low, high = _higher_first(pair), pair["low"], pair["high"]
    if pair["difference"] < 0:
        low, high = -high, -low
    where = [quoted(pair["network"])] if len(tables.networks) > 1 else []
    if len(tables.scales) > 1:
        where.append(tables.scale_name(pair))
    where.append(f"IIT {pair['version']}")
    mean = findings.at_scale(tables.samples, pair)[PHI.column(pair["version"])].mean()
    details = f"mean Φ {number(mean, 2)}"
    if pd.notna(low):
        details = f"95% interval {number(low, 2)} to {number(high, 2)}; {details}"
    size = number(abs(pair["difference"]), 2)
    what = "what remains" if tables.study.controls else "it"
    return (
        f"In the strongest case ({', '.join(where)}) {what} is {size} "
        f"higher in {quoted(higher)} than in {quoted(lower)} ({details})."
    )


def _correlations(pair: Any, tables: Tables) -> str:
    """In the two conditions, in the order in which the size names them."""
    means = findings.condition_means(tables, pair, list(outcomes.CORRELATIONS))
    (own, between), (other_own, other_between) = means.loc[list(_higher_first(pair))].to_numpy()
    return (
        f"There, autocorrelation is {own:.2f} against {other_own:.2f}, and zero-lag correlation "
        f"{between:.2f} against {other_between:.2f}."
    )


def _other_measures(tests: pd.DataFrame) -> Iterator[str]:
    names = verdicts.significant(tests)["measure"].unique()
    labels = [outcomes.label_of(n) for n in names if n != PHI.name and n not in outcomes.CONTROLS]
    if labels:
        subject = in_words(labels) if len(labels) <= 2 else f"{len(labels)} other measures"
        yield f"With no control, {subject} {'differs' if len(labels) == 1 else 'differ'}."


def _subjects_who_agree(pair: Any, tables: Tables) -> Iterator[str]:
    """Of those who were recorded in both of the pair's conditions."""
    recordings = findings.at_scale(tables.samples, pair)
    column = pair["measure"] + TAGS[pair["version"]]
    by_condition = recordings.groupby(["subject", "condition"])[column].mean().unstack()
    changes = (by_condition[pair["condition"]] - by_condition[pair["other"]]).dropna()
    if len(changes) > 1:
        agreeing = (changes * pair["difference"] > 0).sum()
        yield f"Φ's difference holds in {agreeing:,} of {len(changes):,} subjects."
