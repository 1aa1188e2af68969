"""Read a TOML settings file, or the same keys from Python, into a typed model."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from tomphi.errors import InputError
from tomphi.tables.text import suggestion

MAX_BYTES = 1_000_000
Model = TypeVar("Model", bound=BaseModel)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise OSError(0, f"a settings file may hold {MAX_BYTES:,} bytes at most")
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        repr(content)  # TOML allows numbers and depths that no later message could show
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: the encoding is not UTF-8; save it so") from None
    except (ValueError, RecursionError) as error:
        advice = 'In text, use straight quotes ("), and forward slashes in a path.'
        raise InputError(f"{path}: not valid TOML: {error}. {advice}") from None
    return content


def _explain(problem: Mapping[str, Any], model: type[BaseModel], in_file: bool) -> str:
    keys = [part for part in problem["loc"] if isinstance(part, str) and "[" not in part]
    name, cause = ".".join(keys), problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing":
        return f"the key {name!r} is required"
    if problem["type"] == "extra_forbidden":
        if problem["loc"][-1] in model.model_fields:
            where = "above the first [table] of the file" if in_file else "at the top level"
            return f"unknown key {name!r}; it belongs {where}"
        return f"unknown key {name!r}{suggestion(name, model.model_fields)}"
    if problem["type"] != "value_error":
        cause = f"{cause[0].lower()}{cause[1:]}, not {problem['input']!r:.60}"
    return f"{name}: {cause}" if name else cause


def validated(
    model: type[Model], keys: Mapping[str, Any], source: object, folder: Path | None = None
) -> Model:
    """The keys as a `model`, or an InputError whose lines begin with `source`, if there is one.

    Paths are relative to `folder`, that of the keys' file, or else to the working folder.
    """
    try:
        return model.model_validate(dict(keys), context={"folder": folder})
    except ValidationError as error:
        causes = dict.fromkeys(_explain(problem, model, bool(folder)) for problem in error.errors())
        lines = [f"{source}: {cause}" if source else cause for cause in causes]
        raise InputError("\n".join(lines[:10])) from error


def read_settings(path: Path, model: type[Model]) -> Model:
    """Read and validate a file. Paths in it are relative to its folder."""
    return validated(model, read_toml(path), path, path.absolute().parent)
