"""The front door's functions that join a study, the runner and the cluster."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING

from tomphi.cluster import progress, sbatch
from tomphi.errors import RunError
from tomphi.runs import finish, pruning
from tomphi.runs.execute import run_shard
from tomphi.runs.kinds import StudySource, load_study, study_of
from tomphi.runs.manifest import Run
from tomphi.runs.planning import planned
from tomphi.runs.protocol import Summary
from tomphi.runs.results import Results
from tomphi.runs.status import Status

if TYPE_CHECKING:
    from tomphi.studies.phi.followup.forecast import Forecast
    from tomphi.studies.phi.followup.robustness import Robustness

LOCAL_SHARD_SECONDS = 10.0
shard = run_shard


def check(study: StudySource) -> Summary:
    """Read and validate a study's tables, with no model. Nothing is written.

    Args:
        study: A study file, a dictionary of its keys, or what `load_study` returns; see `run`.

    Returns:
        What was kept and left out, as the dictionary that `tomphi check --json` prints.
    """
    settings = load_study(study)
    return study_of(settings.kind).check(settings)


def run(
    study: StudySource,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    device: str = "auto",
    shard_seconds: float | None = None,
    progress: bool = True,
) -> Results:
    """Run or resume a whole study on this machine.

        results = tomphi.run({"responses": frame, "stimuli": stories, "models": [name]}, "run")

    Args:
        study: A study file, a dictionary of its keys, or what `load_study` returns. In Python, a
            table may be a DataFrame, and paths are relative to the working folder. To go on
            without the study's tables, give the run folder.
        out: The run folder. What is finished there is kept. Leave it out if `study` is the run.
        workers: How many cores to use; by default, all.
        device: Where models run: "auto", "cpu" or "cuda".
        shard_seconds: The estimated work in one shard; by default 10, or as planned before.
        progress: Whether to show how far each stage has come.

    Returns:
        The `Results`, with each table as a DataFrame. The tables and report.html are in `out` too.
    """
    from tomphi.cluster.planning import refuse_while_queued
    from tomphi.runs.local import run_locally

    with planned(study, out, shard_seconds, LOCAL_SHARD_SECONDS, refuse_while_queued) as folder:
        run_locally(folder, workers, device, progress)
        results = finish.merge(folder)
    if results.provenance["fingerprint"] != folder.manifest.fingerprint:  # where nothing locks
        raise RunError(f"another command planned {folder.folder} anew meanwhile; run again")
    return results


def aggregate(
    run: str | PathLike[str] | Run, partial: bool = False, with_report: bool = True
) -> Results:
    """Merge a run's shards into its tables, and write the report.

    `partial` goes on without unfinished shards, and marks the result.
    """
    return finish.merge(run, partial, with_report)


def status(run: str | PathLike[str] | Run, logs: int = 3) -> Status:
    """The state of a run's shards and results. Printed, it tells of its Slurm jobs too."""
    found = progress.progress(Run(run), strict=False)
    return replace(found.files, text=progress.describe(found, logs))


def wait(run: str | PathLike[str] | Run) -> Results:
    """Wait for a run's Slurm jobs. If it is then unfinished, the error names each failed task."""
    sbatch.wait(run)
    return finish.load_results(Run(run))


def prune(run: str | PathLike[str] | Run, dry_run: bool = False) -> pruning.Pruned:
    """Delete the texts, shards and results that a run's study no longer needs.

    Returns the deleted `files`, and their `bytes`.
    """
    from tomphi.cluster.planning import refuse_while_queued

    return pruning.prune(run, dry_run, refuse_while_queued)


def power(
    run: str | PathLike[str],
    effect: float | None = None,
    case: int | None = None,
    wanted: float = 0.8,
    stimuli: int | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> "Forecast":
    """From a pilot run of a Φ study: the stimuli and responses that it takes to find an effect.

    Args:
        run: the pilot's folder.
        effect: the change in Φ for one step of score; by default the pilot's own.
        case: a row of criteria.csv; by default the strongest.
        wanted: the chance of finding the effect.
        stimuli: the number of stimuli whose power is shown; by default the pilot's.
        workers: how many cores to use; by default, all.

    Returns:
        A `Forecast`, whose `table` has a row for each number of responses a score.
    """
    from tomphi.studies.phi.followup.forecast import forecast

    return forecast(run, effect, case, wanted, stimuli, workers, progress)


def robustness(
    run: str | PathLike[str],
    case: int | None = None,
    out: str | PathLike[str] | None = None,
    vary: Sequence[str] | None = None,
    nodes: Sequence[int] | None = None,
    permutations: int | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> "Robustness":
    """Redo one case of a Φ study under every combination of the method's arbitrary choices.

    Args:
        run: the folder of a finished run.
        case: a row of criteria.csv; by default the strongest.
        out: a new or empty folder; by default `robustness` in the run.
        vary: the options to vary; by default all but `markov_df`.
        nodes: the numbers of nodes to try; by default the run's and its neighbours.
        permutations: 19 to 999; by default the run's, within those limits.
        workers: how many cores to use; by default, all.

    Returns:
        A `Robustness`: its `table` has a row a combination, and is in its `folder` with a figure.
    """
    from tomphi.studies.phi.followup.robustness import robustness

    return robustness(run, case, out, vary, nodes, permutations, workers, progress)
