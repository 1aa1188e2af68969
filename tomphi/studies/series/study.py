"""The series study, as the runner knows it."""

from pathlib import Path
from typing import TYPE_CHECKING

from tomphi.models.catalog import ModelInfo
from tomphi.runs.answer import Answer
from tomphi.runs.manifest import Run
from tomphi.runs.protocol import Inputs, Missing, Study, Summary
from tomphi.studies.series import stage
from tomphi.studies.series.settings import SeriesStudy

if TYPE_CHECKING:
    from tomphi.reporting.page import Drawing
    from tomphi.studies.series.tables import Tables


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

    def reads_alike(self, settings: SeriesStudy, run: Run) -> bool:
        stored = run.input(run.manifest.data)
        return bool(self.prepare(settings, {}).data["samples"] == stored["samples"])

    def tables(self, settings: SeriesStudy) -> list[str]:
        if settings.permutations:
            return ["samples.csv", "calibrated.csv", "pairs.csv"]
        return ["samples.csv"]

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
        from tomphi.measures import networks  # noqa: F401
        from tomphi.studies.series import report  # noqa: F401


STUDY = Series()
