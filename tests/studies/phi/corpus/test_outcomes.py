"""Scales of any length, continuous scores and conditions, from the file to the corpus."""

import json
import tomllib

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from tests.studies.phi.corpus.files import HEADER, load, save_csv, save_study
from tomphi.errors import InputError
from tomphi.studies.phi.corpus import people


def rows_with(scores):
    return [["Hinting", "1", f"answer number {at}", score] for at, score in enumerate(scores)]


def scores_of(folder, scores, **keys):
    return load(folder, rows_with(scores), **keys).responses["score"].tolist()


@pytest.mark.parametrize(
    "scale",
    [
        range(6),
        range(1, 8),
        range(-2, 3),
        range(21),
        [0, 1, 3, 4],
        [0, 25, 50, 75, 100],
        [0, 0.5, 1, 1.5, 2],
        [0, 0.33, 0.67, 1],
    ],
)
def test_a_scale_of_any_length_is_taken_as_it_is_and_stated(tmp_path, scale):
    corpus = load(tmp_path, rows_with(scale))
    assert corpus.responses["score"].tolist() == list(scale)
    assert [cell["score"] for cell in corpus.summary()["cells"]] == list(scale)
    assert f"{scale[-1]} (1)." in corpus.notes[0]


@pytest.mark.parametrize(
    ("scale", "stray"),
    [([0, 1, 2], 9), (range(6), 99), (range(1, 8), -9), ([0, 1, 2], 0.7), (range(101), -99)],
)
def test_a_code_for_missing_is_refused_until_it_is_settled(tmp_path, scale, stray):
    scores = [*scale, *scale, stray]
    with pytest.raises(InputError, match=f"line {len(scores) + 1}.*'{stray}' is not on the scale"):
        scores_of(tmp_path, scores)
    assert len(scores_of(tmp_path, scores, recode={str(stray): "drop"})) == len(scores) - 1
    assert len(scores_of(tmp_path, scores, outcome="continuous")) == len(scores)


