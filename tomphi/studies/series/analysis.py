"""calibrated.csv and pairs.csv: the permutation tests of a table of samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from tomphi.stats import adjusted, calibration, repeated
from tomphi.stats.limits import ALPHA
from tomphi.stats.pairs import pairwise_table
from tomphi.studies.series import outcomes
from tomphi.studies.series.settings import SeriesStudy

SCALE = ["lag", "downsample"]
CASE = ["network", "version", "measure", *SCALE]
RECORDING = ["subject", "condition", "recording"]
MOST_LABELS = 10  # an unused column of more is of names or notes


@dataclass(frozen=True)
class _Units:
    """What is shuffled."""

    values: pd.DataFrame  # a column a case
    design: repeated.Design
    covariates: np.ndarray  # their basis, which has no columns where there is nothing to adjust


def unit_of(study: SeriesStudy, subjects: int) -> str:
    return study.unit or ("recording" if subjects == 1 else "subject")


def _cases(samples: pd.DataFrame, study: SeriesStudy) -> pd.DataFrame:
    """A row a valid recording, and a column for each network, time scale, version and measure.

    A measure of the user's own is the same in all, and so stands under the first alone.
    """
    parts = samples[samples["valid"]].set_index(RECORDING).groupby(["network", *SCALE], sort=False)
    valid, absent = dict(list(parts)), samples[:0].set_index(RECORDING)
    columns: dict[tuple[Any, ...], pd.Series] = {}
    for network, *scale in samples[["network", *SCALE]].drop_duplicates().to_numpy().tolist():
        recordings, is_later = valid.get((network, *scale), absent), bool(columns)
        for one in outcomes.tested(study):
            if not (is_later and one.name in study.own_measures):
                columns[network, one.version, one.name, *scale] = recordings[one.column]
    order = samples.set_index(RECORDING).index.unique()
    cases = pd.DataFrame(columns, order, dtype=float)
    return cases.rename_axis(columns=CASE).dropna(how="all")


def _units(
    cases: pd.DataFrame, covariates: pd.DataFrame, conditions: Sequence[str], unit: str
) -> _Units | None:
    """The recordings of these conditions, averaged where they are not shuffled apart."""
    keys = cases.index.to_frame(index=False)
    chosen = keys["condition"].isin(conditions).to_numpy()
    if (keys := keys[chosen])["condition"].nunique() < 2:
        return None
    several = keys.groupby("subject")["condition"].transform("nunique") > 1
    keys = keys.assign(recording=keys["recording"].where(several & (unit == "recording"), ""))

    def averaged(table: pd.DataFrame) -> pd.DataFrame:
        by_unit = table[chosen].set_axis(pd.MultiIndex.from_frame(keys))
        return by_unit.groupby(level=RECORDING, sort=False).mean()

    values = averaged(cases)
    subject, condition = (values.index.get_level_values(name) for name in RECORDING[:2])
    places = pd.Index(conditions).get_indexer(condition)
    design = repeated.Design.of(pd.factorize(subject)[0], places)
    given = averaged(covariates.reindex(cases.index)).to_numpy(float)
    return _Units(values, design, adjusted.within_strata(given, design))


def _as_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """A column of labels becomes one of 0 and 1 for each label."""
    return pd.get_dummies(table, dtype=float) if table.shape[1] else table


def _covariates(samples: pd.DataFrame, study: SeriesStudy) -> pd.DataFrame:
    recordings = samples.drop_duplicates(RECORDING).set_index(RECORDING)
    return _as_numbers(recordings[list(study.covariates)])


def _test(
    units: _Units, study: SeriesStudy, trend: bool, tests: int = 1
) -> tuple[pd.DataFrame, np.ndarray]:
    """A row a case, and each labelling's largest statistic in the family of the main test.

    `tests` counts such tests, which share the error rate.
    """
    values, design = units.values.to_numpy(), units.design
    shuffles = study.permutations, study.seed, trend
    if units.covariates.size:
        statistics = adjusted.statistics(values, design, units.covariates, *shuffles)
    else:
        statistics = repeated.statistics(values, design, *shuffles)
    table = units.values.columns.to_frame(index=False)
    families, sizes = outcomes.families(table).to_numpy(), np.abs(statistics)
    p, familywise = np.zeros((2, len(table)))
    for family in (families == name for name in set(families)):
        p[family], familywise[family] = calibration.upper_tail(sizes[family])
    familywise, ways = np.minimum(tests * familywise, 1), design.labellings(trend)
    verdicts = [
        calibration.conclusion(*pair, (study.permutations + 1) // tests - 1, ways / tests)
        for pair in zip(p, familywise, strict=True)
    ]
    table = table.assign(
        verdict=verdicts,
        p=p,
        p_familywise=familywise,
        statistic=statistics[:, 0],
        subjects=units.values.notna().groupby(level="subject").any().sum().to_numpy(),
        permutations=study.permutations,
        labellings=int(ways),
    )
    return table, np.nan_to_num(sizes[families == outcomes.main(study)]).max(axis=0)


def calibrated(
    samples: pd.DataFrame, conditions: list[str], study: SeriesStudy
) -> tuple[pd.DataFrame, np.ndarray] | None:
    """The test of all conditions at once; None unless two have a valid recording."""
    unit = unit_of(study, samples["subject"].nunique())
    units = _units(_cases(samples, study), _covariates(samples, study), conditions, unit)
    if units is None:
        return None
    table, largest = _test(units, study, study.ordered)
    values, design = units.values.to_numpy(), units.design
    if units.covariates.size:
        beside = np.eye(len(conditions))[design.condition]
        values = adjusted.adjusted(values, design, units.covariates, beside)
    centred = pd.DataFrame(design.centred(values), units.values.index)
    means = centred.groupby(level="condition").mean().fillna(0)
    table.insert(len(CASE), "test", "trend" if study.ordered else "any difference")
    ends = {"highest": means.idxmax(), "lowest": means.idxmin()}
    return table.assign(
        **{n: end.where(table["p"].notna(), "") for n, end in ends.items()}
    ), largest


def pairs(samples: pd.DataFrame, conditions: list[str], study: SeriesStudy) -> pd.DataFrame:
    """Each pair of conditions has shuffles of its own, so that a third cannot sway its test."""
    cases, covariates = _cases(samples, study), _covariates(samples, study)
    unit = unit_of(study, samples["subject"].nunique())

    def compare(earlier: int, later: int) -> pd.DataFrame | None:
        units = _units(cases, covariates, [conditions[earlier], conditions[later]], unit)
        if units is None:
            return None
        table, _ = _test(units, study, trend=True, tests=comb(len(conditions), 2))
        differences = [
            adjusted.difference(column, units.design, units.covariates)
            if units.covariates.size
            else repeated.difference(column, units.design)
            for column in units.values.to_numpy().T
        ]
        return table.join(pd.DataFrame(differences, columns=["difference", "low", "high"]))

    return pairwise_table(conditions, "condition", compare, named_by=len(CASE))


def differing(columns: pd.DataFrame, conditions: list[str], study: SeriesStudy) -> list[str]:
    """The columns, with a row a recording, that differ between the conditions, family-wise."""
    parts = {
        name: _as_numbers(column.to_frame())
        for name, column in columns.items()
        if column.nunique() > 1 and (column.dtype == float or column.nunique() <= MOST_LABELS)
    }
    if not parts:
        return []
    table = pd.concat(parts, axis=1)
    unit = unit_of(study, len(table.index.unique("subject")))
    if (units := _units(table, table.iloc[:, :0], conditions, unit)) is None:
        return []
    statistics = repeated.statistics(units.values.to_numpy(), units.design, 999, study.seed)
    familywise = calibration.upper_tail(statistics)[1]
    return list(table.columns[familywise <= ALPHA].unique(0))
