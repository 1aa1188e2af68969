"""What signal.csv says: how far up the ladder the score gets."""

import pandas as pd

from tomphi.stats import calibration
from tomphi.studies.phi.analysis.cases import CASE
from tomphi.studies.phi.analysis.ladder import FOUND, NAMES, NOT_STORED, rung
from tomphi.studies.phi.baselines import NONE
from tomphi.tables.text import in_words

KEYS = CASE[:-1]
RUNGS = list(NAMES)
TESTED = {FOUND, calibration.ALONE, calibration.NONE}


def _found(steps: pd.DataFrame, column: str = "verdict") -> list[str]:
    found = set(steps.loc[steps[column] == FOUND, "step"].map(rung))
    return [name for name in RUNGS if name in found]


def _tested(each: list[pd.DataFrame], step: str) -> list[pd.DataFrame]:
    """The ladders in which the score could have been found at this step."""
    return [one for one in each if TESTED & set(one["verdict"][one["step"].map(rung) == step])]


def _height(steps: pd.DataFrame) -> int:
    return max(map(RUNGS.index, _found(steps)), default=-1)


def ladders(signal: pd.DataFrame) -> list[pd.DataFrame]:
    """Those of the models themselves: first the one in which the score gets furthest."""
    own = [steps for _, steps in signal[signal["baseline"] == NONE].groupby(KEYS, sort=False)]
    return sorted(own, key=lambda one: (-_height(one), -len(_found(one)), -one["z"].sum()))


def place(steps: pd.DataFrame) -> str:
    return "{}, layer {}, {}, {}, {}, {} ({})".format(*steps.iloc[0][KEYS])


def _listed(names: list[str]) -> str:
    return in_words(NAMES[name] for name in names)


def headline(signal: pd.DataFrame) -> str:
    steps = ladders(signal)[0]
    top, verdicts = _height(steps), set(signal.loc[signal["baseline"] == NONE, "verdict"])
    if top < 0:
        if not verdicts & {calibration.NONE, calibration.ALONE}:
            return "There are too few answers or shuffles to tell where the score is present."
        return "The score is not found at any step, so this run says nothing about Φ."
    if top == 0:
        return "The score is found in the length of the answers, and at no later step."
    if RUNGS[top] == "phi":
        each = _tested(ladders(signal), "phi")
        plain, net = (
            sum("phi" in _found(one, column) for one in each) or "none"
            for column in ("verdict", "net_verdict")
        )
        return (
            f"The score is present in Φ itself in {plain} of {len(each):,} settings and tasks; "
            f"net of length, in {net}."
        )
    after = set(steps.loc[steps["step"].map(rung) == RUNGS[top + 1], "verdict"])
    fate = "lost at" if after & TESTED else "cannot be tested at"
    fate = "too weak to be sure of at" if calibration.ALONE in after else fate
    return f"The score is present up to {NAMES[RUNGS[top]]}, and {fate} {NAMES[RUNGS[top + 1]]}."


def details(signal: pd.DataFrame) -> list[str]:
    each = ladders(signal)
    steps, sentences = each[0], []
    if found := _found(steps):
        net = _found(steps, "net_verdict")
        alike = sum(_height(one) == _height(steps) for one in each)
        each = _tested(each, found[-1])
        sentences.append(
            f"It gets that far in {alike:,} of {len(each):,} settings and tasks, such as "
            f"{place(steps)}. There it is found at {_listed(found)}; net of length, "
            f"at {_listed(net) if net else 'no step'}."
        )
    if (signal["verdict"] == NOT_STORED).any():
        sentences.append(
            "The ladder lacks the step of the hidden states: this run was extracted before tomphi "
            "kept them. Run the study into a new folder to have it."
        )
    return sentences
