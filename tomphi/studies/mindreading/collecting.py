"""Which of the files that were collected are trials, and which of their rows count."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from tomphi.errors import InputError
from tomphi.studies.mindreading.columns import CONDITION, ITEM, name_row
from tomphi.studies.mindreading.items.battery import Battery
from tomphi.tables.text import listing, quantity, two_spellings

SUFFIXES = {".csv", ".tsv", ".xlsx", ".jsonl"}  # in a folder, such a file must be trials


def _entries(folder: Path) -> list[Path]:
    return sorted(one for one in folder.iterdir() if not one.name.startswith((".", "~$", "__MAC")))


def in_folder(folder: Path, named: list[Path], notes: list[str]) -> Iterator[Path]:
    """Its files. Subfolders beside its tables may hold a pilot or rejects, so they are not read."""
    entries = _entries(folder)
    folders = [one for one in entries if one.is_dir() and not folder.is_relative_to(one.resolve())]
    files = [one for one in entries if one.is_file()]
    yield from files
    if not any(one.suffix.lower() in SUFFIXES for one in files):
        for one in folders:
            yield from in_folder(one, named, notes)
    elif filled := [one.name for one in folders if one not in named and _entries(one)]:
        notes.append(
            f"the subfolders of {folder.name!r} are not read ({listing(filled)}); to read one, "
            "list it in `trials` too"
        )


def refuse_two_spellings_of_an_id(trials: pd.DataFrame) -> None:
    places = trials.groupby("participant_id", sort=False)["place"].first()
    if pair := two_spellings(places.index):
        raise InputError(
            f"{places[pair[0]]}: the participant is {pair[0]!r}, and at {places[pair[1]]} "
            f"{pair[1]!r}; use one spelling for one person, and other ids for two"
        )


def once_each(trials: pd.DataFrame, counted: pd.DataFrame | None) -> pd.DataFrame:
    """Without an attempt's repeated posts, and without the attempts that do not count."""
    if counted is None:
        return trials
    wanted = trials["participant_id"].map(counted.set_index("participant_id")["attempt"])
    repeated = trials.duplicated([name for name in trials if name != "place"])
    return trials[(trials["attempt"] == "") | ((trials["attempt"] == wanted) & ~repeated)]


def _refuse_repeats(trials: pd.DataFrame, names: list[str], advice: str) -> None:
    earliest = trials.groupby(names)["place"].transform("first")
    for index, row in trials[trials["place"] != earliest].head(1).iterrows():
        raise InputError(
            f"{row['place']}: repeats {earliest[index]} ({name_row(row, names)}); {advice}"
        )


def refuse_conflicts(trials: pd.DataFrame) -> None:
    first = trials.groupby("participant_id")["response_type"].transform("first")
    for _, row in trials[trials["response_type"] != first].head(1).iterrows():
        raise InputError(
            f"{row['place']}: participant {row['participant_id']!r} has both 2AFC and TF trials; "
            "each person has one response type and an id of their own"
        )
    if "story_id" in trials:
        again = "this person took the experiment twice; keep the first attempt alone"
        _refuse_repeats(trials[trials["from_page"]], ["participant_id", *ITEM], again)
        names = ["participant_id", *(name for name in CONDITION if name in trials)]
        _refuse_repeats(trials, names, "keep one")


def doubled(trials: pd.DataFrame) -> list[str]:
    """A warning of people who seem to have two attempts, in a table that cannot prove it."""
    counts = trials["participant_id"].value_counts(sort=False)
    people = counts.index[counts >= 2 * counts.quantile(0.5, "lower")].tolist()
    if "story_id" in trials:
        people = trials["participant_id"][trials.duplicated(["participant_id", *ITEM])].unique()
    what = "answered a question in two forms" if "story_id" in trials else "have twice the trials"
    warning = (
        f"{quantity(len(people), 'participant')} {what} ({listing(people)}); all of their trials "
        "count, so remove any second attempt"
    )
    return [warning] * bool(len(people))


def check_items(
    trials: pd.DataFrame, battery: Battery | None, edited: bool, notes: list[str]
) -> None:
    """Refuse answers to other texts than the battery's or, with none, than the first file's."""
    marked = trials[trials["item_hash"] != ""]
    older = trials[trials["from_page"] & (trials["item_hash"] == "")]
    if unmarked := older["participant_id"].nunique():
        notes.append(
            f"the files of {quantity(unmarked, 'participant')} have no `item_hash`, so tomphi "
            "cannot tell whether they answered these very items"
        )
    if marked.empty or not set(CONDITION) <= set(marked):
        return
    if battery:
        own = battery.conditions()[CONDITION].assign(item_hash=battery.hashes())
    else:
        own = marked.drop_duplicates(CONDITION)
    wanted = marked[CONDITION].merge(own, how="left", on=CONDITION)["item_hash"]
    other = marked[marked["item_hash"] != wanted.to_numpy()]
    if len(other) and not edited:
        whose = "the study's" if battery else "an earlier file's"
        raise InputError(
            f"{other['place'].iloc[0]}: was answered on another story, options or key than {whose} "
            f"({name_row(other.iloc[0], CONDITION)}). Remove the file if it is from another "
            "battery; if you have only reworded the items, set edited_items = true"
        )
    if len(other):
        notes.append(f"{quantity(len(other), 'trial')} had other wordings of their items")
