"""The Φ study, as the runner knows it."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tomphi.models import corrected
from tomphi.models.catalog import ModelInfo, sizes_for_a_trend
from tomphi.runs.answer import Answer
from tomphi.runs.manifest import Run
from tomphi.runs.protocol import Inputs, Missing, Study, Summary
from tomphi.settings.models import ModelSpec
from tomphi.studies.phi.corpus.folders import response_files
from tomphi.studies.phi.settings import ENSEMBLE, PhiStudy
from tomphi.studies.phi.stages import extract, inputs, samples, warmup
from tomphi.studies.phi.stored_inputs import PHI

if TYPE_CHECKING:
    from tomphi.reporting.page import Drawing
    from tomphi.studies.phi.tables import Tables

log = logging.getLogger("tomphi")


class Phi(Study[PhiStudy, "Tables"]):
    settings = PhiStudy
    stages = (extract.STAGE, samples.STAGE)
    results_file = "results.h5"
    later_tables = ("signal.csv", "comparisons.csv", "pairs.csv", "measures.csv")
    later_keys = ("measures",)

    def models(self, settings: PhiStudy) -> list[ModelSpec]:
        return settings.with_baselines() if settings.models else []

    def check(self, settings: PhiStudy) -> Summary:
        from tomphi.studies.phi.corpus import people
        from tomphi.studies.phi.corpus.load import load_corpus

        corpus = load_corpus(settings)
        inputs.span_kinds(settings, corpus)
        corpus.notes += people.settle(corpus, settings.shuffle, settings.permutations).notes
        return inputs.summary_of(settings, corpus)

    def describe(self, summary: Summary) -> str:
        from tomphi.studies.phi.corpus.check import describe

        return describe(summary)

    def prepare(self, settings: PhiStudy, models: dict[str, ModelInfo]) -> Inputs:
        return inputs.prepare(settings, models)

    def continuing(self, settings: PhiStudy, run: Run) -> PhiStudy:
        """A run of the paper's method keeps it and its shuffles, until its study names others."""
        stored = self.settings_of(run)
        keys = {name: getattr(settings, name) for name in settings.model_fields_set}
        if stored.method == "paper" and PhiStudy.method_of(keys) is None:
            log.info('This run keeps its method = "paper". A new one would take "ensemble".')
            keys["method"] = "paper"
        if PhiStudy.method_of(keys) in (None, ENSEMBLE):  # it has its own measures, in any run
            return settings.model_copy(update={"measures": settings.measures})
        if stored.shuffle == "responses":
            keys.setdefault("shuffle", "responses")
        return PhiStudy.model_validate(keys)

    def files_in_folders(self, settings: PhiStudy) -> list[Path]:
        return response_files(settings) if settings.responses.is_dir() else []

    def reads_alike(self, settings: PhiStudy, run: Run) -> bool:
        def sizes(summary: Summary) -> list[tuple[int, int]]:
            return sorted((cell["responses"], cell["words"]) for cell in summary["cells"])

        models = [run.manifest.models[spec.label] for spec in settings.studied]
        if sizes_for_a_trend(models) and any(map(corrected.wrong_size, models)):
            return False
        return sizes(self.check(settings)) == sizes(run.input(run.manifest.data)["corpus"])

    def corrected_keys(self, run: Run) -> tuple[dict[str, Any], tuple[Any, ...]]:
        if run.manifest.versions.of(PHI) > 1 or run.manifest.study["markov_df"] != "observed":
            return {}, ()
        keys = {"markov_df": "moments"}
        return keys, (self.settings_of(run).updated(**keys).recipe.identity(),)

    def require(self, settings: PhiStudy) -> None:
        from tomphi.measures.phi import require_engine

        require_engine(settings.engine)

    def tables(self, settings: PhiStudy) -> list[str]:
        names = ["samples.csv", "criteria.csv"]
        if settings.permutations:
            names += ["calibrated.csv", "measures.csv", "signal.csv"]
        if len(settings.with_baselines()) > 1:
            names.append("comparisons.csv")
        if settings.outcome or settings.levels or settings.bins or settings.unordered:
            names.append("pairs.csv")
        return names

    def aggregate(self, run: Run, missing: Missing, into: Path) -> None:
        from tomphi.studies.phi.analysis.merge import merge

        merge(run, self.settings_of(run), missing, into)

    def load(self, run: Run) -> "Tables":
        from tomphi.studies.phi.analysis.results_file import load_tables

        return load_tables(run.folder)

    def findings(self, tables: "Tables") -> list[str]:
        from tomphi.studies.phi.findings.summary import findings

        return findings(tables)

    def answer(self, tables: "Tables") -> Answer:
        from tomphi.studies.phi.findings.answer import answer

        return answer(tables)

    def methods(self, tables: "Tables") -> str:
        from tomphi.studies.phi.findings.methods import paragraph

        return paragraph(tables)

    def figures(self, tables: "Tables") -> "dict[str, Drawing]":
        from tomphi.studies.phi.report.compose import drawings

        return drawings(tables)

    def case_figures(self, tables: "Tables", case: int) -> "dict[str, Drawing]":
        from tomphi.studies.phi.report.compose import case_drawings

        return case_drawings(tables, case)

    def sample(self, tables: "Tables", row: int | None, columns: dict[str, object]) -> Any:
        from tomphi.studies.phi.followup import inspection

        return inspection.view(tables, inspection.find(tables, row, columns))

    def states(self, tables: "Tables", rows: list[Any], layer: Any, model: Any) -> list[Any]:
        from tomphi.studies.phi.followup.states import states

        return states(tables, rows, layer, model)

    def report(self, tables: "Tables", into: Path) -> None:
        from tomphi.studies.phi.report.compose import write_report

        write_report(tables, into)

    def warmups(self, settings: PhiStudy) -> list[Callable[[], None]]:
        versions = sorted(settings.versions) if settings.engine == "native" else []
        engines = [partial(warmup.engine, version) for version in versions]
        drawing = warmup.ensemble if settings.is_ensemble else warmup.search
        return [*engines[:1], drawing, *engines[1:], warmup.regression]

    def preload(self) -> None:
        from tomphi.studies.phi.analysis import merge  # noqa: F401
        from tomphi.studies.phi.report import compose  # noqa: F401
        from tomphi.studies.phi.stages.samples import compute  # noqa: F401


STUDY = Phi()
