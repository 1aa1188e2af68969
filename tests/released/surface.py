"""What the tomphi that is imported offers a program: its names, flags and keys.

Run as a script under a released version, it prints that version's surface as JSON.
"""

import ast
import inspect
import json
import re
from importlib import import_module
from pathlib import Path
from typing import get_type_hints

import typer

import tomphi
from tomphi import cli

KINDS = {
    inspect.Parameter.KEYWORD_ONLY: "/",
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.VAR_KEYWORD: "**",
}
SETTINGS = [
    "tomphi.study.phi:PhiStudy",
    "tomphi.study.mindreading:MindreadingStudy",
    "tomphi.cluster.profile:Profile",
]


def resolve(name):
    """The object named "module:Class.member". A field of a class gives its name."""
    module, _, path = name.partition(":")
    found = import_module(module)
    for part in path.split("."):
        fields = {*getattr(found, "__dataclass_fields__", ()), *getattr(found, "model_fields", ())}
        found = part if inspect.isclass(found) and part in fields else getattr(found, part)
    return found


def _type(annotation):
    return re.sub(r"[a-zA-Z_]\w*\.|'", "", inspect.formatannotation(annotation))


def signature_of(thing):
    """Each as "name" or "name=default", and last the result's type. None for a value.

    "/" marks one that is keyword-only.
    """
    thing = getattr(thing, "py_func", thing)
    if not (inspect.isroutine(thing) or inspect.isclass(thing)):
        return None
    try:
        signature = inspect.signature(thing)
    except (TypeError, ValueError):  # a cached property, or a class of Python's own
        return None

    def default(value):
        plain = value is None or isinstance(value, bool | int | float | str)
        return "" if value is inspect.Parameter.empty else f"={value!r:.30}" if plain else "=..."

    own = signature.parameters.values()
    found = [KINDS.get(one.kind, "") + one.name + default(one.default) for one in own]
    return [*found, "" if inspect.isclass(thing) else _type(signature.return_annotation)]


def _defined(body, in_class=False):
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
            if isinstance(node, ast.ClassDef):
                yield from (f"{node.name}.{member}" for member in _defined(node.body, True))
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in getattr(node, "targets", None) or [node.target]:
                yield from (one.id for one in ast.walk(target) if isinstance(one, ast.Name))


def _imported(body):
    for node in body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tomphi"):
            yield from (alias.asname or alias.name for alias in node.names)


def names():
    """By module: all that it defines, lists in `__all__` or, as a package, imports."""
    root, found = Path(tomphi.__file__).parent, {}
    for path in sorted(set(root.rglob("*.py")) - {root / "__main__.py"}):
        module = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        module, body = module.removesuffix(".__init__"), ast.parse(path.read_bytes()).body
        exported = getattr(import_module(module), "__all__", [])
        own = [*_defined(body), *exported, *(_imported(body) if path.stem == "__init__" else ())]
        public = [name for name in own if "._" not in f".{name}"]
        found[module] = {}
        for name in public:
            try:
                found[module][name] = signature_of(resolve(f"{module}:{name}"))
            except AttributeError:  # only annotated, and set on each instance
                continue
    return found


def commands():
    """By command, each argument and flag: its type or choices, its default, and if it is needed."""
    group, found = typer.main.get_command(cli.build()), {}
    for name, command in {"": group, **group.commands}.items():
        found[name], position = {}, 0
        for one in command.params:
            flags = [*one.opts, *one.secondary_opts]
            if one.param_type_name == "argument":
                flags, position = [f"argument {position}"], position + 1
            takes = _type(get_type_hints(inspect.unwrap(command.callback))[one.name])
            for flag in flags:
                found[name][flag] = {
                    "takes": takes.removesuffix(" | None"),
                    "default": None if one.required else str(one.default),
                    "required": one.required,
                    "minimum": one.min,
                    "maximum": one.max,
                }
    return found


def keys():
    """By table of a study file or a site profile, the JSON schema of each key."""
    found = {}
    for name in SETTINGS:
        whole = resolve(name).model_json_schema()
        for title, table in {whole["title"]: whole, **whole.get("$defs", {})}.items():
            found[title] = {
                key: {k: v for k, v in schema.items() if k not in ("title", "description")}
                | {"required": key in table.get("required", [])}
                for key, schema in table.get("properties", {}).items()
            }
    return found


if __name__ == "__main__":
    parts = {"names": names(), "commands": commands(), "keys": keys()}
    listed = {module: getattr(import_module(module), "__all__", []) for module in parts["names"]}
    parts["exported"] = {module: own for module, own in listed.items() if own}
    lines = {
        part: ",\n".join(f"{json.dumps(key)}: {json.dumps(one)}" for key, one in table.items())
        for part, table in parts.items()
    }
    print("{" + ",\n".join(f'"{part}": {{\n{text}\n}}' for part, text in lines.items()) + "}")
