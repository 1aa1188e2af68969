"""The series study, as the runner knows it."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from tomphi.models.catalog import ModelInfo
from tomphi.runs.answer import Answer
from tomphi.runs.manifest import Run
from tomphi.runs.protocol import Inputs, Missing, Study, Summary
from tomphi.studies.series import stage
from tomphi.studies.series.settings import UNSTATED, SeriesStudy
from tomphi.studies.series.stored import upgraded

if TYPE_CHECKING:
    from tomphi.reporting.page import Drawing
    from tomphi.studies.series.tables import Tables

log = logging.getLogger("tomphi")


class Series(Study[SeriesStudy, "Tables"]):
    settings = SeriesStudy
    stages = (stage.STAGE,)
    results_file = "results.json"
    later_keys = ("measures",)

    def check(self, settings: SeriesStudy) -> Summary:
        from tomphi.studies.series.check import summary

        return summary(settings)

    def describe(self, summary: Summary) -> str:
        from tomphi.studies.series.check import describe

        return describe(summary)

    def prepare(self, settings: SeriesStudy, models: dict[str, ModelInfo]) -> Inputs:
        from tomphi.studies.series.inputs import prepare

        return prepare(settings)

    def continuing(self, settings: SeriesStudy, run: Run) -> SeriesStudy:
        """A run keeps its components, and stays without controls, unless its study says so."""
        stored, stated = self.settings_of(run), set(settings.model_fields_set)
        if "subnetworks" in stated or settings.standardize:
            stated.add("components")
        kept = {
            key: value
            for key, value in UNSTATED.items()
            if key not in stated and getattr(stored, key) == value
        }
        for key, value in kept.items():
            log.info(f"This run keeps its {key} = {str(value).lower()}, unlike a new one.")
        return settings.model_copy(update=kept)

    def reads_alike(self, settings: SeriesStudy, run: Run) -> bool:
        stored = upgraded(run.input(run.manifest.data), settings)
        return bool(self.prepare(settings, {}).data["samples"] == stored["samples"])

    def tables(self, settings: SeriesStudy) -> list[str]:
        names = ["samples.csv"]
        if settings.permutations:
            names += ["calibrated.csv", "pairs.csv"]
        if not settings.components:
            names.append("channels.csv")
        if settings.window:
            names.append("windows.csv")
        return names

    def require(self, settings: SeriesStudy) -> None:
        from tomphi.measures.phi import require_engine

        require_engine(settings.engine)

    def aggregate(self, run: Run, missing: Missing, into: Path) -> None:
        from tomphi.studies.series.tables import merge

        merge(run, self.settings_of(run), missing, into)

    def load(self, run: Run) -> "Tables":
        from tomphi.studies.series.tables import load_tables

        return load_tables(run, self.settings_of(run))

    def findings(self, tables: "Tables") -> list[str]:
        from tomphi.studies.series.findings import findings

        return findings(tables)

    def answer(self, tables: "Tables") -> Answer:
        from tomphi.studies.series.answer import answer

        return answer(tables)

    def methods(self, tables: "Tables") -> str:
        from tomphi.studies.series.methods import paragraph

        return paragraph(tables)

    def figures(self, tables: "Tables") -> "dict[str, Drawing]":
        from tomphi.studies.series.report import drawings

        return drawings(tables)

    def report(self, tables: "Tables", into: Path) -> None:
        from tomphi.studies.series.report import write_report

        write_report(tables, into)

    def preload(self) -> None:
        from tomphi.studies.series import measuring, report  # noqa: F401


STUDY = Series()
