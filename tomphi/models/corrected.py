"""The models that earlier releases got wrong, told by their files, with no torch and no network.

A test of a stage's results gives None if the files are not on this machine.
"""

import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from tomphi.models import checkpoint
from tomphi.models.catalog import ModelInfo, stored_at
from tomphi.models.folders import read_config, stored_tensors

# Those whose layers were numbered from the first block, and encoders, which were not refused.
FAMILIES = re.compile("mamba|rwkv|bert|electra|mpnet")
# In 4 bits, one that is no multiple of 64 was unpacked wrongly on CPUs with AVX-512.
WIDTHS = re.compile(r'(?:hidden_size|intermediate_size|n_embd|n_inner|d_model|ffn_dim)": (\d+)')
QUANTISED = "8-bit models, 4-bit ones of uneven width, quantised experts"
STATES = f"the hidden states of {QUANTISED}, Mamba, RWKV and LongRoPE"
SCORES = f"the scores of SentencePiece tokenizers, {QUANTISED} and LongRoPE"
UNUSED = "a checkpoint was loaded without some of its weights, or without their scales"


def states(model: ModelInfo) -> bool | None:
    if model.quantization == "8bit":
        return True
    try:
        config = read_config(stored_at(model) / "config.json")
    except (OSError, ValueError):
        return None
    text = json.dumps(config)
    experts = re.search(r'"(num_local|num|n_routed)_experts": [1-9]', text)
    four_bits = model.quantization == "4bit" or '"load_in_4bit": true' in text
    return bool(
        FAMILIES.search(str(config.get("model_type")))
        or re.search(r'"load_in_8bit": true|type": "(longrope|su)"', text)
        or (experts and model.quantization)
        or (four_bits and any(int(width) % 64 for width in WIDTHS.findall(text)))
    )


@cache
def _splits_by_context(path: Path) -> bool:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    first, second, both = (
        tokenizer.encode(text, add_special_tokens=False).ids for text in ("0", "\na", "0\na")
    )
    return first + second != both or tokenizer.token_to_id("▁") is not None


def scores(model: ModelInfo) -> bool | None:
    """Those too whose tokenizer gives a text other tokens alone than after another text."""
    if (found := states(model)) is not False:
        return found
    with suppress(Exception):  # tokenizers raises bare Exception
        return _splits_by_context(stored_at(model) / "tokenizer.json")
    return True  # SentencePiece's own format, most likely


def unused(model: ModelInfo) -> bool | None:
    """Those that show it in their tensors' names: scales, adapters, biases and further layers."""
    folder = stored_at(model)
    try:
        config = checkpoint.text_config(folder)
    except (OSError, ValueError):
        return None
    if checkpoint.fault(config, tensors := stored_tensors(folder)):
        return True
    signs = [r"\.lora_[AB]\."]
    if not checkpoint.packing(config):
        signs.append(r"\.(weight_scale\w*|absmax|SCB)$")
    if config.get("attention_bias") is False and config.get("model_type") == "llama":
        signs.append(r"\.[qkvo]_proj\.bias$")
    if not config.get("num_nextn_predict_layers"):  # they follow the others, and are not run
        signs.append(rf"(^|\.)(layers|h|blocks)\.{model.depth}\.")
    sign = re.compile("|".join(signs))
    return any(sign.search(name) and not checkpoint.TOWERS.search(name) for name in tensors)


def wrong_size(model: ModelInfo) -> bool:
    """Whether the number of its parameters, which was estimated, is over 1% from the true one."""
    folder = stored_at(model)
    with suppress(OSError, ValueError):
        config, tensors = checkpoint.text_config(folder), stored_tensors(folder)
        parameters = checkpoint.size_of_tensors(config, tensors).parameters
        return parameters > 0 and abs(model.parameters - parameters) > 0.01 * parameters
    return False
