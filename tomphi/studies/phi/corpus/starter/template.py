"""The text of the study file that `tomphi init` writes, with its comments."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi.studies.phi.corpus.scoring.outcome import BINS
from tomphi.studies.phi.corpus.scoring.scores import is_continuous, score_key, strays
from tomphi.studies.phi.corpus.settings import HUMAN, MAX_CONDITIONS
from tomphi.studies.phi.corpus.starter.guesses import Candidates, unusual
from tomphi.studies.phi.corpus.text import looks_tokenized
from tomphi.tables.numbers import MISSING
from tomphi.tables.table import Table
from tomphi.tables.text import listing, name_key, natural, printable

RESPONSE_COLUMNS = ("task", "stimulus", "response", "score", "participant", "source")
STIMULUS_COLUMNS = ("task", "stimulus", "text")

_MODELS = """
# Hugging Face names or folders. This one is small enough for a laptop.
models = ["HuggingFaceTB/SmolLM2-135M"]

# Files that `tomphi spans` and `tomphi augment` write. Name them here to use them.
# span_labels = "spans.csv"
# augmented = "paraphrases.csv"
"""
_DEFAULTS = """\
# The method, at its defaults.
# layers = ["one-third", "two-thirds", "last"]
# versions = ["3.0", "4.0"]
# subnetworks = 32
# permutations = 99
# measures = ["phi", "tdmi", "repetition"]
# baselines = ["no_model"]"""
_PAPER = """\
# The recipe of Li (2025). It also fills short cells with paraphrases, and runs all three spans:
# both follow once the two files above are named.
method = "paper"
layers = "paper"
attention = ["literal"]
controls = ["temporal", "spatial"]
seeds = [42, 43, 44, 45, 46, 47, 48, 49, 50, 51]
nodes = 4
draws = "fresh"
unvisited = "exclude"
versions = ["3.0", "4.0"]
permutations = 0  # the paper has none; 99 would test its differences against chance"""


def study_text(
    keys: dict[str, Any], table: Table | None, rows: pd.DataFrame | None, out: Path, paper: bool
) -> str:
    """Return the commented TOML of a study file.

    Args:
        keys: the study's keys, with candidate headings under `columns` and `stimulus_columns`.
        table: the first table of responses; None for a workbook in Strachan's layout.
        rows: the responses, as in `Raw.rows`; None if they cannot be read yet.
        out: where the file will be. Its paths are relative to that.
        paper: spell out Li's recipe, in place of the defaults.
    """
    lines = ["# A Φ study. Paths are relative to this file. `tomphi check` shows what it reads."]
    for key in ("responses", "stimuli"):
        if keys[key] is not None:
            lines.append(f"{key} = {_toml(_relative(keys[key], out))}")
    if keys["encoding"]:
        lines.append(f"encoding = {_toml(keys['encoding'])}  # of the files that are not UTF-8")
    if "task_name" in keys:
        lines.append("\n# The table has no task column, so its rows are all one task.")
        lines.append(f"task_name = {_toml(keys['task_name'])}")
    if rows is not None:
        lines += _outcome_lines(keys, rows)
        lines += _filter_lines(rows, by_source=keys.get("compare") == "source")
    lines += [_MODELS, _PAPER if paper else _DEFAULTS]
    if table is not None:
        lines.append(f"\n# Your headings, where they are not ours. You have {listed(table.frame)}.")
        lines += _mapping_lines("columns", keys["columns"], RESPONSE_COLUMNS)
    if unusual(keys.get("stimulus_columns", {})):
        lines.append("\n# The same for the table of stimuli.")
        lines += _mapping_lines("stimulus_columns", keys["stimulus_columns"], STIMULUS_COLUMNS)
    if rows is not None and "compare" not in keys:
        lines += _recode_lines(rows, are_conditions="outcome" in keys)
    return "\n".join(lines) + "\n"


def listed(names: Iterable[object]) -> str:
    """List up to 30 of the user's names, in a form that is safe in a comment or a message."""
    return printable(listing(map(str, names), most=30))


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _relative(path: Path, out: Path) -> str:
    relative = Path(os.path.relpath(path.resolve(), out.resolve().parent))
    is_far = relative.parts[:2] == ("..", "..")
    return (path.resolve() if is_far else relative).as_posix()


def _as_numbers(scores: pd.Series) -> pd.Series:
    keys = {cell: score_key(cell) for cell in scores.unique()}
    numbers = {cell: key for cell, key in keys.items() if not isinstance(key, str)}
    return scores.map(numbers).astype(float)


def _outcome_lines(keys: dict[str, Any], rows: pd.DataFrame) -> Iterator[str]:
    numbers = _as_numbers(rows["score"]).dropna()
    if "compare" in keys:
        yield '\n# The respondent types are the conditions.\ncompare = "source"'
    elif "outcome" in keys:
        levels = sorted(set(rows["score"]) - {""}, key=natural)
        yield '\n# The scores are conditions with no order.\noutcome = "unordered"'
        yield '# If they have one, make that "ordered", and list them from the lowest.'
        yield f"# levels = {_toml(levels[:MAX_CONDITIONS])}"
    elif numbers.nunique() > 3:
        by_task = numbers.groupby(rows["task"])
        continuous = any(is_continuous(np.unique(scores)) for _, scores in by_task)
        yield f"\n# The scores are taken for {'continuous' if continuous else 'an ordered scale'}."
        yield "# Bins pool them: so many of equal size in each task, or a list of their edges."
        yield f"# bins = {BINS}"


def _filter_lines(rows: pd.DataFrame, by_source: bool) -> Iterator[str]:
    if tasks := [task for task in rows["task"].unique() if task]:
        yield f"\n# Keep only some tasks.\n# tasks = {_toml(tasks[:30])}"
    if sources := rows["source"].dropna().unique().tolist():
        yield f'\n# The respondent types to keep, of {listed(sources)}; or "all".'
        yield f"# sources = {_toml(sources[:30] if by_source else list(HUMAN))}"
    if looks_tokenized(rows["response"].tolist()):
        yield '\n# The responses look tokenised. This turns "did n\'t ." into "didn\'t.".'
        yield "detokenize = true"


def _mapping_lines(section: str, guesses: Candidates, names: Iterable[str]) -> Iterator[str]:
    yield f"[{section}]"
    for name in names:
        if len(guesses.get(name, ())) > 1:
            yield f"{name} = {_toml(guesses[name])}  # keep one, and delete the brackets"
        elif name in unusual(guesses):
            yield f"{name} = {_toml(guesses[name][0])}  # a guess: check it"
        else:
            yield f'# {name} = "..."'


def _recode_lines(rows: pd.DataFrame, are_conditions: bool) -> Iterator[str]:
    """Offer only the cells that would be refused."""
    cells = rows["score"]
    if are_conditions:
        refused = cells.map(name_key).isin(MISSING)
    else:
        numbers = _as_numbers(cells)
        refused = numbers.isna()
        for _, scores in numbers.groupby(rows["task"]):
            refused[scores.index] |= scores.isin(strays(scores))
    if counts := Counter(cells[refused & (cells != "")]):
        yield '\n# Scores off the scale. Say what each means: a score, or "drop".\n[recode]'
        for cell in list(counts)[:30]:
            yield f'# {_toml(cell)} = "drop"  # rows: {counts[cell]}'
