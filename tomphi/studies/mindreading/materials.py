"""All that a mindreading study's files hold, read and checked against one another."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from tomphi.errors import InputError
from tomphi.runs.frames import from_columns, to_columns
from tomphi.runs.kinds import load_study
from tomphi.studies.mindreading import labels
from tomphi.studies.mindreading.collecting import doubled
from tomphi.studies.mindreading.columns import NO_ANSWER, PAIR
from tomphi.studies.mindreading.imported import open_scores, read_scores
from tomphi.studies.mindreading.items.battery import Battery, read_battery
from tomphi.studies.mindreading.items.benchmarks import read_benchmark
from tomphi.studies.mindreading.settings import MindreadingStudy
from tomphi.studies.mindreading.trials import Rules, read_collected, trial_files
from tomphi.tables.text import quantity

LOST_WITHOUT = {
    "took_notes": "nobody is excluded for taking notes",
    "block_trial_index": "a change over a story's questions cannot be tested",
    "story_id": "an item is a question type and level, and model log-odds cannot be matched",
}
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"[^"]*")"""


def _unnamed(notes: list[str]) -> list[str]:
    """Without what they quote: ids, and the names of files, which hold ids."""
    listed = rf"{_QUOTED}(, {_QUOTED})*( and \d+ more)?"
    return list(dict.fromkeys(re.sub(listed, "…", note) for note in notes))


@dataclass(frozen=True)
class Materials:
    battery: Battery | None
    imported: pd.DataFrame | None
    trials: pd.DataFrame | None
    notes: list[str] = field(default_factory=list)  # of files and attempts that were left out
    starts: pd.DataFrame | None = None  # a row for each person whose start was posted
    labels: pd.DataFrame | None = None  # a row a question: its further columns to split by

    def faults(self, named: bool = True) -> list[str]:
        """What the user should mend. Unless they are `named`, as in a report, no person is."""
        found = self.battery.warnings() if self.battery else []
        twice = [] if self.trials is None else doubled(self.trials)
        found += twice if named else _unnamed(twice)
        if self.battery and self.imported is not None:
            wanted = len(self.battery.conditions())
            for model, count in self.imported["model"].value_counts().items():
                if count < wanted:
                    found.append(f"{model} has imported scores for {count} of {wanted} questions")
        return found

    def remarks(self, named: bool = True) -> list[str]:
        """What was left out, or cannot be tested."""
        found = labels.warnings(self.labels)
        for column, loss in LOST_WITHOUT.items():
            if self.trials is not None and column not in self.trials:
                found.append(f"the trials have no column {column!r}, so {loss}")
        found += self.notes if named else _unnamed(self.notes)
        if self.imported is not None and "chosen" in self.imported:
            silent = self.imported[self.imported["chosen"] == NO_ANSWER]
            for model, count in silent["model"].value_counts().items():
                questions = quantity(count, "question")
                found.append(f"{model} gave no answer to {questions}, which counts as wrong")
        return found

    def warnings(self) -> list[str]:
        return [*self.faults(), *self.remarks()]

    def to_json(self) -> dict[str, Any]:
        return {
            "battery": self.battery and self.battery.to_json(),
            "imported": to_columns(self.imported),
            "trials": to_columns(self.trials),
            **({"notes": _unnamed(self.notes)} if self.notes else {}),
            **({} if self.starts is None else {"starts": to_columns(self.starts)}),
            **({} if self.labels is None else {"labels": to_columns(self.labels)}),
        }

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Materials":
        battery = content["battery"] and Battery.from_json(content["battery"])
        imported, trials = (from_columns(content[name]) for name in ("imported", "trials"))
        starts, labelled = (from_columns(content.get(name)) for name in ("starts", "labels"))
        return cls(battery, imported, trials, content.get("notes", []), starts, labelled)


def study_files(study: MindreadingStudy) -> list[Path]:
    named = [study.stories, study.questions, *study.scores, *trial_files(study.trials)]
    return [path for path in named if path]


def _battery(study: MindreadingStudy) -> Battery | None:
    if study.layout and study.questions:
        return read_benchmark(study.layout, study.questions, study.encoding)
    if study.stories and study.questions:
        asked = "{question}" in study.prompt
        return read_battery(study.stories, study.questions, study.encoding, asked)
    return None


def load_materials(study: MindreadingStudy) -> Materials:
    battery = _battery(study)
    taken = {model.label: "the study's `models`" for model in study.models}
    imported, answers = [], []
    named = [*study.by, study.pair or PAIR]
    for path in study.scores:
        table = open_scores(path, battery, study.encoding)
        imported.append(read_scores(table, battery, study.pmi))
        if not battery:
            answers.append(labels.of_answers(table, imported[-1], named))
        for model in imported[-1]["model"].unique():
            if model in taken:
                raise InputError(f"{path}: the model {model!r} is also in {taken[model]}")
            taken[model] = str(path)
    notes: list[str] = []
    trials, starts, rules = None, None, Rules(*(getattr(study, key) for key in Rules._fields))
    if study.trials:
        files = trial_files(study.trials, notes)
        trials, starts = read_collected(files, battery, study.encoding, rules, notes)
    scores = pd.concat(imported, ignore_index=True) if imported else None
    cells = battery.cells if battery else labels.agreed(answers, named)
    labelled = labels.choose(cells, study.by, study.pair)
    return Materials(battery, scores, trials, notes, starts, labelled)


def load_battery(path: Path) -> tuple[MindreadingStudy, Battery]:
    """A study file and its items alone: its trials may not have been collected yet."""
    study = load_study(path)
    if study.kind != "mindreading" or not (battery := _battery(study)):
        raise InputError(f'{path}: needs kind = "mindreading", `stories` and `questions`')
    return study, battery
