"""Check a Φ study against its corpus and models, and put its texts in the form that a run keeps.

Texts are kept apart from scores and spans, so a change to those needs no new forward pass.
"""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from tomphi.errors import InputError
from tomphi.models.catalog import ModelInfo, check_chat_template, check_length, count_tokens
from tomphi.runs.protocol import Inputs, Summary
from tomphi.runs.stored import digest
from tomphi.settings.models import WRONG_STORY
from tomphi.studies.phi.baselines import Key, wrong_stories
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.sources import IN_CONTEXT
from tomphi.studies.phi.stages import given, nodes, pools
from tomphi.studies.phi.stages.advice import warnings_of
from tomphi.studies.phi.stored_inputs import (
    Choice,
    Data,
    ScoredResponses,
    StimulusEntry,
    Story,
    Texts,
    Tokens,
    distinct,
    names_of,
)

if TYPE_CHECKING:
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
    if study.dimensions == "heads" and 0 in study.layers_at(model.depth):
        raise InputError('layers: layer 0 is the embedding, which has no "heads"')
    return layers


def summary_of(study: PhiStudy, corpus: "Corpus") -> Summary:
    """The corpus's. The ensemble has no use for a number of words that a cell should reach."""
    needs_words = not (study.is_ensemble or corpus.arrays)
    return corpus.summary() | ({} if needs_words else {"needs_words": False})


def _check_with_stories(corpus: "Corpus", model: ModelInfo, counts: dict[str, int]) -> None:
    """A prompt's other words are left to extraction, which counts them."""
    stories = corpus.texts()
    for row, *key, text in corpus.responses[["task", "stimulus", "response"]].itertuples():
        tokens = counts[stories[key[0], key[1]]] + counts[text] - 1
        if model.context is not None and tokens > model.context:
            check_length(model, tokens, f"{corpus.place(row)}, with its story")


def _token_counts(study: PhiStudy, corpus: "Corpus", model: ModelInfo) -> dict[str, int]:
    """Every text's tokens, start token included. Refuses a text past the model's context."""
    if corpus.arrays:
        by_digest: dict[str, int] = corpus.responses.set_index("array")["tokens"].to_dict()
        return dict.fromkeys(corpus.texts().values(), 0) | by_digest
    stimuli_file = study.stimuli or study.responses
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
    started = {text: 1 + count for text, count in zip(texts, counts, strict=True)}
    if study.states == IN_CONTEXT and study.reads_story:
        _check_with_stories(corpus, model, started)
    return started


def _sizes(story: str, pool: ScoredResponses, counts: dict[str, int]) -> Tokens:
    """One stimulus's tokens under one model, from the `counts` of each text."""
    cells = dict.fromkeys(sorted(set(pool["scores"])), 0)
    for name, score in zip(names_of(pool), pool["scores"], strict=True):
        cells[score] += min(counts[name], abs(pool.get("window", counts[name])))
    return {
        "stimulus": counts[story],
        "responses": sum(counts[name] for name in distinct(pool)),
        "cells": list(cells.values()),
    }


class _Stimuli:
    """Makes each stimulus's entry, and collects the `parts` that those name."""

    def __init__(self, study: PhiStudy, corpus: "Corpus", models: dict[str, ModelInfo]) -> None:
        self.parts: list[Any] = []
        self.kinds = span_kinds(study, corpus)
        self._corpus, self._models, self._texts = corpus, models, corpus.texts()
        self._counts = {label: _token_counts(study, corpus, m) for label, m in models.items()}
        seeds = study.baseline_seeds if WRONG_STORY in study.baselines else []
        self._wrong = {seed: wrong_stories(self._texts, seed) for seed in seeds}

    def keep(self, part: object) -> str:
        self.parts.append(part)
        return digest(part)

    def _story(self, key: Key, told: Key, pool: ScoredResponses) -> Story:
        """The responses to `key`, with the story of `told`. The kinds of span are `key`'s own."""
        texts: Texts = {"stimulus": self._texts[told], "responses": distinct(pool)}
        present = {"entire", *(span.kind for span in self._corpus.spans.get(key, []))}
        labels = sorted(self._corpus.spans.get(told, []))
        spans = {
            kind: self.keep([asdict(span) for span in labels if span.kind == kind])
            for kind in self.kinds
            if kind in present
        }
        return {"texts": self.keep(texts), "spans": spans}

    def entry(self, key: Key, pool: ScoredResponses) -> StimulusEntry:
        tokens = {}
        for label, model in self._models.items():
            wrong = model.baseline == WRONG_STORY
            told = self._wrong[model.baseline_seed or 0][key] if wrong else key
            tokens[label] = _sizes(self._texts[told], pool, self._counts[label])
        entry: StimulusEntry = {
            "task": key[0],
            "stimulus": key[1],
            "scores": sorted(set(pool["scores"])),
            "pool": self.keep(pool),
            "tokens": tokens,
            **self._story(key, key, pool),
        }
        for seed, others in self._wrong.items():
            entry.setdefault("wrong", {})[str(seed)] = self._story(key, others[key], pool)
        return entry


