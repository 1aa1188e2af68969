"""The model reads a story and then a response, whose own states are the series."""

import json
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from tomphi.studies.phi.sources import Job, ModelSource, Split
from tomphi.studies.phi.sources.activations import Stored, store
from tomphi.studies.phi.stored_inputs import Reading

if TYPE_CHECKING:
    import h5py

    from tomphi.models.decoder import Decoder


class InContext(Stored, ModelSource):
    @staticmethod
    def tokens(
        decoder: "Decoder", story: str, responses: list[str], reading: Reading | None
    ) -> list[Split]:
        from tomphi.models.prompts import FilledPrompt

        assert reading
        filled = FilledPrompt(decoder, reading["prompt"], reading["chat"], story)
        return [filled.split(text) for text in responses]

    @staticmethod
    def extract(job: Job, out: "h5py.Group") -> None:
        from tomphi.models.hidden import States, states_and_means

        width = job.decoder.info.heads if job.heads else job.decoder.info.width

        def held(states: np.ndarray) -> list[int] | None:
            """Some models' last layer is narrower, and so has other subnetworks."""
            return job.held if states.shape[-1] == width else None

        def needed(layers: States) -> States:
            return [states[:, held(states) or slice(None)] for states in layers]

        # One context, but for responses whose first token takes in the prompt's last.
        rows_after = defaultdict(list)
        for row, (before, _) in enumerate(job.responses):
            rows_after[tuple(before)].append(row)
        results = {}
        for context, rows in rows_after.items():
            texts = [job.responses[row][1] for row in rows]
            how = job.layers, job.threads, needed, context, job.heads
            for number, states, means in states_and_means(job.decoder, texts, *how):
                results[rows[number]] = states, means
        in_order = [results[row] for row in sorted(results)]
        for at, layer in enumerate(job.layers):
            series = [states[at][1:] for states, _ in in_order]
            means = [means[at].astype(np.float32) for _, means in in_order]
            store(out, layer, series, means, held(means[0]))

    @staticmethod
    def sentence(keys: dict[str, Any], spans: set[str]) -> str:
        prompt = json.dumps(keys["prompt"], ensure_ascii=False)
        form = "after one start token"
        if keys["chat"]:
            form = "in its chat template, with the response as its reply"
        series = "hidden states"
        if keys["dimensions"] == "heads":
            series = "L2 norms of the attention heads' outputs, before their projection,"
        return (
            f"The model read each response in the prompt {prompt}, {form}, and the {series} at the "
            "response's own tokens were its series."
        )


SOURCE = InContext
