"""Estimators of a cell's Φ: how reliable each is, and whether it tells shuffled words from intact.

A run's first three stimuli are for choosing, and the rest for reporting.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from tomphi.measures.networks import Networks
from tomphi.network import pooled, readings
from tomphi.network.method import Pooling, SamplingMethod
from tomphi.network.sampling import Responses, draw
from tomphi.network.search import Network
from tomphi.network.segments import Segments, rows_of
from tomphi.settings.models import SHUFFLED_WORDS
from tomphi.stats import calibration, reliability
from tomphi.stats.criteria import seed_means
from tomphi.stats.limits import ALPHA, LEAST_PERMUTATIONS
from tools.calibration import trial
from tools.calibration.corpus import Mixed, Story, stories

VERSIONS = ("3.0", "4.0")
CHOOSING = 3
GROUP = 25
ALL = 10**6
Draw = Callable[[Segments, Responses, SamplingMethod, str, int, int], list[Network | str]]


def one_pca(
    pool: Segments,
    responses: Responses,
    method: SamplingMethod,
    control: str,
    seed: int,
    permutation: int,
) -> list[Network | str]:
    """The pooled method, with the axes of all of a stimulus's responses."""
    assert method.pooling
    components, lengths = readings.common_components(pool, method.nodes), pool.lengths
    assert components is not None
    order = np.random.default_rng(seed).permutation(len(lengths))
    groups = [order[responses.shuffled(permutation)[order] == one] for one in responses.levels]
    count = min(method.pooling.counted, *pooled.supplies(lengths, groups, method.pooling))
    rows = (rows_of((np.cumsum(lengths) - lengths)[own], lengths[own]) for own in groups)
    return [
        pooled.network(components[at], own, lengths, count, method)
        for own, at in zip(groups, rows, strict=True)
    ]


@dataclass(frozen=True)
class Estimator:
    method: SamplingMethod
    seeds: int = 10
    surrogates: int = 0
    drawing: Draw = draw

    def __call__(self, pool: Segments, responses: Responses, permutation: int = 0) -> np.ndarray:
        """Φ by version, and the series' tokens: (3, scores), averaged over seeds."""
        method, found = self.method, np.full((3, len(responses.levels), self.seeds), np.nan)
        for seed in range(self.seeds):
            networks = self.drawing(pool, responses, method, "temporal", seed, permutation)
            for score, one in enumerate(networks):
                if isinstance(one, Network):
                    found[:, score, seed] = [
                        *(self._phi(one, v) for v in VERSIONS),
                        len(one.states),
                    ]
        return seed_means(found)

    def _phi(self, one: Network, version: str) -> float:
        method = self.method.updated(surrogates=self.surrogates)
        phi = float(Networks([one], method).mean_phi(version).phi[0])
        if self.surrogates:
            phi -= Networks([one], method, [(phi,)]).surrogate_phi(version)[0]
        return phi


class _Tuned(SamplingMethod):
    """The pooled method, with other constants."""

    constants: Pooling

    @property
    def pooling(self) -> Pooling:
        return self.constants


def _pooled(**changes: float) -> Estimator:
    return Estimator(_Tuned(constants=replace(Pooling(), **changes)))  # type: ignore[arg-type]


EVERY = {"fitted": ALL, "counted": ALL}
PAPER, POOLED = Estimator(SamplingMethod()), _pooled()
CANDIDATES = {
    "the paper's search": PAPER,
    "every token, matched in length": _pooled(**EVERY, joins=True, prior=0),
    "and no transitions across joins": _pooled(**EVERY, prior=0),
    "and one PCA a stimulus": replace(_pooled(**EVERY, prior=0), drawing=one_pca),
    "no joins, and excess Φ": replace(_pooled(**EVERY, prior=0), surrogates=2),
    "no joins, and a prior of 1": _pooled(**EVERY, prior=1),
    **{
        f"{counted} transitions, a prior of {prior}": _pooled(counted=counted, prior=prior)
        for counted, prior in product((200, 400), (0, 0.25, 1, 4))
    },
    "pooled, but with joins": _pooled(joins=True),
    "pooled, but one PCA a stimulus": replace(POOLED, drawing=one_pca),
    "pooled, but excess Φ": replace(POOLED, surrogates=2),
    "pooled, with 40 seeds": replace(POOLED, seeds=40),
}
REPORTED = {"paper": PAPER, "pooled": POOLED}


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


def choose(folder: Path, splits: int) -> Iterator[str]:
    yield "| estimator | r, IIT 3.0 (net of length) | r, IIT 4.0 | cells |"
    for name, estimator in CANDIDATES.items():
        r = split_half(estimator, stories(folder)[:CHOOSING], splits, (100, 400))
        yield f"| {name} | {r} |"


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
