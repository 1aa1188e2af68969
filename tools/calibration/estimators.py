"""Estimators of a cell's Φ: how reliable each is, and whether it tells shuffled words from intact.

The pooled method's constants were chosen on a run's first three stimuli, so those are held apart.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tomphi.measures.networks import Networks
from tomphi.network.method import SamplingMethod
from tomphi.network.sampling import Responses, draw
from tomphi.network.search import Network
from tomphi.network.segments import Segments
from tomphi.settings.models import SHUFFLED_WORDS
from tomphi.stats import calibration, reliability
from tomphi.stats.criteria import seed_means
from tomphi.stats.limits import ALPHA, LEAST_PERMUTATIONS
from tools.calibration import trial
from tools.calibration.corpus import Mixed, Story, stories

VERSIONS = ("3.0", "4.0")
CHOOSING = 3
GROUP = 25


@dataclass(frozen=True)
class Estimator:
    method: SamplingMethod
    seeds: int = 10

    def __call__(self, pool: Segments, responses: Responses, permutation: int = 0) -> np.ndarray:
        """Φ by version, and the series' tokens: (3, scores), averaged over seeds."""
        method, found = self.method, np.full((3, len(responses.levels), self.seeds), np.nan)
        for seed in range(self.seeds):
            networks = draw(pool, responses, method, "temporal", seed, permutation)
            for score, one in enumerate(networks):
                if isinstance(one, Network):
                    found[:, score, seed] = [
                        *(self._phi(one, v) for v in VERSIONS),
                        len(one.states),
                    ]
        return seed_means(found)

    def _phi(self, one: Network, version: str) -> float:
        return float(Networks([one], self.method).mean_phi(version).phi[0])


REPORTED = {name: Estimator(SamplingMethod(method=name)) for name in ("paper", "pooled")}


def split_half(
    estimator: Estimator, own: Sequence[Story], splits: int, sizes: tuple[int, int]
) -> str:
    """Over cells of `sizes[0]` answers or more; a split takes `sizes[1]` of each at most."""
    found = []
    for split in range(splits):
        random, halves = np.random.default_rng(split), []
        for story in own:
            cells = [random.permutation(story.of_score(one)) for one in story.responses.levels]
            if kept := [cell[: sizes[1]] for cell in cells if len(cell) >= sizes[0]]:
                sides = [np.sort(np.concatenate([c[side::2] for c in kept])) for side in (0, 1)]
                named = (story.responses.among(m, f"{split} {m[0]}") for m in sides)
                halves.append(list(map(estimator, map(story.part, sides), named)))
        found.append(np.concatenate(halves, axis=-1))
    *by_version, tokens = np.moveaxis(np.array(found), 2, 0)
    each = [reliability.split_half(phi, tokens) for phi in by_version]
    return " | ".join(f"{r:.2f} ({net:.2f})" for r, net, _ in each) + f" | {each[0][2]}"


def shuffled_words(
    estimator: Estimator, pairs: Sequence[tuple[Story, Story]], draws: int
) -> np.ndarray:
    """(draws, versions, labellings, stimuli, scores): 25 answers intact, 25 others shuffled."""
    found = []
    for number in range(draws):
        random, each = np.random.default_rng(number), []
        for at, (intact, shuffled) in enumerate(pairs):
            chosen = random.permutation(len(intact.pool.lengths))[: 2 * GROUP]
            first, second = np.array_split(chosen, 2)
            pool = Mixed(intact.part(first), shuffled.part(second))
            labels = trial.two_scores(f"{number} {at}", len(first), len(second))
            each.append([estimator(pool, labels, k)[:2] for k in range(LEAST_PERMUTATIONS + 1)])
        found.append(np.transpose(each, (2, 1, 0, 3)))
    return np.array(found)


def _told(phi: np.ndarray) -> str:
    nets = [
        [calibration.effect(one[..., None]).net for one in draws] for draws in phi.swapaxes(0, 1)
    ]
    return " | ".join(f"{(calibration.p_values(np.array(own))[0] <= ALPHA).sum()}" for own in nets)


def report(folder: Path, draws: int) -> Iterator[str]:
    """On the stimuli that had no part in the choice; on all, where there are more than five."""
    pairs = list(zip(stories(folder), stories(folder, SHUFFLED_WORDS), strict=True))
    few = len(pairs) <= 5
    held = slice(CHOOSING if few else 0, None)
    own = [intact for intact, _ in pairs[held]]
    large = (
        pairs if few else [one for one in pairs if len(one[0].pool.lengths) >= 2 * GROUP - 2][:5]
    )
    yield f"| method | r, 3.0 (net) | r, 4.0 | cells | of {draws}, all: 3.0 | 4.0 | last two | |"
    for name, estimator in REPORTED.items():
        r = split_half(estimator, own, draws if few else 4, (100 if few else 20, 400))
        phi = shuffled_words(estimator, large, draws)
        yield f"| {name} | {r} | {_told(phi)} | {_told(phi[:, :, :, CHOOSING:])} |"
