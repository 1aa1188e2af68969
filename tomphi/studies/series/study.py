"""The series study, as the runner knows it."""

from pathlib import Path
from typing import TYPE_CHECKING

from tomphi.models.catalog import ModelInfo
from tomphi.runs.manifest import Run
from tomphi.runs.protocol import Inputs, Missing, Study, Summary
from tomphi.studies.series import stage
from tomphi.studies.series.settings import SeriesStudy

if TYPE_CHECKING:
    from tomphi.studies.series.tables import Results


class Series(Study[SeriesStudy, "Results"]):
    settings = SeriesStudy
    stages = (stage.STAGE,)
    results_file = "results.json"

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
        return ["samples.csv", *["calibrated.csv", "pairs.csv"] * bool(settings.permutations)]

    def aggregate(self, run: Run, missing: Missing, into: Path) -> None:
        from tomphi.studies.series.tables import merge

        merge(run, self.settings_of(run), missing, into)

    def load(self, run: Run) -> "Results":
        from tomphi.studies.series.tables import load_results

        return load_results(run, self.settings_of(run))

    def report(self, results: "Results", into: Path) -> None:
        from tomphi.studies.series.report import write_report

        write_report(results, into)

    def preload(self) -> None:
        from tomphi.studies.series import measures, report  # noqa: F401


STUDY = Series()
