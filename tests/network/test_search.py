from dataclasses import replace
from itertools import chain
from unittest.mock import patch

import numpy as np
import pytest
from sklearn.decomposition import PCA

from tomphi.network import pca, streams
from tomphi.network.pca import principal_components
from tomphi.network.sampling import Responses, draw
from tomphi.network.search import SamplingMethod, Search, choose
from tomphi.network.segments import Arrays
from tomphi.studies.phi.sources.attended.attention import Pool, Stimulus, first_token
from tools import transcription

METHOD = SamplingMethod(budgets=[50, 100, 150, 200, 5000], markov_df="full")


def made_up(seed=0, width=96, tokens=45, count=30, sink=1.0):
    random = np.random.default_rng(seed)
    mixing = random.normal(size=(width, width)) / np.arange(1, width + 1)[:, None]
    start = sink * random.normal(size=width)
    lengths = [tokens, *random.integers(3, 15, count)]
    texts = [np.vstack([start, random.normal(size=(n, width)) @ mixing]) for n in lengths]
    return texts[0], texts[1:]


def pool_of(stimulus, responses, mode="standardized", mask=None):
    own = Stimulus(stimulus, mode)
    scores = [own.scores(one[first_token(mode) :]) for one in responses]
    return Pool(own, np.array([len(one) for one in scores]), scores.__getitem__, mask)


@pytest.mark.parametrize("spatial", [False, True])
@pytest.mark.parametrize("mode", ["literal", "standardized"])
@pytest.mark.parametrize(
    ("nodes", "markov_df", "width", "tokens"),
    [
        (4, "observed", 96, 45),
        (4, "full", 40, 70),
        (2, "observed", 96, 12),
        (6, "full", 96, 45),
        (4, "moments", 96, 45),
        (5, "moments", 40, 70),
    ],
)
def test_the_search_chooses_the_plain_transcriptions_network(
    nodes, markov_df, width, tokens, mode, spatial
):
    method, valid = METHOD.updated(nodes=nodes, markov_df=markov_df), 0
    for seed in range(3):
        stimulus, responses = made_up(seed, width, tokens)
        mask = np.random.default_rng(seed).choice([1, 0.6, 0.2], tokens + 1 - first_token(mode))
        order = np.random.default_rng(seed).permutation(len(responses))
        keys = streams.numbers(streams.stream(seed), len(responses)) if spatial else None
        pool = pool_of(stimulus, responses, mode, mask)
        (ours,) = choose([Search(pool, order, method, keys)])
        plain = transcription.search(
            [transcription.attended(stimulus, responses[i], mode, mask) for i in order],
            method.budgets,
            nodes,
            markov_df,
            [streams.permutation(keys[i], width) for i in order] if spatial else None,
        )
        if plain is None:
            assert ours == "assumptions"
            continue
        valid += 1
        assert (ours.budget, ours.states.tolist()) == (plain.budget, plain.states)
        assert (ours.tests.d, ours.tests.p) == pytest.approx((plain.d, plain.p))
        assert (ours.counts == transcription.counts_of(plain.states, nodes)).all()
        first, last = plain.components[[0, -1]]
        expected = np.r_[first, last, first * last, first - last]
        np.testing.assert_allclose(ours.span_representation, expected, atol=1e-7)
    assert valid


@pytest.mark.parametrize("control", ["temporal", "spatial"])
def test_a_start_token_that_takes_all_attention_collapses_under_either_control(control):
    stimulus, responses = made_up(sink=100)
    responses = [one + stimulus[0] / 10 for one in responses]
    labels = Responses(("t", "s"), np.zeros(30), np.arange(30))
    literal = pool_of(stimulus, responses, "literal")
    assert draw(literal, labels, METHOD, control, 1) == ["collapsed"]
    assert draw(pool_of(stimulus, responses), labels, METHOD, control, 1)[0].budget


