"""`tomphi robustness`: one case under every combination of the method's arbitrary choices."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, count, product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi import atomic
from tomphi.errors import InputError, RunError
from tomphi.iit import limits
from tomphi.measures.catalog import PHI
from tomphi.network.method import SamplingMethod
from tomphi.reporting import ties
from tomphi.reporting.style import styled, svg
from tomphi.runs.local import count_workers, in_parallel
from tomphi.stats import calibration
from tomphi.stats.criteria import seed_means
from tomphi.stats.formats import p_is
from tomphi.stats.labellings import ways_in_all
from tomphi.stats.limits import ALPHA, LEAST_PERMUTATIONS
from tomphi.studies.phi.analysis import cases
from tomphi.studies.phi.analysis.labelled import effect_under
from tomphi.studies.phi.followup import replay
from tomphi.studies.phi.followup.replay import Case
from tomphi.studies.phi.report import curve
from tomphi.tables.write import write_csv

SLOW_SECONDS = 0.01  # one more node is tried by default only if a network then takes less
BLOCK = 50  # permutations in one worker's call
log = logging.getLogger("tomphi")


@dataclass(frozen=True, eq=False, repr=False)
class Robustness:
    """What `tomphi.robustness` returns. Printing it sums the table up."""

    case: str
    table: pd.DataFrame  # a row for each combination of choices
    folder: Path

    def __repr__(self) -> str:
        tested = self.table.dropna(subset="p")
        below = tested[tested["p"] <= ALPHA]
        as_run = self.table[self.table["as_run"]].iloc[0]
        lines = [
            self.case,
            f"As it was run, the effect is {as_run['effect']:.3g}, and {p_is(as_run['p'])}.",
            f"Of {len(self.table):,} combinations of choices, {len(tested):,} can be tested. "
            f"The effect is above zero in {(tested['effect'] > 0).sum():,}, and below it in "
            f"{(tested['effect'] < 0).sum():,}.",
            f"p ≤ 0.05 in {len(below):,} ({(below['effect'] > 0).sum():,} above zero), where "
            f"chance gives about {ALPHA * len(tested):.1f}; corrected for their number, in "
            f"{(tested['p_familywise'] <= ALPHA).sum():,}.",
        ]
        if "p_at_min" in as_run:
            spread = ties.range_over_ties(*as_run[["mean_phi", "mean_phi_min", "mean_phi_max"]])
            sides = tested[["p", "p_at_min", "p_at_max"]] <= ALPHA
            lines += [
                f"As it was run, {ties.time_at_zero(as_run['phi_s_zero'])}, and {spread}.",
                "With the least or the greatest Φ in every tie, p crosses 0.05 in "
                f"{(sides.any(axis=1) != sides.all(axis=1)).sum():,} of the combinations.",
            ]
        files = f"{self.folder / 'robustness.csv'}, {self.folder / 'robustness.svg'}"
        return "\n".join([*lines, f"Table and curve: {files}"])


def _sizes(case: Case, asked: Sequence[int] | None) -> list[int]:
    """The run's number of nodes, with those `asked` for or else with its neighbours."""
    nodes = case.method.nodes
    version = case.row["version"]
    if asked:
        for size in asked:
            limits.check_nodes(version, size)
        return sorted({nodes, *asked})
    sizes = {nodes, max(2, nodes - 1)}
    fits = nodes < limits.MAX_NODES[version]
    if fits and limits.seconds_per_network(version, nodes + 1) < SLOW_SECONDS:
        sizes.add(nodes + 1)
    return sorted(n for n in sizes if case.stimuli[0].has_dimensions(case.method.updated(nodes=n)))