@pytest.mark.parametrize("bins", [None, 5])
def test_continuous_scores_are_cut_as_pandas_cuts_them(tmp_path, bins):
    values = np.random.default_rng(0).uniform(1, 9, size=60).round(4)
    corpus = load(tmp_path, rows_with(values), bins=bins)
    found = corpus.responses["score"]
    assert (found.cat.codes == pd.qcut(values, bins or 3, labels=False)).all()
    low, high = map(float, found.cat.categories[0].split(" to "))
    assert (low, high) == pytest.approx(np.sort(values)[[0, 60 // (bins or 3) - 1]], rel=0.005)
    assert f"{bins or 3} bins" in corpus.notes[0]


def test_bins_at_edges_and_with_ties(tmp_path):
    assert scores_of(tmp_path, [0, 2, 3, 5], bins=[2, 5]) == [
        *("under 2", "2 to under 5", "2 to under 5", "5 and over")
    ]
    assert scores_of(tmp_path, [0] * 8 + [1, 2, 3, 4], bins=3) == ["0"] * 8 + ["1 to 4"] * 4


def test_named_levels_in_any_spelling(tmp_path):
    scores = ["low", "High", "high.", "mid", "?"]
    corpus = load(tmp_path, rows_with(scores), levels=["Low", "mid", "high"], recode={"?": "drop"})
    assert corpus.responses["score"].tolist() == ["Low", "high", "high", "mid"]
    assert [cell["score"] for cell in corpus.summary()["cells"]] == ["Low", "mid", "high"]
    assert corpus.scale.ordered


def test_conditions_are_grouped_and_chosen(tmp_path):
    scores, keys = ["GPT-4", "human", "GPT-3.5", "1.0", "1"], {"outcome": "unordered"}
    assert load(tmp_path, rows_with(scores), **keys).scale.labels == [
        "human",
        "1",
        "GPT-3.5",
        "GPT-4",
    ]
    keys |= {"recode": {"gpt-4": "model", "GPT-3.5": "model"}, "levels": ["human", "model"]}
    corpus = load(tmp_path, rows_with(scores), **keys)
    assert corpus.responses["score"].tolist() == ["model", "human", "model"]
    assert corpus.dropped == {"its condition is not in `levels`": 2}


@pytest.mark.parametrize(
    ("scores", "keys", "message"),
    [
        (["a", "b"], {}, 'line 2.*not a number.*outcome = "unordered"'),
        (["a", "b", "c"], {"levels": ["a", "b"]}, "line 4.*not among the `levels`"),
        ([1, 2, 3], {"levels": [1, 2]}, "line 4.*not among the `levels`"),
        (["a", "b", "N/A"], {"outcome": "unordered"}, "line 4.*looks like a missing value"),
        (range(21), {"outcome": "unordered"}, "21 levels.*limit is 20"),
        (range(102), {"outcome": "ordered"}, "102 scores.*101 at most"),
        ([1, "1½", 2], {"outcome": "ordered"}, "line 3.*not a number"),
        (["1,250", "980"], {"outcome": "continuous"}, "line 2.*could be 1.25 or 1250"),
        ([0, 1], {"recode": {"1": "dorp"}}, "line 3.*not a number"),
        ([0, 1], {"recode": {"1": 0, "1.0": 2}}, "listed twice"),
    ],
)
def test_a_doubtful_outcome_is_refused(tmp_path, scores, keys, message):
    with pytest.raises(InputError, match=message):
        scores_of(tmp_path, scores, **keys)


@pytest.mark.parametrize(
    "keys",
    [{"bins": 1}, {"bins": [3, 2]}, {"bins": 3, "outcome": "unordered"}, {"recode": {"a": True}}],
)
def test_keys_that_make_no_sense_are_refused(tmp_path, keys):
    with pytest.raises(ValidationError):
        scores_of(tmp_path, [0, 1], **keys)


def test_a_recode_key_that_matches_nothing_is_pointed_out(tomphi, tmp_path):
    rows = rows_with([0, 1, "correct"])
    study = save_study(tmp_path, '[recode]\ncorrect = 1\ncorect = 1\n"1,0" = 1', rows=rows)
    (note,) = json.loads(tomphi("check", study, "--json").out)["notes"]
    assert "'corect', which matches no score (did you mean 'correct'?)" in note


def test_a_paraphrase_follows_its_labelled_source_into_new_bins(tmp_path):
    header = ["task", "stimulus", "score", "original", "paraphrase"]
    row = ["Hinting", "1", "0 to 3", "answer number 3", "the third answer"]
    path = save_csv(tmp_path / "more.csv", [header, row])
    assert scores_of(tmp_path, range(8), bins=4, augmented=path)[-1] == "2 to 3"


def init(tomphi, folder, rows, header=HEADER, *words):
    save_study(folder, rows=rows, header=header)
    out = tomphi("init", folder / "responses.csv", "--out", folder / "new.toml", *words).out
    assert "Still to settle" not in out
    text = (folder / "new.toml").read_text()
    return text, json.loads(tomphi("check", folder / "new.toml", "--json").out)


def test_init_offers_to_drop_nothing_of_a_long_scale(tomphi, tmp_path):
    text, found = init(tomphi, tmp_path, rows_with(range(6)), [*HEADER[:3], "Punkte"])
    assert "drop" not in text and found["tasks"][0]["scores"] == [*range(6)]


@pytest.mark.parametrize(("heading", "words"), [("Group", []), ("Sample", ["--compare", "sample"])])
def test_init_takes_conditions(tomphi, tmp_path, heading, words):
    rows = rows_with(["child", "adult", "child"])
    text, found = init(tomphi, tmp_path, rows, [*HEADER[:3], heading], *words)
    assert tomllib.loads(text)["columns"] == {"score": heading}
    assert found["scale"] == {"outcome": "unordered", "labels": ["adult", "child"]}


def test_init_compares_the_workbooks_people_and_models(tomphi, tmp_path, shared):
    book, study = shared / "strachan/strachan.xlsx", tmp_path / "study.toml"
    assert "no column 'age'" in tomphi("init", book, "--compare", "age", "--out", study).err
    tomphi("init", book, "--compare", "source", "--out", study)
    cells = pd.DataFrame(json.loads(tomphi("check", study, "--json").out)["cells"])
    hinting = pd.read_excel(book, "ToM-B Hinting", header=1)
    wanted = hinting.filter(like="Answer").notna().sum(axis=1).groupby(hinting.iloc[:, 0]).sum()
    found = cells[cells["task"] == "Hinting"].groupby("score")["responses"].sum()
    assert len(found) == 6 and found.to_dict() == wanted.to_dict()


def with_people(folder, hinting, stories):
    rows = [["Hinting", "1", f"answer {at}", at % 2, one] for at, one in enumerate(hinting)]
    rows += [["Hinting", "2", f"answer {at}", at % 2, one] for at, one in enumerate(stories)]
    texts = {("Hinting", "1"): "First", ("Hinting", "2"): "Second"}
    return load(folder, rows, [*HEADER, "participant"], texts)


def test_shuffles_of_participants_are_the_default_and_their_gaps_are_told(tmp_path):
    whole, ragged = with_people(tmp_path, "abcd", "dcba"), with_people(tmp_path, "abcd", "abef")
    assert "keeps each one's answers together" in people.settle(whole, "responses", 19).notes[0]
    for shuffle in ("participants", None):
        settled = people.settle(whole, shuffle, 19)
        assert settled.notes == [] and settled.people.equals(people.roster(whole))
        assert "only 33%" in people.settle(ragged, shuffle, 19).notes[0]
    for shuffle in ("responses", None):
        once = people.settle(with_people(tmp_path, "ab", "cd"), shuffle, 19)
        assert (once.people, once.notes) == (None, [])
    for names, message in ((["a", ""], "line 5.*no participant"), ("aba", "line 6.*second time")):
        with pytest.raises(InputError, match=message):
            people.roster(with_people(tmp_path, "ab", names))
