"""The `tomphi` command. Its modules parse, call the library and print."""

import io
import logging
import sys
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperGroup

import tomphi
from tomphi.cli import (
    cluster,
    corpus,
    examples,
    mindreading,
    nulls,
    publishing,
    runs,
    series,
    shards,
)
from tomphi.collector import collect_seldom
from tomphi.errors import InputError, RunError

COMMANDS = {
    "Start here": {examples: "demo examples"},
    "Prepare a study": {corpus: "init answer check spans augment"},
    "Run it, and read the results": {runs: "run status aggregate report sample verify prune"},
    "Ask what a result is worth": {nulls: "power robustness"},
    "Write it up": {publishing: "figure methods"},
    "On a Slurm cluster": {cluster: "image doctor plan prefetch submit cancel", shards: "shard"},
    "Recursive mindreading": {mindreading: "items experiment bridge depth"},
    "Any time series": {series: "phi"},
}


def _commands(heading: str) -> list[Callable[..., None]]:
    homes = COMMANDS[heading].items()
    return [getattr(module, name) for module, names in homes for name in names.split()]


class _Grouped(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading in COMMANDS:
            rows = [(f"{one.__name__:10}", one.__doc__ or "") for one in _commands(heading)]
            with formatter.section(heading):
                formatter.write_dl(rows)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"tomphi {tomphi.__version__}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Print the version."
    ),
) -> None:
    """Integrated information and recursive mindreading in language models."""


def build() -> typer.Typer:
    app = typer.Typer(
        cls=_Grouped,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        callback=_options,
    )
    for heading in COMMANDS:
        for command in _commands(heading):
            app.command()(command)
    return app


def main() -> None:
    """Exit with 0 when done, 2 for bad input and 1 for anything else."""
    collect_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may have no Φ
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("tomphi")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        build()(prog_name="tomphi")
    except (InputError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
