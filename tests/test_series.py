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
        (pd.DataFrame({"a": [1], "b": ["x"]}), {}, r"got shape \(1, 1\).*or text: 'b'"),
        (ring(70, 3), {"surrogates": True}, "surrogates: must be a number"),
        (ring(70, 3), {"surrogates": -1}, "surrogates: input should be greater than or equal to 0"),
        (ring(70, 3), {"nodes": 2.5}, "nodes: input should be a valid integer"),
        (ring(70, 3), {"drop": [0]}, "no column '0'"),
        (np.ma.masked_less(ring(70, 3), -2), {}, "masked"),
        (NOISY * 2, {}, "row 1: .* is not a probability"),
        (NOISY[:7], {}, r"2\^n rows.*say --series"),
        (chain_of(NOISY).T, {}, "so transpose it"),
        (NOISY, {"surrogates": 3}, "need a series"),
        (NOISY, {"versions": "5.0"}, "versions: input should be '3.0'"),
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


@pytest.mark.parametrize("version", ["3.0", "4.0", "4.0-2026"])
def test_a_series_gives_the_mean_of_its_states_complexes(version):
    values = ring(600, 3)
    found = series.phi(values, versions=version, system="complex", surrogates=2)
    states = (values > values.mean(axis=0)) @ [1, 2, 4]
    each, whole = iit.maximal_complex(found.tpm, version), series.phi(values, versions=version)
    one = found.versions[version]
    assert one.phi == pytest.approx(each.phi[states].mean()) and one.excess_phi < one.phi
    assert one.phi_s_zero == pytest.approx((each.nodes[states] == 0).mean())
    zero = (iit.phi(found.tpm, version).system_phi[states] == 0).mean()
    assert whole.versions[version].phi_s_zero == pytest.approx(zero)
    assert found.structures()[0].nodes == each.nodes[np.bincount(states).argmax()]


def test_the_command_marks_ties_and_unfolds_a_state(tomphi, tmp_path):  # noqa: F811
    pd.DataFrame(GATES, columns=["OR", "AND", "XOR"]).to_csv(tpm := tmp_path / "a.csv", index=False)
    np.savetxt(cm := tmp_path / "cm.csv", 1 - np.eye(3), "%d", ",")
    out = tomphi("phi", tpm, "--cm", cm, "--state", "100").out
    for version in ("3.0", "4.0"):
        wanted = iit.structure(GATES, 1, version, cm=1 - np.eye(3), labels=["OR", "AND", "XOR"])
        assert str(wanted) in out
    assert all(text in out for text in ("1.916666*", "least, over ties", "Time with φ_s = 0"))
    np.save(noisy := tmp_path / "noisy.npy", NOISY)
    assert "*" not in tomphi("phi", noisy, "--version", "4.0").out

    words = ["phi", noisy, "--version", "4.0-2026", "--system", "complex", "--state", "011"]
    listed = json.loads(tomphi(*words, "--json", "--figure", tmp_path / "a.svg").out)
    wanted = iit.complexes(NOISY, "011", "4.0-2026")
    assert [one["phi"] for one in listed["structures"]] == [one.phi for one in wanted]
    assert listed["versions"]["4.0-2026"]["complex_by_state"][6] == wanted[0].nodes
    assert "<svg" in (tmp_path / "a.svg").read_text()
    assert f"Complex 1 of {len(wanted)}" in tomphi(*words).out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--figure b.png", "name a --version"),
        ("--version 4.0 --figure b.doc", "must end in .png"),
        ("--version 4.0 --figure old.png", "nothing is overwritten"),
        ("--version 4.0-2026 --system complex --figure b.png", "no complex to draw"),
        ("--state 010", "no state leads to"),
        ("--state 1", "3 values of 0 and 1"),
        ("--cm cm.npy", "cm[1, 0] is 0"),
        ("--cm cm.npy --series", "cm needs a TPM"),
    ],
)
def test_the_command_refuses_what_it_cannot_unfold(tomphi, tmp_path, monkeypatch, words, message):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", GATES)
    np.save("cm.npy", np.triu(np.ones((3, 3))))
    (tmp_path / "old.png").write_text("kept")
    assert message in tomphi("phi", "a.npy", *words.split()).err
    assert (tmp_path / "old.png").read_text() == "kept" and not list(tmp_path.glob("b.*"))


def test_a_long_table_is_a_tpm_only_if_nothing_else_explains_it():
    fractions = np.random.default_rng(0).random((128, 7))
    assert series.phi(fractions, versions="4.0").form == "state-by-node"
    assert series.phi(fractions[:100], versions="4.0").form == "series"
    with pytest.raises(InputError, match=r"TPM of 128 states.*--tpm.*--series"):
        series.phi(fractions.round(), versions="4.0")
    assert series.phi(fractions.round(), versions="4.0", tpm=False).form == "series"
