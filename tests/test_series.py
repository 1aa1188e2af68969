import json

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from tests.studies.phi.corpus.conftest import tomphi  # noqa: F401
from tomphi import iit, series
from tomphi.errors import InputError

# Oizumi, Albantakis and Tononi (2014): A = OR, B = AND, C = XOR of the other two.
STATES = [[state >> node & 1 for node in range(3)] for state in range(8)]
GATES = np.array([[b | c, a & c, a ^ b] for a, b, c in STATES], dtype=float)
NOISY = np.random.default_rng(1).uniform(0.1, 0.9, (8, 3))


def ring(length, channels, seed=0):
    """Each channel follows its neighbour."""
    values = np.random.default_rng(seed).normal(size=(length, channels))
    for time in range(1, length):
        values[time] += 0.7 * np.roll(values[time - 1], 1)
    return values


def chain_of(tpm):
    return np.array([[np.prod(np.where(on, row, 1 - row)) for on in STATES] for row in tpm])


@pytest.mark.parametrize("channels", [3, 12])
def test_a_series_gives_what_the_formulas_give(channels):
    values = ring(600, channels)
    nodes = values if channels == 3 else PCA(4, svd_solver="full").fit_transform(values)
    on = nodes > nodes.mean(axis=0)
    states = np.array([int("".join("01"[int(bit)] for bit in row[::-1]), 2) for row in on])
    tpm = np.array([on[1:][states[:-1] == state].mean(axis=0) for state in range(2 ** len(on.T))])
    found = series.phi(values)
    np.testing.assert_allclose(found.tpm, tpm)
    for version, one in found.versions.items():
        each = iit.phi(tpm, version)
        assert one.phi == pytest.approx(each.phi[states].mean())
        np.testing.assert_allclose(one.by_mechanism, each.by_mechanism[states].mean(axis=0))
    first, last = nodes[0], nodes[-1]
    np.testing.assert_allclose(
        found.span_representation, np.r_[first, last, first * last, first - last]
    )


def noisy_copies(lag, seed):
    """Each node copies its neighbour of `lag` steps before, wrongly three times in ten."""
    bits = np.random.default_rng(seed).random((1500, 3)) < 0.3
    for time in range(lag, len(bits)):
        bits[time] ^= bits[time - lag, [2, 0, 1]]
    return bits


def test_the_assumptions_hold_for_markov_chains_and_not_for_longer_memory():
    def runs(lag):
        return [series.phi(noisy_copies(lag, seed), versions="4.0") for seed in range(20)]

    markov = runs(1)  # at the 5% level, fewer than 17 has a chance of 1 in 60
    assert sum(run.p > 0.05 for run in markov) >= 17
    assert sum(run.independence_p > 0.05 for run in markov) >= 17
    assert all(run.assumptions_hold == (min(run.p, run.independence_p) > 0.05) for run in markov)
    assert not any(run.assumptions_hold for run in runs(2))


def test_identical_channels_pass_the_papers_limit_on_d_and_fail_the_test():
    found = series.phi(np.tile(noisy_copies(1, 0)[:, :1], 4), versions="4.0")
    assert found.d < 100 and found.independence_p < 1e-9 and not found.assumptions_hold


def test_coupling_is_what_exceeds_the_surrogates():
    found = series.phi(noisy_copies(1, 0), versions="3.0", surrogates=5).versions["3.0"]
    assert 0.8 < found.excess_phi / found.phi < 1


def test_standardising_removes_the_channels_units():
    values = ring(300, 8)
    plain, scaled = (
        series.phi(one, standardize=True, versions="4.0") for one in (values, values * range(1, 9))
    )
    np.testing.assert_array_equal(plain.tpm, scaled.tpm)


def test_the_published_network_as_a_tpm():
    found = series.phi(GATES, versions="3.0")
    assert found.versions["3.0"].states.phi[1] == pytest.approx(1.916665, abs=1e-5)
    late = [np.linalg.matrix_power(chain_of(GATES), steps) for steps in range(60, 120)]
    assert found.weights == pytest.approx(np.mean(late, axis=(0, 1)))


