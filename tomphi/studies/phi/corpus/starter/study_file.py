"""A commented study file for a table that someone already has: `tomphi init`."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi.atomic import write_text
from tomphi.errors import InputError
from tomphi.studies.phi.corpus.load import load_corpus
from tomphi.studies.phi.corpus.readers import strachan
from tomphi.studies.phi.corpus.readers.files import ALIASES, read_responses, table_files
from tomphi.studies.phi.corpus.scoring.outcome import BINS
from tomphi.studies.phi.corpus.scoring.scores import is_continuous, spelling, strays
from tomphi.studies.phi.corpus.settings import HUMAN, MAX_CONDITIONS, CorpusSettings
from tomphi.studies.phi.corpus.starter.guesses import (
    Candidates,
    choose_outcome,
    of_responses,
    of_stimuli,
    table_in,
)
from tomphi.studies.phi.corpus.text import looks_tokenized
from tomphi.tables.encoding import check_encoding
from tomphi.tables.numbers import MISSING
from tomphi.tables.sheets import SUFFIXES, read_sheets
from tomphi.tables.table import Table
from tomphi.tables.text import listing, name_key, natural, printable
from tomphi.tables.write import mark_guards, write_csv

_GRID = """
# Hugging Face names or folders. This one is small enough for a laptop.
models = ["HuggingFaceTB/SmolLM2-135M"]

# Files that `tomphi spans` and `tomphi augment` write. Name them here to use them.
# span_labels = "spans.csv"
# augmented = "paraphrases.csv"

# The grid, at its defaults. Fewer layers and seeds make a quicker first run.
# layers = "paper"
# attention = ["literal", "standardized"]
# controls = ["temporal", "spatial"]
# seeds = [42, 43, 44, 45, 46, 47, 48, 49, 50, 51]
# versions = ["3.0", "4.0"]
# system = "whole"
# permutations = 0

# Recommended, unless you are repeating the paper: this estimate of Φ is the more reliable under
# IIT 3.0, so set `versions` to "3.0" with it. Under IIT 4.0 neither is reliable.
# method = "pooled"

# What a model with no training finds, and what it finds with no word order.
# baselines = ["random_weights", "shuffled_words"]"""


def write_starter(
    responses: Path,
    stimuli: Path | None,
    out: Path,
    encoding: str | None = None,
    compare: str | None = None,
) -> list[str]:
    """Write the study file, and say what its owner must still look at.

    `compare` is a column of conditions to take in place of the scores, or "source".
    """
    check_encoding(encoding, "encoding: ")
    if out.exists():
        raise InputError(f"{out}: exists already; give another name with --out")
    stimuli = stimuli or _stimuli_beside(responses)
    table = _first_table(responses, stimuli, encoding)
    guesses = {} if table is None else of_responses(table, stimuli, encoding)
    keys: dict[str, Any] = {"responses": responses, "stimuli": stimuli, "encoding": encoding}
    keys |= choose_outcome(responses, table, guesses, compare)
    keys["columns"] = _unusual(
        _among(guesses, "task", "stimulus", "response", "score", "participant", "source")
    )
    if stimuli is None and "text" in guesses and responses.is_file():
        keys["stimuli"] = responses
        keys["stimulus_columns"] = _among(guesses, "task", "stimulus", "text")
    elif stimuli is not None:
        keys["stimulus_columns"] = of_stimuli(table_in(stimuli, encoding))
    if table is not None and "task" not in guesses | keys.get("stimulus_columns", {}):
        keys["task_name"] = responses.resolve().stem

    rows, advice, undecided = _rows(keys), [], list(_questions(keys))
    if rows is not None and not undecided and "compare" not in keys and _all_names(rows["score"]):
        keys["outcome"] = "unordered"
    if "outcome" in keys:
        advice.append(
            "The scores are taken for conditions with no order; if they have one, see `levels`."
        )
    if table is not None and keys["stimuli"] is None:
        keys["stimuli"] = to_fill = out.parent / "stimuli.csv"
        if rows is not None and not to_fill.exists():
            blank = rows[["task", "stimulus"]].drop_duplicates().assign(text="")
            write_csv(mark_guards(blank), to_fill, for_editing=True)
            advice.append(f"Put each stimulus's text in {to_fill}.")
    write_text(out, "\n".join(_lines(keys, table, None if undecided else rows, out)) + "\n")
    for section in ("columns", "stimulus_columns"):
        own = _unusual(keys.get(section, {}))
        if pairs := [f"{name} is {one[0]!r}" for name, one in own.items() if len(one) == 1]:
            advice.append(f"Check the guesses under [{section}]: {', '.join(pairs)}.")
    if undecided:
        return advice + undecided
    try:
        load_corpus(_settings(keys))
    except InputError as error:
        advice.append(f"Still to settle: {error}")
    return advice


