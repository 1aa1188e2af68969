"""The Φ study, as the runner knows it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tomphi.models import corrected
from tomphi.models.catalog import ModelInfo
from tomphi.runs.manifest import Run
from tomphi.runs.protocol import Inputs, Missing, Study, Summary
from tomphi.settings.models import ModelSpec
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.stages import extract, inputs, samples, warmup
from tomphi.studies.phi.stages.grid import PHI, Recipe

if TYPE_CHECKING:
    from tomphi.studies.phi.tables import Results


class Phi(Study[PhiStudy, "Results"]):
    settings = PhiStudy
    stages = (extract.STAGE, samples.STAGE)
    results_file = "results.h5"
    later_tables = ("signal.csv", "comparisons.csv", "pairs.csv")

    def models(self, settings: PhiStudy) -> list[ModelSpec]:
        return settings.with_baselines()

    def check(self, settings: PhiStudy) -> Summary:
        from tomphi.studies.phi.corpus.load import load_corpus

        corpus = load_corpus(settings)
        inputs.span_kinds(settings, corpus)
        corpus.notes += inputs.shuffle_advice(settings, corpus)
        return corpus.summary()

    def describe(self, summary: Summary) -> str:
        from tomphi.studies.phi.corpus.check import describe

        return describe(summary)

    def prepare(self, settings: PhiStudy, models: dict[str, ModelInfo]) -> Inputs:
        return inputs.prepare(settings, models)

    def files_in_folders(self, settings: PhiStudy) -> list[Path]:
        if not settings.responses.is_dir():
            return []
        from tomphi.studies.phi.corpus.readers.files import response_files

        return response_files(settings)

    def reads_alike(self, settings: PhiStudy, run: Run) -> bool:
        def sizes(summary: Summary) -> list[tuple[int, int]]:
            return sorted((cell["responses"], cell["words"]) for cell in summary["cells"])

        models = [run.manifest.models[spec.label] for spec in settings.models]
        has_a_trend_over_size = len({model.parameters for model in models}) > 2
        if has_a_trend_over_size and any(map(corrected.wrong_size, models)):
            return False
        return sizes(self.check(settings)) == sizes(run.input(run.manifest.data)["corpus"])

    def corrected_keys(self, run: Run) -> tuple[dict[str, Any], tuple[Any, ...]]:
        if run.manifest.versions.of(PHI) > 1 or run.manifest.study["markov_df"] != "observed":
            return {}, ()
        keys = {"markov_df": "moments"}
        return keys, (Recipe.of(self.settings_of(run).model_copy(update=keys)).stored(),)

    def require(self, settings: PhiStudy) -> None:
        if settings.engine == "pyphi":
            from tomphi import iit

            iit.phi([[0.5, 0.5]] * 4, "4.0", [False] * 4, "pyphi")

    def tables(self, settings: PhiStudy) -> list[str]:
        shuffled = ["calibrated.csv", "signal.csv"] * bool(settings.permutations)
        compared = ["comparisons.csv"] * (len(settings.with_baselines()) > 1)
        declared = settings.outcome or settings.levels or settings.bins or settings.unordered
        return [
            "samples.csv",
            "criteria.csv",
            *shuffled,
            *compared,
            *["pairs.csv"] * bool(declared),
        ]

    def aggregate(self, run: Run, missing: Missing, into: Path) -> None:
        from tomphi.studies.phi.analysis.merge import merge

        merge(run, self.settings_of(run), missing, into)

    def load(self, run: Run) -> "Results":
        from tomphi.studies.phi.analysis.results_file import load_results

        return load_results(run.folder)

    def report(self, results: "Results", into: Path) -> None:
        self.report_in_parallel(results, into, 1)

    def report_in_parallel(self, results: "Results", into: Path, workers: int) -> None:
        from tomphi.studies.phi.report import write_report

        write_report(results, into, workers)

    def warmups(self, settings: PhiStudy) -> list[Callable[[], None]]:
        versions = sorted(settings.versions) if settings.engine == "native" else []
        engines = [partial(warmup.engine, version) for version in versions]
        return [*engines[:1], warmup.search, *engines[1:], warmup.regression]

    def preload(self) -> None:
        from tomphi.studies.phi import report  # noqa: F401
        from tomphi.studies.phi.analysis import merge  # noqa: F401
        from tomphi.studies.phi.stages.samples import compute  # noqa: F401


STUDY = Phi()
