"""People's trials, in the authors' layout or as tomphi's experiment saves them."""

from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.mindreading.columns import CONDITION, TRUTH, name_row, read_keys, whole_numbers
from tomphi.studies.mindreading.items.battery import Battery
from tomphi.studies.mindreading.scores import refuse_unknown
from tomphi.tables import read_table

FORMAT_VERSION = 1
RESPONSE_TYPES = {"2AFC": "2AFC", "TF": "TF", "true/false": "TF"}
REQUIRED = ["participant_id", "response_type", "question_type", "question_level", "accuracy"]
OPTIONAL = ["story_id", "story_format", "question_format", "block_trial_index", "took_notes"]
SUFFIXES = {".csv", ".tsv", ".xlsx", ".jsonl"}
MAX_TRIALS = 200_000
INATTENTIVE = 3 / 8  # the share of level-1 questions wrong at which a participant is excluded


def trial_files(paths: list[Path]) -> list[Path]:
    """The files named, and the tables in each folder named."""
    files: list[Path] = []
    for path in paths:
        found = [path]
        if path.is_dir():
            found = [
                file
                for file in sorted(path.iterdir())
                if file.suffix.lower() in SUFFIXES and not file.name.startswith((".", "~$"))
            ]
        if not found:
            raise InputError(f"{path}: the folder holds no table of trials (.csv, .tsv, .xlsx)")
        files += found
    return list(dict.fromkeys(files))


def _read_file(path: Path, battery: Battery | None, encoding: str | None) -> pd.DataFrame:
    table = read_table(path, REQUIRED, [*OPTIONAL, "format_version"], encoding=encoding)
    if "format_version" in table:
        for row in np.flatnonzero(
            table.numbers("format_version", blank=True) > FORMAT_VERSION
        ).tolist():
            raise InputError(
                f"{table.place(row, 'format_version')}: this tomphi reads trials of version "
                f"{FORMAT_VERSION}; upgrade tomphi"
            )
    frame = read_keys(table, ["participant_id", *(name for name in CONDITION if name in table)])
    if battery:
        refuse_unknown(table, frame, battery)
    frame["response_type"] = table.choices("response_type", RESPONSE_TYPES)
    frame["accuracy"] = np.array(table.choices("accuracy", TRUTH), dtype=int)
    if "block_trial_index" in table:
        frame["block_trial_index"] = whole_numbers(table, "block_trial_index", 0, 10_000)
    if "took_notes" in table:
        frame["took_notes"] = np.array(table.choices("took_notes", {**TRUTH, "": "0"}), dtype=int)
    frame["place"] = [table.place(row) for row in range(len(table))]
    return frame


def _refuse_conflicts(trials: pd.DataFrame) -> None:
    first = trials.groupby("participant_id")["response_type"].transform("first")
    for _, row in trials[trials["response_type"] != first].head(1).iterrows():
        raise InputError(
            f"{row['place']}: participant {row['participant_id']!r} has both 2AFC and TF trials; "
            "each person has one response type and an id of their own"
        )
    if "story_id" in trials:
        names = ["participant_id", *(name for name in CONDITION if name in trials)]
        earliest = trials.groupby(names)["place"].transform("first")
        for index, row in trials[trials["place"] != earliest].head(1).iterrows():
            raise InputError(
                f"{row['place']}: repeats {earliest[index]} ({name_row(row, names)}); keep one"
            )


def read_trials(
    files: list[Path], battery: Battery | None, encoding: str | None = None
) -> pd.DataFrame:
    """A row a trial. An optional column is in all of the files or in none."""
    frames: list[pd.DataFrame] = []
    count = 0
    for path in files:
        frames.append(_read_file(path, battery, encoding))
        if differ := sorted(set(frames[0]) ^ set(frames[-1])):
            raise InputError(f"{path} and {files[0]}: only one has the column {differ[0]!r}")
        if (count := count + len(frames[-1])) > MAX_TRIALS:
            raise InputError(f"{path}: a study holds {MAX_TRIALS:,} trials at most")
    trials = pd.concat(frames, ignore_index=True)
    _refuse_conflicts(trials)
    return trials.drop(columns="place")


def exclusions(trials: pd.DataFrame) -> pd.DataFrame:
    """A row a participant, with the `reason` for leaving them out, or none."""
    easy = trials["question_level"] == 1
    people = (
        trials.assign(
            easy=easy, missed=easy & (trials["accuracy"] == 0), notes=trials.get("took_notes", 0)
        )
        .groupby(["participant_id", "response_type"], sort=False, as_index=False)
        .agg(
            trials=("accuracy", "size"),
            accuracy=("accuracy", "mean"),
            level_1_trials=("easy", "sum"),
            level_1_wrong=("missed", "sum"),
            took_notes=("notes", "max"),
        )
    )
    inattentive = people["level_1_wrong"] >= INATTENTIVE * people["level_1_trials"].clip(lower=1)
    people["reason"] = np.select(
        [people["took_notes"] == 1, inattentive], ["took notes", "level-1 errors"], ""
    )
    people["excluded"] = people["reason"] != ""
    return people


def retained(trials: pd.DataFrame) -> pd.DataFrame:
    people = exclusions(trials)
    return trials[trials["participant_id"].isin(people["participant_id"][~people["excluded"]])]
