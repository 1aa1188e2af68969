"""What a Φ study found, in sentences that the terminal and the report share."""

import numpy as np
import pandas as pd

from tomphi.reporting import ties
from tomphi.stats import calibration
from tomphi.stats.criteria import MET, NOT_TESTABLE, enough
from tomphi.stats.limits import LEAST_PERMUTATIONS
from tomphi.studies.phi.analysis.cases import CRITERIA, applicable, fully_tested
from tomphi.studies.phi.corpus.check import thin_cells
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.findings import ladder, sensitivity
from tomphi.studies.phi.tables import Results
from tomphi.tables.text import listing


def validity(samples: pd.DataFrame) -> str:
    reasons = samples.loc[~samples["valid"], "reason"].value_counts()
    causes = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
    valid = f"{samples['valid'].sum():,} of {len(samples):,} samples are valid"
    return f"{valid} (invalid: {causes})." if causes else f"{valid}."


def collapses(samples: pd.DataFrame) -> list[str]:
    """A sentence for each model and mode of attention with layers where most samples collapse."""
    tried = samples[~samples["reason"].isin(["too_few_tokens", "not_computed"])]
    keys = [tried[name] for name in ("model", "attention", "layer")]
    share = (tried["reason"] == "collapsed").groupby(keys, observed=True).mean()
    return [
        f"Collapsed: with {attention} attention, {model} gives most samples no network at "
        f"layer{'s' * (len(own) > 1)} {', '.join(str(key[2]) for key in own.index)}. "
        "The attended series barely varies there, so its Φ would be that of rounding error."
        for (model, attention), own in share[share > 0.5].groupby(level=[0, 1], observed=True)
    ]


def dependence(samples: pd.DataFrame) -> list[str]:
    """The search does not test conditional independence, so say how often it fails."""
    p = samples["independence_p"].dropna() if "independence_p" in samples else []
    if not len(p):
        return []
    return [
        "Conditional independence, which IIT assumes and the search does not require, is rejected "
        f"in {np.mean(np.less_equal(p, 0.05)):.0%} of the {len(p):,} networks that can be "
        "tested; chance gives 5%."
    ]


def denominators(criteria: pd.DataFrame) -> pd.Series:
    """Of criterion 1. Results of the Φ stage's version 1 counted the valid stimuli alone."""
    return criteria["total_stimuli" if "total_stimuli" in criteria else "stimuli"]


def _out_of_reach(criteria: pd.DataFrame) -> list[str]:
    pairs = zip(criteria["stimuli"], denominators(criteria), strict=True)
    count = sum(valid > 0 and not enough(valid, total) for valid, total in pairs)
    sentence = (
        f"In {count:,} cases criterion 1 was out of reach: it counts all of a task's stimuli, and "
        "a fifth or more had no valid sample at some score."
    )
    return [sentence] if count else []


def all_criteria(criteria: pd.DataFrame) -> str:
    return "all three criteria" if applicable(criteria) == 3 else "both criteria that apply"


def paper_verdict(criteria: pd.DataFrame) -> list[str]:
    names, whole = CRITERIA[-applicable(criteria) :], criteria[fully_tested(criteria)]
    met, testable = np.bincount(whole["criteria_met"], minlength=4), criteria[names] != NOT_TESTABLE
    each = "; ".join(
        f"criterion {name[-1]} in {(criteria[name] == MET).sum():,} of {testable[name].sum():,}"
        for name in names
        if testable[name].any()
    )
    cases = f"of {len(whole):,} cases"
    if len(names) == 3:
        every, most = "all three", f"all three are met in {met[3]:,} {cases}, two in {met[2]:,}"
    else:
        every, most = "both", "the first is not applicable, as the conditions have no order. "
        most += f"Both others are met in {met[2]:,} {cases}"
    found = f"Of the paper's criteria, {most}, one in {met[1]:,} and none in {met[0]:,}."
    if whole.empty:
        found = f"No case has enough data to test {all_criteria(criteria)} of the paper."
    elif rest := len(criteria) - len(whole):
        found += f" In {rest:,} more there is too little data to test {every}."
    return [
        found,
        *[f"Met, among the cases that can be tested: {each}."] * bool(each),
        *(_out_of_reach(criteria) if len(names) == 3 else ()),
    ]


def outcome(results: Results, advise: bool = True) -> list[str]:
    """What the scores are, unless they are the paper's."""
    corpus = results.provenance["corpus"]
    scale, each = Scale.of(corpus), [tuple(task["scores"]) for task in corpus["tasks"]]
    if all(map(scale.is_papers, each)):
        return []
    what = {
        "ordered": "The scores are a scale, and the test is of a trend over",
        "continuous": "The scores are continuous and binned, and the test is of a trend over",
        "unordered": "Each score is a condition, and the test is of any difference among",
    }
    levels = listing(map(str, each[0]), 21) if len(set(each)) == 1 else "each task's own levels"
    strict = " With so many, the paper's criteria are hard to meet." * (max(map(len, each)) > 3)
    return [f"{what[scale.outcome]} {levels}.{strict * advise}"]


