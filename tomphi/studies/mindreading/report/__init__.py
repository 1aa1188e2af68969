"""Put a mindreading study's findings, figures and tests on one page."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from tomphi.reporting.page import Catalog, Drawing, Gallery, Picture, write_page
from tomphi.reporting.style import styled
from tomphi.stats.formats import percent
from tomphi.studies.mindreading.analysis import TABLES
from tomphi.studies.mindreading.answer import answer, memorised
from tomphi.studies.mindreading.findings import findings
from tomphi.studies.mindreading.methods import formats, paragraph
from tomphi.studies.mindreading.report import figures
from tomphi.studies.mindreading.report.reasons import explained
from tomphi.studies.mindreading.scores import choosers
from tomphi.studies.mindreading.split_sentences import notable
from tomphi.studies.mindreading.splits import uneven_models
from tomphi.studies.mindreading.tables import Tables

PREFIX = "figure"


def _records(table: pd.DataFrame | None) -> list[dict[str, Any]]:
    return [] if table is None else list(table.to_dict("records"))


def _tests(tables: dict[str, pd.DataFrame], model: str, prefix: str = "") -> list[dict[str, Any]]:
    uneven = uneven_models(tables.get("splits"))
    return [
        explained(row, tables.get("scores"), uneven)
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
        "trials": int((kept["trials"] - kept.get("mistimed_trials", 0)).sum()),
        "figure": gallery.add(partial(figures.people, tables["accuracy"]), 1)
        if len(kept)
        else None,
        "first_trials": _records(tables.get("first_trials")),
        "tests": _tests(tables, "", "1."),
    }


def _model(tables: dict[str, pd.DataFrame], gallery: Gallery, name: str) -> dict[str, Any]:
    scatter, drawing = None, partial(figures.model_and_people, tables["accuracy"], name)
    if "agreement" in tables:
        items = tables["agreement"][tables["agreement"]["model"] == name]
        if len(items):
            scatter = gallery.add(partial(figures.agreement, items, name), 3, name)
    return {
        "name": name,
        "figure": None if "orders" in tables else gallery.add(drawing, 2, name),
        "scatter": scatter,
        "tests": _tests(tables, name),
    }


def _scale(tables: dict[str, pd.DataFrame], gallery: Gallery) -> dict[str, Any] | None:
    summary = tables.get("models")
    if summary is None or summary["model"].nunique() < 2:
        return None
    sized, orders = summary["parameters"].nunique() > 1, tables.get("orders")
    chance = 0.5 if orders is None else orders["chance"].iloc[0]
    every = partial(figures.models, tables["accuracy"], summary)
    return {
        "figure": gallery.add(every, 4) if orders is None else None,
        "curve": gallery.add(partial(figures.scale, summary, chance), "size") if sized else None,
        "tests": _tests(tables, "", "scaling"),
    }


def _splits(tables: dict[str, pd.DataFrame], gallery: Gallery) -> dict[str, Any]:
    """The columns that are worth a remark are drawn and listed first, for every respondent."""
    splits = tables.get("splits", pd.DataFrame(columns=["column", "question_type"]))
    columns = list(dict.fromkeys(parts["column"].iloc[0] for parts in notable(tables)))
    first = splits["column"].isin(columns) & (splits["question_type"] != "control")
    return {
        "figure": gallery.add(partial(figures.splits, splits[first]), "splits")
        if columns
        else None,
        "first": _records(splits[first]),
        "others": _records(splits[~first]),
        "pairs": _records(tables.get("both_right")),
    }


def _effect(tables: dict[str, pd.DataFrame], gallery: Gallery) -> tuple[Picture, str] | None:
    """The accuracy that the answer speaks of: in its parts, where it names a split."""
    if splits := notable(tables):
        picture = gallery.add(partial(figures.splits, splits[0]), "effect")
        return (
            picture,
            "Bars are 95% intervals of independent answers. The dashed line is guessing.",
        )
    if (cells := tables.get("accuracy")) is None:
        return None
    chance, questions = 0.5, "questions about beliefs"
    if "orders" in tables:
        chance, questions = tables["orders"]["chance"].iloc[0], "all questions"
    elif (cells := cells[cells["question_type"] == "mental"]).empty:
        return None
    caption = f"Accuracy on {questions}. A bar can pass guessing by luck, so go by the test."
    if cells["respondent"].nunique() > figures.MOST_LINES:
        caption += " Only the most accurate models are shown."
    if (cells["kind"] == "people").any():
        caption += " People chose between two options (2AFC), or judged one as true or false (TF)."
    return gallery.add(partial(figures.effect, cells, chance), "effect"), caption


def _sections(tables: dict[str, pd.DataFrame], gallery: Gallery) -> dict[str, Any]:
    names = dict.fromkeys(row["model"] for row in _records(tables.get("models")))
    benchmark = None
    if (orders := tables.get("orders")) is not None:
        picture = gallery.add(partial(figures.benchmark, orders), "orders")
        benchmark = {"figure": picture, "rows": _records(orders)}
    return {
        "benchmark": benchmark,
        "splits": _splits(tables, gallery),
        "people": _people(tables, gallery),
        "models": [_model(tables, gallery, name) for name in names],
        "scale": _scale(tables, gallery),
        "effect": _effect(tables, gallery),
    }


def _by_level(accuracy: pd.DataFrame, models: list[str]) -> dict[str, Any]:
    """The figures' accuracies as numbers: a row for each respondent and type of question."""
    levels, rows = sorted(set(accuracy["question_level"])), []
    groups = accuracy.groupby(["kind", "respondent"], sort=False)
    people = [key for key in groups.groups if key[0] == "people"]
    for kind, who in [*people, *(("model", name) for name in dict.fromkeys(models))]:
        both = groups.get_group((kind, who))
        for question_type, own in reversed(list(both.groupby("question_type"))):
            shares = own.set_index("question_level")["accuracy"].reindex(levels)
            cells = map(percent, [own["right"].sum() / own["n"].sum(), *shares])
            rows.append([f"People, {who}" if kind == "people" else who, question_type, *cells])
    return {"headings": ["Who", "Questions", "All", *(f"Level {n}" for n in levels)], "rows": rows}


def drawings(data: Tables) -> dict[str, Drawing]:
    _sections(data.frames, catalog := Catalog(PREFIX))
    return catalog.drawings


def write_report(data: Tables, folder: Path) -> Path:
    tables, battery = data.frames, data.materials.battery
    summary = _records(tables.get("models"))
    names = [row["model"] for row in summary]
    with styled():
        sections = _sections(tables, Gallery(folder, PREFIX))
    return write_page(
        Path(__file__).with_name("mindreading.html"),
        folder / "report.html",
        answer=answer(data),
        findings=findings(tables),
        missing=data.missing,
        notices=data.notices,
        warnings=[*data.materials.faults(named=False), *memorised(tables)],
        remarks=data.materials.remarks(named=False),
        formats=formats(data.samples),
        sources=battery and (battery.sources or ["not stated"]),
        accuracy=_by_level(tables["accuracy"], names) if "accuracy" in tables else None,
        summary=[{**row, "size": figures.size(row["parameters"])} for row in summary],
        choosers=choosers(tables["scores"]) if "scores" in tables else [],
        study=data.study,
        methods_text=data.after_cautions(paragraph(data)),
        contamination=_records(tables.get("contamination")),
        files={f"{name}.csv": text for name, text in TABLES.items() if name in tables},
        run=data.provenance,
        **sections,
    )
