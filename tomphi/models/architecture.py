"""Which of transformers' networks a checkpoint is read into, and which of its weights count."""

import re
from pathlib import Path
from typing import Any

from tomphi.errors import InputError
from tomphi.models.checkpoint import BUFFERS, DEQUANTISED, TOWERS

# From the names in a checkpoint that reads images too, to those of its text model alone.
TEXT_NAMES = {r"^language_model\.": "", r"^model\.language_model\.": "model."}
NEEDS_TIMM = {"gemma3n"}  # for its vision tower
NEEDS_OWN_CODE = "it needs code from its own repository, which tomphi never runs"
# Heads for other tasks, such as a reward model's.
OTHER_HEADS = re.compile(
    r"(^|\.)(\w+_head|score|classifier|cls|pooler|qa_outputs|\w+_predictions|vocab_\w+)\."
)


def read_architecture(folder: Path, label: str) -> tuple[Any, dict[str, Any]]:
    """The config to load, and what `from_pretrained` then needs. It reads config.json alone."""
    import transformers

    try:
        config = transformers.AutoConfig.from_pretrained(
            folder, trust_remote_code=False, local_files_only=True
        )
    except Exception as error:  # each config class checks its own keys
        cause = " ".join(str(error).strip().split("\n\n")[0].split())
        if "trust_remote_code" in str(error):
            cause = NEEDS_OWN_CODE
        raise InputError(f"model {label!r} cannot be loaded: {cause}") from error
    text, decoders = config.get_text_config(), transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    packed = getattr(config, "quantization_config", None)
    packed = packed or getattr(text, "quantization_config", None)
    if packed and packed.get("quant_method") in DEQUANTISED:
        packed["dequantize"] = True
    if text is config or (type(config) in decoders and config.model_type not in NEEDS_TIMM):
        return config, {}
    if type(text) not in decoders:
        raise InputError(
            f"model {label!r} cannot be loaded: transformers cannot run the text model of a "
            f"{config.model_type} alone"
        )
    if packed:
        for key in {"llm_int8_skip_modules", "modules_to_not_convert"} & packed.keys():
            packed[key] = packed[key] and list(map(_text_name, packed[key]))
        text.quantization_config = packed
    if getattr(config, "tie_word_embeddings", False):  # a stored head of its own is still kept
        text.tie_word_embeddings = True
    return text, {"key_mapping": TEXT_NAMES}


def _text_name(name: str) -> str:
    for pattern, replacement in TEXT_NAMES.items():
        name = re.sub(pattern, replacement, name)
    return name


def unused_weights(network: Any, unexpected: set[str]) -> list[str]:
    """Those of the tensors that transformers passed over which would change the results."""
    modules, config = dict(network.named_modules()), network.config.get_text_config()
    computed = dict(network.named_buffers())  # such as a table of sines, which some files hold
    drafting = range(getattr(config, "num_nextn_predict_layers", None) or 0)
    drafts = tuple(f"model.layers.{config.num_hidden_layers + extra}." for extra in drafting)

    def is_idle(name: str) -> bool:
        if name in computed or name.startswith(drafts) or BUFFERS.search(name):
            return True
        apart = TOWERS.search(name) or OTHER_HEADS.search(name)
        return bool(apart) and name.rpartition(".")[0] not in modules

    return sorted(name for name in unexpected if not is_idle(name))
