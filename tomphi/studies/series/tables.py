"""A run's merged tables: a CSV file each for the user, and results.json for the report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi.measures.catalog import PHI
from tomphi.runs.frames import from_columns, store_results, stored_provenance
from tomphi.runs.manifest import Run
from tomphi.runs.protocol import Missing
from tomphi.runs.stored import read_json
from tomphi.runs.tables import Tables as BaseTables
from tomphi.studies.series import analysis, stage
from tomphi.studies.series.inputs import Data
from tomphi.studies.series.settings import SeriesStudy

FILE = "results.json"


@dataclass(frozen=True, eq=False, repr=False)
class Tables(BaseTables):
    """A series study's tables, with its settings and what was read of its recordings."""

    study: SeriesStudy
    conditions: list[str]
    networks: dict[str, list[str]]  # their channels
    notes: list[str]
    samples: pd.DataFrame
    calibrated: pd.DataFrame | None = None  # None with no permutations, or nothing to compare
    pairs: pd.DataFrame | None = None
    null_largest: np.ndarray | None = None  # each labelling's largest statistic, the real one first


def _samples(run: Run, data: Data, study: SeriesStudy, missing: Missing) -> pd.DataFrame:
    finished = stage.finished_tasks(run, missing.get(stage.PHI, []))
    version = run.manifest.versions.of(stage.PHI)
    rows: list[dict[str, Any]] = []
    for sample in data["samples"]:
        key = stage.key_of(sample["states"], sample["nodes"], study, version)
        reason = sample["reason"] or ("" if key in finished else "not_computed")
        rows.append({**sample, "reason": reason, "valid": not reason, **finished.get(key, {})})
    table = pd.DataFrame(rows).drop(columns="states")
    first = [*analysis.RECORDING, "network", "valid", "reason"]
    first += [PHI.column(name) for name in study.versions]
    return table.reindex(columns=first + [name for name in table if name not in first])


def merge(run: Run, study: SeriesStudy, missing: Missing, into: Path) -> None:
    """Test what is finished, and write results.json and the CSV files `into` a folder."""
    data: Data = run.input(run.manifest.data)
    samples = _samples(run, data, study, missing)
    tables = {"samples": samples}
    largest = None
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
    data: Data = run.input(run.manifest.data)
    frames: dict[str, Any] = {name: from_columns(table) for name, table in stored["tables"].items()}
    largest = stored["null_largest"]
    return Tables(
        study=study,
        conditions=data["conditions"],
        networks=data["networks"],
        notes=data["notes"],
        null_largest=None if largest is None else np.array(largest),
        folder=run.folder,
        provenance=stored_provenance(run, stored),
        missing=stored["missing"],
        **frames,
    )
