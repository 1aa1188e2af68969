"""Find a study's files of responses, and read each in the layout that it has."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.folders import response_files
from tomphi.studies.phi.corpus.readers import exports, stimuli, strachan, wide
from tomphi.studies.phi.corpus.readers.raw import ALIASES, Part, Raw
from tomphi.studies.phi.corpus.settings import HUMAN, CorpusSettings
from tomphi.tables.filters import RowFilter
from tomphi.tables.sheets import Sheet, read_sheets
from tomphi.tables.table import MissingColumnError, Table, Wanted, choose_sheets, find_tables
from tomphi.tables.text import listing, name_key, quantity

_COLUMNS = ["task", "stimulus", "response", "score", "participant", "source"]
UNNAMED = "all"  # the task and the stimulus of arrays whose table names none


def read_raw(settings: CorpusSettings) -> Raw:
    """Read a study's responses and stimuli. Every row of the result has its task."""
    raw = read_responses(settings)
    if settings.stimuli is not None:
        tasks = set(raw.rows["task"]) - {""}
        raw.texts |= stimuli.read_stimuli(settings.stimuli, settings, tasks)
        raw.files.append(settings.stimuli)
    elif settings.activations is not None:
        raw.rows["task"] = raw.rows["task"].replace("", UNNAMED)
        raw.texts = dict.fromkeys(zip(raw.rows["task"], raw.rows["stimulus"], strict=True), "")
    elif not raw.texts:
        raise InputError(
            f"{settings.responses}: does not hold the stimuli's texts. Add "
            'stimuli = "stimuli.csv" to the study file: a table of task, stimulus and text.'
        )
    stimuli.fill_tasks(raw)
    return raw


def read_responses(settings: CorpusSettings) -> Raw:
    """Read a study's responses alone, from a file or a folder of files. A task may be ""."""
    raw = Raw(files=response_files(settings))
    wanted = _wanted_columns(settings)
    row_filter = RowFilter(settings.keep_rows, settings.drop_rows)
    frames = []
    for path in raw.files:
        sheets = read_sheets(path, [*wanted.all_spellings(), "answer1"], settings.encoding)
        sheets = choose_sheets(sheets, settings.sheet)
        first_part = len(raw.parts)
        file_frames = _strachan_frames(sheets, raw)
        if not file_frames:
            tables = _long_tables(sheets, wanted, row_filter, raw, settings)
            file_frames = _table_frames(tables, raw, settings)
        frames += file_frames
        used = {part.sheet.name for part in raw.parts[first_part:]}
        skipped = [sheet for sheet in sheets if sheet.rows and sheet.name not in used]
        raw.notes += _notes_on_skipped(path, skipped)
        for sheet in sheets:
            if sheet.name in used:
                raw.notes += [f"{sheet.title}: {note}" for note in sheet.notes]
    if (settings.keep_rows or settings.drop_rows) and any(part.strachan for part in raw.parts):
        raise InputError(
            f"{settings.responses}: this layout takes `tasks` and `sources`, and no row filter"
        )
    raw.notes += [f"{note}." for note in row_filter.finish()]
    raw.rows = pd.concat(frames, ignore_index=True)
    if raw.rows.empty:
        raise InputError(f"{settings.responses}: has a header and no responses")
    return raw


def _wanted_columns(settings: CorpusSettings) -> Wanted:
    """The table of stimuli can supply the tasks. In a folder, a file's name is its stimulus."""
    optional = {"participant", "score" if settings.compare == "source" else "source"}
    if settings.task_name is not None or settings.stimuli is not None:
        optional |= {"task"}
    if settings.responses.is_dir():
        optional |= {"task", "stimulus"}
    if settings.activations is not None:
        optional |= {"task", "stimulus", "response"}
    required = [name for name in _COLUMNS if name not in optional]
    mapping = settings.columns.model_dump(exclude_none=True)
    return Wanted(required, sorted(optional), mapping, ALIASES)


