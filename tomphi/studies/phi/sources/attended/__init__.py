"""Li's source: each response's hidden states, rewritten as a mixture of its stimulus's.

A Φ shard reads and checks only the responses that it draws. `stored.py` has the layout.
"""

import zlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tomphi.errors import InputError
from tomphi.runs import shardfile
from tomphi.runs.manifest import Run
from tomphi.studies.phi.corpus.spans.masks import Span, token_weights
from tomphi.studies.phi.sources import Job, ModelSource
from tomphi.studies.phi.sources.attended.attention import MODES, Pool, Stimulus, first_token
from tomphi.studies.phi.sources.attended.stored import StatesWriter, row_bounds
from tomphi.studies.phi.stored_inputs import SeriesFields, Tokens
from tomphi.tables.text import in_words

if TYPE_CHECKING:
    import h5py

SPANS = {
    "entire": "the entire stimulus",
    "complement": "its complement clauses",
    "msv": "its mental-state verbs",
}


class Attended(ModelSource):
    """In one mode of attention. `scores(row)` gives a response's S, of `lengths[row]` rows."""

    checks_itself = True

    def __init__(self, run: Run, group: "h5py.Group", fields: SeriesFields, path: Path) -> None:
        super().__init__(run, group, fields, path)
        self.mode = fields["attention"]
        self.stimulus = Stimulus(group[f"{self.layer}/stimulus"][()], self.mode)
        self.offsets = group["offsets"][()] if "offsets" in group else None
        bounds = row_bounds(group["lengths"][()], self.mode)
        self.lengths = np.diff(bounds)
        joined = group[f"{self.layer}/{self.mode}"]
        checksums = group[f"{self.layer}/{self.mode}_crc32"][()]

        @cache
        def scores(row: int) -> np.ndarray:
            values = joined[bounds[row] : bounds[row + 1]]
            if zlib.crc32(values.tobytes()) != checksums[row]:
                raise shardfile.set_aside(path)
            return values

        self.scores = scores

    @staticmethod
    def extract(job: Job, out: "h5py.Group") -> None:
        from tomphi.models.hidden import States, hidden_states, states_and_means

        decoder, layers, threads = job.decoder, job.layers, job.threads
        story, responses = decoder.tokens(job.story), [tokens for _, tokens in job.responses]
        ((_, states),) = hidden_states(decoder, [story], layers, threads)
        stimuli = [[Stimulus(at_layer, mode) for mode in MODES] for at_layer in states]

        def scores(response: States) -> np.ndarray:
            """(layers, tokens, width) to the scores of both modes, side by side."""
            return np.array(
                [
                    np.hstack([stimulus.scores(at_layer) for stimulus in by_mode])
                    for at_layer, by_mode in zip(response, stimuli, strict=True)
                ]
            )

        writer = StatesWriter(layers, states, np.array([1 + len(tokens) for tokens in responses]))
        literal = 1 + len(story)  # that mode's columns
        for row, both, means in states_and_means(decoder, responses, layers, threads, scores):
            writer.add(row, both[..., :literal], both[..., literal:], means)
        writer.save(out)
        if (offsets := decoder.offsets(job.story)) is not None:
            out.create_dataset("offsets", data=[(0, 0), *offsets], fletcher32=True)

    def _mask(self, fields: SeriesFields) -> np.ndarray | None:
        if fields["weights"] is None:
            return None
        if self.offsets is None:
            raise InputError(
                "the model's tokenizer gives no character offsets, so its tokens cannot "
                'be matched to spans; set spans = ["entire"]'
            )
        spans = [Span(**span) for span in self.run.input(fields["labels"])]
        offsets = self.offsets[first_token(self.mode) :]
        inside, context, rest = fields["weights"]
        return token_weights(spans, fields["span"], offsets, (inside, context, rest))

    def segments(self, fields: SeriesFields, rows: list[int]) -> Pool:
        lengths = self.lengths[rows]
        return Pool(self.stimulus, lengths, lambda i: self.scores(rows[i]), self._mask(fields))

    @staticmethod
    def sentence(keys: dict[str, Any], spans: set[str]) -> str:
        over = " or ".join(words for name, words in SPANS.items() if name in spans)
        if spans != {"entire"}:
            weights = in_words(f"{weight:g}" for weight in keys["span_weights"])
            over += f" (weights {weights} for a span, its context and the rest)"
        return (
            f"Each response's states were rewritten by {' or '.join(keys['attention'])} attention "
            f"to its stimulus, over {over}."
        )

    @staticmethod
    def layer_bytes(width: int, tokens: Tokens) -> int:
        return tokens["stimulus"] * (4 * width + 16 * tokens["responses"])


SOURCE = Attended
