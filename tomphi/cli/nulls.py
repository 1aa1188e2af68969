"""Commands that ask what a Φ study could have found, and what its result rests on."""

from pathlib import Path
from typing import Annotated

from typer import Option

import tomphi
from tomphi.cli.runs import RunFolder

Case = Annotated[
    int | None,
    Option(metavar="ROW", help="Of criteria.csv; its first case is 0 [default: the strongest]."),
]
Workers = Annotated[int | None, Option(min=1, help="Cores to use [default: all].")]


def _words(listed: str | None) -> list[str] | None:
    return listed.replace(",", " ").split() if listed else None


def power(
    folder: RunFolder,
    effect: Annotated[
        float | None, Option(help="The change in Φ for a step of score [default: the pilot's].")
    ] = None,
    case: Case = None,
    wanted: Annotated[float, Option("--power", help="The chance of finding it.")] = 0.8,
    stimuli: Annotated[
        int | None, Option(min=1, help="Give the power of so many [default: the pilot's].")
    ] = None,
    workers: Workers = None,
) -> None:
    """From a pilot run, say how many stimuli and responses an effect needs."""
    print(tomphi.power(folder, effect, case, wanted, stimuli, workers))


def robustness(
    folder: RunFolder,
    case: Case = None,
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="A new one [default: RUN/robustness].")
    ] = None,
    vary: Annotated[
        str | None, Option(metavar="KEYS", help="Such as nodes,signs [default: all but markov_df].")
    ] = None,
    nodes: Annotated[
        str | None, Option(metavar="SIZES", help="Such as 3,4,5 [default: the run's, ± 1].")
    ] = None,
    permutations: Annotated[int | None, Option(help="[default: the run's, or 19].")] = None,
    workers: Workers = None,
) -> None:
    """Redo one case under every combination of the method's arbitrary choices."""
    sizes = _words(nodes) or []
    if not all(size.isascii() and size.isdecimal() and len(size) < 4 for size in sizes):
        raise tomphi.InputError(f"nodes: give whole numbers such as 3,4,5, not {nodes!r:.40}")
    chosen = _words(vary), [int(size) for size in sizes]
    print(tomphi.robustness(folder, case, out, *chosen, permutations, workers))
