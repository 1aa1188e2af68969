"""What import-linter cannot hold of the layout. `make lint` runs its contracts."""

import re
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

from tests.conftest import ROOT
from tomphi.registry import KINDS

PACKAGE = ROOT / "tomphi"


@pytest.fixture(scope="module")
def imports():
    """Each module's, within functions and for type checking too."""
    graph = grimp.build_graph("tomphi", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_no_import_runs_in_a_circle_through_a_folders_init(imports):
    """The contracts compare a folder's children, and its `__init__.py` is none of them."""
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 300


def test_the_contracts_find_a_wrong_import(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "tomphi", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    wrong = {
        "network/streams.py": "tomphi.network.sampling",  # a circle within one folder
        "stats/limits.py": "tomphi.runs.lock",
        "studies/series/binary.py": "tomphi.studies.phi.baselines",
        "studies/phi/tables.py": "tomphi.studies.phi.report.marks",
        "errors.py": "torch",
    }
    for name, module in wrong.items():
        with (tmp_path / "tomphi" / name).open("a", encoding="utf-8") as file:
            file.write(f"def wrong():\n    import {module}\n")
    linter = Path(sys.executable).with_name("lint-imports")
    done = subprocess.run([linter], cwd=tmp_path, capture_output=True, text=True)
    assert "0 kept, 5 broken" in done.stdout


def test_the_shared_packages_name_no_study():
    """`phi` is also the name of an image, and of its table in a site profile."""
    names = re.compile(r"tomphi\.studies|mindreading|samples\.csv|results\.h5|kind [!=]= ['\"]")
    files = [p for part in ("runs", "cluster", "reporting") for p in (PACKAGE / part).rglob("*.*")]
    texts = {p.name: p.read_text() for p in files if "__pycache__" not in p.parts}
    assert len(texts) > 30
    assert [name for name, text in texts.items() if names.search(text)] == []


def test_every_study_folder_is_in_the_registry(imports):
    declared = {module for module in imports if module.endswith(".study")}
    assert declared == set(KINDS.values())


def test_the_networks_code_knows_no_source():
    words = re.compile(r"attend|attention|\bspans?\b(?! repres)", re.IGNORECASE)
    files = [path for part in ("network", "measures") for path in (PACKAGE / part).glob("*.py")]
    assert len(files) > 20
    assert [path.name for path in files if words.search(path.read_text(encoding="utf-8"))] == []
