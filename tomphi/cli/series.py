"""The command that computes Φ of one time series or TPM."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from tomphi.series import SeriesPhi


def phi(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A table or .npy array: time by channels, or a TPM.")
    ],
    tpm: Annotated[
        bool | None, Option("--tpm/--series", help="What FILE holds [default: by its shape].")
    ] = None,
    nodes: Annotated[
        int | None,
        Option(help="Fewer than the channels takes principal components [default: 4 from 6 on]."),
    ] = None,
    columns: Annotated[
        str, Option(metavar="A,B,...", help="The channels, by name or by number from 1.")
    ] = "",
    header: Annotated[
        bool | None, Option(help="Whether the first row holds names [default: by its cells].")
    ] = None,
    sheet: Annotated[str | None, Option(help="Of a workbook.")] = None,
    transpose: Annotated[bool, Option("--transpose", help="FILE has a row a channel.")] = False,
    standardize: Annotated[
        bool, Option("--standardize", help="Scale channels alike before taking components.")
    ] = False,
    version: Annotated[Literal["3.0", "4.0", "both"], Option(help="Of IIT.")] = "both",
    markov_df: Annotated[
        Literal["moments", "observed", "full"],
        Option(help="The Markov test's degrees of freedom; only the default has the right size."),
    ] = "moments",
    surrogates: Annotated[
        int, Option(min=0, max=1000, help="Also give Φ less that of uncoupled copies.")
    ] = 0,
    engine: Annotated[Literal["native", "pyphi"], Option(help="What computes Φ.")] = "native",
    as_json: Annotated[bool, Option("--json", help="Print everything, as JSON.")] = False,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of text that is not Unicode [default: guessed].")
    ] = None,
) -> None:
    """Test a time series for IIT's assumptions, and compute its Φ. A TPM will also do."""
    from tomphi import series
    from tomphi.tables.matrix import read_matrix
    from tomphi.tables.text import printable

    chosen = [name.strip() for name in columns.split(",") if name.strip()]
    found = series.phi(
        read_matrix(file, chosen, header, sheet, transpose, encoding),
        tpm=tpm,
        nodes=nodes,
        standardize=standardize,
        versions=("3.0", "4.0") if version == "both" else version,
        markov_df=markov_df,
        surrogates=surrogates,
        engine=engine,
    )
    if as_json:
        print(json.dumps(found.plain()))
    else:
        print(*map(printable, [*_tests(found), *_values(found)]), sep="\n")


def _tests(found: "SeriesPhi") -> Iterator[str]:
    what = f"{found.time_points:,} time points" if found.time_points else f"A TPM ({found.form})"
    yield f"{what}, {len(found.nodes)} nodes: {', '.join(found.nodes)}"
    yield from (f"note: {note}" for note in found.notes)
    for name, p in (
        ("Markov property", found.p),
        ("Conditional independence", found.independence_p),
    ):
        if p is not None:
            verdict = f"p = {p:.3g}, {'not rejected' if p > 0.05 else 'REJECTED'} at 0.05"
            yield f"{name}: {'not testable (no degrees of freedom)' if math.isnan(p) else verdict}"
    if found.d is not None:
        yield f"Distance from independence: d = {found.d:.3g} (a study ranks by it; it is no test)"
    if found.p is not None and not found.p > 0.05:
        yield "A study would not use this series."


def _values(found: "SeriesPhi") -> Iterator[str]:
    from tomphi.series import state_label

    versions, size = list(found.versions.values()), len(found.nodes)
    mechanisms = [
        " + ".join(name for node, name in enumerate(found.nodes) if mask >> node & 1)
        for mask in range(2**size)
    ]
    width = max(len(mechanisms[-1]), 26)

    def row(label: str, numbers: list[float]) -> str:
        cells = ("unreachable" if math.isnan(one) else f"{one:.6f}" for one in numbers)
        return f"{label:<{width}}" + "".join(f"{cell:>13}" for cell in cells)

    yield ""
    yield " " * width + "".join(f"{'IIT ' + version:>13}" for version in found.versions)
    yield row("Mean Φ", [one.phi for one in versions])
    if excess := [one.excess_phi for one in versions if one.excess_phi is not None]:
        yield row("Excess over surrogates", excess)
    yield from ("", "Each mechanism's share:")
    for mask in range(1, 2**size):
        yield row(mechanisms[mask], [one.by_mechanism[mask] for one in versions])
    if found.form != "series":
        yield from ("", "Each state (its weight):")
        for state, weight in enumerate(found.weights):
            label = f"{state_label(state, size)} ({weight:.3f})"
            yield row(label, [one.states.phi[state] for one in versions])
