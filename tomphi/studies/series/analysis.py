"""calibrated.csv and pairs.csv: the permutation tests of a table of samples."""

from collections.abc import Sequence
from math import comb

import numpy as np
import pandas as pd

from tomphi.measures.catalog import by_version
from tomphi.stats import calibration, repeated
from tomphi.stats.pairs import pairwise_table
from tomphi.studies.series.settings import SeriesStudy

CASE = ["network", "version", "measure"]
RECORDING = ["subject", "condition", "recording"]


def unit_of(study: SeriesStudy, subjects: int) -> str:
    return study.unit or ("recording" if subjects == 1 else "subject")


def _cases(samples: pd.DataFrame, study: SeriesStudy) -> pd.DataFrame:
    """A row a valid recording, and a column for each network, version and measure."""
    by_network = dict(list(samples.set_index(RECORDING).groupby("network", sort=False)))
    columns = {
        (network, version, measure.name): recordings[measure.column(version)]
        for network, recordings in by_network.items()
        for measure, version in by_version(study.tested, study.versions)
    }
    return pd.DataFrame(columns).rename_axis(columns=CASE).dropna(how="all")


def _units(
    cases: pd.DataFrame, conditions: Sequence[str], unit: str
) -> tuple[pd.DataFrame, repeated.Design] | None:
    """The recordings of these conditions, averaged where they are not shuffled apart."""
    keys = cases.index.to_frame(index=False)
    chosen = keys["condition"].isin(conditions).to_numpy()
    if (keys := keys[chosen])["condition"].nunique() < 2:
        return None
    several = keys.groupby("subject")["condition"].transform("nunique") > 1
    keys = keys.assign(recording=keys["recording"].where(several & (unit == "recording"), ""))
    values = cases[chosen].set_axis(pd.MultiIndex.from_frame(keys))
    values = values.groupby(level=RECORDING, sort=False).mean()
    subject, condition = (values.index.get_level_values(name) for name in RECORDING[:2])
    places = pd.Index(conditions).get_indexer(condition)
    return values, repeated.Design.of(pd.factorize(subject)[0], places)


def _test(
    values: pd.DataFrame, design: repeated.Design, study: SeriesStudy, trend: bool, family: int = 1
) -> tuple[pd.DataFrame, np.ndarray]:
    """A row a case, and each labelling's largest statistic. `family` counts such tests."""
    found = repeated.statistics(values.to_numpy(), design, study.permutations, study.seed, trend)
    p, familywise = calibration.upper_tail(np.abs(found))
    familywise, ways = np.minimum(family * familywise, 1), design.labellings(trend)
    verdicts = [
        calibration.conclusion(*pair, (study.permutations + 1) // family - 1, ways / family)
        for pair in zip(p, familywise, strict=True)
    ]
    table = values.columns.to_frame(index=False).assign(
        verdict=verdicts,
        p=p,
        p_familywise=familywise,
        statistic=found[:, 0],
        subjects=values.notna().groupby(level="subject").any().sum().to_numpy(),
        permutations=study.permutations,
        labellings=int(ways),
    )
    return table, np.nan_to_num(np.abs(found)).max(axis=0)


def calibrated(
    samples: pd.DataFrame, conditions: list[str], study: SeriesStudy
) -> tuple[pd.DataFrame, np.ndarray] | None:
    """The test of all conditions at once; None unless two have a valid recording."""
    unit = unit_of(study, samples["subject"].nunique())
    if (units := _units(_cases(samples, study), conditions, unit)) is None:
        return None
    values, design = units
    table, largest = _test(values, design, study, study.ordered)
    centred = pd.DataFrame(design.centred(values.to_numpy()), values.index)
    means = centred.groupby(level="condition").mean().fillna(0)
    table.insert(len(CASE), "test", "trend" if study.ordered else "any difference")
    ends = {"highest": means.idxmax(), "lowest": means.idxmin()}
    return table.assign(
        **{n: one.where(table["p"].notna(), "") for n, one in ends.items()}
    ), largest


def pairs(samples: pd.DataFrame, conditions: list[str], study: SeriesStudy) -> pd.DataFrame:
    """Each pair of conditions has shuffles of its own, so that a third cannot sway its test."""
    cases = _cases(samples, study)
    unit = unit_of(study, samples["subject"].nunique())

    def compare(earlier: int, later: int) -> pd.DataFrame | None:
        units = _units(cases, [conditions[earlier], conditions[later]], unit)
        if units is None:
            return None
        values, design = units
        table, _ = _test(values, design, study, trend=True, family=comb(len(conditions), 2))
        differences = [repeated.difference(column, design) for column in values.to_numpy().T]
        return table.join(pd.DataFrame(differences, columns=["difference", "low", "high"]))

    return pairwise_table(conditions, "condition", compare, named_by=len(CASE))
