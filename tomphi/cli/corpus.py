"""Commands that prepare a study's texts."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Study = Annotated[Path, Argument(metavar="STUDY", help="The study file.")]


def check(
    study: Study,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of text.")] = False,
) -> None:
    """Read a study's files, with no model, and show what is kept and what is dropped."""
    from tomphi import api

    found = api.check(study)
    if as_json:
        print(json.dumps(found, indent=2))
    elif found["kind"] == "mindreading":
        from tomphi.mindreading import check as mindreading

        print(mindreading.describe(found))
    else:
        from tomphi.corpus import check as corpus

        print(corpus.describe(found))


COMMANDS = [check]
