"""What a series study holds and what it found, in sentences."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from tomphi.iit.limits import TAGS
from tomphi.runs.status import ranges
from tomphi.stats import calibration
from tomphi.stats.limits import ALPHA, LEAST_PERMUTATIONS
from tomphi.studies.series.analysis import RECORDING, unit_of
from tomphi.studies.series.inputs import REASONS
from tomphi.studies.series.settings import SeriesStudy
from tomphi.studies.series.signal_files import ALL
from tomphi.tables.text import excerpt, listing, quantity

if TYPE_CHECKING:
    from tomphi.studies.series.tables import Results

NAMED = 4  # cases that a sentence names


def contents(samples: pd.DataFrame, conditions: list[str], named: bool = True) -> list[str]:
    """Unless they are `named`, invalid recordings are given by their rows, as for a report."""
    networks, valid = samples["network"].nunique(), samples[samples["reason"] == ""]
    found = [
        f"{quantity(len(samples) // networks, 'recording')} of "
        f"{quantity(samples['subject'].nunique(), 'subject')} in "
        f"{quantity(len(conditions), 'condition')} ({listing(conditions)}), and "
        f"{quantity(networks, 'network')}: {len(valid):,} of {len(samples):,} samples are valid."
    ]
    for reason, own in samples[samples["reason"] != ""].groupby("reason"):
        names = (", ".join(filter(None, key)) for key in own[RECORDING].drop_duplicates().values)
        rows = f"see samples.csv at {excerpt(ranges(own.index), 200)}, counting its rows from 0"
        found.append(
            f"Invalid in {quantity(len(own), 'sample')}, as {REASONS[str(reason)]}: "
            f"{listing(names) if named else rows}."
        )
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
    measure = "excess Φ" if case["measure"] == "excess" else "Φ"
    network = "" if case["network"] == ALL else f" of {case['network']}"
    return f"{measure}{network} under IIT {case['version']}"


def headline(results: "Results") -> str:
    if (table := results.calibrated) is None:
        if results.missing:
            return "Not tested: the permutation test waits for every shard."
        if not results.study.permutations:
            return "Not tested: set `permutations` to test whether the conditions differ."
        return "Not tested: it takes valid recordings in two conditions."
    verdicts, tested = set(table["verdict"]), int(table["verdict"].isin(calibration.TESTED).sum())
    if table["p"].isna().all():
        return "Not tested: Φ is the same in all the recordings that could be shuffled."
    if not tested and calibration.REPEATS in verdicts:
        return (
            f"Too few recordings to tell: their conditions can be dealt in only "
            f"{quantity(table['labellings'].iloc[0], 'distinct way')}, and p ≤ 0.05 takes 20. "
            'With few subjects and many recordings, see `blocks` and unit = "recording".'
        )
    if not tested:
        return f"Too few permutations to tell: p ≤ 0.05 takes {LEAST_PERMUTATIONS}."
    what = "follows the order of" if results.study.ordered else "differs between"
    if real := (table["verdict"] == calibration.REAL).sum():
        return f"Φ {what} the conditions in {real:,} of {quantity(tested, 'case')}."
    return f"There is no evidence that Φ {what} the conditions, in {quantity(tested, 'case')}."


def _direction(case: Any) -> str:
    if case["test"] == "trend":
        return "rises" if case["statistic"] > 0 else "falls"
    return f"is highest in {case['highest']!r} and lowest in {case['lowest']!r}"


def details(results: "Results") -> list[str]:
    table, pairs = results.calibrated, results.pairs
    if table is None or pairs is None or not table["verdict"].isin(calibration.TESTED).any():
        return []
    found = [
        f"That is by {results.study.permutations:,} shuffles, corrected for the number of cases "
        f"(least family-wise p = {table['p_familywise'].min():.3g}). Without that correction, "
        f"p ≤ 0.05 in {(table['p'] <= ALPHA).sum():,}.",
        *calibration.untested(table["verdict"]),
    ]
    real = ranked(table[table["verdict"] == calibration.REAL]).head(NAMED).to_dict("records")
    if real:
        each = "; ".join(f"{name_of(case)} {_direction(case)}" for case in real)
        found.append(f"Most clearly, {each}.")
    differing = pairs[pairs["verdict"] == calibration.REAL]
    names = dict.fromkeys(f"{a!r} and {b!r}" for a, b in differing[["condition", "other"]].values)
    if len(results.conditions) > 2 and (real or names):
        told = "; ".join(names) if 0 < len(names) <= 2 * NAMED else f"{len(names) or 'no'} pairs"
        found.append(f"Pair by pair, and corrected again, a difference is found between {told}.")
    if real and not results.study.surrogates:
        found.append(
            "Φ also changes with each channel's own rhythm. Set `surrogates` to ask whether the "
            "difference lies in their coupling."
        )
    return found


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
    sentence = f"Of the samples that can be tested, {' and '.join(shares)}; chance gives 5%. "
    sentence += "IIT assumes both, and the test of the conditions needs neither."
    found = [sentence] * bool(shares)
    for version, tag in TAGS.items():
        if len(zero := samples.get(f"phi_s_zero{tag}", pd.Series()).dropna()):
            phi, least, most = (
                samples[name + tag].mean() for name in ("phi", "phi_min", "phi_max")
            )
            found.append(
                f"Under IIT {version}, φ_s is 0 for {zero.mean():.0%} of the time. Mean Φ is "
                f"{phi:.3g}, or {least:.3g} to {most:.3g} over the choices in ties."
            )
    return found


def findings(results: "Results") -> list[str]:
    samples = results.samples
    return [
        *contents(samples, results.conditions),
        *results.notes,
        *(design(samples, results.study) if results.calibrated is not None else ()),
        headline(results),
        *details(results),
        *assumptions(samples),
    ]
