"""Write the generated parts of docs/reference from the code: python -m tools.reference.

A part begins with a comment that names its source, and ends with <!-- end -->:

    <!-- commands -->                       the command line's help
    <!-- keys MODULE:CLASS -->              the keys of a settings file
    <!-- python MODULE[:CLASS] -NAME … -->  public names, but for those with a minus
"""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from tomphi import cli
from tomphi.network.method import Option

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
PART = re.compile(r"(<!-- (commands|keys|python)(.*?) -->\n).*?(<!-- end -->)", re.DOTALL)
SECTIONS = ("Args:", "Attributes:")


def commands() -> Iterator[str]:
    known = typer.main.get_command(cli.build()).commands  # type: ignore[attr-defined]
    for heading, homes in cli.COMMANDS.items():
        yield f"\n## {heading}"
        for name in " ".join(homes.values()).split():
            command = known[name]
            context = typer.Context(command, info_name=name)
            yield f"\n### tomphi {name}\n\n{command.help}\n"
            for form, text in filter(
                None, (one.get_help_record(context) for one in command.params)
            ):
                form = re.sub(r" <([a-z]+)[\w\[\] ]*>", partial(_value, form), form)
                text = re.sub(r"\[(default: [^];]*)?;? ?([^]]*)\]", _remark, text)
                yield f"- `{form}` {' '.join(text.split())}".rstrip()


def _value(form: str, kind: re.Match[str]) -> str:
    """What stands for an option's value, where help gives only its type."""
    names = {"int": " N", "float": " X", "path": " PATH"}
    return names.get(kind[1], " TEXT") if form.startswith("--") else ""


def _remark(bracket: re.Match[str]) -> str:
    """Of help's `[default: 4; 1<=x<=16]`, the default alone."""
    return f"({bracket[1]})" if bracket[1] else ""


def _notes(kind: type) -> dict[str, str]:
    """Each field of a class, with the docstring under it or else the comment beside it."""
    notes: dict[str, str] = {}
    for base in reversed(kind.__mro__):
        if not base.__module__.startswith("tomphi"):
            continue
        source = inspect.getsource(base)
        body = ast.parse(source).body[0].body  # type: ignore[attr-defined]
        for node, after in pairwise([*body, None]):
            if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
                note = source.splitlines()[(node.end_lineno or 0) - 1].partition("  # ")[2]
                if isinstance(after, ast.Expr):
                    note = ast.literal_eval(after.value)
                notes[node.target.id] = " ".join(note.split()) or notes.get(node.target.id, "")
    return notes


def _choices(annotation: Any) -> Iterator[Any]:
    for part in get_args(annotation):
        yield from [part] if get_origin(annotation) is Literal else _choices(part)


def _meaning(note: str, field: FieldInfo) -> str:
    text = note or next(item.help for item in field.metadata if isinstance(item, Option))
    choices = list(dict.fromkeys(map(json.dumps, _choices(field.annotation))))
    if any(choice not in text for choice in choices):
        text += f" Values: {', '.join(choices)}."
    return text


def keys(name: str) -> Iterator[str]:
    settings = resolve_name(name)
    notes = _notes(settings)
    defaults = {"method": "ensemble"}  # the field's own is what a shard's name leaves out
    for key in dict.fromkeys([*inspect.get_annotations(settings), *notes]):  # its own come first
        if (field := settings.model_fields.get(key)) is None:
            continue
        default = defaults.get(key, field.default)
        is_plain = isinstance(default, bool | int) or (
            isinstance(default, str | list | tuple) and 0 < len(json.dumps(default)) - 2 < 45
        )
        shown = f" (`{json.dumps(default)}`)" if is_plain else ""
        yield f"- `{key}`{shown}: {_meaning(notes[key], field)}"


def _prose(thing: Any) -> Iterator[str]:
    """A docstring as paragraphs, with its arguments as a list."""
    for block in filter(None, inspect.cleandoc(thing.__doc__ or "").split("\n\n")):
        head, _, rest = block.partition("\n")
        if head in SECTIONS:
            entries = re.findall(r"(?ms)^    (\w+): (.*?)(?=^    \w|\Z)", rest)
            yield "\n".join(f"- `{name}`: {' '.join(text.split())}" for name, text in entries)
        elif not block.startswith("    "):
            yield " ".join(block.split())


def _call(name: str, function: Any) -> str:
    parameters = [
        one.replace(annotation=one.empty)
        for one in inspect.signature(function).parameters.values()
        if one.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}".replace("'", '"')


def _members(kind: type, hidden: list[str]) -> Iterator[str]:
    is_told = "Attributes:" in (kind.__doc__ or "")
    fields = {name: note for name, note in _notes(kind).items() if not (is_told or name in hidden)}
    if bare := [f"`{name}`" for name, note in fields.items() if not note]:
        yield f"- {', '.join(bare)}"
    yield from (f"- `{name}`: {note}" for name, note in fields.items() if note)
    for name, member in vars(kind).items():
        if not name.startswith("_") and name not in [*hidden, *_notes(kind)] and member.__doc__:
            form = _call(name, member) if inspect.isfunction(member) else name
            yield f"- `{form}`: {' '.join(_prose(member))}"


def python(source: str, *without: str) -> Iterator[str]:
    home, hidden = resolve_name(source), [name.removeprefix("-") for name in without]
    public = {home.__name__: home}
    if inspect.ismodule(home):
        public = {name: getattr(home, name) for name in home.__all__ if name not in hidden}
    for name, thing in sorted(public.items(), key=lambda pair: inspect.isclass(pair[1])):
        if inspect.isclass(thing) or inspect.isfunction(thing):
            form = name if inspect.isclass(thing) else _call(name, thing)
            yield f"\n**`{form}`**\n" + "\n\n".join(_prose(thing))
        if inspect.isclass(thing) and (members := list(_members(thing, hidden))):
            yield "\n".join(["", *members])


def filled(page: str) -> str:
    def fill(part: re.Match[str]) -> str:
        write: Any = {"commands": commands, "keys": keys, "python": python}[part[2]]
        lines = "\n".join(write(*part[3].split())).strip().replace("2**n", "2ⁿ")
        return f"{part[1]}\n{lines}\n\n{part[4]}"

    return PART.sub(fill, page)


if __name__ == "__main__":
    for path in FOLDER.glob("*.md"):
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
