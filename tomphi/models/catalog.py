"""What can be known of a model without torch: its revision, its shape and its files."""

import importlib.util
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tomphi.errors import InputError
from tomphi.models import checkpoint
from tomphi.models.architecture import read_architecture
from tomphi.models.checkpoint import first
from tomphi.models.folders import (
    ADAPTER_WEIGHTS,
    SMALL_FILES,
    WEIGHTS,
    folder_digest,
    is_whole,
    lacking,
    other_format,
    read_config,
    stored_tensors,
)
from tomphi.models.hub import hub_file, hub_tensors, repository_folder, unavailable
from tomphi.settings.models import NO_MODEL, RANDOM_WEIGHTS, Baseline, ModelSpec

ARRAYS = "arrays"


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
    parameters: int  # of its text model
    requested_revision: str | None = None
    unquantized: int = 0  # the parameters that stay whole in 4 or 8 bits
    towers: int = 0  # the parameters for images and sound, which may be loaded too
    stored_bits: int | None = None  # of a model that is stored quantised, and is held so
    baseline: str | None = None
    baseline_seed: int | None = None
    heads: int | None = None  # of attention, in one layer

    @property
    def is_arrays(self) -> bool:
        """Whether it only stands for states that the user gave, and cannot be loaded."""
        return self.revision == ARRAYS

    @property
    def is_folder(self) -> bool:
        return os.path.isabs(self.name)

    @property
    def author(self) -> str:
        """What a table of texts that it wrote calls it."""
        return f"{self.label}@{self.revision.removeprefix('folder-')[:10]}"

    @property
    def identity(self) -> list[Any]:
        """All that decides the model's outputs; not where it is kept or what it is called."""
        taken_away = [self.baseline, self.baseline_seed] if self.baseline else []
        return [self.revision, self.quantization, self.dtype, *taken_away]

    @property
    def weight_bytes(self) -> float:
        if self.baseline == NO_MODEL:
            return 0.0
        whole = 4 if self.dtype == "float32" else 2
        bits = int(self.quantization[0]) if self.quantization else self.stored_bits or 8 * whole
        packed = bits / 8 + (4 / 64 if bits < 8 else 0)  # a float32 scales each 64 weights
        kept_whole = self.unquantized + self.towers
        return whole * kept_whole + packed * (self.parameters - self.unquantized)

    @property
    def drawing_gb(self) -> float:
        """Random weights are drawn whole on the CPU, wherever and however they are then kept."""
        whole = 4 if self.dtype == "float32" else 2
        return whole * self.parameters / 1e9 * (self.baseline == RANDOM_WEIGHTS)

    @property
    def memory_gb(self) -> float:
        """An estimate of the memory for the weights, with a fifth more for activations."""
        return 1.2 * self.weight_bytes / 1e9 + 0.5


def _pin(spec: ModelSpec, pinned: ModelInfo | None) -> tuple[Path, str]:
    """The model's config.json, and its revision."""
    if not os.path.isabs(spec.name):
        wanted = spec.revision
        if pinned and (pinned.name, pinned.requested_revision) == (spec.name, spec.revision):
            wanted = pinned.revision
        path = hub_file(spec.name, wanted, "config.json")
        return path, path.parent.name
    path = Path(spec.name) / "config.json"
    if not path.is_file():
        other = other_format([spec.name, *(one.name for one in path.parent.glob("*"))])
        raise InputError(f"model {spec.label!r} cannot be loaded: {other or f'there is no {path}'}")
    if spec.revision:
        raise InputError(
            f"model {spec.label!r} is a folder, which holds one revision; leave `revision` out"
        )
    return path, folder_digest(path.parent)


def _refuse_other_uses(spec: ModelSpec, config: dict[str, Any]) -> None:
    architecture = " ".join(config.get("architectures") or [])
    if config.get("is_encoder_decoder") or "MaskedLM" in architecture:
        raise InputError(f"model {spec.label!r} is not a decoder: it is a {architecture}")
    packed = config.get("quantization_config")
    if spec.quantization and packed and not packed.get(f"load_in_{spec.quantization}"):
        raise InputError(
            f"model {spec.label!r} is stored quantised, and not as {spec.quantization}; "
            "leave `quantization` out"
        )
    if isinstance(spec, Baseline) and spec.baseline == RANDOM_WEIGHTS and packed:
        raise InputError(
            f"baselines: {spec.name} is stored quantised, so it has no form with random weights; "
            "name the whole model, with `quantization`"
        )


