"""The information measures against other implementations, known cases and their properties.

`recorded.json` holds hoi's and antropy's values, from `tools/record_information.py`.
"""

import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score

from tomphi.measures.decomposition import revised_phi, synergy
from tomphi.measures.information import delayed_information, entropy_rate, phi_star
from tomphi.measures.lempel_ziv import complexity
from tomphi.network.transitions import count_transitions, with_prior

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MEASURES = [delayed_information, entropy_rate, phi_star, synergy, revised_phi]
RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())["cases"]


def networks(nodes, number):
    """From one transition to many, some of them far more frequent; a third have a constant node."""
    rng = np.random.default_rng(nodes)
    size = 2**nodes
    counts = np.zeros((number, size, size), np.int64)
    for index, network in enumerate(counts):
        cells = rng.integers(size, size=(2, int((4 * size**2) ** rng.random())))
        if index % 3 == 2:
            cells |= 1
        np.add.at(network, tuple(cells), rng.geometric(rng.choice([1, 0.3, 0.001]), cells.shape[1]))
    return counts


def of_rule(next_states):
    return np.eye(len(next_states), dtype=int)[None, next_states]


def plain_phi_star(counts):
    """Equation 20 of Oizumi et al. 2016 as it stands, with scipy's search over log β."""
    joint = counts / counts.sum()
    before, after = joint.sum(axis=1), joint.sum(axis=0)
    model = np.ones_like(joint)
    for node in range(len(joint).bit_length() - 1):
        on = np.arange(len(joint)) >> node & 1
        for was, becomes in itertools.product([0, 1], repeat=2):
            cells = np.ix_(on == was, on == becomes)
            model[cells] *= joint[cells].sum() / (joint[on == was].sum() or 1)
    with np.errstate(divide="ignore"):
        log_model, log_before = np.log(model), np.log(before)[:, None]

    def loss(log_beta):
        beta = math.exp(log_beta)
        normalisers = logsumexp(log_before + beta * log_model[:, after > 0], axis=0)
        return after[after > 0] @ normalisers - beta * joint[joint > 0] @ log_model[joint > 0]

    # I*(β) is flat at both ends, where one search could lose its way.
    ranges = [(-25, 0), (0, 3), (3, 14)]
    least = min(minimize_scalar(loss, bounds=bounds).fun for bounds in ranges)
    return (mutual_info_score(None, None, contingency=counts) + min(least, loss(0))) / math.log(2)


def plain_phrases(states):
    text, start, phrases = bytes(states.tolist()), 0, 0
    for end in range(1, len(text) + 1):
        if text[start:end] not in text[: end - 1] or end == len(text):
            start, phrases = end, phrases + 1
    return phrases


def normalised(phrases, length, nodes):
    return pytest.approx(phrases * math.log(length, 2**nodes) / length)


@pytest.mark.parametrize("nodes", [2, 3, 4, 8])
def test_information_and_entropy_rate_are_scikit_learns(nodes):
    counts = networks(nodes, 12)
    shared = np.array([mutual_info_score(None, None, contingency=c) for c in counts]) / math.log(2)
    after = entropy(counts.sum(axis=1), base=2, axis=1)
    assert delayed_information(counts) == pytest.approx(shared, abs=1e-12)
    assert entropy_rate(counts) == pytest.approx(after - shared, abs=1e-12)


@pytest.mark.parametrize(("nodes", "number"), [(2, 30), (3, 20), (4, 20), (6, 3)])
def test_phi_star_is_the_plain_formulas(nodes, number):
    counts = networks(nodes, number)
    assert phi_star(counts) == pytest.approx([plain_phi_star(c) for c in counts], abs=1e-7)


@pytest.mark.parametrize("case", RECORDED)
def test_the_recorded_values_of_hoi_and_antropy(case):
    states, nodes = np.array(list(bytes.fromhex(case["states"]))), case["nodes"]
    counts = count_transitions(states, nodes)[None]
    # hoi computes in single precision.
    assert synergy(counts) == pytest.approx([case["synergy"]], abs=1e-5)
    assert revised_phi(counts) == pytest.approx([case["revised_phi"]], abs=1e-5)
    assert complexity(states, nodes) == normalised(case["phrases"], len(states), nodes)


