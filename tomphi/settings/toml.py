"""Read a TOML settings file into a typed model, with messages that name the line."""

import codecs
import difflib
import re
import tomllib
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from tomphi.errors import InputError

MAX_BYTES = 1_000_000
# A no-break space is a space, except within a string or a comment.
_QUOTED_OR_HARD_SPACE = re.compile(
    r'''("""(?:\\.|[^\\])*?"""|'{3}.*?'{3}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*)|\xa0''', re.DOTALL
)
Model = TypeVar("Model", bound=BaseModel)


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from error
    if len(raw) > MAX_BYTES:
        raise InputError(f"{path}: a settings file may hold {MAX_BYTES:,} bytes at most")
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
    text = re.sub(r"\r+\n?", "\n", text).rstrip("\x1a")
    text = re.sub(r"(?s)\A(\s*)```\w*(\n.*)```\s*\Z", r"\1\2", text)  # pasted from a page
    return _QUOTED_OR_HARD_SPACE.sub(lambda found: found[1] or " ", text)


def read_toml(path: Path) -> dict[str, Any]:
    text = _text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1] if at else ""
        hint = ""
        if re.search("[“”‘’]", line):
            hint = '; use straight quotes (")'
        elif "\\" in line:
            hint = "; write a Windows path with forward slashes or in single quotes"
        raise InputError(f"{path}: not valid TOML: {error}{hint}") from error


def _tables(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _tables(argument)


def _keys_beside(model: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    for part in location[:-1]:
        if isinstance(part, str) and part in model.model_fields:
            model = next(_tables(model.model_fields[part].annotation), model)
    return list(model.model_fields)


def _line_of(text: str, keys: list[str]) -> int | None:
    """The line of the innermost of nested keys that the text spells out."""
    position, line = 0, None
    for key in keys:
        pattern = rf"""(?m)^[^#\n]*?(?<![\w-])(["']?{re.escape(key)}["']?\s*[=\].])"""
        if found := re.compile(pattern).search(text, text.rfind("\n", 0, position) + 1):
            position = found.start(1)
            line = text.count("\n", 0, position) + 1
    return line


def _explain(problem: Mapping[str, Any], model: type[BaseModel], path: Path, text: str) -> str:
    location = problem["loc"]
    keys = [part for part in location if isinstance(part, str) and "[" not in part]
    name = ".".join(keys)
    line = _line_of(text, keys)
    place = f"{path}, line {line}" if line else str(path)
    if problem["type"] == "extra_forbidden":
        known = _keys_beside(model, location)
        near = difflib.get_close_matches(keys[-1].lower(), known, n=1)
        if len(keys) > 1 and keys[-1] in model.model_fields:
            advice = "it belongs above the first [table] of the file"
        else:
            advice = f"did you mean {near[0]!r}?" if near else f"known keys: {', '.join(known)}"
        return f"{place}: unknown key {name!r}; {advice}"
    if problem["type"] == "missing":
        return f"{place}: the key {name!r} is required"
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] != "value_error":
        cause = f"{cause[0].lower()}{cause[1:]}, not {problem['input']!r:.60}"
    return f"{place}: {name}: {cause}" if name else f"{place}: {cause}"


def read_settings(path: Path, model: type[Model]) -> Model:
    """Read and validate a file. Paths in it are relative to its folder."""
    try:
        return model.model_validate(read_toml(path), context={"folder": path.absolute().parent})
    except ValidationError as error:
        text = _text(path)
        lines = dict.fromkeys(_explain(problem, model, path, text) for problem in error.errors())
        raise InputError("\n".join(list(lines)[:10])) from error
