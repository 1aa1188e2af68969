"""Commands of the mindreading study. `tomphi run` scores and analyses it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tomphi.cli.runs import Study
from tomphi.errors import InputError

NewFolder = Annotated[Path, Option("--out", metavar="FOLDER", help="Where the files go.")]


def items(
    out: NewFolder,
    stories: Annotated[int, Option(help="How many stories.")] = 4,
    depth: Annotated[int, Option(help="The deepest level of embedding.")] = 7,
    seed: Annotated[int, Option(help="The same seed gives the same items.")] = 0,
) -> None:
    """Generate a fresh mindreading battery, with a proof of each answer."""
    from tomphi.studies.mindreading.items import generator

    battery = generator.generate(stories, depth, seed)
    print(f"{len(battery.questions)} questions: {generator.write_study(battery, out)}")


def experiment(
    study: Study,
    out: NewFolder,
    local: Annotated[
        bool, Option("--local", help="Load jsPsych from FOLDER/node_modules, not from a CDN.")
    ] = False,
    post: Annotated[
        str | None, Option(metavar="URL", help="Send the answers here, such as to save.php.")
    ] = None,
    consent: Annotated[
        Path | None, Option(metavar="FILE", help="Your consent form, as plain text.")
    ] = None,
    contact: Annotated[
        str | None, Option(metavar="TEXT", help="Whom a participant writes to.")
    ] = None,
    completion_code: Annotated[
        str | None, Option(metavar="CODE", help="Shown at the end, and taken back to Prolific.")
    ] = None,
    return_url: Annotated[
        str | None, Option(metavar="URL", help="Where a participant goes at the end.")
    ] = None,
    decline_url: Annotated[
        str | None, Option(metavar="URL", help="Where one goes who does not consent.")
    ] = None,
) -> None:
    """Export a mindreading battery as a jsPsych experiment for people."""
    from tomphi.studies.mindreading.experiment import export
    from tomphi.studies.mindreading.experiment.recruiting import Recruiting, read_consent
    from tomphi.studies.mindreading.materials import load_battery

    settings, battery = load_battery(study)
    form = read_consent(consent, settings.encoding) if consent else None
    recruiting = Recruiting(form, contact, completion_code, return_url, decline_url)
    print(f"Experiment: {export(battery, out, local, post, recruiting)}")
    if local:
        print(f"Run `npm install` in {out} before you open it.")
    for advice in recruiting.advice(post):
        print(advice)


def bridge(
    source: Annotated[
        Path, Argument(metavar="STUDY|RUN", help="The study file; with --passages, its run.")
    ],
    out: NewFolder,
    passages: Annotated[
        bool, Option("--passages", help="Compare the passages that a model got right and wrong.")
    ] = False,
    model: Annotated[
        str | None, Option(metavar="LABEL", help="With --passages: which of the run's models.")
    ] = None,
) -> None:
    """Turn a mindreading battery, or a model's right and wrong passages, into a Φ study."""
    from tomphi.studies.bridge import write_phi_study
    from tomphi.studies.bridge.passages import write_passages
    from tomphi.studies.mindreading.materials import load_battery

    if passages:
        print(write_passages(source, model, out))
    elif model or source.is_dir():
        raise InputError(
            "a run folder and --model go with --passages; without it, name a study file"
        )
    else:
        settings, battery = load_battery(source)
        print(f"Φ study: {write_phi_study(battery, settings.models, out)}")


def depth(
    phi_run: Annotated[Path, Argument(metavar="PHI_RUN", help="A run of the bridge's study.")],
    scores_run: Annotated[
        Path, Argument(metavar="MINDREADING_RUN", help="A run of the same battery.")
    ],
    out: NewFolder,
    layer: Annotated[int | None, Option(help="Plot one layer [default: the mean of all].")] = None,
) -> None:
    """Plot Φ and accuracy against depth, mental against control."""
    from tomphi.studies.bridge.depth import compare_runs

    print(f"Report: {compare_runs(phi_run, scores_run, out, layer)}")
