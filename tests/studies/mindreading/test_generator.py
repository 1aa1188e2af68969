"""The key is checked from the printed story alone, by a solver that shares no code with it."""

import re
import zlib

import pandas as pd
import pytest

from tomphi.errors import InputError
from tomphi.studies.mindreading.items.generator import generate, write_study
from tomphi.studies.mindreading.materials import load_battery

NAME = r"[A-Z]\w+(?: [A-Z]\w+)?"


def kripke_belief(text, chain):
    """Possible worlds: in world k the first k witnesses were there, and in world 0 nobody."""
    before = re.search(r"is put in the (\w+)", text)[1]
    after = re.search(r"mov\w+ the \w+ to the (\w+)", text)[1]
    mover = re.search(rf"Later ({NAME}) comes back|({NAME}): \(aside", text)
    watches = dict(re.findall(rf"({NAME})(?: secretly watches|: \(hidden.*? see) ({NAME})", text))
    present = [mover[1] or mover[2]]
    while watcher := next((who for who, whom in watches.items() if whom == present[-1]), None):
        present.append(watcher)
    world = present
    for person in chain:
        world = world[: world.index(person) + 1] if person in world else []
    return after if world else before


def solve(text, option):
    claim, ending = option.split("Guide: ")[-1].removesuffix(".").rsplit(" ", 1)
    if " thinks that " in claim:
        return kripke_belief(text, claim.split(" thinks that ")[:-1]) == ending
    person, *roles = claim.removesuffix(" lives in").split("'s ")
    facts = dict(re.findall(rf"({NAME})(?: lives|: I live) in ([^.]+)\.", text))
    for role in roles:
        person = re.search(rf"{role} is ({NAME})", facts[person])[1]
    return facts[person].split(";")[0] == ending


@pytest.mark.parametrize(("stories", "depth"), [(6, 1), (6, 2), (12, 7), (1, 45)])
def test_every_answer_follows_from_the_story(stories, depth):
    rows = generate(stories, depth, seed=depth).conditions()
    assert len(rows) == stories * depth * 8
    for row in rows.itertuples():
        truth = solve(row.story_text, row.option_a), solve(row.story_text, row.option_b)
        assert truth == (row.correct_option == "a", row.correct_option == "b")
        nesting = row.option_a.count("thinks that" if row.question_type == "mental" else "'s ")
        assert nesting == row.question_level


def test_options_differ_in_one_word_of_equal_length():
    for row in generate(10).questions.itertuples():
        a, b = row.option_a.split(), row.option_b.split()
        assert a[:-1] == b[:-1] and a[-1] != b[-1] and len(a[-1]) == len(b[-1])


@pytest.fixture(scope="module")
def many():
    rows = generate(100, seed=3).conditions()
    a_is_right = rows["correct_option"] == "a"
    return rows.assign(
        right=rows["option_a"].where(a_is_right, rows["option_b"]),
        wrong=rows["option_b"].where(a_is_right, rows["option_a"]),
    )


def test_the_key_and_the_shortcuts_are_balanced_at_every_level(many):
    cells = [many["question_format"], many["question_type"], many["question_level"]]
    assert ((many["correct_option"] == "a").groupby(cells).mean() == 0.5).all()
    mental = many[many["question_type"] == "mental"]
    real = mental["story_text"].str.extract(r"mov\w+ the \w+ to the (\w+)")[0]
    is_real = mental["right"].str.extract(r"(\w+)\.$")[0] == real
    assert (is_real.groupby(mental["question_level"]).mean() == 0.5).all()


def test_the_options_alone_score_at_chance(many):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression

    rows = many[(many["story_format"] == "narrative") & (many["question_format"] == "narrative")]
    words = CountVectorizer(ngram_range=(1, 5)).fit([*rows["right"], *rows["wrong"]])
    gaps = words.transform(rows["option_a"]) - words.transform(rows["option_b"])
    half, key = len(rows) // 2, rows["correct_option"] == "a"
    learner = LogisticRegression().fit(gaps[:half], key[:half])
    assert learner.score(gaps[:half], key[:half]) > 0.65  # it can learn, were there a cue
    assert learner.score(gaps[half:], key[half:]) == pytest.approx(0.5, abs=0.05)
    for taste in (lambda text: text[-4:], lambda text: zlib.crc32(text.encode())):
        chosen = rows["right"].map(taste) > rows["wrong"].map(taste)
        assert chosen.mean() == pytest.approx(0.5, abs=0.04)


def test_a_seed_decides_the_items_and_more_stories_extend_them():
    small, large = generate(2, seed=5).questions, generate(4, seed=5).questions
    pd.testing.assert_frame_equal(small, large[: len(small)])
    assert not set(small["option_a"]) & set(generate(2, seed=6).questions["option_a"])


def test_written_files_read_back_and_are_never_replaced(tmp_path):
    battery = generate(2, 3)
    _, read = load_battery(write_study(battery, tmp_path))
    assert read.conditions().to_dict("list") == battery.conditions().to_dict("list")
    assert not read.warnings()
    with pytest.raises(InputError, match="exists"):
        write_study(generate(), tmp_path)


@pytest.mark.parametrize("sizes", [(0, 7), (4, 0), (4, 101), (10**6, 7)])
def test_sizes_out_of_range_are_refused(sizes):
    with pytest.raises(InputError):
        generate(*sizes)
