"""Check a Φ study against its corpus and models, and put its texts in the form that a run keeps.

Texts and responses are sorted, so the order of a file's rows changes nothing. Texts are kept
apart from scores and spans, so a change to those needs no new forward pass.
"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from tomphi.errors import InputError
from tomphi.models.catalog import ModelInfo, check_length, count_tokens
from tomphi.network.limits import TRANSITIONS_A_STATE
from tomphi.runs.protocol import Inputs, Summary
from tomphi.runs.stored import digest
from tomphi.stats.limits import LEAST_PERMUTATIONS
from tomphi.studies.phi.corpus.check import thin_cells
from tomphi.studies.phi.corpus.text import TOKENISED
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.stored_inputs import Data, ScoredResponses, StimulusEntry, Texts, Tokens

if TYPE_CHECKING:
    import pandas as pd

    from tomphi.studies.phi.corpus.corpus import Corpus


def span_kinds(study: PhiStudy, corpus: "Corpus") -> list[str]:
    """The spans that the study runs, all of which must have labels."""
    if not study.attends:
        return ["entire"]
    for kind in study.spans or []:
        if kind not in corpus.span_kinds():
            raise InputError(
                f"spans: no stimulus has a {kind!r} label; propose labels with `tomphi spans` "
                "and name their file in `span_labels`"
            )
    return list(study.spans or corpus.span_kinds())


def _layers(study: PhiStudy, model: ModelInfo) -> list[int]:
    layers = study.layers_of(model)
    if layers[-1] > model.depth:
        raise InputError(f"layers: {model.label} has layers 0 to {model.depth}, not {layers[-1]}")
    return layers


def _numbered(corpus: "Corpus", people: "pd.Series | None") -> "pd.DataFrame":
    """The responses with numbers for scores, and for people if shuffles keep them together."""
    scores = corpus.responses["score"].astype(object).map(corpus.scale.number)
    return corpus.responses.assign(score=scores, person=-1 if people is None else people)


def _pool(
    key: tuple[str, str], responses: "pd.DataFrame", everyone: "pd.DataFrame", trend: bool
) -> ScoredResponses:
    """A key that format 1 lacks is left out unless it is needed, so that pools keep their ids."""
    source = everyone["response"].to_numpy()[responses["origin"]]
    ordered = responses.assign(source=source).sort_values(
        ["augmented", "response", "score", "source", "person"], kind="stable"
    )
    place = {row: position for position, row in enumerate(ordered.index)}
    pool: ScoredResponses = {
        "identity": list(key),
        "responses": ordered["response"].tolist(),
        "scores": ordered["score"].astype(float).tolist(),
        "origin": [place[row] for row in ordered["origin"]],
    }
    if ordered["person"].iloc[0] >= 0:
        pool["people"] = ordered["person"].tolist()
        pool["roster"] = int(everyone["person"].max()) + 1
    if trend:
        pool["trend"] = True
    return pool


def summary_of(study: PhiStudy, corpus: "Corpus") -> Summary:
    """The corpus's. The ensemble has no use for a number of words that a cell should reach."""
    return corpus.summary() | ({"needs_words": False} if study.is_ensemble else {})


