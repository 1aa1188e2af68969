"""The last steps of a run: merge the shards, read the results, and write the report."""

import logging
import os
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from tomphi.errors import InputError, RunError
from tomphi.runs import shardfile, sources, versions
from tomphi.runs.kinds import study_of
from tomphi.runs.lock import locked
from tomphi.runs.manifest import Run
from tomphi.runs.outputs import UNCERTAIN, Outputs, page_and_figures
from tomphi.runs.protocol import Study
from tomphi.runs.results import Results
from tomphi.runs.status import RECEIPT, REPORT, TABLES, listing, missing_shards
from tomphi.runs.stored import read_json, store

PAGE = "report.html"
log = logging.getLogger("tomphi")


def output_names(study: Study[Any, Any], settings: object) -> list[str]:
    return [RECEIPT, study.results_file, *study.tables(settings), PAGE]


def outputs_of(run: Run, study: Study[Any, Any], settings: object) -> Outputs:
    """With no list of them, as in format 1, merged results show which files are the run's own."""
    outputs = Outputs(run.folder)
    merged = (run.folder / RECEIPT).exists() or (
        not run.copy_path.exists() and (run.folder / study.results_file).exists()
    )
    if not outputs.listed and run.exists and merged:
        later = () if run.copy_path.exists() else study.later_tables
        outputs.adopt(TABLES, set(output_names(study, settings)[:-1]) - set(later))
        outputs.adopt(REPORT, page_and_figures(run.folder / PAGE))
        if not outputs.groups[REPORT]:  # format 1 left a report's figures when its page went
            figures = run.folder.glob("figures/*.svg")
            outputs.adopt(UNCERTAIN, (f"figures/{path.name}" for path in figures))
    return outputs


def outputs_in(folder: Path | Run) -> Outputs:
    """Of any folder, a run or not."""
    run = folder if isinstance(folder, Run) else Run(folder)
    if not run.exists:
        return Outputs(run.folder)
    study = study_of(run.manifest.kind)
    return outputs_of(run, study, study.settings_of(run))


def merge(
    run: str | PathLike[str] | Run, partial: bool = False, with_report: bool = True
) -> Results:
    """Merge the shards into the run's tables, and write the report."""
    run = Run.existing(run)
    with locked(run.folder, wait=True):
        versions.require_current(run)
        if (missing := missing_shards(run)) and not partial:
            raise RunError(
                f"{run.folder}: these shards are not finished: {listing(missing)}. "
                "Run or submit again, or ask for a result marked as partial with --partial"
            )
        study = study_of(run.manifest.kind)
        settings = study.settings_of(run)
        outputs = outputs_of(run, study, settings)
        outputs.refuse_others(output_names(study, settings))
        with outputs.replacing(TABLES, REPORT) as draft:  # no report outlives its tables
            study.aggregate(run, missing, draft)
            receipt = {"fingerprint": run.manifest.fingerprint, "missing": missing}
            store(draft / RECEIPT, receipt | {"cautions": shardfile.cautions(run)})
        tables = load_tables(run)
        if with_report:
            with outputs.replacing(REPORT) as draft:
                study.report(tables, draft)
    return Results(study, tables)


def load_results(run: str | PathLike[str] | Run) -> Results:
    """The merged results of a run of any kind, from its folder. They are checked as read."""
    run = run if isinstance(run, Run) else Run(run)
    return Results(study_of(run.manifest.kind), load_tables(run))


def load_tables(run: Run) -> Any:
    """The `Tables` of the run's kind of study, with notices of what has changed since."""
    study = study_of(run.manifest.kind)
    if not any((run.folder / name).exists() for name in (RECEIPT, study.results_file)):
        raise RunError(f"{run.folder} has no merged results yet; run `tomphi aggregate` first")
    tables = study.load(run)
    if tables.provenance["fingerprint"] != run.manifest.fingerprint:
        raise RunError(
            f"{run.folder} has results of an earlier form of the study; "
            "run `tomphi aggregate` first"
        )
    inputs, outdated = sources.compare(run), versions.outdated(run)
    if "SINGULARITY_CONTAINER" in os.environ:  # Apptainer sets it too
        inputs.gone = []  # a task in an image is shown the run's folder alone
    for line in [*outdated, *inputs.lines()]:
        log.warning(line)
    cautions = []
    with suppress(InputError):  # the results stand without their receipt
        cautions = read_json(run.folder / RECEIPT).get("cautions", [])
    return replace(tables, notices=[*outdated, *inputs.notices(), *cautions])


def report(run: str | PathLike[str] | Run) -> Path:
    """Write report.html from the merged results."""
    run = Run.existing(run)
    with locked(run.folder, wait=True):
        tables = load_tables(run)
        with outputs_in(run).replacing(REPORT) as draft:
            study_of(run.manifest.kind).report(tables, draft)
    return run.folder / PAGE
