"""Commands that take a run to a paper."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import tomphi
from tomphi.cli.runs import RunFolder


def figure(
    folder: RunFolder,
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="Its name, or the end of it; none lists them.")
    ] = None,
    case: Annotated[
        int | None, Option(metavar="ROW", help="Draw one case of a Φ study, by its number.")
    ] = None,
    format: Annotated[Literal["pdf", "svg", "png"] | None, Option(help="[default: pdf]")] = None,
    width: Annotated[
        str, Option(help="single (85 mm), double (180 mm), or millimetres.")
    ] = "double",
    label: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="Replace a text; may be repeated.")
    ] = None,
    out: Annotated[Path, Option(metavar="FOLDER|FILE", help="Where it goes.")] = Path(),
    force: Annotated[bool, Option("--force", help="Replace a file of your own.")] = False,
) -> None:
    """Save a figure of the report as PDF, SVG or PNG, at a journal's width."""
    if odd := [one for one in label or [] if "=" not in one]:
        raise tomphi.InputError(f"--label: must be OLD=NEW, not {odd[0]!r}")
    labels = dict(one.split("=", 1) for one in label or [])
    results = tomphi.load_results(folder)
    if name is None:
        print(*results.figure_names(case), sep="\n")
    else:
        print(results.save_figure(name, out, format, case, width, labels, force))


def methods(folder: RunFolder) -> None:
    """Print a methods paragraph for a run, with its references."""
    print(tomphi.load_results(folder).methods)
