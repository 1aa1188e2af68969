"""Find the code of a kind of study, and read a study as the settings of its kind."""

from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tomphi.errors import InputError
from tomphi.registry import KINDS

if TYPE_CHECKING:
    from tomphi.runs.protocol import Study


def study_of(kind: object, source: object = "a study") -> "Study[Any, Any]":
    if not isinstance(kind, str) or kind not in KINDS:
        known = " or ".join(f'"{name}"' for name in KINDS)
        raise InputError(f"{source}: kind must be {known}, not {kind!r:.60}")
    study: Study[Any, Any] = import_module(KINDS[kind]).STUDY
    return study


def load_study(path: str | PathLike[str]) -> Any:
    """Read a study file as the settings of its kind: a `PhiStudy`, for one."""
    from tomphi.settings.toml import read_settings, read_toml

    path = Path(path)
    kind = read_toml(path).get("kind", next(iter(KINDS)))
    return read_settings(path, study_of(kind, path).settings)
