"""How far a run has come, by its files alone."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from os import PathLike

from tomphi.runs import shardfile
from tomphi.runs.manifest import Run

RECEIPT = "aggregated.json"


@dataclass(frozen=True)
class Status:
    shards: dict[str, list[shardfile.State]]  # by stage, in the order of their indices
    results: str  # "none", "stale", "partial" or "current"

    @property
    def missing(self) -> dict[str, list[int]]:
        """The unfinished shards of each stage that has any."""
        found = {
            stage: [index for index, state in enumerate(states) if state != "done"]
            for stage, states in self.shards.items()
        }
        return {stage: indices for stage, indices in found.items() if indices}


def ranges(indices: Iterable[int]) -> str:
    """Write 0, 1, 2, 5 as "0-2,5"."""
    runs = groupby(enumerate(sorted(indices)), key=lambda pair: pair[1] - pair[0])
    spans = [[index for _, index in members] for _, members in runs]
    return ",".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)


def results_state(run: Run) -> str:
    try:
        receipt = json.loads((run.folder / RECEIPT).read_bytes())
        if receipt["fingerprint"] != run.manifest.fingerprint:
            return "stale"
        return "partial" if receipt["missing"] else "current"
    except (OSError, ValueError, KeyError, TypeError):
        return "none"


def status(run: str | PathLike[str] | Run) -> Status:
    run = run if isinstance(run, Run) else Run(run)
    shards = {
        stage.name: [shardfile.state(run, stage.name, shard) for shard in stage.shards]
        for stage in run.manifest.stages
    }
    return Status(shards, results_state(run))
