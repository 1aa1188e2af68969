"""The last steps of a run: merge the shards, and write the report."""

import json
from os import PathLike
from pathlib import Path

from tomphi import atomic
from tomphi.errors import RunError
from tomphi.runs.manifest import FORMAT_VERSION, Run
from tomphi.runs.pipeline import pipeline
from tomphi.runs.status import RECEIPT, ranges, results_state, status


def aggregate(
    run: str | PathLike[str] | Run, partial: bool = False, with_report: bool = True
) -> list[str]:
    """Merge the shards into the run's tables. Returns the findings, a sentence each."""
    run = Run(run)
    missing = status(run).missing
    listing = "; ".join(f"{stage} {ranges(indices)}" for stage, indices in missing.items())
    if missing and not partial:
        raise RunError(
            f"{run.folder}: these shards are not finished: {listing}. "
            "Run or submit again, or ask for a result marked as partial with --partial"
        )
    for name in (RECEIPT, "report.html"):  # neither may outlive the tables that it speaks of
        (run.folder / name).unlink(missing_ok=True)
    findings = pipeline(run.manifest.kind).aggregate(run, missing)
    receipt = {
        "format_version": FORMAT_VERSION,
        "fingerprint": run.manifest.fingerprint,
        "missing": missing,
    }
    atomic.write_text(run.folder / RECEIPT, json.dumps(receipt))
    if with_report:
        report(run)
    return [f"PARTIAL RESULT, without these shards: {listing}", *findings] if missing else findings


def require_results(run: Run) -> None:
    cause = {
        "none": "has no merged results yet",
        "stale": "has results of an earlier form of the study",
    }.get(results_state(run) if run.manifest else "none")
    if cause:
        raise RunError(f"{run.folder} {cause}; run `tomphi aggregate` first")


def report(run: str | PathLike[str] | Run) -> Path:
    """Write report.html from the merged results."""
    run = Run(run)
    require_results(run)
    return pipeline(run.manifest.kind).report(run)
