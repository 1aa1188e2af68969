"""The default method on a run's real states: its error rates, its power and its reliability.

The run is one of manifests/mind-ca/validation.toml. Each draw takes new answers and subnetworks.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi.measures import catalog
from tomphi.network.sampling import Responses
from tomphi.network.segments import Joined, Segments
from tomphi.settings.models import SHUFFLED_WORDS
from tomphi.stats import calibration, reliability
from tomphi.stats.contrast import Contrast
from tomphi.stats.criteria import seed_means
from tomphi.stats.limits import ALPHA, LEAST_PERMUTATIONS
from tomphi.studies.phi.analysis.labelled import effect_under
from tomphi.studies.phi.settings import Recipe
from tomphi.studies.phi.stages.samples.sample import Sample, draw_samples, networks_of
from tools.calibration import trial
from tools.calibration.corpus import Mixed, Story, stories

VERSIONS = ("3.0", "4.0")
DEFAULT = Recipe(method="ensemble", measures=[])
FEW = DEFAULT.updated(subnetworks=2)  # for experiments of hundreds of draws
OTHERS = {name: Recipe(method=name, measures=[]) for name in ("paper", "pooled")}
CUT = 6  # tokens
Stimuli = Sequence[tuple[Segments, Responses, np.ndarray | None]]  # the last is their tokens
Draw = Callable[[int], Stimuli]


class Cut:
    """Segments without their ends. A causal model gives a cut text just these states."""

    def __init__(self, whole: Segments, most: np.ndarray) -> None:
        self._whole = whole
        self.lengths = np.minimum(whole.lengths, most)

    def join(self, chosen: np.ndarray) -> Joined:
        joined, lengths = self._whole.join(chosen), self._whole.lengths[chosen]
        position = np.concatenate([np.arange(length) for length in lengths])
        kept = position < np.repeat(self.lengths[chosen], lengths)
        return Joined(joined.coordinates[kept], joined.rows[kept], joined.basis)


def means(
    stimuli: Stimuli, recipe: Recipe, seeds: Sequence[int], permutations: int
) -> dict[str, np.ndarray]:
    """By column, each measure's mean over the seeds: (labellings, stimuli, scores)."""
    shape = (1 + permutations, len(stimuli), len(stimuli[0][1].levels), len(seeds))
    samples: dict[tuple[int, ...], Sample] = {}
    for (s, (segments, responses, tokens)), (i, seed), number in product(
        enumerate(stimuli), enumerate(seeds), range(1 + permutations)
    ):
        drawn = draw_samples(segments, responses, recipe, "temporal", seed, number, tokens=tokens)
        for score, sample in enumerate(drawn):
            if isinstance(sample, Sample):
                samples[number, s, score, i] = sample
    networks = networks_of(list(samples.values()), recipe)
    by_column = {}
    for name, compute in catalog.columns_of(recipe, recipe.tested, details=False).items():
        values = np.full(shape, np.nan)
        by_sample = np.reshape(compute(networks), (len(samples), -1)).mean(axis=1)
        values[tuple(np.transpose(list(samples)))] = by_sample
        by_column[name] = seed_means(values)
    return by_column


def _fired(stimuli: Stimuli, recipe: Recipe, number: int) -> dict[str, bool]:
    """The study's answer, over both versions; and each measure's test alone."""
    seeds = [number] if recipe.is_ensemble else trial.SEEDS
    by_column = means(stimuli, recipe, seeds, LEAST_PERMUTATIONS)
    effects = {name: effect_under(recipe, Contrast(), own) for name, own in by_column.items()}
    main = [effects[recipe.main_measure(version).column(version)] for version in VERSIONS]
    answer = calibration.table(pd.DataFrame(index=VERSIONS), main)["p_familywise"].min()
    alone = calibration.table(pd.DataFrame(index=list(effects)), list(effects.values()))["p"]
    return {"the answer": answer <= ALPHA, **(alone <= ALPHA)}


def _rates(title: str, draw: Draw, recipe: Recipe, draws: int) -> Iterator[str]:
    fired = pd.DataFrame([_fired(draw(number), recipe, number) for number in range(draws)])
    yield f"{title}: " + "; ".join(f"{name} {trial.rate(hits)}" for name, hits in fired.items())


