"""Open the states that a run has stored, and make a stimulus's series of them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from tomphi.errors import RunError
from tomphi.network.segments import Chosen, Segments, Window, rows_of
from tomphi.runs import hdf5, shardfile
from tomphi.runs.manifest import Run, Shard
from tomphi.runs.stored import Damaged
from tomphi.studies.phi import sources
from tomphi.studies.phi.stages.extract.plan import ExtractTask, breadth, source_of
from tomphi.studies.phi.stored_inputs import (
    EXTRACT,
    TOKENS,
    Choice,
    ScoredResponses,
    SeriesFields,
    distinct,
    names_of,
)


def stored_rows(pool: ScoredResponses) -> list[int]:
    """Each response's row among the distinct ones, which are stored once."""
    place = {name: row for row, name in enumerate(distinct(pool))}
    return [place[name] for name in names_of(pool)]


def _holder(run: Run, states: str, layer: int) -> tuple[Shard[ExtractTask], ExtractTask]:
    stage = run.manifest.stage(EXTRACT)
    holders = [
        (shard, task)
        for shard in stage.shards + stage.spare
        for task in shard.tasks
        if task["states"] == states and layer in task["layers"]
    ]
    if not holders:
        raise RunError(f"{run.folder}: no extraction shard holds this shard's states; plan again")
    return max(holders, key=lambda holder: breadth(holder[1]))


@contextmanager
def _open_arrays(run: Run, fields: SeriesFields) -> Iterator[sources.Source]:
    import h5py

    path = run.arrays_path(run.input(run.manifest.data)["arrays"][fields["states"]])
    try:
        with h5py.File(path, locking=False) as file:
            yield sources.named(sources.ACTIVATIONS)(run, file, fields, path)
    except Exception as error:  # h5py has many ways to say that a checksum failed
        if not (path.exists() and hdf5.intact(path)):
            advice = "run the study, with its `activations`, into the folder again"
            raise Damaged(f"{path} is missing or damaged; {advice}") from error
        raise


@contextmanager
def open_states(run: Run, fields: SeriesFields) -> Iterator[sources.Source]:
    """The source of a series, and of all with the same `states`, `layer` and `attention`.

    Read it within the block, which turns a damaged file into a clear error.
    """
    if not run.manifest.loadable:
        with _open_arrays(run, fields) as given:
            yield given
        return
    shard, task = _holder(run, fields["states"], fields["layer"])
    source = source_of(task)
    with shardfile.reading(run, EXTRACT, shard, whole=not source.checks_itself) as file:
        yield source(run, file[task["key"]], fields, run.shard_path(EXTRACT, shard))


def series_of(source: sources.Source, fields: SeriesFields, pool: ScoredResponses) -> Segments:
    """A segment for each response, with the dimensions and the tokens that the study chose."""
    segments = source.segments(fields, stored_rows(pool))
    if "choice" in fields:
        choice: Choice = source.run.input(fields["choice"])
        parts = choice["directions"], choice["dimensions"]
        segments = Chosen(segments, *(None if part is None else np.array(part) for part in parts))
    return Window(segments, pool["window"]) if "window" in pool else segments


def stored_tokens(run: Run, states: str, pool: ScoredResponses, segments: Segments) -> np.ndarray:
    """The token at each time point of the pool's `segments`, end to end."""
    if isinstance(segments, Window):
        whole = stored_tokens(run, states, pool, segments.whole)
        return np.asarray(whole[segments.times(np.arange(len(segments.lengths)))])
    shard, task = _holder(run, states, TOKENS)
    with shardfile.reading(run, EXTRACT, shard, whole=False) as file:
        tokens, ends = (file[task["key"]][name][()] for name in ("tokens", "token_ends"))
    # A segment ends with its response's last token.
    rows, lengths = stored_rows(pool), segments.lengths
    first = np.repeat(np.r_[0, ends][rows], lengths)
    return np.asarray(tokens[np.maximum(rows_of(ends[rows] - lengths, lengths), first)])
