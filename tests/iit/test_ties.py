"""The range of Φ over tied choices, which no renaming or flipping of nodes may change."""

import numpy as np
import pytest

from tomphi import iit
from tomphi.iit.iit4.workspace import WORKSPACE
from tomphi.iit.memory import scratch
from tools import networks

pytestmark = pytest.mark.xdist_group("iit")


def some_networks(kind):
    if kind == "counted":
        return networks.read_counts(networks.COUNTS)[0]
    return np.array([tpm for seed in range(3) for tpm in networks.families(kind, seed).values()])


@pytest.mark.parametrize("compute", [iit.phi, iit.maximal_complex])
@pytest.mark.parametrize("version", ["4.0", "4.0-2026"])
@pytest.mark.parametrize("kind", ["counted", 3, 4, 5])
def test_renaming_and_flipping_move_phi_only_within_a_range_that_stays(kind, version, compute):
    tpms, rng = some_networks(kind), np.random.default_rng(0)
    first, n, moved = compute(tpms, version), tpms.shape[-1], 0
    own = np.isfinite(first.phi)
    assert (first.phi_min <= first.phi)[own].all() and (first.phi <= first.phi_max)[own].all()
    assert (first.phi_min == first.phi_max)[own & ~first.tied].all()
    for flips in (np.ones(n, int), rng.integers(2, size=n)):
        order = rng.permutation(n)
        each = [networks.renamed(tpm, order, flips) for tpm in tpms]
        other, states = compute(np.array([tpm for tpm, _, _ in each]), version), each[0][2]
        for name in ("phi_min", "phi_max"):
            np.testing.assert_allclose(vars(other)[name][:, states], vars(first)[name], 1e-9, 1e-12)
        moved += (np.abs(other.phi[:, states] - first.phi) > 0.1 * first.phi).sum()
    assert moved or compute is iit.maximal_complex


def test_with_too_many_choices_to_try_the_range_is_bounds_that_stay_too():
    for seed in range(40):
        tpm = networks.families(5, seed)["symmetric"]
        state = np.flatnonzero(networks.reachable(tpm))[0]
        first, w = iit.structure(tpm, state), scratch("iit4", WORKSPACE)[0]
        if w["readings"][: w["distinctions"]].prod(dtype=float) > 4096:
            break
    assert seed < 39 and first.phi_min < first.phi < first.phi_max
    other, _, states = networks.renamed(tpm, np.array([3, 0, 4, 2, 1]), np.array([1, 0, 0, 1, 1]))
    second = iit.structure(other, states[state])
    assert (second.phi_min, second.phi_max) == pytest.approx((first.phi_min, first.phi_max))


def test_iit3_has_no_range():
    tpm = networks.families(3, 0)["generic"]
    for found in (iit.phi(tpm, "3.0"), iit.maximal_complex(tpm, "3.0")):
        assert np.isnan([found.phi_min, found.phi_max]).all()
