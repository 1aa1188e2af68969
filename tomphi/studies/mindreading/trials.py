"""People's trials, in the authors' layout or as tomphi's experiment saves them."""

from collections.abc import Iterator
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.runs.stored import digest
from tomphi.studies.mindreading import attempts, collecting
from tomphi.studies.mindreading.collecting import SUFFIXES
from tomphi.studies.mindreading.columns import (
    CONDITION,
    PLACEHOLDER,
    RESPONSE_TYPES,
    TRUTH,
    read_keys,
    whole_numbers,
)
from tomphi.studies.mindreading.imported import refuse_unknown
from tomphi.studies.mindreading.items.battery import Battery
from tomphi.tables.filters import RowFilter, Values
from tomphi.tables.sheets import HEADER_ROWS, read_sheets
from tomphi.tables.table import Table, Wanted, read_table
from tomphi.tables.text import listing, name_key, quantity

FORMAT_VERSION = 2
REQUIRED = ["participant_id", "response_type", "question_type", "question_level", "accuracy"]
OPTIONAL = ["story_id", "story_format", "question_format", "block_trial_index", "took_notes"]
OF_THE_PAGE = ["attempt", "item_hash"]
# Any other ending, such as .bak or .excluded, may be there to keep a file out.
MAY_BE_TRIALS = {"", ".txt", ".dat", ".json", ".ndjson", ".xlsm", ".gz"}
LEAST_LIKELY_MS = 30
MAX_TRIALS = 200_000
INATTENTIVE = 3 / 8  # the share of level-1 questions wrong at which a participant is excluded


class Rules(NamedTuple):
    """A study's keys of these names."""

    min_rt_ms: int | None = None
    max_rt_ms: int | None = None
    min_median_rt_ms: int | None = None
    edited_items: bool = False
    keep_rows: Values = MappingProxyType({})
    drop_rows: Values = MappingProxyType({})

    @property
    def timed(self) -> bool:
        return any([self.min_rt_ms, self.max_rt_ms, self.min_median_rt_ms])


PAPERS = Rules()


def _candidates(paths: list[Path], notes: list[str]) -> dict[Path, bool]:
    """Each file, and whether it must be a table of trials."""
    found: dict[Path, bool] = {}
    for path in paths:
        own = list(collecting.in_folder(path, paths, notes)) if path.is_dir() else [path]
        if not own:
            raise InputError(f"{path}: the folder holds no table of trials (.csv, .tsv, .xlsx)")
        for file in own:
            found[file] = found.get(file, False) or file == path or file.suffix.lower() in SUFFIXES
    return found


def trial_files(paths: list[Path], notes: list[str] | None = None) -> list[Path]:
    """The files named, and the tables in each folder named. `notes` gains what is left out."""
    notes, files, others = [] if notes is None else notes, list[Path](), list[Path]()
    for file, certain in _candidates(paths, notes).items():
        (files if certain or _names_the_columns(file) else others).append(file)
    if paths and not files:
        raise InputError(f"{paths[0]}: the folder holds no table of trials (.csv, .tsv, .xlsx)")
    if others:
        names = listing(one.name for one in others)
        notes.append(f"these files are not taken for tables of trials, and are not read: {names}")
    return files


def _names_the_columns(path: Path) -> bool:
    if path.suffix.lower() not in MAY_BE_TRIALS:
        return False
    try:
        sheets = read_sheets(path, REQUIRED, "latin-1")  # the headings are ASCII
    except InputError:
        return False
    wanted = Wanted(REQUIRED, (), {}, {})
    return any(len(wanted.locate(row)) > 2 for one in sheets for row in one.rows[:HEADER_ROWS])


def _reaction_times(table: Table) -> np.ndarray:
    times = table.numbers("rt_ms")
    for row in np.flatnonzero(times < 0).tolist():
        raise InputError(f"{table.place(row, 'rt_ms')}: a reaction time cannot be under 0")
    if (odd := (times < LEAST_LIKELY_MS) & (times % 1 > 0)).mean() > 0.1:
        raise InputError(
            f"{table.place(int(odd.argmax()), 'rt_ms')}: these look like seconds, or thousands "
            "with a point; give milliseconds, as 1500"
        )
    return times


