"""The two tests' moments against every case counted out, and their size and power."""

from collections import Counter
from itertools import pairwise, permutations, product

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from tomphi.network import independence, markov
from tomphi.network.transitions import assumptions
from tools.calibration import chains


def same_counts(states):
    """Every series with this start and these transition counts."""

    def walk(path, left):
        if not left.total():
            yield path
        for a, b in +left:
            if a == path[-1]:
                yield from walk([*path, b], left - Counter([(a, b)]))

    return list(walk(states[:1], Counter(pairwise(states))))


@pytest.mark.parametrize("seed", range(8))
def test_the_markov_tests_means_are_those_of_all_series_with_the_same_counts(seed):
    random = np.random.default_rng(seed)
    states = random.choice(4, 14, p=random.dirichlet([4] * 4)).tolist()
    found = np.array([markov.moments(np.array(one), 2) for one in same_counts(states)])
    chi2, mean, _, agreement, _ = found.T
    assert len(found) > 10 and chi2.std() > 0.1 and agreement.std() > 0.1
    assert mean == pytest.approx(chi2.mean()) and agreement.mean() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("rows", "columns"), [("aabbb", "xyyzz"), ("abbccc", "xxxxyz")])
def test_a_tables_variance_is_that_of_all_its_shuffles(rows, columns):
    def chi2(order):
        cells = Counter(zip(rows, order, strict=True))
        table = [[cells[a, c] for c in set(columns)] for a in set(rows)]
        return chi2_contingency(table, correction=False).statistic

    sums = tuple(sum(1 / n for n in Counter(one).values()) for one in (rows, columns))
    found = markov._shuffled_variance(float(len(rows)), len(set(rows)), len(set(columns)), sums)
    assert found == pytest.approx(np.var([chi2(order) for order in set(permutations(columns))]))


@pytest.mark.parametrize("nodes", [("00011", "01111"), ("00111", "00011", "01111"), ("011",) * 4])
def test_the_independence_tests_moments_are_those_of_all_shuffles_of_each_node(nodes):
    size, statistics = 2 ** len(nodes), []
    for shuffled in product(*(set(permutations(one)) for one in nodes)):
        counts = np.zeros((size, size))
        counts[1] = np.bincount(
            2 ** np.arange(len(nodes)) @ np.array(shuffled, int), minlength=size
        )
        chi2, mean, variance = independence.moments(counts)
        table = counts[1].reshape((2,) * len(nodes))
        assert chi2 == pytest.approx(chi2_contingency(table, correction=False).statistic, abs=1e-9)
        statistics.append(chi2)
    assert (mean, variance) == pytest.approx((np.mean(statistics), np.var(statistics)))


@pytest.mark.parametrize("total", [1e4, 1e6, 1e8])
def test_in_long_series_the_independence_test_is_pearsons(total):
    counts = np.zeros((8, 8))
    counts[3] = np.random.default_rng(0).multinomial(total, [1 / 8] * 8)
    expected = chi2_contingency(counts[3].reshape(2, 2, 2)).pvalue
    assert independence.p_value(counts) == pytest.approx(expected, abs=1e-3)
    assert np.isnan(independence.p_value(total * np.eye(8)))


def test_flipping_or_renaming_nodes_changes_no_p():
    (states,) = chains.walks(chains.coupled, 3, 120, 1)
    renamed = (states >> 1 | (states & 1) << 2) ^ 5
    assert assumptions(renamed, 3).p == pytest.approx(assumptions(states, 3).p, rel=1e-9)


@pytest.mark.parametrize("nodes", chains.NODES)
def test_the_default_markov_test_rejects_3_to_8_percent_of_markov_chains(nodes):
    for kind, points in product(chains.CHAINS, chains.POINTS):
        series = chains.walks(kind, nodes, points, 1000)
        assert 0.03 <= chains.rejected(series, nodes, "moments") <= 0.08, (kind, points)


def test_the_independence_test_has_its_size_and_each_test_finds_its_fault():
    sound = chains.walks(chains.coupled, 4, 250, 1000)
    assert 0.03 <= chains.rejected(sound, 4, "independence") <= 0.08
    for test, fault in (("moments", "memory"), ("independence", "common")):
        assert (
            chains.rejected(chains.walks(chains.coupled, 4, 1000, 100, **{fault: 0.4}), 4, test)
            > 0.9
        )