def test_other_reasons_for_an_invalid_sample():
    pool, labels = pool_of(*made_up()), Responses(("t", "s"), np.zeros(30), np.arange(30))
    assert draw(pool, labels, SamplingMethod(budgets=[999]), "temporal", 1) == ["too_few_tokens"]
    sparse = METHOD.updated(nodes=6, budgets=[50], unvisited="exclude")
    assert draw(pool, labels, sparse, "temporal", 1) == ["unvisited_states"]


def test_originals_come_first_and_the_last_response_is_whole():
    pool = pool_of(*made_up())
    origin = np.r_[np.arange(5), np.arange(25) % 5]
    labels = Responses(("t", "s"), np.zeros(30), origin)
    orders = set()
    for seed in range(5):
        (network,) = draw(pool, labels, METHOD.updated(budgets=[150]), "temporal", seed)
        lengths = pool.lengths[network.responses]
        assert sorted(network.responses[:5]) == list(range(5))
        assert len(set(network.responses)) == len(network.responses)
        assert lengths[:-1].sum() < 150 <= lengths.sum() == len(network.states)
        orders.add(tuple(network.responses))
    assert len(orders) == 5


def test_a_shuffle_keeps_group_sizes_and_moves_paraphrases_with_their_source():
    scores = np.repeat([0, 1, 2], [4, 6, 10])
    origin = np.r_[np.arange(20), 0, 0, 7, 19]
    labels = Responses(("t", "s"), scores[origin], origin)
    shuffles = [labels.shuffled(k) for k in range(30)]
    assert (shuffles[0] == labels.scores).all()
    assert len({tuple(one) for one in shuffles}) == 30
    for one in shuffles:
        assert sorted(one[:20]) == sorted(scores)
        assert (one == one[origin]).all()


def test_matching_gives_every_score_one_length_under_every_shuffle():
    pool = pool_of(*made_up(count=50))
    labels = Responses(("t", "s"), np.repeat([0, 1], [35, 15]), np.arange(50))
    for permutation in range(4):
        searched = draw(pool, labels, METHOD, "temporal", 1, permutation)
        matched = draw(pool, labels, METHOD.updated(length="matched"), "temporal", 1, permutation)
        assert len(searched[0].states) != len(searched[1].states)
        assert len(matched[0].states) == len(matched[1].states) == matched[0].budget


def test_components_of_any_series_are_scikit_learns_signs_included():
    series = made_up(tokens=200)[0] + 3
    expected = PCA(5, svd_solver="full").fit_transform(series)
    np.testing.assert_allclose(principal_components(series, 5), expected, atol=1e-9)
    assert principal_components(series[:, :3] @ series[:3], 4) is None


@pytest.mark.parametrize("draws", ["prefix", "fresh"])
@pytest.mark.parametrize("length", ["searched", "matched"])
@pytest.mark.parametrize("control", ["temporal", "spatial"])
def test_a_shuffle_gives_the_samples_that_it_would_as_the_real_scores(control, length, draws):
    """The symmetry that makes the permutation test exact."""
    method = METHOD.updated(length=length, draws=draws)
    labels = Responses(("t", "s"), np.repeat([0, 1], [28, 12]), np.arange(40))
    as_real = replace(labels, scores=labels.shuffled(3))
    shuffled = draw(pool_of(*made_up(count=40)), labels, method, control, 1, permutation=3)
    real = draw(pool_of(*made_up(count=40)), as_real, method, control, 1)
    assert [one.states.tolist() for one in shuffled] == [one.states.tolist() for one in real]