def _refuse_later(table: Table) -> None:
    if "format_version" in table:
        for row in np.flatnonzero(
            table.numbers("format_version", blank=True) > FORMAT_VERSION
        ).tolist():
            raise InputError(
                f"{table.place(row, 'format_version')}: this tomphi reads trials of version "
                f"{FORMAT_VERSION}; upgrade tomphi"
            )


def _read_file(table: Table, battery: Battery | None, timed: bool) -> pd.DataFrame:
    frame = read_keys(table, ["participant_id", *(name for name in CONDITION if name in table)])
    if battery:
        refuse_unknown(table, frame, battery)
    for row in np.flatnonzero(frame["participant_id"].str.contains(PLACEHOLDER)).tolist():
        raise InputError(
            f"{table.place(row, 'participant_id')}: is a placeholder that was never filled in, "
            "and may stand for several people; give each an id, or remove the file"
        )
    frame["response_type"] = table.choices("response_type", RESPONSE_TYPES)
    frame["accuracy"] = np.array(table.choices("accuracy", TRUTH), dtype=int)
    if "block_trial_index" in table:
        frame["block_trial_index"] = whole_numbers(table, "block_trial_index", 0, 10_000)
    if "took_notes" in table:
        frame["took_notes"] = np.array(table.choices("took_notes", {**TRUTH, "": "0"}), dtype=int)
    if timed:
        frame["rt_ms"] = _reaction_times(table)
    paged = "format_version" in table
    for name in OF_THE_PAGE:
        frame[name] = table.texts(name, blank=True) if paged and name in table else ""
    return frame.assign(from_page=paged, place=[table.place(row) for row in range(len(table))])


def _distinct(
    files: list[Path], encoding: str | None, timed: bool, notes: list[str]
) -> Iterator[tuple[Path, Table]]:
    required = [*REQUIRED, "rt_ms"] if timed else REQUIRED
    optional = [*OPTIONAL, *attempts.COLUMNS, "item_hash", "format_version"]
    seen, copies = set(), []
    for path in files:
        table = read_table(path, required, optional, aliases={"rt_ms": ["rt"]}, encoding=encoding)
        _refuse_later(table)
        attempts.refuse_cut_off(table)
        if (content := digest(table.frame.to_dict("list"))) in seen:
            copies.append(path.name)
        else:
            seen.add(content)
            yield path, table
    if copies:
        count = quantity(len(copies), "file repeats", "files repeat")
        notes.append(f"{count} another row for row; each is counted once ({listing(copies)})")


