"""A series study's methods paragraph."""

from collections.abc import Iterator

from tomphi.reporting import methods, verdicts
from tomphi.studies.series.analysis import unit_of
from tomphi.studies.series.tables import Tables
from tomphi.tables.text import in_words, quantity

MOST_NAMED = 12


def _networks(tables: Tables) -> Iterator[str]:
    samples, study = tables.samples, tables.study
    yield (
        f"We analysed {quantity(len(samples) // len(tables.networks), 'recording')} of "
        f"{quantity(samples['subject'].nunique(), 'subject')} in "
        f"{quantity(len(tables.conditions), 'condition')} ({in_words(tables.conditions)})."
    )
    nodes = samples.groupby("network")["nodes"].first()
    alike: dict[str, list[str]] = {}  # the networks whose nodes are described alike
    for name, channels in tables.networks.items():
        description = f"{len(channels)} channels"
        if nodes[name] < len(channels):
            scaled = f"{len(channels)} standardised channels" if study.standardize else description
            description = f"the first {nodes[name]} principal components of {scaled}"
        alike.setdefault(description, []).append(name)
    kinds = []
    for description, names in alike.items():
        listed = f" ({in_words(names)})" if len(names) <= MOST_NAMED else ""
        kinds.append(f"{description} in {quantity(len(names), 'network')}{listed}")
    yield f"The nodes were {in_words(kinds)}."
    yield from study.sentences()
    yield from methods.measures(study)
    counts = samples.loc[samples["valid"], "transitions"]
    valid = f"{len(counts):,} of {len(samples):,} samples (one network in one recording) were valid"
    if len(counts):
        longest = f" to {counts.max():,.0f}" if counts.nunique() > 1 else ""
        valid += f", with {counts.min():,.0f}{longest} transitions each"
    yield f"In all, {valid}."


def _tests(tables: Tables) -> Iterator[str]:
    study, table = tables.study, tables.calibrated
    if table is None:
        yield "The conditions were not tested."
        return
    what = "a trend over" if study.ordered else "any difference between"
    tested = quantity(len(verdicts.tested(table)), "case")
    yield (
        f"We tested {in_words(measure.label for measure in study.tested)} for {what} the "
        "conditions by a rank statistic, with "
        f"{quantity(study.permutations, 'permutation')} (seed {study.seed}) of the conditions "
        "within each subject who had several and among those who had one, and with the "
        f"{unit_of(study, tables.samples['subject'].nunique())} as the unit. The family-wise "
        f"error rate was held at .05 by the largest statistic; {tested} (network, version of IIT "
        "and measure) could be tested."
    )
    if len(tables.conditions) > 2:
        yield "Pairs of conditions were tested likewise, with Bonferroni's correction over pairs."


def paragraph(tables: Tables) -> str:
    sentences = [*_networks(tables), *_tests(tables)]
    return methods.compose(sentences, tables.provenance, methods.OF_IIT)
