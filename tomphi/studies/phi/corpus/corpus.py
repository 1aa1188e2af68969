"""A corpus after filtering, and the account of it that `tomphi check` gives."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from tomphi.studies.phi.corpus.arrays import GivenArrays
from tomphi.studies.phi.corpus.readers.raw import Key, Part
from tomphi.studies.phi.corpus.scoring.scale import Scale, plain
from tomphi.studies.phi.corpus.spans.masks import KINDS, Span
from tomphi.studies.phi.corpus.text import count_words

CELL = ["task", "stimulus", "score"]


@dataclass
class Corpus:
    """The responses that a study analyses, their stimuli, and what was left out.

    `responses` has task, stimulus, response, score (a number, or a label), participant, source,
    augmented, origin and generator. Originals come first, in the files' order, and then
    paraphrases. `origin` is the row that a paraphrase restates, and an original's own row.
    With `arrays` it also has each one's row among them, its array's digest, and its tokens.
    """

    responses: pd.DataFrame
    stimuli: pd.DataFrame  # task, stimulus, text
    dropped: dict[str, int]  # responses, by reason
    dropped_at: dict[str, str]  # the place of the first, by reason
    dropped_stimuli: list[Key]
    files: list[Path]
    notes: list[str]
    target_words: int
    places: list[tuple[Part, int]] = field(repr=False)
    filtered_out: pd.DataFrame = field(repr=False)  # task, stimulus, response
    spans: dict[Key, list[Span]] = field(default_factory=dict)
    encoding: str | None = None  # the study's, for its files that are not UTF-8
    scale: Scale = field(default_factory=Scale)
    arrays: GivenArrays | None = None

    def place(self, row: int) -> str:
        """The file and line of a response."""
        part, line = self.places[row]
        place = part.sheet.place(line)
        return f"{place}, column {part.response_column}" if part.strachan else place

    def texts(self) -> dict[Key, str]:
        """Each stimulus's text."""
        return {(task, name): text for task, name, text in self.stimuli.itertuples(index=False)}

    def span_kinds(self) -> list[str]:
        """`entire`, and each kind of span that some stimulus has."""
        present = {span.kind for spans in self.spans.values() for span in spans}
        return ["entire", *(kind for kind in KINDS if kind in present)]

    def cells(self) -> pd.DataFrame:
        """A row for each stimulus and score, paraphrases included. Arrays' `words` are tokens."""
        texts = self.responses["response"]
        words = self.responses["tokens"] if self.arrays else texts.map(count_words)
        augmented = self.responses["augmented"].astype(int)
        counts = self.responses[CELL].assign(
            responses=1,
            words=words,
            augmented_responses=augmented,
            augmented_words=words * augmented,
        )
        cells = counts.groupby(CELL, as_index=False, observed=True).sum()
        return cells.assign(words_short=(self.target_words - cells["words"]).clip(lower=0))

    def summary(self) -> dict[str, Any]:
        """What was kept and dropped, in plain values that JSON can hold."""
        cells = self.cells()
        cells["score"] = pd.Series(map(plain, cells["score"]), dtype=object)
        paraphrased = self.responses[self.responses["augmented"]]
        return {
            "kind": "phi",
            "cells": cells.to_dict("records"),
            "tasks": [
                {
                    "task": task,
                    "stimuli": group["stimulus"].nunique(),
                    "scores": sorted(set(group["score"]), key=self.scale.number),
                    "responses": int(group["responses"].sum()),
                }
                for task, group in cells.groupby("task")
            ],
            "stimuli": len(self.stimuli),
            "responses": len(self.responses),
            "words": int(cells["words"].sum()),
            "dropped": dict(self.dropped),
            "dropped_at": dict(self.dropped_at),
            "dropped_stimuli": [{"task": t, "stimulus": s} for t, s in self.dropped_stimuli],
            "target_words": self.target_words,
            "short_cells": int((cells["words_short"] > 0).sum()),
            "augmented_responses": len(paraphrased),
            "augmented_share": float(cells["augmented_words"].sum() / cells["words"].sum()),
            "generators": dict(Counter(paraphrased["generator"])),
            "spans": {
                kind: sum(any(s.kind == kind for s in spans) for spans in self.spans.values())
                for kind in KINDS
            },
            "notes": list(self.notes),
            **({"scale": vars(self.scale)} if self.scale.labels else {}),
            **({"arrays": [self.arrays.layers, self.arrays.width]} if self.arrays else {}),
        }
