import os
import subprocess
import sys

import numpy as np
import pytest

from tests.conftest import ROOT
from tomphi import iit
from tomphi.errors import InputError
from tomphi.iit import limits, subsets
from tomphi.iit.iit3 import workspace

TPM = np.array([[0.1, 0.3], [0.2, 0.9], [0.8, 0.5], [0.6, 1.0]])
pytestmark = pytest.mark.xdist_group("iit")


def with_entry(value):
    tpms = np.array([TPM, TPM])
    tpms[1, 2, 0] = value
    return tpms


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tpm": with_entry(1.01)}, r"tpm\[1, 2, 0\]: node 0 after state 2 is 1.01"),
        ({"tpm": with_entry(-0.5)}, "is -0.5, not a probability"),
        ({"tpm": with_entry(np.nan)}, "is nan, not a probability"),
        ({"tpm": np.eye(4)}, "state-by-state matrix must be converted"),
        ({"tpm": TPM.T}, r"got \(2, 4\)"),
        ({"tpm": 0.5}, "expected shape"),
        ({"tpm": []}, "expected shape"),
        ({"tpm": [[0, 1], [1]]}, "expected an array of probabilities"),
        ({"tpm": "tpm.csv"}, "expected an array of probabilities"),
        ({"tpm": TPM + 0j}, "complex"),
        ({"tpm": [[0.5], [0.5]]}, "at least 2 nodes"),
        (
            {"tpm": np.zeros((128, 7))},
            r"3.0 is limited to 6 nodes, got 7.*estimated 64 seconds",
        ),
        ({"tpm": np.zeros((512, 9)), "version": "4.0"}, "4.0 is limited to 8 nodes, got 9"),
        ({"tpm": np.zeros((2**17, 17))}, "a network is limited to 16 nodes, got 17"),
        ({"tpm": np.full((2, 2, 2, 3, 2), 0.4)}, "pairs that sum to 1"),
        ({"cm": np.ones((3, 3))}, r"cm: expected a 2 by 2 matrix of 0 and 1, got shape \(3, 3\)"),
        ({"cm": [[1, 0.5], [1, 1]]}, "matrix of 0 and 1, got other values"),
        ({"cm": [[1, 0], [1, 1]]}, r"cm\[0, 1\] is 0, but in the TPM node 0 moves .* up to 0.6"),
        ({"version": 3.0}, "version: expected '3.0' or '4.0' or '4.0-2026', got 3.0"),
        ({"engine": "jax"}, "engine: expected 'native' or 'pyphi'"),
        ({"workers": 0}, "workers: expected a whole number from 1, got 0"),
        ({"workers": 2, "engine": "pyphi"}, "only the native engine takes more than 1"),
        ({"states": [0, 1, 2, 3]}, "boolean mask"),
        ({"states": [True]}, r"shape \(4,\), got shape \(1,\)"),
        ({"states": np.ones((3, 4), dtype=bool)}, r"got shape \(3, 4\)"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        iit.phi(**{"tpm": TPM, **arguments})


@pytest.mark.parametrize("nodes", [9, 64, 10**9])
def test_any_size_past_the_limit_gets_an_estimate(nodes):
    for version in limits.MAX_NODES:
        with pytest.raises(
            InputError, match=r"estimated [\d.e+]+ (seconds|minutes|hours|days|years)"
        ):
            limits.check_nodes(version, nodes)


def test_the_limits_are_those_that_the_workspaces_hold():
    assert limits.MAX_NODES == {
        "3.0": workspace.NODES,
        "4.0": subsets.NODES,
        "4.0-2026": subsets.NODES,
    }


@pytest.mark.parametrize("version", ["3.0", "4.0"])
def test_any_layout_and_batch_shape_is_taken(version):
    expected = iit.phi(TPM, version).phi
    rounded_up = TPM + 2e-16 * (TPM == 1)
    for tpm in (TPM.tolist(), np.asfortranarray(TPM), TPM.astype(">f8"), rounded_up):
        np.testing.assert_array_equal(iit.phi(tpm, version).phi, expected)
    result = iit.phi(np.broadcast_to(TPM, (2, 3, 4, 2)), version, [True, False, True, True])
    assert result.by_mechanism.shape == (2, 3, 4, 4)
    np.testing.assert_array_equal(result.phi[1, 2], np.where([1, 0, 1, 1], expected, np.nan))
    assert iit.phi(np.empty((0, 4, 2)), version).by_mechanism.shape == (0, 4, 4)


@pytest.mark.parametrize("nodes", [2, 3, 4])
def test_pyphis_arrays_with_an_axis_for_each_node_are_one_network(nodes):
    """At four nodes, the one with P(off) beside P(on) has the shape of a batch of 16 networks."""
    tpm = np.random.default_rng(nodes).random((2**nodes, nodes))
    axes = np.empty((2,) * nodes + (nodes,))
    for state in np.ndindex(axes.shape[:-1]):
        axes[state] = tpm[sum(value << node for node, value in enumerate(state))]
    for form in (axes, np.stack([1 - axes, axes], axis=-1)):
        np.testing.assert_array_equal(iit.phi(form, "4.0").phi, iit.phi(tpm, "4.0").phi)
    assert iit.phi(np.broadcast_to(TPM, (2, 2, 2, 2, 4, 2))).phi.shape == (2, 2, 2, 2, 4)


def test_a_substrate_brings_its_connections_and_labels(pyphi_python):
    script = """
import numpy as np, pyphi, tomphi
from tomphi import iit
from tomphi.iit.connections import mask_of
from tools.networks import sparse_families
tpm, cm = sparse_families(4, 4)["sparse logic"]
substrate = pyphi.Substrate(tpm, cm, node_labels=["w", "x", "y", "z"])
linked, full = iit.phi(tpm, "4.0", cm=cm).phi, iit.phi(tpm, "4.0").phi
same = lambda a, b: np.allclose(a, b, equal_nan=True)
assert same(iit.phi(substrate, "4.0").phi, linked) and not same(linked, full)
index = int(np.nanargmax(full))
state = tuple(index >> node & 1 for node in range(4))
assert same(tomphi.series.phi(substrate).versions["4.0"].states.phi, linked)
for form in (substrate.tpm, substrate.joint_tpm(), substrate.tpm.to_joint()):
    assert same(iit.phi(form, "4.0").phi, full)
    assert same(tomphi.series.phi(form).versions["4.0"].states.phi, full)
ours = iit.complexes(substrate, state)
theirs = substrate.complexes(state, formalism="iit4_2023")
assert ours and [one.nodes for one in ours] == [mask_of(one.node_indices) for one in theirs]
print(iit.structure(substrate, state, nodes=["x", "z"]).named([1, 3]))
try:
    iit.phi(pyphi.Substrate(marginals=[np.full((3, 3, 3), 1 / 3)] * 2, alphabet=3))
except tomphi.InputError as error:
    print(error)
"""
    quiet = os.environ | {"PYPHI_WELCOME_OFF": "1"}
    output = subprocess.check_output([pyphi_python, "-c", script], text=True, cwd=ROOT, env=quiet)
    assert output.startswith("x z\n") and "multi-valued" in output


def test_only_iit3_phi_is_allowed_the_rounding_bound():
    ours = [1.000002, 1.000243, 1.000244, np.nan]
    assert limits.agree("3.0", 1, ours).tolist() == [True, False, False, False]
    assert limits.agree("3.0", 1, ours, nodes=4).tolist() == [True, True, False, False]
    assert not limits.agree("4.0", 1, ours, nodes=4).any()


def test_a_missing_pyphi_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyphi", None)
    with pytest.raises(InputError, match=r"install tomphi\[pyphi\] under Python 3.13"):
        iit.phi(TPM, engine="pyphi")


def test_importing_the_package_and_its_limits_loads_no_compiler():
    script = "import sys, tomphi.iit.limits; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_masked_value_is_refused_and_never_read():
    tpm = np.ma.masked_array(np.full((4, 2), 0.5), [[0, 1], [0, 0], [0, 0], [0, 0]])
    hidden = np.ma.masked_array([True] * 4, [1, 0, 0, 0])
    for call in (
        lambda: iit.phi(tpm),
        lambda: iit.phi([tpm]),
        lambda: iit.phi(tpm.data, states=hidden),
    ):
        with pytest.raises(InputError, match="masked"):
            call()
    assert iit.phi(np.ma.masked_array(tpm.data)).phi.tolist() == [0] * 4
