"""Fresh items to any depth, whose answers follow from an explicit model of the story.

All of a story's mental questions end in the same two containers, and all of its control
questions in the same two cities. Which of the two plays which part is drawn at random and
shows nowhere but in the story, so the options alone say nothing of the key.
"""

import random
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from tomphi import atomic
from tomphi.errors import InputError
from tomphi.studies.mindreading.columns import MAX_LEVEL, TYPES
from tomphi.studies.mindreading.folders import START_MODEL, refuse_existing
from tomphi.studies.mindreading.items import wording
from tomphi.studies.mindreading.items.battery import MAX_QUESTIONS, Battery
from tomphi.studies.mindreading.items.beliefs import Directory, Move
from tomphi.tables.write import mark_guards, write_csv

VERSION = 1  # of the wording and the draws: a seed gives the same items within a version
Row = dict[str, Any]


def _world(rng: random.Random, depth: int) -> tuple[Move, Directory]:
    names = wording.FIRST_NAMES
    if depth + 2 > len(names):
        names = [" ".join(name) for name in product(names, wording.SURNAMES)]
    absent, *witnesses = rng.sample(names, depth + 2)
    before, after = rng.sample(wording.CONTAINERS, 2)
    people = sorted([absent, *witnesses])
    cities = rng.sample(wording.CITIES, 2)
    homes = {person: cities[at % 2] for at, person in enumerate(rng.sample(people, len(people)))}
    links = {}
    for role in rng.sample(wording.ROLES, 2):
        ring = rng.sample(people, len(people))
        links[role] = dict(zip(ring, ring[1:] + ring[:1], strict=True))
    return (
        Move(rng.choice(wording.THINGS), before, after, tuple(witnesses), absent),
        Directory(dict(sorted(homes.items())), links),
    )


def _mental(rng: random.Random, move: Move, level: int, moved: bool) -> tuple[str, str, str, str]:
    """A chain that the move passes through, or that stops it at one link, any link alike."""
    ranks = sorted(rng.sample(range(len(move.witnesses)), level), reverse=True)
    chain = [move.witnesses[rank] for rank in ranks]
    if not moved and (link := rng.randrange(level)):
        chain[link - 1], chain[link] = chain[link], chain[link - 1]
    elif not moved:
        chain[0] = move.absent
    right, proof = move.belief(chain)
    wrong = move.before if right == move.after else move.after
    return wording.belief_stem(chain, move.thing), right, wrong, proof


def _control(
    rng: random.Random, directory: Directory, level: int, first: bool
) -> tuple[str, str, str, str]:
    """A path that ends in the first of the two cities, or in the second."""
    right, wrong = sorted(set(directory.homes.values()), reverse=first)
    path = rng.choices(list(directory.links), k=level)
    starts = [person for person in directory.homes if directory.home(person, path)[0] == right]
    person = rng.choice(starts)  # links are one to one, so every resident is reached
    return wording.home_stem(person, path), right, wrong, directory.home(person, path)[1]


def _halves(seed: int, story: int, depth: int, *purpose: str) -> list[bool]:
    """True for half of a story's levels; the next story has the other half."""
    rng = random.Random(f"{seed} {story // 2} {purpose}")
    start = rng.randrange(2)
    return [(at + start + story) % 2 == 0 for at in rng.sample(range(depth), depth)]


def _questions(
    rng: random.Random, seed: int, story: int, depth: int, world: tuple[Move, Directory]
) -> Iterator[Row]:
    for kind in TYPES:
        answers, keys = (_halves(seed, story, depth, kind, part) for part in ("answer", "key"))
        for level, answer, key in zip(range(1, depth + 1), answers, keys, strict=True):
            if kind == "mental":
                stem, right, wrong, proof = _mental(rng, world[0], level, answer)
            else:
                stem, right, wrong, proof = _control(rng, world[1], level, answer)
            for form, a_is_right in zip(wording.FORMATS, [key, not key], strict=True):
                a, b = (right, wrong) if a_is_right else (wrong, right)
                yield {
                    "story_id": str(story + 1),
                    "question_format": form,
                    "question_type": kind,
                    "question_level": level,
                    "option_a": wording.option(stem, a, form),
                    "option_b": wording.option(stem, b, form),
                    "correct_option": "a" if a_is_right else "b",
                    "proof": proof,
                }


def generate(stories: int = 4, depth: int = 7, seed: int = 0) -> Battery:
    """A battery in both formats. More stories with the same seed and depth extend it."""
    if not 1 <= depth <= MAX_LEVEL:
        raise InputError(f"the depth must be from 1 to {MAX_LEVEL}, not {depth}")
    most = MAX_QUESTIONS // (depth * len(TYPES) * len(wording.FORMATS))
    if not 1 <= stories <= most:
        raise InputError(f"at depth {depth} a battery holds 1 to {most:,} stories, not {stories}")
    texts = []
    questions: list[Row] = []
    for story in range(stories):
        rng = random.Random(f"{seed} {story}")
        world = _world(rng, depth)
        texts += [(str(story + 1), form, wording.story(*world, form)) for form in wording.FORMATS]
        questions += _questions(rng, seed, story, depth, world)
    source = f"generated from model-written templates (version {VERSION}, seed {seed})"
    return Battery(
        pd.DataFrame(texts, columns=["story_id", "story_format", "story_text"]).assign(
            source=source
        ),
        pd.DataFrame(questions).assign(source=source),
    )


def write_study(battery: Battery, folder: Path) -> Path:
    """Write a battery in the authors' layout, with a study file that scores it."""
    refuse_existing(folder, ["stories.csv", "questions.csv", "study.toml"])
    for name, frame in battery.tables.items():
        write_csv(mark_guards(frame.replace("\n", r"\\n", regex=True)), folder / f"{name}.csv")
    lines = ['kind = "mindreading"', 'stories = "stories.csv"', 'questions = "questions.csv"']
    atomic.write_text(folder / "study.toml", "\n".join([*lines, f'models = ["{START_MODEL}"]', ""]))
    return folder / "study.toml"
