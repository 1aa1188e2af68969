"""A run's merged tables: a CSV file each for the user, and results.json for the report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi.measures.windows import window_times
from tomphi.network.scales import Scale
from tomphi.network.sets import channel_sets
from tomphi.runs.frames import from_columns, store_results, stored_provenance
from tomphi.runs.manifest import Run
from tomphi.runs.protocol import Missing
from tomphi.runs.stored import read_json
from tomphi.runs.tables import Tables as BaseTables
from tomphi.studies.series import analysis, outcomes, stage
from tomphi.studies.series.analysis import RECORDING, SCALE
from tomphi.studies.series.settings import SeriesStudy
from tomphi.studies.series.stored import Data, Sample, upgraded

FILE = "results.json"
PLACE = [*RECORDING, "network", *SCALE]  # what names a sample


@dataclass(frozen=True, eq=False, repr=False)
class Tables(BaseTables):
    """A series study's tables, with its settings and what was read of its recordings."""

    study: SeriesStudy
    conditions: list[str]
    networks: dict[str, list[str]]  # their channels
    notes: list[str]
    warnings: list[str]  # those of the notes that the user must act on
    rate: float | None
    differing: list[str]  # the unused columns that differ between the conditions
    samples: pd.DataFrame
    calibrated: pd.DataFrame | None = None  # None with no permutations, or nothing to compare
    pairs: pd.DataFrame | None = None
    channels: pd.DataFrame | None = None  # None unless a network has several sets of channels
    windows: pd.DataFrame | None = None
    null_largest: np.ndarray | None = None  # each labelling's largest statistic, the real one first

    @property
    def scales(self) -> list[Scale]:
        return self.study.scales(self.rate)

    def scale_name(self, row: Any) -> str:
        """Of a row of any table."""
        return Scale(row["downsample"], row["lag"]).name(self.rate)


def _mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def _place(sample: Sample) -> dict[str, Any]:
    return {name: value for name, value in sample.items() if name in PLACE}


def _by_channel(
    sample: Sample, records: np.ndarray, data: Data, study: SeriesStudy
) -> pd.DataFrame:
    """Each channel's means, over the sets that hold it."""
    names = data["networks"][sample["network"]]
    members = channel_sets(len(names), sample["nodes"], sample["sets"], study.seed).ravel()
    counts = np.bincount(members, minlength=len(names))
    means = {
        column: np.bincount(members, records[column].repeat(sample["nodes"]), len(names))
        / np.where(counts, counts, np.nan)
        for column in (one.column for one in outcomes.tested(study))
        if column not in study.own_measures
    }
    return pd.DataFrame(_place(sample) | {"channel": names, "sets": counts} | means)


def _over_time(
    sample: Sample, parts: list[np.ndarray], sets: list[int], data: Data, study: SeriesStudy
) -> pd.DataFrame:
    """`parts` has each task's records, and `sets` the number of sets that they are means of."""
    times = window_times(stage.scale_of(sample, data, study), sample["time_points"], data["rate"])
    means = {
        one.column: np.average([part[one.column] for part in parts], 0, sets)
        for one in outcomes.raw_phi(study)
    }
    return pd.DataFrame(_place(sample) | times | means)


def _measured(
    run: Run, data: Data, study: SeriesStudy, missing: Missing
) -> dict[str, pd.DataFrame]:
    """The tables `samples`, `channels` and `windows`."""
    finished = stage.finished_tasks(run, missing.get(stage.PHI, []))
    version, rows, channels, windows = run.manifest.versions.of(stage.PHI), [], [], []
    for sample in data["samples"]:
        row: dict[str, Any] = {**sample, **sample["columns"], "valid": False}
        rows.append(row)
        if sample["reason"]:
            continue
        tasks = list(stage.tasks_of(sample, data, study, version))
        if any(task["key"] not in finished for task in tasks):
            row["reason"] = "not_computed"
            continue
        by_set = [finished[task["key"]] for task in tasks if "windows" not in task]
        records = np.concatenate(by_set)
        row |= {name: _mean(records[name]) for name in records.dtype.names or ()} | {"valid": True}
        if sample["sets"] > 1:
            channels.append(_by_channel(sample, records, data, study))
        if by_window := [finished[task["key"]] for task in tasks if "windows" in task]:
            windows.append(_over_time(sample, by_window, list(map(len, by_set)), data, study))

    samples = pd.DataFrame(rows).drop(columns=["states", "columns"])
    first = [*RECORDING, "network", "valid", "reason"]
    first += [one.column for one in outcomes.raw_phi(study) + outcomes.controls(study)]
    tables = {"samples": samples.reindex(columns=first + [n for n in samples if n not in first])}
    if channels:
        keys = ["network", *SCALE, "channel", "sets", "condition"]
        each = pd.concat(channels).drop(columns="recording")
        by_subject = each.groupby([*keys, "subject"], sort=False).mean()
        tables["channels"] = by_subject.groupby(keys, sort=False).mean().reset_index()
    if windows:
        tables["windows"] = pd.concat(windows, ignore_index=True)
    return tables


def merge(run: Run, study: SeriesStudy, missing: Missing, into: Path) -> None:
    """Test what is finished, and write results.json and the CSV files `into` a folder."""
    data = upgraded(run.input(run.manifest.data), study)
    tables = _measured(run, data, study, missing)
    samples, largest = tables["samples"], None
    # A test of whichever recordings happened to finish would invite stopping at a small p.
    if study.permutations and not missing:
        test = analysis.calibrated(samples, data["conditions"], study)
        if test is not None:
            tables["calibrated"] = test[0]
            tables["pairs"] = analysis.pairs(samples, data["conditions"], study)
            largest = test[1].tolist()
    store_results(into / FILE, run, missing, tables, null_largest=largest)


def load_tables(run: Run, study: SeriesStudy) -> Tables:
    """Read a run's results.json."""
    again = "; run `tomphi aggregate` again"
    stored = read_json(run.folder / FILE, again, again)
    data = upgraded(run.input(run.manifest.data), study)
    frames: dict[str, Any] = {name: from_columns(table) for name, table in stored["tables"].items()}
    if "lag" not in frames["samples"]:  # of format 2, which has one time scale and one set
        frames = {name: table.assign(lag=study.lag, downsample=1) for name, table in frames.items()}
        frames["samples"]["sets"] = 1
    largest = stored["null_largest"]
    return Tables(
        study=study,
        conditions=data["conditions"],
        networks=data["networks"],
        notes=data["notes"],
        warnings=data["warnings"],
        rate=data["rate"],
        differing=data["differing"],
        null_largest=None if largest is None else np.array(largest),
        folder=run.folder,
        provenance=stored_provenance(run, stored),
        missing=stored["missing"],
        **frames,
    )
