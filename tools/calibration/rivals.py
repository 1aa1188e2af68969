"""The test of whether Φ differs beyond its rivals: how often it errs, and what it can find.

The run is one of manifests/mind-ca/validation.toml.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from tomphi.network.sampling import Responses
from tomphi.network.segments import Arrays, Segments
from tomphi.settings.models import NO_MODEL
from tomphi.stats import calibration, departures
from tomphi.stats.contrast import Contrast
from tomphi.stats.limits import ALPHA
from tools.calibration import ensemble, trial
from tools.calibration.corpus import stories

RECIPE = ensemble.DEFAULT.updated(subnetworks=4, measures=["tdmi", "repetition"])
PERMUTATIONS = 19
GROUP = 35
WIDTH = 64
# A stimulus's segments under the model and under no model, its scores, and its tokens.
Stimulus = tuple[Segments, Segments, Responses, np.ndarray]


def _fired(stimuli: list[Stimulus], number: int) -> dict[str, bool]:
    """Family-wise over both versions of IIT, as a run has it."""
    with_model, without = (
        ensemble.means(side, RECIPE, [number], PERMUTATIONS)
        for side in ([(s[0], *s[2:]) for s in stimuli], [s[1:] for s in stimuli])
    )
    sizes: dict[str, list[np.ndarray]] = {}
    for version in ensemble.VERSIONS:
        column = RECIPE.main_measure(version).column(version)
        means = {name: with_model[name] for name in RECIPE.measures} | {NO_MODEL: without[column]}
        rivals = {name: departures.of_means(values, Contrast()) for name, values in means.items()}
        main = departures.of_means(with_model[column], Contrast())
        differs = departures.both_ways(with_model[column], Contrast()).size
        for name, size in {"differs": differs, **departures.beyond_each(main, rivals)}.items():
            sizes.setdefault(name, []).append(size)
    p = pd.DataFrame({name: calibration.upper_tail(np.array(s))[1] for name, s in sizes.items()})
    return dict((p.assign(all=p.max(axis=1)) <= ALPHA).any())


def rates(folder: Path, draws: int) -> Iterator[str]:
    """Twice where Φ differs through wording alone, and once where only the wiring differs."""
    pairs = list(zip(stories(folder), stories(folder, NO_MODEL), strict=True))

    def wording(random: np.random.Generator, name: str) -> Iterator[Stimulus]:
        """Score 0 against 1, under a model that only looks each token up in a random table."""
        largest = max(tokens.max() for story, _ in pairs for tokens in story.tokens)
        table = random.normal(size=(largest + 1, WIDTH))
        for story, without in pairs:
            members = ensemble.of_scores(story, (0, 1), GROUP, random)
            tokens = [story.tokens[member] for member in members]
            model = Arrays([table[response] for response in tokens])
            responses = story.responses.among(members, name)
            yield model, without.part(members), responses, np.concatenate(tokens)

    def repeats(random: np.random.Generator, name: str) -> Iterator[Stimulus]:
        """The real model on answers of one score. The second group has each answer thrice."""
        for position, (story, without) in enumerate(pairs):
            chosen = random.permutation(story.of_score(1))
            members = np.r_[chosen[:GROUP], np.resize(chosen[GROUP : GROUP + GROUP // 3], GROUP)]
            tokens = np.concatenate([story.tokens[member] for member in members])
            responses = trial.two_scores(f"{name} {position}", GROUP, GROUP)
            yield story.part(members), without.part(members), responses, tokens

    def wiring(random: np.random.Generator, name: str) -> Iterator[Stimulus]:
        """Four generated nodes that each follow themselves; or as closely, their neighbour."""
        for position in range(len(pairs)):
            series = random.normal(size=(2 * GROUP, 12, 4))
            for time in range(1, 12):
                series[:GROUP, time] += 0.6 * series[:GROUP, time - 1]
                series[GROUP:, time] += 0.6 * np.roll(series[GROUP:, time - 1], 1, axis=1)
            tokens = random.integers(50, size=series.shape[:2])
            without = Arrays(list(random.normal(size=(50, WIDTH))[tokens]))
            responses = trial.two_scores(f"{name} {position}", GROUP, GROUP)
            yield Arrays(list(series)), without, responses, tokens.ravel()

    designs: list[tuple[Callable[..., Iterator[Stimulus]], int]] = [
        (wording, draws),
        (repeats, draws),
        (wiring, draws // 5),
    ]
    for design, count in designs:
        fired = pd.DataFrame(
            _fired(list(design(np.random.default_rng(number), str(number))), number)
            for number in range(count)
        )
        each = "; ".join(f"{name} {trial.rate(hits)}" for name, hits in fired.items())
        yield f"{design.__name__}: {each}"
