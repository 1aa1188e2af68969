"""What one array task does, and one shard in the foreground."""

import os
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from tomphi.cluster import launch, ledger
from tomphi.cluster.site import Request, read_site
from tomphi.errors import InputError, RunError
from tomphi.models.catalog import hub_cache
from tomphi.runs.execute import run_shard
from tomphi.runs.local import ONE_THREAD
from tomphi.runs.manifest import Run
from tomphi.runs.status import ranges


def run_one(run: Run, stage: str, index: int, device: str, threads: int, force: bool) -> None:
    os.environ.update(ONE_THREAD)  # as in the local pool; NumPy is not loaded yet
    computed = run_shard(run, stage, index, device, threads, force)
    # The scripts look for ": done" in their logs, to tell progress from a loop of retries.
    print(f"{stage} {index}: {'done' if computed else 'was done already'}", flush=True)


def run_task(
    run: Run, stage: str, number: int, name: str, device: str, threads: int, force: bool
) -> None:
    """Run the shards of one task of a batch. One that fails does not stop the others."""
    batch = ledger.read_batch(run, name)
    if batch.stage != stage or not 0 <= number < len(batch.tasks):
        raise InputError(
            f"batch {name} has tasks 0 to {len(batch.tasks) - 1} of {batch.stage}, "
            f"not {number} of {stage}"
        )
    indices = {shard.id: index for index, shard in enumerate(run.manifest.stage(stage).shards)}
    failed = []
    for index in [indices[shard] for shard in batch.tasks[number] if shard in indices]:
        try:
            run_one(run, stage, index, device, threads, force)
        except Exception as error:
            failed.append(index)
            if not isinstance(error, InputError | RunError):
                traceback.print_exc()
            print(f"{stage} {index} failed: {error}", file=sys.stderr, flush=True)
    if failed:
        raise RunError(f"not finished: {stage} {ranges(failed)}")
    if gone := set(batch.tasks[number]) - indices.keys():
        raise RunError(
            f"{len(gone)} of this task's shards are no longer in the plan; "
            "`tomphi submit` sends the present ones"
        )


def enter_image(run: Run, stage: str, image: Path | None, gpu: bool, words: list[str]) -> NoReturn:
    """Become `tomphi WORDS` in `image`, or in the image that the profile gives the stage."""
    run.manifest.stage(stage)
    site = read_site(run)
    request = site.requests.get(stage, Request()) if site else Request()
    request = replace(
        request,
        image=str(image.absolute()) if image else request.image,
        gpus=request.gpus or int(gpu),
    )
    if request.image is None:
        raise InputError(
            f"the profile of {run.folder} gives {stage} no image; name one with --image"
        )
    if not Path(request.image).exists():
        raise InputError(f"there is no image {request.image}; `tomphi image` builds one")
    command = launch.command(run, stage, request, site.hub_cache if site else str(hub_cache()))
    line = launch.shell_line(request, [word for part in [*command, words] for word in part])
    os.chdir(run.folder)
    os.execvp("bash", ["bash", "-c", line])
