"""Commands on single shards."""

from typing import Annotated

from typer import Argument, Option

from tomphi.cli.runs import Device, RunFolder


def shard(
    folder: RunFolder,
    stage: Annotated[str, Argument(help="A stage, as `tomphi status` lists them.")],
    index: Annotated[int, Argument(help="The shard's number in its stage, from 0.")],
    device: Device = "auto",
    threads: Annotated[int, Option(min=1, help="Cores for a model on the CPU.")] = 1,
    force: Annotated[bool, Option("--force", help="Redo a finished shard.")] = False,
) -> None:
    """Run one shard in the foreground."""
    from tomphi.runs.execute import run_shard

    computed = run_shard(folder, stage, index, device, threads, force)
    print(f"{stage} {index}: {'done' if computed else 'was done already'}")


def status(folder: RunFolder) -> None:
    """Say which shards are finished."""
    from tomphi.runs import status as files

    found = files.status(folder)
    for stage, states in found.shards.items():
        print(f"{stage}: {states.count('done')} of {len(states)} shards done")
    print(f"results: {found.results}")


COMMANDS = [shard, status]
