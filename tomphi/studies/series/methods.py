"""A series study's methods paragraph."""

from collections.abc import Iterator
from math import comb

from tomphi.measures.catalog import PHI
from tomphi.measures.controls import SURROGATES, mixed_surrogates
from tomphi.network.scales import worded
from tomphi.reporting import methods, verdicts
from tomphi.studies.series import exclusions, findings, outcomes
from tomphi.studies.series.analysis import RECORDING
from tomphi.studies.series.tables import Tables
from tomphi.tables.text import in_words, quantity

MOST_NAMED = 12
REFERENCES = methods.OF_IIT | {
    ("Freedman", 1983): "Freedman, D., & Lane, D. (1983). A nonstochastic interpretation of "
    "reported significance levels. Journal of Business & Economic Statistics, 1(4), 292–298. "
    "https://doi.org/10.1080/07350015.1983.10509354"
}


def _recordings(tables: Tables) -> Iterator[str]:
    study, valid = tables.study, tables.samples[tables.samples["valid"]]
    if study.blocks:
        yield "Each unbroken block of one condition counted as a recording."
    yield from exclusions.sentences(tables)
    if valid.empty:
        return
    counts = valid["transitions"]
    span = " to ".join(f"{count:,}" for count in sorted({counts.min(), counts.max()}))
    if (valid["transitions"] == valid["available"]).all():
        yield f"Each was used whole, and gave {span} transitions."
    else:
        scales = ", by the time scale" if len(tables.scales) > 1 and counts.nunique() > 1 else ""
        rule = ", the length of the shortest" if study.length == "matched" else ""
        yield f"Each was cut to its first {span} transitions{scales}{rule}."
    if valid["epochs"].max() > 1:
        yield "No transition was counted across the gap between two epochs."


def _networks(tables: Tables) -> Iterator[str]:
    samples, study = tables.samples, tables.study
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
        where = f"each of {len(names):,} networks" if len(names) > 1 else "1 network"
        kinds.append(f"{description} in {where}{listed}")
    yield f"The nodes were {in_words(kinds)}."
    if sets.max() > 1:
        yield (
            "The sets were the same in every recording, and each measure was averaged over them; "
            "IIT's assumptions were tested in the first."
        )
    yield from study.sentences()
    if tables.rate:
        scales = in_words(scale.name(tables.rate) for scale in tables.scales)
        yield f"The sampling rate was {tables.rate:g} Hz, so the time scales used were: {scales}."
    yield from methods.measures(study)
    if study.controls:
        copies = " or ".join(map(str, sorted(set(map(mixed_surrogates, sets)))))
        yield (
            "For the controls, spikes and slow drift were removed, and each channel was turned "
            "into normal scores and binarised at its median. Φ beyond rhythm was Φ of those "
            f"channels under IIT {study.controlled_version}, minus the mean Φ of {SURROGATES} "
            "surrogates in which each channel had a circular time shift of its own, in place of "
            "one that all shared. Φ beyond rhythm and mixing, the main outcome, was the same with "
            f"{copies} surrogates that were made so of the sources of an instantaneous unmixing, "
            "and then mixed again."
        )
    if study.window:
        yield f"Φ was also computed in sliding windows of {worded(study.window)}, and not tested."


def _tests(tables: Tables) -> Iterator[str]:
    study, table = tables.study, tables.calibrated
    if table is None:
        yield "The conditions were not tested."
        return
    names = table["measure"].unique()
    measures = in_words(outcomes.label_of(name) for name in names if name not in outcomes.CONTROLS)
    if study.controls:
        measures += ", and Φ under both controls,"
    what = "a trend over" if study.ordered else "any difference between"
    yield (
        f"We tested {measures} for {what} the "
        f"conditions by a rank statistic, with {quantity(study.permutations, 'permutation')} "
        f"(seed {study.seed}) of the conditions {findings.strata(tables.samples)}."
    )
    recordings = tables.samples[tables.samples["valid"]].drop_duplicates(RECORDING)
    if findings.shuffles_recordings(tables.samples, study):
        yield "Each recording was permuted on its own, so the test speaks of no other subjects."
    elif recordings.duplicated(["subject", "condition"]).any():
        yield "A subject's recordings of one condition were averaged first."
    families = outcomes.families(verdicts.tested(table)).value_counts()
    sizes = [
        f"{quantity(families.get(name, 0), 'case')} of {label}"
        for name, label in reversed(outcomes.CONTROLS.items())
        if study.controls
    ]
    sizes.append(quantity(families.get(PHI.name, 0), "other case" if study.controls else "case"))
    apart = ", as three families" if study.controls else ""
    yield (
        "The family-wise error rate was held at .05 by the largest statistic, over the "
        f"{in_words(sizes)} that could be tested{apart}."
    )
    if study.covariates:
        yield (
            f"The tests were adjusted for {in_words(study.covariates)} by permuting ranked "
            "residuals (Freedman & Lane, 1983), and differences by least squares."
        )
    if len(tables.conditions) > 2:
        yield "Pairs of conditions were tested likewise, with Bonferroni's correction over pairs."


def paragraph(tables: Tables) -> str:
    sentences = [*_recordings(tables), *_networks(tables), *_tests(tables)]
    return methods.compose(sentences, tables.provenance, REFERENCES)
