"""A run's merged tables: a CSV file each for the user, and results.json for the report."""

import json
from contextlib import suppress
from typing import Any

import pandas as pd

from tomphi import atomic
from tomphi.errors import InputError, RunError
from tomphi.runs.manifest import FORMAT_VERSION, Run, check_format
from tomphi.runs.status import ranges
from tomphi.studies.mindreading import completing, contamination, scoring
from tomphi.studies.mindreading.analysis import TABLES, Results, analyse
from tomphi.studies.mindreading.materials import Materials, from_columns, to_columns
from tomphi.tables import write_csv

FILE = "results.json"


def _tables(run: Run, materials: Materials, missing: dict[str, list[int]]) -> dict[str, Any]:
    battery, study = materials.battery, run.manifest.study
    parts = [materials.imported]
    if battery and study["models"]:
        parts.insert(0, scoring.merge(run, battery, missing.get(scoring.STAGE, [])))
    known = [part for part in parts if part is not None]
    tables = {}
    if known:
        tables["scores"] = pd.concat(known, ignore_index=True)
    tables |= analyse(tables.get("scores"), materials.trials)
    if battery and study["contamination"]:
        completions = completing.merge(run, battery, missing)
        if completions is not None:
            tables["completions"] = completions
            tables["contamination"] = contamination.summarise(completions)
    for table in tables.values():  # whole numbers, which imported scores may lack
        for name in {"parameters", "tokens_a", "tokens_b"} & set(table):
            table[name] = table[name].round().astype("Int64")
    return tables


def _stored(run: Run) -> dict[str, Any]:
    path = run.folder / FILE
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        check_format(path, content["format_version"])
        return {"tables": dict(content["tables"]), "missing": content["missing"]}
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise RunError(f"{path} is missing or damaged; run `tomphi aggregate` again") from error


def merge(run: Run, missing: dict[str, list[int]]) -> dict[str, pd.DataFrame]:
    """Analyse what is finished, and write every table in place of the last result's."""
    materials = Materials.from_json(run.input(run.manifest.data))
    tables = _tables(run, materials, missing)
    earlier: dict[str, Any] = {}
    with suppress(RunError):
        earlier = _stored(run)["tables"]
    paths = {name: run.folder / f"{name}.csv" for name in TABLES if name in tables | earlier}
    for path in paths.values():
        if str(path) in run.manifest.input_hashes:
            raise InputError(f"{path} is an input of the study, and a result's name; move it")
    for name, path in paths.items():
        if name in tables:
            write_csv(tables[name].assign(partial=True) if missing else tables[name], path)
        else:
            path.unlink(missing_ok=True)
    content = {
        "format_version": FORMAT_VERSION,
        "missing": "; ".join(f"{stage} {ranges(indices)}" for stage, indices in missing.items()),
        "tables": {name: to_columns(table) for name, table in tables.items()},
    }
    atomic.write_text(run.folder / FILE, json.dumps(content))
    return tables


def load_results(run: Run) -> Results:
    manifest, stored = run.manifest, _stored(run)
    materials = Materials.from_json(run.input(manifest.data))
    provenance = {
        "study": manifest.study,
        "input_hashes": manifest.input_hashes,
        "models": {label: vars(model) for label, model in manifest.models.items()},
        "packages": [f"{name} {version}" for name, version in manifest.packages.items()],
    }
    tables = {name: from_columns(columns) for name, columns in stored["tables"].items()}
    return Results(tables, materials, provenance, stored["missing"])
