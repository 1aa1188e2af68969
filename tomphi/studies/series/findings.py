"""What a series study holds and what it found, in sentences."""

from itertools import islice
from typing import Any

import pandas as pd

from tomphi.measures import catalog
from tomphi.reporting import ties, verdicts
from tomphi.reporting.assumptions import rejections
from tomphi.studies.series import outcomes
from tomphi.studies.series.analysis import CASE, RECORDING, SCALE, unit_of
from tomphi.studies.series.exclusions import counted
from tomphi.studies.series.settings import SeriesStudy
from tomphi.studies.series.signal_files import ALL
from tomphi.studies.series.stored import REASONS
from tomphi.studies.series.tables import Tables
from tomphi.tables.text import in_words, listing, quantity

NAMED = 4  # cases that a sentence names


def invalid(samples: pd.DataFrame) -> list[str]:
    """It names the recordings, and so is not for a report."""
    sentences = []
    for reason, own in samples[samples["reason"] != ""].groupby("reason"):
        names = (", ".join(filter(None, key)) for key in own[RECORDING].drop_duplicates().values)
        sentences.append(
            f"Invalid in {quantity(len(own), 'sample')}, as {REASONS[str(reason)]}: "
            f"{listing(names)}."
        )
    return sentences


def contents(samples: pd.DataFrame, conditions: list[str]) -> list[str]:
    networks, valid = samples["network"].nunique(), samples[samples["reason"] == ""]
    found = [
        f"{counted(samples)} in {quantity(len(conditions), 'condition')} ({listing(conditions)}), "
        f"and {quantity(networks, 'network')}: {len(valid):,} of {len(samples):,} samples are "
        "valid.",
        *invalid(samples),
    ]
    if valid["transitions"].nunique() == 1:
        found.append(f"Each valid one has {valid['transitions'].iloc[0]:,} transitions.")
    return found


def _conditions_by_subject(samples: pd.DataFrame) -> pd.Series:
    return samples[samples["reason"] == ""].groupby("subject")["condition"].nunique()


def strata(samples: pd.DataFrame) -> str:
    """Where the conditions are shuffled, as the end of a sentence."""
    counts = _conditions_by_subject(samples)
    several, alone, parts = int((counts > 1).sum()), int((counts == 1).sum()), []
    if several:
        whom = f"each of the {several:,} subjects" if several > 1 else "the one subject"
        parts.append(f"within {whom}" + " with several conditions" * bool(alone))
    if alone:
        parts.append(f"among the {quantity(alone, 'subject')}" + " with one" * bool(several))
    return ", and ".join(parts)


def shuffles_recordings(samples: pd.DataFrame, study: SeriesStudy) -> bool:
    """Whether a subject's recordings of one condition are dealt apart, and not averaged."""
    counts = _conditions_by_subject(samples)
    return bool((counts > 1).any()) and unit_of(study, samples["subject"].nunique()) == "recording"


def design(samples: pd.DataFrame, study: SeriesStudy) -> list[str]:
    parts = strata(samples)
    found = [f"Conditions are shuffled {parts}."] if parts else []
    if shuffles_recordings(samples, study):
        found.append(
            "Each recording is shuffled on its own, so p speaks of no other subjects, and takes "
            "a subject's recordings to be exchangeable."
        )
    if parts and study.covariates:
        found.append(
            f"Every test and difference is adjusted for {in_words(map(repr, study.covariates))}."
        )
    return found


def name_of(case: Any, tables: Tables) -> str:
    """A row of calibrated.csv or pairs.csv, as in "excess Φ in network front under IIT 3.0"."""
    name = outcomes.label_of(case["measure"])
    if case["measure"] in tables.study.own_measures:
        return name
    if case["network"] != ALL:
        name += f" in network {case['network']}"
    if case["version"]:
        name += f" under IIT {case['version']}"
    return f"{name} at {tables.scale_name(case)}" if len(tables.scales) > 1 else name


def of_measure(name: str, table: pd.DataFrame) -> pd.DataFrame:
    return table[table["measure"] == name]


