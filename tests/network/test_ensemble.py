"""The ensemble's networks, against a direct count."""

from collections import Counter

import numpy as np
import pytest

from tomphi.errors import InputError
from tomphi.network.ensemble import sets_of_nodes
from tomphi.network.method import SamplingMethod
from tomphi.network.sampling import Responses, draw_half, draw_networks
from tomphi.network.segments import Arrays

METHOD = SamplingMethod(method="ensemble", subnetworks=5, nodes=3)


def stimulus(seed, sizes=(30, 12, 20), longest=(14, 9, 20)):
    random = np.random.default_rng(seed)
    scores = np.repeat(np.arange(len(sizes)), sizes)
    series = [random.normal(size=(random.integers(1, longest[s] + 1), 12)) for s in scores]
    return series, Responses(("task", str(seed)), scores, np.arange(len(scores)))


def transitions(network, series):
    """Each counted one as its response and its position there."""
    places = [(r, t) for r, values in enumerate(series) for t in range(len(values))]
    pairs = [(places[network.times[i]], places[network.times[i + 1]]) for i in network.counted]
    assert all(after == (before[0], before[1] + 1) for before, after in pairs)
    return [before for before, _ in pairs]


@pytest.mark.parametrize("permutation", [0, 1, 2])
@pytest.mark.parametrize("seed", range(5))
def test_every_score_and_shuffle_counts_what_the_real_scores_share_at_each_position(
    seed, permutation
):
    series, responses = stimulus(seed)
    supplies = [
        Counter(t for r in np.flatnonzero(responses.scores == s) for t in range(len(series[r]) - 1))
        for s in range(3)
    ]
    shared = supplies[0] & supplies[1] & supplies[2]
    mean, dealt = np.concatenate(series).mean(axis=0), responses.shuffled(permutation)
    samples = draw_networks(Arrays(series), responses, METHOD, "temporal", 7, permutation)
    for number, dimensions in enumerate(sets_of_nodes(12, METHOD, 7)):
        taken = [transitions(sample[number], series) for sample in samples]
        assert len({place for places in taken for place in places}) == 3 * shared.total()
        for score, (sample, places) in enumerate(zip(samples, taken, strict=True)):
            assert Counter(t for _, t in places) == shared
            own = Counter(t for r, t in places if dealt[r] == score)
            members = np.flatnonzero(dealt == score)
            assert own == shared & Counter(t for r in members for t in range(len(series[r]) - 1))
            expected = np.zeros((8, 8), int)
            for r, t in places:
                on = series[r][t : t + 2, dimensions] > mean[dimensions]
                expected[tuple(on @ [1, 2, 4])] += 1
            np.testing.assert_array_equal(sample[number].counts, expected)
            assert set(sample[number].responses) == {r for r, _ in places}
            assert sum(len(epoch) - 1 for epoch in sample[number].epochs) == len(places)


def test_a_large_score_gives_each_subnetwork_other_responses():
    series, responses = stimulus(0, (200, 10), (10, 10))
    large, small = draw_networks(Arrays(series), responses, METHOD, "temporal", 0)
    assert len({frozenset(network.responses) for network in large}) == 5
    assert len({frozenset(network.responses) for network in small}) == 1


def test_a_score_that_is_too_short_limits_no_other():
    series, responses = stimulus(1, (30, 2, 30), (10, 5, 10))
    low, middle, high = draw_networks(Arrays(series), responses, METHOD, "temporal", 0)
    assert middle == "too_few_tokens" and low[0].budget == high[0].budget > 100
    nothing = draw_networks(
        Arrays(series), responses, METHOD.updated(min_tokens=999), "temporal", 0
    )
    assert nothing == ["too_few_tokens"] * 3


def test_a_series_that_only_rounding_moves_has_no_network():
    series, responses = stimulus(2)
    flat = Arrays([1 + 1e-9 * values for values in series])
    assert draw_networks(flat, responses, METHOD, "temporal", 0) == ["collapsed"] * 3


def test_the_spatial_control_gives_each_response_its_own_dimensions():
    series, responses = stimulus(3)
    (network, *_), *_ = draw_networks(Arrays(series), responses, METHOD, "spatial", 0)
    sources = set()
    for place, (r, t) in zip(network.counted, transitions(network, series), strict=True):
        sources.add((r, *(series[r][t].tolist().index(v) for v in network.components[place])))
    assert len(sources) == len(network.responses) and len({s[1:] for s in sources}) > 8


def test_the_halves_share_no_response():
    series, responses = stimulus(4, (40, 40), (10, 10))
    halves = [draw_half(Arrays(series), responses, METHOD, "temporal", 0, half) for half in (0, 1)]
    first, second = ({r for sample in h for n in sample for r in n.responses} for h in halves)
    assert first and second and first.isdisjoint(second)


def test_no_dimension_repeats_until_all_are_used():
    sets = sets_of_nodes(13, METHOD.updated(subnetworks=9), 0)
    assert sets.shape == (9, 3) and all(len(set(nodes)) == 3 for nodes in sets)
    assert len(set(sets[:4].ravel())) == len(set(sets[4:8].ravel())) == 12
    with pytest.raises(InputError, match="the states have 2 dimensions"):
        sets_of_nodes(2, METHOD, 0)
