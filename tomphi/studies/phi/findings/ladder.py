"""What signal.csv says: how far up the ladder the score gets."""

import pandas as pd

from tomphi.stats.calibration import Verdict
from tomphi.studies.phi.analysis.cases import CASE
from tomphi.studies.phi.analysis.ladder import FOUND, NAMES, NOT_STORED, rung
from tomphi.studies.phi.baselines import NONE
from tomphi.tables.text import in_words

KEYS = CASE[:-1]
RUNGS = list(NAMES)
TESTED = {FOUND, Verdict.UNCORRECTED, Verdict.NO_EVIDENCE}


def _found(steps: pd.DataFrame, column: str = "verdict") -> list[str]:
    """The rungs of one ladder at which the score is found, from the lowest."""
    rungs = set(steps.loc[steps[column] == FOUND, "step"].map(rung))
    return [name for name in RUNGS if name in rungs]


def _verdicts_at(steps: pd.DataFrame, name: str) -> set[str]:
    return set(steps.loc[steps["step"].map(rung) == name, "verdict"])


def _tested_at(every: list[pd.DataFrame], name: str) -> list[pd.DataFrame]:
    """The ladders in which the score could have been found at this rung."""
    return [steps for steps in every if TESTED & _verdicts_at(steps, name)]


def _height(steps: pd.DataFrame) -> int:
    return max(map(RUNGS.index, _found(steps)), default=-1)


def ladders(signal: pd.DataFrame) -> list[pd.DataFrame]:
    """Each setting's rows, with no baseline's: first those where the score gets furthest."""
    by_setting = signal[signal["baseline"] == NONE].groupby(KEYS, sort=False)
    return sorted(
        (steps for _, steps in by_setting),
        key=lambda steps: (-_height(steps), -len(_found(steps)), -steps["z"].sum()),
    )


def place(steps: pd.DataFrame) -> str:
    """The setting of one ladder, in words."""
    return "{}, layer {}, {}, {}, {}, {} ({})".format(*steps.iloc[0][KEYS])


def _listed(names: list[str]) -> str:
    return in_words(NAMES[name] for name in names)


def headline(signal: pd.DataFrame) -> str:
    """The last step at which the score is found, in the setting where it gets furthest."""
    every = ladders(signal)
    top = _height(every[0])
    if top < 0:
        if not any(TESTED & set(steps["verdict"]) for steps in every):
            return "There are too few answers or shuffles to tell where the score is present."
        return "The score is not found at any step, so this run says nothing about Φ."
    if top == 0:
        return "The score is found in the length of the answers, and at no later step."
    if RUNGS[top] == "phi":
        tested = _tested_at(every, "phi")
        plain = sum("phi" in _found(steps) for steps in tested)
        net = sum("phi" in _found(steps, "net_verdict") for steps in tested)
        return (
            f"The score is present in Φ itself in {plain} of {len(tested):,} settings and tasks; "
            f"net of length, in {net or 'none'}."
        )
    after = _verdicts_at(every[0], RUNGS[top + 1])
    if Verdict.UNCORRECTED in after:
        fate = "too weak to be sure of at"
    else:
        fate = "lost at" if after & TESTED else "cannot be tested at"
    return f"The score is present up to {NAMES[RUNGS[top]]}, and {fate} {NAMES[RUNGS[top + 1]]}."


def details(signal: pd.DataFrame) -> list[str]:
    """How typical the headline's setting is, and what length explains there."""
    every = ladders(signal)
    leading = every[0]
    sentences = []
    if rungs := _found(leading):
        net = _found(leading, "net_verdict")
        alike = sum(_height(steps) == _height(leading) for steps in every)
        sentences.append(
            f"It gets that far in {alike:,} of {len(_tested_at(every, rungs[-1])):,} settings and "
            f"tasks, such as {place(leading)}. There it is found at {_listed(rungs)}; net of "
            f"length, at {_listed(net) if net else 'no step'}."
        )
    if (signal["verdict"] == NOT_STORED).any():
        sentences.append(
            "The ladder lacks the step of the hidden states: this run was extracted before tomphi "
            "kept them. Run the study into a new folder to have it."
        )
    return sentences
