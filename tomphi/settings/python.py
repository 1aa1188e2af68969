"""Settings that come from Python, as the keys that a file would hold."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.settings.base import Settings
from tomphi.settings.models import ModelSpec, SettledName
from tomphi.tables.frames import ArraysPath, FramePath, frame_path

LONGEST_RANGE = 100_000  # a longer one is left for the key to refuse


def keys_of(study: object) -> dict[str, Any]:
    """Of loaded settings, only the keys that were given: some defaults follow other keys."""
    if isinstance(study, Settings):
        study = {key: value for key, value in study if key in study.model_fields_set}
    if not isinstance(study, Mapping):
        raise InputError(
            "study: must be a path, a dictionary of a study's keys, or what `load_study` returns; "
            f"not {type(study).__name__}"
        )
    return {str(key): _plain(value, str(key)) for key, value in study.items()}


def _plain(value: Any, key: str) -> Any:
    if isinstance(value, pd.DataFrame):
        return frame_path(value, key)
    if isinstance(value, FramePath):
        return frame_path(value.frame, key)  # it may have another place in its list by now
    if isinstance(value, os.PathLike) and not isinstance(value, ArraysPath):
        return os.fspath(value)
    if isinstance(value, np.generic | np.ndarray | pd.Index | pd.Series) and value.ndim < 2:
        value = value.tolist()
    if isinstance(value, list | tuple) or (isinstance(value, range) and not value[LONGEST_RANGE:]):
        return [_plain(item, f"{key}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, Mapping | Settings):
        table = {str(name): _plain(item, f"{key}.{name}") for name, item in dict(value).items()}
        if isinstance(value, ModelSpec) and isinstance(table["name"], str):
            table["name"] = SettledName(table["name"])
        return table
    return value
