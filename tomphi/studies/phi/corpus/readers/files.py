"""Responses and stimuli as their files give them, before any filter."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.readers import exports, strachan, wide
from tomphi.studies.phi.corpus.settings import HUMAN, CorpusSettings
from tomphi.tables.filters import RowFilter
from tomphi.tables.sheets import SUFFIXES, Sheet, read_sheets
from tomphi.tables.table import (
    MissingColumnError,
    Table,
    Wanted,
    choose_sheets,
    find_tables,
    read_table,
)
from tomphi.tables.text import listing, name_key, quantity, suggestion

Key = tuple[str, str]
"""A stimulus is identified by its task and its name together."""

ALIASES = {
    "response": ("response", "answer"),
    "stimulus": ("stimulus id", "question"),
    "participant": ("participant id", "child id", "subject", "subject id", "response id"),
    "source": ("respondent type",),
}
_COLUMNS = ["task", "stimulus", "response", "score", "participant", "source"]


@dataclass(frozen=True)
class Part:
    """Rows that come from one table, or from one item of a Strachan sheet."""

    sheet: Sheet
    response_column: str
    score_column: str
    strachan: bool = False
    named: bool = True  # whether the file itself says who answered


@dataclass
class Raw:
    """Every row of the input, as text. `part` and `line` say where each is.

    `source` is None where the file has no such column.
    """

    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    parts: list[Part] = field(default_factory=list)
    texts: dict[Key, str] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def place(self, index: int, column: str | None = None) -> str:
        """Where the row with this index is; `column` is `response` or `score`."""
        part = self.parts[self.rows.at[index, "part"]]
        place = part.sheet.place(self.rows.at[index, "line"])
        if column is None:
            return place
        return f"{place}, column {part.score_column if column == 'score' else part.response_column}"


def read_responses(settings: CorpusSettings) -> Raw:
    """Read the responses, from a file or a folder of files."""
    raw = Raw(files=response_files(settings))
    wanted = _wanted(settings)
    frames, rows = [], RowFilter(settings.keep_rows, settings.drop_rows)
    for path in raw.files:
        sheets = read_sheets(path, [*wanted.all_spellings(), "answer1"], settings.encoding)
        sheets = choose_sheets(sheets, settings.sheet)
        before = len(raw.parts)
        frames += _strachan_frames(sheets, raw) or _tidy_frames(sheets, wanted, rows, raw, settings)
        used = {part.sheet.name for part in raw.parts[before:]}
        raw.notes += _skipped(path, [s for s in sheets if s.rows and s.name not in used])
        raw.notes += [f"{s.title}: {note}" for s in sheets if s.name in used for note in s.notes]
    if (settings.keep_rows or settings.drop_rows) and any(part.strachan for part in raw.parts):
        raise InputError(
            f"{settings.responses}: this layout takes `tasks` and `sources`, and no row filter"
        )
    raw.notes += [f"{note}." for note in rows.finish()]
    raw.rows = pd.concat(frames, ignore_index=True)
    if raw.rows.empty:
        raise InputError(f"{settings.responses}: has a header and no responses")
    return raw


def _skipped(path: Path, sheets: list[Sheet]) -> Iterator[str]:
    """Notes of the sheets that were not read. One that holds people's rows gets its own."""
    others = []
    for sheet in sheets:
        if people := sum(any(name_key(cell) in HUMAN for cell in row) for row in sheet.rows):
            yield (
                f"{sheet.title}: has {quantity(people, 'row')} marked as human, and was NOT read: "
                "it lacks the headings of a table of responses."
            )
        else:
            others.append(str(sheet.name))
    if others:
        yield (
            f"{path.name}: found no responses in the sheets {listing(others)}. "
            "No row of them is marked as human."
        )


def read_raw(settings: CorpusSettings) -> Raw:
    """Read the responses and the stimuli."""
    raw = read_responses(settings)
    if settings.stimuli is not None:
        raw.texts |= _read_stimuli(settings.stimuli, settings, set(raw.rows["task"]) - {""})
        raw.files.append(settings.stimuli)
    elif not raw.texts:
        raise InputError(
            f"{settings.responses}: does not hold the stimuli's texts. Add "
            'stimuli = "stimuli.csv" to the study file: a table of task, stimulus and text.'
        )
    _fill_tasks(raw)
    return raw


