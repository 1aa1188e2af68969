"""Decide a study's keys from the user's table, write its file, and say what is left to settle."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tomphi.atomic import write_text
from tomphi.errors import InputError
from tomphi.studies.phi.corpus.folders import table_files
from tomphi.studies.phi.corpus.load import load_corpus
from tomphi.studies.phi.corpus.readers import strachan
from tomphi.studies.phi.corpus.readers.files import read_responses
from tomphi.studies.phi.corpus.scoring.scores import score_key
from tomphi.studies.phi.corpus.settings import MAX_CONDITIONS, CorpusSettings
from tomphi.studies.phi.corpus.starter import template
from tomphi.studies.phi.corpus.starter.guesses import (
    Candidates,
    choose_outcome,
    guess_response_columns,
    guess_stimulus_columns,
    read_largest_table,
    unusual,
)
from tomphi.tables.encoding import check_encoding
from tomphi.tables.sheets import SUFFIXES, read_sheets
from tomphi.tables.table import Table
from tomphi.tables.write import mark_guards, write_csv

_SECTIONS = ("columns", "stimulus_columns")  # the keys that hold candidate headings


def write_starter(
    responses: Path,
    stimuli: Path | None,
    out: Path,
    encoding: str | None = None,
    compare: str | None = None,
    paper: bool = False,
) -> list[str]:
    """Write a study file at `out`, and return sentences on what its owner must still look at.

    Args:
        responses: a table, or a folder of tables.
        stimuli: the table of stimuli. With None, one is sought beside or within the responses,
            and failing that a blank one is written.
        encoding: that of the files that are not UTF-8.
        compare: a column of conditions to take in place of the scores, or "source".
        paper: write Li's recipe, in place of the defaults.
    """
    check_encoding(encoding, "encoding: ")
    if out.exists():
        raise InputError(f"{out}: exists already; give another name with --out")
    stimuli = stimuli or _stimuli_beside(responses)
    table = _first_table(responses, stimuli, encoding)
    keys = _guess_keys(responses, stimuli, table, encoding, compare)
    rows = _rows_if_readable(keys)
    questions = list(_questions(keys))
    advice = []
    if rows is not None and not questions and "compare" not in keys and _all_names(rows["score"]):
        keys["outcome"] = "unordered"
    if "outcome" in keys:
        advice.append(
            "The scores are taken for conditions with no order; if they have one, see `levels`."
        )
    if table is not None and keys["stimuli"] is None:
        to_fill = out.parent / "stimuli.csv"
        keys["stimuli"] = to_fill
        if rows is not None and not to_fill.exists():
            blank = rows[["task", "stimulus"]].drop_duplicates().assign(text="")
            write_csv(mark_guards(blank), to_fill, for_editing=True)
            advice.append(f"Put each stimulus's text in {to_fill}.")
    write_text(out, template.study_text(keys, table, None if questions else rows, out, paper))
    advice += _guesses_to_check(keys)
    if questions:
        return advice + questions
    try:
        load_corpus(_settings(keys))
    except InputError as error:
        advice.append(f"Still to settle: {error}")
    return advice


def _guess_keys(
    responses: Path,
    stimuli: Path | None,
    table: Table | None,
    encoding: str | None,
    compare: str | None,
) -> dict[str, Any]:
    guesses = {} if table is None else guess_response_columns(table, stimuli, encoding)
    keys: dict[str, Any] = {"responses": responses, "stimuli": stimuli, "encoding": encoding}
    keys |= choose_outcome(responses, table, guesses, compare)
    keys["columns"] = unusual(_among(guesses, template.RESPONSE_COLUMNS))
    if stimuli is None and "text" in guesses and responses.is_file():
        keys["stimuli"] = responses
        keys["stimulus_columns"] = _among(guesses, template.STIMULUS_COLUMNS)
    elif stimuli is not None:
        keys["stimulus_columns"] = guess_stimulus_columns(read_largest_table(stimuli, encoding))
    has_tasks = "task" in guesses or "task" in keys.get("stimulus_columns", {})
    if table is not None and not has_tasks:
        keys["task_name"] = responses.resolve().stem
    return keys


def _guesses_to_check(keys: dict[str, Any]) -> Iterator[str]:
    for section in _SECTIONS:
        guesses = [
            f"{name} is {headings[0]!r}"
            for name, headings in unusual(keys.get(section, {})).items()
            if len(headings) == 1
        ]
        if guesses:
            yield f"Check the guesses under [{section}]: {', '.join(guesses)}."


def _questions(keys: dict[str, Any]) -> Iterator[str]:
    for section in _SECTIONS:
        for name, headings in keys.get(section, {}).items():
            if len(headings) > 1:
                choices = template.listed(headings)
                yield f"Still to settle: under [{section}], choose the {name}: {choices}."


def _settings(keys: dict[str, Any]) -> CorpusSettings:
    """Each column takes its first candidate."""
    chosen = {
        section: {name: headings[0] for name, headings in keys.get(section, {}).items()}
        for section in _SECTIONS
    }
    return CorpusSettings.model_validate(keys | chosen)


def _stimuli_beside(responses: Path) -> Path | None:
    folders = [responses, responses.parent] if responses.is_dir() else [responses.parent]
    near = (folder / f"stimuli{suffix}" for folder in folders for suffix in SUFFIXES)
    return next((path for path in near if path.is_file() and path != responses), None)


def _first_table(responses: Path, stimuli: Path | None, encoding: str | None) -> Table | None:
    """A workbook in Strachan's layout gives None, since it has no mapping."""
    ignore = frozenset([stimuli.resolve()] if stimuli else [])
    path = table_files(responses, ignore)[0]
    if any(map(strachan.read_items, read_sheets(path, ["answer1"], encoding))):
        return None
    return read_largest_table(path, encoding)


def _all_names(scores: pd.Series) -> bool:
    names = {score_key(cell) for cell in scores.unique() if cell}
    return 1 < len(names) <= MAX_CONDITIONS and all(isinstance(name, str) for name in names)


def _among(guesses: Candidates, names: Sequence[str]) -> Candidates:
    return {name: guesses[name] for name in names if name in guesses}


def _rows_if_readable(keys: dict[str, Any]) -> pd.DataFrame | None:
    try:
        return read_responses(_settings(keys)).rows
    except InputError:
        return None