def _repeats(table: pd.DataFrame, shuffles: int) -> list[str]:
    if "labellings" not in table:
        return []
    ways = table.loc[table["p"].notna(), "labellings"]
    few = ways[ways <= max(shuffles, LEAST_PERMUTATIONS)]
    if not len(few):
        return []
    return [
        f"Too few shuffles are distinct in {len(few):,} cases: their original answers can be given "
        f"the scores in as few as {few.min():.0f} ways, so shuffles repeat, and a p under "
        f"1/{few.min():.0f} is luck. Paraphrases and permutations do not help; more answers do."
    ]


def calibrated_verdict(results: Results) -> list[str]:
    table, chance = results.calibrated, results.null_meets_criteria
    if table is None or chance is None:
        if results.provenance["study"]["permutations"]:
            return ["Not calibrated: the permutation test waits for every shard."]
        return [
            "Not calibrated: the criteria can be met by chance, and make no correction for the "
            "number of cases. Set `permutations` to test whether a difference in Φ is real."
        ]
    count, counted = chance.shape[1], table[table["verdict"].isin(calibration.TESTED)]
    tested, left_out = len(counted), calibration.untested(table["verdict"])
    low, high = np.quantile(chance.sum(axis=0), [0.025, 0.975], method="nearest")
    by_chance = [
        f"With scores shuffled, {chance.sum(axis=0).mean():.1f} cases meet "
        f"{all_criteria(results.criteria)} on average ({low} to {high} in 95% of shuffles), "
        f"against {(table['criteria_met'] == applicable(results.criteria)).sum():,} with the real "
        "scores."
    ] * bool(fully_tested(results.criteria).any())
    if count < LEAST_PERMUTATIONS:
        return [
            f"Too few permutations to conclude: with {count}, the least possible p is "
            f"{1 / (count + 1):.3f}. It takes {LEAST_PERMUTATIONS} to reach 0.05.",
            *by_chance,
            *_repeats(table, count),
        ]
    if not tested:
        return ["No case could be tested by shuffles.", *left_out, *_repeats(table, count)]
    real = table[table["verdict"] == calibration.REAL]
    least = f"least family-wise p = {counted['p_familywise'].min():.3g}"
    ordered = Scale.of(results.provenance["corpus"]).ordered
    differs = "Φ differs with the score" if ordered else "Φ differs between the conditions"
    found = f"gave no evidence that {differs} in any of {tested:,} cases"
    if len(real):
        found = f"found that {differs} in {len(real):,} of {tested:,} cases"
    if len(real) and ordered:
        found += f", rising in {(real['effect'] > 0).sum():,}"
        found += f" and falling in {(real['effect'] < 0).sum():,}"
    together = results.provenance["study"].get("shuffle") == "participants"
    what = "the scores" + ", each participant's together" * together
    return [
        f"A permutation test of the whole analysis ({count:,} shuffles of {what}), corrected "
        f"for the number of cases, {found} ({least}).",
        f"Without that correction, p ≤ 0.05 in {(counted['p'] <= 0.05).sum():,} of them, "
        f"where chance alone gives about {0.05 * tested:.1f}.",
        *left_out,
        *by_chance,
        *_repeats(table, count),
    ]


def spatial(criteria: pd.DataFrame) -> list[str]:
    """docs/replication.md has the experiment behind this."""
    own = criteria[(criteria["control"] == "spatial") & (criteria["samples"] > 0)]
    if own.empty:
        return []
    sentence = (
        "Spatial control: Φ there responds to how long the responses are, and length alone, with "
        "the words taken away, can meet criterion 3. Matching the series' lengths does not stop it."
    )
    if len(aucs := own[["grouped_auc_phi", "grouped_auc_response_length"]].dropna()):
        phi, length = aucs.mean()
        sentence += (
            f" Here, with stimuli held out, Φ predicts the score with a mean AUC of {phi:.2f}, "
            f"and response length with {length:.2f}."
        )
    return [sentence]


def cautions(results: Results) -> list[str]:
    """What may make a result mean something else than it seems to."""
    corpus = results.provenance["corpus"]
    found = [*collapses(results.samples), *thin_cells(corpus), *spatial(results.criteria)]
    found += corpus.get("shuffle_notes", [])
    return found + sensitivity.unreliable(results) + sensitivity.blind(results)


def findings(results: Results) -> list[str]:
    """Of the models themselves; their baselines count only in the comparisons."""
    compared, results = sensitivity.compared(results.comparisons), results.without_baselines()
    signal = results.signal
    return [
        *outcome(results),
        validity(results.samples),
        *cautions(results),
        *dependence(results.samples),
        *ties.sentences(results.samples),
        *paper_verdict(results.criteria),
        *calibrated_verdict(results),
        *([] if signal is None else [ladder.headline(signal), *ladder.details(signal)]),
        *sensitivity.reliability(results),
        *sensitivity.detectable(results),
        *compared,
    ]
