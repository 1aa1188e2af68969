"""The Φ stage: its plan, its columns, their computation, and how they are gathered."""

from typing import TYPE_CHECKING

from tomphi.runs.manifest import Run, Shard
from tomphi.runs.protocol import Change, Resources, StageCode
from tomphi.studies.phi.corpus.text import letters
from tomphi.studies.phi.stages.samples import columns, shards
from tomphi.studies.phi.stages.samples.plan import LADDER, PhiTask, arrange, group_of
from tomphi.studies.phi.stored_inputs import PHI

if TYPE_CHECKING:
    import h5py


def _no_probe_met_a_text_twice(run: Run) -> bool:
    stage = run.manifest.stage(PHI)
    tasks = (task for shard in [*stage.shards, *stage.spare] for task in shard.tasks)
    for key in {task["pool"] for task in tasks if group_of(task) == LADDER}:
        pool = run.input(key)
        originals = set(pool["origin"])
        if len({letters(pool["responses"][row]) for row in originals}) < len(originals):
            return False
    return True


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
    Change(
        5,
        "the ladder's probes could read a response's score from another with the same text. It is "
        "redone with no forward pass, and Φ stays the same",
        spares=_no_probe_met_a_text_twice,
    ),
]


def _compute(run: Run, shard: Shard[PhiTask], out: "h5py.File", resources: Resources) -> None:
    from tomphi.studies.phi.stages.samples.compute import compute_samples

    compute_samples(run, shard, out)


STAGE = StageCode(PHI, arrange, _compute, [*CHANGES, *columns.changes(CHANGES)], shards.copy_tasks)
