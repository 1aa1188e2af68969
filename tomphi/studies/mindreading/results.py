"""A run's merged tables: a CSV file each for the user, and results.json for the report."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from tomphi.runs import results
from tomphi.runs.frames import from_columns, store_results, stored_provenance
from tomphi.runs.manifest import Run
from tomphi.runs.protocol import Missing
from tomphi.runs.status import RECEIPT
from tomphi.runs.stored import read_json
from tomphi.studies.mindreading import completing, contamination, scoring
from tomphi.studies.mindreading.analysis import analyse
from tomphi.studies.mindreading.findings import findings
from tomphi.studies.mindreading.materials import Materials
from tomphi.studies.mindreading.settings import MindreadingStudy

if TYPE_CHECKING:
    from tomphi.reporting.page import Drawing

FILE = "results.json"


@dataclass(frozen=True, eq=False, repr=False)
class Results(results.Results):
    frames: dict[str, pd.DataFrame]  # those of analysis.TABLES that the study's data allow
    materials: Materials

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return self.frames

    @property
    def samples(self) -> pd.DataFrame:
        """The models' scores or, in a study of people alone, their trials."""
        found = self.frames.get("scores", self.materials.trials)
        return pd.DataFrame() if found is None else found

    @property
    def study(self) -> MindreadingStudy:
        return MindreadingStudy.from_stored(self.provenance["study"], self.folder / FILE)

    def sentences(self) -> list[str]:
        return findings(self.frames)

    def _drawings(self) -> "dict[str, Drawing]":
        from tomphi.studies.mindreading.report import drawings

        return drawings(self)

    def _methods(self) -> str:
        from tomphi.studies.mindreading.methods import paragraph

        return paragraph(self)


def _tables(run: Run, study: MindreadingStudy, missing: Missing) -> dict[str, pd.DataFrame]:
    materials = Materials.from_json(run.input(run.manifest.data))
    battery, parts = materials.battery, [materials.imported]
    if battery and study.models:
        parts.insert(0, scoring.merge(run, study, battery, missing.get(scoring.SCORE, [])))
    known = [part for part in parts if part is not None]
    tables = {}
    if known:
        tables["scores"] = pd.concat(known, ignore_index=True)
    if materials.starts is not None:
        tables["starts"] = materials.starts
    tables |= analyse(tables.get("scores"), materials.trials)
    if battery and study.contamination:
        completions = completing.merge(run, study, battery, missing)
        if completions is not None:
            tables["completions"] = completions
            tables["contamination"] = contamination.summarise(completions)
    for table in tables.values():  # whole numbers, which imported scores may lack
        for name in table.filter(regex="^(parameters|tokens_[a-z]+)$"):
            table[name] = table[name].round().astype("Int64")
    return tables


def merge(run: Run, study: MindreadingStudy, missing: Missing, into: Path) -> None:
    """Analyse what is finished, and write every table."""
    store_results(into / FILE, run, missing, _tables(run, study, missing))


def load_results(run: Run) -> Results:
    again = "; run `tomphi aggregate` again"
    manifest, stored = run.manifest, read_json(run.folder / FILE, again, again)
    if "fingerprint" not in stored:  # format 1 has it beside the file
        stored["fingerprint"] = read_json(run.folder / RECEIPT, again, again)["fingerprint"]
    return Results(
        folder=run.folder,
        provenance=stored_provenance(run, stored),
        missing=stored["missing"],
        frames={name: from_columns(columns) for name, columns in stored["tables"].items()},
        materials=Materials.from_json(run.input(manifest.data)),
    )