def describe(spec: ModelSpec, pinned: ModelInfo | None = None) -> ModelInfo:
    """Pin a model and read its shape. `pinned` holds a run to the commit that it began with."""
    path, revision = _pin(spec, pinned)
    tensors = stored_tensors(path.parent)
    if not tensors and not os.path.isabs(spec.name):
        tensors = hub_tensors(spec.name, revision)
    try:
        config = checkpoint.text_config(path.parent)
        depth = int(first(config, "num_hidden_layers", "n_layer", "num_layers", "n_layers"))
        width = int(first(config, "hidden_size", "n_embd", "d_model", "n_embed", "dim"))
        if tensors:
            size = checkpoint.size_of_tensors(config, tensors)
        else:
            size = checkpoint.size_by_shape(config, depth, width)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"model {spec.label!r} cannot be loaded: {path} gives no depth and width"
        ) from error
    if cause := checkpoint.fault(config, tensors):
        raise InputError(f"model {spec.label!r} cannot be loaded: {cause}")
    _refuse_other_uses(spec, config)
    held_packed = checkpoint.packing(config) in checkpoint.AS_STORED
    return ModelInfo(
        name=spec.name,
        label=spec.label,
        revision=revision,
        quantization=spec.quantization,
        dtype=spec.dtype,
        depth=depth,
        width=width,
        context=first(config, "max_position_embeddings", "n_positions", "max_seq_len"),
        parameters=size.parameters,
        unquantized=size.unquantized,
        towers=size.towers,
        stored_bits=checkpoint.stored_bits(config) if held_packed else None,
        baseline=spec.baseline if isinstance(spec, Baseline) else None,
        baseline_seed=spec.baseline_seed if isinstance(spec, Baseline) else None,
        requested_revision=spec.revision,
        heads=first(config, "num_attention_heads", "n_head", "num_heads", "n_heads"),
    )


def hub_cache() -> Path:
    """Where the hub's client keeps models: HF_HUB_CACHE, else under HF_HOME."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE).absolute()


def stored_at(model: ModelInfo, cache: Path | None = None) -> Path:
    """The folder that holds the model, or will once it is fetched."""
    if model.is_folder:
        return Path(model.name)
    return repository_folder(model.name, cache or hub_cache()) / "snapshots" / model.revision


def require_cached(model: ModelInfo, cache: Path | None = None) -> Path:
    """The folder that holds the whole model. Nothing is downloaded or written."""
    folder = stored_at(model, cache)
    if cause := lacking(folder):
        advice = "" if model.is_folder else "; run `tomphi prefetch` where there is a network"
        raise InputError(f"model {model.label!r} cannot be loaded: {cause}{advice}")
    return folder


def fetch(model: ModelInfo, cache: Path | None = None) -> Path:
    """The folder that holds the whole model, downloading what the cache lacks."""
    folder = stored_at(model, cache)
    if model.is_folder or ((folder / "tokenizer_config.json").exists() and not lacking(folder)):
        return require_cached(model, cache)
    from huggingface_hub import hf_hub_download, is_offline_mode, snapshot_download

    if is_offline_mode():
        return require_cached(model, cache)
    place: dict[str, Any] = {"repo_id": model.name, "revision": model.revision, "cache_dir": cache}
    # The small files come first, so that a download whose weights are whole is whole.
    for wanted in [SMALL_FILES, *([pattern, ADAPTER_WEIGHTS] for pattern in WEIGHTS)]:
        try:
            snapshot_download(**place, allow_patterns=wanted, ignore_patterns=["*/*"])
            for path in (path for pattern in WEIGHTS for path in folder.glob(pattern)):
                if path.exists() and not is_whole(path):
                    hf_hub_download(**place, filename=path.name, force_download=True)
        except Exception as error:
            if lacking(folder):
                raise unavailable(model.name, error, model.revision) from error
        if not lacking(folder):
            break
        if wanted is SMALL_FILES and importlib.util.find_spec("transformers"):
            read_architecture(folder, model.label)  # to refuse it before the long download
    return require_cached(model, cache)


def _small_file(model: ModelInfo, name: str) -> Path:
    return Path(model.name, name) if model.is_folder else hub_file(model.name, model.revision, name)


def no_chat_template(model: ModelInfo) -> InputError:
    return InputError(
        f"model {model.label!r} has no chat template, so it cannot follow an instruction; "
        "use an instruction model"
    )


def check_chat_template(model: ModelInfo) -> None:
    """Refuse a model whose files show that it has none. Loading it settles any doubt."""
    try:
        if read_config(_small_file(model, "tokenizer_config.json")).get("chat_template"):
            return
    except (InputError, OSError, ValueError):
        return
    with suppress(InputError):
        if _small_file(model, "chat_template.jinja").is_file():
            return
    raise no_chat_template(model)


def count_tokens(model: ModelInfo, texts: list[str]) -> list[int] | None:
    """Each text's tokens, less the start token; None if no tokenizer can be run here."""
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_file(str(_small_file(model, "tokenizer.json")))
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


def sizes_for_a_trend(models: Iterable[ModelInfo]) -> list[int]:
    """Their distinct counts of parameters, if there are the three that a trend takes; or none."""
    sizes = sorted({model.parameters for model in models})
    return sizes if len(sizes) >= 3 else []
