"""The paper's tests: eight of people, four of each model, and the effect of model size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tomphi.stats.limits import ALPHA
from tomphi.stats.mixed import CEILING, INTERCEPT, WIDE_ERROR, Design, Effect, effect, slopes_by
from tomphi.studies.mindreading.columns import CONDITION, ITEM, TYPES

SHALLOW = 4  # the paper's exploratory comparison takes levels up to this one
MIN_SIZES = 3
HIGH = 0.85
AT_CEILING = "too few errors to test"
Row = dict[str, Any]


@dataclass(frozen=True)
class Claim:
    """A prediction that `term` has the sign `direction`, and the maximal model that tests it."""

    hypothesis: str
    text: str
    fixed: tuple[str, ...] = ()
    term: str = INTERCEPT
    direction: int = 1
    by_participant: tuple[str, ...] = ()
    by_item: tuple[str, ...] = ()
    groups: tuple[str, ...] = ("participant", "item", "story")

    @property
    def design(self) -> Design:
        """Item slopes are dropped before participant slopes, and interactions first in each."""
        slopes = slopes_by("item", self.by_item) + slopes_by("participant", self.by_participant)
        return Design("accuracy", self.fixed, self.groups, slopes)


def _slope(name: str, text: str, direction: int, *fixed: str, **random: Any) -> Claim:
    """A claim about the last of the `fixed` terms."""
    return Claim(name, text, fixed, fixed[-1], direction, **random)


LEVEL_BY_TYPE = ("level", "mental", "level_x_mental")
POSITION_BY_TF = ("position", "tf", "position_x_tf")
OF_A_MODEL = ("item", "story")
CLAIMS = {
    claim.hypothesis: claim
    for claim in [
        Claim("1.1", "2AFC accuracy on mental questions is above chance"),
        _slope("1.2", "Mental accuracy falls with level", -1, "level", by_participant=("level",)),
        _slope(
            "1.3",
            "Accuracy falls faster with level for mental than for control questions",
            -1,
            *LEVEL_BY_TYPE,
            by_participant=LEVEL_BY_TYPE,
        ),
        _slope(
            "1.4",
            "Accuracy rises over a story's questions",
            1,
            "position",
            by_participant=("position",),
            by_item=("position",),
        ),
        _slope("1.5", "True/false is less accurate than 2AFC", -1, "tf", by_item=("tf",)),
        _slope(
            "1.6",
            "Mental accuracy falls faster with level in true/false",
            -1,
            *("level", "tf", "level_x_tf"),
            by_participant=("level",),
            by_item=("tf",),
        ),
        _slope(
            "1.7",
            "Accuracy rises less over a story's questions in true/false",
            -1,
            *POSITION_BY_TF,
            by_participant=("position",),
            by_item=POSITION_BY_TF,
        ),
        Claim("1.8", "True/false accuracy on mental questions is above chance"),
        Claim("2.1", "The model is above chance on mental questions", groups=OF_A_MODEL),
        Claim("control", "The model is above chance on control questions", groups=OF_A_MODEL),
        _slope(
            "2.2", "The model is less accurate than people", -1, "is_model", by_item=("is_model",)
        ),
        _slope(
            "2.3",
            "The model's log-odds predict people's accuracy",
            1,
            "log_odds",
            by_participant=("log_odds",),
            by_item=("log_odds",),
        ),
        Claim("2.4", "People are above chance given the model's log-odds", ("log_odds",)),
        _slope(
            "scaling",
            "Accuracy rises with log10 of the model's parameters",
            1,
            "log_size",
            by_item=("log_size",),
            groups=(*OF_A_MODEL, "model"),
        ),
    ]
}


def predictors(frame: pd.DataFrame, item: list[str]) -> pd.DataFrame:
    """Add the columns that the models name. Level and position are centred, in their own units."""
    data = frame.reset_index(drop=True)
    data["item"] = ["/".join(map(str, key)) for key in data[item].itertuples(index=False)]
    data["story"] = data.get("group", data["story_id"]) if "story_id" in item else ""
    data["mental"] = (data["question_type"] == "mental").astype(float)
    data["level"] = data["question_level"] - data["question_level"].mean()
    data["level_x_mental"] = data["level"] * data["mental"]
    if "participant_id" not in data:
        return data.assign(accuracy=data["correct"].astype(int))
    data["participant"] = data["participant_id"]
    data["tf"] = (data["response_type"] == "TF").astype(float)
    data["level_x_tf"] = data["level"] * data["tf"]
    if "block_trial_index" in data:
        data["position"] = data["block_trial_index"] - data["block_trial_index"].mean()
        data["position_x_tf"] = data["position"] * data["tf"]
    return data


def _verdict(found: Effect, claim: Claim, data: pd.DataFrame) -> str:
    if found.method == "none":
        return "not testable"
    if found.p < ALPHA:
        return "supported" if found.direction == claim.direction else "contradicted"
    perfect = claim.term == INTERCEPT and data["accuracy"].all()
    return "perfect, too few to test" if perfect else "not supported"


def at_ceiling(row: Row) -> bool:
    """Whether a high accuracy fails only because a Wald test loses its power near 100%."""
    weak = row["term"] == INTERCEPT and row["estimate"] > CEILING and row["se"] > WIDE_ERROR
    return bool(weak and row["verdict"] == "not supported" and row["accuracy"] >= HIGH)


def _test(name: str, data: pd.DataFrame, subset: str = "all", model: str = "") -> Row:
    claim = CLAIMS[name]
    if "position" in claim.fixed and "position" not in data:
        found = Effect("none", note="the trials have no block_trial_index")
    elif "log_odds" in claim.fixed and "log_odds" not in data:
        found = Effect("none", note="the trials have no story_id")
    elif "log_odds" in claim.fixed and data["log_odds"].isna().any():
        found = Effect("none", note="the model's answers are choices, with no log-odds")
    else:
        found = effect(data, claim.design, claim.term)
    details = vars(replace(found, dropped="; ".join(found.dropped)))  # type: ignore[arg-type]
    return {
        "hypothesis": name,
        "claim": claim.text,
        "model": model,
        "subset": subset,
        "verdict": _verdict(found, claim, data),
        "n": len(data),
        "accuracy": data["accuracy"].mean(),
        "term": claim.term,
        **{key: value for key, value in details.items() if key != "direction"},
    }


def _by_level(name: str, data: pd.DataFrame, model: str = "") -> Iterator[Row]:
    if data.empty:
        yield _test(name, data, model=model)
    for level, rows in data.groupby("question_level"):
        yield _test(name, rows, f"level {level}", model)


def _item_columns(trials: pd.DataFrame) -> list[str]:
    return [name for name in ITEM if name in trials]


def of_people(trials: pd.DataFrame) -> Iterator[Row]:
    """Experiment 1, on the trials that remain after the exclusions."""
    data = predictors(trials, _item_columns(trials))
    forced, mental = data["tf"] == 0, data["mental"] == 1
    yield from _by_level("1.1", data[forced & mental])
    yield _test("1.2", data[forced & mental])
    yield _test("1.3", data[forced])
    yield _test("1.4", data[forced])
    yield _test("1.5", data)
    yield _test("1.6", data[mental])
    yield _test("1.7", data)
    yield from _by_level("1.8", data[~forced & mental])


def of_a_model(scores: pd.DataFrame, model: str) -> Iterator[Row]:
    """Experiment 2's first hypothesis, and the same test of the control questions."""
    data = predictors(scores, ITEM)
    mental = data[data["mental"] == 1]
    yield _test("2.1", mental, model=model)
    if len(mental):
        yield from _by_level("2.1", mental, model)
    yield _test("control", data[data["mental"] == 0], model=model)