def table_files(path: Path, ignore: frozenset[Path] = frozenset()) -> list[Path]:
    """The file itself, or a folder's tables by name, without hidden and Excel's lock files."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.iterdir())
        if file.suffix.lower() in (*SUFFIXES, ".xls")
        and not file.name.startswith((".", "~$"))
        and file.resolve() not in ignore
    ]
    if not files:
        raise InputError(f"{path}: the folder holds no {', '.join(SUFFIXES)} file")
    return files


def response_files(settings: CorpusSettings) -> list[Path]:
    others = settings.stimuli, settings.span_labels, settings.augmented
    return table_files(settings.responses, ignore=frozenset(filter(None, others)))


def _wanted(settings: CorpusSettings) -> Wanted:
    """The table of stimuli can supply the tasks. In a folder, a file's name is its stimulus."""
    optional = {"participant", "source"}
    if settings.task_name is not None or settings.stimuli is not None:
        optional |= {"task"}
    if settings.responses.is_dir():
        optional |= {"task", "stimulus"}
    if settings.compare == "source":
        optional ^= {"source", "score"}
    required = [name for name in _COLUMNS if name not in optional]
    mapping = settings.columns.model_dump(exclude_none=True)
    return Wanted(required, sorted(optional), mapping, ALIASES)


def _strachan_frames(sheets: list[Sheet], raw: Raw) -> list[pd.DataFrame]:
    frames = []
    for sheet in sheets:
        for item in strachan.read_items(sheet, raw.notes):
            key = (item.task, item.stimulus)
            if item.text and raw.texts.setdefault(key, item.text) != item.text:
                raise InputError(
                    f"{sheet.title}, column {item.column}: another sheet has a different text "
                    f"for {describe(key)}. End the sheets' names with ' - A' and ' - B'."
                )
            names = ["line", "source", "participant", "response", "score"]
            frame = pd.DataFrame(item.answers, columns=names, dtype=object)
            frames.append(frame.assign(task=key[0], stimulus=key[1], part=len(raw.parts)))
            raw.parts.append(Part(sheet, item.column, item.score_column, strachan=True))
    return frames


def _stimulus_names(settings: CorpusSettings) -> list[str]:
    if settings.stimuli is None:
        return []
    own = settings.stimulus_columns.model_dump(exclude_none=True, include={"stimulus"})
    with suppress(InputError):  # it is refused with better advice when its texts are read
        how: dict[str, Any] = {"columns": own, "aliases": ALIASES, "encoding": settings.encoding}
        return read_table(settings.stimuli, ["stimulus"], unguard=False, **how).labels("stimulus")
    return []


def _tables(
    sheets: list[Sheet], wanted: Wanted, rows: RowFilter, raw: Raw, settings: CorpusSettings
) -> list[Table]:
    """With a row a response, as they are or as a wide table is turned into."""
    try:
        tables = [] if wide.has_slot(wanted) else find_tables(sheets, wanted)
        missing = f"{sheets[0].path}: no column fits the patterns under [columns]."
    except MissingColumnError as error:
        tables = []
        missing = f"{error} Give your own headings under [columns] in the study file."
        missing += _task_advice(error)
    if tables:
        return [exports.participants_rows(table, rows, raw.notes) for table in tables]
    known = _stimulus_names(settings)
    tables = [one for s in sheets for one in wide.long_tables(s, wanted, known, rows, raw.notes)]
    if not tables:
        raise InputError(missing)
    return tables


