"""The `tomphi` command. Its modules parse, call the library and print."""

import logging
import pkgutil
import sys
from importlib import import_module

import typer

from tomphi.errors import InputError, RunError


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tomphi {version('tomphi')}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Print the version."
    ),
) -> None:
    """Integrated information and recursive mindreading in language models."""


def build() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        callback=_options,
    )
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    for name in sorted(names, key=lambda name: name != "runs"):
        for command in getattr(import_module(f"{__name__}.{name}"), "COMMANDS", []):
            app.command()(command)
    return app


def main() -> None:
    """Exit with 0 when done, 2 for bad input and 1 for anything else."""
    log = logging.getLogger("tomphi")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        build()(prog_name="tomphi")
    except (InputError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
