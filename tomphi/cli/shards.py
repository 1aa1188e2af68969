"""The command that runs one shard: in an array task, or by hand."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from tomphi.cli.runs import Device, RunFolder


def shard(
    folder: RunFolder,
    stage: Annotated[str, Argument(help="A stage, as `tomphi status` lists them.")],
    index: Annotated[int, Argument(help="The shard's number in its stage, from 0.")],
    device: Device = "auto",
    threads: Annotated[int, Option(min=1, help="Cores for a model on the CPU.")] = 1,
    force: Annotated[bool, Option("--force", help="Redo a finished shard.")] = False,
    pdb: Annotated[bool, Option("--pdb", help="Open the debugger where the shard fails.")] = False,
    in_image: Annotated[
        bool, Option("--in-image", help="Run in the image that the profile gives the stage.")
    ] = False,
    image: Annotated[Path | None, Option(metavar="SIF", help="Run in this image.")] = None,
    batch: Annotated[
        str | None, Option(help="For the array scripts: INDEX is a task of this batch.")
    ] = None,
) -> None:
    """Run one shard in the foreground."""
    from tomphi.cluster import task
    from tomphi.errors import InputError
    from tomphi.runs.manifest import Run

    run = Run(folder)
    if batch and (pdb or in_image or image):
        raise InputError("--batch goes with none of --pdb, --in-image and --image")
    if batch:
        task.run_task(run, stage, index, batch, device, threads, force)
    elif in_image or image:
        options = [f"--device={device}", f"--threads={threads}"]
        options += ["--force"] * force + ["--pdb"] * pdb
        words = ["shard", *options, "--", str(run.folder), stage, str(index)]
        task.enter_image(run, stage, image, device == "cuda", words)
    else:
        try:
            task.run_one(run, stage, index, device, threads, force)
        except Exception as error:
            if not pdb:
                raise
            _debug(error)
            raise Exit(1) from error


def _debug(error: BaseException) -> None:
    import pdb
    import traceback

    traceback.print_exception(error)
    while error.__cause__ and error.__cause__.__traceback__:
        error = error.__cause__
    pdb.post_mortem(error.__traceback__)
