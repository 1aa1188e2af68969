"""What a checkpoint's config and list of tensors say, with no torch: its size and its packing."""

import json
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

from tomphi.models.folders import Tensors, read_config

Config = dict[str, Any]
BITSANDBYTES = "bitsandbytes"
# transformers would run these with kernels from the hub, so they are unpacked as they are read.
DEQUANTISED = {"fp8", "mxfp8", "mxfp4"}
# It runs these with their own libraries. Any other needs the hub's kernels, or is unknown to it.
AS_STORED = {BITSANDBYTES, "aqlm", "auto-round", "awq", "bitnet", "compressed-tensors", "gemma"}
AS_STORED |= {"fouroversix", "fp_quant", "gptq", "higgs", "hqq", "quanto", "quark", "sinq"}
AS_STORED |= {"spqr", "torchao", "vptq"}

# Tensors that are no weights: masks and positions, which older versions of transformers stored.
BUFFERS = re.compile(
    r"(\.(attn|\w*attention)\.bias|masked_bias|_mask|inv_freq|position_ids|\.version|_float_tensor)$"
)
# Parts through which no text passes: for images and sound, and for drafting several tokens.
TOWERS = re.compile(r"(^|\.)((embed_)?(vision|visual|audio)\w*|multi_modal_projector|mtp\w*)\.")
SCALES = re.compile(
    r"[._](scales|scale_inv|SCB|weight_format|qzeros|g_idx)$|absmax$|quant_map$|\.quant_state\."
    r"|\.((weight|input|activation)_(scale|zero_point|shape)\w*|qscale_\w+|scale)$"
)
_WHOLE = ("F64", "F32", "F16", "BF16")
_TABLES = re.compile(r"embed|(^|\.)(wte|wpe|lm_head)\.")


class Size(NamedTuple):
    """In weights. `ModelInfo` says what each is."""

    parameters: int
    unquantized: int
    towers: int = 0


def text_config(folder: Path) -> Config:
    """Its config.json, with the keys of its text model on top if it reads images or sound too."""
    config = read_config(folder / "config.json")
    text_model = config.get("text_config") or {}
    return config | {key: value for key, value in text_model.items() if value is not None}


def first(config: Config, *names: str) -> Any:
    return next((config[name] for name in names if config.get(name)), None)


def packing(config: Config) -> str | None:
    """The method by which the weights are stored quantised, as transformers tells it."""
    if not (packed := config.get("quantization_config")):
        return None
    if first(packed, "load_in_4bit", "load_in_8bit"):
        return BITSANDBYTES
    return str(packed.get("quant_method") or "a method that it does not name")


def stored_bits(config: Config) -> int | None:
    """The bits of a weight that is stored quantised."""
    if not packing(config):
        return None
    text = json.dumps(config["quantization_config"])
    if named := re.search(r'"(?:num_|n)?bits": (\d+)', text):
        return int(named[1])
    return 4 if re.search(r'"load_in_4bit": true|"mxfp4"', text) else 8


def _is_weight(name: str) -> bool:
    return not (BUFFERS.search(name) or SCALES.search(name))


def _type_bits(dtype: str) -> int:
    """As 16 for BF16, and 8 for BOOL."""
    digits = re.search(r"\d+", dtype)
    return int(digits[0]) if digits else 8


def _scaling_fault(config: Config, name: str, tensors: Tensors) -> str | None:
    """Of a matrix of 8 bits or fewer. The endings are those that transformers looks for."""
    (dtype, shape), stem = tensors[name], name.removesuffix(".weight").removesuffix("_blocks")
    endings = ["_scale_inv", ".weight_scale_inv", ".scale", ".qscale_weight", "_scales"]
    if not packing(config) or not any(stem + ending in tensors for ending in endings):
        return f"{name} is stored as {dtype}, and nothing says how to scale it"
    # It takes a block's size from the number of scales, which is wrong if the last is short.
    block = config["quantization_config"].get("weight_block_size") or []
    if any(side > size and side % size for side, size in zip(shape[-2:], block, strict=False)):
        return f"{name} ends within a block of scales, which transformers would misplace"
    return None


def fault(config: Config, tensors: Tensors) -> str | None:
    """Why these weights would not be read as they were meant, or None."""
    method, advice = packing(config), "name the whole model, with `quantization` if it is too large"
    if method in AS_STORED:
        return None
    if method and method not in DEQUANTISED:
        return f"it is stored quantised by {method}, which tomphi cannot run; {advice}"
    for name, (dtype, shape) in tensors.items():
        is_matrix = len(shape) > 1 and _is_weight(name) and not TOWERS.search(name)
        needs_scales = is_matrix and dtype.startswith(("F8", "F4", "I8", "U8"))
        if needs_scales and (cause := _scaling_fault(config, name, tensors)):
            return f"{cause}; {advice}"
    return None


def size_of_tensors(config: Config, tensors: Tensors) -> Size:
    weights = unquantized = towers = 0
    tied = config.get("tie_word_embeddings") and any("embed" in n for n in tensors)
    bits = stored_bits(config)
    for name, (dtype, shape) in tensors.items():
        if not _is_weight(name) or (tied and "lm_head." in name):
            continue
        count = math.prod(shape)
        packed = bits and (dtype not in _WHOLE or f"{name}.absmax" in tensors)
        if bits and packed:  # a stored number may hold several weights
            count = count * _type_bits(dtype) // bits
        if TOWERS.search(name):
            towers += count
            continue
        weights += count
        if not packed and (bits or len(shape) < 2 or _TABLES.search(name)):
            unquantized += count
    return Size(weights, unquantized, towers)


def size_by_shape(config: Config, depth: int, width: int) -> Size:
    """An estimate for a transformer, where there is no list of its tensors."""
    is_gemma = "gemma" in str(config.get("model_type"))
    gated = is_gemma or config.get("hidden_act") in ("silu", "swish")
    inner = first(config, "moe_intermediate_size", "intermediate_size", "n_inner", "ffn_dim")
    inners = sum(inner) if isinstance(inner, list) else depth * (inner or 4 * width)
    experts = first(config, "num_local_experts", "num_experts", "n_routed_experts") or 1
    heads = first(config, "num_attention_heads", "n_head") or 1
    head_width = config.get("head_dim") or width / heads
    attention = depth * 2 * (heads + (config.get("num_key_value_heads") or heads)) * head_width
    copies = 1 if config.get("tie_word_embeddings", True) else 2
    tables = copies * config.get("vocab_size", 0) * width
    forward = (3 if gated else 2) * inners * experts
    return Size(int(width * (attention + forward) + tables), tables)
