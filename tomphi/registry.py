"""The study file: which texts, which models, which settings."""

from os import PathLike
from pathlib import Path
from typing import Any

from tomphi.errors import InputError


def load_study(path: str | PathLike[str]) -> Any:
    """Read a study file as a `PhiStudy` or, by its `kind`, a `MindreadingStudy`."""
    from tomphi.settings.toml import read_settings, read_toml

    path = Path(path)
    kind = read_toml(path).get("kind", "phi")
    if kind == "phi":
        from tomphi.studies.phi.settings import PhiStudy

        return read_settings(path, PhiStudy)
    if kind == "mindreading":
        from tomphi.studies.mindreading.settings import MindreadingStudy

        return read_settings(path, MindreadingStudy)
    raise InputError(f'{path}: kind must be "phi" or "mindreading", not {kind!r}')
