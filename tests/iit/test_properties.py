"""What must hold of any network, on seeded ones of every size."""

import numpy as np
import pytest

from tomphi import iit
from tools import networks

SIZES = [("3.0", n) for n in range(2, 6)] + [("4.0", n) for n in range(2, 7)] + [("4.0-2026", 4)]
every_size = pytest.mark.parametrize(("version", "nodes"), SIZES)
pytestmark = pytest.mark.xdist_group("iit")


def family_batch(nodes):
    seeds = 10 if nodes < 5 else 1
    return np.array([t for seed in range(seeds) for t in networks.families(nodes, seed).values()])


def assert_identical(a, b, where=...):
    for name in a.arrays():
        np.testing.assert_array_equal(getattr(a, name)[where], getattr(b, name)[where], name)


@every_size
def test_shares_sum_to_phi_in_exactly_the_reachable_states(version, nodes):
    tpms = family_batch(nodes)
    result = iit.phi(tpms, version)
    reachable = np.array([networks.reachable(tpm) for tpm in tpms])
    assert not reachable.all()
    for name in ("phi", "system_phi", "by_mechanism", "mechanism_phi"):
        values = getattr(result, name)
        assert np.isnan(values[~reachable]).all()
        assert (values[reachable] >= 0).all()
    assert not result.tied[~reachable].any()
    assert (result.by_mechanism[reachable][:, 0] == 0).all()
    np.testing.assert_allclose(result.by_mechanism.sum(axis=-1), result.phi, rtol=1e-12)


@pytest.mark.parametrize("compute", [iit.phi, iit.maximal_complex])
@pytest.mark.parametrize("version", ["3.0", "4.0"])
def test_workers_change_no_bit(version, compute):
    tpms = family_batch(4).reshape(10, 12, 16, 4)
    states = np.random.default_rng(0).random(tpms.shape[:-1]) < 0.7
    assert_identical(compute(tpms, version, states, workers=3), compute(tpms, version, states))


@every_size
def test_a_state_does_not_depend_on_what_is_computed_beside_it(version, nodes):
    tpms = family_batch(nodes)[:12]
    tpms = np.concatenate([tpms, tpms[:3]])
    together = iit.phi(tpms, version)
    states = np.random.default_rng(0).random(tpms.shape[:2]) < 0.3
    some = iit.phi(tpms[::-1], version, states[::-1])
    some = iit.PhiResult(**{name: values[::-1] for name, values in some.arrays().items()})
    assert_identical(some, together, states)
    assert np.isnan(some.phi[~states]).all()
    np.testing.assert_array_equal(iit.phi(tpms[6], version).phi, together.phi[6])


@every_size
def test_renaming_nodes_and_their_values_renames_the_result(version, nodes):
    rng = np.random.default_rng(nodes)
    tpm = rng.random((2**nodes, nodes))
    renamed, mask, state = networks.renamed(tpm, np.roll(np.arange(nodes), 1), np.arange(nodes) % 2)
    a, b = iit.phi(tpm, version), iit.phi(renamed, version)
    close = {"rtol": 1e-9, "atol": 2e-6 if version == "3.0" else 1e-12}
    np.testing.assert_allclose(b.mechanism_phi[state][:, mask], a.mechanism_phi, **close)
    if version != "3.0":  # IIT 3.0 breaks ties between purviews by the nodes' numbers
        np.testing.assert_allclose(b.by_mechanism[state][:, mask], a.by_mechanism, **close)
        np.testing.assert_allclose(b.system_phi[state], a.system_phi, **close)


@pytest.mark.parametrize(("version", "low", "high"), [("3.0", 2, 3), ("4.0", 3, 3), ("4.0", 2, 4)])
def test_two_separate_networks_keep_their_mechanisms_and_are_not_integrated(version, low, high):
    rng = np.random.default_rng(1)
    first, second = rng.random((2**low, low)), rng.random((2**high, high))
    upper, lower = np.divmod(np.arange(2 ** (low + high)), 2**low)
    both = iit.phi(networks.side_by_side(first, second), version)
    a, b = iit.phi(first, version), iit.phi(second, version)
    expected = np.zeros_like(both.mechanism_phi)
    expected[:, : 2**low] = a.mechanism_phi[lower]
    expected[:, :: 2**low] = b.mechanism_phi[upper]
    assert not both.system_phi.any()
    # In IIT 4.0 the pair may specify other states than its halves do, and so keep other
    # distinctions. None of them spans the two, and most states keep the same.
    mechanism = np.arange(2 ** (low + high))
    assert not both.mechanism_phi[:, (mechanism % 2**low > 0) & (mechanism >= 2**low)].any()
    same = ((both.mechanism_phi > 0) == (expected > 0)).all(axis=1)
    assert same.all() if version == "3.0" else same.mean() > 0.5
    np.testing.assert_allclose(both.mechanism_phi[same], expected[same], atol=1e-12)
    if version == "4.0":
        np.testing.assert_allclose(both.phi[same], (a.phi[lower] + b.phi[upper])[same], rtol=1e-9)


@every_size
def test_probabilities_next_to_0_and_1_give_finite_values(version, nodes):
    edges = [0, 5e-324, 1e-300, 1e-160, 1e-17, 1e-9, 0.5, 1 - 1e-9, 1 - 1e-16, 1]
    tpms = np.random.default_rng(2).choice(edges, (20 if nodes < 5 else 2, 2**nodes, nodes))
    result = iit.phi(tpms, version)
    computed = ~np.isnan(result.phi)
    assert computed.any()
    assert np.isfinite(result.by_mechanism[computed]).all()
    np.testing.assert_allclose(result.by_mechanism.sum(axis=-1), result.phi, rtol=1e-12)
