"""Integrated information and recursive mindreading in language models.

    results = tomphi.run("study.toml", "run")
    results.samples

Bad input raises `InputError`, and other failures `RunError`. Each name is imported when it is
first used, so `import tomphi` is quick and needs no torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tomphi.errors import InputError, RunError

if TYPE_CHECKING:
    from tomphi import iit, series
    from tomphi.cluster.cancelling import cancel
    from tomphi.cluster.jobs import submit
    from tomphi.cluster.planning import plan
    from tomphi.cluster.prefetch import prefetch
    from tomphi.commands import aggregate, check, power, prune, robustness, run, shard, status, wait
    from tomphi.runs.finish import load_results, report
    from tomphi.runs.kinds import load_study
    from tomphi.runs.results import Results
    from tomphi.runs.status import Status
    from tomphi.studies.phi.followup.verify import verify

    __version__: str

_HOMES = {
    "commands": [
        "aggregate",
        "check",
        "power",
        "prune",
        "robustness",
        "run",
        "shard",
        "status",
        "wait",
    ],
    "cluster.cancelling": ["cancel"],
    "cluster.jobs": ["submit"],
    "cluster.planning": ["plan"],
    "cluster.prefetch": ["prefetch"],
    "runs.kinds": ["load_study"],
    "runs.finish": ["load_results", "report"],
    "runs.results": ["Results"],
    "runs.status": ["Status"],
    "studies.phi.followup.verify": ["verify"],
}
__all__ = [
    "InputError",
    "Results",
    "RunError",
    "Status",
    "__version__",
    "aggregate",
    "cancel",
    "check",
    "iit",
    "load_results",
    "load_study",
    "plan",
    "power",
    "prefetch",
    "prune",
    "report",
    "robustness",
    "run",
    "series",
    "shard",
    "status",
    "submit",
    "verify",
    "wait",
]

if not TYPE_CHECKING:  # so that a type checker still finds a mistyped name

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name in ("iit", "series"):
            return import_module(f"{__name__}.{name}")
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
