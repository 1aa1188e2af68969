"""The command that computes Φ of one time series or TPM."""

import inspect
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from tomphi import atomic
from tomphi.errors import InputError
from tomphi.network.method import RecordingMethod

if TYPE_CHECKING:
    from tomphi.iit import Structure


def phi(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A recording: time by channels. Or a TPM.")
    ],
    tpm: Annotated[
        bool | None, Option("--tpm/--series", help="What FILE holds [default: by its shape].")
    ] = None,
    columns: Annotated[
        str, Option(metavar="A,B,...", help="The channels, by name or by number from 1.")
    ] = "",
    header: Annotated[
        bool | None, Option(help="Whether the first row holds names [default: by its cells].")
    ] = None,
    sheet: Annotated[str | None, Option(help="Of a workbook; or a .mat file's variable.")] = None,
    transpose: Annotated[bool, Option("--transpose", help="FILE has a row a channel.")] = False,
    version: Annotated[
        Literal["3.0", "4.0", "4.0-2026", "both"], Option(help="Of IIT; both is 3.0 and 4.0.")
    ] = "both",
    as_json: Annotated[bool, Option("--json", help="Print everything, as JSON.")] = False,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of text that is not UTF-8.")
    ] = None,
    cm: Annotated[
        Path | None,
        Option(metavar="FILE", help="A TPM's connectivity: 1 where the row's node is an input."),
    ] = None,
    structure: Annotated[
        bool, Option("--structure", help="Unfold one state: the network, or all its complexes.")
    ] = False,
    state: Annotated[
        str | None,
        Option(metavar="0110", help="To unfold, first node first [default: the commonest]."),
    ] = None,
    figure: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the structure, for one version: .png, .svg or .pdf."),
    ] = None,
    drop: Annotated[str, Option(metavar="A,B,...", help="Columns to leave out.")] = "",
    keep: Annotated[
        str, Option(metavar="A,B,...", help="Columns that are signals, whatever they look like.")
    ] = "",
    upright: Annotated[
        bool, Option("--no-transpose", help="FILE has a row a time point, whatever it looks like.")
    ] = False,
    epoch: Annotated[
        str | None, Option(metavar="COLUMN", help="Marks the epochs, which are never joined.")
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None, Option(help="The decimal mark, where 1.156 could be 1156.")
    ] = None,
    convert: Annotated[
        bool, Option("--convert", help="Make a TPM's nodes conditionally independent.")
    ] = False,
    **options: Any,
) -> None:
    """Test a time series for IIT's assumptions, and compute its Φ. A TPM will also do."""
    from tomphi import series
    from tomphi.series.text import lines
    from tomphi.tables.text import printable

    if figure:
        _check_figure(figure, version)
    if transpose and upright:
        raise InputError("choose one of --transpose and --no-transpose")
    found = series.phi(
        file,
        tpm=tpm,
        versions=("3.0", "4.0") if version == "both" else version,
        encoding=encoding,
        cm=cm,
        columns=columns,
        drop=drop,
        keep=keep,
        transpose=transpose if transpose or upright else None,
        header=header,
        sheet=sheet,
        epoch=epoch,
        decimal=decimal,
        convert=convert,
        **options,
    )
    unfolded = found.structures(state) if structure or figure or state is not None else None
    if as_json:
        print(json.dumps(found.plain(unfolded)))
    else:
        print(*map(printable, lines(found, unfolded)), sep="\n")
    if figure:
        _draw(unfolded or [], figure)


def _add_method_options() -> None:
    """Give `phi` an option for each field of the method. `--version` stands for `versions`."""
    signature = inspect.signature(phi)
    *parameters, _ = signature.parameters.values()
    for name, option in RecordingMethod.options().items():
        if name != "versions":
            field = RecordingMethod.model_fields[name]
            flag = Option(f"--{name.replace('_', '-')}", help=option.help)
            kind = str | None if name in ("lag", "window", "window_step") else field.annotation
            parameters.append(
                inspect.Parameter(
                    name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=field.default,
                    annotation=Annotated[kind, flag],
                )
            )
    phi.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    phi.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}


_add_method_options()


def _check_figure(path: Path, version: str) -> None:
    if version == "both":
        raise InputError("--figure draws one structure: name a --version")
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: a figure's name must end in .png, .svg or .pdf")
    if path.exists():
        raise InputError(
            f"{path} exists already, and nothing is overwritten; name another --figure"
        )


def _draw(structures: "list[Structure]", path: Path) -> None:
    if not structures:
        raise InputError(f"{path} is not written: this state has no complex to draw")
    with atomic.replacing(path) as temporary:
        structures[0].figure().savefig(temporary, format=path.suffix[1:].lower(), dpi=150)
