"""Accuracy by the items' columns and on pairs, against pandas and SciPy. Answers are simulated."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import tomphi
from tests.studies.mindreading.simulate import simulate
from tests.studies.mindreading.test_answer import answer_of
from tomphi.errors import InputError
from tomphi.stats.formats import p_is
from tomphi.studies.mindreading import splits
from tomphi.studies.mindreading.analysis import analyse
from tomphi.studies.mindreading.columns import CONDITION
from tomphi.studies.mindreading.findings import findings
from tomphi.studies.mindreading.materials import load_materials

SPLIT = "gets 85% right on 'false belief' and 10% on 'true belief'"
# Twenty stories in two versions. The last true belief is right, and so is one false belief's twin.
ITEMS = pd.DataFrame(
    product(range(20), ["False belief", "True belief"]), columns=["tale", "belief"]
)
ITEMS["right"] = np.where(
    ITEMS["belief"] == "False belief", ITEMS["tale"] < 17, ITEMS["tale"].isin([0, 19])
)
ITEMS = ITEMS.assign(
    story_id=ITEMS.index,
    story_format="plain",
    question_format="q",
    question_type="mental",
    question_level=1,
    story_text="Ann hides it.",
    option_a="box",
    option_b="tin",
    correct_option="a",
)


def answers(items=ITEMS, model="m"):
    return items[CONDITION].assign(model=model, chosen=np.where(items["right"], "a", "b"))


def own_study(items=ITEMS, stories=("belief", "pair"), questions=(), **keys):
    items = items.assign(pair=items["tale"])
    asked = [name for name in CONDITION if name != "story_format"]
    return {
        "kind": "mindreading",
        "stories": items[["story_id", "story_format", "story_text", *stories]],
        "questions": items[[*asked, "option_a", "option_b", "correct_option", *questions]],
        "scores": answers(items),
    } | keys


def analysed(keys):
    study = tomphi.load_study(keys)
    materials = load_materials(study)
    return analyse(materials.imported, None, materials.labels, study.by)


def test_a_users_own_set_shows_its_split_everywhere_by_default(tmp_path):
    results = tomphi.run(own_study(), tmp_path / "run")
    table = pd.read_csv(tmp_path / "run/splits.csv")
    assert table[["column", "value", "right", "n", "verdict"]].to_numpy().tolist() == [
        ["belief", "false belief", 17, 20, "above chance"],
        ["belief", "true belief", 2, 20, "below chance"],
    ]
    tests = [binomtest(17, 20), binomtest(2, 20)]
    assert table["p"].tolist() == pytest.approx([test.pvalue for test in tests])
    corrected = [2 * tests[0].pvalue, 2 * 2 * tests[1].pvalue]  # Holm's, at half of the rate
    assert table["p_corrected"].tolist() == pytest.approx(corrected)
    assert table.loc[0, ["low", "high"]].tolist() == pytest.approx(
        tests[0].proportion_ci(method="wilson")
    )
    (pairs,) = results.both_right.itertuples()
    assert (pairs.pairs, pairs.both_right, pairs.none_right, pairs.chance) == (20, 1, 2, 0.25)

    text, page = str(results.answer), (tmp_path / "run/report.html").read_text()
    assert results.answer.found is True and len(text.split()) <= 80
    assert f"worse on 'true belief' (corrected {p_is(corrected[1])})" in text
    for said in (text, " ".join(results.findings), page.replace("&#39;", "'")):
        assert SPLIT in said and "both versions of a story right in 5% of 20 pairs" in said
        assert "not told from chance" not in said and "not found to differ" not in said
    assert "split by belief, and each of 2 parts was tested" in results.methods
    assert results.figure("splits").axes[0].get_xlabel() == "belief"


def test_the_false_belief_task_is_split_and_paired_by_its_own_columns():
    cells = product(range(12), ["False Belief", "True Belief"], ["Start", "End"], ["Ex", "Im"])
    items = pd.DataFrame(cells, columns=["tale", "condition", "first_mention", "knowledge_cue"])
    items = items.sample(frac=1, random_state=0, ignore_index=True)
    false = items["condition"] == "False Belief"
    items["right"] = np.random.default_rng(0).random(96) < np.where(false, 0.9, 0.1)
    passages = items.drop(columns=["tale", "right"]).assign(
        passage=[f"{n} [MASK]" for n in items.index],
        start=items["tale"],
        end=np.where(false, "tin", "Tin."),
    )
    chosen = np.where(items["right"] == false, "a", "b")
    scores = pd.DataFrame({"model": "m", "story_id": items.index + 1, "chosen": chosen})
    keys = {"kind": "mindreading", "layout": "false-belief", "scores": scores}
    frames = analysed(keys | {"questions": passages})

    shares = frames["splits"].set_index(["column", "value"])["accuracy"]
    assert len(shares) == 6
    for column in ("condition", "first_mention", "knowledge_cue"):
        wanted = items.groupby(items[column].str.lower())["right"].mean()
        assert shares[column].to_dict() == pytest.approx(wanted.to_dict())
    both = items.groupby(["tale", "first_mention", "knowledge_cue"])["right"].all()
    assert frames["both_right"][["pairs", "share"]].to_numpy().tolist() == [[48, both.mean()]]
    assert frames["orders"]["verdict"][0] == "a mean of uneven parts"
    assert answer_of(frames).text.startswith("Split by 'condition', 'm' gets")
    assert "both_right" not in analysed(
        keys | {"questions": passages.drop(columns="first_mention")}
    )


@pytest.mark.parametrize(
    "keys",
    [
        own_study(stories=(), questions=("belief",)),
        own_study(ITEMS.assign(story_format=ITEMS["belief"]), stories=()),
        {
            "kind": "mindreading",
            "scores": answers().join(ITEMS[["correct_option", "belief", "right"]]),
        },
    ],
    ids=["of the questions", "as formats", "of the imported answers"],
)
def test_the_condition_may_stand_in_any_table(keys):
    frames = analysed(keys)
    assert SPLIT in answer_of(frames).text and len(frames["splits"]) == 2


def test_a_split_with_too_few_stories_to_test_is_still_told():
    given = answer_of(analysed(own_study(ITEMS.query("1 <= tale <= 5"))))
    assert given.text.startswith("Split by 'belief', 'm' gets 100% right on 'false belief' and 0%")
    assert not given.found and "too few stories" in given.text


def test_levels_and_control_questions_hide_in_no_mean():
    true = ITEMS["belief"] == "True belief"
    by_level = own_study(ITEMS.assign(question_level=1 + true), stories=())
    assert "'question_level', 'm' gets 85% right on '1'" in answer_of(analysed(by_level)).text
    by_type = own_study(ITEMS.assign(question_type=np.where(true, "control", "mental")))
    text = answer_of(analysed(by_type)).text
    assert "On control questions it gets 10%" in text and "5% of 20 pairs" in text


def test_a_good_model_does_not_hide_anothers_split_and_shares_the_error_rate():
    good = answers(ITEMS.assign(right=ITEMS["tale"] > 0), "good")
    frames = analysed(own_study(scores=[good, answers()]))
    p = frames["hypotheses"]["p"][0]
    given = answer_of(frames)
    assert "1 of 2 models does better" in given.text and f"'m' {SPLIT}" in given.text
    assert f"corrected {p_is(2 * 2 * p)}" in given.text


def test_an_even_split_is_told_only_if_it_is_the_condition():
    items = ITEMS.assign(right=ITEMS["tale"] % 2 == 0, condition=ITEMS["belief"])
    for column, told in (("belief", False), ("condition", True)):
        frames = analysed(own_study(items, stories=(column,)))
        given = answer_of(frames)
        assert given.found is False and not frames["splits"]["uneven"].any()
        assert ("Split by" in given.text) == ("Split by" in " ".join(findings(frames))) == told


def test_any_column_can_be_named():
    keys = own_study(stories=("belief", "tale"), by=["Tale", "story_id"], pair="tale")
    frames = analysed(keys)
    by_tale = frames["splits"].query("column == 'Tale'")
    assert by_tale["right"].tolist() == ITEMS.groupby("tale")["right"].sum().tolist()
    assert set(frames["splits"]["column"]) == {"Tale", "story_id"}
    assert frames["both_right"]["both_right"].tolist() == [1]
    for key in ("by", "pair"):
        with pytest.raises(InputError, match=f"{key}: .*no column 'beleif' .did you mean 'belief'"):
            tomphi.check(keys | {key: "beleif"})


def test_versions_of_a_story_are_not_independent():
    items = ITEMS.assign(right=ITEMS["tale"] < 15, half=ITEMS["tale"] // 18)
    part = analysed(own_study(items, stories=("half", "pair")))["splits"].iloc[0]
    assert (part["n"], part["stories"]) == (36, 18)
    assert part["p"] == pytest.approx(binomtest(15, 18).pvalue)


def test_models_that_disagree_on_a_questions_condition_are_refused():
    one = answers().assign(correct_option="a", condition="x")
    with pytest.raises(InputError, match="'condition' has several values for story_id 0"):
        tomphi.check({"kind": "mindreading", "scores": [one, one.assign(model="n", condition="y")]})


def test_people_are_split_too(battery):
    labels = battery.conditions()[CONDITION]
    labels = labels.assign(half=labels["story_id"] < "3", told=labels["story_format"])
    trials = simulate(0, people=4).drop(columns="story_format", errors="ignore")
    table = splits.by_column(None, trials, labels, ["half", "told"])
    groups = trials.groupby(["response_type", "question_type", trials["story_id"] < "3"])
    table = table.sort_values(["respondent", "question_type", "value"])
    assert table["accuracy"].tolist() == pytest.approx(groups["accuracy"].mean().tolist())


def test_stories_with_no_twin_are_named_and_are_no_pair():
    keys = own_study(ITEMS.assign(tale=["NA", "NA", "typo", *ITEMS["tale"][3:]]))
    warning = tomphi.check(keys)["warnings"][-1]
    assert "leaves out 4 stories" in warning and warning.endswith("such as '0'")
    assert analysed(keys)["both_right"]["pairs"].tolist() == [18]
