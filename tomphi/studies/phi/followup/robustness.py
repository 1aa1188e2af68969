"""`tomphi robustness`: one case under every combination of the method's arbitrary choices."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi import atomic
from tomphi.errors import InputError, RunError
from tomphi.iit import limits
from tomphi.reporting.style import styled, svg
from tomphi.runs.local import count_workers, in_parallel
from tomphi.stats import calibration
from tomphi.stats.criteria import seed_means
from tomphi.stats.limits import ALPHA, LEAST_PERMUTATIONS
from tomphi.studies.phi.analysis import cases
from tomphi.studies.phi.followup import replay
from tomphi.studies.phi.followup.replay import Case
from tomphi.studies.phi.report import curve
from tomphi.tables.write import write_csv

CHOICES: dict[str, Sequence[Any]] = {
    "nodes": (),
    "markov_df": ("moments", "observed", "full"),
    "unvisited": ("half", "exclude"),
    "threshold": ("mean", "median"),
    "signs": ("loadings", "flipped"),
    "length": ("searched", "matched"),
}
OF_THE_SEARCH = ("markov_df", "length")  # the pooled method has neither
SLOW_SECONDS = 0.01  # one more node is tried by default only if a network then takes less
BLOCK = 50  # permutations in one worker's call
log = logging.getLogger("tomphi")


@dataclass(frozen=True, eq=False, repr=False)
class Robustness:
    case: str
    table: pd.DataFrame  # a row for each combination of choices
    folder: Path

    def __repr__(self) -> str:
        tested = self.table.dropna(subset="p")
        found, own = tested[tested["p"] <= ALPHA], self.table[self.table["as_run"]].iloc[0]
        return (
            f"{self.case}\n"
            f"As it was run, the effect is {own['effect']:.3g}, and p = {own['p']:.2g}.\n"
            f"Of {len(self.table):,} combinations of choices, {len(tested):,} can be tested. "
            f"The effect is above zero in {(tested['effect'] > 0).sum():,}, and below it in "
            f"{(tested['effect'] < 0).sum():,}.\np ≤ 0.05 in {len(found):,} "
            f"({(found['effect'] > 0).sum():,} above zero), where chance gives about "
            f"{ALPHA * len(tested):.1f}; corrected for their number, in "
            f"{(tested['p_familywise'] <= ALPHA).sum():,}.\n"
            + (_of_ties(own, tested) if "p_at_min" in own else "")
            + f"Table and curve: {self.folder / 'robustness.csv'}, {self.folder / 'robustness.svg'}"
        )


def _of_ties(own: pd.Series, tested: pd.DataFrame) -> str:
    found = tested[["p", "p_at_min", "p_at_max"]] <= ALPHA
    return (
        f"As it was run, φ_s is 0 for {own['phi_s_zero']:.0%} of the tokens, and mean Φ is "
        f"{own['mean_phi']:.3g}, or {own['mean_phi_min']:.3g} to {own['mean_phi_max']:.3g} over "
        "tied choices.\nWith the least or the greatest Φ in every tie, p crosses 0.05 in "
        f"{(found.any(axis=1) != found.all(axis=1)).sum():,} of the combinations.\n"
    )


def _choices(
    case: Case, vary: Sequence[str] | None, nodes: Sequence[int] | None
) -> dict[str, list[Any]]:
    recipe, version = case.recipe, case.row["version"]
    known = [name for name in CHOICES if not (recipe.pooling and name in OF_THE_SEARCH)]
    vary = [vary] if isinstance(vary, str) else vary
    for name in (name for name in vary or () if name not in known):
        raise InputError(f"vary: this run's choices are {', '.join(known)}; not {name!r:.40}")
    for size in nodes or ():
        limits.check_nodes(version, size)
    larger = recipe.nodes + 1
    quick = (
        larger <= limits.MAX_NODES[version]
        and limits.seconds_per_network(version, larger) < SLOW_SECONDS
    )
    sizes = sorted({recipe.nodes, *(nodes or [max(2, recipe.nodes - 1), *[larger] * quick])})
    chosen = [name for name in known if not vary or name in vary or (name == "nodes" and nodes)]
    return {name: list(CHOICES[name] or sizes) for name in chosen}


def _folder(run: Path, out: str | PathLike[str] | None) -> Path:
    """A new one, or an empty one that the user names."""
    if out is None:
        names = ("robustness" + (f"-{number}" if number > 1 else "") for number in count(1))
        return next(run / name for name in names if not (run / name).exists())
    folder = Path(out)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already, and nothing is overwritten; name another --out")
    return folder


def _table(case: Case, rows: pd.DataFrame, phi: np.ndarray) -> pd.DataFrame:
    """`phi` is (combinations, labellings, stimuli, scores, seeds)."""
    contrast = case.analysis.contrast
    effects = [contrast.effect(contrast.terms(seed_means(one))) for one in phi]
    means = contrast.level(seed_means(phi[:, 0]))
    ways = np.array([min(one.responses.labellings, 10**9) for one in case.sources], float)
    joined = np.max if case.study.shuffle == "participants" else np.prod
    labellings = [joined(ways[~np.isnan(own)].clip(max=1e3), initial=1) for own in means]
    table = calibration.table(rows, effects, np.zeros((len(rows), 1)), labellings)
    table = table.drop(columns=["chance_of_all_three", "labellings"])
    level = seed_means(means)
    named = {name: case.row[name] for name in cases.CASE}
    return table.assign(
        mean_phi=level, share=table["effect"] / np.where(level > 0, level, np.nan), **named
    )


def _with_ties(case: Case, rows: pd.DataFrame, measures: np.ndarray) -> pd.DataFrame:
    """The table of Φ; and in IIT 4.0 the same test of its least and of its greatest value."""
    phi, least, greatest, zero = measures
    table = _table(case, rows, phi)
    if case.row["version"] == "3.0":
        return table
    for end, values in (("min", least), ("max", greatest)):
        own = _table(case, rows, values)
        table[f"mean_phi_{end}"] = own["mean_phi"]
        table[f"effect_at_{end}"], table[f"p_at_{end}"] = own["effect"], own["p"]
    return table.assign(phi_s_zero=[cases.level(one[0], case.analysis.contrast) for one in zero])


def robustness(
    run: str | PathLike[str],
    case: int | None = None,
    out: str | PathLike[str] | None = None,
    vary: Sequence[str] | None = None,
    nodes: Sequence[int] | None = None,
    permutations: int | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> Robustness:
    if permutations is not None and not LEAST_PERMUTATIONS <= permutations <= 999:
        raise InputError(f"permutations: must be {LEAST_PERMUTATIONS} to 999, not {permutations}")
    found, workers = replay.find(run, case), count_workers(workers)
    choices, recipe = _choices(found, vary, nodes), found.recipe
    stop = 1 + (permutations or min(max(found.study.permutations, LEAST_PERMUTATIONS), 999))
    rows = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    methods = [replace(recipe, **row) for row in rows]
    folder, made = _folder(found.run.folder, out), []
    try:  # now, so that no work is lost to a folder that cannot be written
        made = [] if folder.exists() else [folder]
        folder.mkdir(parents=True, exist_ok=not made)
    except OSError as error:
        raise RunError(f"{folder}: {error.strerror}; name another --out") from error
    if progress:
        log.info(
            f"{found}\n{len(rows):,} combinations, {stop - 1} permutations; --vary takes fewer"
        )
    blocks = [range(start, min(start + BLOCK, stop)) for start in range(0, stop, BLOCK)]
    calls = [partial(one.measures, methods, block) for one in found.sources for block in blocks]
    try:
        parts = iter(in_parallel(calls, workers, "robustness", progress))
    except BaseException:
        for own in made:
            own.rmdir()
        raise
    by_stimulus = []
    for source in found.sources:
        drawn = np.concatenate([next(parts) for _ in blocks], axis=2)
        places = pd.Index(source.responses.levels).get_indexer(found.scores)
        by_stimulus.append(np.where(places[:, None] < 0, np.nan, drawn[..., places, :]))
    named = pd.DataFrame(rows).assign(as_run=[method == recipe for method in methods])
    table = _with_ties(found, named, np.stack(by_stimulus, axis=3))
    write_csv(table, folder / "robustness.csv")
    with styled():
        atomic.write_text(
            folder / "robustness.svg",
            svg(curve.figure(table, choices, str(found), found.analysis.contrast)),
        )
    return Robustness(str(found), table, folder)
