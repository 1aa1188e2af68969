"""All of a Φ study's findings in order, with those on its samples and on what may mislead."""

import pandas as pd

from tomphi.network.limits import REASONS
from tomphi.reporting import assumptions, ties
from tomphi.studies.phi.analysis.cases import joined
from tomphi.studies.phi.corpus.check import thin_cells
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.findings import ladder, rivals, sensitivity, tests
from tomphi.studies.phi.settings import UNATTENDED
from tomphi.studies.phi.tables import Tables
from tomphi.tables.text import listing

OUTCOMES = {
    "ordered": "The scores are a scale, and the question is of a trend over",
    "continuous": "The scores are continuous and binned, and the question is of a trend over",
    "unordered": "Each score is a condition, and the question is of any difference among",
}


def validity(samples: pd.DataFrame) -> str:
    """How many samples are valid, and why the others are not."""
    reasons = samples.loc[~samples["valid"], "reason"].value_counts()
    causes = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
    valid = f"{samples['valid'].sum():,} of {len(samples):,} samples are valid"
    return f"{valid} (invalid: {causes})." if causes else f"{valid}."


def why_left_out(invalid: pd.DataFrame) -> str:
    """As "3 as the responses hold too few tokens; 1 as ...". It is empty if there are none."""
    counts = invalid["reason"].value_counts()
    return "; ".join(f"{count:,} as {REASONS[name]}" for name, count in counts.items() if count)


def collapses(samples: pd.DataFrame) -> list[str]:
    """A sentence for each model and mode of attention with layers where most samples collapse."""
    tried = samples[~samples["reason"].isin(["too_few_tokens", "not_computed"])]
    keys = [tried[name] for name in ("model", "attention", "layer")]
    share = (tried["reason"] == "collapsed").groupby(keys, observed=True).mean()
    sentences = []
    for (model, attention), layers in share[share > 0.5].groupby(level=[0, 1], observed=True):
        noun = "layers" if len(layers) > 1 else "layer"
        numbers = ", ".join(str(layer) for _, _, layer in layers.index)
        how = "" if attention == UNATTENDED else f"with {attention} attention, "
        sentences.append(
            f"Collapsed: {how}{model} gives most samples no network at "
            f"{noun} {numbers}. The series barely varies there, so its Φ would be that of "
            "rounding error."
        )
    return sentences


def dependence(samples: pd.DataFrame) -> list[str]:
    """How often the networks fail those of IIT's assumptions that no search has seen to."""
    if "markov_rejected" in samples:
        shares = samples[["markov_rejected", "independence_rejected"]].mean()
        if shares.isna().any():
            return []
        return [
            "Of IIT's assumptions, the Markov property is rejected in {:.0%} of the subnetworks, "
            "and conditional independence in {:.0%}; chance gives 5%. The test against shuffles "
            "needs neither.".format(*shares)
        ]
    rejected = assumptions.rejections(samples, "independence").dropna()
    if rejected.empty:
        return []
    return [
        "Conditional independence, which IIT assumes and the search does not require, is rejected "
        f"in {rejected.mean():.0%} of the {len(rejected):,} networks that can be "
        "tested; chance gives 5%."
    ]


def outcome(tables: Tables, advise: bool = True) -> list[str]:
    """What the scores are, unless they are the paper's. `advise` warns of a long scale."""
    corpus = tables.provenance["corpus"]
    scale = Scale.of(corpus)
    by_task = [tuple(task["scores"]) for task in corpus["tasks"]]
    if all(map(scale.is_papers, by_task)):
        return []
    levels = "each task's own levels"
    if len(set(by_task)) == 1:
        levels = listing(map(str, by_task[0]), 21)
    sentence = f"{OUTCOMES[scale.outcome]} {levels}."
    if advise and max(map(len, by_task)) > 3:
        sentence += " With so many, the paper's criteria are hard to meet."
    return [sentence]


def spatial(tables: Tables) -> list[str]:
    """A caution on the spatial control. docs/validation/results.md has the experiment."""
    cases = tables.criteria.query("control == 'spatial' and samples > 0")
    if cases.empty or tables.study.is_ensemble:
        return []
    sentence = (
        "Spatial control: Φ there responds to how long the responses are, and length alone, with "
        "the words taken away, can meet criterion 3. Matching the series' lengths does not stop it."
    )
    if len(aucs := cases[["grouped_auc_phi", "grouped_auc_response_length"]].dropna()):
        phi, length = aucs.mean()
        sentence += (
            f" Here, with stimuli held out, Φ predicts the score with a mean AUC of {phi:.2f}, "
            f"and response length with {length:.2f}."
        )
    return [sentence]


def doubts(tables: Tables) -> list[str]:
    """Faults of the corpus, which the reader must mend before p means what it says."""
    corpus = tables.provenance["corpus"]
    return [*thin_cells(corpus), *corpus.get("shuffle_notes", [])]


def cautions(tables: Tables) -> list[str]:
    """What may make a result mean something else than it seems to."""
    return [
        *collapses(tables.samples),
        *doubts(tables),
        *spatial(tables),
        *sensitivity.unreliable(tables),
        *sensitivity.blind(tables),
    ]


def findings(with_baselines: Tables) -> list[str]:
    """All that the answer rests on. Baselines count only in the comparisons."""
    tables = with_baselines.without_baselines()
    cases = joined(tables.criteria, tables.calibrated)
    sentences = [
        *outcome(tables),
        validity(tables.samples),
        *cautions(tables),
        *dependence(tables.samples),
        *ties.sentences(tables.samples),
        *tests.meeting_all(cases),
        *tests.by_criteria(cases),
        tests.shuffles_headline(tables),
        *tests.by_shuffles(tables),
        *tests.other_measures(tables),
        *rivals.beyond_each(tables),
    ]
    if tables.signal is not None:
        sentences += [ladder.headline(tables.signal), *ladder.details(tables.signal)]
    return [
        *sentences,
        *sensitivity.reliability(tables),
        *sensitivity.detectable(tables),
        *sensitivity.compared(with_baselines.comparisons),
    ]
