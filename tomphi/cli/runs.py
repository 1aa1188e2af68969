"""Commands that run a study on this machine and finish a run."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Study = Annotated[Path, Argument(metavar="STUDY", help="The study file.")]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="The run folder.")]
Out = Annotated[Path, Option("--out", metavar="RUN", help="The run folder.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where models run.")]


def _conclude(findings: list[str], folder: Path) -> None:
    print(*findings, sep="\n")
    if (folder / "report.html").exists():
        print(f"Report: {folder / 'report.html'}")


def run(
    study: Study,
    out: Out,
    workers: Annotated[int | None, Option(min=1, help="Cores to use [default: all].")] = None,
    device: Device = "auto",
    shard_seconds: Annotated[
        float | None, Option(help="Estimated work in a shard [default: 10, or as planned].")
    ] = None,
) -> None:
    """Run a whole study on this machine. Run again, it resumes."""
    from tomphi import api

    _conclude(api.run(study, out, workers, device, shard_seconds), out)


def aggregate(
    folder: RunFolder,
    partial: Annotated[
        bool, Option("--partial", help="Go on without unfinished shards, and mark the result.")
    ] = False,
    report: Annotated[bool, Option(help="Write report.html too.")] = True,
) -> None:
    """Merge a run's shards into its tables, and write the report."""
    from tomphi.runs import finish

    _conclude(finish.aggregate(folder, partial, report), folder)


def report(folder: RunFolder) -> None:
    """Write report.html again from a run's merged results."""
    from tomphi.runs import finish

    print(finish.report(folder))


def verify(
    folder: RunFolder,
    samples: Annotated[int, Option(min=1, help="How many samples to draw.")] = 3,
    states: Annotated[int, Option(min=0, help="Visited states of each; 0 is all.")] = 2,
    seed: Annotated[int, Option(min=0, help="Decides the draw.")] = 0,
) -> None:
    """Recompute a random sample of a run's Φ values with PyPhi."""
    from tomphi.studies.phi import verify as checking

    print(checking.describe(checking.verify(folder, samples, states, seed)))


COMMANDS = [run, aggregate, report, verify]
