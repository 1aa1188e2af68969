"""The manual's code runs as it is printed, in the folder that the tutorial leaves."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.conftest import ROOT
from tests.docs.pages import PAGES, blocks, prose, sections
from tests.released.unpacked import later_docs
from tomphi import cli
from tomphi.runs.execute import run_shard

pytestmark = pytest.mark.xdist_group("docs")
SECTIONS = sections(PAGES["CONTRIBUTING.md"], "##")
RECIPES = {title: text for title, text in SECTIONS.items() if title.startswith("Recipe:")}
# What is left of each page to run in this process. tests/cluster/test_faults.py runs cluster.md.
PLAIN = {name: text for name, text in PAGES.items() if name != "docs/how-to/cluster.md"}
for recipe in RECIPES.values():
    PLAIN["CONTRIBUTING.md"] = PLAIN["CONTRIBUTING.md"].replace(recipe, "\n" * recipe.count("\n"))

# The released docs' programs keep working. Those that today's pages repeat are run once.
TODAYS = {tuple(block.code for block in blocks(text, "python")) for text in PAGES.values()}
for name, text in later_docs().items():
    if tuple(block.code for block in blocks(text, "python")) not in TODAYS:
        PLAIN[f"521a5b5/{name}"] = text


def compute_here(run, stage, indices, *_):
    for index in indices:
        run_shard(run, stage.name, index)


def shell(line, patch):
    """Run one line of the tutorial. tomphi runs in this process, which has its libraries loaded."""
    program, *words = shlex.split(line, comments=True)
    if program == "cd":
        patch.chdir(*words)
        return ""
    if program != "tomphi":
        return subprocess.check_output(line, shell=True, text=True)
    done = CliRunner().invoke(cli.build(), words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory, tiny_model):
    """Its folder and what it printed. For speed it gets the tiny model and a smaller grid."""
    smaller = {"models": [str(tiny_model)], "tasks": ["False belief"], "seeds": [42, 43]}
    smaller |= {"layers": ["two-thirds"], "subnetworks": 4}
    printed = []
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("docs"))
        patch.setattr("tomphi.runs.local._run_stage", compute_here)
        for block in blocks(PAGES["docs/tutorial.md"], "sh", "toml"):
            if block.language == "sh":
                printed += [shell(line, patch) for line in block.code.splitlines()]
            else:
                study = tomllib.loads(block.code) | smaller | {"permutations": 2}
                lines = (f"{key} = {json.dumps(value)}\n" for key, value in study.items())
                Path("study.toml").write_text("".join(lines))
        return Path.cwd(), "".join(printed)


@pytest.fixture
def folder(tutorial, tmp_path):
    return shutil.copytree(tutorial[0], tmp_path / "work")


def test_the_tutorials_commands_run(tutorial):
    folder, printed = tutorial
    checked = blocks(PAGES["docs/tutorial.md"], "text")[0].code.splitlines()
    checked.remove("...")
    assert checked and [line for line in checked if line not in printed] == []
    assert "No difference in Φ was tested" in printed and "Sample " in printed
    assert (folder / "run/report.html").is_file()


@pytest.mark.parametrize("name", [name for name, text in PLAIN.items() if blocks(text, "python")])
def test_a_pages_python_runs(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = {"__name__": "__main__"}
    for block in blocks(PLAIN[name], "python"):
        exec(compile("\n" * block.line + block.code, ROOT / name, "exec"), names)


def apply(package, diff):
    """Apply a diff of one file, whose lines of context are found once in it."""
    head, *lines = diff.splitlines(keepends=True)
    path = package / head.removeprefix("--- ").strip()
    old, new = ("".join(line[1:] for line in lines if line[0] != mark) for mark in "+-")
    text = path.read_text(encoding="utf-8")
    assert text.count(old) == 1, f"the recipe no longer fits {path.name}"
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_works_on_a_copy_of_the_package(title, folder, tmp_path):
    """A Python block that begins with a path, as a comment, is that file; the others are run."""
    package, script = tmp_path / "copy", []
    shutil.copytree(ROOT / "tomphi", package / "tomphi", ignore=shutil.ignore_patterns("*.tmp"))
    for block in blocks(SECTIONS["Recipes"] + RECIPES[title], "python", "diff"):
        if block.language == "diff":
            apply(package, block.code)
        elif named := re.match(r"# (tomphi/\S+\.py)\n", block.code):
            (path := package / named[1]).parent.mkdir(exist_ok=True)
            path.with_name("__init__.py").touch()
            path.write_text(block.code, encoding="utf-8")
        else:
            script.append(block.code)
    assert len(script) > 1
    environment = {**os.environ, "PYTHONPATH": str(package), "LOKY_MAX_CPU_COUNT": "1"}
    subprocess.run([sys.executable, "-c", "".join(script)], cwd=folder, env=environment, check=True)


def test_no_block_escapes_by_its_fence():
    known = {"python", "sh", "toml", "text", "csv", "diff"}
    for name, text in PAGES.items():
        assert [block.line for block in blocks(text) if block.language not in known] == [], name
        assert not re.search("```|~~~", prose(text)), name
    assert len(RECIPES) >= 5


def test_a_block_within_a_list_is_found():
    (block,) = blocks("1. Then:\n\n   ```python\n   if x:\n       y()\n   ```\n", "python")
    assert (block.line, block.code) == (3, "if x:\n    y()\n")
