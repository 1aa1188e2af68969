import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.studies.mindreading.simulate import simulate
from tomphi.studies.mindreading import hypotheses
from tomphi.studies.mindreading.analysis import analyse
from tomphi.studies.mindreading.columns import CONDITION, ITEM
from tomphi.studies.mindreading.findings import findings
from tomphi.studies.mindreading.scores import judge


def scores_of(battery, model, log_odds, parameters=np.nan):
    rows = battery.conditions()[CONDITION]
    return judge(rows.assign(model=model, log_odds=log_odds, parameters=parameters))


def table(rows):
    return pd.DataFrame(rows).set_index(["hypothesis", "subset"]).sort_index()


def test_planted_effects_in_people_are_recovered():
    trials = simulate(
        0, people=40, level=0, mental_level=-0.5, tf=-0.8, position=0.08, mirrored=True
    )
    tests = table(hypotheses.of_people(trials))
    planted = {"1.2": -0.5, "1.3": -0.5, "1.4": 0.08, "1.5": -0.8, "1.6": 0, "1.7": 0}
    for name, effect in planted.items():
        row = tests.loc[name, "all"]
        assert abs(row["estimate"] - effect) < 2.5 * row["se"], name
        assert row["verdict"] == ("supported" if effect else "not supported"), name
    for name, form in [("1.1", "2AFC"), ("1.8", "TF")]:
        own = trials[(trials["response_type"] == form) & (trials["question_type"] == "mental")]
        means = own.groupby("question_level")["accuracy"].mean()
        assert tests.loc[name]["accuracy"].tolist() == pytest.approx(means.tolist())
        assert tests.loc[name, "level 3"]["verdict"] == "supported"


def test_planted_agreement_with_a_model_is_recovered(battery):
    rng = np.random.default_rng(0)
    scores = scores_of(battery, "m", rng.normal(0, 1, 224))
    trials = hypotheses.with_log_odds(simulate(0, people=48), scores)
    trials["accuracy"] = (rng.random(len(trials)) < expit(1.5 + 0.7 * trials.pop("log_odds"))) * 1
    tests = table(hypotheses.against_people(scores, trials, "m"))
    slope = tests.loc["2.3", "all"]
    assert abs(slope["estimate"] - 0.7) < 2.5 * slope["se"]
    assert slope["verdict"] == tests.loc["2.2", "all"]["verdict"] == "supported"
    assert (abs(tests.loc["2.4"]["estimate"] - 1.5) < 3 * tests.loc["2.4"]["se"]).all()
    opposite = scores.assign(log_odds=-scores["log_odds"])
    tests = table(hypotheses.against_people(opposite, trials, "m"))
    assert tests.loc["2.3", "all"]["verdict"] == "contradicted"


def test_a_planted_effect_of_size_is_recovered(battery):
    rng = np.random.default_rng(0)
    control = battery.conditions()["question_type"] == "control"
    scores = pd.concat(
        scores_of(
            battery, f"m{size}", control * 0.8 * (size - 8) + rng.logistic(size=224), 10**size
        )
        for size in range(7, 12)
    )
    tests = table(hypotheses.of_scale(scores)).loc["scaling"]
    assert tests["verdict"].to_dict() == {"control": "supported", "mental": "not supported"}
    assert tests["estimate"]["control"] == pytest.approx(0.8, abs=2.5 * tests["se"]["control"])
    assert not list(hypotheses.of_scale(scores[scores["parameters"] < 10**9]))


def test_a_perfect_model_gets_no_infinite_z(battery):
    tables = analyse(scores_of(battery, "m", 1.0), None)
    tests = table(tables["hypotheses"])
    assert tests["z"].isna().all()
    assert tests.loc["2.1", "all"][["verdict", "p"]].tolist() == ["supported", 2 * 0.5**28]
    assert tests.loc["2.1", "level 7"][["verdict", "p"]].tolist() == [
        "perfect, too few to test",
        0.125,
    ]
    assert "perfect, on too few items to test" in findings(tables)[0]


def test_a_model_that_guesses_by_item_is_seldom_found_above_or_below_chance(battery):
    """Its four formats of a question mostly agree, which a binomial test would take for skill."""
    rng = np.random.default_rng(0)
    item = battery.conditions().groupby(ITEM).ngroup()
    verdicts = []
    for _ in range(40):
        scores = scores_of(battery, "m", rng.normal(0, 2, 56)[item] + rng.normal(0, 1, 224))
        verdicts.append(next(hypotheses.of_a_model(scores, "m"))["verdict"])
    assert verdicts.count("not supported") >= 35


def test_what_the_trials_lack_is_not_testable(battery):
    trials = simulate(0, people=8).drop(columns=["story_id", "block_trial_index"])
    tables = analyse(scores_of(battery, "m", 1.0), trials[trials["response_type"] == "2AFC"])
    tests = tables["hypotheses"]
    untested = set(tests["hypothesis"][tests["verdict"] == "not testable"])
    assert untested == {"1.4", "1.5", "1.6", "1.7", "1.8", "2.3", "2.4"}


def test_a_preference_without_the_story_is_remarked_on(battery):
    scores = scores_of(battery, "m", 1.0)
    assert "Without the story" not in findings(analyse(scores, None))[0]
    swayed = scores.assign(premise_log_odds=[1.0, -1, -1, -1] * 56)
    assert "Without the story it scores 25%" in findings(analyse(swayed, None))[0]


def test_with_everyone_excluded_nothing_is_tested():
    tables = analyse(None, simulate(0, people=2).assign(took_notes=1))
    assert findings(tables) == ["0 of 2 participants remain after exclusions."]
