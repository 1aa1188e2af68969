"""One trial of the permutation test, through the same functions that a run uses."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.stats import binomtest

from tomphi.network.attention import Pool
from tomphi.network.integration import mean_phi
from tomphi.network.sampling import Responses, draw
from tomphi.network.search import Method, Network
from tomphi.stats.limits import LEAST_PERMUTATIONS
from tomphi.studies.phi.cases import Metrics

VERSION = "4.0"
SEEDS = range(42, 52)
Case = list[tuple[Pool, Responses]]  # one entry a stimulus


def two_scores(name: str, low: int, high: int) -> Responses:
    """Responses of which the first `low` have score 0, and the next `high` score 1."""
    return Responses(("trial", name), np.repeat([0, 1], [low, high]), np.arange(low + high))


def metrics(
    case: Case,
    method: Method,
    seeds: Sequence[int],
    permutations: range = range(LEAST_PERMUTATIONS + 1),
    control: str = "temporal",
) -> Metrics:
    """Arrays (permutations, stimuli, scores, seeds[, features])."""
    shape = len(permutations), len(case), 2, len(seeds)
    networks: dict[tuple[int, ...], Network] = {}
    for (k, permutation), (s, stimulus), (i, seed) in product(
        enumerate(permutations), enumerate(case), enumerate(seeds)
    ):
        for score, network in enumerate(draw(*stimulus, method, control, seed, permutation)):
            if isinstance(network, Network):
                networks[k, s, score, i] = network
    states = 2**method.nodes
    found = {
        **{name: np.full(shape, np.nan) for name in ("phi4", "tokens", "response_length")},
        "vector4": np.full((*shape, states), np.nan),
        "span_representation": np.full((*shape, 4 * method.nodes), np.nan),
    }
    if networks:
        places, own = tuple(np.array(list(networks)).T), networks.values()
        occupancy = np.array([np.bincount(one.states, minlength=states) for one in own])
        mean = mean_phi(np.array([one.counts for one in own]), occupancy, VERSION)
        found["phi4"][places], found["vector4"][places] = mean.phi, mean.by_mechanism
        found["span_representation"][places] = [one.span_representation for one in own]
        found["tokens"][places] = occupancy.sum(axis=1)
        lengths = (case[s][0].lengths[one.responses] for (_, s, *_), one in networks.items())
        found["response_length"][places] = [each.mean() for each in lengths]
    return found


def rate(hits: Sequence[bool] | np.ndarray) -> str:
    """A share of independent trials, with its exact 95% interval."""
    count, total = int(np.sum(hits)), len(hits)
    low, high = binomtest(count, total).proportion_ci()
    return f"{count} of {total}, {count / total:.1%} ({low:.1%} to {high:.1%})"
