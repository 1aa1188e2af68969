"""Accuracy by each column of the items, and on both versions of a story.

A mean near chance may be made of parts far above and below it. So each part has the exact test
against guessing. The parts share half of the error rate, and leave half to the answer's main test.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from tomphi.stats import paired
from tomphi.stats.limits import ALPHA
from tomphi.studies.mindreading import orders
from tomphi.studies.mindreading.columns import CONDITION, ITEM, NO_ANSWER, PAIR, QUESTION
from tomphi.studies.mindreading.labels import EMPTY, is_condition
from tomphi.tables.text import natural

FAMILIES = 2  # the main test, and the parts
LEAST_GAP = 0.15  # in accuracy, between the parts of an uneven split
BUILT_IN = ["story_format", "question_format", "question_type", "question_level"]
SPLIT = ["kind", "respondent", "question_type", "column"]
UNTESTED = "not tested"


def _labels_of(answers: pd.DataFrame, labels: pd.DataFrame | None) -> pd.DataFrame:
    """Each answer's. Trials may lack a format, and then lack the labels that depend on it."""
    keys = [name for name in CONDITION if name in answers]
    if labels is None or "story_id" not in keys:
        return answers[keys]
    questions = labels.groupby(keys)
    settled = questions.first().loc[:, questions.nunique().max() == 1]
    return answers[keys].join(settled.drop(columns=CONDITION, errors="ignore"), on=keys)


