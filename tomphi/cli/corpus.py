"""Commands that prepare a study's texts."""

import json
import math
import os
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import tomphi
from tomphi.errors import InputError, RunError
from tomphi.runs.kinds import load_study, study_of

Study = Annotated[Path, Argument(metavar="STUDY", help="The study file.")]
GENERATOR = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def init(
    responses: Annotated[
        Path, Argument(metavar="RESPONSES", help="A table, a workbook or a folder of them.")
    ],
    stimuli: Annotated[Path | None, Option(help="The table of the stimuli's texts.")] = None,
    out: Annotated[Path, Option(help="The study file to write.")] = Path("study.toml"),
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of text that is not UTF-8.")
    ] = None,
    compare: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Conditions in place of scores; `source`: who answered."),
    ] = None,
    paper: Annotated[
        bool, Option("--paper", help="Write the recipe of Li (2025), not the default method.")
    ] = False,
) -> None:
    """Write a commented study file for your table of responses."""
    from tomphi.studies.phi.corpus.starter.study_file import write_starter

    left_to_do = write_starter(responses, stimuli, out, encoding, compare, paper)
    print(f"Wrote {out}.", *left_to_do, f"Next: tomphi check {out}", sep="\n")


def check(
    study: Study,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of text.")] = False,
) -> None:
    """Read a study's files, with no model, and show what is kept and what is dropped."""
    found = tomphi.check(study)
    print(json.dumps(found, indent=2) if as_json else study_of(found["kind"]).describe(found))


def _check_temperature(temperature: float) -> None:
    if math.isnan(temperature):  # which passes the option's own range
        raise InputError("--temperature: expected a number from 0 to 2")


def _phi_study(study: Path) -> Any:
    settings = load_study(study)
    if settings.kind != "phi":
        raise InputError(f"{study}: this command is for a Φ study, not a {settings.kind} one")
    return settings


def answer(
    study: Study,
    answers: Annotated[int, Option(min=1, max=10_000, help="To each story.")] = 100,
    max_tokens: Annotated[int, Option(min=2, help="Where an answer is cut off.")] = 40,
    temperature: Annotated[float, Option(min=0, max=2, help="Of the sampling.")] = 1.0,
    seed: Annotated[int, Option(min=0, help="Decides the draws.")] = 0,
    model: Annotated[
        str | None, Option(metavar="LABEL", help="The one that answers, if the study has several.")
    ] = None,
    device: Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where it runs.")] = "auto",
) -> None:
    """Have the study's model answer each story many times, and write its `responses`."""
    from tomphi.studies.phi import answering

    _check_temperature(temperature)
    settings = _phi_study(study)
    how = answering.Sampling(answers, max_tokens, temperature, seed)
    table = answering.write_answers(settings, how, model, device)
    print(answering.describe_answers(table, settings.responses))


def _with_file(study: Path, key: str, default: str) -> tuple[Any, Path, str]:
    """A Φ study, the file that its `key` names or else a default, and what to say of that."""
    settings = _phi_study(study)
    if settings.activations is not None:
        raise InputError(f"{study}: this command is for texts, and the study has `activations`")
    if named := getattr(settings, key):
        return settings, named, ""
    advice = f'\nTo use it, add this line at the top of {study}:\n{key} = "{default}"'
    return settings, (study.parent / default).resolve(), advice


def spans(
    study: Study,
    update: Annotated[
        bool, Option("--update", help="Label new and changed stimuli in a file that exists.")
    ] = False,
    parser: Annotated[str, Option(help="An English spaCy model.")] = "en_core_web_sm",
) -> None:
    """Propose complement clauses and mental-state verbs, in a file for you to correct."""
    from tomphi.studies.phi.corpus.load import load_corpus
    from tomphi.studies.phi.corpus.spans import propose

    settings, path, advice = _with_file(study, "span_labels", "spans.csv")
    texts = load_corpus(settings, spans=False, augmented=False).texts()
    proposals = propose.propose_spans(texts, path, update, parser, settings.encoding)
    print(propose.describe(proposals, path) + advice)


def augment(
    study: Study,
    model: Annotated[
        str | None,
        Option(help=f"On the hub, a folder, or at --endpoint [default: {GENERATOR}]."),
    ] = None,
    endpoint: Annotated[
        str | None, Option(metavar="URL", help="An OpenAI-compatible server's base address.")
    ] = None,
    source: Annotated[
        Path | None, Option("--from", help="Take paraphrases from this table.")
    ] = None,
    worksheet: Annotated[
        Path | None, Option(help="Only write the responses to paraphrase, for --from.")
    ] = None,
    key_env: Annotated[
        str, Option(metavar="NAME", help="The environment variable that holds the server's key.")
    ] = "TOMPHI_API_KEY",
    concurrency: Annotated[int, Option(min=1, max=16, help="Requests at a time.")] = 4,
    retries: Annotated[int, Option(min=0, max=8, help="Further tries of a failed request.")] = 6,
    temperature: Annotated[float, Option(min=0, max=2, help="Of the generator.")] = 0.8,
    seed: Annotated[int, Option(min=0, help="Decides the order, and a local model's draws.")] = 0,
    patience: Annotated[
        int, Option(min=1, help="Leave a cell after this many rejections in a row.")
    ] = 200,
    judge: Annotated[
        str, Option(help="The NLI model that compares meanings.")
    ] = "cross-encoder/nli-deberta-v3-xsmall",
    min_entailment: Annotated[
        float, Option(help="Needed both ways; 0 leaves meaning unchecked.")
    ] = 0.95,
    device: Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where models run.")] = "auto",
) -> None:
    """Fill short cells with paraphrases, in a file for you to review. Run again, it resumes."""
    from tomphi.studies.phi.corpus import augment as augmenting
    from tomphi.studies.phi.corpus.augment import fill

    if model is source is worksheet is endpoint is None:
        model = GENERATOR
    model = (model or "").strip()
    if sum(map(bool, (model, source, worksheet))) != 1 or (endpoint is not None and not model):
        raise InputError(
            "choose one of: --model NAME; --endpoint URL --model NAME; --from FILE; "
            "--worksheet FILE"
        )
    _check_temperature(temperature)
    settings, path, advice = _with_file(study, "augmented", "paraphrases.csv")
    rule = augmenting.Rule(min_entailment, judge, device)
    if worksheet:
        count = fill.write_worksheet(augmenting.open_record(settings, path, rule)[1], worksheet)
        print(f"Wrote {count} responses to {worksheet}. Fill it in, and give it to --from.")
        return
    supply: fill.Generator | Path
    if endpoint is not None:
        key, limits = os.environ.get(key_env), {"concurrency": concurrency, "retries": retries}
        supply = augmenting.Endpoint(endpoint, model, key, temperature, **limits)
    else:
        supply = source or augmenting.LocalModel(model, temperature, device)
    record = augmenting.augment(settings, path, supply, rule, seed, patience, progress=True)
    print(record.describe() + advice)
    if model and record.short_cells():
        raise RunError(
            f"left the cells above after {patience} rejections in a row. "
            "Run the command again, or try a stronger model."
        )
