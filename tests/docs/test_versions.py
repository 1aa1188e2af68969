"""The engine's functions default to different versions of IIT, so every example gives its own."""

import ast
import inspect

import pytest

from tests.docs.pages import PAGES, blocks
from tomphi import iit

FUNCTIONS = ("phi", "maximal_complex", "structure", "complexes")


def calls_without_a_version(code):
    nodes = list(ast.walk(ast.parse(code)))
    names = {f"{module}.{name}": name for module in ("iit", "tomphi.iit") for name in FUNCTIONS}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module == "tomphi.iit":
            names |= {alias.asname or alias.name: alias.name for alias in node.names}
    for node in nodes:
        if isinstance(node, ast.Call) and names.get(ast.unparse(node.func)) in FUNCTIONS:
            signature = inspect.signature(getattr(iit, names[ast.unparse(node.func)]))
            keywords = {keyword.arg: keyword.value for keyword in node.keywords}
            if "version" not in signature.bind_partial(*node.args, **keywords).arguments:
                yield ast.unparse(node)


@pytest.mark.parametrize("name", [name for name, text in PAGES.items() if blocks(text, "python")])
def test_a_pages_examples_give_the_version(name):
    code = "".join(block.code for block in blocks(PAGES[name], "python"))
    assert list(calls_without_a_version(code)) == []


@pytest.mark.parametrize(
    ("code", "omitted"),
    [
        ("print(tomphi.iit.phi(tpm).phi)", 1),
        ("iit.structure(tpm, 0), iit.complexes(tpm, state=0)", 2),
        ("from tomphi.iit import maximal_complex\nmaximal_complex(tpm)", 1),
        ("iit.phi(tpm, '3.0'), iit.structure(tpm, 0, version='4.0'), series.phi(data)", 0),
    ],
)
def test_an_omitted_version_is_found(code, omitted):
    assert len(list(calls_without_a_version(code))) == omitted