def test_every_form_of_a_tpm_gives_the_same_stationary_mean():
    chain = chain_of(NOISY)
    values, vectors = np.linalg.eig(chain.T)
    stationary = vectors[:, values.real.argmax()].real
    expected = stationary @ iit.phi(NOISY, "4.0").phi / stationary.sum()
    axes = np.array([[[NOISY[a + 2 * b + 4 * c] for c in (0, 1)] for b in (0, 1)] for a in (0, 1)])
    for form in (NOISY, chain, axes):
        assert series.phi(form, versions="4.0").versions["4.0"].phi == pytest.approx(expected)
    assert series.phi(chain, versions="4.0").d == pytest.approx(0, abs=1e-6)


def test_counts_give_the_network_and_distance_of_their_series():
    values = ring(200, 3)
    states = (values > values.mean(axis=0)) @ [1, 2, 4]
    counts = pd.crosstab(states[:-1], states[1:]).to_numpy()
    whole, counted = (series.phi(one, versions="4.0") for one in (values, counts))
    np.testing.assert_array_equal(counted.tpm, whole.tpm)
    assert (counted.form, counted.d) == ("transition counts", pytest.approx(whole.d))
    np.testing.assert_allclose(counted.weights, np.bincount(states[:-1]) / 199)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.r_[ring(70, 3), [[0, np.nan, 0]]], {}, r"index \[70, 1\] is missing"),
        (np.c_[ring(70, 2), np.ones(70)], {}, "channel '3' never changes"),
        (np.tile(ring(70, 2), 4), {}, "fewer than 4 directions"),
        (ring(70, 3), {"nodes": 4}, "3 channels cannot give 4 nodes"),
        (ring(70, 9), {"nodes": 9}, "limited to"),
        (np.arange(9.0), {}, "expected time by channels"),
        ([[1, 2], [3]], {}, "expected an array"),
        (pd.DataFrame({"a": [1], "b": ["x"]}), {}, "'b' does not hold numbers"),
        (NOISY * 2, {}, "row 1: .* is not a probability"),
        (NOISY[:7], {}, r"2\^n rows.*say --series"),
        (chain_of(NOISY).T, {}, "so transpose it"),
        (NOISY, {"surrogates": 3}, "need a series"),
        (NOISY, {"versions": "5.0"}, "version: expected"),
    ],
)
def test_bad_data_is_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        series.phi(data, **options)


def test_the_command_gives_what_the_function_gives(tomphi, tmp_path):  # noqa: F811
    frame = pd.DataFrame(ring(100, 4), columns=["V1", "V2", "PFC", "noise"])
    frame.rename_axis("time").to_csv(tmp_path / "a.csv", sep=";", decimal=",")
    arguments = ["phi", tmp_path / "a.csv", "--columns", "v1,V2,PFC"]
    expected = series.phi(frame[["V1", "V2", "PFC"]])
    assert json.loads(tomphi(*arguments, "--json").out) == expected.plain()
    out = tomphi(*arguments).out
    assert f"{expected.versions['4.0'].phi:.6f}" in out
    assert "V1 + PFC" in out


def test_rows_labelled_in_another_order_are_refused(tomphi, tmp_path):  # noqa: F811
    labels = ["".join(map(str, state)) for state in STATES]
    table = pd.DataFrame(GATES, columns=list("ABC"))
    table.set_axis(labels).rename_axis("state").to_csv(tmp_path / "right.csv")
    table.set_axis(sorted(labels)).rename_axis("state").to_csv(tmp_path / "wrong.csv")
    assert "unreachable" in tomphi("phi", tmp_path / "right.csv").out
    assert "line 3: expected the state 100" in tomphi("phi", tmp_path / "wrong.csv").err
