"""A series study's methods paragraph."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tomphi.reporting import methods
from tomphi.stats import calibration
from tomphi.studies.series.analysis import unit_of
from tomphi.tables.text import in_words, quantity

if TYPE_CHECKING:
    from tomphi.studies.series.tables import Results

MOST_NAMED = 12


def _networks(results: "Results") -> Iterator[str]:
    samples, study = results.samples, results.study
    yield (
        f"We analysed {quantity(len(samples) // len(results.networks), 'recording')} of "
        f"{quantity(samples['subject'].nunique(), 'subject')} in "
        f"{quantity(len(results.conditions), 'condition')} ({in_words(results.conditions)})."
    )
    nodes, alike = samples.groupby("network")["nodes"].first(), dict[str, list[str]]()
    for name, channels in results.networks.items():
        reduced = nodes[name] < len(channels)
        what = f"the first {nodes[name]} principal components of " * bool(reduced)
        what += f"{len(channels)} {'standardised ' * bool(reduced and study.standardize)}channels"
        alike.setdefault(what, []).append(name)
    each = [
        f"{what} in {quantity(len(own), 'network')}"
        + f" ({in_words(own)})" * (len(own) <= MOST_NAMED)
        for what, own in alike.items()
    ]
    yield (f"The nodes were {in_words(each)}, binarised at the {study.threshold}.")
    counts = samples.loc[samples["valid"], "transitions"]
    if len(counts):
        counted = f"{counts.min():,.0f}" + f" to {counts.max():,.0f}" * (counts.nunique() > 1)
        yield (
            "Transition probabilities were counted at a lag of "
            f"{quantity(study.lag, 'time point')}, from {counted} transitions a recording."
        )
    valid = f"{len(counts):,} of {len(samples):,} samples (one network in one recording) were valid"
    yield from methods.phi(study.system, study.versions, valid, study.surrogates)


def _tests(results: "Results") -> Iterator[str]:
    study, table = results.study, results.calibrated
    if table is None:
        yield "The conditions were not tested."
        return
    what = "a trend over" if study.ordered else "any difference between"
    tested = quantity(table["verdict"].isin(calibration.TESTED).sum(), "case")
    yield (
        f"We tested for {what} the conditions by a rank statistic, with "
        f"{quantity(study.permutations, 'permutation')} (seed {study.seed}) of the conditions "
        "within each subject who had several and among those who had one, and with the "
        f"{unit_of(study, results.samples['subject'].nunique())} as the unit. The family-wise "
        f"error rate was held at .05 by the largest statistic; {tested} (network, version of IIT "
        "and measure) could be tested."
    )
    if len(results.conditions) > 2:
        yield "Pairs of conditions were tested likewise, with Bonferroni's correction over pairs."


def paragraph(results: "Results") -> str:
    sentences = [*_networks(results), *_tests(results)]
    return methods.compose(sentences, results.provenance, methods.OF_IIT)
