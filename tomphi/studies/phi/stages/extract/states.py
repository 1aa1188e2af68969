"""Open what the extraction stage stored."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from tomphi.errors import RunError
from tomphi.network.segments import rows_of
from tomphi.runs import shardfile
from tomphi.runs.manifest import Run, Shard
from tomphi.studies.phi import sources
from tomphi.studies.phi.stages.extract.plan import ExtractTask
from tomphi.studies.phi.stored_inputs import EXTRACT, TOKENS, SeriesFields


def stored_rows(responses: list[str]) -> list[int]:
    """Each response's row among the distinct ones, which are stored once and sorted."""
    place = {text: row for row, text in enumerate(sorted(set(responses)))}
    return [place[response] for response in responses]


def _holder(run: Run, states: str, layer: int) -> tuple[Shard[ExtractTask], ExtractTask]:
    stage = run.manifest.stage(EXTRACT)
    for shard in stage.shards + stage.spare:
        for task in shard.tasks:
            if task["states"] == states and layer in task["layers"]:
                return shard, task
    raise RunError(f"{run.folder}: no extraction shard holds this shard's states; plan again")


@contextmanager
def open_states(run: Run, fields: SeriesFields) -> Iterator[sources.Source]:
    """The source of a series, and of all with the same `states`, `layer` and `attention`.

    Read it within the block, which turns a damaged shard into a clear error.
    """
    shard, task = _holder(run, fields["states"], fields["layer"])
    source = sources.named(task.get("source", sources.ATTENDED))
    with shardfile.reading(run, EXTRACT, shard, whole=not source.checks_itself) as file:
        yield source(run, file[task["key"]], fields, run.shard_path(EXTRACT, shard))


def stored_tokens(run: Run, states: str, rows: list[int], lengths: np.ndarray) -> np.ndarray:
    """The token at each time point of these responses' segments, end to end.

    A segment of `lengths` time points ends with its response's last token.
    """
    shard, task = _holder(run, states, TOKENS)
    with shardfile.reading(run, EXTRACT, shard, whole=False) as file:
        tokens, ends = (file[task["key"]][name][()] for name in ("tokens", "token_ends"))
    first = np.repeat(np.r_[0, ends][rows], lengths)
    return np.asarray(tokens[np.maximum(rows_of(ends[rows] - lengths, lengths), first)])