def _tidy_frames(
    sheets: list[Sheet], wanted: Wanted, rows: RowFilter, raw: Raw, settings: CorpusSettings
) -> list[pd.DataFrame]:
    tables = _tables(sheets, wanted, rows, raw, settings)
    if several := len(names := dict.fromkeys(str(table.sheet.name) for table in tables)) > 1:
        _refuse_repeated_stimuli(tables, listing(names))
        raw.notes.append(f"{sheets[0].path.name}: read the sheets {listing(names)}.")

    frames = []
    for table in tables:
        own_name = table.sheet.name if several else table.sheet.path.stem
        columns = {
            "task": table.labels("task") if "task" in table else settings.task_name or "",
            "stimulus": table.labels("stimulus") if "stimulus" in table else own_name,
            "response": exports.answers(table, settings.response_key),
            "score": table.texts("score", blank=True) if "score" in table else "",
            "participant": table.labels("participant", True) if "participant" in table else "",
            "source": table.labels("source", blank=True) if "source" in table else None,
        }
        frame = pd.DataFrame(columns, dtype=object)
        frames.append(frame.assign(line=table.lines, part=len(raw.parts)))
        response, score = (repr(table.headings.get(name)) for name in ("response", "score"))
        raw.parts.append(Part(table.sheet, response, score, named="participant" in table.headings))
    return frames


def _task_advice(error: MissingColumnError) -> str:
    lacks_task = "no column 'task'" in str(error)
    return ' For a single task, set task_name = "...".' if lacks_task else ""


def _refuse_repeated_stimuli(tables: list[Table], names: str) -> None:
    """Sheets such as `raw` and `cleaned` would count every response twice."""
    seen: set[tuple[str, ...]] = set()
    for table in tables:
        columns = [name for name in ("task", "stimulus") if name in table]
        keys = set(table.frame[columns].itertuples(index=False, name=None))
        if "stimulus" in table and keys & seen:
            raise InputError(
                f"{table.sheet.path}: the sheets {names} hold responses to the same stimuli. "
                'Choose one with sheet = "..." in the study file, or join them into one.'
            )
        seen |= keys


def _read_stimuli(path: Path, settings: CorpusSettings, tasks: set[str]) -> dict[Key, str]:
    only_task = settings.task_name or (next(iter(tasks)) if len(tasks) == 1 else None)
    try:
        table = read_table(
            path,
            ["stimulus", "text"] if only_task else ["task", "stimulus", "text"],
            ["task"] if only_task else [],
            columns=settings.stimulus_columns.model_dump(exclude_none=True),
            aliases=ALIASES,
            encoding=settings.encoding,
            unguard=False,
        )
    except MissingColumnError as error:
        advice = "Give your own headings under [stimulus_columns] in the study file."
        raise InputError(f"{error} {advice}{_task_advice(error)}") from None
    except InputError as error:
        raise InputError(str(error).replace("[columns]", "[stimulus_columns]")) from None
    of_task = table.labels("task") if "task" in table else [str(only_task)] * len(table)
    keys = zip(of_task, table.labels("stimulus"), strict=True)
    texts: dict[Key, str] = {}
    for row, (key, text) in enumerate(zip(keys, table.texts("text"), strict=True)):
        if texts.setdefault(key, text) != text:
            raise InputError(f"{table.place(row)}: a second, different text for {describe(key)}")
    return texts


def _fill_tasks(raw: Raw) -> None:
    """Where a file has no task column, take each stimulus's task from the table of stimuli."""
    rows = raw.rows
    unnamed = rows["task"] == ""
    for index, stimulus in rows.loc[unnamed, "stimulus"].drop_duplicates().items():
        tasks = [task for task, name in raw.texts if name == stimulus]
        if not tasks:
            raise unknown_stimulus(("", stimulus), raw.texts, raw.place(index))
        if len(tasks) > 1:
            raise InputError(
                f"{raw.place(index)}: the tasks {listing(tasks)} each have a stimulus "
                f"{stimulus!r}, and this file has no task column to choose between them"
            )
        rows.loc[unnamed & (rows["stimulus"] == stimulus), "task"] = tasks[0]


def describe(key: Key) -> str:
    return f"stimulus {key[1]!r}" + (f" of task {key[0]!r}" if key[0] else "")


def unknown_stimulus(key: Key, texts: dict[Key, str], place: str) -> InputError:
    """The refusal of a stimulus that has no text, with the likely slip."""
    tasks = dict.fromkeys(task for task, _ in texts)
    if key[0] and key[0] not in tasks:
        hint = f". The stimuli's tasks are {listing(tasks)}."
    else:
        names = [name for task, name in texts if key[0] in ("", task)]
        hint = f"{suggestion(key[1], names)}. There are texts for {listing(names)}."
    return InputError(f"{place}: unknown {describe(key)}{hint}")
