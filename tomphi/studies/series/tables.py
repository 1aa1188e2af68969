"""A run's merged tables: a CSV file each for the user, and results.json for the report."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tomphi.iit.limits import TAGS
from tomphi.runs import results
from tomphi.runs.frames import from_columns, store_results, stored_provenance
from tomphi.runs.manifest import Run
from tomphi.runs.protocol import Missing
from tomphi.runs.stored import read_json
from tomphi.studies.series import analysis, findings, stage
from tomphi.studies.series.inputs import Data
from tomphi.studies.series.settings import SeriesStudy

if TYPE_CHECKING:
    from tomphi.reporting.page import Drawing

FILE = "results.json"


@dataclass(frozen=True, eq=False, repr=False)
class Results(results.Results):
    study: SeriesStudy
    conditions: list[str]
    networks: dict[str, list[str]]  # their channels
    notes: list[str]
    samples: pd.DataFrame
    calibrated: pd.DataFrame | None = None  # None with no permutations, or nothing to compare
    pairs: pd.DataFrame | None = None
    null_largest: np.ndarray | None = None  # each labelling's largest statistic, the real one first

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        found = {name: getattr(self, name) for name in ("samples", "calibrated", "pairs")}
        return {name: table for name, table in found.items() if table is not None}

    def sentences(self) -> list[str]:
        return findings.findings(self)

    def _drawings(self) -> "dict[str, Drawing]":
        from tomphi.studies.series.report import drawings

        return drawings(self)

    def _methods(self) -> str:
        from tomphi.studies.series.methods import paragraph

        return paragraph(self)


def _samples(run: Run, data: Data, study: SeriesStudy, missing: Missing) -> pd.DataFrame:
    finished = stage.finished_tasks(run, missing.get(stage.PHI, []))
    rows: list[dict[str, Any]] = []
    for one in data["samples"]:
        key = stage.key_of(one["states"], one["nodes"], study, run.manifest.versions.of(stage.PHI))
        reason = one["reason"] or ("" if key in finished else "not_computed")
        rows.append({**one, "reason": reason, "valid": not reason, **finished.get(key, {})})
    table = pd.DataFrame(rows).drop(columns="states")
    first = [*analysis.RECORDING, "network", "valid", "reason"]
    first += [f"phi{TAGS[version]}" for version in study.versions]
    return table.reindex(columns=first + [name for name in table if name not in first])


def merge(run: Run, study: SeriesStudy, missing: Missing, into: Path) -> None:
    data: Data = run.input(run.manifest.data)
    tables, largest = {"samples": (samples := _samples(run, data, study, missing))}, None
    # A test of whichever recordings happened to finish would invite stopping at a small p.
    tested = study.permutations and not missing
    if tested and (found := analysis.calibrated(samples, data["conditions"], study)):
        tables["calibrated"], largest = found[0], found[1].tolist()
        tables["pairs"] = analysis.pairs(samples, data["conditions"], study)
    store_results(into / FILE, run, missing, tables, null_largest=largest)


def load_results(run: Run, study: SeriesStudy) -> Results:
    again = "; run `tomphi aggregate` again"
    stored, data = read_json(run.folder / FILE, again, again), run.input(run.manifest.data)
    tables: dict[str, Any] = {name: from_columns(one) for name, one in stored["tables"].items()}
    return Results(
        *(study, data["conditions"], data["networks"], data["notes"]),
        **tables,
        null_largest=stored["null_largest"] and np.array(stored["null_largest"]),
        folder=run.folder,
        provenance=stored_provenance(run, stored),
        missing=stored["missing"],
    )
