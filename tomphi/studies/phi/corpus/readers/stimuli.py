"""The table of stimuli, and how a message names a stimulus."""

from pathlib import Path

import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.phi.corpus.readers.raw import ALIASES, Key, Raw
from tomphi.studies.phi.corpus.settings import CorpusSettings
from tomphi.tables.table import MissingColumnError, read_table
from tomphi.tables.text import listing, suggestion

KEY_COLUMNS = ["right", "wrong"]  # the phrases by which `tomphi answer` scores


def read_stimuli(path: Path, settings: CorpusSettings, tasks: set[str]) -> dict[Key, str]:
    """Read each stimulus's text. `tasks` are the responses'; just one needs no task column."""
    only_task = settings.task_name or (next(iter(tasks)) if len(tasks) == 1 else None)
    stories = stimulus_table(path, settings, only_task)
    return {(row.task, row.stimulus): row.text for row in stories.itertuples()}


def stimulus_table(path: Path, settings: CorpusSettings, only_task: str | None) -> pd.DataFrame:
    """A row for each stimulus: its task, name and text, and its key's columns if there are any."""
    try:
        table = read_table(
            path,
            ["stimulus", "text"] if only_task else ["task", "stimulus", "text"],
            ["task", *KEY_COLUMNS] if only_task else KEY_COLUMNS,
            columns=settings.stimulus_columns.model_dump(exclude_none=True),
            aliases=ALIASES,
            encoding=settings.encoding,
            unguard=False,
        )
    except MissingColumnError as error:
        advice = "Give your own headings under [stimulus_columns] in the study file."
        raise InputError(f"{error} {advice}{task_advice(error)}") from None
    except InputError as error:
        raise InputError(str(error).replace("[columns]", "[stimulus_columns]")) from None
    row_tasks = table.labels("task") if "task" in table else [str(only_task)] * len(table)
    stories = table.frame.filter(KEY_COLUMNS).assign(
        task=row_tasks, stimulus=table.labels("stimulus"), text=table.texts("text")
    )
    stories = stories.drop_duplicates(["task", "stimulus", "text"])
    if (again := stories.duplicated(["task", "stimulus"])).any():
        row = again.idxmax()
        key = stories.at[row, "task"], stories.at[row, "stimulus"]
        raise InputError(f"{table.place(row)}: a second, different text for {describe(key)}")
    return stories


def stimulus_names(settings: CorpusSettings) -> list[str]:
    """Return the names in the study's table of stimuli, or none if it has no readable one."""
    if settings.stimuli is None:
        return []
    try:
        table = read_table(
            settings.stimuli,
            ["stimulus"],
            columns=settings.stimulus_columns.model_dump(exclude_none=True, include={"stimulus"}),
            aliases=ALIASES,
            encoding=settings.encoding,
            unguard=False,
        )
        return table.labels("stimulus")
    except InputError:  # It is refused with better advice when its texts are read.
        return []


def fill_tasks(raw: Raw) -> None:
    """Give each row of `raw` that has no task the task of its stimulus in `raw.texts`."""
    rows = raw.rows
    lacks_task = rows["task"] == ""
    for index, stimulus in rows.loc[lacks_task, "stimulus"].drop_duplicates().items():
        tasks = [task for task, name in raw.texts if name == stimulus]
        if not tasks:
            raise unknown_stimulus(("", stimulus), raw.texts, raw.place(index))
        if len(tasks) > 1:
            raise InputError(
                f"{raw.place(index)}: the tasks {listing(tasks)} each have a stimulus "
                f"{stimulus!r}, and this file has no task column to choose between them"
            )
        rows.loc[lacks_task & (rows["stimulus"] == stimulus), "task"] = tasks[0]


def task_advice(error: MissingColumnError) -> str:
    """Return a sentence to add to `error` if the task column is missing, and otherwise ""."""
    lacks_task = "no column 'task'" in str(error)
    return ' For a single task, set task_name = "...".' if lacks_task else ""


def describe(key: Key) -> str:
    """Name a stimulus in a message, with its task if it has one."""
    task, name = key
    return f"stimulus {name!r} of task {task!r}" if task else f"stimulus {name!r}"


def unknown_stimulus(key: Key, texts: dict[Key, str], place: str) -> InputError:
    """Return the refusal, at `place`, of a stimulus that `texts` lacks, with the likely slip."""
    asked_task, asked_name = key
    tasks = dict.fromkeys(task for task, _ in texts)
    if asked_task and asked_task not in tasks:
        hint = f". The stimuli's tasks are {listing(tasks)}."
    else:
        names = [name for task, name in texts if asked_task in ("", task)]
        hint = f"{suggestion(asked_name, names)}. There are texts for {listing(names)}."
    return InputError(f"{place}: unknown {describe(key)}{hint}")
