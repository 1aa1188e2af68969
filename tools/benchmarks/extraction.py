"""Hidden states of one stimulus's responses, against `transformers` on one text at a time."""

import argparse
import time
from typing import Any

from tomphi.models.hidden import hidden_states
from tomphi.models.loading import load_model
from tomphi.registry import load_study
from tomphi.resources import resource
from tomphi.studies.phi.corpus.load import load_corpus

BASELINE_STEP = 4  # the baseline's cost adds up text by text, so every fourth is timed


def extraction(args: argparse.Namespace) -> dict[str, Any]:
    import torch

    study = load_study(args.study or resource("manifests/demo/study.toml"))
    key, responses = next(iter(load_corpus(study).responses.groupby(["task", "stimulus"])))
    decoder = load_model(study.models[0], head=False, device="cpu")
    texts = [decoder.tokens(text) for text in sorted(set(responses["response"]))]
    layers = study.layers_at(decoder.info.depth)
    list(hidden_states(decoder, texts[:2], layers))  # reads the weights in
    start = time.process_time()
    done = sum(1 for _ in hidden_states(decoder, texts, layers))
    ours = time.process_time() - start
    timed = texts[::BASELINE_STEP]
    start = time.process_time()
    with torch.inference_mode():
        for tokens in timed:
            ids = torch.tensor([[decoder.start_token, *tokens]])
            decoder.network(ids, output_hidden_states=True, use_cache=False)
    baseline = (time.process_time() - start) * len(texts) / len(timed)
    return {
        "what": f"extraction on CPU, {decoder.info.label}",
        "baseline_s": baseline,
        "ours_s": ours,
        "ratio": baseline / ours,
        "note": f"{done} distinct responses to {key[1]!r}, {sum(map(len, texts)):,} tokens; "
        f"the baseline has no head either, and is scaled from {len(timed)} of them",
    }


ROWS = {"extraction": extraction}
