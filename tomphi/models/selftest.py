"""Run tiny random models as the stages do, and hold them against plain passes on the CPU."""

import importlib.util
import tempfile
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tomphi.models.decoder import Decoder
from tomphi.models.devices import gpu_fault
from tomphi.models.hidden import hidden_states
from tomphi.models.loading import load_model
from tomphi.models.logprobs import token_log_probabilities
from tomphi.settings.models import ModelSpec

VOCABULARY = 64
TEXTS = [[*range(1, 20)], [1, 2, 3, 30, 31], [1, 2, 40], [1, 2, 3], [50, 51, 52, 53]]  # they branch
CONTEXT = [0, *range(20, 30)]
# Architecture, dtype, quantisation, and how far it may be from float32 with whole weights.
CASES = [
    ("llama", "float32", None, 1e-3),
    ("llama", "bfloat16", None, 0.05),
    ("llama", "bfloat16", "8bit", 0.05),
    ("llama", "bfloat16", "4bit", 0.3),
    ("mixtral", "bfloat16", "4bit", 0.3),
]


def _save(architecture: str, folder: str) -> None:
    import tokenizers
    import torch
    import transformers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"<s>": 0}, unk_token="<s>"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="<s>")
    tokenizer.save_pretrained(folder)
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    shape = {"hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 2}
    shape |= {"num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": VOCABULARY}
    # Each token goes to both of two experts, so that no rounding can change its route.
    config = transformers.AutoConfig.for_model(architecture, num_local_experts=2, **shape)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)


def _results(decoder: Decoder) -> list[np.ndarray]:
    """States, and log-probabilities less those of a model that knows nothing."""
    states = dict(hidden_states(decoder, TEXTS, [2]))
    sums = token_log_probabilities(decoder, CONTEXT, [tuple(text) for text in TEXTS])
    return [
        np.concatenate([states[text] for text in sorted(states)], axis=1),
        sums + np.log(VOCABULARY) * np.array([len(text) for text in TEXTS]),
    ]


def checks(device: str) -> Iterator[tuple[bool, str]]:
    """Whether each claim holds on "cpu" or "cuda", and the claim."""
    import torch

    where = "the CPU"
    if device == "cuda":
        if fault := gpu_fault():
            yield False, f"the GPU cannot be used: {fault}"
            return
        where = f"the {torch.cuda.get_device_name()}"
    for architecture, dtype, bits, allowed in CASES:
        if bits and not importlib.util.find_spec("bitsandbytes"):
            continue
        with tempfile.TemporaryDirectory() as folder:
            _save(architecture, folder)
            whole = ModelSpec(name=folder, label=architecture)
            expected = _results(replace(load_model(whole, device="cpu"), plain=True))
            spec = whole.model_copy(update={"dtype": dtype, "quantization": bits})
            decoder = load_model(spec, device=device)
            states, sums = (
                np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
                for ours, theirs in zip(_results(decoder), expected, strict=True)
            )
        claim = (
            f"{architecture} in {dtype}{f', {bits}' if bits else ''} on {where}"
            f"{', which cannot batch it' * decoder.plain}: states are {states:.1%} "
            f"and log-probabilities {sums:.1%} from plain float32's"
        )
        yield bool(states < allowed and sums < allowed) and not decoder.plain, claim
