"""Load a Hugging Face model, on CPU or CUDA, whole or quantised, with no code from the hub."""

import gc
import importlib.util
import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

from tomphi.errors import InputError, RunError
from tomphi.models import checkpoint
from tomphi.models.architecture import NEEDS_OWN_CODE, read_architecture, unused_weights
from tomphi.models.catalog import ModelInfo, describe, fetch, stored_at
from tomphi.models.decoder import Decoder
from tomphi.models.devices import pick_device
from tomphi.models.folders import ADAPTER, folder_digest, stored_tensors
from tomphi.settings.models import RANDOM_WEIGHTS, ModelSpec

DECODER = "AutoModelForCausalLM"
Loaded = TypeVar("Loaded")
_kept: dict[Hashable, Any] = {}


def _packing(model: ModelInfo) -> str | None:
    with suppress(OSError, ValueError):  # it is not downloaded yet, or loading will refuse it
        return checkpoint.packing(checkpoint.text_config(stored_at(model)))
    return None


def require_libraries(model: ModelInfo) -> None:
    needs = dict.fromkeys(["torch", "transformers", "accelerate"], "models")
    if model.quantization or _packing(model) == checkpoint.BITSANDBYTES:
        needs["bitsandbytes"] = "quantize"
    adapted = (stored_at(model) / ADAPTER).exists()
    for library, extra in (needs | {"peft": "models"} if adapted else needs).items():
        if importlib.util.find_spec(library) is None:
            what = f"{model.label}'s adapter" if library == "peft" else model.label
            raise InputError(
                f"running {what} needs {library}: install tomphi with its [{extra}] extra"
            )


def _too_large(model: ModelInfo) -> RunError:
    smaller = "" if model.quantization == "4bit" else ', or set quantization = "4bit"'
    return RunError(
        f"{model.label} needs about {model.memory_gb:.0f} GB and does not fit in GPU memory; "
        f"ask for more GPUs{smaller}"
    )


def _failure(model: ModelInfo, error: Exception, reports: list[Any]) -> Exception:
    """transformers catches what goes wrong with a weight, and raises an error with no cause."""
    cause = str(error).strip().split("\n")[0] or type(error).__name__
    hidden = [text for report in reports for text in report.conversion_errors.values()]
    said = " ".join([type(error).__name__, str(error), *hidden])
    if "can't allocate memory" in said or isinstance(error, MemoryError):
        return RunError(f"{model.label} needs about {model.memory_gb:.0f} GB and ran out of memory")
    if any(sign in said for sign in ("OutOfMemory", "out of memory", "dispatched on the CPU")):
        return _too_large(model)
    if hidden:  # a traceback, whose first line that is not indented is the error
        cause = next(line for line in hidden[0].splitlines()[1:] if line[:1].strip())
    elif wrong := [key for report in reports for key, *_ in report.mismatched_keys]:
        cause = f"{min(wrong)} has another shape in its files than config.json gives it"
    elif "trust_remote_code" in said:
        cause = NEEDS_OWN_CODE
    elif "USE_HUB_KERNELS" in said:
        cause = "it needs a kernel from the hub, which tomphi never runs"
    form = f" in {model.quantization}" if model.quantization else ""
    return InputError(f"model {model.label!r} cannot be loaded{form}: {cause}")


@contextmanager
def _explained(model: ModelInfo) -> Iterator[list[Any]]:
    """Keep the hub's kernels out, and name the cause of any error. Gives the loading reports."""
    from transformers import modeling_utils
    from transformers.integrations import hub_kernels

    reports: list[Any] = []
    report = modeling_utils.log_state_dict_report

    def noted(**arguments: Any) -> None:
        reports.append(arguments["loading_info"])
        report(**arguments)

    def no_kernel(name: str, **_: Any) -> None:
        raise RuntimeError(f"{name} is asked for in spite of USE_HUB_KERNELS")

    try:
        with (
            patch.object(modeling_utils, "log_state_dict_report", noted),
            patch.dict(os.environ, USE_HUB_KERNELS="NO"),  # some layers fetch their own
            patch.object(hub_kernels, "get_kernel_hub", no_kernel),
        ):
            yield reports
    except (InputError, RunError):
        raise
    except Exception as error:  # transformers and its back ends raise many kinds
        raise _failure(model, error, reports) from error


def _untrained(kind: Any, config: Any, dtype: Any, seed: int | None) -> tuple[Any, dict[str, Any]]:
    """The weights from which training would begin, in the form that `from_pretrained` takes.

    They are drawn on the CPU, so that a seed gives one model on every device.
    """
    import torch

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed or 0)
        drawn = kind.from_config(config, dtype=dtype, trust_remote_code=False)
    source = {"config": drawn.config, "state_dict": drawn.state_dict()}
    return type(drawn), {"pretrained_model_name_or_path": None, **source}


