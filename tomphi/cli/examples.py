"""Commands for the studies and scripts that an installed tomphi carries."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tomphi.cli import runs


def demo(
    out: runs.Out = Path("out/demo"),
    device: runs.Device = "auto",
    paper: Annotated[
        bool, Option("--paper", help="Use the method of Li (2025), not the default.")
    ] = False,
) -> None:
    """Run a small Φ study on a model-written corpus."""
    from tomphi import resources

    name = "paper" if paper else "study"
    runs.run(resources.resource(f"manifests/demo/{name}.toml"), out, device=device)


def examples(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Where the copies go.")],
) -> None:
    """Copy the example studies, site profiles and image definitions into a folder."""
    from tomphi import resources

    print(*resources.copy_examples(folder), sep="\n")
