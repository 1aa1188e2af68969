"""What a model's folder holds, and what it lacks."""

import hashlib
import json
import re
import zipfile
from pathlib import Path
from typing import Any

HASHED_BYTES = 2**30
SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]
ADAPTER, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.*"
Tensors = dict[str, tuple[str, list[int]]]  # by name: safetensors' name for its type, and its shape


def read_config(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text(encoding="utf-8-sig")))


def folder_digest(folder: Path) -> str:
    """Hash a model's files; those over 1 GiB by size and time of change, to stay quick."""
    patterns = [*SMALL_FILES, *WEIGHTS, ADAPTER_WEIGHTS]
    paths = {path for pattern in patterns for path in folder.glob(pattern)}
    digest = hashlib.sha256()
    for path in sorted(paths | set(filter(Path.is_file, _weights(folder)))):
        stat = path.stat()
        digest.update(f"{path.name} {stat.st_size} ".encode())
        if stat.st_size > HASHED_BYTES:
            digest.update(str(int(stat.st_mtime)).encode())
        else:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return "folder-" + digest.hexdigest()[:32]


def _weights(folder: Path) -> list[Path]:
    """The files that must be there: those that an index names, whatever they are called.

    The index stands for them if it is unreadable, or if there are shards without it.
    """
    for pattern in WEIGHTS:
        index, present = folder / f"{pattern.replace('*', '')}.index.json", [*folder.glob(pattern)]
        if index.is_file() or (present and all(re.search(r"-of-\d+$", p.stem) for p in present)):
            try:
                names = read_config(index)["weight_map"].values()
                return sorted({folder / name for name in names}) or [index]
            except (OSError, ValueError, KeyError, TypeError, AttributeError):
                return [index]
        if present:
            return sorted(present)
    return []


def _header(path: Path) -> dict[str, Any] | None:
    """A safetensors file's entry for each tensor; None unless the file is whole."""
    try:
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(min(length, 10**8)))
        entries = {name: entry for name, entry in header.items() if name != "__metadata__"}
        end = max(entry["data_offsets"][1] for entry in entries.values())
    except (OSError, ValueError, AttributeError, KeyError, TypeError):
        return None
    return entries if path.stat().st_size == 8 + length + end else None


def is_whole(path: Path) -> bool:
    """Of a file of weights. torch's oldest format is no zip file, and shows a cut on loading."""
    if path.suffix == ".safetensors":
        return _header(path) is not None
    if path.suffix == ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(1) == b"\x80" or zipfile.is_zipfile(file)


def stored_tensors(folder: Path) -> Tensors:
    """Every tensor of a model; none if a file is lacking, or is not in safetensors' format."""
    tensors: Tensors = {}
    for path in _weights(folder):
        if path.suffix != ".safetensors" or not (header := _header(path)):
            return {}
        tensors |= {name: (entry["dtype"], entry["shape"]) for name, entry in header.items()}
    return tensors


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
    if not (weights := _weights(folder)):
        other = other_format([path.name for path in folder.glob("*")])
        return other or f"{folder} holds no weights (model.safetensors)"
    if (folder / ADAPTER).exists():
        weights += list(folder.glob(ADAPTER_WEIGHTS)) or [folder / "adapter_model.safetensors"]
    for path in weights:
        if not is_whole(path):
            return f"{path} is missing, cut short or damaged"
    if not any([*folder.glob("tokenizer*"), *folder.glob("vocab*")]):
        return f"{folder} holds no tokenizer"
    return None
