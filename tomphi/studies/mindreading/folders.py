"""What the commands that write a new folder of files have in common."""

from collections.abc import Iterable
from pathlib import Path

from tomphi.errors import InputError

START_MODEL = "HuggingFaceTB/SmolLM2-135M"  # for a new study file: it runs on any laptop


def refuse_existing(folder: Path, names: Iterable[str]) -> None:
    """The user may have edited what an earlier command wrote, so nothing is replaced."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder")
    for name in names:
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists; choose another folder, or remove it")