def comparable(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials that Experiment 2 sets against a model: 2AFC, mental questions."""
    return trials[(trials["response_type"] == "2AFC") & (trials["question_type"] == "mental")]


def with_log_odds(trials: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Each trial with one model's log-odds, averaged over any format that the trials omit."""
    shared = [name for name in CONDITION if name in trials]
    return trials.merge(scores.groupby(shared, as_index=False)["log_odds"].mean(), on=shared)


def on_shared_items(scores: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """One model's answers and people's, to the items that both answered."""
    item = _item_columns(trials)
    people, answers = predictors(comparable(trials), item), predictors(scores, item)
    # Each of the model's answers counts as one by a new participant. Both sides then have the
    # same variance, so the term is 0 when their mean accuracies are equal.
    people["participant"] = "person " + people["participant"].astype(str)
    answers["participant"] = [f"answer {index}" for index in range(len(answers))]
    both = pd.concat([people.assign(is_model=0.0), answers.assign(is_model=1.0)], ignore_index=True)
    return both[both["item"].isin(set(people["item"]) & set(answers["item"]))]


def against_people(scores: pd.DataFrame, trials: pd.DataFrame, model: str) -> Iterator[Row]:
    """Experiment 2's other three hypotheses."""
    both = on_shared_items(scores, trials)
    yield _test("2.2", both, model=model)
    if (both["question_level"] > SHALLOW).any():
        shallow = both[both["question_level"].between(1, SHALLOW)]
        yield _test("2.2", shallow, f"levels 1 to {SHALLOW} (exploratory)", model)
    people = predictors(comparable(trials), _item_columns(trials))
    matched = with_log_odds(people, scores) if "story_id" in trials else people
    yield _test("2.3", matched, model=model)
    yield from _by_level("2.4", matched, model)


def of_scale(scores: pd.DataFrame) -> Iterator[Row]:
    """Accuracy against size, where three or more sizes are known."""
    data = predictors(scores.dropna(subset="parameters"), ITEM)
    if data["parameters"].nunique() >= MIN_SIZES:
        size = np.log10(data["parameters"].astype(float))
        data["log_size"] = size - size.mean()
        for kind in TYPES:
            yield _test("scaling", data[data["question_type"] == kind], kind)