def _notes_on_skipped(path: Path, sheets: list[Sheet]) -> Iterator[str]:
    """A sheet that holds people's rows gets a note of its own."""
    others = []
    for sheet in sheets:
        human_rows = sum(any(name_key(cell) in HUMAN for cell in row) for row in sheet.rows)
        if human_rows:
            yield (
                f"{sheet.title}: has {quantity(human_rows, 'row')} marked as human, and was NOT "
                "read: it lacks the headings of a table of responses."
            )
        else:
            others.append(str(sheet.name))
    if others:
        yield (
            f"{path.name}: found no responses in the sheets {listing(others)}. "
            "No row of them is marked as human."
        )


def _strachan_frames(sheets: list[Sheet], raw: Raw) -> list[pd.DataFrame]:
    frames = []
    for sheet in sheets:
        for item in strachan.read_items(sheet, raw.notes):
            key = (item.task, item.stimulus)
            if item.text and raw.texts.setdefault(key, item.text) != item.text:
                raise InputError(
                    f"{sheet.title}, column {item.column}: another sheet has a different text "
                    f"for {stimuli.describe(key)}. End the sheets' names with ' - A' and ' - B'."
                )
            names = ["line", "source", "participant", "response", "score"]
            frame = pd.DataFrame(item.answers, columns=names, dtype=object)
            frames.append(frame.assign(task=item.task, stimulus=item.stimulus, part=len(raw.parts)))
            raw.parts.append(Part(sheet, item.column, item.score_column, strachan=True))
    return frames


def _long_tables(
    sheets: list[Sheet],
    wanted: Wanted,
    row_filter: RowFilter,
    raw: Raw,
    settings: CorpusSettings,
) -> list[Table]:
    """Return tables with a row a response: the sheets' own, or else made from wide ones."""
    refusal = f"{sheets[0].path}: no column fits the patterns under [columns]."
    if not wide.has_slot(wanted):
        try:
            tables = find_tables(sheets, wanted)
        except MissingColumnError as error:
            refusal = f"{error} Give your own headings under [columns] in the study file."
            refusal += stimuli.task_advice(error)
        else:
            raw.lines += [table.lines.tolist() for table in tables]
            return [exports.participants_rows(table, row_filter, raw.notes) for table in tables]
    known = stimuli.stimulus_names(settings)
    tables = []
    for sheet in sheets:
        tables += wide.long_tables(sheet, wanted, known, row_filter, raw.notes)
    if not tables:
        raise InputError(refusal)
    return tables


def _table_frames(tables: list[Table], raw: Raw, settings: CorpusSettings) -> list[pd.DataFrame]:
    sheet_names = dict.fromkeys(str(table.sheet.name) for table in tables)
    several_sheets = len(sheet_names) > 1
    if several_sheets:
        _refuse_repeated_stimuli(tables, listing(sheet_names))
        raw.notes.append(f"{tables[0].sheet.path.name}: read the sheets {listing(sheet_names)}.")

    frames = []
    for table in tables:
        table_name = table.sheet.name if several_sheets else table.sheet.path.stem
        if settings.activations is not None:
            table_name = UNNAMED
        columns = {
            "task": table.labels("task") if "task" in table else settings.task_name or "",
            "stimulus": table.labels("stimulus") if "stimulus" in table else table_name,
            "response": exports.answers(table, settings.response_key)
            if "response" in table
            else "",
            "score": table.texts("score", blank=True) if "score" in table else "",
            "participant": table.labels("participant", True) if "participant" in table else "",
            "source": table.labels("source", blank=True) if "source" in table else None,
        }
        frame = pd.DataFrame(columns, range(len(table)), dtype=object)
        frames.append(frame.assign(line=table.lines, part=len(raw.parts)))
        part = Part(
            table.sheet,
            response_column=repr(table.headings.get("response")),
            score_column=repr(table.headings.get("score")),
            names_participants="participant" in table.headings,
        )
        raw.parts.append(part)
    return frames


def _refuse_repeated_stimuli(tables: list[Table], sheet_names: str) -> None:
    """Sheets such as `raw` and `cleaned` would count every response twice."""
    seen: set[tuple[str, ...]] = set()
    for table in tables:
        columns = [name for name in ("task", "stimulus") if name in table]
        keys = set(table.frame[columns].itertuples(index=False, name=None))
        if "stimulus" in table and keys & seen:
            raise InputError(
                f"{table.sheet.path}: the sheets {sheet_names} hold responses to the same stimuli. "
                'Choose one with sheet = "..." in the study file, or join them into one.'
            )
        seen |= keys
