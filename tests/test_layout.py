"""Imports run one way, and the runner knows no study."""

import ast
import re

import pytest

from tests.conftest import ROOT
from tomphi.registry import KINDS

PACKAGE = ROOT / "tomphi"
# A part may import those of later lines, and none of its own line.
LEVELS = [
    "__main__",
    "cli",
    "compile",
    "commands",
    "studies series",
    "cluster",
    "runs",
    "reporting",
    "registry",
    "models network stats tables",
    "settings iit",
    "atomic jit resources",
    "errors",
]
LEVEL = {part: level for level, parts in enumerate(LEVELS) for part in parts.split()}
BESIDE = {("settings", "tables")}  # for the names of encodings, and to word a message
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path
    for path in sorted(PACKAGE.rglob("*.py"))
    if path != PACKAGE / "__init__.py"
}


def imported(source):
    """Every name that a module imports when it runs, within functions too."""
    nodes, found = [ast.parse(source)], set()
    while nodes:
        node = nodes.pop()
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            found |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            nodes += ast.iter_child_nodes(node)
    return found


def against_the_direction(module, source):
    own, *rest = module.split(".")
    for name in imported(source):
        package, part, *deeper = [*name.split("."), ""]
        if package == "tomphi" and part and part != own:
            if LEVEL[part] <= LEVEL[own] and (own, part) not in BESIDE:
                yield name
        elif part == own == "studies" and rest[0] not in (deeper[0], "bridge"):
            yield name


def test_imports_run_one_way():
    assert {module.split(".")[0] for module in MODULES} == set(LEVEL)
    found = {m: list(against_the_direction(m, path.read_text())) for m, path in MODULES.items()}
    assert {module: names for module, names in found.items() if names} == {}


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("runs.finish", "def f():\n    from tomphi.studies.phi import merge"),
        ("stats.criteria", "import tomphi.network.search"),
        ("reporting.page", "from tomphi import cluster"),
        ("studies.phi.merge", "from tomphi.studies.mindreading.scores import log_odds"),
    ],
)
def test_a_wrong_import_is_found(module, source):
    assert len(list(against_the_direction(module, source))) == 1


def test_only_models_imports_torch():
    heavy = {"torch", "transformers", "bitsandbytes", "peft"}
    users = {
        module.split(".")[0]
        for module, path in MODULES.items()
        if heavy & {name.split(".")[0] for name in imported(path.read_text())}
    }
    assert users == {"models"}


def test_the_shared_packages_name_no_study():
    """`phi` is also the name of an image, and of its table in a site profile."""
    names = re.compile(r"tomphi\.studies|mindreading|samples\.csv|results\.h5|kind [!=]= ['\"]")
    files = [p for part in ("runs", "cluster", "reporting") for p in (PACKAGE / part).rglob("*.*")]
    texts = {p.name: p.read_text() for p in files if "__pycache__" not in p.parts}
    assert len(texts) > 30
    assert [name for name, text in texts.items() if names.search(text)] == []


def test_every_study_folder_is_in_the_registry():
    declared = {f"tomphi.{module}" for module in MODULES if module.endswith(".study")}
    assert declared == set(KINDS.values())
