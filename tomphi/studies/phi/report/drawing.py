"""The figures of each view, with their captions."""

from collections.abc import Iterator
from functools import partial

from tomphi.measures.catalog import by_version
from tomphi.reporting.page import Drawing
from tomphi.reporting.style import shorten
from tomphi.studies.phi.report import chance, paper
from tomphi.studies.phi.report.view import View
from tomphi.tables.text import capitalized


def effect(view: View, measure: str = "Φ") -> str:
    if view.contrast.ordered:
        return f"the rise in {measure} for one step of score"
    if view.contrast.omnibus:
        return f"the standard deviation of the conditions' {measure}"
    return f"{measure} of {view.scores[1]} − {measure} of {view.scores[0]}"


def figures(view: View) -> Iterator[tuple[str, Drawing, str]]:
    """Each one's kind, drawing and caption."""
    if view.samples.empty:
        return
    holm = ", Holm-corrected over the pairs of scores" if len(view.scores) > 2 else ""
    yield (
        "violins",
        partial(paper.distributions, view),
        f"Criterion 2. Φ of every sample by score and layer, with two-sided rank-sum p{holm}. "
        "That p takes the seeds for independent, and is not the permutation test's.",
    )
    names = paper.stimulus_order(view)
    listed = ", ".join(shorten(name) for name in names[:30]) + (", …" if names[30:] else "")
    tested = f", with one-sided signed-rank p over stimuli{holm}" if view.scale.ordered else ""
    yield (
        "stimuli",
        partial(paper.by_stimulus, view),
        "Each stimulus's mean over seeds, in a ribbon from its lowest seed to its highest"
        f"{tested}. Within a layer, left to right: {listed}.",
    )
    if view.scale.ordered:
        lacking = "under two scores" if view.contrast.gaps else "no valid sample at some score"
        yield (
            "good",
            partial(paper.good_and_bad, view),
            "Criterion 1. The share of all stimuli in which Φ rises with the score must pass the "
            f"80% line. A stimulus with {lacking} counts against it.",
        )
    yield (
        "scatter",
        partial(paper.scatter, view),
        "The metrics of each sample: a vector on its two principal components, a scalar up the "
        f"page and jittered across it. Each panel has its own scale and at most {paper.MAX_POINTS} "
        "points.",
    )
    yield (
        "auc",
        partial(paper.aucs, view),
        "Criterion 3. Cross-validated AUC for predicting the score, ± 1 SD over folds. The paper's "
        "folds put seeds of one stimulus on both sides of a split; grouped folds do not. CI "
        "(conceptual information) and Φ-structure are Φ's vectors.",
    )
    if view.tables.null_effect is not None:
        also = ""
        if view.tables.study.is_ensemble:
            also = " Both count a difference in any direction too, which this does not show."
        yield (
            "null",
            partial(chance.by_layer, view, view.tables.null_effect),
            f"Each case against its null distribution: {effect(view)}, averaged over stimuli, "
            "minus its mean over all shuffles. The second p is family-wise." + also,
        )
    for measure in view.tables.study.stored[1:]:
        if not by_version([measure], view.versions):  # IIT 3.0 has no Σφ_d
            continue
        yield (
            measure.name,
            partial(paper.other_measure, view, measure),
            f"{capitalized(measure.label)} of every sample by score and layer. It is "
            f"{measure.meaning}. Any p is that of measures.csv, and the second is family-wise.",
        )