KNOWN = {  # the values of MEASURES
    "no transitions": (np.zeros((1, 4, 4), int), [0, 0, 0, 0, 0]),
    "constant": (np.diag([0, 0, 9, 0])[None], [0, 0, 0, 0, 0]),
    "noise": (np.ones((1, 4, 4), int), [0, 2, 0, 0, 0]),
    "each node copies itself": (of_rule([0, 1, 2, 3]), [2, 0, 0, 2, 0]),
    "each node copies the other": (of_rule([0, 2, 1, 3]), [2, 0, 2, 2, 2]),
    "one bit, held by both": (np.diag([1, 0, 0, 1])[None], [1, 0, 0, 0, 0]),
    "both become their XOR": (of_rule([0, 3, 3, 0]), [1, 0, 1, 0, 1]),
    "only the XOR is kept": (of_rule([0, 1, 1, 0]) + of_rule([3, 2, 2, 3]), [1, 1, 1, 1, 1]),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_cases(name):
    counts, expected = KNOWN[name]
    assert [measure(counts)[0] for measure in MEASURES] == pytest.approx(expected, abs=1e-12)


def test_independent_nodes_integrate_nothing():
    a, b, c = np.random.default_rng(0).integers(1, 30, size=(3, 1, 2, 2))
    counts = np.kron(np.kron(a, b), c)
    assert delayed_information(counts) == pytest.approx(sum(map(delayed_information, (a, b, c))))
    assert phi_star(counts) == pytest.approx([0], abs=1e-12)
    assert revised_phi(counts) == pytest.approx([0], abs=1e-12)


@pytest.mark.parametrize("nodes", range(2, 9))
def test_values_are_finite_and_within_bounds(nodes):
    counts = networks(nodes, 300 if nodes < 5 else 6)
    delayed, rate, star, *_ = values = np.array([measure(counts) for measure in MEASURES])
    assert values.dtype == np.float64 and np.isfinite(values).all()
    assert ((star >= 0) & (star <= delayed)).all()
    assert ((rate >= 0) & (delayed + rate <= nodes + 1e-12)).all()


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(("nodes", "number"), [(2, 30), (4, 140), (6, 10)])
def test_a_value_does_not_depend_on_the_batch(measure, nodes, number):
    counts = networks(nodes, number)
    alone = [measure(network[None])[0] for network in counts]
    assert measure(counts).tolist() == alone
    assert measure(np.asfortranarray(counts[::-1])).tolist() == alone[::-1]
    assert measure(counts[:0]).shape == (0,)


@pytest.mark.parametrize("measure", MEASURES)
def test_names_of_nodes_and_states_and_the_scale_of_counts_change_nothing(measure):
    counts = networks(4, 60)
    states = np.arange(16)
    renamed = (states >> 1 | (states & 1) << 3) ^ 0b0101
    assert measure(counts[:, renamed][:, :, renamed]) == pytest.approx(measure(counts), abs=1e-10)
    smoothed = with_prior(counts, 0.1)
    assert measure(smoothed * 1e-9) == pytest.approx(measure(smoothed), abs=1e-10)


@pytest.mark.parametrize("nodes", [1, 2, 4, 8])
def test_lempel_ziv_is_the_plain_definitions(nodes):
    rng = np.random.default_rng(nodes)
    for length in [2, 3, 4, *rng.integers(5, 400, size=60)]:
        states = np.resize(rng.integers(2**nodes, size=rng.integers(1, 9)), length)
        noisy = rng.random(length) < rng.choice([0, 0.05, 1])
        states[noisy] = rng.integers(2**nodes, size=noisy.sum())
        assert complexity(states, nodes) == normalised(plain_phrases(states), length, nodes)


def test_lempel_ziv_of_known_series():
    phrases = ["0", "001", "10", "100", "1000", "101"]
    assert complexity(np.array([int(bit) for bit in "".join(phrases)]), 1) == normalised(6, 16, 1)
    assert complexity(np.full(100_000, 5, np.uint8), 4) == normalised(2, 100_000, 4)
    assert complexity(np.arange(100_000) % 16, 4) == normalised(17, 100_000, 4)
    assert 0.9 < complexity(np.random.default_rng(0).integers(16, size=100_000), 4) < 1
    assert complexity(np.array([3]), 4) == complexity(np.array([], int), 4) == 0


@pytest.mark.parametrize("state", [-1, 16])
def test_lempel_ziv_refuses_a_state_that_the_nodes_cannot_have(state):
    with pytest.raises(ValueError, match="between 0 and 15"):
        complexity(np.array([0, state]), 4)