def _token_counts(corpus: "Corpus", model: ModelInfo, stimuli_file: object) -> dict[str, int]:
    """Every text's tokens, start token included. Refuses a text past the model's context."""
    places = {text: row for row, text in reversed(list(enumerate(corpus.responses["response"])))}
    stimuli = {text: key for key, text in corpus.texts().items()}
    texts = list(places | stimuli)
    counts = count_tokens(model, texts)
    if counts is None:  # an estimate serves the plan, and extraction checks the lengths
        return {text: 2 + len(text) // 4 for text in texts}
    for text, count in zip(texts, counts, strict=True):
        if model.context is not None and count >= model.context:
            place = f"{stimuli_file}, stimulus {stimuli[text][1]!r}" if text in stimuli else None
            check_length(model, 1 + count, place or corpus.place(places[text]))
    return {text: 1 + count for text, count in zip(texts, counts, strict=True)}


def _warnings(study: PhiStudy, summary: Summary) -> list[str]:
    # Tokenised text is so at every score, and biases no test: it is for `check` to mention.
    warnings = [*(note for note in summary["notes"] if note != TOKENISED), *thin_cells(summary)]
    options = study.options()
    if ignored := [name for name in study.changed() if study.ignores(options[name])]:
        warnings.append(f'method = "{study.method}" ignores {", ".join(ignored)}.')
    if study.method != "paper":
        return warnings
    if summary["short_cells"]:
        warnings.append(
            f"{summary['short_cells']} of {len(summary['cells'])} cells hold under "
            f"{summary['target_words']:,} words; the search skips budgets that a cell cannot fill."
        )
    enough = TRANSITIONS_A_STATE * 2**study.nodes
    lengths = sorted({*study.budgets, study.min_tokens or enough})
    if short := [budget for budget in lengths if budget < enough]:
        warnings.append(
            f"Budgets of {', '.join(map(str, short))} tokens are too short to fill the "
            f"{2**study.nodes} states of {study.nodes} nodes, which takes {enough} or more; "
            "Φ is inflated there."
        )
    return warnings


def _sizes(texts: Texts, responses: "pd.DataFrame", counts: dict[str, int]) -> Tokens:
    """One stimulus's tokens under one model, from the `counts` of each text."""
    cells = responses.groupby("score")["response"]
    return {
        "stimulus": counts[texts["stimulus"]],
        "responses": sum(counts[text] for text in texts["responses"]),
        "cells": [sum(counts[text] for text in cell) for _, cell in cells],
    }


def prepare(study: PhiStudy, models: dict[str, ModelInfo]) -> Inputs:
    """Read and check the corpus. The result's `data` is a `Data`, and names its `parts`."""
    from tomphi.studies.phi.corpus import people
    from tomphi.studies.phi.corpus.load import load_corpus

    layers = {label: _layers(study, model) for label, model in models.items()}
    corpus = load_corpus(study)
    kinds = span_kinds(study, corpus)
    tokens = {
        label: _token_counts(corpus, model, study.stimuli or study.responses)
        for label, model in models.items()
    }
    stimuli: list[StimulusEntry] = []
    parts: list[Any] = [study.recipe.identity()]
    text_of = corpus.texts()
    shuffling = people.settle(corpus, study.shuffle, study.permutations)
    everyone = _numbered(corpus, shuffling.people)
    on_papers_scale = everyone.groupby("task")["score"].agg(corpus.scale.is_papers)
    for key, responses in everyone.groupby(["task", "stimulus"]):
        task, stimulus = key
        trend = corpus.scale.ordered and not on_papers_scale[task]
        pool = _pool(key, responses, everyone, trend)
        texts: Texts = {"stimulus": text_of[key], "responses": sorted(set(pool["responses"]))}
        labels = sorted(corpus.spans.get(key, []))
        spans = {kind: [asdict(span) for span in labels if span.kind == kind] for kind in kinds}
        parts += [pool, texts, *spans.values()]
        stimuli.append(
            {
                "task": task,
                "stimulus": stimulus,
                "scores": sorted(set(pool["scores"])),
                "texts": digest(texts),
                "pool": digest(pool),
                "spans": {
                    kind: digest(marked)
                    for kind, marked in spans.items()
                    if marked or kind == "entire"
                },
                "tokens": {label: _sizes(texts, responses, tokens[label]) for label in tokens},
            }
        )
    summary = summary_of(study, corpus)
    warnings = _warnings(study, summary) + shuffling.notes
    settled = {}
    if shuffling.people is not None:
        settled["shuffle"] = "participants"
        summary["shuffle_notes"] = shuffling.notes  # a caution, which the report repeats
    if 0 < study.permutations < LEAST_PERMUTATIONS:
        warnings.append(
            f"With {study.permutations} permutations no p can reach 0.05; "
            f"that takes {LEAST_PERMUTATIONS}."
        )
    data: Data = {"stimuli": stimuli, "spans": kinds, "layers": layers, "corpus": summary}
    return Inputs(corpus.files, data, warnings, tuple(parts), settled)
