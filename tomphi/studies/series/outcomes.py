"""What a series study tests. Each control has its own correction, and the rest share one."""

from dataclasses import dataclass, replace

import pandas as pd

from tomphi.iit.limits import TAGS
from tomphi.measures import catalog
from tomphi.studies.series.settings import SeriesStudy

RHYTHM, MIXING = "beyond_rhythm", "beyond_mixing"
CONTROLS = {RHYTHM: "Φ beyond rhythm", MIXING: "Φ beyond rhythm and mixing"}  # their labels
CORRELATIONS = {"autocorrelation": "autocorrelation", "zero_lag": "zero-lag correlation"}


@dataclass(frozen=True)
class Outcome:
    """One measure under one version of IIT, or under none."""

    name: str
    version: str
    column: str  # of samples.csv
    label: str  # for an axis


def label_of(name: str) -> str:
    """A measure as it stands within a sentence. One of the user's own goes by its heading."""
    labels = {measure.name: measure.label for measure in catalog.MEASURES} | CONTROLS
    return labels.get(name, repr(name))


def _of_catalog(measures: list[catalog.Measure], study: SeriesStudy) -> list[Outcome]:
    return [
        Outcome(measure.name, version, measure.column(version), measure.axis_label)
        for measure, version in catalog.by_version(measures, study.versions)
    ]


def raw_phi(study: SeriesStudy) -> list[Outcome]:
    return _of_catalog([catalog.PHI], study)


def controls(study: SeriesStudy) -> list[Outcome]:
    version, names = study.controlled_version, CONTROLS if study.controls else {}
    return [Outcome(name, version, name + TAGS[version], CONTROLS[name]) for name in names]


def levels(study: SeriesStudy) -> list[Outcome]:
    """Raw Φ, and Φ under each control."""
    raw = raw_phi(study)
    if study.controls:
        raw = [outcome for outcome in raw if outcome.version == study.controlled_version]
    return [*(replace(outcome, label="raw Φ") for outcome in raw), *controls(study)]


def _of_user(study: SeriesStudy) -> list[Outcome]:
    return [Outcome(name, "", name, name) for name in study.own_measures]


def tested(study: SeriesStudy) -> list[Outcome]:
    """In the order of calibrated.csv."""
    return [*_of_catalog(study.tested, study), *_of_user(study), *controls(study)]


def drawn(study: SeriesStudy) -> list[Outcome]:
    """In the order of a figure's panels."""
    correlations = [Outcome(name, "", name, label) for name, label in CORRELATIONS.items()]
    controlled = [*controls(study), *correlations] if study.controls else []
    return [*raw_phi(study), *controlled, *_of_catalog(study.stored[1:], study), *_of_user(study)]


def main(study: SeriesStudy) -> str:
    """The measure that the answer is about."""
    return MIXING if study.controls else catalog.PHI.name


def main_outcome(study: SeriesStudy, version: str | None = None) -> Outcome:
    """That measure, under a version of IIT if it has several."""
    last = [outcome for outcome in levels(study) if outcome.name == main(study)]
    return next((outcome for outcome in last if outcome.version == version), last[0])


def families(tests: pd.DataFrame) -> pd.Series:
    """For each row of a table of tests, the name of the control; or "phi", for all the rest."""
    return tests["measure"].where(tests["measure"].isin(list(CONTROLS)), catalog.PHI.name)
