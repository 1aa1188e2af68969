"""A Φ study's answer. Its main test is that of calibrated.csv, family-wise, with no baseline."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tomphi.measures.catalog import PHI, named
from tomphi.reporting import verdicts
from tomphi.runs.answer import Answer
from tomphi.settings.models import NO_MODEL
from tomphi.stats.calibration import Verdict
from tomphi.stats.formats import number, p_is, percent
from tomphi.stats.limits import ALPHA
from tomphi.studies.phi.analysis.cases import joined
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.findings import rivals, summary, tests
from tomphi.studies.phi.findings.sensitivity import mean_of
from tomphi.studies.phi.tables import Tables
from tomphi.tables.text import capitalized, in_words, quantity, quoted


def answer(with_baselines: Tables) -> Answer:
    """It gives the size of the typical case, as chance enlarges that of the strongest."""
    tables = with_baselines.without_baselines()
    warnings = [
        f"{collapse} Do not report that as a null result."
        for collapse in summary.collapses(tables.samples)
    ]
    cases = joined(tables.criteria, tables.calibrated)
    if tables.calibrated is None or (tested := verdicts.tested(cases)).empty:
        sentences = [f"No difference in Φ was tested, as {_why_untested(tables)}."]
        if not tables.missing:
            sentences += tests.meeting_all(cases)
        return Answer.of(sentences, None, warnings)
    evidence = f"corrected {p_is(tested['p_familywise'].min())}"
    total = quantity(len(tested), "case")
    if (differing := verdicts.significant(tested)).empty:
        sentences = [
            f"There is no evidence that {tests.claim(tables)}, in {total} (least {evidence}).",
            *_could_have_found(tables, tested),
            *tests.meeting_all(cases),
        ]
        return Answer.of(sentences, False, warnings, _quote_of_none(tables, tested))
    case = typical(differing)
    sentences = [
        f"{tests.claim(tables)} in {len(differing):,} of {total} (least {evidence}).",
        f"In a typical one ({_place(tables, case)}), {_size(tables, case)}.",
        *_explanations(with_baselines, differing, case),
    ]
    return Answer.of(sentences, True, warnings, _quote(tables, tested, case))


def _quote_of_none(tables: Tables, tested: pd.DataFrame) -> str:
    share, power = _detectable(tested), ""
    if pd.notna(share):
        power = (
            f"; the median case had 80% power for a change of {percent(share)} of its mean "
            f"{_step(tables)}"
        )
    return (
        f"A permutation test with {tables.study.permutations:,} shuffles found no evidence that "
        f"{tests.claim(tables)} in {quantity(len(tested), 'case')} (least family-wise "
        f"{p_is(tested['p_familywise'].min())}){power}."
    )


def _quote(tables: Tables, tested: pd.DataFrame, case: Any) -> str:
    """`case` is the typical one of those that differ."""
    differing, label = verdicts.significant(tested), named(case.get("measure", PHI.name)).label
    stimuli = quantity(case["stimuli"], "stimulus", "stimuli")
    if _is_spread(tables, case):
        size = f"the conditions' standard deviation in {label} was {number(case['difference'], 2)}"
    else:
        share = percent(abs(_share(case, "effect")))
        size = f"{label} changed by {number(case['effect'], 2)} ({share}) {_step(tables, case)}"
        if not _has_direction(case):
            size += ", with no common direction"
    evidence = f"family-wise {p_is(case['p_familywise'])} for the {stimuli} used"
    if pd.notna(case["effect_low"]):
        low, high = (number(case[end], 2) for end in ("effect_low", "effect_high"))
        evidence += f"; 95% interval for others, {low} to {high}"
    beyond = ""
    if simpler := rivals.tried(differing):
        count = (differing["p_beyond"] <= ALPHA).sum()
        names = in_words(map(rivals.label, simpler))
        beyond = f", in {count or 'none'} of them more clearly than {names} did"
    return (
        f"By a permutation test with {tables.study.permutations:,} shuffles, "
        f"{tests.claim(tables).replace('differs', 'differed')} in {len(differing):,} of "
        f"{quantity(len(tested), 'case')}{beyond}; in the median case that differed "
        f"({_place(tables, case)}), {size} ({evidence})."
    )


def typical(cases: pd.DataFrame) -> Any:
    """The one whose effect is the median, as a share of its mean.

    Effects of other versions of IIT, or of fewer of a task's scores, are not alike. So it is one of
    the first version's, and of each task's widest comparison.
    """
    cases = cases[cases["version"] == cases["version"].min()]
    cases = cases[cases["analysis"] == cases.groupby("task")["analysis"].transform("max")]
    order = (cases["effect"] / mean_of(cases)).sort_values(kind="stable").index
    return cases.loc[order[(len(order) - 1) // 2]]


def _why_untested(tables: Tables) -> str:
    if tables.missing:
        return "the run is not finished"
    if not tables.samples["valid"].any():
        return "no sample is valid"
    if tables.calibrated is None:
        return "the study has no shuffles of the scores"
    outcomes = set(tables.calibrated["verdict"])
    if Verdict.TOO_FEW_LABELLINGS in outcomes:
        return "there are too few answers to tell one from chance"
    if Verdict.TOO_FEW_PERMUTATIONS in outcomes:
        return "too few shuffles gave a result to tell one from chance"
    return "no stimulus has enough answers at two scores"


def _step(tables: Tables, case: Any = None) -> str:
    """What an effect is the change over: in most cases, or in one."""
    if not Scale.of(tables.provenance["corpus"]).ordered:
        return "from the first condition to the second"
    cases = tables.criteria
    if (
        case is not None
        and (case["analysis"] < cases["analysis"][cases["task"] == case["task"]]).any()
    ):
        return "between the top two scores"
    return "for each step of score"


def _detectable(tested: pd.DataFrame) -> float:
    """The effect that the median case would find, as a share of its mean; or NaN."""
    shares = (tested.get("detectable_familywise", float("nan")) / mean_of(tested)).dropna()
    return float(shares.median())


def _could_have_found(tables: Tables, tested: pd.DataFrame) -> Iterator[str]:
    if pd.notna(share := _detectable(tested)):
        yield (
            f"The typical case would find a change of {percent(share)} {_step(tables)} "
            "four times in five. Smaller ones are not ruled out."
        )
    else:
        yield "That does not rule a difference out: this test cannot say what size it would find."


def _place(tables: Tables, case: Any) -> str:
    """What sets the case apart from the others."""
    cases, parts = tables.criteria, []
    for column in ("model", "task"):
        if cases[column].nunique() > 1:
            parts.append(quoted(case[column].rpartition("/")[2] or case[column]))
    return ", ".join([*parts, f"layer {case['layer']}", f"IIT {case['version']}"])


def _is_spread(tables: Tables, test: Any) -> bool:
    """Whether its effect is the standard deviation of three or more conditions."""
    ordered = Scale.of(tables.provenance["corpus"]).ordered
    return not ordered and not test["analysis"].startswith("2 ")


def _share(test: Any, column: str) -> float:
    """A column of one test, as a share of its measure's mean. Older results tested Φ alone."""
    return float(test[column] / test["mean" if "mean" in test else "mean_phi"])


