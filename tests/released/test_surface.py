"""Every module, name, argument, flag and key of 0b66371, held against today's code."""

import json
import pickle
import sys
from functools import reduce
from importlib import import_module
from importlib.util import find_spec

import pytest

from tests.conftest import ROOT
from tests.released import internals, surface
from tests.released.remake import SURFACE

pytestmark = pytest.mark.xdist_group("released")
# Defaults that gave wrong results, with what corrects them. The old values are still taken.
CORRECTED = {
    "markov_df='observed'": "markov_df='moments'",
    '"Literal[observed, full]", "default": "observed"': (
        '"Literal[moments, observed, full]", "default": "moments"'
    ),
    '"observed", "enum": ["observed",': '"moments", "enum": ["moments", "observed",',
    "min_entailment=0.5": "min_entailment=0.95",
    '"--min-entailment": {"takes": "float", "default": "0.5"': (
        '"--min-entailment": {"takes": "float", "default": "0.95"'
    ),
}
# Choices that have gained a value.
WIDENED = {
    "Literal[3.0, 4.0, both]": "Literal[3.0, 4.0, 4.0-2026, both]",
    '"enum": ["3.0", "4.0"]': '"enum": ["3.0", "4.0", "4.0-2026"]',
    '{"enum": [0, 1, 2, "drop"]}': (
        '{"anyOf": [{"type": "integer"}, {"type": "number"}, {"type": "string"}]}'
    ),
}
OLD = json.loads(
    reduce(
        lambda text, pair: text.replace(*pair), (CORRECTED | WIDENED).items(), SURFACE.read_text()
    )
)
NAMES = {f"{m}:{name}": one for m, own in OLD["names"].items() for name, one in own.items()}
GONE, OTHER_ARGUMENTS = map(internals.listed, (internals.GONE, internals.OTHER_ARGUMENTS))
DOCUMENTED = {
    "tomphi.errors:InputError",
    "tomphi.runs.phi.results:load_results",
    "tomphi.study:load_study",
    *(name for name in NAMES if name.startswith(("tomphi.series:", "tomphi.iit.result:"))),
}


def exists(name):
    try:
        surface.resolve(name)
    except AttributeError:
        return False
    return True


def takes_the_same_calls(old, new):
    """Old parameters keep their names, places and defaults, and new ones are optional."""
    old, new = ([one.partition("=") for one in own] for own in (old, new))
    now = {name.lstrip("/"): (at, name, default) for at, (name, _, default) in enumerate(new)}
    for at, (name, optional, default) in enumerate(old):
        if (found := now.pop(name.lstrip("/"), None)) is None:
            return False
        if (name[0] != "/" and found[:2] != (at, name)) or (optional and found[2] != default):
            return False
    return all(default or name[0] == "*" for _, name, default in now.values())


@pytest.mark.parametrize(
    ("new", "same"),
    [
        ("a b=1 /c=2", True),
        ("a=0 b=1 c=2 d=3 **e", True),
        ("x b=1 /c=2", False),
        ("a d=3 b=1 /c=2", False),
        ("a /b=1 /c=2", False),
        ("a b=2 /c=2", False),
        ("a b /c=2", False),
        ("a b=1", False),
        ("a b=1 /c=2 /d", False),
    ],
)
def test_a_broken_call_is_found(new, same):
    assert takes_the_same_calls(["a", "b=1", "/c=2"], new.split()) == same


def test_only_the_listed_internals_are_gone():
    assert len(NAMES) > 1400
    assert {name for name in NAMES if not exists(name)} == GONE


def test_only_the_listed_internals_take_other_arguments_or_give_other_results():
    changed = set()
    for name, old in NAMES.items():
        if old and name not in GONE:
            *parameters, result = surface.signature_of(surface.resolve(name))
            wanted = internals.RETYPED.get(name, old[-1])
            if result != wanted or not takes_the_same_calls(old[:-1], parameters):
                changed.add(name)
    assert changed == OTHER_ARGUMENTS


def test_nothing_that_was_documented_or_exported_counts_as_internal():
    offered = DOCUMENTED | {f"{m}:{name}" for m, own in OLD["exported"].items() for name in own}
    assert len(offered) > 60 and offered <= set(NAMES)
    excused = GONE | OTHER_ARGUMENTS | set(internals.RETYPED)
    assert [n for n in excused for own in offered if f"{n}.".startswith(f"{own}.")] == []


def test_a_star_import_gives_all_that_was_exported():
    for module, names in OLD["exported"].items():
        found = {}
        exec(f"from {module} import *", found)
        assert set(names) <= set(found), module


def test_each_way_to_import_an_old_module_gives_the_same_one(monkeypatch):
    """`from` comes first, and so meets each package before its module has been imported."""
    files = {name: ROOT / name.replace(".", "/") for name in OLD["names"]}
    moved = [
        n for n, p in files.items() if not (p.with_suffix(".py").exists() or any(p.glob("*.py")))
    ]
    assert len(moved) > 70
    for name in moved:
        parent, _, own = name.rpartition(".")
        monkeypatch.delitem(sys.modules, name, raising=False)
        if parent not in moved:
            monkeypatch.delitem(vars(import_module(parent)), own, raising=False)
    for name in moved:
        found = {}
        exec("from {} import {} as first".format(*name.rsplit(".", 1)), found)
        exec(f"import {name}; second = {name}", found)
        assert found["first"] is found["second"] is import_module(name), name


def test_a_pickled_reference_to_an_old_name_resolves():
    for name in set(NAMES) - GONE:
        module, own = name.split(":")
        if "." not in own:
            found, wanted = pickle.loads(f"c{module}\n{own}\n.".encode()), surface.resolve(name)
            assert found is wanted or found == wanted, name  # a bound method is made anew


@pytest.mark.parametrize("module", ["tomphi.corpus", "tomphi.runs.phi", "tomphi.runs.manifest"])
def test_a_name_that_never_was_is_an_ordinary_error(module):
    assert not hasattr(import_module(module), "nothing")
    with pytest.raises(ImportError, match=f"cannot import name 'nothing' from '{module}'"):
        exec(f"from {module} import nothing")
    assert find_spec("tomphi.corpus.nothing") is None


def _within(old, new):
    """A key or flag is as it was, except that it may have become optional, or gained keys."""
    if old.get("required") and new and not new["required"]:
        old = {key: value for key, value in old.items() if key not in ("required", "default")}
    return all(
        key in new and (_within(value, new[key]) if isinstance(value, dict) else value == new[key])
        for key, value in old.items()
    )


@pytest.mark.parametrize("part", ["commands", "keys"])
def test_every_flag_and_key_takes_what_it_took_and_no_new_one_is_required(part):
    now = json.loads(json.dumps(getattr(surface, part)()))
    assert sum(map(len, OLD[part].values())) > 90
    for table, own in OLD[part].items():
        assert [k for k, old in own.items() if not _within(old, now[table].get(k, {}))] == [], table
        assert [k for k, new in now[table].items() if new["required"] and k not in own] == [], table
