"""A benchmark's accuracy, at each order of belief, against guessing."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from scipy import stats

from tomphi.stats import guessing
from tomphi.stats.limits import ALPHA
from tomphi.studies.mindreading.columns import LETTERS, NO_ANSWER

ABOVE, BELOW, UNTOLD, TOO_FEW = (
    "above chance",
    "below chance",
    "not told from chance",
    "too few stories",
)
UNEVEN = "a mean of uneven parts"  # in place of UNTOLD


def _parts(answers: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "all", answers
    for names, form in (
        (["question_level", "question_type"], "order {} ({})"),
        (["story_format"], "{}"),
    ):
        if (groups := answers.groupby(names)).ngroups > 1:
            yield from ((form.format(*key), own) for key, own in groups)


def against_guessing(answers: pd.DataFrame, stories: pd.Series) -> tuple[float, bool, float]:
    """The two-sided p, whether the answers are the better, and the least p that could be.

    A question with no answer is wrong under any key, so it tells nothing.
    """
    given = answers["chosen"] != NO_ANSWER
    answers, stories = answers[given], stories[given]
    chosen, key = (pd.Index(LETTERS).get_indexer(answers[n]) for n in ("chosen", "correct_option"))
    above, below = guessing.p_values(chosen - key, answers["options"], stories)
    keys = pd.DataFrame({"story": stories, "options": answers["options"]}).drop_duplicates()
    least = 2 * float((1 / keys["options"]).to_numpy().prod())
    return min(1.0, 2 * min(above, below)), above < below, least


def share(right: pd.Series) -> dict[str, float]:
    """The accuracy of some answers, with its 95% Wilson interval."""
    interval = stats.binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    return {"accuracy": right.mean(), "low": interval.low, "high": interval.high}


def _row(answers: pd.DataFrame) -> dict[str, Any]:
    options, stories = answers["options"], answers.get("group", answers["story_id"])
    p, better, least = against_guessing(answers, stories)
    verdict = TOO_FEW if least > ALPHA else UNTOLD
    return {
        "n": len(answers),
        "stories": stories.nunique(),
        "right": int(answers["correct"].sum()),
        **share(answers["correct"]),
        "chance": (1 / options).mean(),
        "chance_in_story": (1 / answers["options_in_story"]).mean(),
        "best_letter": answers["correct_option"].value_counts(normalize=True).max(),
        "p": p,
        "verdict": (ABOVE if better else BELOW) if p <= ALPHA else verdict,
    }


def table(scores: pd.DataFrame, uneven: set[str]) -> pd.DataFrame:
    """For each model: all of its answers, then by order, then by the story's format."""
    rows = pd.DataFrame(
        {"model": model, "subset": subset, **_row(own)}
        for model, answers in scores.groupby("model", sort=False)
        for subset, own in _parts(answers)
    )
    means = (rows["subset"] == "all") & rows["model"].isin(uneven) & (rows["verdict"] == UNTOLD)
    return rows.assign(verdict=rows["verdict"].mask(means, UNEVEN))
