"""A run's merged tables: a CSV file each for the user, and results.json for the report."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tomphi.runs.frames import from_columns, store_results, stored_provenance
from tomphi.runs.manifest import Run
from tomphi.runs.protocol import Missing
from tomphi.runs.status import RECEIPT
from tomphi.runs.stored import read_json
from tomphi.runs.tables import Tables as BaseTables
from tomphi.studies.mindreading import completing, contamination, scoring
from tomphi.studies.mindreading.analysis import analyse
from tomphi.studies.mindreading.materials import Materials
from tomphi.studies.mindreading.settings import MindreadingStudy

FILE = "results.json"


@dataclass(frozen=True, eq=False, repr=False)
class Tables(BaseTables):
    """A mindreading study's tables, and the materials that they were made from."""

    by_name: dict[str, pd.DataFrame]  # those of analysis.TABLES that the study's data allow
    materials: Materials

    @property
    def frames(self) -> dict[str, pd.DataFrame]:
        return self.by_name

    @property
    def samples(self) -> pd.DataFrame:
        """The models' scores or, in a study of people alone, their trials."""
        samples = self.frames.get("scores", self.materials.trials)
        return pd.DataFrame() if samples is None else samples

    @property
    def study(self) -> MindreadingStudy:
        """The settings that the run had."""
        return MindreadingStudy.from_stored(self.provenance["study"], self.folder / FILE)


def _tables(run: Run, study: MindreadingStudy, missing: Missing) -> dict[str, pd.DataFrame]:
    materials = Materials.from_json(run.input(run.manifest.data))
    battery = materials.battery
    parts = [materials.imported]
    if battery and study.models:
        parts.insert(0, scoring.merge(run, study, battery, missing.get(scoring.SCORE, [])))
    known = [part for part in parts if part is not None]
    tables = {}
    if known:
        tables["scores"] = pd.concat(known, ignore_index=True)
    if materials.starts is not None:
        tables["starts"] = materials.starts
    tables |= analyse(tables.get("scores"), materials.trials, materials.labels, study.by)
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


def load_tables(run: Run) -> Tables:
    """Read a run's results.json."""
    again = "; run `tomphi aggregate` again"
    stored = read_json(run.folder / FILE, again, again)
    if "fingerprint" not in stored:  # format 1 has it beside the file
        stored["fingerprint"] = read_json(run.folder / RECEIPT, again, again)["fingerprint"]
    return Tables(
        folder=run.folder,
        provenance=stored_provenance(run, stored),
        missing=stored["missing"],
        by_name={name: from_columns(columns) for name, columns in stored["tables"].items()},
        materials=Materials.from_json(run.input(run.manifest.data)),
    )
