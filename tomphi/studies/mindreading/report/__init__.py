"""Put a mindreading study's findings, figures and tests on one page."""

from pathlib import Path
from typing import Any

import pandas as pd

from tomphi.report.page import Gallery, write_page
from tomphi.report.style import styled
from tomphi.studies.mindreading.analysis import TABLES
from tomphi.studies.mindreading.findings import findings
from tomphi.studies.mindreading.report import figures
from tomphi.studies.mindreading.results import Results


def _records(table: pd.DataFrame | None) -> list[dict[str, Any]]:
    return [] if table is None else list(table.to_dict("records"))


def _tests(tables: dict[str, pd.DataFrame], model: str, prefix: str = "") -> list[dict[str, Any]]:
    return [
        row
        for row in _records(tables.get("hypotheses"))
        if row["model"] == model and row["hypothesis"].startswith(prefix)
    ]


def _people(tables: dict[str, pd.DataFrame], gallery: Gallery) -> dict[str, Any] | None:
    if "exclusions" not in tables:
        return None
    people = tables["exclusions"]
    kept = people[~people["excluded"]]
    return {
        "count": len(people),
        "excluded": people["reason"][people["excluded"]].value_counts().to_dict(),
        "kept": kept["response_type"].value_counts().to_dict(),
        "trials": int(kept["trials"].sum()),
        "figure": gallery.add(figures.people(tables["accuracy"]), 1) if len(kept) else None,
        "tests": _tests(tables, "", "1."),
    }


def _model(tables: dict[str, pd.DataFrame], gallery: Gallery, name: str) -> dict[str, Any]:
    scatter = None
    if "agreement" in tables:
        items = tables["agreement"][tables["agreement"]["model"] == name]
        scatter = gallery.add(figures.agreement(items, name), 3, name) if len(items) else None
    return {
        "name": name,
        "figure": gallery.add(figures.model_and_people(tables["accuracy"], name), 2, name),
        "scatter": scatter,
        "tests": _tests(tables, name),
    }


def _scale(tables: dict[str, pd.DataFrame], gallery: Gallery) -> dict[str, Any] | None:
    summary = tables.get("models")
    if summary is None or summary["model"].nunique() < 2:
        return None
    sized = summary["parameters"].nunique() > 1
    return {
        "figure": gallery.add(figures.models(tables["accuracy"], summary), 4),
        "curve": gallery.add(figures.scale(summary), "size") if sized else None,
        "tests": _tests(tables, "", "scaling"),
    }


def write_report(results: Results, folder: Path) -> Path:
    tables, battery = results.tables, results.materials.battery
    summary = _records(tables.get("models"))
    gallery = Gallery(folder, "figure")
    with styled():
        people = _people(tables, gallery)
        names = dict.fromkeys(row["model"] for row in summary)
        models = [_model(tables, gallery, name) for name in names]
        scale = _scale(tables, gallery)
    return write_page(
        Path(__file__).with_name("mindreading.html"),
        folder / "report.html",
        findings=findings(tables),
        missing=results.missing,
        notices=results.notices,
        warnings=results.materials.warnings(),
        sources=battery and (battery.sources or ["not stated"]),
        people=people,
        summary=[{**row, "size": figures.size(row["parameters"])} for row in summary],
        models=models,
        scale=scale,
        contamination=_records(tables.get("contamination")),
        files={f"{name}.csv": text for name, text in TABLES.items() if name in tables},
        run=results.provenance,
    )