def _questions(keys: dict[str, Any]) -> Iterator[str]:
    for section in ("columns", "stimulus_columns"):
        for name, headings in keys.get(section, {}).items():
            if len(headings) > 1:
                yield f"Still to settle: under [{section}], choose the {name}: {_listed(headings)}."


def _settings(keys: dict[str, Any]) -> CorpusSettings:
    """With the first candidate for each column."""
    chosen = {
        section: {name: headings[0] for name, headings in keys.get(section, {}).items()}
        for section in ("columns", "stimulus_columns")
    }
    return CorpusSettings.model_validate(keys | chosen)


def _stimuli_beside(responses: Path) -> Path | None:
    folders = [responses, responses.parent] if responses.is_dir() else [responses.parent]
    near = (folder / f"stimuli{suffix}" for folder in folders for suffix in SUFFIXES)
    return next((path for path in near if path.is_file() and path != responses), None)


def _first_table(responses: Path, stimuli: Path | None, encoding: str | None) -> Table | None:
    """The first file's table; None for a workbook in Strachan's layout, which has no mapping."""
    path = table_files(responses, frozenset([stimuli.resolve()] if stimuli else []))[0]
    if any(map(strachan.read_items, read_sheets(path, ["answer1"], encoding))):
        return None
    return table_in(path, encoding)


def _all_names(scores: pd.Series) -> bool:
    names = {spelling(cell) for cell in scores.unique() if cell}
    return 1 < len(names) <= MAX_CONDITIONS and all(isinstance(name, str) for name in names)


def _among(guesses: Candidates, *names: str) -> Candidates:
    return {name: guesses[name] for name in names if name in guesses}


def _unusual(columns: Candidates) -> Candidates:
    """The headings that would not be found without a mapping."""
    return {
        name: headings
        for name, headings in columns.items()
        if headings[1:]
        or name_key(headings[0]) not in map(name_key, (name, *ALIASES.get(name, ())))
    }


def _rows(keys: dict[str, Any]) -> pd.DataFrame | None:
    try:
        return read_responses(_settings(keys)).rows
    except InputError:
        return None


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _lines(
    keys: dict[str, Any], table: Table | None, rows: pd.DataFrame | None, out: Path
) -> Iterator[str]:
    yield "# A Φ study. Paths are relative to this file. `tomphi check` shows what it reads."
    for key in ("responses", "stimuli"):
        if keys[key] is not None:
            yield f"{key} = {_toml(_relative(keys[key], out))}"
    if keys["encoding"]:
        yield f"encoding = {_toml(keys['encoding'])}  # of the files that are not UTF-8"
    if "task_name" in keys:
        yield "\n# The table has no task column, so its rows are all one task."
        yield f"task_name = {_toml(keys['task_name'])}"
    if rows is not None:
        yield from _outcome(keys, rows)
        yield from _filters(rows, keys.get("compare") == "source")
    yield _GRID
    if table is not None:
        yield f"\n# Your headings, where they are not ours. You have {_listed(table.frame)}."
        names = "task stimulus response score participant source"
        yield from _mapping("columns", keys["columns"], names)
    if _unusual(keys.get("stimulus_columns", {})):
        yield "\n# The same for the table of stimuli."
        yield from _mapping("stimulus_columns", keys["stimulus_columns"], "task stimulus text")
    if rows is not None:
        yield from _recode(rows, keys)


