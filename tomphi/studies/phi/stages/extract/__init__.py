"""The extraction stage: its plan, its forward passes (compute), and how they are read (states)."""

from typing import TYPE_CHECKING

from tomphi.models import corrected
from tomphi.runs.manifest import Run, Shard
from tomphi.runs.protocol import Change, Resources, StageCode
from tomphi.studies.phi.stages.extract.plan import ExtractTask, arrange
from tomphi.studies.phi.stored_inputs import EXTRACT

if TYPE_CHECKING:
    import h5py


def _compute(run: Run, shard: Shard[ExtractTask], out: "h5py.File", resources: Resources) -> None:
    from tomphi.studies.phi.stages.extract.compute import extract

    extract(run, shard, out, resources)


CHANGES = [
    Change(2, corrected.STATES, lambda model: not model.is_arrays and corrected.states(model)),
    Change(3, corrected.UNUSED, lambda model: not model.is_arrays and corrected.unused(model)),
]
STAGE = StageCode(EXTRACT, arrange, _compute, CHANGES)
