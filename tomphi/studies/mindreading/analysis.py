"""Every table of the study, from model scores, people's trials, or both."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from tomphi.studies.mindreading import hypotheses, orders, splits
from tomphi.studies.mindreading.columns import CONDITION, TYPES
from tomphi.studies.mindreading.trials import exclusions, retained

TABLES = {
    "scores": "each model's answer to each question",
    "models": "each model's accuracy, with and without the story",
    "accuracy": "accuracy by respondent, question type and level",
    "orders": "a benchmark's accuracy at each order, against guessing",
    "splits": "accuracy by each column of the items, against guessing",
    "both_right": "how often a model is right in both versions of a story",
    "first_trials": "people's accuracy on the first question after a story",
    "hypotheses": "every test, with its formula and the terms dropped",
    "starts": "each person who started, and how far they came",
    "exclusions": "each participant, and why they were left out",
    "agreement": "people's accuracy on each mental question, beside the log-odds",
    "completions": "the contamination check's texts and their measures",
    "contamination": "the contamination check's paired tests",
}


def _accuracy(answers: pd.DataFrame, kind: str, who: str, right: str) -> pd.DataFrame:
    """Accuracy by type and level, with a Wilson interval that takes answers as independent."""
    cells = answers.groupby([who, "question_type", "question_level"])[right]
    table = cells.agg(n="size", right="sum").reset_index().rename(columns={who: "respondent"})
    intervals = [
        stats.binomtest(int(right), int(n)).proportion_ci(method="wilson")
        for right, n in zip(table["right"], table["n"], strict=True)
    ]
    table.insert(0, "kind", kind)
    table["accuracy"] = table["right"] / table["n"]
    return table.assign(low=[one.low for one in intervals], high=[one.high for one in intervals])


def _first_trials(trials: pd.DataFrame, kept: pd.DataFrame) -> pd.DataFrame:
    """Of the first question after a story, which no earlier one can have given away."""
    first = min(1, trials["block_trial_index"].min())  # a table may count from 0
    cells = kept[kept["block_trial_index"] == first].groupby("response_type", as_index=False)
    return cells["accuracy"].agg(n="size", right="sum", accuracy="mean")


def _share_right(log_odds: pd.Series, tie: float = 0.0) -> float:
    known = log_odds.dropna()
    return float(((known > 0) + tie * (known == 0)).mean())


def _model_summary(scores: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {
            "model": model,
            "parameters": answers["parameters"].iloc[0],
            "question_type": kind,
            "n": len(answers),
            "accuracy": answers["correct"].mean(),
            "ties": int(answers["tie"].sum()),
            "raw_accuracy": _share_right(answers["raw_log_odds"]),
            "no_story_accuracy": _share_right(answers["premise_log_odds"], tie=0.5),
        }
        for (model, kind), answers in scores.groupby(["model", "question_type"], sort=False)
    ]
    return pd.DataFrame(rows)


def _items(scores: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """People's accuracy on each mental question, beside each model's log-odds."""
    shared = [name for name in CONDITION if name in trials]
    people = hypotheses.comparable(trials).groupby(shared, as_index=False)["accuracy"]
    table = people.agg(n="size", human_accuracy="mean")
    scored = scores.dropna(subset="log_odds")
    models = scored.groupby(["model", *shared], as_index=False, sort=False)["log_odds"].mean()
    return models.merge(table, on=shared)


def correlation(items: pd.DataFrame) -> float:
    """Pearson's r between log-odds and people's accuracy; NaN where either is constant."""
    pair = items[["log_odds", "human_accuracy"]]
    return float(pair.corr().iloc[0, 1]) if len(pair) > 2 else np.nan


def _beside_people(
    summary: pd.DataFrame, trials: pd.DataFrame, items: pd.DataFrame | None
) -> pd.DataFrame:
    forced = trials[trials["response_type"] == "2AFC"]
    each = {
        kind: forced[forced["question_type"] == kind].groupby("participant_id")["accuracy"].mean()
        for kind in TYPES
    }
    rows = list(summary.itertuples())
    summary["people_ahead"] = [(each[row.question_type] > row.accuracy).mean() for row in rows]
    summary["people"] = [len(each[row.question_type]) for row in rows]
    if items is not None:
        r = {model: correlation(rows) for model, rows in items.groupby("model")}
        summary["r"] = summary["model"].map(r).where(summary["question_type"] == "mental")
    return summary


def _tests(scores: pd.DataFrame | None, trials: pd.DataFrame | None) -> Iterator[hypotheses.Row]:
    if trials is not None:
        yield from hypotheses.of_people(trials)
    if scores is not None:
        for model, answers in scores.groupby("model", sort=False):
            if "options" not in scores:  # a benchmark has `orders`
                yield from hypotheses.of_a_model(answers, model)
            if trials is not None:
                yield from hypotheses.against_people(answers, trials, model)
        yield from hypotheses.of_scale(scores)


def analyse(
    scores: pd.DataFrame | None,
    trials: pd.DataFrame | None,
    labels: pd.DataFrame | None = None,
    by: Sequence[str] = (),
) -> dict[str, pd.DataFrame]:
    """Exclude participants, test all that the data allow, and return the tables by name."""
    tables, accuracy = {}, []
    if trials is not None:
        tables["exclusions"] = exclusions(trials)
        kept = retained(trials)
        if "block_trial_index" in trials and len(first := _first_trials(trials, kept)):
            tables["first_trials"] = first
        trials = None if kept.empty else kept
    if trials is not None:
        accuracy.append(_accuracy(trials, "people", "response_type", "accuracy"))
    parts = splits.by_column(scores, trials, labels, by)
    if scores is not None:
        accuracy.append(_accuracy(scores, "model", "model", "correct"))
        tables["models"] = _model_summary(scores)
        if "options" in scores:
            tables["orders"] = orders.table(scores, splits.uneven_models(parts))
        if (pairs := splits.both_right(scores, labels)) is not None:
            tables["both_right"] = pairs
    if parts is not None:
        tables["splits"] = parts
    if scores is not None and trials is not None:
        if "story_id" in trials and len(items := _items(scores, trials)):
            tables["agreement"] = items
        tables["models"] = _beside_people(tables["models"], trials, tables.get("agreement"))
    if accuracy:
        tables["accuracy"] = pd.concat(accuracy, ignore_index=True)
    if tests := list(_tests(scores, trials)):
        tables["hypotheses"] = pd.DataFrame(tests)
    return tables