def _choices(
    study: PhiStudy, corpus: "Corpus", models: dict[str, ModelInfo], layers: dict[str, list[int]]
) -> Iterator[tuple[ModelInfo, int, Choice]]:
    directions = nodes.read_directions(study, models.values())
    for label, model in models.items():
        for layer in layers[label]:
            active = corpus.arrays.active[layer] if corpus.arrays else None
            yield model, layer, nodes.choice_of(study, model, directions, active)


def prepare(study: PhiStudy, models: dict[str, ModelInfo]) -> Inputs:
    """Read and check the corpus. The result's `data` is a `Data`, and names its `parts`."""
    from tomphi.studies.phi.corpus import people
    from tomphi.studies.phi.corpus.load import load_corpus

    corpus = load_corpus(study)
    stand_ins = given.stand_ins(study, corpus.arrays) if corpus.arrays else {}
    models = models | stand_ins
    layers = {label: _layers(study, model) for label, model in models.items()}
    for model in models.values() if study.chat else ():
        check_chat_template(model)
    stimuli = _Stimuli(study, corpus, models)
    summary = summary_of(study, corpus)
    data: Data = {"stimuli": [], "spans": stimuli.kinds, "layers": layers, "corpus": summary}

    sizes, among = {}, {}
    for model, layer, choice in _choices(study, corpus, models, layers):
        sizes[f"layer {layer} of {model.label}"] = nodes.size_of(study, model, choice)
        among[layer] = choice["dimensions"]
        if any(choice.values()):
            by_layer = data.setdefault("choices", {}).setdefault(model.label, {})
            by_layer[str(layer)] = stimuli.keep(choice)
    settled: dict[str, Any] = {"nodes": nodes.settled_nodes(study, sizes)}
    study = study.updated(**settled)
    stimuli.keep(study.recipe.identity())

    shuffling = people.settle(corpus, study.shuffle, study.permutations)
    if shuffling.people is not None:
        settled["shuffle"] = "participants"
        summary["shuffle_notes"] = shuffling.notes  # a caution, which the report repeats
    files, endings = {}, 0
    if corpus.arrays:
        held = {layer: nodes.needed(study, corpus.arrays.width, among[layer]) for layer in among}
    for key, pool, rows, at_the_end in pools.each(study, corpus, shuffling.people):
        data["stimuli"].append(entry := stimuli.entry(key, pool))
        endings += at_the_end
        if corpus.arrays:
            entry["rows"] = rows
            name, files[name] = given.file_of(corpus.arrays, entry, held)
            data.setdefault("arrays", {})[entry["texts"]] = name
    if endings and study.is_ensemble:
        summary["matched_from_end"] = endings
    if corpus.arrays and data.get("choices") and not (study.node_sets or study.directions):
        summary["active_dimensions"] = [min(sizes.values()), max(sizes.values())]
    warnings = warnings_of(study, summary, endings) + shuffling.notes
    return Inputs(
        files=[*corpus.files, *filter(None, [study.directions])],
        data=data,
        warnings=warnings,
        parts=tuple(stimuli.parts),
        settled=settled,
        arrays=files,
        stand_ins=stand_ins,
    )
