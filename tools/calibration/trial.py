"""One trial of the permutation test, through the same functions that a run uses."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.stats import binomtest

from tomphi.measures.catalog import EXCESS, PHI
from tomphi.measures.networks import Networks
from tomphi.network.method import SamplingMethod
from tomphi.network.sampling import Responses, draw
from tomphi.network.search import Network
from tomphi.network.segments import Segments
from tomphi.stats.limits import LEAST_PERMUTATIONS
from tomphi.studies.phi.analysis.cases import Metrics, vector

VERSION = "4.0"
SEEDS = range(42, 52)
Case = Sequence[tuple[Segments, Responses]]  # one entry a stimulus


def two_scores(name: str, low: int, high: int) -> Responses:
    """Responses of which the first `low` have score 0, and the next `high` score 1."""
    return Responses(("trial", name), np.repeat([0, 1], [low, high]), np.arange(low + high))


def metrics(
    case: Case,
    method: SamplingMethod,
    seeds: Sequence[int],
    permutations: range = range(LEAST_PERMUTATIONS + 1),
    control: str = "temporal",
    versions: Sequence[str] = (VERSION,),
) -> Metrics:
    """Arrays (permutations, stimuli, scores, seeds[, features])."""
    levels = np.unique(np.concatenate([own.levels for _, own in case]))
    shape = len(permutations), len(case), len(levels), len(seeds)
    networks: dict[tuple[int, ...], Network] = {}
    for (s, stimulus), (i, seed), (k, permutation) in product(
        enumerate(case), enumerate(seeds), enumerate(permutations)
    ):
        drawn = draw(*stimulus, method, control, seed, permutation)
        for score, network in zip(np.searchsorted(levels, stimulus[1].levels), drawn, strict=True):
            if isinstance(network, Network):
                networks[k, s, score, i] = network
    states = 2**method.nodes
    found = {
        **{name: np.full(shape, np.nan) for name in ("tokens", "response_length")},
        **{PHI.column(version): np.full(shape, np.nan) for version in versions},
        **{vector(version): np.full((*shape, states), np.nan) for version in versions},
        "span_representation": np.full((*shape, 4 * method.nodes), np.nan),
    }
    if networks:
        places, own = tuple(np.array(list(networks)).T), networks.values()
        identities = [(*case[s][1].identity, int(score), i) for _, s, score, i in networks]
        batch = Networks(list(own), method, identities)
        for version in versions:
            mean = batch.mean_phi(version)
            if method.surrogates:
                found[EXCESS.column(version)] = np.full(shape, np.nan)
                found[EXCESS.column(version)][places] = EXCESS.compute(batch, version)
            found[PHI.column(version)][places] = mean.phi
            found[vector(version)][places] = mean.by_mechanism
        found["span_representation"][places] = [one.span_representation for one in own]
        found["tokens"][places] = batch.occupancy.sum(axis=1)
        lengths = (case[s][0].lengths[one.responses] for (_, s, *_), one in networks.items())
        found["response_length"][places] = [each.mean() for each in lengths]
    return found


def rate(hits: Sequence[bool] | np.ndarray) -> str:
    """A share of independent trials, with its exact 95% interval."""
    count, total = int(np.sum(hits)), len(hits)
    low, high = binomtest(count, total).proportion_ci()
    return f"{count} of {total}, {count / total:.1%} ({low:.1%} to {high:.1%})"