def _headline(name: str, table: pd.DataFrame, study: SeriesStudy) -> str:
    verb = "follows the order of" if study.ordered else "differs between"
    is_raw = study.controls and name == catalog.PHI.name
    claim = f"{'raw Φ' if is_raw else outcomes.label_of(name)} {verb} the conditions"
    return verdicts.headline(of_measure(name, table), claim)


def headline(tables: Tables) -> str:
    """The verdict of the main test."""
    if tables.calibrated is not None:
        return _headline(outcomes.main(tables.study), tables.calibrated, tables.study)
    if tables.missing:
        return "Not tested: the permutation test waits for every shard."
    if not tables.study.permutations:
        return "Not tested: set `permutations` to test whether the conditions differ."
    return "Not tested: it takes valid recordings in two conditions."


def _direction(case: Any) -> str:
    if case["test"] == "trend":
        return "rises" if case["statistic"] > 0 else "falls"
    return f"is highest in {case['highest']!r} and lowest in {case['lowest']!r}"


def _by_pair(pairs: pd.DataFrame, tables: Tables) -> str:
    """Case by case: a pair that differs in one network need not in another."""
    cases = ranked(verdicts.significant(pairs)).groupby(CASE, sort=False)
    told = []
    for _, rows in islice(cases, NAMED):
        names = [
            f"{later!r} and {earlier!r}" for later, earlier in rows[["condition", "other"]].values
        ]
        between = ", and between ".join(names) if len(names) <= NAMED else f"{len(names)} pairs"
        told.append(f"{name_of(rows.iloc[0], tables)} differs between {between}")
    if cases.ngroups > NAMED:
        told.append(f"pairs.csv has {quantity(cases.ngroups - NAMED, 'more case')}")
    return f"Pair by pair, and corrected again, {'; '.join(told) or 'no difference is found'}."


def details(tables: Tables) -> list[str]:
    """The other measures' verdicts, what the main test rests on, and where it finds differences."""
    table, pairs, study = tables.calibrated, tables.pairs, tables.study
    if table is None or pairs is None:
        return []
    if verdicts.tested(table).empty:
        advice = 'With few subjects and many recordings, see `blocks` and unit = "recording".'
        return verdicts.repeated_shuffles(table, 0, advice)
    main = outcomes.main(study)
    others = [_headline(name, table, study) for name in table["measure"].unique() if name != main]
    table, pairs = (tests[outcomes.families(tests) == main] for tests in (table, pairs))
    evidence = verdicts.evidence(table, study.permutations, "the conditions")
    sentences = [] if study.controls else others  # with no controls, all share the evidence
    sentences += evidence
    if clearest := ranked(verdicts.significant(table)).head(NAMED).to_dict("records"):
        directions = "; ".join(f"{name_of(case, tables)} {_direction(case)}" for case in clearest)
        sentences.append(f"Most clearly, {directions}.")
    if len(tables.conditions) > 2 and (clearest or len(verdicts.significant(pairs))):
        sentences.append(_by_pair(pairs, tables))
    return sentences + others if study.controls else sentences


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """The strongest first, with the main test's cases before all others."""
    keys = table.assign(main=table["measure"] == outcomes.MIXING, size=table["statistic"].abs())
    return table.loc[keys.sort_values(["main", "size"], ascending=False).index]


def at_scale(table: pd.DataFrame, case: Any) -> pd.DataFrame:
    """The rows of any table that have this case's network and time scale."""
    keys = ["network", *SCALE]
    return table[(table[keys] == [case[key] for key in keys]).all(axis=1)]


def condition_means(tables: Tables, case: Any, columns: list[str]) -> pd.DataFrame:
    """A row a condition: the mean of its subjects' means, in a case's network and time scale."""
    samples = at_scale(tables.samples[tables.samples["valid"]], case)
    by_subject = samples.groupby(["condition", "subject"])[columns].mean()
    return by_subject.groupby("condition").mean().reindex(tables.conditions)


def assumptions(samples: pd.DataFrame) -> list[str]:
    tests = {"markov": "the Markov property", "independence": "conditional independence"}
    shares = [
        f"{name} is rejected in {rejected.mean():.0%}"
        for key, name in tests.items()
        if len(rejected := rejections(samples, key).dropna())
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