def _change(test: Any) -> str:
    """As "rises 20%"."""
    share = _share(test, "effect")
    return f"{'rises' if test['effect'] > 0 else 'falls'} {percent(abs(share))}"


def _has_direction(test: Any) -> bool:
    return bool(test.get("p_direction", test["p"]) <= ALPHA)


def _size(tables: Tables, case: Any) -> str:
    """By how much, and in how many stimuli."""
    measure = named(case.get("measure", PHI.name))
    subject = "it" if measure is PHI else f"its {measure.label}"
    stimuli = quantity(case["stimuli"], "stimulus", "stimuli")
    by_stimulus = "stimuli_differing" in case
    step = _step(tables, case)
    if _is_spread(tables, case):
        spread = percent(_share(case, "difference"))
        clear = f", clearly in {case['stimuli_differing']:,} of" if by_stimulus else ", over"
        return f"the conditions' standard deviation is {spread} of the mean{clear} {stimuli}"
    if not by_stimulus:
        return f"{subject} {_change(case)} {step}, on average over {stimuli}"
    if _has_direction(case):
        rising = case["stimuli_rising"]
        agreeing = rising if case["effect"] > 0 else case["stimuli"] - rising
        return f"{subject} {_change(case)} {step}, that way in {agreeing:,} of {stimuli}"
    return (
        f"{subject} has no common direction, changing by {case['least_share']:+.0%} to "
        f"{case['greatest_share']:+.0%} {step}, clearly in "
        f"{case['stimuli_differing']:,} of {stimuli}"
    )


def _explanations(tables: Tables, differing: pd.DataFrame, case: Any) -> Iterator[str]:
    """Which rivals differ in the typical case too, and whether Φ goes beyond them anywhere."""
    if not rivals.tried(differing):
        yield "No simpler explanation, such as repeated wording, was tested."
        return
    tests_by_rival = rivals.tests_of(tables, case)
    alike = [name for name, test in tests_by_rival.items() if test["p"] <= ALPHA]
    without = tests_by_rival.get(NO_MODEL)
    labels = {name: rivals.label(name) for name in tests_by_rival}
    if NO_MODEL in alike and _has_direction(without) and not _is_spread(tables, case):
        labels[NO_MODEL] += f" ({_change(without)})"
    if alike:
        verb = "differs" if len(alike) == 1 else "differ"
        yield f"{capitalized(in_words(labels[name] for name in alike))} {verb} too."
    if others := [name for name in labels if name not in alike]:
        yield f"There is no clear difference in {' or '.join(labels[name] for name in others)}."
    these = "these" if len(labels) > 1 else "that"
    if count := (differing["p_beyond"] <= ALPHA).sum():
        yield f"Φ differs beyond {these} in {quantity(count, 'case')}."
    else:
        yield f"There is no evidence that Φ differs beyond {these}."
