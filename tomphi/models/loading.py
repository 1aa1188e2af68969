"""Load a Hugging Face decoder, on CPU or CUDA, whole or quantised."""

import importlib.util
import logging
import os
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tomphi.errors import InputError, RunError
from tomphi.models.catalog import ModelInfo, describe, fetch, folder_digest
from tomphi.study.models import ModelSpec


@dataclass(frozen=True)
class Decoder:
    info: ModelInfo
    network: Any
    tokenizer: Any

    @property
    def start_token(self) -> int:
        """The tokenizer's BOS, else its EOS."""
        for token in (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id):
            if token is not None:
                return int(token)
        raise InputError(f"model {self.info.label!r} has neither a BOS nor an EOS token")

    @property
    def device(self) -> Any:
        """Where input goes: the first of the model's devices."""
        return self.network.get_input_embeddings().weight.device

    def _encoding(self, text: str, **options: bool) -> Any:
        # A user's text that spells a special token stays text.
        return self.tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False, **options
        )

    def tokens(self, text: str) -> list[int]:
        """The text's own tokens: no start token, nothing truncated."""
        return list(self._encoding(text)["input_ids"])

    def offsets(self, text: str) -> list[tuple[int, int]] | None:
        """The characters of each of `tokens(text)`, where the tokenizer can tell."""
        if not self.tokenizer.is_fast:
            return None
        return list(self._encoding(text, return_offsets_mapping=True)["offset_mapping"])


def require_libraries(model: ModelInfo) -> None:
    needs = dict.fromkeys(["torch", "transformers", "accelerate"], "models")
    if model.quantization:
        needs["bitsandbytes"] = "quantize"
    for library, extra in needs.items():
        if importlib.util.find_spec(library) is None:
            raise InputError(
                f"running {model.label} needs {library}: install tomphi with its [{extra}] extra"
            )


def pick_device(device: str) -> str:
    """Resolve "auto". Asking for "cuda" where there is none is an error, never a fallback."""
    import torch

    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"device must be auto, cpu or cuda, not {device!r}")
    if device == "cuda" and not torch.cuda.is_available():
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", "(not set)")
        raise RunError(
            f"a GPU was asked for, and torch {torch.__version__} sees none with "
            f"CUDA_VISIBLE_DEVICES={visible}; "
            "check the job's GPU request, the driver, and that torch is a CUDA build"
        )
    return "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"


def _options(model: ModelInfo, device: str) -> dict[str, Any]:
    import torch
    import transformers

    dtype = getattr(torch, model.dtype)
    options: dict[str, Any] = {"dtype": dtype}
    if device == "cuda":
        options["device_map"] = "auto"  # spreads the layers over every visible GPU
    if model.quantization:
        options.setdefault("device_map", "cpu")
        options["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_4bit=model.quantization == "4bit",
            load_in_8bit=model.quantization == "8bit",
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=dtype,
        )
    return options


def _too_large(model: ModelInfo) -> RunError:
    smaller = "" if model.quantization == "4bit" else ', or set quantization = "4bit"'
    return RunError(
        f"{model.label} needs about {model.memory_gb:.0f} GB and does not fit in GPU memory; "
        f"ask for more GPUs{smaller}"
    )


@lru_cache(maxsize=1)
def _load(model: ModelInfo, head: bool, device: str) -> Decoder:
    import torch
    import transformers

    folder = fetch(model)
    if model.is_folder and folder_digest(folder) != model.revision:
        raise InputError(f"{folder} has changed since the run was planned; plan it again")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)  # it warns at every product
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        network, report = transformers.AutoModelForCausalLM.from_pretrained(
            folder, output_loading_info=True, **_options(model, device)
        )
    except torch.OutOfMemoryError as error:
        raise _too_large(model) from error
    except Exception as error:  # transformers and its back ends raise many kinds
        if "dispatched on the CPU or the disk" in str(error):
            raise _too_large(model) from error
        cause = str(error).strip().split("\n")[0]
        raise InputError(f"model {model.label!r} cannot be loaded: {cause}") from error
    missing = [key for key in report["missing_keys"] if head or not key.startswith("lm_head")]
    if missing:  # transformers would fill them with random numbers
        raise InputError(
            f"model {model.label!r} cannot be loaded: its files lack {len(missing)} "
            f"of its weights, such as {min(missing)}"
        )
    if any(weights.device.type != device for weights in network.parameters()):
        raise _too_large(model)  # what does not fit is left on the CPU, silently
    network.eval().requires_grad_(False)
    return Decoder(model, network if head else network.base_model, tokenizer)


def load_model(model: ModelSpec | ModelInfo, head: bool = True, device: str = "auto") -> Decoder:
    """Load a decoder, with or without its language-model head. The last one loaded is kept."""
    info = model if isinstance(model, ModelInfo) else describe(model)
    require_libraries(info)
    return _load(info, head, pick_device(device))
