"""How a Φ shard holds its samples.

samples/COLUMN, shuffled/COLUMN   a row a sample: by task, permutation, seed and score
GROUP/task_rows                   where each of the shard's tasks begins in the group
samples/order                     each valid sample's responses, as joined, end to end
"""

from typing import TYPE_CHECKING

import numpy as np

from tomphi.runs.manifest import Shard
from tomphi.studies.phi.samples.columns import Table
from tomphi.studies.phi.samples.plan import PhiTask

if TYPE_CHECKING:
    import h5py

GROUPS = {True: "samples", False: "shuffled"}  # by whether the scores are the observed ones


def write(out: "h5py.File", observed: bool, table: Table, sizes: list[int]) -> None:
    """`sizes` has the rows of each of the shard's tasks, and 0 for those of the other group."""
    for name, values in (table | {"task_rows": np.cumsum([0, *sizes])}).items():
        out[f"{GROUPS[observed]}/{name}"] = values


def orders(group: "h5py.Group") -> list[np.ndarray]:
    return np.split(group["order"][()], np.cumsum(group["responses"][()])[:-1])


def copy_tasks(
    source: "h5py.File", shard: Shard[PhiTask], positions: list[int], out: "h5py.File"
) -> None:
    for observed, name in GROUPS.items():
        if group := source.get(name):
            bounds = group["task_rows"][()]
            own = [np.arange(*bounds[position : position + 2]) for position in positions]
            if len(rows := np.concatenate(own)):
                table = {
                    c: v[()][rows] for c, v in group.items() if c not in ("order", "task_rows")
                }
                if observed:
                    table["order"] = np.concatenate(list(map(orders(group).__getitem__, rows)))
                write(out, observed, table, [len(one) for one in own])
