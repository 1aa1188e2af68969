"""Write span proposals to the label file, without ever losing a person's corrections."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.atomic import replacing
from tomphi.studies.phi.corpus.readers.raw import Key
from tomphi.studies.phi.corpus.review import require_csv, write_reviewed
from tomphi.studies.phi.corpus.spans import label_file, syntax
from tomphi.tables.text import listing, quantity


@dataclass(frozen=True)
class Proposals:
    """The stimuli that had no labels or outdated ones, and what was written for them."""

    unlabelled: list[Key]
    changed: list[Key]
    written: pd.DataFrame | None = None
    backup: Path | None = None


def propose_spans(
    texts: dict[Key, str],
    path: Path,
    update: bool = False,
    parser: str = syntax.PARSER,
    encoding: str | None = None,
) -> Proposals:
    """Label `texts` with the spaCy model `parser`, write them to `path`, and say what was done.

    A file that exists is changed only with `update`, and after a copy. That adds the stimuli that
    have no row, and replaces the rows of those that have changed.
    """
    kept_rows = None
    changed = []
    unlabelled = list(texts)
    if path.exists():
        table = label_file.read_label_table(path, encoding)
        keys = label_file.keys_of(table)
        changed = list(dict.fromkeys(keys[row] for row in label_file.stale_rows(table, texts)))
        unlabelled = [key for key in texts if key not in keys]
        if not update or not (changed or unlabelled):
            return Proposals(unlabelled, changed)
        kept_rows = table.select(np.array([key not in changed for key in keys], dtype=bool)).frame

    require_csv(path)
    model = syntax.load_parser(parser)
    author = f"proposed from {model.lang}_{model.meta['name']} {model.meta['version']}"
    rows = [
        row
        for key in (*changed, *unlabelled)
        for row in label_file.label_rows(key, texts[key], syntax.propose(texts[key], model), author)
    ]
    new_rows = pd.DataFrame(rows, columns=label_file.COLUMNS, dtype=object)
    backup = None if kept_rows is None else _back_up(path)
    write_reviewed(pd.concat([kept_rows, new_rows]), path)
    return Proposals(unlabelled, changed, new_rows, backup)


def _back_up(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    backup = next(name for name in names if not name.exists())
    with replacing(backup) as temporary:
        temporary.write_bytes(path.read_bytes())
    return backup


def describe(proposals: Proposals, path: Path) -> str:
    """Say what `propose_spans` did with the label file at `path`, as `tomphi spans` prints it."""
    if proposals.written is not None:
        kinds = proposals.written["kind"].tolist()
        stimuli = quantity(len(proposals.unlabelled + proposals.changed), "stimulus", "stimuli")
        message = (
            f"Proposed {quantity(kinds.count('complement'), 'complement clause')} and "
            f"{quantity(kinds.count('msv'), 'mental-state verb')} in {stimuli}.\n"
            f"Review and correct {path}."
        )
        if proposals.backup:
            message += f" The file as it was is {proposals.backup}."
        return message
    lines = [f"{path} exists, and is left as it is."]
    for lead, keys in (("No row for", proposals.unlabelled), ("Changed text", proposals.changed)):
        if keys:
            names = listing(f"{task}: {stimulus}" for task, stimulus in keys)
            lines.append(f"{lead}: {names}. --update proposes labels for these.")
    return "\n".join(lines)
