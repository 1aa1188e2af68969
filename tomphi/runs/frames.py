"""Tables as JSON holds them, a list a column; and results that are a few such tables."""

from pathlib import Path
from typing import Any

import pandas as pd

from tomphi.runs import shardfile
from tomphi.runs.manifest import Run, provenance_of
from tomphi.runs.protocol import Missing
from tomphi.runs.status import listing
from tomphi.runs.stored import store
from tomphi.tables.write import write_csv


def to_columns(frame: pd.DataFrame | None) -> dict[str, list[Any]] | None:
    """A table as JSON, with null for a missing value."""
    if frame is None:
        return None
    return dict(frame.astype(object).where(frame.notna(), None).to_dict("list"))


def from_columns(columns: dict[str, list[Any]] | None) -> pd.DataFrame | None:
    if columns is None:
        return None
    frame = pd.DataFrame(columns)
    return frame.astype({name: float for name in frame if frame[name].isna().all()})


def store_results(
    path: Path, run: Run, missing: Missing, tables: dict[str, pd.DataFrame], **more: Any
) -> None:
    """Store the tables in one file, and write each as CSV beside it."""
    for name, table in tables.items():
        write_csv(table.assign(partial=True) if missing else table, path.with_name(f"{name}.csv"))
    content = {
        "fingerprint": run.manifest.fingerprint,
        "missing": listing(missing),
        "packages": sorted(shardfile.packages_used(run, (one.name for one in run.manifest.stages))),
        "tables": {name: to_columns(table) for name, table in tables.items()},
    }
    store(path, content | more)


def stored_provenance(run: Run, stored: dict[str, Any]) -> dict[str, Any]:
    """Results that name no packages are given those of the plan."""
    planned = provenance_of(run.manifest, stored["fingerprint"])
    return planned | {"packages": stored.get("packages", planned["packages"])}
