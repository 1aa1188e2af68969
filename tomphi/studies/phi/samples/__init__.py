"""The Φ stage: its plan, its columns, their computation, and how they are gathered."""

from typing import TYPE_CHECKING

from tomphi.runs.manifest import Run, Shard
from tomphi.runs.protocol import Change, Resources, StageCode
from tomphi.studies.phi.grid import PHI
from tomphi.studies.phi.samples import columns, shards
from tomphi.studies.phi.samples.plan import PhiTask, arrange

if TYPE_CHECKING:
    import h5py

# Add a line for each change to the search or the engine that alters a number.
CHANGES: list[Change] = [
    Change(
        2,
        "the default Markov test rejected far too many series, so the search chose wrong ones. "
        "Every search and Φ is redone, with no forward pass, and gains independence_p. A study "
        'file that sets markov_df = "observed" keeps the old test',
    ),
    Change(
        3,
        "it now gives the ladder of signal.csv and the reliability of Φ, with no forward pass",
    ),
    Change(
        4,
        "under IIT 4.0 it now gives the range of Φ over ties and how often φ_s is 0, with no "
        "forward pass",
    ),
]


def _compute(run: Run, shard: Shard[PhiTask], out: "h5py.File", resources: Resources) -> None:
    from tomphi.studies.phi.samples.compute import compute_samples

    compute_samples(run, shard, out)


STAGE = StageCode(PHI, arrange, _compute, [*CHANGES, *columns.changes(CHANGES)], shards.copy_tasks)