def _relative(path: Path, out: Path) -> str:
    relative = Path(os.path.relpath(path.resolve(), out.resolve().parent))
    return (path.resolve() if relative.parts[:2] == ("..", "..") else relative).as_posix()


def _listed(names: Any) -> str:
    return printable(listing(map(str, names), most=30))


def _outcome(keys: dict[str, Any], rows: pd.DataFrame) -> Iterator[str]:
    numbers = _numbers(rows["score"]).dropna()
    if "compare" in keys:
        yield '\n# The respondent types are the conditions.\ncompare = "source"'
    elif "outcome" in keys:
        yield '\n# The scores are conditions with no order.\noutcome = "unordered"'
        yield '# If they have one, make that "ordered", and list them from the lowest.'
        yield f"# levels = {_toml(sorted(set(rows['score']) - {''}, key=natural)[:MAX_CONDITIONS])}"
    elif numbers.nunique() > 3:
        guessed = any(is_continuous(np.unique(own)) for _, own in numbers.groupby(rows["task"]))
        yield f"\n# The scores are taken for {'continuous' if guessed else 'an ordered scale'}."
        yield "# Bins pool them: so many of equal size in each task, or a list of their edges."
        yield f"# bins = {BINS}"
    if rows.loc[rows["participant"] != ""].duplicated(["task", "source", "participant"]).any():
        yield "\n# People answered several stimuli. This keeps each one's together in a shuffle."
        yield '# shuffle = "participants"'


def _numbers(scores: pd.Series) -> pd.Series:
    found = {cell: spelling(cell) for cell in scores.unique()}
    return scores.map({c: v for c, v in found.items() if not isinstance(v, str)}).astype(float)


def _filters(rows: pd.DataFrame, by_source: bool) -> Iterator[str]:
    if tasks := [task for task in rows["task"].unique() if task]:
        yield f"\n# Keep only some tasks.\n# tasks = {_toml(tasks[:30])}"
    if sources := rows["source"].dropna().unique().tolist():
        yield f'\n# The respondent types to keep, of {_listed(sources)}; or "all".'
        yield f"# sources = {_toml(sources[:30] if by_source else list(HUMAN))}"
    if looks_tokenized(rows["response"].tolist()):
        yield '\n# The responses look tokenised. This turns "did n\'t ." into "didn\'t.".'
        yield "detokenize = true"


def _mapping(section: str, guesses: Candidates, names: str) -> Iterator[str]:
    yield f"[{section}]"
    for name in names.split():
        if len(guesses.get(name, ())) > 1:
            yield f"{name} = {_toml(guesses[name])}  # keep one, and delete the brackets"
        elif name in _unusual(guesses):
            yield f"{name} = {_toml(guesses[name][0])}  # a guess: check it"
        else:
            yield f'# {name} = "..."'


def _recode(rows: pd.DataFrame, keys: dict[str, Any]) -> Iterator[str]:
    """Offers only the cells that would be refused."""
    scores, numbers = rows["score"], _numbers(rows["score"])
    odd = numbers.isna()
    for _, own in numbers.groupby(rows["task"]):
        odd[own.index] |= own.isin(strays(own))
    if "outcome" in keys:
        odd = scores.map(name_key).isin(MISSING)
    if "compare" not in keys and (counts := Counter(scores[odd & (scores != "")])):
        yield '\n# Scores off the scale. Say what each means: a score, or "drop".\n[recode]'
        for cell in list(counts)[:30]:
            yield f'# {_toml(cell)} = "drop"  # rows: {counts[cell]}'
