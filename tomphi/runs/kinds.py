"""Find the code of a kind of study, and read a study as the settings of its kind."""

from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tomphi.errors import InputError
from tomphi.registry import KINDS

if TYPE_CHECKING:
    from collections.abc import Mapping

    from tomphi.runs.protocol import Study
    from tomphi.settings.base import Settings

StudySource: TypeAlias = "str | PathLike[str] | Mapping[str, Any] | Settings"


def study_of(kind: object, source: object = "a study") -> "Study[Any, Any]":
    """The code of a kind of study. An unknown `kind` is refused, as that of `source`."""
    if not isinstance(kind, str) or kind not in KINDS:
        known = " or ".join(f'"{name}"' for name in KINDS)
        raise InputError(f"{source}: kind must be {known}, not {kind!r:.60}")
    study: Study[Any, Any] = import_module(KINDS[kind]).STUDY
    return study


def path_of(study: StudySource) -> Path | None:
    """That of a study file or a run folder; None for a study that is in memory."""
    return Path(study) if isinstance(study, str | PathLike) else None


def load_study(path: StudySource) -> Any:
    """Read a study and validate its keys. Its tables are not read yet.

    Args:
        path: A study file. A dictionary of its keys, or an earlier result, is taken too.

    Returns:
        The settings of the study's kind, with an attribute for each key. `run`, `check` and `plan`
        take them, also after `.model_copy(update={"seeds": [1, 2]})`.
    """
    from tomphi.settings.toml import read_toml, validated

    if file := path_of(path):
        keys = read_toml(file)
    else:
        from tomphi.settings.python import keys_of  # it loads pandas

        keys = keys_of(path)
    model = study_of(keys.get("kind", next(iter(KINDS))), file or "study").settings
    settings = validated(model, keys, file, file and file.absolute().parent)
    settings.model_fields_set.intersection_update(keys)  # a validator may have filled in others
    return settings