def _read(model: ModelInfo, folder: Path, auto_class: str, device: str) -> tuple[Any, Any, Any]:
    import torch
    import transformers

    local = {"trust_remote_code": False, "local_files_only": True}
    config, renaming = read_architecture(folder, model.label)
    options = {"dtype": getattr(torch, model.dtype), "use_kernels": False, "device_map": device}
    if device == "cuda" and auto_class == DECODER:
        options["device_map"] = "auto"  # spreads the layers over every visible GPU
    packing = _packing(model)
    if by_bitsandbytes := model.quantization or packing == checkpoint.BITSANDBYTES:
        from tomphi.models import quantize

        if model.quantization and not packing:
            options["quantization_config"] = quantize.settings(model.quantization)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **local)
    kind = getattr(transformers, auto_class)
    source = {"pretrained_model_name_or_path": folder, "config": config, **renaming}
    if model.baseline == RANDOM_WEIGHTS:
        kind, source = _untrained(kind, config, options["dtype"], model.baseline_seed)
    network, last_report = kind.from_pretrained(
        **source, output_loading_info=True, **local, **options
    )
    if by_bitsandbytes:
        quantize.unpack_on_use(network, options["dtype"])
    return tokenizer, network.eval().requires_grad_(False), last_report


def _load_parts(model: ModelInfo, auto_class: str, device: str) -> tuple[Any, Any, set[str]]:
    """A tokenizer, a network, and the weights that transformers filled with random numbers."""
    import transformers

    folder = fetch(model)
    require_libraries(model)  # again: an adapter may have come with the download
    if model.is_folder and folder_digest(folder) != model.revision:
        raise InputError(f"{folder} has changed since the run was planned; plan it again")
    if cause := checkpoint.fault(checkpoint.text_config(folder), stored_tensors(folder)):
        raise InputError(f"model {model.label!r} cannot be loaded: {cause}")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with _explained(model) as reports:
        tokenizer, network, last_report = _read(model, folder, auto_class, device)
    if (folder / ADAPTER).exists() and (unused := last_report["unexpected_keys"]):
        raise InputError(
            f"model {model.label!r} cannot be loaded: its adapter was made for another model, "
            f"which has {min(unused)}"
        )
    if unused := unused_weights(network, reports[0].unexpected_keys):
        raise InputError(
            f"model {model.label!r} cannot be loaded: {len(unused)} of its weights would go "
            f"unused, such as {unused[0]}, so its config.json does not describe them"
        )
    if any(weights.device.type != device for weights in network.parameters()):
        raise _too_large(model)  # what does not fit is left on the CPU, silently
    return tokenizer, network, {*reports[0].missing_keys, *last_report["missing_keys"]}


def _refuse_missing(model: ModelInfo, missing: set[str]) -> None:
    if missing:
        raise InputError(
            f"model {model.label!r} cannot be loaded: its files lack {len(missing)} "
            f"of its weights, such as {min(missing)}"
        )


def load_encoder(info: ModelInfo, auto_class: str, device: str = "cpu") -> tuple[Any, Any]:
    """A tokenizer, and the network that transformers' class of this name makes."""
    require_libraries(info)
    tokenizer, network, missing = _load_parts(info, auto_class, pick_device(device))
    _refuse_missing(info, {key for key in missing if not key.startswith("pooler.")})
    return tokenizer, network


def _load_decoder(model: ModelInfo, head: bool, device: str) -> Decoder:
    from tomphi.models.checks import checked  # it loads NumPy, whose threads a task sets first

    tokenizer, network, missing = _load_parts(model, DECODER, device)
    body = "" if network.base_model is network else f"{network.base_model_prefix}."
    _refuse_missing(model, {key for key in missing if key.startswith(body)})
    with _explained(model):
        decoder = checked(Decoder(model, network if head else network.base_model, tokenizer), head)
    _refuse_missing(model, missing if head else set())
    return decoder


def keep(key: Hashable, load: Callable[[], Loaded]) -> Loaded:
    """What `load` gives, kept until another key is asked for, and freed before that one loads."""
    if key not in _kept:
        if _kept:
            import torch

            _kept.clear()
            gc.collect()  # a network's hooks refer back to it
            torch.cuda.empty_cache()
        _kept[key] = load()
    return _kept[key]


def load_model(model: ModelSpec | ModelInfo, head: bool = True, device: str = "auto") -> Decoder:
    """Load and check a decoder, with or without its language-model head. The last one is kept."""
    info = model if isinstance(model, ModelInfo) else describe(model)
    require_libraries(info)
    device = pick_device(device)
    return keep((info, head, device), lambda: _load_decoder(info, head, device))


def load_tokenizer(model: ModelInfo) -> Decoder:
    """A model's tokenizer alone, as a `NoModel`. No weights are read."""
    require_libraries(model)
    import transformers

    from tomphi.models.no_model import NoModel

    folder = fetch(model)
    transformers.logging.set_verbosity_error()
    with _explained(model):
        local = {"trust_remote_code": False, "local_files_only": True}
        return NoModel(model, None, transformers.AutoTokenizer.from_pretrained(folder, **local))
