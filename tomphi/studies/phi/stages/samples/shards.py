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

GROUPS = {True: SAMPLES, False: SHUFFLED}  # by whether the scores are the observed ones
TABLES = (SAMPLES, SHUFFLED, HALVES)


def write(
    out: "h5py.File", observed: bool, table: Table, sizes: list[int], group: str | None = None
) -> None:
    """`sizes` has the rows of each of the shard's tasks, and 0 for those of another group."""
    for name, values in (table | {"task_rows": np.cumsum([0, *sizes])}).items():
        out[f"{group or GROUPS[observed]}/{name}"] = values


def orders(group: "h5py.Group") -> list[np.ndarray]:
    return np.split(group["order"][()], np.cumsum(group["responses"][()])[:-1])


def copy_tasks(
    source: "h5py.File", shard: Shard[PhiTask], positions: list[int], out: "h5py.File"
) -> None:
    copy_by_key(source, shard, positions, out)
    for name in TABLES:
        if group := source.get(name):
            bounds = group["task_rows"][()]
            own = [np.arange(*bounds[position : position + 2]) for position in positions]
            if len(rows := np.concatenate(own)):
                table = {
                    c: v[()][rows] for c, v in group.items() if c not in ("order", "task_rows")
                }
                if name == SAMPLES:
                    table["order"] = np.concatenate(list(map(orders(group).__getitem__, rows)))
                write(out, name == SAMPLES, table, [len(one) for one in own], name)
