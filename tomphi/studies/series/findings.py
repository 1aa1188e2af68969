"""What a series study holds and what it found, in sentences."""

from typing import Any

import pandas as pd

from tomphi.measures import catalog
from tomphi.reporting import ties, verdicts
from tomphi.runs.status import ranges
from tomphi.stats.limits import ALPHA
from tomphi.studies.series.analysis import RECORDING, unit_of
from tomphi.studies.series.inputs import REASONS
from tomphi.studies.series.settings import SeriesStudy
from tomphi.studies.series.signal_files import ALL
from tomphi.studies.series.tables import Tables
from tomphi.tables.text import excerpt, listing, quantity

NAMED = 4  # cases that a sentence names


def invalid(samples: pd.DataFrame, named: bool = True) -> list[str]:
    """Unless they are `named`, invalid recordings are given by their rows, as for a report."""
    sentences = []
    for reason, own in samples[samples["reason"] != ""].groupby("reason"):
        names = (", ".join(filter(None, key)) for key in own[RECORDING].drop_duplicates().values)
        rows = f"see samples.csv at {excerpt(ranges(own.index), 200)}, counting its rows from 0"
        sentences.append(
            f"Invalid in {quantity(len(own), 'sample')}, as {REASONS[str(reason)]}: "
            f"{listing(names) if named else rows}."
        )
    return sentences


def contents(samples: pd.DataFrame, conditions: list[str], named: bool = True) -> list[str]:
    networks, valid = samples["network"].nunique(), samples[samples["reason"] == ""]
    found = [
        f"{quantity(len(samples) // networks, 'recording')} of "
        f"{quantity(samples['subject'].nunique(), 'subject')} in "
        f"{quantity(len(conditions), 'condition')} ({listing(conditions)}), and "
        f"{quantity(networks, 'network')}: {len(valid):,} of {len(samples):,} samples are valid.",
        *invalid(samples, named),
    ]
    if valid["transitions"].nunique() == 1:
        found.append(f"Each valid one has {valid['transitions'].iloc[0]:,} transitions.")
    return found


def design(samples: pd.DataFrame, study: SeriesStudy) -> list[str]:
    counts = samples[samples["reason"] == ""].groupby("subject")["condition"].nunique()
    several, alone, parts = int((counts > 1).sum()), int((counts == 1).sum()), []
    if several:
        whom = f"each of the {several:,} subjects" if several > 1 else "the one subject"
        parts.append(f"within {whom} with several of them")
    if alone:
        parts.append(f"among the {quantity(alone, 'subject')} with one")
    found = [f"Conditions are shuffled {', and '.join(parts)}."] if parts else []
    if several and unit_of(study, samples["subject"].nunique()) == "recording":
        found.append(
            "Each recording is shuffled on its own, so p speaks of these subjects alone, and takes "
            "a subject's recordings to be exchangeable."
        )
    return found


def name_of(case: Any) -> str:
    """A row of calibrated.csv or pairs.csv, as in "excess Φ of front under IIT 3.0"."""
    name = catalog.named(case["measure"]).label
    if case["network"] != ALL:
        name += f" of {case['network']}"
    return f"{name} under IIT {case['version']}" if case["version"] else name


def _claim(measure: catalog.Measure, study: SeriesStudy) -> str:
    verb = "follows the order of" if study.ordered else "differs between"
    return f"{measure.label} {verb} the conditions"


def _cases_of(measure: catalog.Measure, table: pd.DataFrame) -> pd.DataFrame:
    return table[table["measure"] == measure.name]


def headline(tables: Tables) -> str:
    """Whether Φ itself differs."""
    if tables.calibrated is not None:
        cases = _cases_of(catalog.PHI, tables.calibrated)
        return verdicts.headline(cases, _claim(catalog.PHI, tables.study))
    if tables.missing:
        return "Not tested: the permutation test waits for every shard."
    if not tables.study.permutations:
        return "Not tested: set `permutations` to test whether the conditions differ."
    return "Not tested: it takes valid recordings in two conditions."


def _direction(case: Any) -> str:
    if case["test"] == "trend":
        return "rises" if case["statistic"] > 0 else "falls"
    return f"is highest in {case['highest']!r} and lowest in {case['lowest']!r}"


def details(tables: Tables) -> list[str]:
    """The other measures' verdicts, what they all rest on, and where the differences lie."""
    table, pairs, study = tables.calibrated, tables.pairs, tables.study
    if table is None or pairs is None:
        return []
    if verdicts.tested(table).empty:
        advice = 'With few subjects and many recordings, see `blocks` and unit = "recording".'
        return verdicts.repeated_shuffles(table, 0, advice)
    sentences = [
        verdicts.headline(_cases_of(measure, table), _claim(measure, study))
        for measure in study.tested[1:]
    ]
    sentences += verdicts.evidence(table, study.permutations, "the conditions")
    clearest = ranked(verdicts.significant(table)).head(NAMED).to_dict("records")
    if clearest:
        directions = "; ".join(f"{name_of(case)} {_direction(case)}" for case in clearest)
        sentences.append(f"Most clearly, {directions}.")
    differing = verdicts.significant(pairs)[["condition", "other"]].to_numpy()
    names = dict.fromkeys(f"{later!r} and {earlier!r}" for later, earlier in differing)
    if len(tables.conditions) > 2 and (clearest or names):
        told = "; ".join(names) if 0 < len(names) <= 2 * NAMED else f"{len(names) or 'no'} pairs"
        sentences.append(
            f"Pair by pair, and corrected again, a difference is found between {told}."
        )
    if clearest and not study.surrogates:
        sentences.append(
            "Φ also changes with each channel's own rhythm. Set `surrogates` to ask whether the "
            "difference lies in their coupling."
        )
    return sentences


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """The strongest first."""
    size = table["statistic"].abs()
    return table.loc[size.sort_values(ascending=False, kind="stable").index]


def assumptions(samples: pd.DataFrame) -> list[str]:
    tests = {"markov_p": "the Markov property", "independence_p": "conditional independence"}
    shares = [
        f"{name} is rejected in {(own <= ALPHA).mean():.0%}"
        for column, name in tests.items()
        if len(own := samples.get(column, pd.Series()).dropna())
    ]
    if not shares:
        return ties.sentences(samples)
    return [
        f"Of the samples that can be tested, {' and '.join(shares)}; chance gives 5%. "
        "IIT assumes both, and the test of the conditions needs neither.",
        *ties.sentences(samples),
    ]


def findings(tables: Tables) -> list[str]:
    """All that the answer rests on."""
    sentences = [*contents(tables.samples, tables.conditions), *tables.notes]
    if tables.calibrated is not None:
        sentences += design(tables.samples, tables.study)
    return [*sentences, headline(tables), *details(tables), *assumptions(tables.samples)]
