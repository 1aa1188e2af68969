"""How far a run has come, by its files alone."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from os import PathLike
from typing import Literal

from tomphi.errors import InputError
from tomphi.runs import shardfile, sources, versions
from tomphi.runs.kinds import study_of
from tomphi.runs.manifest import Run
from tomphi.runs.outputs import Outputs
from tomphi.runs.protocol import Missing
from tomphi.runs.stored import read_json

RECEIPT = "aggregated.json"
TABLES, REPORT = "tables", "report"  # the groups of a run's outputs
ResultsState = Literal["none", "stale", "damaged", "outdated", "partial", "changed", "current"]


@dataclass(frozen=True)
class Status:
    """A run's shards and results. Printing it gives its `text`."""

    shards: dict[str, list[shardfile.State]]  # by stage: done, missing, truncated or foreign
    results: ResultsState  # "current", or another state that `tomphi status` names
    text: str = field(default="", compare=False, repr=False)  # what `tomphi status` prints

    @property
    def missing(self) -> Missing:
        """The unfinished shards of each stage that has any."""
        found = {
            stage: [index for index, state in enumerate(states) if state != "done"]
            for stage, states in self.shards.items()
        }
        return {stage: indices for stage, indices in found.items() if indices}

    def __str__(self) -> str:
        return self.text or repr(self)


def ranges(indices: Iterable[int]) -> str:
    """Write 0, 1, 2, 5 as "0-2,5"."""
    runs = groupby(enumerate(sorted(indices)), key=lambda pair: pair[1] - pair[0])
    spans = [[index for _, index in members] for _, members in runs]
    return ",".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)


def listing(missing: Missing) -> str:
    return "; ".join(f"{stage} {ranges(indices)}" for stage, indices in missing.items())


def changed_results(run: Run) -> list[str]:
    """The files of the merged results that are no longer as they were written."""
    if (outputs := Outputs(run.folder)).listed:
        return outputs.changed(TABLES)
    study = study_of(run.manifest.kind)
    main = [study.results_file, *study.tables(study.settings_of(run))[:1]]
    return [name for name in main if not (run.folder / name).is_file()]


def merged_under(run: Run) -> str | None:
    """The fingerprint of the plan that the results are of, if it can be told."""
    with suppress(InputError):
        return read_json(run.folder / RECEIPT).get("fingerprint")
    return None


def results_state(run: Run) -> ResultsState:
    if not (run.folder / RECEIPT).exists():
        return "none"
    try:
        receipt = read_json(run.folder / RECEIPT)
    except InputError:
        return "damaged"
    if receipt.get("fingerprint") != run.manifest.fingerprint:
        return "stale"
    if changed_results(run):
        return "damaged"
    inputs = sources.compare(run)
    if versions.outdated(run) or inputs.misread:
        return "outdated"
    if receipt.get("missing"):
        return "partial"
    return "changed" if inputs.differ else "current"


def missing_shards(run: Run) -> Missing:
    return Status(_states(run), "none").missing


def _states(run: Run) -> dict[str, list[shardfile.State]]:
    return {
        stage.name: [shardfile.state(run, stage.name, shard) for shard in stage.shards]
        for stage in run.manifest.stages
    }


def status(run: str | PathLike[str] | Run) -> Status:
    run = run if isinstance(run, Run) else Run(run)
    return Status(_states(run), results_state(run))
