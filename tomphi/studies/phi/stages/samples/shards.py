"""How a Φ shard holds its samples.

samples/COLUMN, shuffled/COLUMN   a row a sample: by task, permutation, seed and score
halves/COLUMN                     the same, with the number of a half for the permutation
GROUP/task_rows                   where each of the shard's tasks begins in the group
samples/order                     each valid sample's responses, as joined, end to end
<task>/                           the probes of a task of the ladder
"""

from typing import TYPE_CHECKING

import numpy as np

from tomphi.runs.manifest import Shard
from tomphi.runs.protocol import copy_by_key
from tomphi.studies.phi.stages.samples.columns import Table
from tomphi.studies.phi.stages.samples.plan import HALVES, SAMPLES, SHUFFLED, PhiTask

if TYPE_CHECKING:
    import h5py

TABLES = (SAMPLES, SHUFFLED, HALVES)


def write(out: "h5py.File", group: str, table: Table, sizes: list[int]) -> None:
    """Write one of `TABLES`. `sizes` has each task's rows, and 0 for those of another group."""
    for name, values in (table | {"task_rows": np.cumsum([0, *sizes])}).items():
        out[f"{group}/{name}"] = values


def orders(group: "h5py.Group") -> list[np.ndarray]:
    """For each row of a shard's `samples`, its responses as they were joined."""
    return np.split(group["order"][()], np.cumsum(group["responses"][()])[:-1])


def copy_tasks(
    source: "h5py.File", shard: Shard[PhiTask], positions: list[int], out: "h5py.File"
) -> None:
    """Copy the tasks at these `positions` of a shard into a new one, for `tomphi prune`."""
    copy_by_key(source, shard, positions, out)
    for name in TABLES:
        if not (group := source.get(name)):
            continue
        bounds = group["task_rows"][()]
        by_task = [np.arange(bounds[position], bounds[position + 1]) for position in positions]
        rows = np.concatenate(by_task)
        if not len(rows):
            continue
        columns = [column for column in group if column not in ("order", "task_rows")]
        table = {column: group[column][()][rows] for column in columns}
        if name == SAMPLES:
            by_row = orders(group)
            table["order"] = np.concatenate([by_row[row] for row in rows])
        write(out, name, table, list(map(len, by_task)))
