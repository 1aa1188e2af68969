"""Read a TOML settings file into a typed model, with messages that name the line."""

import difflib
import re
import tomllib
import typing
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from tomphi.errors import InputError
from tomphi.tables.encoding import check_encoding, decode, each_notice
from tomphi.tables.text import parser_limit

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_DIGITS = 100
_DECLARED = re.compile(rb"""(?m)^[ \t]*encoding[ \t]*=[ \t]*["']([\w -]+)["']""")
# A no-break space is a space, except within a string or a comment.
_QUOTED_OR_HARD_SPACE = re.compile(
    r'''("""(?:\\.|[^\\])*?"""|'{3}.*?'{3}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*)|\xa0''', re.DOTALL
)
Model = TypeVar("Model", bound=BaseModel)


def _text(path: Path) -> str:
    """A study's own `encoding` key holds for the study file too."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from error
    if len(raw) > MAX_BYTES:
        raise InputError(f"{path}: a settings file may hold {MAX_BYTES:,} bytes at most")
    encoding = None
    if declared := _DECLARED.search(raw):
        with suppress(InputError):  # validation refuses it, with its line
            encoding = check_encoding(declared[1].decode())
    text = decode(raw, path, encoding)
    text = re.sub(r"(?s)\A(\s*)```\w*(\n.*)```\s*\Z", r"\1\2", text)  # pasted from a page
    return _QUOTED_OR_HARD_SPACE.sub(lambda found: found[1] or " ", text)


def read_toml(path: Path) -> dict[str, Any]:
    """A look at a file's keys. Telling of a guessed encoding is left to `read_settings`."""
    with each_notice(times=0):
        return _parse(_text(path), path)


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        content = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1] if at else ""
        hint = ""
        if re.search("[“”‘’]", line):
            hint = '; use straight quotes (")'
        elif "\\" in line:
            hint = "; write a Windows path with forward slashes or in single quotes"
        raise InputError(f"{path}: not valid TOML: {error}{hint}") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: {parser_limit(error) or error}") from None
    for key, value in content.items():
        if cause := _excess(value):
            raise InputError(f"{_place(path, text, [key])}: {key}: {cause}")
    return content


def _excess(value: Any, depth: int = 0) -> str | None:
    """tomllib takes dotted keys and hexadecimal numbers of any length, which Python cannot show."""
    if depth > MAX_DEPTH:
        return "brackets or keys are nested too deep"
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return next(filter(None, (_excess(item, depth + 1) for item in items)), None)
    too_long = isinstance(value, int) and abs(value) >= 10**MAX_DIGITS
    return "a number has too many digits" if too_long else None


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


def _place(path: Path, text: str, keys: list[str]) -> str:
    """The file, and the line of the innermost of nested keys that the text spells out."""
    position, line = 0, None
    for key in keys:
        pattern = rf"""(?m)^[^#\n]*?(?<![\w-])(["']?{re.escape(key)}["']?\s*[=\].])"""
        if found := re.compile(pattern).search(text, text.rfind("\n", 0, position) + 1):
            position = found.start(1)
            line = text.count("\n", 0, position) + 1
    return f"{path}, line {line}" if line else str(path)


def _explain(problem: Mapping[str, Any], model: type[BaseModel], path: Path, text: str) -> str:
    location = problem["loc"]
    keys = [part for part in location if isinstance(part, str) and "[" not in part]
    name = ".".join(keys)
    place = _place(path, text, keys)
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
    text = _text(path)
    try:
        return model.model_validate(_parse(text, path), context={"folder": path.absolute().parent})
    except ValidationError as error:
        lines = dict.fromkeys(_explain(problem, model, path, text) for problem in error.errors())
        raise InputError("\n".join(list(lines)[:10])) from error
