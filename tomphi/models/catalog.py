"""What can be known of a model without torch: its revision, its shape and its files."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tomphi.errors import InputError
from tomphi.study.models import ModelSpec

HASHED_BYTES = 2**30
SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]


@dataclass(frozen=True)
class ModelInfo:
    """A model pinned to one revision: a hub commit, or a digest of a folder's files."""

    name: str
    label: str
    revision: str
    quantization: str | None
    dtype: str
    depth: int
    width: int
    context: int | None
    parameters: int
    requested_revision: str | None = None
    unquantized: int = 0  # the parameters that bitsandbytes leaves alone

    @property
    def is_folder(self) -> bool:
        return os.path.isabs(self.name)

    @property
    def identity(self) -> list[Any]:
        """All that decides the model's outputs; not where it is kept or what it is called."""
        return [self.revision, self.quantization, self.dtype]

    @property
    def weight_bytes(self) -> float:
        whole = 4 if self.dtype == "float32" else 2
        packed = {"4bit": 0.5625, "8bit": 1.0}.get(self.quantization or "", whole)
        return whole * self.unquantized + packed * (self.parameters - self.unquantized)

    @property
    def memory_gb(self) -> float:
        """An estimate of the memory for the weights, with a fifth more for activations."""
        return 1.2 * self.weight_bytes / 1e9 + 0.5


def _unavailable(name: str, error: Exception) -> InputError:
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if "GatedRepoError" in kinds:
        cause = "it is gated: accept its terms on huggingface.co and run `hf auth login`"
    elif "RevisionNotFoundError" in kinds:
        cause = "the hub has no such revision"
    elif kinds & {"RepositoryNotFoundError", "HFValidationError"}:
        cause = "it is neither a folder nor a model on the hub that you may read"
    elif kinds & {"LocalEntryNotFoundError", "OfflineModeIsEnabled"}:
        cause = (
            "it is not a folder, it is not downloaded, and the hub did not supply it; "
            "check the name, and run `tomphi prefetch` where there is a network"
        )
    else:
        cause = str(error).strip().split("\n")[0]
    return InputError(f"model {name!r} cannot be loaded: {cause}")


def hub_file(name: str, revision: str | None, filename: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, filename, revision=revision))
    except Exception as error:  # the hub client raises its HTTP library's errors too
        raise _unavailable(name, error) from error


def folder_digest(folder: Path) -> str:
    """Hash a model's files; those over 1 GiB by size and time of change, to stay quick."""
    digest = hashlib.sha256()
    for path in sorted(
        {path for pattern in SMALL_FILES + WEIGHTS for path in folder.glob(pattern)}
    ):
        stat = path.stat()
        digest.update(f"{path.name} {stat.st_size} ".encode())
        if stat.st_size > HASHED_BYTES:
            digest.update(str(int(stat.st_mtime)).encode())
        else:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return "folder-" + digest.hexdigest()[:32]


def _first(config: dict[str, Any], *names: str) -> Any:
    return next((config[name] for name in names if config.get(name)), None)


def _parameters(config: dict[str, Any], depth: int, width: int) -> tuple[int, int]:
    """Count a transformer's weights from its shape, and those outside its linear layers.

    Those are the embeddings, and experts, which transformers stacks. Only estimates use either.
    """
    gated = 3 if config.get("hidden_act") in ("silu", "swish") else 2
    inner = _first(config, "intermediate_size", "n_inner", "ffn_dim") or 4 * width
    experts = _first(config, "num_local_experts", "num_experts") or 1
    heads = _first(config, "num_attention_heads", "n_head") or 1
    shared = (config.get("num_key_value_heads") or heads) / heads
    attention = depth * (2 + 2 * shared) * width**2
    forward = depth * gated * width * inner * experts
    copies = 1 if config.get("tie_word_embeddings", True) else 2
    tables = copies * config.get("vocab_size", 0) * width
    return int(attention + forward + tables), int(tables + forward * (experts > 1))


def describe(spec: ModelSpec, pinned: ModelInfo | None = None) -> ModelInfo:
    """Pin a model and read its shape. `pinned` holds a run to the commit that it began with."""
    if os.path.isabs(spec.name):
        path = Path(spec.name) / "config.json"
        if not path.is_file():
            raise InputError(f"model {spec.label!r} cannot be loaded: there is no {path}")
        revision = folder_digest(path.parent)
    else:
        wanted = spec.revision
        if pinned and (pinned.name, pinned.requested_revision) == (spec.name, spec.revision):
            wanted = pinned.revision
        path = hub_file(spec.name, wanted, "config.json")
        revision = path.parent.name
    try:
        config = json.loads(path.read_text(encoding="utf-8-sig"))
        config = {**config, **config.get("text_config", {})}
        depth = int(_first(config, "num_hidden_layers", "n_layer", "num_layers", "n_layers"))
        width = int(_first(config, "hidden_size", "n_embd", "d_model", "n_embed", "dim"))
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"model {spec.label!r} cannot be loaded: {path} gives no depth and width"
        ) from error
    architecture = " ".join(config.get("architectures") or [])
    if config.get("is_encoder_decoder") or "MaskedLM" in architecture:
        raise InputError(f"model {spec.label!r} is not a decoder: it is a {architecture}")
    parameters, unquantized = _parameters(config, depth, width)
    return ModelInfo(
        name=spec.name,
        label=spec.label,
        revision=revision,
        quantization=spec.quantization,
        dtype=spec.dtype,
        depth=depth,
        width=width,
        context=_first(config, "max_position_embeddings", "n_positions", "max_seq_len"),
        parameters=parameters,
        unquantized=unquantized,
        requested_revision=spec.revision,
    )


