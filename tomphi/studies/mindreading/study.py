"""The mindreading study, as the runner knows it."""

from pathlib import Path
from typing import TYPE_CHECKING

from tomphi.models.catalog import ModelInfo, check_chat_template
from tomphi.runs.answer import Answer
from tomphi.runs.manifest import Run
from tomphi.runs.protocol import Inputs, Missing, Study, Summary
from tomphi.settings.models import ModelSpec
from tomphi.studies.mindreading import check, completing, scoring
from tomphi.studies.mindreading.materials import load_materials, study_files
from tomphi.studies.mindreading.settings import MindreadingStudy
from tomphi.studies.mindreading.trials import trial_files

if TYPE_CHECKING:
    from tomphi.reporting.page import Drawing
    from tomphi.studies.mindreading.tables import Tables


class Mindreading(Study[MindreadingStudy, "Tables"]):
    settings = MindreadingStudy
    stages = (scoring.STAGE, *completing.STAGES)
    results_file = "results.json"
    later_tables = ("orders.csv", "first_trials.csv", "starts.csv", "splits.csv", "both_right.csv")

    def models(self, settings: MindreadingStudy) -> list[ModelSpec]:
        return settings.models

    def other_models(self, settings: MindreadingStudy) -> list[ModelSpec]:
        return settings.other_models

    def check(self, settings: MindreadingStudy) -> Summary:
        return check.summary(settings)

    def describe(self, summary: Summary) -> str:
        return check.describe(summary)

    def prepare(self, settings: MindreadingStudy, models: dict[str, ModelInfo]) -> Inputs:
        materials = load_materials(settings)
        passages = list(scoring.passages(settings, materials.battery))
        probes = list(completing.probes(settings, materials.battery))
        for spec in settings.models:  # both refuse text past a model's context
            if settings.chat_template:
                check_chat_template(models[spec.label])
            scoring.token_counts(models[spec.label], passages)
            completing.token_counts(models[spec.label], probes)
        parts = (*(one.texts for one in passages), *(one.texts for one in probes))
        return Inputs(study_files(settings), materials.to_json(), materials.warnings(), parts)

    def files_in_folders(self, settings: MindreadingStudy) -> list[Path]:
        return trial_files([path for path in settings.trials if path.is_dir()])

    def reads_alike(self, settings: MindreadingStudy, run: Run) -> bool:
        now, stored = load_materials(settings).to_json(), run.input(run.manifest.data)
        return all(now[part] == stored[part] for part in ("imported", "trials"))

    def may_be_misread(self, settings: MindreadingStudy, format_version: int) -> bool:
        """Format 1 took an accuracy of -1 for 1, and joined a person's attempts."""
        return format_version == 1 and bool(settings.trials)

    def require(self, settings: MindreadingStudy) -> None:
        if settings.trials or not settings.layout:  # a benchmark alone has no mixed model
            from tomphi.stats.mixed import require_library

            require_library()

    def tables(self, settings: MindreadingStudy) -> list[str]:
        scores, people = settings.models or settings.scores, settings.trials
        given = {
            "scores models orders both_right": scores,
            "exclusions first_trials starts": people,
            "accuracy hypotheses splits": scores or people,
            "agreement": scores and people,
            "completions contamination": settings.contamination,
        }
        return [f"{name}.csv" for names, there in given.items() if there for name in names.split()]

    def aggregate(self, run: Run, missing: Missing, into: Path) -> None:
        from tomphi.studies.mindreading.tables import merge

        merge(run, self.settings_of(run), missing, into)

    def load(self, run: Run) -> "Tables":
        from tomphi.studies.mindreading.tables import load_tables

        return load_tables(run)

    def findings(self, tables: "Tables") -> list[str]:
        from tomphi.studies.mindreading.findings import findings

        return findings(tables.frames)

    def answer(self, tables: "Tables") -> Answer:
        from tomphi.studies.mindreading.answer import answer

        return answer(tables)

    def methods(self, tables: "Tables") -> str:
        from tomphi.studies.mindreading.methods import paragraph

        return paragraph(tables)

    def figures(self, tables: "Tables") -> "dict[str, Drawing]":
        from tomphi.studies.mindreading.report import drawings

        return drawings(tables)

    def report(self, tables: "Tables", into: Path) -> None:
        from tomphi.studies.mindreading.report import write_report

        write_report(tables, into)

    def preload(self) -> None:
        from tomphi.studies.mindreading import report  # noqa: F401


STUDY = Mindreading()
