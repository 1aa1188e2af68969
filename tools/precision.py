"""How far batch mates, a dtype and quantisation move a model's states.

python -m tools.precision [MODEL]
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from tomphi.models.checks import batching_error
from tomphi.models.decoder import Decoder
from tomphi.models.hidden import hidden_states
from tomphi.models.loading import load_model
from tomphi.resources import resource
from tomphi.settings.models import ModelSpec

TEXTS = 60
FORMS = [("float32", None), ("float32", "8bit"), ("float32", "4bit"), ("float16", None)]
FORMS += [("bfloat16", None), ("bfloat16", "8bit"), ("bfloat16", "4bit")]


def states(decoder: Decoder, texts: list[str]) -> np.ndarray:
    """Of every token but the start token, at two thirds of the depth and at the last layer."""
    layers = [round(2 * decoder.info.depth / 3), decoder.info.depth]
    found = dict(hidden_states(decoder, [decoder.tokens(text) for text in texts], layers))
    return np.concatenate([found[text][:, 1:] for text in sorted(found)], axis=1)


def moved(found: np.ndarray, expected: np.ndarray) -> str:
    each = np.linalg.norm(found - expected, axis=2) / np.linalg.norm(expected, axis=2)
    return f"{100 * each.mean():.2g}% ({100 * each.max():.2g}%)"


def main(name: str = "HuggingFaceTB/SmolLM2-135M") -> None:
    texts = pd.read_csv(resource("manifests/demo/responses.csv"))["response"][:TEXTS].tolist()
    exact = None
    print("dtype | quantization | batched against alone | against float32 | the check on loading")
    for dtype, bits in FORMS:
        spec = ModelSpec.model_validate({"name": name, "dtype": dtype, "quantization": bits})
        decoder = load_model(spec, head=False)
        alone = states(replace(decoder, plain=True), texts)
        exact = alone if exact is None else exact
        figures = [moved(states(decoder, texts), alone), moved(alone, exact)]
        check = f"{100 * batching_error(decoder, head=False):.2g}%"
        print(dtype, bits or "none", *figures, check, sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
