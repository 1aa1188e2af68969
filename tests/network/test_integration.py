import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tomphi import iit
from tomphi.measures.networks import Networks
from tomphi.measures.phi import mean_phi
from tomphi.measures.surrogates import surrogate
from tomphi.network.method import Method
from tomphi.network.sets import series_of
from tomphi.network.transitions import count_transitions, state_by_node
from tools.calibration import excess


@pytest.mark.parametrize("version", ["3.0", "4.0"])
def test_the_mean_weights_states_by_frequency_and_leaves_out_an_unreachable_first(version):
    states = np.array([3, 0, 1, 2, 0, 2, 0, 0, 1, 0])
    counts = count_transitions(states, 2)
    counts[[0, 1], [2, 2]] = 0  # node 1 is then never switched on, so 2 and 3 are unreachable
    occupancy = np.bincount(states)
    each = iit.phi(state_by_node(counts), version).phi
    assert np.isnan(each).tolist() == [False, False, True, True]
    mean = mean_phi(counts[None], occupancy[None], version)
    assert mean.phi[0] == pytest.approx((5 * each[0] + 2 * each[1]) / 7)


@pytest.mark.parametrize("version", ["3.0", "4.0"])
def test_the_mean_is_that_over_tokens_and_its_vector_sums_to_it(version):
    states = np.random.default_rng(1).integers(8, size=60)
    counts = count_transitions(states, 3)
    mean = mean_phi(counts[None], np.bincount(states)[None], version)
    assert mean.phi[0] == pytest.approx(iit.phi(state_by_node(counts), version).phi[states].mean())
    assert mean.by_mechanism.sum() == pytest.approx(mean.phi[0], abs=1e-5)
    assert mean.phi[0] > 0


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 15), min_size=2, max_size=120), st.integers(0, 2**32))
def test_a_surrogate_keeps_each_nodes_own_transitions(states, key):
    states = np.array(states)
    shuffled = surrogate(states, 4, np.uint64(key))
    for node in range(4):
        own, theirs = (count_transitions(one >> node & 1, 1) for one in (states, shuffled))
        assert (own == theirs).all()


def test_a_surrogate_breaks_coupling_so_a_coupled_series_has_excess():
    random, states = np.random.default_rng(0), [0]
    for _ in range(999):  # each node follows the parity of the others, nine times in ten
        others = [(states[-1] & ~(1 << node)).bit_count() % 2 for node in range(4)]
        states.append(int((others ^ (random.uniform(size=4) < 0.1)) @ [1, 2, 4, 8]))
    states = np.array(states)
    phi = mean_phi(count_transitions(states, 4)[None], np.bincount(states)[None], "4.0").phi[0]
    (series,) = series_of(states[None], np.array([len(states)]), 4, 1)
    assert phi > 2 * Networks([series], Method(surrogates=5), [(0,)]).surrogate_phi("4.0")[0]


def test_independent_nodes_have_phi_but_no_excess():
    phi, gap = excess.phi_and_excess(50, "4.0", 150)
    error = gap.std() / np.sqrt(150)
    assert abs(gap.mean()) < 3 * error < phi.mean() / 2