def _whole_safetensors(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(min(length, 10**8)))
        end = max(entry["data_offsets"][1] for entry in header.values() if "data_offsets" in entry)
    except (ValueError, AttributeError):
        return False
    return bool(path.stat().st_size == 8 + length + end)


def _lacking(folder: Path) -> str | None:
    """Why `folder` does not hold a whole model, or None."""
    weights = next((found for pattern in WEIGHTS if (found := list(folder.glob(pattern)))), [])
    if not weights:
        return f"{folder} holds no weights (model.safetensors)"
    index = folder / "model.safetensors.index.json"
    if index.is_file():
        try:
            weights = [
                folder / one for one in json.loads(index.read_bytes())["weight_map"].values()
            ]
        except (ValueError, KeyError, TypeError, AttributeError):
            return f"{index} is damaged"
    for path in sorted(set(weights)):
        if not path.is_file() or (path.suffix == ".safetensors" and not _whole_safetensors(path)):
            return f"{path} is missing, cut short or damaged"
    if not any([*folder.glob("tokenizer*"), *folder.glob("vocab*")]):
        return f"{folder} holds no tokenizer"
    return None


def hub_cache() -> Path:
    """Where the hub's client keeps models: HF_HUB_CACHE, else under HF_HOME."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE).absolute()


def stored_at(model: ModelInfo, cache: Path | None = None) -> Path:
    """The folder that holds the model, or will once it is fetched."""
    if model.is_folder:
        return Path(model.name)
    repository = f"models--{model.name.replace('/', '--')}"
    return (cache or hub_cache()) / repository / "snapshots" / model.revision


def require_cached(model: ModelInfo, cache: Path | None = None) -> Path:
    """The folder that holds the whole model. Nothing is downloaded or written."""
    folder = stored_at(model, cache)
    if cause := _lacking(folder):
        advice = "" if model.is_folder else "; run `tomphi prefetch` where there is a network"
        raise InputError(f"model {model.label!r} cannot be loaded: {cause}{advice}")
    return folder


def fetch(model: ModelInfo, cache: Path | None = None) -> Path:
    """The folder that holds the whole model, downloading what the cache lacks."""
    folder = stored_at(model, cache)
    if model.is_folder or ((folder / "tokenizer_config.json").exists() and not _lacking(folder)):
        return require_cached(model, cache)
    from huggingface_hub import constants, snapshot_download

    if constants.HF_HUB_OFFLINE:
        return require_cached(model, cache)
    for path in folder.glob("*.safetensors"):
        if path.exists() and not _whole_safetensors(path):
            path.resolve().unlink()  # the hub's client would take it for downloaded
    for pattern in WEIGHTS:
        try:
            snapshot_download(
                model.name,
                revision=model.revision,
                cache_dir=cache,
                allow_patterns=[*SMALL_FILES, pattern],
                ignore_patterns=["*/*"],
            )
        except Exception as error:
            if _lacking(folder):
                raise _unavailable(model.name, error) from error
        if not _lacking(folder):
            break
    return require_cached(model, cache)


def count_tokens(model: ModelInfo, texts: list[str]) -> list[int] | None:
    """Each text's tokens, less the start token; None if no tokenizer can be run here."""
    from tokenizers import Tokenizer

    try:
        path = Path(model.name) / "tokenizer.json"
        if not model.is_folder:
            path = hub_file(model.name, model.revision, "tokenizer.json")
        tokenizer = Tokenizer.from_file(str(path))
    except Exception:  # tokenizers raises bare Exception; extraction checks lengths again
        return None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return [len(tokenizer.encode(text, add_special_tokens=False)) for text in texts]


def check_length(model: ModelInfo, tokens: int, place: str) -> None:
    """Refuse a text of `tokens` tokens, start token included, that the model cannot hold."""
    if model.context is not None and tokens > model.context:
        raise InputError(
            f"{place}: the text has {tokens:,} tokens, and the context of "
            f"{model.label} holds {model.context:,}; shorten it or leave it out"
        )