def _choices(
    case: Case, vary: Sequence[str] | None, nodes: Sequence[int] | None
) -> dict[str, list[Any]]:
    """By option, the values to try. The run's own is always among them."""
    method = case.method
    options = {
        name: option
        for name, option in method.options().items()
        if option.vary and not method.ignores(option)
    }
    names = [vary] if isinstance(vary, str) else vary
    if not names:
        names = ["nodes", *(name for name, option in options.items() if not option.only_if_asked)]
    for name in names:
        if name != "nodes" and name not in options:
            known = ", ".join(["nodes", *options])
            raise InputError(f"vary: this run's choices are {known}; not {name!r:.40}")
    choices = {"nodes": _sizes(case, nodes)} if nodes or "nodes" in names else {}
    for name, option in options.items():
        if name in names:
            choices[name] = list(dict.fromkeys([*option.vary, getattr(method, name)]))
    return choices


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
    effects = [effect_under(case.study, contrast, seed_means(values)) for values in phi]
    by_stimulus = contrast.level(seed_means(phi[:, 0]))
    ways = [stimulus.responses.labellings for stimulus in case.stimuli]
    together = case.study.shuffle == "participants"
    labellings = [ways_in_all(compress(ways, valid), together) for valid in ~np.isnan(by_stimulus)]
    table = calibration.table(rows, effects, labellings).drop(columns="labellings")
    level = seed_means(by_stimulus)
    share = table["effect"] / np.where(level > 0, level, np.nan)
    return table.assign(mean_phi=level, share=share, **case.row[cases.CASE])


def _with_ties(case: Case, rows: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
    """The table of Φ; and in IIT 4.0 the same test of its least and of its greatest value."""
    phi, least, greatest, at_zero = values
    table = _table(case, rows, phi)
    if case.row["version"] == "3.0" or case.measure is not PHI:
        return table
    for end, extreme in (("min", least), ("max", greatest)):
        tests = _table(case, rows, extreme)
        table[f"mean_phi_{end}"] = tests["mean_phi"]
        table[f"effect_at_{end}"] = tests["effect"]
        table[f"p_at_{end}"] = tests["p"]
    shares = [cases.level(observed, case.analysis.contrast) for observed in at_zero[:, 0]]
    return table.assign(phi_s_zero=shares)


def _replay(
    case: Case, methods: list[SamplingMethod], permutations: int, workers: int, progress: bool
) -> np.ndarray:
    """(1 + `TIES`, combinations, labellings, stimuli, scores, seeds)."""
    labellings = range(permutations + 1)
    blocks = [labellings[start : start + BLOCK] for start in labellings[::BLOCK]]
    calls = [
        partial(stimulus.phi_with_ties, methods, block)
        for stimulus in case.stimuli
        for block in blocks
    ]
    parts = iter(in_parallel(calls, workers, "robustness", progress))
    by_stimulus = []
    for stimulus in case.stimuli:
        drawn = np.concatenate([next(parts) for _ in blocks], axis=2)
        places = pd.Index(stimulus.responses.levels).get_indexer(case.scores)
        by_stimulus.append(np.where(places[:, None] < 0, np.nan, drawn[..., places, :]))
    return np.stack(by_stimulus, axis=3)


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
    """The work of `tomphi.robustness`, which describes the arguments."""
    if permutations is not None and not LEAST_PERMUTATIONS <= permutations <= 999:
        raise InputError(f"permutations: must be {LEAST_PERMUTATIONS} to 999, not {permutations}")
    chosen = replay.find(run, case)
    workers = count_workers(workers)
    choices = _choices(chosen, vary, nodes)
    permutations = permutations or min(max(chosen.study.permutations, LEAST_PERMUTATIONS), 999)
    rows = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    method = chosen.method
    folder = _folder(chosen.run.folder, out)
    is_new = not folder.exists()
    try:  # now, so that no work is lost to a folder that cannot be written
        folder.mkdir(parents=True, exist_ok=not is_new)
    except OSError as error:
        raise RunError(f"{folder}: {error.strerror}; name another --out") from error
    if progress:
        log.info(
            f"{chosen}\n{len(rows):,} combinations, {permutations} permutations; --vary takes fewer"
        )
    try:
        methods = [method.updated(**row) for row in rows]
        values = _replay(chosen, methods, permutations, workers, progress)
    except BaseException:
        if is_new:
            folder.rmdir()
        raise
    as_run = {name: getattr(method, name) for name in choices}
    named = pd.DataFrame(rows).assign(as_run=[row == as_run for row in rows])
    table = _with_ties(chosen, named, values)
    write_csv(table, folder / "robustness.csv")
    with styled():
        figure = curve.figure(table, choices, str(chosen), chosen.analysis.contrast)
        atomic.write_text(folder / "robustness.svg", svg(figure))
    return Robustness(str(chosen), table, folder)
