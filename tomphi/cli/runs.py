"""Commands that run a study on this machine, and that read and tidy a run."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import tomphi

Study = Annotated[Path, Argument(metavar="STUDY", help="The study file.")]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="The run folder.")]
Out = Annotated[Path, Option("--out", metavar="RUN", help="The run folder.")]
Source = Annotated[
    Path, Argument(metavar="STUDY|RUN", help="The study file, or a run folder to go on with.")
]
SourceOut = Annotated[
    Path | None, Option("--out", metavar="RUN", help="The run folder, for a study file.")
]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where models run.")]


def run(
    study: Source,
    out: SourceOut = None,
    workers: Annotated[int | None, Option(min=1, help="Cores to use [default: all].")] = None,
    device: Device = "auto",
    shard_seconds: Annotated[
        float | None, Option(help="Estimated work in a shard [default: 10, or as planned].")
    ] = None,
) -> None:
    """Run a whole study on this machine. Run again, it resumes."""
    answer = tomphi.run(study, out, workers, device, shard_seconds).answer
    print(answer, *answer.warnings, sep="\n")
    print(f"Report: {(out or study) / 'report.html'}")


def status(
    folder: RunFolder,
    logs: Annotated[int, Option(min=0, help="Failed tasks to show the log of, a stage.")] = 3,
) -> None:
    """Say which shards are finished, queued or failed, and why."""
    print(tomphi.status(folder, logs))


def aggregate(
    folder: RunFolder,
    partial: Annotated[
        bool, Option("--partial", help="Go on without unfinished shards, and mark the result.")
    ] = False,
    report: Annotated[bool, Option(help="Write report.html too.")] = True,
) -> None:
    """Merge a run's shards into its tables, and write the report."""
    answer = tomphi.aggregate(folder, partial, report).answer
    print(answer, *answer.warnings, sep="\n")
    if report:
        print(f"Report: {folder / 'report.html'}")


def report(folder: RunFolder) -> None:
    """Write report.html again from a run's merged results."""
    print(tomphi.report(folder))


def sample(
    folder: RunFolder,
    row: Annotated[int, Argument(metavar="ROW", help="Of samples.csv; its first sample is 0.")],
) -> None:
    """Show one sample of a Φ study whole: its texts, series, TPM and Φ by state."""
    print(tomphi.load_results(folder).sample(row))


def verify(
    folder: RunFolder,
    samples: Annotated[int, Option(min=1, help="How many samples to draw.")] = 3,
    states: Annotated[int, Option(min=0, help="Visited states of each; 0 is all.")] = 2,
    seed: Annotated[int, Option(min=0, help="Decides the draw.")] = 0,
) -> None:
    """Recompute a random sample of a run's Φ values with PyPhi."""
    from tomphi.studies.phi.followup import verify as checking

    print(checking.describe(checking.verify(folder, samples, states, seed)))


def prune(
    folder: RunFolder,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what would go.")] = False,
) -> None:
    """Delete the texts, shards and results that a run's study no longer needs."""
    pruned = tomphi.prune(folder, dry_run)
    for path in pruned.files if dry_run else ():
        print(path)
    verb = "Would delete" if dry_run else "Deleted"
    print(f"{verb} {len(pruned.files):,} files, of {pruned.bytes / 1e6:,.1f} MB.")
