"""The answer of each design, against the tables that it is made from."""

from pathlib import Path

import numpy as np
import pytest

from tests.studies.mindreading.simulate import simulate
from tests.studies.mindreading.test_analysis import scores_of
from tomphi.stats.formats import p_is, percent
from tomphi.studies.mindreading.analysis import analyse
from tomphi.studies.mindreading.answer import answer
from tomphi.studies.mindreading.materials import Materials
from tomphi.studies.mindreading.tables import Tables

TRIALS = (
    simulate(0, people=8, base=2.5).drop(columns="block_trial_index").query("question_level < 4")
)


def answer_of(frames, trials=None):
    materials = Materials(None, None, trials)
    given = answer(Tables(frames, materials, folder=Path(), provenance={}))
    assert len(given.text.split()) <= 80 and given.text.endswith(".") and "nan" not in given.text
    assert ("found to differ" in given.text) == (given.found is False)
    assert ("Nothing was tested" in given.text) == (given.found is None)
    return given


@pytest.fixture(scope="module")
def scores(battery):
    log_odds = np.random.default_rng(0).normal(0.45, 1, 224)
    scores = scores_of(battery, "m", log_odds).assign(premise_log_odds=1.0)
    scores.loc[scores["question_type"] == "mental", "premise_log_odds"] = [1.0, -1, -1, -1] * 28
    return scores


@pytest.fixture(scope="module")
def of_a_model(scores):
    return analyse(scores, None)


@pytest.fixture(scope="module")
def of_people():
    return analyse(None, TRIALS)


def test_a_model_is_tested_on_its_mental_questions(of_a_model):
    test = of_a_model["hypotheses"].iloc[0]
    given = answer_of(of_a_model)
    assert given.found is True and given.text == (
        "On questions about characters' beliefs, 'm' does better than guessing. It gets "
        f"{percent(test['accuracy'])} of 112 right, where guessing gives 50% (corrected "
        f"{p_is(test['p'])}). Without the story it gets 25%, so the options' wording may sway it."
    )


@pytest.mark.parametrize(
    ("least", "found", "said"),
    [
        ([0.0006, 0.001], False, "none of 100 models"),
        ([0.0005, 0.001], True, "1 of 100 models does better than guessing."),
        ([0.0005, 0.000505], True, "1 of 100 models does better than guessing, and 1 worse."),
    ],
)
def test_a_hundred_models_with_long_names_are_corrected_by_holm(of_a_model, least, found, said):
    names = [f"{'a ' * 90}{number}" for number in range(100)]
    tests = of_a_model["hypotheses"].iloc[[0] * 100].reset_index(drop=True)
    tests = tests.assign(model=names, p=least + [0.04] * 98)
    tests.loc[1, "verdict"] = "contradicted"
    given = answer_of({"hypotheses": tests, "models": of_a_model["models"].assign(model=names[0])})
    assert given.found is found and said in given.text and "'a a…0'" in given.text
    assert p_is(100 * least[0]) in given.text and "Without the story it gets 25%" in given.text
    assert ("95% interval" in given.text) != found


def test_people_are_corrected_over_levels_and_groups(of_people):
    tests = of_people["hypotheses"].query("hypothesis in ['1.1', '1.8']")
    mental = TRIALS.query("question_type == 'mental'")
    assert len(tests) == 6 and not of_people["exclusions"]["excluded"].any()
    for p, found in (([0.008] + [0.5] * 5, True), ([0.009] * 6, False)):
        passing = tests.assign(p=p, verdict="supported", accuracy=0.8)
        given = answer_of(of_people | {"hypotheses": passing}, TRIALS)
        assert given.found is found and p_is(6 * p[0]) in given.text
        assert f"The 8 participants got {percent(mental['accuracy'].mean())} right" in given.text
        assert ("better than guessing at 1 of 3 tested levels" in given.text) == found


def test_a_model_is_set_against_people_on_the_items_that_both_answered(battery):
    scores = scores_of(battery, "m", np.random.default_rng(0).normal(0, 1, 224))
    frames = analyse(scores, TRIALS) | {"scores": scores}
    test = frames["hypotheses"].query("hypothesis == '2.2'").iloc[0]
    model = scores.query("question_type == 'mental' and question_level < 4")["correct"]
    people = TRIALS.query("question_type == 'mental' and response_type == '2AFC'")["accuracy"]
    given = answer_of(frames, TRIALS)
    assert given.found is True and "'m' does worse than people" in given.text
    assert (
        f"{percent(model.mean())} right, against {percent(people.mean())} for 4 people "
        f"(corrected {p_is(test['p'])})"
    ) in given.text

    tests = frames["hypotheses"]
    tests.loc[test.name, ["p", "estimate", "se"]] = 0.5, 0, np.log(2) / 1.96
    given = answer_of(frames, TRIALS)
    assert given.found is False and "may be 0.5 to 2 times theirs" in given.text
    tests.loc[test.name, "p"] = np.nan
    tests.loc[tests["hypothesis"].isin(["1.1", "1.8", "2.1"]), "p"] = 0.04
    assert answer_of(frames, TRIALS).text.startswith("No model could be compared with people.")


def test_a_benchmark_that_a_habit_passes_shows_no_reasoning(scores):
    benchmark = scores.assign(options=4, options_in_story=1.25, correct_option="a")
    benchmark = benchmark.assign(group=range(224), chosen=np.where(scores["correct"], "a", "b"))
    frames = analyse(benchmark, None)
    given = answer_of(frames)
    assert given.found is True and frames["orders"]["verdict"][0] == "above chance"
    assert (
        f"{percent(scores['correct'].mean())} of 224 right, where guessing gives 25%" in given.text
    )
    assert "commonest right letter gives 100%, so this shows no reasoning." in given.text


@pytest.mark.parametrize("log_odds", [1.0, -1.0])
def test_four_items_that_are_all_right_or_all_wrong_test_nothing(battery, log_odds):
    scores = scores_of(battery, "m", log_odds).query("question_level == 1")
    assert answer_of(analyse(scores, None)).found is None


def test_with_no_valid_data_the_answer_says_why(scores):
    assert "no answers yet" in answer_of({}).text
    controls = analyse(scores.query("question_type == 'control'"), None)
    assert "no answers to questions about characters' beliefs" in answer_of(controls).text
    given = answer_of(analyse(None, TRIALS.assign(took_notes=1)))
    assert "every participant was excluded" in given.text
    assert given.warnings == ["Left out: 8 of 8 participants. exclusions.csv says why."]