def _timed(trials: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """Mark the trials, and the people, that the rules leave out."""
    times = trials["rt_ms"]
    return trials.assign(
        mistimed=~times.between(rules.min_rt_ms or 0, rules.max_rt_ms or np.inf),
        hasty=times.groupby(trials["participant_id"]).transform("median")
        < (rules.min_median_rt_ms or 0),
    )


def _of_people(rules: Values) -> Values:
    """A rule about trials does not change who started."""
    headings = set(map(name_key, attempts.OF_A_PERSON))
    return {heading: values for heading, values in rules.items() if name_key(heading) in headings}


def _read_files(
    files: list[Path], battery: Battery | None, encoding: str | None, rules: Rules, notes: list[str]
) -> tuple[list[pd.DataFrame], list[pd.DataFrame]]:
    """Each file's trials of finished attempts, and its posts of any attempt."""
    frames: list[pd.DataFrame] = []
    posts: list[pd.DataFrame] = []
    count, first_file = 0, None
    rows = RowFilter(rules.keep_rows, rules.drop_rows)
    people = RowFilter(_of_people(rules.keep_rows), _of_people(rules.drop_rows))
    for path, table in _distinct(files, encoding, rules.timed, notes):
        notes += [f"{path.name!r}: {note.removesuffix('.')}" for note in table.sheet.notes]
        if (posted := attempts.read_posts(people.apply(table))) is not None:
            posts.append(posted)
        if not len(table := attempts.finished_rows(rows.apply(table))):
            continue
        first_file = first_file or path
        frames.append(_read_file(table, battery, rules.timed))
        if differ := sorted(set(frames[0]) ^ set(frames[-1])):
            raise InputError(f"{path} and {first_file}: only one has the column {differ[0]!r}")
        if (count := count + len(frames[-1])) > MAX_TRIALS:
            raise InputError(f"{path}: a study holds {MAX_TRIALS:,} trials at most")
    notes += rows.finish()
    return frames, posts


def read_collected(
    files: list[Path],
    battery: Battery | None,
    encoding: str | None = None,
    rules: Rules = PAPERS,
    notes: list[str] | None = None,
) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """A row for each trial of those who finished, and one for each person whose start was posted.

    An optional column is in all of the files or in none. `notes` gains a sentence on whatever
    is left out.
    """
    if battery:
        battery.require_two_options("the analysis of people's trials")
    notes = [] if notes is None else notes
    frames, posts = _read_files(files, battery, encoding, rules, notes)
    counted = attempts.first_attempts(pd.concat(posts), notes) if posts else None
    starts = None if counted is None else attempts.starts_table(counted)
    if not frames:
        if starts is None or starts["finished"].any():
            raise InputError(f"{files[0]}: [keep_rows] and [drop_rows] leave no trial")
        return None, starts
    trials = pd.concat(frames, ignore_index=True)
    collecting.refuse_two_spellings_of_an_id(trials)
    collecting.check_items(trials, battery, rules.edited_items, notes)
    if (trials := collecting.once_each(trials, counted)).empty:
        return None, starts
    collecting.refuse_conflicts(trials)
    trials = trials.drop(columns=[*OF_THE_PAGE, "from_page", "place"]).reset_index(drop=True)
    if battery and battery.carried and "story_id" in trials:
        trials["group"] = trials["story_id"].map(battery.questions.set_index("story_id")["group"])
    if rules.timed:
        trials = _timed(trials, rules)
    return trials, starts


def exclusions(trials: pd.DataFrame) -> pd.DataFrame:
    """A row a participant, with the `reason` for leaving them out, or none.

    A person is judged on all of their trials, those of the wrong speed too.
    """
    easy = trials["question_level"] == 1
    marked = trials.assign(
        easy=easy, missed=easy & (trials["accuracy"] == 0), notes=trials.get("took_notes", 0)
    )
    columns = {
        "trials": ("accuracy", "size"),
        "accuracy": ("accuracy", "mean"),
        "level_1_trials": ("easy", "sum"),
        "level_1_wrong": ("missed", "sum"),
        "took_notes": ("notes", "max"),
    }
    if "hasty" in trials:
        columns |= {
            "median_rt_ms": ("rt_ms", "median"),
            "mistimed_trials": ("mistimed", "sum"),
            "hasty": ("hasty", "max"),
        }
    keys = ["participant_id", "response_type"]
    people = marked.groupby(keys, sort=False, as_index=False).agg(**columns)
    reasons = {
        "took notes": people["took_notes"] == 1,
        "level-1 errors": people["level_1_wrong"]
        >= INATTENTIVE * people["level_1_trials"].clip(lower=1),
    }
    if "hasty" in people:
        reasons["too fast"] = people.pop("hasty")
        reasons["no trial in time"] = people["mistimed_trials"] == people["trials"]
    people["reason"] = np.select(list(reasons.values()), list(reasons), "")
    people["excluded"] = people["reason"] != ""
    return people


def retained(trials: pd.DataFrame) -> pd.DataFrame:
    people = exclusions(trials)
    kept = trials[trials["participant_id"].isin(people["participant_id"][~people["excluded"]])]
    return kept[~kept["mistimed"]] if "mistimed" in kept else kept