def _one_score(folder: Path, sizes: tuple[int, int], cut: bool) -> Draw:
    """Answers of one score, dealt into two groups. The second's may be `cut`."""

    def draw(number: int) -> Stimuli:
        random, stimuli = np.random.default_rng([number, *sizes, cut]), []
        for position, story in enumerate(stories(folder)):
            cells = [story.of_score(score) for score in story.responses.levels]
            cells = [cell for cell in cells if len(cell) >= sum(sizes)]
            chosen = random.permutation(cells[random.integers(len(cells))])[: sum(sizes)]
            segments = story.part(chosen)
            if cut:
                segments = Cut(segments, np.repeat([segments.lengths.max(), CUT], sizes))
            stimuli.append((segments, trial.two_scores(f"{number} {position}", *sizes), None))
        return stimuli

    return draw


def false_positives(folder: Path, draws: int) -> Iterator[str]:
    """Where the groups differ in nothing, or in length alone."""
    yield from _rates("25 against 25 cut short", _one_score(folder, (25, 25), True), FEW, draws)
    yield from _rates("25 against 25", _one_score(folder, (25, 25), False), FEW, draws)
    yield from _rates("40 against 10", _one_score(folder, (40, 10), False), FEW, draws)


def of_scores(story: Story, scores: Sequence[int], most: int, seed: Any) -> np.ndarray:
    """Up to `most` answers of each of these scores, in rising order."""
    random = np.random.default_rng(seed)
    return np.sort(np.concatenate([random.permutation(story.of_score(s))[:most] for s in scores]))


def power(folder: Path, draws: int) -> Iterator[str]:
    """To tell shuffled words at 25 answers a group, and score 1 from 2 at 100."""

    def shuffled_words(number: int) -> Stimuli:
        random, stimuli = np.random.default_rng(number), []
        pairs = zip(stories(folder), stories(folder, SHUFFLED_WORDS), strict=True)
        for position, (intact, shuffled) in enumerate(pairs):
            first, second = np.split(random.permutation(len(intact.texts))[:50], 2)
            segments = Mixed(intact.part(first), shuffled.part(second))
            stimuli.append((segments, trial.two_scores(f"{number} {position}", 25, 25), None))
        return stimuli

    def one_and_two(number: int) -> Stimuli:
        stimuli = []
        for position, story in enumerate(stories(folder)):
            members = of_scores(story, (1, 2), 100, [number, position])
            stimuli.append((story.part(members), story.responses.among(members, str(number)), None))
        return stimuli

    yield from _rates("shuffled words, ensemble", shuffled_words, DEFAULT, draws)
    for name, recipe in ({"ensemble": DEFAULT} | OTHERS).items():
        yield from _rates(f"score 1 against 2, {name}", one_and_two, recipe, draws)


def split_half(folder: Path, splits: int) -> Iterator[str]:
    """100 answers of each cell that has as many, in two halves of 50: r within the stories."""
    recipes = {f"{k} subnetworks": DEFAULT.updated(subnetworks=k) for k in (1, 8, 16, 32, 64)}
    for title, recipe in (recipes | OTHERS).items():
        halves, owners = [], []
        for split, (position, story) in product(range(splits), enumerate(stories(folder))):
            scores = [s for s in story.responses.levels if len(story.of_score(s)) >= 100]
            members = of_scores(story, scores, 100, [split, position])
            cells = story.responses.among(members, f"split {split}")
            for side in (0, 1):
                half = cells.half(side)
                stimulus = story.part(members[half]), cells.among(half, str(side)), None
                seeds = [split] if recipe.is_ensemble else trial.SEEDS
                halves.append(means([stimulus], recipe, seeds, 0))
            owners += [position] * len(scores) if split == 0 else []
        by_measure = []
        for name in halves[0]:
            sides = [np.concatenate([h[name][0, 0] for h in halves[side::2]]) for side in (0, 1)]
            values = np.reshape(sides, (2, splits, -1)).swapaxes(0, 1)
            by_measure.append(f"{name} {reliability.within(values, np.array(owners)):.2f}")
        yield f"{title}: {'; '.join(by_measure)}"