@pytest.mark.parametrize("spatial", [False, True])
def test_the_search_takes_segments_of_any_series(spatial):
    method = METHOD.updated(markov_df="full")
    for seed in range(3):
        segments = [one.astype(np.float32) + 50 for one in made_up(seed, width=12)[1]]
        untouched = [one.copy() for one in segments]
        order = np.random.default_rng(seed).permutation(len(segments))
        keys = streams.numbers(streams.stream(seed), len(segments)) if spatial else None
        (ours,) = choose([Search(Arrays(segments), order, method, keys)])
        shuffles = [streams.permutation(keys[i], 12) for i in order] if spatial else None
        joined = [segments[i].astype(float) for i in order]
        plain = transcription.search(joined, method.budgets, 4, "full", permutations=shuffles)
        assert (ours.budget, ours.states.tolist()) == (plain.budget, plain.states)
        assert all(map(np.array_equal, segments, untouched))


@pytest.mark.parametrize("control", ["temporal", "spatial"])
def test_fresh_draws_give_each_budget_its_own_responses_and_the_least_d_wins(control):
    pool = pool_of(*made_up(count=50))
    labels = Responses(("t", "s"), np.zeros(50), np.r_[np.arange(40), np.arange(10)])

    def network(draws, *budgets):
        return draw(pool, labels, METHOD.updated(budgets=list(budgets), draws=draws), control, 1)[0]

    for draws, nested in (("prefix", True), ("fresh", False)):
        alone = [network(draws, budget) for budget in (50, 100, 150)]
        short, long = alone[0].responses, alone[1].responses
        assert np.array_equal(short, long[: len(short)]) == nested
        assert max(one.responses.max() for one in alone) < 40  # originals come first
        best = min(alone, key=lambda one: one.tests.d)
        assert network(draws, 50, 100, 150, 5000).states.tolist() == best.states.tolist()
        assert network(draws, 5000) == "too_few_tokens"


@pytest.mark.parametrize("draws", ["prefix", "fresh"])
def test_a_short_cell_is_used_whole_from_min_tokens_on(draws):
    pool = Arrays([one[:8] for one in np.random.default_rng(0).normal(size=(24, 8, 12))])
    labels = Responses(("t", "s"), np.repeat([0, 1], [4, 20]), np.arange(24))

    def lengths(**keys):
        method = METHOD.updated(budgets=[50], draws=draws, **keys)
        found = draw(pool, labels, method, "temporal", 1)
        return [one if isinstance(one, str) else len(one.states) for one in found]

    assert lengths() == lengths(min_tokens=33) == ["too_few_tokens", 56]
    assert lengths(min_tokens=32) == lengths(min_tokens=10) == [32, 56]
    assert lengths(min_tokens=10, length="matched") == [32, 32]
    assert lengths(min_tokens=33, length="matched") == ["too_few_tokens", "no_common_length"]


@pytest.mark.parametrize("scores", [[0, 1], [0, 1, 1, 1], [0, 0, 1, 2, 2]])
def test_labellings_counts_the_distinct_shuffles_and_paraphrases_add_none(scores):
    origin = np.r_[np.arange(len(scores)), np.zeros(9, int)]
    labels = Responses(("t", "s"), np.array(scores)[origin], origin)
    assert labels.labellings == len({tuple(labels.shuffled(k)) for k in range(500)})


@pytest.mark.parametrize("draws", ["prefix", "fresh"])
def test_a_seeds_spatial_shuffles_share_one_gram_matrix_and_no_other_seeds(draws, monkeypatch):
    labels = Responses(("t", "s"), np.arange(24) % 2, np.arange(24))
    method, pool = METHOD.updated(budgets=[40, 80], draws=draws), pool_of(*made_up(count=24))
    with patch.object(pca, "gram_of", wraps=pca.gram_of) as gram:
        shared = [draw(pool, labels, method, "spatial", s, k) for s in (1, 2) for k in (1, 2, 3)]
    assert gram.call_count == 2
    monkeypatch.setattr("tomphi.network.sampling.SHARED_TOKENS", 0)
    alone = [draw(pool, labels, method, "spatial", s, k) for s in (1, 2) for k in (1, 2, 3)]
    for one, other in zip(chain(*shared), chain(*alone), strict=True):
        np.testing.assert_allclose(one.components, other.components, atol=1e-9)
