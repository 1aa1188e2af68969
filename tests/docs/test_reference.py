"""The reference is what the code says today, and leaves out no command, key or public name."""

import json
import re
from pkgutil import resolve_name

import pytest
import typer

import tomphi
from tests.docs.pages import PAGES, sections
from tomphi import cli
from tomphi.settings.models import ModelSpec
from tomphi.studies.mindreading.settings import MindreadingStudy
from tomphi.studies.phi.followup.inspection import SampleView
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.tables import Tables
from tomphi.studies.series.settings import SeriesStudy
from tools.reference import filled

COMMANDS = typer.main.get_command(cli.build()).commands
USAGE = sections(PAGES["docs/reference/commands.md"], "###")
PYTHON = PAGES["docs/reference/python.md"]


def undocumented(names, text):
    return [name for name in names if not re.search(rf"`{name}[`(]", text)]


@pytest.mark.parametrize("name", ["commands", "settings", "python"])
def test_a_generated_page_is_up_to_date(name):
    page = PAGES[f"docs/reference/{name}.md"]
    assert filled(page) == page, "run python -m tools.reference"


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_entry_has_its_options(name):
    shown = [one for one in COMMANDS[name].params if not getattr(one, "hidden", False)]
    options = {o for one in shown for o in [*one.opts, *one.secondary_opts] if o.startswith("--")}
    forms = " ".join(re.findall(r"(?m)^- `(.*?)`", USAGE[f"tomphi {name}"]))
    assert set(re.findall(r"--\w[\w-]*", forms)) == options


@pytest.mark.parametrize(
    ("title", "settings", "required"),
    [
        ("A Φ study", PhiStudy, {"responses": "r.csv", "models": "m"}),
        ("A model", ModelSpec, {"name": "m"}),
        ("A series study", SeriesStudy, {"kind": "series", "series": "s.csv"}),
        ("A mindreading study", MindreadingStudy, {"kind": "mindreading", "trials": "t"}),
    ],
    ids=["phi", "model", "series", "mindreading"],
)
def test_every_key_is_explained_with_the_default_that_a_study_gets(title, settings, required):
    text = sections(PAGES["docs/reference/settings.md"], "##")[title]
    assert undocumented(settings.model_fields, text) == []
    study = settings.model_validate(required).model_dump(mode="json")
    shown = dict(re.findall(r"(?m)^- `(\w+)` \(`(.*?)`\):", text.split("<!-- end -->")[0]))
    assert (
        shown and {key: json.loads(value) for key, value in shown.items()}.items() <= study.items()
    )


@pytest.mark.parametrize("path", ["", ".iit", ".series", ".cluster.api"])
def test_every_public_name_has_an_entry(path):
    names = set(resolve_name(f"tomphi{path}").__all__) - {"iit", "series"}  # these have sections
    assert undocumented(names, PYTHON) == []


@pytest.mark.parametrize(
    "kind",
    [
        tomphi.Results,
        Tables,
        tomphi.Status,
        tomphi.iit.PhiResult,
        tomphi.series.SeriesPhi,
        tomphi.series.Integration,
        SampleView,
    ],
    ids=lambda kind: kind.__name__,
)
def test_a_results_entry_has_its_attributes(kind):
    names = set(getattr(kind, "__dataclass_fields__", ()))
    if kind not in (tomphi.iit.PhiResult, Tables):  # their methods are for tomphi itself
        names |= {name for name in dir(kind) if not name.startswith("_")}
    assert undocumented(sorted(names), PYTHON) == []
