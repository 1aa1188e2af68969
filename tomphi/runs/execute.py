"""Run one shard. The local pool, sbatch and submitit all come here."""

import time
from os import PathLike

from tomphi.errors import InputError
from tomphi.runs import shardfile, versions
from tomphi.runs.kinds import study_of
from tomphi.runs.manifest import Run
from tomphi.runs.protocol import Resources


def run_shard(
    run: str | PathLike[str] | Run,
    stage: str,
    index: int,
    device: str = "auto",
    threads: int = 1,
    force: bool = False,
) -> bool:
    """Compute a shard and write its file. False if it was finished already."""
    from threadpoolctl import threadpool_limits

    run = run if isinstance(run, Run) else Run(run)
    shards = run.manifest.stage(stage).shards
    if not 0 <= index < len(shards):
        raise InputError(f"{stage} has shards 0 to {len(shards) - 1}, not {index}")
    if threads < 1:
        raise InputError(f"threads must be 1 or more, not {threads}")
    versions.require_current(run)
    shard = shards[index]
    if not force and shardfile.state(run, stage, shard) == "done":
        return False
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded for the limit to reach it)

    code = study_of(run.manifest.kind).stage(stage)
    start = time.process_time()
    # One BLAS thread: sums then run in one order, whatever the number of cores.
    with threadpool_limits(1, user_api="blas"), shardfile.writing(run, stage, shard) as out:
        code.compute(run, shard, out, Resources(device, threads))
        out.attrs["cpu_seconds"] = time.process_time() - start
    return True
