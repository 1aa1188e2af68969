"""The pooled method, the halves, and the ladder's readings, against plain versions of each."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from sklearn.decomposition import PCA

from tomphi.network import readings, streams
from tomphi.network.method import Pooling, SamplingMethod
from tomphi.network.sampling import Responses, draw, draw_half
from tomphi.network.segments import Arrays
from tomphi.network.transitions import binarize, state_by_node, with_prior

MEDIAN = SamplingMethod(threshold="median")
POOLED = SamplingMethod(nodes=3, method="pooled")


def made_up(*sizes, width=40):
    random = np.random.default_rng(0)
    scores = np.repeat(range(len(sizes)), sizes)
    scale = np.arange(1, width + 1) ** -0.7
    segments = [
        random.normal(size=(n, width)) * scale + 2 for n in random.integers(2, 15, len(scores))
    ]
    return segments, Responses(("t", "s"), scores, np.arange(len(scores)))


def plain_states(segments, nodes):
    components = PCA(nodes, svd_solver="full").fit_transform(np.concatenate(segments))
    states = (components > components.mean(axis=0)) @ 2 ** np.arange(nodes)
    return components, np.split(states, np.cumsum([len(one) for one in segments])[:-1])


def test_pooled_counts_the_same_number_of_transitions_for_each_score_and_none_across_a_join():
    segments, labels = made_up(20, 60, 3)
    short, long, thin = draw(Arrays(segments), labels, POOLED, "temporal", 1)
    held = sum(len(one) - 1 for one in segments[:20])
    assert thin == "too_few_tokens" and short.counts.sum() == long.counts.sum() == held
    for network, cell in ((short, range(20)), (long, range(20, 80))):
        order = [*network.responses, *(one for one in cell if one not in network.responses)]
        _, states = plain_states([segments[one] for one in order], 3)
        wanted = np.zeros((8, 8), int)
        for pair in [pair for own in states for pair in pairwise(own)][:held]:
            wanted[pair] += 1
        assert (network.counts == wanted).all()


def test_pooled_stops_at_its_limit_and_each_seed_counts_other_responses():
    segments, labels = made_up(200, 200)
    found = [draw(Arrays(segments), labels, POOLED, "temporal", seed)[0] for seed in range(30)]
    assert {one.counts.sum() for one in found} == {Pooling().counted}
    assert {int(one) for network in found for one in network.responses} == set(range(200))


def test_the_prior_pulls_a_row_towards_a_half_by_how_few_its_counts_are():
    counts = np.array([[0, 0, 0, 6], [0, 2, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]])
    wanted = [[7 / 8, 7 / 8], [3 / 4, 1 / 4], [0.5, 0.5], [0.5, 0.5]]  # two more in each row
    np.testing.assert_allclose(state_by_node(with_prior(counts, 1)), wanted)


@pytest.mark.parametrize("control", ["temporal", "spatial"])
@pytest.mark.parametrize(
    "method", [POOLED, SamplingMethod(nodes=3, budgets=[50, 100], markov_df="full")]
)
def test_a_shuffle_is_drawn_as_real_scores_are_and_flipped_signs_only_rename_states(
    method, control
):
    segments, labels = made_up(25, 35)
    for threshold in ("mean", MEDIAN):
        own = method.updated(threshold=threshold)
        shuffled = draw(Arrays(segments), labels, own, control, 1, 3)
        as_real = replace(labels, scores=labels.shuffled(3))
        flipped = draw(Arrays(segments), as_real, own.updated(signs="flipped"), control, 1)
        assert [(7 - one.states).tolist() for one in flipped] == [
            n.states.tolist() for n in shuffled
        ]


def test_the_median_divides_a_node_evenly_and_keeps_equal_values_together():
    series = np.random.default_rng(0).exponential(size=(100, 1))
    assert (binarize(series, MEDIAN) == (series[:, 0] > np.median(series))).all()
    tied = np.array([[0, 1, 1 + 1e-15, 1, 2, 3.0]]).T
    assert binarize(tied, MEDIAN).tolist() == [0, 0, 0, 0, 1, 1]
    assert not binarize(np.ones((5, 1)), MEDIAN).any()


def test_halves_divide_each_score_and_keep_a_paraphrase_with_its_source():
    origin = np.r_[np.arange(16), 0, 0, 9]
    labels = Responses(("t", "s"), np.repeat([0, 1, 2], [5, 10, 1])[origin], origin)
    for split in range(5):
        first, second = labels.half(2 * split), labels.half(2 * split + 1)
        assert sorted([*first, *second]) == list(range(19)) and set(origin[first]) <= set(first)
        sizes = [np.bincount(labels.scores[own[own < 16]], minlength=3) for own in (first, second)]
        assert np.abs(sizes[0] - sizes[1]).max() == 1
    assert len({tuple(labels.half(number)) for number in range(10)}) == 10


@pytest.mark.parametrize(
    "method", [POOLED, SamplingMethod(nodes=3, budgets=[50], markov_df="full")]
)
def test_a_half_owes_nothing_to_the_other(method):
    segments, labels = made_up(30, 40, 1)
    own = labels.half(1)
    changed = [one if at in own else one[::-1] ** 2 for at, one in enumerate(segments)]
    before, after = (
        draw_half(Arrays(s), labels, method, "temporal", 1, 1) for s in (segments, changed)
    )
    assert before[2] == after[2] == "too_few_tokens"
    for (one,), (other,) in zip(before[:2], after[:2], strict=True):
        assert (one.counts == other.counts).all() and set(one.responses) <= set(own)


@pytest.mark.parametrize("width", [12, 600])
@pytest.mark.parametrize("spatial", [False, True])
def test_readings_are_each_responses_own_part_of_one_pca(spatial, width):
    segments, _ = made_up(40, width=width)
    keys = streams.numbers(streams.stream(0), 40) if spatial else None
    found = readings.read(Arrays(segments), SamplingMethod(nodes=3), keys)
    np.testing.assert_allclose(found.mean, [one.mean(axis=0) for one in segments])
    if spatial:
        segments = [
            s[:, streams.permutation(k, width)] for s, k in zip(segments, keys, strict=True)
        ]
    components, states = plain_states(segments, 3)
    parts = np.split(components, np.cumsum([len(one) for one in segments])[:-1])
    means = np.array([one.mean(axis=0) for one in parts])
    ours = found.components - np.average(found.components, 0, [len(one) for one in parts])
    signs = np.sign((ours * means).sum(axis=0))
    np.testing.assert_allclose(ours * signs, means, atol=1e-8)
    states = [own ^ (signs < 0) @ 2 ** np.arange(3) for own in states]
    np.testing.assert_allclose(found.states, [np.bincount(s, minlength=8) / len(s) for s in states])
    pairs = np.array([pair for own in states for pair in pairwise(own)])
    on = pairs[:, 1:] >> np.arange(3) & 1
    wanted = np.zeros((8, 3))
    for before, after in pairwise(states[0]):
        wanted[before] += (after >> np.arange(3) & 1) - on[pairs[:, 0] == before].mean(axis=0)
    np.testing.assert_allclose(
        found.transitions[0], wanted.ravel() / np.sqrt(len(states[0]) - 1), atol=1e-12
    )
