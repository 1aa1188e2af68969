"""A series study's methods paragraph."""

from collections.abc import Iterator
from math import comb

from tomphi.measures.controls import SURROGATES, mixed_surrogates
from tomphi.network.scales import worded
from tomphi.reporting import methods, verdicts
from tomphi.studies.series import outcomes
from tomphi.studies.series.analysis import unit_of
from tomphi.studies.series.findings import count_recordings
from tomphi.studies.series.tables import Tables
from tomphi.tables.text import in_words, quantity

MOST_NAMED = 12
REFERENCES = methods.OF_IIT | {
    ("Freedman", 1983): "Freedman, D., & Lane, D. (1983). A nonstochastic interpretation of "
    "reported significance levels. Journal of Business & Economic Statistics, 1(4), 292–298. "
    "https://doi.org/10.1080/07350015.1983.10509354"
}


def _networks(tables: Tables) -> Iterator[str]:
    samples, study = tables.samples, tables.study
    yield (
        f"We analysed {quantity(count_recordings(samples), 'recording')} of "
        f"{quantity(samples['subject'].nunique(), 'subject')} in "
        f"{quantity(len(tables.conditions), 'condition')} ({in_words(tables.conditions)})."
    )
    nodes, sets = (samples.groupby("network")[name].first() for name in ("nodes", "sets"))
    alike: dict[str, list[str]] = {}  # the networks whose nodes are described alike
    for name, channels in tables.networks.items():
        description = f"{len(channels)} channels"
        if nodes[name] < len(channels) and not study.components:
            whole = sets[name] == comb(len(channels), nodes[name])
            drawn = f"all {sets[name]:,} sets" if whole else quantity(sets[name], "random set")
            description = f"{drawn} of {nodes[name]} out of {description}"
        elif nodes[name] < len(channels):
            scaled = f"{len(channels)} standardised channels" if study.standardize else description
            description = f"the first {nodes[name]} principal components of {scaled}"
        alike.setdefault(description, []).append(name)
    kinds = []
    for description, names in alike.items():
        listed = f" ({in_words(names)})" if len(names) <= MOST_NAMED else ""
        kinds.append(f"{description} in {quantity(len(names), 'network')}{listed}")
    yield f"The nodes were {in_words(kinds)}."
    if sets.max() > 1:
        yield "The sets were the same in every recording, and each measure was averaged over them."
    yield from study.sentences()
    if tables.rate:
        lags = in_words(scale.name(tables.rate) for scale in tables.scales)
        yield f"At a sampling rate of {tables.rate:g} Hz, that was {lags}."
    yield from methods.measures(study)
    if study.controls:
        copies = " or ".join(map(str, sorted(set(map(mixed_surrogates, sets)))))
        yield (
            "For the controls, spikes and slow drift were removed, and each channel was turned "
            "into normal scores and binarised at its median. Φ beyond rhythm was Φ of those "
            f"channels under IIT {study.controlled_version}, less the mean Φ of {SURROGATES} "
            "surrogates in which each channel had a circular time shift of its own, in place of "
            "one that all shared. Φ beyond rhythm and mixing, the main outcome, was the same with "
            f"{copies} surrogates that were made so of the sources of an instantaneous unmixing, "
            "and then mixed again."
        )
    if study.window:
        yield f"Φ was also computed in sliding windows of {worded(study.window)}, and not tested."
    sample = "one network in one recording"
    if len(tables.scales) > 1:
        sample += " at one time scale"
    counts = samples.loc[samples["valid"], "transitions"]
    valid = f"{len(counts):,} of {len(samples):,} samples ({sample}) were valid"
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
    parts = "network, time scale" if len(tables.scales) > 1 else "network"
    tested = quantity(len(verdicts.tested(table)), "case")
    yield (
        f"We tested {in_words(map(outcomes.label_of, table['measure'].unique()))} for {what} the "
        "conditions by a rank statistic, with "
        f"{quantity(study.permutations, 'permutation')} (seed {study.seed}) of the conditions "
        "within each subject who had several and among those who had one, and with the "
        f"{unit_of(study, tables.samples['subject'].nunique())} as the unit. The family-wise "
        f"error rate was held at .05 by the largest statistic; {tested} ({parts}, version of IIT "
        "and measure) could be tested."
    )
    if study.controls:
        yield "Each control's cases were one family, and all other cases a third."
    if study.covariates:
        yield (
            f"The tests were adjusted for {in_words(study.covariates)} by permuting ranked "
            "residuals (Freedman & Lane, 1983), and differences by least squares."
        )
    if len(tables.conditions) > 2:
        yield "Pairs of conditions were tested likewise, with Bonferroni's correction over pairs."


def paragraph(tables: Tables) -> str:
    sentences = [*_networks(tables), *_tests(tables)]
    return methods.compose(sentences, tables.provenance, REFERENCES)