def _prepared(answers: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """As a benchmark's scores, with the `story` that versions share, and the `questions` pooled."""
    stories = answers.get("group", answers.get("story_id", pd.Series("", answers.index)))
    if PAIR in labels and "group" not in answers:
        stories = ("pair " + labels[PAIR]).where(labels[PAIR] != EMPTY, "story " + stories)
    if "options" in answers:
        return answers.assign(story=stories, questions="all")
    chosen = np.where(answers["correct"], "a", "b")  # of two options, the right one is called a
    if "chosen" in answers:
        chosen = np.where(answers["chosen"] == NO_ANSWER, NO_ANSWER, chosen)
    two_options = {"options": 2, "correct_option": "a", "chosen": chosen}
    return answers.assign(story=stories, questions=answers["question_type"], **two_options)


def _distinct(labels: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Those that split the answers, and not as an earlier one does."""
    kept: dict[bytes, str] = {}
    for name in names:
        if name in labels and labels[name].nunique() > 1:
            kept.setdefault(pd.factorize(labels[name])[0].tobytes(), name)
    return list(kept.values())


def _part(answers: pd.DataFrame) -> dict[str, Any]:
    p, better, least = orders.against_guessing(answers, answers["story"])
    return {
        "n": len(answers),
        "items": len(answers.filter(ITEM).drop_duplicates()),
        "stories": answers["story"].nunique(),
        "right": int(answers["correct"].sum()),
        **orders.share(answers["correct"]),
        "chance": (1 / answers["options"]).mean(),
        "p": p,
        "better": better,
        "least": least,
    }


def _is_uneven(parts: pd.DataFrame, columns: int) -> bool:
    """Whether to point a split out. An item counts once, however often it was answered."""
    if np.ptp(parts["accuracy"]) < LEAST_GAP:
        return False
    counts = [parts["items"] * parts["accuracy"], parts["items"] * (1 - parts["accuracy"])]
    return bool(stats.chi2_contingency(counts, correction=False).pvalue * columns <= ALPHA)


def _of_respondent(
    answers: pd.DataFrame, labels: pd.DataFrame, names: Sequence[str]
) -> Iterator[pd.DataFrame]:
    for questions, rows in answers.groupby("questions", sort=False):
        columns = _distinct(labels.loc[rows.index], names)
        for column in columns:
            groups = rows.groupby(labels[column].astype(str))
            parts = pd.DataFrame(
                {"question_type": questions, "column": column, "value": value}
                | _part(groups.get_group(value))
                for value in sorted(map(str, groups.groups), key=natural)
            )
            yield parts.assign(uneven=_is_uneven(parts, len(columns)))


def _with_verdicts(parts: pd.DataFrame) -> pd.DataFrame:
    """Control questions are no part of the main test. Nor is a part whose p could never pass."""
    control = parts["question_type"] == "control"
    too_few = parts["least"] * FAMILIES * (~control).sum() > ALPHA
    p = parts["p"].mask(control | too_few)
    corrected = np.minimum(1, FAMILIES * paired.corrected(p.to_numpy(float)))
    verdict = np.select(
        [control, too_few, corrected > ALPHA, parts["better"]],
        [UNTESTED, orders.TOO_FEW, orders.UNTOLD, orders.ABOVE],
        orders.BELOW,
    )
    described = parts.drop(columns=["p", "better", "least", "uneven"])
    table = described.assign(uneven=parts["uneven"], p=p, p_corrected=corrected, verdict=verdict)
    return table[[*SPLIT, *table.columns.drop(SPLIT)]]


def by_column(
    scores: pd.DataFrame | None,
    trials: pd.DataFrame | None,
    labels: pd.DataFrame | None,
    by: Sequence[str] = (),
) -> pd.DataFrame | None:
    """splits.csv: a row for each respondent, type of question, column and value."""
    further = [] if labels is None else list(labels.columns.difference([*CONDITION, PAIR], False))
    names = list(by) or [*sorted(further, key=is_condition, reverse=True), *BUILT_IN]
    sides = []
    if scores is not None:
        sides.append(("model", scores, "model", names))
    if trials is not None:  # their levels are the main test
        unlevelled = [name for name in names if name != "question_level"]
        answers = trials.assign(correct=trials["accuracy"] == 1)
        sides.append(("people", answers, "response_type", unlevelled))
    parts = []
    for kind, answers, who, columns in sides:
        labelled = _labels_of(answers, labels)
        for respondent, rows in _prepared(answers, labelled).groupby(who, sort=False):
            for split in _of_respondent(rows, labelled, columns):
                parts.append(split.assign(kind=kind, respondent=respondent))
    return _with_verdicts(pd.concat(parts, ignore_index=True)) if parts else None


def _versions(answers: pd.DataFrame, labels: pd.DataFrame) -> tuple[str, list[pd.Series]]:
    """What makes versions, and the keys that a question shares with its other versions."""
    if PAIR not in labels:
        return "story_format", [answers[name] for name in QUESTION]
    within_a_story = answers.groupby("story_id")[BUILT_IN].nunique().max() > 1
    keys = [answers[name] for name in BUILT_IN if within_a_story[name]]
    return PAIR, [labels[PAIR].mask(labels[PAIR] == EMPTY), *keys]


def both_right(scores: pd.DataFrame, labels: pd.DataFrame | None) -> pd.DataFrame | None:
    """both_right.csv: how often a model gets a question right in every version of its story."""
    labelled = _labels_of(scores, labels)
    answers = _prepared(scores, labelled)
    versions, keys = _versions(answers, labelled)
    pairs = answers.assign(chance=1 / answers["options"]).groupby(["model", *keys], sort=False)
    each = pairs.agg(
        size=("correct", "size"),
        right=("correct", "sum"),
        chance=("chance", "prod"),
        questions=("questions", "first"),
        types=("questions", "nunique"),
    )
    each = each[each["size"] > 1]
    each["questions"] = each["questions"].where(each["types"] == 1, "all")
    rows = [
        {
            "model": model,
            "question_type": questions,
            "versions": versions,
            "most_versions": own["size"].max(),
            "pairs": len(own),
            "both_right": (own["right"] == own["size"]).sum(),
            "none_right": (own["right"] == 0).sum(),
            **orders.share(own["right"] == own["size"]),
            "chance": own["chance"].mean(),
        }
        for (model, questions), own in each.groupby(["model", "questions"], sort=False)
    ]
    return pd.DataFrame(rows).rename(columns={"accuracy": "share"}) if rows else None


def uneven_models(splits: pd.DataFrame | None) -> set[str]:
    """Those whose accuracy on the questions of the main test is a mean of unlike parts."""
    if splits is None:
        return set()
    main = splits[(splits["kind"] == "model") & (splits["question_type"] != "control")]
    return set(main.loc[main["uneven"], "respondent"])
