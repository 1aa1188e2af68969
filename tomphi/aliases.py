"""The module paths of released versions, which keep working wherever their code now is."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

PHI, MIND = "studies.phi", "studies.mindreading"
# An old path, and the modules that hold its names. "X.*" stands for every other module under X.
MOVED = {
    "corpus": [f"{PHI}.corpus"],
    "corpus.*": [f"{PHI}.corpus"],
    "mindreading": [MIND],
    "mindreading.*": [MIND],
    "mindreading.analysis": [f"{MIND}.analysis", f"{MIND}.results"],
    "mindreading.bridge": ["studies.bridge"],
    "mindreading.generator": [f"{MIND}.items.generator"],
    "mindreading.generator.*": [f"{MIND}.items"],
    "mindreading.items": [f"{MIND}.items.battery"],
    "report.mindreading": [f"{MIND}.report"],
    "report.mindreading.*": [f"{MIND}.report"],
    "report.mindreading.depth": ["studies.bridge.report"],
    "report.phi": [f"{PHI}.report"],
    "report.phi.*": [f"{PHI}.report"],
    "runs.mindreading": [f"{MIND}.study"],
    "runs.mindreading.*": [MIND],
    "runs.mindreading.depth": ["studies.bridge.depth"],
    "runs.phi": [f"{PHI}.study", f"{PHI}.inputs"],
    "runs.phi.*": [PHI],
    "runs.phi.columns": [f"{PHI}.samples.columns", f"{PHI}.samples.shards"],
    "runs.phi.costs": [f"{PHI}.samples.costs", f"{PHI}.extract.plan"],
    "runs.phi.extract": [f"{PHI}.extract.compute"],
    "runs.phi.gather": [f"{PHI}.samples.gather"],
    "runs.phi.plan": [f"{PHI}.samples.plan", f"{PHI}.extract.plan"],
    "runs.phi.results": [f"{PHI}.stored"],
    "runs.phi.samples": [f"{PHI}.samples.compute"],
    "runs.phi.states": [f"{PHI}.extract.states"],
    "runs.pipeline": ["runs.protocol", "registry"],
    "runs.verify": [f"{PHI}.verify"],
    "stats.cases": [f"{PHI}.cases"],
    "stats.findings": [f"{PHI}.findings"],
    "stats.results": [f"{PHI}.results"],
    "study": ["registry"],
    "study.*": ["settings"],
    "study.mindreading": [f"{MIND}.settings"],
    "study.phi": [f"{PHI}.settings"],
}


def _homes(old: str) -> list[str]:
    parts = old.split(".")
    for length in range(len(parts) - 1, 0, -1) if old not in MOVED else ():
        if parents := MOVED.get(".".join([*parts[:length], "*"])):
            return [".".join([parent, *parts[length:]]) for parent in parents]
    return MOVED.get(old, [])


class _Finder:
    """An old module is the new one itself. An old package, or a module since split, is a stand-in
    that looks names up in the new ones: a package's own name decides where its modules are sought.
    """

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package != __package__ or not (homes := _homes(old)):
            return None
        modules = [import_module(f"{package}.{home}") for home in homes]
        is_package = f"{old}.*" in MOVED or hasattr(modules[0], "__path__")
        return ModuleSpec(name, self, loader_state=modules, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        homes: Sequence[ModuleType] = getattr(module.__spec__, "loader_state", [])

        def lookup(name: str) -> Any:
            for home in homes:
                if hasattr(home, name):
                    return getattr(home, name)
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        if len(homes) == 1 and not hasattr(module, "__path__"):
            sys.modules[module.__name__] = homes[0]
        else:
            own = [name for home in homes for name in vars(home) if not name.startswith("_")]
            vars(module).update(__getattr__=lookup, __all__=getattr(homes[0], "__all__", own))


def install() -> None:
    """First in line, since a checkout may keep empty folders of the old names."""
    sys.meta_path.insert(0, _Finder())
