"""What signal.csv says: how far up the ladder the score gets."""

import pandas as pd

from tomphi.stats.calibration import Verdict
from tomphi.studies.phi.analysis.cases import CASE, case_name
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


def _climbed(steps: pd.DataFrame) -> tuple[list[str], str | None]:
    """The rungs that the score passes, and the first that it fails. Length is beside the way."""
    passed: list[str] = []
    for name in RUNGS[1:]:
        verdicts = _verdicts_at(steps, name)
        if FOUND in verdicts:
            passed.append(name)
        elif verdicts - {NOT_STORED}:
            return passed, name
    return passed, None


def _height(steps: pd.DataFrame) -> int:
    return len(_climbed(steps)[0])


def _is_tested(steps: pd.DataFrame) -> bool:
    return bool(TESTED & set(steps["verdict"]))


def ladders(signal: pd.DataFrame) -> list[pd.DataFrame]:
    """Each setting's rows, with no baseline's. The first is the typical one.

    That is the median, of those that could be tested, in how far the score gets.
    """
    by_setting = signal[signal["baseline"] == NONE].groupby(KEYS, sort=False)
    every = sorted(
        (steps for _, steps in by_setting),
        key=lambda steps: (not _is_tested(steps), -_height(steps), -steps["z"].sum()),
    )
    typical = every.pop(sum(map(_is_tested, every)) // 2)
    return [typical, *every]


def place(steps: pd.DataFrame) -> str:
    """The setting of one ladder, in words."""
    return case_name(steps.iloc[0])


def _listed(names: list[str]) -> str:
    return in_words(NAMES[name] for name in names)


def headline(signal: pd.DataFrame) -> str:
    """How far the score gets in the typical setting, up to the first step that fails."""
    typical = ladders(signal)[0]
    if not _is_tested(typical):
        return "There are too few answers or shuffles to tell where the score is present."
    passed, failed = _climbed(typical)
    if failed is None:
        return "In the typical setting, the score is present at every step, up to Φ itself."
    verdicts = _verdicts_at(typical, failed)
    if Verdict.UNCORRECTED in verdicts:
        fate = "too weak to be sure of at"
    elif verdicts & TESTED:
        fate = "lost at" if passed else "not found at"
    else:
        fate = "cannot be tested at"
    # The steps before the transitions read means, which a difference in dynamics need not move.
    in_dynamics = "transitions" in _found(typical) and "transitions" not in passed
    ending = ". It is found in the transitions." if in_dynamics else "."
    if not passed:
        verb = "" if fate.startswith("cannot") else "is "
        where = f"the first step, {NAMES[failed]}"
        return f"In the typical setting, the score {verb}{fate} {where}{ending}"
    return (
        f"In the typical setting, the score is present up to {NAMES[passed[-1]]}, and {fate} "
        f"{NAMES[failed]}{ending}"
    )


def details(signal: pd.DataFrame) -> list[str]:
    """How the other settings compare with the typical one, and what length explains there."""
    tested = list(filter(_is_tested, ladders(signal)))
    sentences = []
    if tested:
        typical = tested[0]
        further = sum(_height(steps) > _height(typical) for steps in tested)
        less = sum(_height(steps) < _height(typical) for steps in tested)
        sentences.append(
            f"That setting is {place(typical)}. Of {len(tested):,} settings and tasks, the score "
            f"gets further in {further:,} and less far in {less:,}."
        )
        if rungs := _found(typical):
            net = _found(typical, "net_verdict")
            sentences.append(
                f"Each step is tested on its own. There the score is found at {_listed(rungs)}; "
                f"net of length, at {_listed(net) if net else 'no step'}."
            )
    if (signal["verdict"] == NOT_STORED).any():
        sentences.append(
            "The ladder lacks the step of the hidden states: this run was extracted before tomphi "
            "kept them. Run the study into a new folder to have it."
        )
    return sentences
