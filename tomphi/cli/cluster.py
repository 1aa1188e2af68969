"""Commands that take a study to a Slurm cluster."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from tomphi.cli.runs import RunFolder, Source, SourceOut


def plan(
    study: Source,
    out: SourceOut = None,
    profile: Annotated[
        Path | None, Option(metavar="SITE.toml", help="The site profile [default: as planned].")
    ] = None,
    shard_seconds: Annotated[
        float | None, Option(help="Estimated work in a shard [default: 300, or as planned].")
    ] = None,
) -> None:
    """Write a run's manifest and sbatch scripts, and estimate its cost."""
    from tomphi.cluster import planning

    made = planning.plan(study, out, profile, shard_seconds)
    print(*made.estimate, sep="\n")
    print(f"Scripts in {made.scripts[0].parent}: {', '.join(path.name for path in made.scripts)}")
    hub = any(not model.is_folder for model in made.run.manifest.loadable.values())
    steps = [
        f"tomphi {verb} {shlex.quote(str(out or study))}"
        for verb in ["prefetch"] * hub + ["submit"]
    ]
    print(f"Next: {' && '.join(steps)}")


def prefetch(
    source: Annotated[Path, Argument(metavar="RUN|STUDY", help="A run folder or a study file.")],
) -> None:
    """Download a run's models at their pinned revisions, so that tasks need no network."""
    from tomphi.cluster import prefetch as models

    for model, folder in models.prefetch(source):
        print(f"{model.label}: revision {model.revision}, in {folder}")


def submit(
    folder: RunFolder,
    wait: Annotated[bool, Option("--wait", help="Stay until the jobs have ended.")] = False,
) -> None:
    """Queue the shards that are neither finished nor queued, then the report."""
    from tomphi.cluster import cost, sbatch

    submission = sbatch.sbatch(folder)
    run = submission.before.run
    for sent in submission.sent:
        size = f", {cost.extent(sent.shards, sent.tasks)}" if sent.shards else ""
        where = f" on {sent.cluster}" if sent.cluster else ""
        print(f"{sent.stage}: job {sent.job}{where}{size}", flush=True)
    if submission.held_back:
        advice = "it is sent later" if wait else "submit again later, or use --wait"
        print(f"{submission.delay}: {advice}.", flush=True)
    elif not submission.sent:
        cause = "the run is finished" if submission.before.finished else "the rest is queued"
        print(f"Nothing to submit: {cause}.")
    if wait:
        sbatch.send_held_back(run, submission)
        print(*sbatch.wait(run), f"Report: {run.folder / 'report.html'}", sep="\n")


def cancel(folder: RunFolder) -> None:
    """Take a run's jobs out of the queue. Finished shards are kept."""
    from tomphi.cluster import cancelling, progress

    if tasks := cancelling.cancel(folder):
        print(f"Cancelled: {progress.job_names(tasks)}")
        print(f"To go on: tomphi submit {shlex.quote(str(folder))}")
    else:
        print("Nothing to cancel: the run has no job in the queue.")


def doctor(
    profile: Annotated[
        Path | None, Option(metavar="SITE.toml", help="The site profile to try.")
    ] = None,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where your runs will be.")] = Path(),
    wait_min: Annotated[float, Option(min=0, help="How long to wait for each job.")] = 30,
    probe: Annotated[Path | None, Option(hidden=True)] = None,  # what the jobs call
) -> None:
    """Try a profile with a short job for each stage, and say what to change."""
    from tomphi.cluster import doctor as checks
    from tomphi.cluster.probe import examine
    from tomphi.errors import RunError

    if probe:
        examine(probe)
        return
    failed = set()
    for finding in checks.findings(profile, out, wait_min):
        print(f"{finding.stage}: {finding.verdict}: {finding.text}", flush=True)
        failed |= {finding.stage} if finding.verdict == "FAILED" else set()
    if failed:
        raise RunError(f"not ready: {', '.join(sorted(failed))}; mend what FAILED, and try again")
    print("Every stage is ready.")


def image(
    name: Annotated[Literal["extract", "phi"], Argument(help="Which image.")],
    out: Annotated[Path | None, Option(metavar="SIF", help="[default: NAME.sif]")] = None,
    base: Annotated[
        str | None, Option(help="docker://NAME, or a local image or folder, to build on.")
    ] = None,
    option: Annotated[
        list[str] | None, Option(help="An argument for `apptainer build`: --option=--fakeroot.")
    ] = None,
    sources: Annotated[
        Path | None, Option(metavar="FOLDER", help="Only copy the definitions and sources here.")
    ] = None,
    cuda: Annotated[
        Literal["13.0", "12.6"] | None,
        Option(help="For extract: 12.6 runs on a V100, or a driver before 580 [default: 13.0]."),
    ] = None,
) -> None:
    """Build an Apptainer image that holds this very tomphi."""
    from tomphi.cluster import images

    out = out or Path(f"{name}.sif")
    if sources:
        command = images.build_command(name, out, base, option, cuda)
        images.copy_sources(sources)
        print(f"In {sources}, run: {shlex.join(command)}")
    else:
        images.build(name, out, base, option, cuda)
        print(out)
