import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tomphi.network import streams
from tomphi.network.method import Method
from tomphi.network.transitions import assumptions, binarize, count_transitions, state_by_node
from tools import transcription


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.data(), st.integers(2, 5), st.sampled_from(["moments", "observed", "full"]))
def test_both_assumptions_match_the_plain_formulas(data, nodes, markov_df):
    states = data.draw(st.lists(st.integers(0, 2**nodes - 1), min_size=3, max_size=200))
    tests = assumptions(np.array(states), nodes, markov_df)
    assert tests.d == pytest.approx(transcription.distance(states, nodes), abs=1e-8)
    assert tests.p == pytest.approx(
        transcription.markov_p(states, nodes, markov_df), abs=1e-7, nan_ok=True
    )


def test_a_second_order_series_fails_and_a_series_without_freedom_fails():
    assert assumptions(np.tile([0, 1, 0, 2], 50), 2).p < 1e-6
    cycle = assumptions(np.tile([0, 1, 2, 3], 50), 2)
    assert (cycle.d, cycle.df, cycle.hold) == (0, 0, False)


def test_states_are_little_endian_and_rows_never_left_are_halves():
    states = binarize(np.array([[5.0, 0], [0, 0], [5, 1], [0, 0], [5, 0]]), Method())
    assert states.tolist() == [1, 0, 3, 0, 1]
    tpm = state_by_node(count_transitions(states, 2))
    assert tpm.tolist() == [[1, 0.5], [0, 0], [0.5, 0.5], [0, 0]]


@pytest.mark.parametrize("markov_df", ["moments", "observed"])
def test_a_state_out_of_range_is_refused(markov_df):
    with pytest.raises(ValueError, match="out of range"):
        assumptions(np.array([0, 1, 4, 2]), 2, markov_df)


def test_streams_are_splitmix64_and_permutations_are_uniform():
    # The generator's published first outputs for the seed 1234567.
    assert streams.numbers(np.uint64(1234567), 2).tolist() == [
        6457827717110365317,
        3203168211198807973,
    ]
    orders = [streams.permutation(key, 3) for key in streams.numbers(streams.stream("a"), 6000)]
    _, counts = np.unique(orders, axis=0, return_counts=True)
    assert len(counts) == 6
    assert np.abs(counts - 1000).max() < 4 * np.sqrt(1000)
