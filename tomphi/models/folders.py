"""What a model's folder holds, and what it lacks."""

import hashlib
import json
from pathlib import Path
from typing import Any

HASHED_BYTES = 2**30
SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]
ADAPTER, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.*"


def read_config(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text(encoding="utf-8-sig")))


def folder_digest(folder: Path) -> str:
    """Hash a model's files; those over 1 GiB by size and time of change, to stay quick."""
    patterns = [*SMALL_FILES, *WEIGHTS, ADAPTER_WEIGHTS]
    paths = {path for pattern in patterns for path in folder.glob(pattern)}
    digest = hashlib.sha256()
    for path in sorted(paths | set(filter(Path.is_file, _indexed(folder) or []))):
        stat = path.stat()
        digest.update(f"{path.name} {stat.st_size} ".encode())
        if stat.st_size > HASHED_BYTES:
            digest.update(str(int(stat.st_mtime)).encode())
        else:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return "folder-" + digest.hexdigest()[:32]


def _indexed(folder: Path) -> list[Path] | None:
    """The files that the index of weights names, whatever they are called; None if unreadable."""
    try:
        names = read_config(folder / "model.safetensors.index.json")["weight_map"].values()
        return [folder / name for name in names]
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def whole_safetensors(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(min(length, 10**8)))
        end = max(entry["data_offsets"][1] for entry in header.values() if "data_offsets" in entry)
    except (ValueError, AttributeError):
        return False
    return bool(path.stat().st_size == 8 + length + end)


def other_format(names: list[str]) -> str | None:
    """What these files are instead of a whole model, and how to get one; None if unknown."""
    if ADAPTER in names:
        return (
            "it holds an adapter without its base model. Save the two as one model, with peft's "
            "AutoPeftModelForCausalLM.from_pretrained(ADAPTER).merge_and_unload()"
            ".save_pretrained(FOLDER), and save the tokenizer there too"
        )
    if any(name.lower().endswith(".gguf") for name in names):
        return (
            "it is in llama.cpp's GGUF format. Name the model that it was converted from, "
            'and set quantization = "4bit" or "8bit"'
        )
    return None


def lacking(folder: Path) -> str | None:
    """Why `folder` does not hold a whole model, or None."""
    weights = next((found for pattern in WEIGHTS if (found := list(folder.glob(pattern)))), [])
    index = folder / "model.safetensors.index.json"
    if index.is_file() and not (weights := _indexed(folder) or []):
        return f"{index} is damaged"
    if not weights:
        other = other_format([path.name for path in folder.glob("*")])
        return other or f"{folder} holds no weights (model.safetensors)"
    if (folder / ADAPTER).exists():
        weights += list(folder.glob(ADAPTER_WEIGHTS)) or [folder / "adapter_model.safetensors"]
    for path in sorted(set(weights)):
        if not path.is_file() or (path.suffix == ".safetensors" and not whole_safetensors(path)):
            return f"{path} is missing, cut short or damaged"
    if not any([*folder.glob("tokenizer*"), *folder.glob("vocab*")]):
        return f"{folder} holds no tokenizer"
    return None
