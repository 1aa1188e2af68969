"""The reference has every command, option and public name, and no others."""

import inspect
import re
from pkgutil import resolve_name

import pytest
import typer

import tomphi
from tests.docs.pages import PAGES, sections
from tomphi import cli
from tomphi.studies.phi.followup.inspection import SampleView
from tomphi.studies.phi.tables import Tables

COMMANDS = typer.main.get_command(cli.build()).commands
ENTRIES = {t.strip("`"): text for t, text in sections(PAGES["docs/reference.md"], "###").items()}
USAGE = {t.split()[1]: f"{t}\n{text}" for t, text in ENTRIES.items() if t.startswith("tomphi ")}


def undocumented(names, text):
    return [name for name in names if not re.search(rf"`{name}[`(]", text)]


def test_every_command_has_an_entry():
    assert sorted(USAGE) == sorted(COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_entry_has_its_options(name):
    shown = [one for one in COMMANDS[name].params if not getattr(one, "hidden", False)]
    options = {o for one in shown for o in [*one.opts, *one.secondary_opts] if o.startswith("--")}
    assert set(re.findall(r"--\w[\w-]*", USAGE[name])) == options


def public(module):
    if hasattr(module, "__all__"):
        return module.__all__
    own = [n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
    return [name for name in own if not name.startswith("_")]


@pytest.mark.parametrize("path", ["", ".iit", ".series", ".cluster.api"])
def test_a_modules_entry_has_its_names_and_their_parameters(path):
    module, text = resolve_name(f"tomphi{path}"), ENTRIES[f"tomphi{path}"]
    assert undocumented(public(module), text) == []
    for name, listed in re.findall(r"(?m)^\| `(\w+)\((.*?)\)` \|", text):
        written = eval(f"lambda {listed}: None")
        ours, real = (
            [(one.name, one.default) for one in inspect.signature(function).parameters.values()]
            for function in (written, getattr(module, name))
        )
        assert ours == real, name


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (tomphi.Results, ENTRIES["tomphi.Results"]),
        (Tables, ENTRIES["tomphi.Results"]),
        (tomphi.Status, ENTRIES["tomphi.Status"]),
        (tomphi.iit.PhiResult, ENTRIES["tomphi.iit"]),
        (tomphi.series.SeriesPhi, ENTRIES["tomphi.series"]),
        (tomphi.series.Integration, ENTRIES["tomphi.series"]),
        (SampleView, PAGES["docs/outputs.md"]),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_results_entry_has_its_attributes(kind, text):
    names = set(getattr(kind, "__dataclass_fields__", ()))
    if kind not in (tomphi.iit.PhiResult, Tables):  # their methods are for tomphi itself
        names |= {name for name in dir(kind) if not name.startswith("_")}
    assert undocumented(sorted(names), text) == []
